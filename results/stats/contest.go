package stats

import (
	"math"
	"slices"
)

const (
	// The configs within neighborWidth of the best, in logarithms, are its neighbors. It takes minNeighbors
	// of them to estimate the shift between server starts from their scatter.
	neighborWidth = 0.25
	minNeighbors  = 5
	// sampledNeighbors is about how many, evenly picked, give the quartiles of a larger set.
	sampledNeighbors = 200
	// This share of the neighbors' scatter counts as shift, up to a bound. The bound is lower where no server was
	// restarted, since Student's t is then much larger. All three were set by simulation.
	neighborShiftShare          = 0.85
	maxNeighborShift            = 0.035
	maxUnrestartedNeighborShift = 0.025
	// maxDrift bounds the allowance for drift, since a slope seen over minutes says little of a job retried days later.
	maxDrift = 0.15
)

// A Contest sets the configs of one group against the best of them.
type Contest struct {
	noise        *Noise
	wary         Noise // the same with as large a shift as the contenders give cause to suspect
	best         *Estimate
	bestValue    float64
	selection    float64
	hasNeighbors bool // enough configs lie near the best to show how much starts differ
}

// Contest prepares the comparison of contenders, which are in order. BestValue is the figure of the first.
// Hidden are the configs that would contend but for a filter. They still show how much starts differ.
func (n *Noise) Contest(contenders, hidden []*Estimate, bestValue float64) *Contest {
	c := &Contest{noise: n, wary: *n, best: contenders[0], bestValue: bestValue, selection: selectionFactor(len(contenders))}
	// Two restarts can agree by luck on a machine whose starts do not. The best's neighbors then still
	// scatter. With too few neighbors, restarts that disagree are all the warning there is, and count in full.
	suspected := n.observed.value
	if scatter, ok := neighborScatter(neighborsOfBest(contenders, hidden)); ok {
		shift := min(neighborShiftShare*scatter, maxNeighborShift)
		if n.observed.freedom == 0 {
			shift = min(shift, maxUnrestartedNeighborShift)
		}
		suspected = shift * shift
		c.hasNeighbors = true
	}
	c.wary.assumed.value = max(n.assumed.value, suspected)
	return c
}

// neighborsOfBest returns the configs near the first of the contenders.
func neighborsOfBest(contenders, hidden []*Estimate) []*Estimate {
	best := contenders[0].sharpest().mean
	isFar := func(e *Estimate) bool {
		return !e.logarithmic || math.Abs(e.sharpest().mean-best) > neighborWidth
	}
	if end := slices.IndexFunc(contenders, isFar); end >= 0 {
		contenders = contenders[:end]
	}
	return slices.Concat(contenders, slices.DeleteFunc(slices.Clone(hidden), isFar))
}

// neighborScatter is the standard deviation of the neighbors' jobs, less what trial noise accounts for. It comes from
// their quartiles, so that a few real losers have no say. It reports false if there are too few.
func neighborScatter(neighbors []*Estimate) (float64, bool) {
	type job struct{ source, name string }
	seen := map[job]bool{}
	var levels []float64
	var trialNoise moments
	for i := 0; i < len(neighbors); i += 1 + len(neighbors)/sampledNeighbors {
		e := neighbors[i]
		level := e.sharpest().mean
		if j := (job{e.config.Source, e.config.Job}); !seen[j] {
			seen[j] = true
			levels = append(levels, level)
			trialNoise.add(e.sharpest().within.value / float64(e.sharpest().trials))
		}
	}
	if len(levels) < minNeighbors {
		return 0, false
	}
	slices.Sort(levels)
	const normalQuartileRange = 1.349
	scatter := (percentile(levels, 0.75) - percentile(levels, 0.25)) / normalQuartileRange
	return math.Sqrt(max(scatter*scatter-trialNoise.mean, 0)), true
}

// Shortfall bounds how much worse a contender is than the best, in the metric's unit.
// Each needs two trials. The low end is the stricter, since the best was picked for looking best.
func (c *Contest) Shortfall(e *Estimate) Interval {
	sharedStarts := e.SharedStarts(c.best)
	d := c.noise.difference(e, c.best, sharedStarts)
	wary := d
	if c.wary.assumed.value > c.noise.assumed.value {
		wary = c.wary.difference(e, c.best, sharedStarts)
	}
	drift := c.drift(e)
	bounds := Interval{
		Low:  wary.gap - max(drift, 0) - c.selection*wary.halfWidth(t975),
		High: d.gap - min(drift, 0) + d.halfWidth(t95),
	}
	return c.noise.inUnits(bounds, e, c.best, c.bestValue)
}

// RestartsBearOut reports whether a contender's shortfall stands with no assumption about the shift between starts.
// The assumed shift lends two restarts more weight than they have: on a noisy machine they agree by luck too often.
// Enough neighbors show the shift by themselves, and the shortfalls allow for that already.
func (c *Contest) RestartsBearOut(e *Estimate) bool {
	if c.hasNeighbors {
		return true
	}
	observed := *c.noise
	observed.assumed.freedom = 0
	if observed.observed.freedom == 0 {
		return e.SharedStarts(c.best) > 0
	}
	d := observed.difference(e, c.best, e.SharedStarts(c.best))
	return d.gap > d.halfWidth(t99)
}

// drift is how much worse the machine was when e was measured than when the best was, in logarithms.
func (c *Contest) drift(e *Estimate) float64 {
	a, b := e.unpaired.trend, c.best.unpaired.trend
	if !a.known || !b.known || e.config.Source != c.best.config.Source {
		return 0
	}
	slope := c.noise.slopes[e.config.Source]
	drift := WorseBy(c.noise.metric, slope*(a.meanTime-b.meanTime), 0)
	return min(max(drift, -maxDrift), maxDrift)
}
