package stats

import (
	"math"

	"sweeptui/model"
)

// A TrialSpread is how one metric varies between the valid trials of a config.
// Unlike an [Estimate], it ignores which server start each trial ran on.
type TrialSpread struct {
	N        int
	Mean, SD float64 // SD divides by N-1, and is 0 for one trial
}

// TrialSpreadOf takes the spread over the valid trials that have the figure.
func TrialSpreadOf(c *model.Config, m model.Metric) TrialSpread {
	var values moments
	for i := range c.Trials {
		t := &c.Trials[i]
		if v, ok := Figure(&t.Metrics, m); ok && t.Invalid == "" {
			values.add(v)
		}
	}
	return values.spread()
}

// Variance returns the variance of the mean, SD²/N.
func (s TrialSpread) Variance() float64 { return s.SD * s.SD / float64(s.N) }

// HalfWidth is half of the mean's 95% interval: the standard error times Student's t at 0.975. It needs two trials.
func (s TrialSpread) HalfWidth() float64 { return s.varianceOfMean().halfWidth(t975) }

// Shortfall is Welch's 95% interval of how much worse s is than best, in the metric's unit. Each needs two trials.
func (s TrialSpread) Shortfall(best TrialSpread, m model.Metric) Interval {
	return Around(WorseBy(m, s.Mean, best.Mean), s.varianceOfMean().plus(best.varianceOfMean()).halfWidth(t975))
}

// varianceOfMean is the variance of the mean, with its degrees of freedom.
func (s TrialSpread) varianceOfMean() variance {
	return variance{value: s.Variance(), freedom: float64(s.N - 1)}
}

// moments sums values by Welford's method, which loses no digits when they are nearly equal.
type moments struct {
	n       int
	mean    float64
	squares float64 // of the distances from the mean
}

func (m *moments) add(v float64) {
	m.n++
	step := v - m.mean
	m.mean += step / float64(m.n)
	m.squares += step * (v - m.mean)
}

// variance returns the sample variance of the values, or 0 for a single value.
func (m *moments) variance() float64 { return m.squares / float64(max(m.n-1, 1)) }

func (m *moments) spread() TrialSpread {
	return TrialSpread{N: m.n, Mean: m.mean, SD: math.Sqrt(m.variance())}
}
