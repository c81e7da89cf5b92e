package formats

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/runner/testenv"
)

// Each folder of the shared test data in data/faults holds files that were once misread, and an expected.txt that says in
// words what its check below asserts. The folders of traces (trace-*, hash-*) and prompts are tested in runner/load/workload.
func TestFilesThatWereOnceMisread(t *testing.T) {
	// The same trial, as each of several tools writes it.
	oneTrial := func(t *testing.T, configs []model.Config) {
		expect(t, "trials", len(trialsOf(configs)), 1)
		expect(t, "completed", configs[0].Trials[0].Completed, model.Known(40))
		expectFigures(t, configs[0].Pooled, map[string]float64{"ttft.mean": 120, "tpot.mean": 10, "e2e.mean": 1110, "output_tps": 360})
	}
	// "32 x3, 3 valid" is a config at concurrency 32 with three trials, all valid.
	loads := func(want string) func(*testing.T, []model.Config) {
		return func(t *testing.T, configs []model.Config) {
			var got []string
			for _, c := range configs {
				got = append(got, fmt.Sprintf("%d x%d, %d valid", c.Concurrency, len(c.Trials), len(c.Valid())))
			}
			slices.Sort(got)
			expect(t, "concurrencies", strings.Join(got, "; "), want)
		}
	}
	// Of two configs, only the named one has a valid trial, and it ranks first.
	onlyValid := func(name string, by model.Metric) func(*testing.T, []model.Config) {
		return func(t *testing.T, configs []model.Config) {
			expect(t, "configs", len(configs), 2)
			for _, c := range configs {
				expect(t, c.Name+" is valid", len(c.Valid()) == 1, c.Name == name)
			}
			ranking, err := rank.Rank(&model.Results{Configs: configs, Margin: model.DefaultMargin}, rank.Options{By: by})
			if err != nil {
				t.Fatal(err)
			}
			expect(t, "best", ranking.Groups[0].Rows[0].Config.Name, name)
		}
	}
	checks := map[string]func(*testing.T, []model.Config){
		"console-log":              oneTrial,
		"genai-bench":              oneTrial,
		"genai-perf-csv":           oneTrial,
		"inference-perf":           oneTrial,
		"llmperf-summary":          oneTrial,
		"summary-csv-vllm-columns": oneTrial,
		"aiperf-phases":            loads("4 x1, 1 valid; 64 x1, 1 valid"),
		"aiperf-warmup":            loads("32 x1, 1 valid"),
		// Four configs of three trials each, which would split further if a measured field were taken for a setting.
		"measured-fields":       loads(strings.TrimSuffix(strings.Repeat("32 x3, 3 valid; ", 4), "; ")),
		"inferencex-failed-row": onlyValid("tp8", model.OutputTPSPerGPU),
		"sglang-no-text":        onlyValid("served", model.OutputTPS),
		"llama-bench": func(t *testing.T, configs []model.Config) {
			expectFigures(t, configs[0].Pooled, map[string]float64{"output_tps": 100, "tpot.mean": 10, "ttft.mean": missing})
		},
	}
	dir := testenv.Shared(t, "data", "faults")
	folders, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		name := folder.Name()
		if kind, _, _ := strings.Cut(name, "-"); kind == "trace" || kind == "prompts" || kind == "hash" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			check := checks[name]
			if check == nil {
				t.Fatal("this folder has no check")
			}
			paths := []string{filepath.Join(dir, name)}
			if name == "measured-fields" { // some of its folders have the same figures, and would count as copies of each other
				paths, _ = filepath.Glob(filepath.Join(dir, name, "*-*"))
			}
			var configs []model.Config
			for _, path := range paths {
				found, err := ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				configs = append(configs, found...)
			}
			check(t, configs)
		})
	}
}
