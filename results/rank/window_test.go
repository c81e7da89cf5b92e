package rank

import (
	"testing"

	"sweeptui/model"
	"sweeptui/results/stats/statstest"
)

// slowerBy delays every first token.
func slowerBy(ms float64) func(*model.Sample) {
	return func(s *model.Sample) {
		s.TTFT += ms
		s.E2E += ms
	}
}

// fourStreams(name, n, change) is a config with trials of n requests at concurrency 4. The first four requests, the ramp-up, have a
// TTFT of 500 ms, and the rest of 100 ms. wantRows takes each config as its name, verdict and flags; "unsteady" flags a config
// without a steady window.

func TestALeadOverAConfigWithoutASteadyWindowMustAlsoHoldOverWholeTrials(t *testing.T) {
	p99 := model.TTFT.At(model.P99)
	// "brief" is too short for a steady window. It is the quicker config throughout, but only its figures include the slow ramp-up.
	r := ranked(t, Options{By: p99}, fourStreams("long", 40, slowerBy(200)), fourStreams("brief", 8, unchanged))
	wantRows(t, r, "brief best", "long behind")
	wantText(t, r.Groups[0].Title(), "whole trials")

	// Here "long" wins by either kind of figure, and keeps its steady one, 100 ms against 505. But over whole trials it is 500 against 505.
	r = ranked(t, Options{By: p99}, fourStreams("long", 40, unchanged), fourStreams("brief", 8, slowerBy(5)))
	wantRows(t, r, "long best", "brief unsure unsteady")
	wantText(t, rowNamed(r, "brief").Sentence(), "longer trials would help")
	if best := r.Groups[0].Best(); best.LeadIsReal || best.Value.Value != 100 {
		t.Errorf("at %v: %s", best.Value.Value, best.Sentence())
	}

	r = ranked(t, Options{By: p99}, fourStreams("long", 40, unchanged), fourStreams("brief", 8, slowerBy(500)))
	wantRows(t, r, "long best", "brief behind unsteady")
}

func TestAConfigWithoutASteadyWindowInOneRunIsComparedByWholeTrials(t *testing.T) {
	long, brief := []model.Config{fourStreams("c", 40, unchanged)}, []model.Config{fourStreams("c", 8, unchanged)}
	o := Options{By: model.TTFT.At(model.P99)}
	for _, c := range []*Comparison{compared(t, o, long, brief), compared(t, o, brief, long)} {
		if change := c.Changes[0]; change.Outcome != Unchanged {
			t.Errorf("%s: %s", change.Outcome, change.Sentence())
		}
	}
}

func TestALatencyLimitExcludesAConfigWhoseTrialEndedWhileTPOTWasStillRising(t *testing.T) {
	// One request starts every 600 ms for 60 s, and each has a higher TPOT than the last, from 400 to 598 ms.
	r := statstest.Recording(100, func(i int) model.Sample {
		s := statstest.Request(100, 400+2*float64(i))
		s.Start = 600 * float64(i)
		return s
	})
	r.Schedule = 60
	c := offered(100.0/60, configWithSamples("filling", r)) // an open loop at that rate
	ranking := ranked(t, Options{By: e2e, SLO: limits(t, "tpot.mean <= 600ms")}, c)
	wantRows(t, ranking, "filling excluded slo")
	wantText(t, rowNamed(ranking, "filling").Reasons(), "still filling")
	wantRows(t, ranked(t, Options{By: e2e}, c), "filling best")
}
