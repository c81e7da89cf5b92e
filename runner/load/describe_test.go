package load

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"sweeptui/model"
)

func TestAPlanSaysOnceHowEachFileWasUnderstood(t *testing.T) {
	plan := &model.Plan{Dir: t.TempDir()}
	for name, text := range map[string]string{"t.csv": "time_ms,isl,osl\n0,5,5\n500,5,5\n", "p.txt": "Name a river.\n"} {
		if err := os.WriteFile(filepath.Join(plan.Dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	job := model.Job{LoadPoints: []model.LoadPoint{
		{Load: model.Load{Trace: "t.csv", Speed: 1}},
		{Load: model.Load{Prompts: "p.txt", OSL: 4, Concurrency: 1}},
		{Load: model.Load{Prompts: "p.txt", OSL: 4, Concurrency: 2}},
	}}
	// Two jobs and two loads name the same files, and each file must be described only once.
	plan.Jobs = []model.Job{job, job}
	want := []string{
		"trace t.csv: 2 requests over 500ms, 2.00 req/s; its times are read as ms",
		"prompts p.txt: 1 prompt of about 3 words, from each line",
	}
	if got := DescribeFiles(plan); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
