package results_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/model/sweep"
	"sweeptui/results"
	"sweeptui/results/store"
)

const sweepFile = `
matrix: {tp: [1, 2]}
server: {command: "serve -tp ${{ tp }} --port ${{ port }}"}
load: {isl: 8, osl: 8, concurrency: 1}
rank: ttft.p90
margin: 2%
`

// createRun makes a run of sweepFile in dir. It has two configs, tp1 and tp2, and no trials.
func createRun(t *testing.T, dir string) {
	t.Helper()
	s, err := sweep.Parse("sweep.yaml", []byte(sweepFile))
	if err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(t.TempDir(), "sweeptui")
	write(t, binary, "")
	if _, err := store.Create(dir, s.Plan, s.Source, binary, nil); err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestRunsAndFilesMix(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("SWEEPTUI_RUNS", "")
	const result = `{"completed": 5, "mean_ttft_ms": 10, "mean_e2el_ms": 90}`
	createRun(t, "runs/monday")
	createRun(t, "study/tuesday")
	write(t, "study/tp4.json", result)
	write(t, "study/tuesday/out/tp8.json", strings.Replace(result, "10", "11", 1)) // inside a run, so not read as a result file
	write(t, "study/newer/run.json", `{"sweeptui_format": 999}`)

	// load also returns the sorted names of the configs.
	load := func(paths ...string) (*model.Results, string) {
		r, err := results.Load(paths, nil)
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, c := range r.Configs {
			names = append(names, c.Name)
		}
		slices.Sort(names)
		return r, strings.Join(names, " ")
	}
	if r, names := load("monday", "runs/monday/", "runs"); names != "tp1 tp2" || r.Rank.String() != "ttft.p90" || r.Margin != 0.02 {
		t.Errorf("one run, given three ways: %s by %s within %v", names, r.Rank, r.Margin)
	}
	// With several sources, names get their run's as a prefix, and the sweep's rank and margin give way to the defaults.
	r, names := load("monday", "study")
	if names != "monday/tp1 monday/tp2 tp4 tuesday/tp1 tuesday/tp2" || r.Rank.String() != "e2e.mean" || r.Margin != model.DefaultMargin {
		t.Errorf("mixed: %s by %s within %v", names, r.Rank, r.Margin)
	}
	if len(r.Problems) != 1 || !strings.Contains(r.Problems[0], "newer has format 999") {
		t.Errorf("problems: %q", r.Problems)
	}
	for path, want := range map[string]string{"study/newer": "format 999", "wednesday": "wednesday: no such file"} {
		if _, err := results.Load([]string{"monday", path}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
