package export

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/formats"
	"sweeptui/results/rank"
)

// inferenceXRows exports configs as agg_bmk.json, the results file of the InferenceX benchmark project, and decodes its rows.
func inferenceXRows(t *testing.T, configs ...model.Config) (rows []map[string]any, err error) {
	t.Helper()
	var out bytes.Buffer
	if err := InferenceX.Write(&out, &model.Results{Configs: configs}, Options{Options: rank.Options{By: model.OutputTPS}}); err != nil {
		return nil, err
	}
	err = json.Unmarshal(out.Bytes(), &rows)
	return rows, err
}

// The row has what a round trip could spoil: a float that needs all its digits, a boolean as a string, and figures that
// sweeptui has no metric for.
func TestInferenceXRowsComeBackUnchanged(t *testing.T) {
	text := `[{"hw": "box", "model": "m", "conc": 8, "tp": 4, "isl": 64, "osl": 64, "dp_attention": "false",
		"tput_per_gpu": 0.30000000000000004, "output_tput_per_gpu": 0.1, "mean_ttft": 0.2, "std_intvty": 612.5, "p99.9_tpot": 0.03}]`
	path := filepath.Join(t.TempDir(), "agg_bmk.json")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	configs, err := formats.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var want []map[string]any
	if err := json.Unmarshal([]byte(text), &want); err != nil {
		t.Fatal(err)
	}
	if got, err := inferenceXRows(t, configs...); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

// InferenceX divides total throughput by all GPUs (2400/24), output by the decode GPUs (800/16), and input by the prefill GPUs
// (1600/8). Its times are in seconds, and intvty (interactivity) is 1/TPOT.
func TestInferenceXRowOfASweepsConfig(t *testing.T) {
	c := model.Config{Name: "split", Concurrency: 32, GPUs: 24, Trials: []model.Trial{{Number: 1}}, Params: model.Params{
		{Name: "hw", Value: `"box"`}, {Name: "isl", Value: "64"}, {Name: "osl", Value: "32"}, {Name: "dp-attention", Value: "true"},
		{Name: "num_prefill_gpu", Value: "8"}, {Name: "num_decode_gpu", Value: "16"},
	}}
	for m, v := range map[model.Metric]float64{model.OutputTPS: 800, model.TotalTPS: 2400, model.TPOT.At(model.P50): 20, model.E2E.At(model.Mean): 1500} {
		c.Pooled.Set(m, v)
	}
	replaced := c
	replaced.RemovedByEdit = true // so it must get no row
	rows, err := inferenceXRows(t, c, replaced, model.Config{Name: "broken", Trials: []model.Trial{{Invalid: "no output"}}})
	if err != nil || len(rows) != 1 {
		t.Fatalf("got %v, %v", rows, err)
	}
	for name, want := range map[string]any{
		"hw": "box", "framework": "unknown", "conc": 32.0, "dp_attention": "true", "tput_per_gpu": 100.0, "output_tput_per_gpu": 50.0,
		"input_tput_per_gpu": 200.0, "median_tpot": 0.02, "median_intvty": 50.0, "mean_e2el": 1.5, "mean_ttft": nil,
	} {
		if rows[0][name] != want {
			t.Errorf("%s is %v, want %v", name, rows[0][name], want)
		}
	}
	c.GPUs = 0
	if _, err := inferenceXRows(t, c); err == nil || !strings.Contains(err.Error(), "needs a count of GPUs") {
		t.Errorf("without GPUs: %v", err)
	}
}
