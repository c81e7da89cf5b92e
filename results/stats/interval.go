package stats

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mathext"

	"sweeptui/model"
)

// An Interval holds the true value with 95% confidence.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

func Around(middle, half float64) Interval { return Interval{middle - half, middle + half} }

// Middle is the estimate that the interval surrounds.
func (i Interval) Middle() float64 { return (i.Low + i.High) / 2 }

// Over gives the interval as shares of a whole.
func (i Interval) Over(whole float64) Interval { return Interval{i.Low / whole, i.High / whole} }

// A Spread is how one metric varies between the valid trials of a config.
type Spread struct {
	N        int
	Mean, SD float64 // SD divides by N-1, and is 0 for one trial
}

// SpreadOf takes the spread over the valid trials that have the figure.
func SpreadOf(c *model.Config, m model.Metric) Spread {
	var s Spread
	var squares float64
	for i := range c.Trials {
		t := &c.Trials[i]
		if v, ok := Figure(&t.Metrics, m); ok && t.Invalid == "" {
			s.N++
			step := v - s.Mean
			s.Mean += step / float64(s.N)
			squares += step * (v - s.Mean)
		}
	}
	if s.N > 1 {
		s.SD = math.Sqrt(squares / float64(s.N-1))
	}
	return s
}

// Variance is that of the mean.
func (s Spread) Variance() float64 { return s.SD * s.SD / float64(s.N) }

// HalfWidth is half of the mean's interval. It needs two trials.
func (s Spread) HalfWidth() float64 { return critical(float64(s.N-1)) * math.Sqrt(s.Variance()) }

// Shortfall is Welch's interval of how much worse s is than best, in the metric's unit. Each needs two trials.
func (s Spread) Shortfall(best Spread, m model.Metric) Interval {
	gap := WorseBy(m, s.Mean, best.Mean)
	a, b := s.Variance(), best.Variance()
	if a+b == 0 {
		return Around(gap, 0)
	}
	share := a / (a + b)
	freedom := 1 / (share*share/float64(s.N-1) + (1-share)*(1-share)/float64(best.N-1))
	return Around(gap, critical(freedom)*math.Sqrt(a+b))
}

const criticalSteps = 240

// Student's quantile takes too long to solve for every row. Its logarithm is nearly straight
// in 1/freedom, so this table gives it to five digits.
var logCritical = sync.OnceValue(func() *[criticalSteps + 1]float64 {
	table := [criticalSteps + 1]float64{math.Log(mathext.NormalQuantile(0.975))}
	for i := 1; i <= criticalSteps; i++ {
		freedom := criticalSteps / float64(i)
		x := mathext.InvRegIncBeta(freedom/2, 0.5, 0.05)
		table[i] = math.Log(freedom*(1-x)/x) / 2
	}
	return &table
})

// critical is Student's t at 97.5%.
func critical(freedom float64) float64 {
	if !(freedom > 1) { // also the NaN that figures too large to square lead to
		freedom = 1
	}
	table, at := logCritical(), criticalSteps/freedom
	i := min(int(at), criticalSteps-1)
	return math.Exp(table[i] + (table[i+1]-table[i])*(at-float64(i)))
}
