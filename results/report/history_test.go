package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// eightNights builds the history of eight nightly runs of two configs. On the sixth night the TPOT of both rises by 10%, and their
// image, script, command and environment change.
// edit may change the first config of the newest night.
func eightNights(t *testing.T, edit func(*model.Config)) *History {
	t.Helper()
	by := model.TPOT.At(model.Mean)
	var runs []model.DatedResults
	for night := range 8 {
		step := night / 5
		version := fmt.Sprint("v", step)
		commit := strings.Repeat(fmt.Sprint(night), 40)
		trial := model.Trial{Number: 1, Completed: model.Known(100), Failed: model.Known(0)}
		trial.Metrics.Set(by, 20+2*float64(step))
		results := &model.Results{Name: fmt.Sprint("night", night)}
		for i := range 2 {
			results.Configs = append(results.Configs, model.Config{
				Name: fmt.Sprint("mns", i), Params: model.Params{{Name: "mns", Value: model.ValueOf(i)}}, Trials: []model.Trial{trial}, Pooled: trial.Metrics,
				Workload: "chat", Command: "serve " + version, Env: []model.EnvVar{{Name: "BACKEND", Value: model.Literal(version)}},
				Provenance: model.Provenance{Commit: commit, GPU: "H100", Image: "vllm:" + version, Files: map[string]string{"serve.sh": version}},
			})
		}
		runs = append(runs, model.DatedResults{Results: results, Time: time.Date(2026, 11, 1+night, 3, 0, 0, 0, time.UTC)})
	}
	edit(&runs[7].Configs[0])
	h, err := NewHistory(runs, rank.HistoryOptions{Options: rank.Options{By: by}})
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestConfigsThatChangeTogetherShareOneSentence(t *testing.T) {
	h := eightNights(t, func(*model.Config) {})
	line := h.Lines[0]
	for _, text := range []struct{ got, want string }{
		{strings.Join(h.Events(), "\n"),
			"2026-11-06: a step of +10% in mns0, mns1. Changed there: commit 444444444444 → 555555555555, " +
				"image vllm:v0 → vllm:v1, script serve.sh, command, BACKEND v0 → v1."},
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

func TestAMissingConfigSaysHowTheNewConfigOfTheSameNameDiffers(t *testing.T) {
	for want, edit := range map[string]func(*model.Config){
		"now has mns 7 (not 0)":                    func(c *model.Config) { c.Params = c.Params.With("mns", "7") },
		`now has the workload "long" (not "chat")`: func(c *model.Config) { c.Workload = "long" },
	} {
		h := eightNights(t, edit)
		if got := h.Why(h.Lines[0]); got != "it last ran on 2026-11-07; the config of that name "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAHistorySaysThatItsNewestRunIsUnfinished(t *testing.T) {
	for ended, want := range map[*model.Outcome]bool{nil: true, {State: model.Failed}: false} {
		h := eightNights(t, func(c *model.Config) {
			c.Trials = nil
			c.Ended = ended
		})
		if got := h.Sentence(); !strings.Contains(got, "1 broken") || strings.Contains(got, "unfinished") != want {
			t.Errorf("with the outcome %v: %s", ended, got)
		}
	}
}

func TestAStatusHasABadBadgeOnlyIfItCountsAsARegression(t *testing.T) {
	for _, standing := range rank.Standings {
		if badge := standingBadges[standing]; badge.Glyph == "" || (badge.Tone == Bad) != standing.Regression() {
			t.Errorf("%s has the badge %+v", standing, badge)
		}
	}
}
