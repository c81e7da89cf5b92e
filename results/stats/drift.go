package stats

import (
	"math"

	"sweeptui/model"
)

// A Drift is a change of one figure over a config's trials on one server start, too large to be noise.
type Drift struct {
	Metric   model.Metric
	From, To float64
	Attempt  int // the number of the attempt in which it happened
	// FirstOnly says that the first trial stands apart from later ones that agree, as after too short a warm-up.
	FirstOnly bool
}

// Slower reports whether the server got worse.
func (d Drift) Slower() bool { return WorseBy(d.Metric, d.To, d.From) > 0 }

// driftRatios lists the latencies that are checked for drift, each with the smallest ratio that counts as drift in a
// closed loop and in an open loop. The latter is larger, as random arrivals alone move latency by tens of percent.
var driftRatios = []struct {
	latency      model.Latency
	closed, open float64
}{
	{model.TPOT, 1.2, 1.5},
	{model.TTFT, 1.5, 2.25},
	{model.E2E, 1.2, 1.5},
}

const (
	// A change is reported only if it alters a request's total time by at least this share and these milliseconds.
	leastDriftShare        = 0.05
	leastDriftMilliseconds = 10
	// stepFactor is by how much a step must exceed the scatter of the trials on either side of it.
	stepFactor = 3
)

// FindDrift looks for a drift within each server start, taking the trials in order.
// It finds none in results from other tools, whose order of trials is unknown.
func FindDrift(c *model.Config) (Drift, bool) {
	openLoop := c.Rate > 0 || c.Trace
	for rest := c.Trials; len(rest) > 1; {
		n := 1
		for n < len(rest) && SameStart(&rest[n], &rest[0]) {
			n++
		}
		if startOf(&rest[0]) != (serverStart{}) { // the server start is known
			if drift, ok := findDriftOnStart(rest[:n], openLoop); ok {
				return drift, true
			}
		}
		rest = rest[n:]
	}
	return Drift{}, false
}

func findDriftOnStart(trials []model.Trial, openLoop bool) (Drift, bool) {
	values := make([]float64, 0, 16)
	for _, watched := range driftRatios {
		m := watched.latency.At(model.Mean)
		values = values[:0]
		for i := range trials {
			if v, ok := Figure(&trials[i].Metrics, m); ok && trials[i].Invalid == "" {
				values = append(values, v)
			}
		}
		ratio := watched.closed
		if openLoop {
			ratio = watched.open
		}
		drift, ok := findChange(values, ratio)
		drift.Metric = m
		drift.Attempt = trials[0].Attempt
		if ok && drift.matters(&trials[0]) {
			return drift, true
		}
	}
	return Drift{}, false
}

// matters reports whether a user would notice the change in a request like those of the trial.
func (d Drift) matters(t *model.Trial) bool {
	change := math.Abs(d.To - d.From)
	e2e, known := Figure(&t.Metrics, model.E2E.At(model.Mean))
	if !known {
		return true
	}
	if d.Metric == model.TPOT.At(model.Mean) {
		ttft, _ := Figure(&t.Metrics, model.TTFT.At(model.Mean))
		change *= (e2e - ttft) / d.From // times the number of tokens after the first
	}
	return change >= max(leastDriftShare*e2e, leastDriftMilliseconds)
}

// findChange looks for a steady climb or fall, or for one step between two levels. The first and last values must differ by at least ratio.
func findChange(values []float64, ratio float64) (Drift, bool) {
	if len(values) < 2 {
		return Drift{}, false
	}
	if len(values) == 2 {
		ratio += (ratio - 1) / 4 // two trials cannot show their own noise, so ask for a change that is a quarter larger
	}
	drift := Drift{From: values[0], To: values[len(values)-1]}
	if max(drift.From, drift.To) < ratio*min(drift.From, drift.To) {
		return Drift{}, false
	}
	for split := 1; split < len(values); split++ {
		if isStep(values[:split], values[split:]) {
			drift.FirstOnly = split == 1 && len(values) > 2
			return drift, true
		}
	}
	return drift, isTrend(values)
}

func isStep(before, after []float64) bool {
	a, b := rangeOf(before), rangeOf(after)
	step := max(b.Low-a.High, a.Low-b.High)
	return step > stepFactor*max(a.High-a.Low, b.High-b.Low)
}

func rangeOf(values []float64) Interval {
	r := Interval{Low: values[0], High: values[0]}
	for _, v := range values {
		r.Low = min(r.Low, v)
		r.High = max(r.High, v)
	}
	return r
}

// isTrend reports whether the values go from the first to the last with little turning back.
func isTrend(values []float64) bool {
	const maxDetour = 1.25 // the sum of all moves, over the distance from first to last
	var path float64
	for i := 1; i < len(values); i++ {
		path += math.Abs(values[i] - values[i-1])
	}
	return path <= maxDetour*math.Abs(values[len(values)-1]-values[0])
}
