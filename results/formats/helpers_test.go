package formats

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
)

// files are the contents of a folder, by path.
type files map[string]string

// writeToTempDir writes the files into a new folder, and returns its path.
func (fs files) writeToTempDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, contents := range fs {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(contents), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// zip returns the bytes of a zip archive of the files.
func (fs files) zip(t testing.TB) string {
	t.Helper()
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(fs)) {
		entry, err := w.Create(name)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(entry, fs[name])
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

// readConfigs writes the files to disk, and returns the configs that ReadFile finds in them.
func (fs files) readConfigs(t testing.TB) []model.Config {
	t.Helper()
	configs, err := ReadFile(fs.writeToTempDir(t))
	if err != nil {
		t.Fatal(err)
	}
	return configs
}

// vllmResult is the JSON that `vllm bench serve` saves, with this mean TTFT. Each of more is a `"key": value` that is added,
// or that replaces the default for its key.
func vllmResult(ttft float64, more ...string) string {
	fields := append(more, `"backend": "vllm"`, `"model_id": "org/model"`, `"num_prompts": 100`, `"request_rate": "inf"`, `"max_concurrency": 8`,
		`"duration": 10`, `"completed": 100`, `"total_input_tokens": 102400`, `"total_output_tokens": 12800`, `"output_throughput": 1280`,
		fmt.Sprintf(`"mean_ttft_ms": %v`, ttft), fmt.Sprintf(`"p99_ttft_ms": %v`, 2*ttft), `"mean_tpot_ms": 5`, `"mean_e2el_ms": 800`)
	seen := map[string]bool{}
	fields = slices.DeleteFunc(fields, func(f string) bool {
		name, _, _ := strings.Cut(f, ":")
		isRepeat := seen[name]
		seen[name] = true
		return isRepeat
	})
	return "{" + strings.Join(fields, ", ") + "}\n"
}

// trialCounts lists each config's name and number of trials, in order of name: "tp2 x1, tp4 x3".
func trialCounts(configs []model.Config) string {
	lines := make([]string, len(configs))
	for i, c := range configs {
		lines[i] = fmt.Sprintf("%s x%d", c.Name, len(c.Trials))
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

// paramsText returns a config's params as JSON without quotes: {tp:2,model:org/model}.
func paramsText(c model.Config) string {
	text, _ := c.Params.MarshalJSON()
	return strings.ReplaceAll(string(text), `"`, "")
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// missing stands for a figure that the file does not have.
var missing = math.NaN()

// expectFigures checks the value of each named metric. A wanted value of missing means that the metric must be absent.
func expectFigures(t testing.TB, ms model.Metrics, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		m, err := model.ParseMetric(name)
		if got, ok := ms.Get(m); err != nil || ok == math.IsNaN(value) || math.Abs(got-value) > 1e-9*value {
			t.Errorf("%s: got %v (stated: %v), want %v", name, got, ok, value)
		}
	}
}
