package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// On the sixth of eight nights, the figure of two configs steps up by 10%, and much else changes.
func TestAHistoryWordsAChangeOnceForAllItsConfigs(t *testing.T) {
	by := model.TPOT.At(model.Mean)
	var runs []model.DatedResults
	for night := range 8 {
		step := night / 5
		version := fmt.Sprint("v", step)
		trial := model.Trial{Number: 1, Completed: model.Known(100), Failed: model.Known(0)}
		trial.Metrics.Set(by, 20+2*float64(step))
		results := &model.Results{Name: fmt.Sprint("night", night)}
		for i := range 2 {
			results.Configs = append(results.Configs, model.Config{
				Name: fmt.Sprint("mns", i), Params: model.Params{{Name: "mns", Value: model.ValueOf(i)}}, Trials: []model.Trial{trial}, Pooled: trial.Metrics,
				Command: "serve " + version, Env: []model.EnvVar{{Name: "BACKEND", Value: model.Literal(version)}},
				Provenance: model.Provenance{Commit: fmt.Sprint("c", night), GPU: "H100", Image: "vllm:" + version, Files: map[string]string{"serve.sh": version}},
			})
		}
		runs = append(runs, model.DatedResults{Results: results, Time: time.Date(2026, 11, 1+night, 3, 0, 0, 0, time.UTC)})
	}
	h, err := NewHistory(runs, rank.HistoryOptions{Options: rank.Options{By: by}})
	if err != nil {
		t.Fatal(err)
	}
	line := h.Lines[0]
	for _, text := range []struct{ got, want string }{
		{strings.Join(h.Events(), "\n"),
			"2026-11-06: a step of +10% in mns0, mns1. Changed there: commit c4 → c5, image vllm:v0 → vllm:v1, script serve.sh, command, BACKEND v0 → v1."},
		{h.Sentence(), "In the newest run (night7): 2 regressed."},
		{line.Badge().String(), "▾ regressed"},
		{h.Baseline(line), "20.0 ms"},
		{h.Newest(line), "22.0 ms"},
	} {
		if text.got != text.want {
			t.Errorf("got  %s\nwant %s", text.got, text.want)
		}
	}
}

func TestAStandingIsShownAsBadOnlyIfItFailsTheGate(t *testing.T) {
	for _, standing := range rank.Standings {
		if badge := standingBadges[standing]; badge.Glyph == "" || (badge.Tone == Bad) != standing.Regression() {
			t.Errorf("%s has the badge %+v", standing, badge)
		}
	}
}
