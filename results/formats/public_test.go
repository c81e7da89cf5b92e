package formats

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/runner/testenv"
)

// knownLatencies are a trial's latencies as expected.json lists them. Nil means that the metric must be missing.
type knownLatencies struct {
	TTFTMean *float64 `json:"ttft_mean_ms"`
	TTFTP99  *float64 `json:"ttft_p99_ms"`
	TPOTMean *float64 `json:"tpot_mean_ms"`
	TPOTP99  *float64 `json:"tpot_p99_ms"`
	E2EMean  *float64 `json:"e2e_mean_ms"`
	E2EP99   *float64 `json:"e2e_p99_ms"`
}

func (f knownLatencies) latencies() map[string]*float64 {
	return map[string]*float64{
		"ttft.mean": f.TTFTMean,
		"ttft.p99":  f.TTFTP99,
		"tpot.mean": f.TPOTMean,
		"tpot.p99":  f.TPOTP99,
		"e2e.mean":  f.E2EMean,
		"e2e.p99":   f.E2EP99,
	}
}

// A knownTrial is what expected.json says that one trial of a result file holds.
type knownTrial struct {
	knownLatencies
	Completed, Failed model.Optional[int]
	Output            *float64        `json:"output_tok_s"`
	OutputPerGPU      *float64        `json:"output_tok_s_per_gpu"`
	HasSamples        bool            `json:"has_samples"`
	SamplesPartial    bool            `json:"samples_partial"`  // the per-request data is incomplete, so it must not be used
	NoValidLatency    bool            `json:"no_valid_latency"` // the trial must be read as invalid
	FromSamples       *knownLatencies `json:"from_samples"`     // recomputed from the per-request data
}

// agree reports whether ms has each wanted value within the relative slack, and lacks each metric whose wanted value is nil.
func agree(ms model.Metrics, want map[string]*float64, slack float64) bool {
	for name, value := range want {
		m, _ := model.ParseMetric(name)
		if got, ok := ms.Get(m); ok != (value != nil) || ok && math.Abs(got-*value) > slack**value {
			return false
		}
	}
	return true
}

func (k knownTrial) matches(t model.Trial) bool {
	want := k.latencies()
	want["output_tps"] = k.Output
	if k.OutputPerGPU != nil {
		want["output_tps_per_gpu"] = k.OutputPerGPU
	}
	wantSamples := k.HasSamples && !k.SamplesPartial && !k.NoValidLatency
	return agree(t.Metrics, want, 1e-6) &&
		t.Completed == k.Completed && t.Failed == k.Failed &&
		(t.Invalid != "") == k.NoValidLatency &&
		(t.Recording != nil) == wantSamples
}

func trialsOf(configs []model.Config) (trials []model.Trial) {
	for _, c := range configs {
		trials = append(trials, c.Trials...)
	}
	return trials
}

// The test data's folder "public" has published result files of other tools. Its expected.json lists under Files the trials
// of single files, and under Trees how many configs and trials whole folders give.
func TestPublicFilesGiveTheirKnownValues(t *testing.T) {
	dir := testenv.Shared(t, "data", "public")
	var known struct {
		Files map[string]json.RawMessage
		Trees map[string]struct {
			Configs int
			Trials  int `json:"n_trials"`
		}
	}
	data, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	err = errors.Join(err, json.Unmarshal(data, &known))
	if err != nil || len(known.Files) == 0 {
		t.Fatal(err)
	}
	for name, raw := range known.Files {
		var want struct{ Trials []knownTrial }
		if err := json.Unmarshal(raw, &want); err != nil {
			t.Fatal(err)
		}
		configs, err := ReadFile(filepath.Join(dir, name))
		if len(want.Trials) == 0 {
			if !errors.Is(err, ErrNotResult) {
				t.Errorf("%s is no result, but gave %v", name, err)
			}
			continue
		}
		trials := trialsOf(configs)
		if err != nil || len(trials) != len(want.Trials) {
			t.Errorf("%s: %d trials, want %d: %v", name, len(trials), len(want.Trials), err)
			continue
		}
		for n, k := range want.Trials {
			i := slices.IndexFunc(trials, k.matches)
			if i < 0 {
				got, _ := json.Marshal(trials[n])
				t.Errorf("%s: no trial has the values of number %d; that one is %s", name, n, got)
				continue
			}
			if trials[i].Recording == nil || k.FromSamples == nil {
				continue
			}
			slack := 1e-6
			if strings.HasPrefix(name, "guidellm") {
				slack = 1e-3 // GuideLLM ends TPOT at the last token, and E2E a moment later
			}
			recording, err := trials[i].Recording()
			pooled := stats.Pool([]model.Recording{recording})
			if err != nil || !agree(pooled, k.FromSamples.latencies(), slack) {
				got, _ := json.Marshal(pooled)
				t.Errorf("%s: samples give %s, %v", name, got, err)
			}
		}
	}
	for name, want := range known.Trees {
		configs, err := ReadFile(filepath.Join(dir, name))
		if trials := len(trialsOf(configs)); err != nil || trials != want.Trials || want.Configs > 0 && len(configs) != want.Configs {
			t.Errorf("%s: %d configs with %d trials, want %+v: %v", name, len(configs), trials, want, err)
		}
	}
}
