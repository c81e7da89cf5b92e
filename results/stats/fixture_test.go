package stats

import (
	"flag"
	"math"
	"testing"

	"sweeptui/model"
)

var long = flag.Bool("long", false, "run the simulations at the size whose figures are in docs/metrics.md")

var ttft, tpot, e2e = model.TTFT.At(model.Mean), model.TPOT.At(model.Mean), model.E2E.At(model.Mean)

type figures map[model.Metric]float64

// summary makes a valid trial that has these figures and no samples.
func summary(f figures) model.Trial {
	t := model.Trial{Completed: model.Known(100), Failed: model.Known(0), Seconds: 100}
	for m, v := range f {
		t.Metrics.Set(m, v)
	}
	return t
}

// recorded makes a recording of n requests, ten a second.
func recorded(n int, sample func(i int) model.Sample) model.Recording {
	r := model.Recording{Seconds: float64(n) / 10}
	for i := range n {
		r.Samples = append(r.Samples, sample(i))
	}
	return r
}

// request makes a sample of 100 output tokens with the given TTFT and TPOT, in milliseconds.
func request(ttftMs, tpotMs float64) model.Sample {
	return model.Sample{TTFT: ttftMs, E2E: ttftMs + 99*tpotMs, Input: 50, Output: 100, Asked: 100}
}

// near reports whether a and b differ by at most a share of the larger.
func near(a, b, share float64) bool { return math.Abs(a-b) <= share*max(math.Abs(a), math.Abs(b)) }

func wantFigures(t *testing.T, ms model.Metrics, want figures) {
	t.Helper()
	for m, v := range want {
		if got, ok := ms.Get(m); ok == math.IsNaN(v) || ok && !near(got, v, 1e-9) {
			t.Errorf("%s = %v (known: %v), want %v", m, got, ok, v)
		}
	}
}

// missing tells wantFigures that a figure must be absent.
var missing = math.NaN()
