package stats

import (
	"math"
	"slices"
	"testing"

	"sweeptui/model"
)

// Ten users send a request in rotation, one every 100 ms. A user who joins at turn 2 brings a history
// that the server has not cached, so that request takes far longer than a real second turn.
// Opening marks each user's first request, and FullLoad is the period in which all users are active.
func TestUsersFirstRequestsAreLeftOutOfTheFigures(t *testing.T) {
	r := model.Recording{Seconds: 10, Streams: 10, FullLoad: &model.Period{From: 0.85, To: 8.95}}
	for i := range 100 {
		turn := (i+i/10)%2 + 1 // each user alternates between turns 1 and 2, and half of them begin at 2
		s := model.Sample{Start: 100 * float64(i), TTFT: 40, E2E: 50, Input: 1000 * turn, Output: 10, Turn: turn, Opening: i < 10}
		if s.JoinsMidway() {
			s.TTFT = 900
			s.E2E = 910
		} else if turn == 2 {
			s.TTFT = 10
			s.Seen = 1500 // prompt tokens that the server has been sent before
			s.Cached = model.Known(1200)
		}
		r.Samples = append(r.Samples, s)
	}
	trial := Summarize(r)
	// Two turns send 3000 tokens: a perfect cache would hit 1500 of them, and this one hits 1200.
	for m, want := range map[model.Metric]float64{
		model.FirstTTFT.At(model.Mean): 40, model.LaterTTFT.At(model.P99): 10, model.TTFT.At(model.P99): 40,
		model.IdealHitRate: 0.5, model.CacheHitRate: 0.4, model.RPS: 10,
	} {
		if got, _ := trial.Metrics.Get(m); math.Abs(got/want-1) > 0.03 {
			t.Errorf("%s is %g, want %g", m, got, want)
		}
	}
	// The breakdown is by turn and by prompt length. Each splits the 80 requests of the steady window in half.
	var names []string
	for _, group := range slices.Concat(trial.Breakdown.Turns, trial.Breakdown.Contexts) {
		names = append(names, group.Name)
		if group.Requests != 40 {
			t.Errorf("%s has %d requests", group.Name, group.Requests)
		}
	}
	if !slices.Equal(names, []string{"1", "2", "0-1k", "1-2k"}) {
		t.Errorf("got %q", names)
	}
}
