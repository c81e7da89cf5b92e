// Package statstest makes trials and samples with known figures, and checks figures, for tests.
package statstest

import (
	"math"
	"testing"

	"sweeptui/model"
)

// Figures are the values of some metrics.
type Figures map[model.Metric]float64

// Missing tells [WantFigures] that a figure must be absent.
var Missing = math.NaN()

// Trial makes a valid trial that has these figures and no samples.
func Trial(f Figures) model.Trial {
	t := model.Trial{Completed: model.Known(100), Failed: model.Known(0), Seconds: 100}
	for m, v := range f {
		t.Metrics.Set(m, v)
	}
	return t
}

// Recording makes the samples of one trial of n requests, ten a second.
func Recording(n int, sample func(i int) model.Sample) model.Recording {
	r := model.Recording{Seconds: float64(n) / 10}
	for i := range n {
		r.Samples = append(r.Samples, sample(i))
	}
	return r
}

// Request makes a sample of 100 output tokens with the given TTFT and TPOT, in milliseconds.
func Request(ttftMs, tpotMs float64) model.Sample {
	return model.Sample{TTFT: ttftMs, E2E: ttftMs + 99*tpotMs, Input: 50, Output: 100, Asked: 100}
}

// Near reports whether a and b differ by at most a share of the larger.
func Near(a, b, share float64) bool { return math.Abs(a-b) <= share*max(math.Abs(a), math.Abs(b)) }

// WantFigures checks the figures that want names, and no others.
func WantFigures(t *testing.T, metrics model.Metrics, want Figures) {
	t.Helper()
	for m, v := range want {
		got, known := metrics.Get(m)
		wantKnown := !math.IsNaN(v)
		if known != wantKnown || known && !Near(got, v, 1e-9) {
			t.Errorf("%s = %v (known: %v), want %v", m, got, known, v)
		}
	}
}
