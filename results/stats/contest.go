package stats

import (
	"math"
	"slices"
)

const (
	// A figure varies by chance from one server start to the next. The scatter of the best config's neighbors estimates that
	// standard deviation (SD), given at least minNeighbors. Neighbors are within neighborWidth of the best, in logarithms.
	neighborWidth = 0.25
	minNeighbors  = 5
	// sampledNeighbors is about the most neighbors that are read. A larger set is thinned evenly.
	sampledNeighbors = 200
	// This share of the neighbors' scatter is put down to chance. The neighbors may also truly differ, so the SD is capped at
	// maxSDAboveObserved above the one that restarts showed. The cap is lower where no server was restarted, since
	// Student's t is then much larger. All three were set by simulation.
	chanceShareOfScatter = 0.85
	maxSDAboveObserved   = 0.035
	maxSDWithoutRestarts = 0.025
	// maxDrift bounds the allowance for a machine whose speed changes over time. A slope seen over minutes
	// says little about a job that was retried days later.
	maxDrift = 0.15
)

// A Contest compares each ranked config of a load group (a contender) with the best one.
//
// An [Estimate] is the mean and variance of the logarithm of a config's figure. A [Noise] has two values for the variance
// between server starts: one assumed beforehand (the prior), and one observed between restarts. A variance's freedom is its
// degrees of freedom, so observed.freedom is 0 if no server was restarted.
type Contest struct {
	noise           *Noise
	cautious        Noise // a copy of noise, whose prior is raised to what the neighbors' scatter suggests
	best            *Estimate
	bestValue       float64
	selectionFactor float64 // widens bounds, because the best of several configs was picked
	hasNeighbors    bool    // enough configs lie near the best to show how much starts differ
}

// Contest prepares the comparison of contenders, which are sorted best first. bestValue is the figure of the first.
// hidden are the configs that a filter left out; they still count as evidence of how much server starts differ.
func (n *Noise) Contest(contenders, hidden []*Estimate, bestValue float64) *Contest {
	c := &Contest{noise: n, cautious: *n, best: contenders[0], bestValue: bestValue, selectionFactor: selectionFactor(len(contenders))}
	// Two restarts can agree by chance on a noisy machine, so the scatter of the best's neighbors also estimates
	// the variance between starts. With too few neighbors, what restarts showed is the only evidence, and is used in full.
	startVariance := n.observed.value
	if scatter, ok := neighborScatter(neighborsOfBest(contenders, hidden)); ok {
		sd := min(chanceShareOfScatter*scatter, math.Sqrt(n.observed.value)+maxSDAboveObserved)
		if n.observed.freedom == 0 {
			sd = min(sd, maxSDWithoutRestarts)
		}
		startVariance = sd * sd
		c.hasNeighbors = true
	}
	c.cautious.assumed.value = max(n.assumed.value, startVariance)
	return c
}

// neighborsOfBest returns the configs near the first of the contenders.
func neighborsOfBest(contenders, hidden []*Estimate) []*Estimate {
	best := contenders[0].variationOfAllTrials().mean
	isFar := func(e *Estimate) bool {
		return !e.logarithmic || math.Abs(e.variationOfAllTrials().mean-best) > neighborWidth
	}
	if end := slices.IndexFunc(contenders, isFar); end >= 0 {
		contenders = contenders[:end]
	}
	return slices.Concat(contenders, slices.DeleteFunc(slices.Clone(hidden), isFar))
}

// neighborScatter is the standard deviation among the neighbors, one for each job, less what trial noise accounts for.
// It comes from quartiles, so that a few truly worse configs do not inflate it. It reports false if there are too few jobs.
func neighborScatter(neighbors []*Estimate) (float64, bool) {
	type job struct{ source, name string }
	seen := map[job]bool{}
	var means []float64
	var trialNoise moments
	for i := 0; i < len(neighbors); i += 1 + len(neighbors)/sampledNeighbors {
		e := neighbors[i]
		v := e.variationOfAllTrials()
		if j := (job{e.config.Source, e.config.Job}); !seen[j] {
			seen[j] = true
			means = append(means, v.mean)
			trialNoise.add(v.within.value / float64(v.trialCount)) // the variance of the mean of its trials
		}
	}
	if len(means) < minNeighbors {
		return 0, false
	}
	slices.Sort(means)
	const normalQuartileRange = 1.349 // the interquartile range of a normal distribution, in standard deviations
	scatter := (percentile(means, 0.75) - percentile(means, 0.25)) / normalQuartileRange
	return math.Sqrt(max(scatter*scatter-trialNoise.mean, 0)), true
}

// Shortfall bounds how much worse a contender is than the best, in the metric's unit. Both need two trials.
// The lower bound is widened to correct for selection bias: the best was picked because it measured best.
func (c *Contest) Shortfall(e *Estimate) Interval {
	sharedStarts := e.SharedStarts(c.best)
	d := c.noise.difference(e, c.best, sharedStarts)
	cautious := d
	if c.cautious.assumed.value > c.noise.assumed.value {
		cautious = c.cautious.difference(e, c.best, sharedStarts)
	}
	drift := c.drift(e)
	// gap is the difference of the means. t975, t95 and t99 are Student's t at 0.975, 0.95 and 0.99.
	bounds := Interval{
		Low:  cautious.gap - max(drift, 0) - c.selectionFactor*cautious.halfWidth(t975),
		High: d.gap - min(drift, 0) + d.halfWidth(t95),
	}
	return c.noise.inUnits(bounds, e, c.best, c.bestValue)
}

// RestartsConfirm reports whether a contender is still worse than the best if only the variance seen between restarts is used.
// The assumed prior adds degrees of freedom, which makes two restarts that agree by chance look too certain.
// The check is skipped if the best has enough neighbors, since [Contest.Shortfall] then allows for their scatter.
func (c *Contest) RestartsConfirm(e *Estimate) bool {
	if c.hasNeighbors {
		return true
	}
	withoutPrior := *c.noise
	withoutPrior.assumed.freedom = 0
	if withoutPrior.observed.freedom == 0 {
		return e.SharedStarts(c.best) > 0
	}
	d := withoutPrior.difference(e, c.best, e.SharedStarts(c.best))
	return d.gap > d.halfWidth(t99)
}

// drift is how much worse the machine was when e was measured than when the best was, in logarithms.
func (c *Contest) drift(e *Estimate) float64 {
	a, b := e.unpaired.trend, c.best.unpaired.trend
	if !a.known || !b.known || e.config.Source != c.best.config.Source {
		return 0
	}
	slope := c.noise.slopes[e.config.Source] // per second, over the run that both configs come from
	drift := WorseBy(c.noise.metric, slope*(a.meanTime-b.meanTime), 0)
	return min(max(drift, -maxDrift), maxDrift)
}
