package stats

import "math"

// An Estimate summarizes one config's trials, and is logarithmic if all their figures are above 0. A variation is an analysis of
// variance of those trials, within and between server starts. A Noise holds the variance between starts, learnt from all configs.
// t95 and t975 are Student's t at the quantiles 0.95 and 0.975.

// maxNoiseRatio is the largest ratio between two trials' figures that noise alone is assumed to cause.
const maxNoiseRatio = 1.5

// A difference says by how much one config is worse than another, in logarithms.
type difference struct {
	gap           float64
	trialVariance variance // the variance of gap that comes from trial-to-trial noise
	startVariance variance // the variance of gap that comes from chance differences between server starts
}

// halfWidth is half of the confidence interval of the gap. The two variances each keep their own
// degrees of freedom, so that many trials cannot make up for few starts.
func (d difference) halfWidth(startQuantile quantile) float64 {
	return math.Hypot(d.trialVariance.halfWidth(t975), d.startVariance.halfWidth(startQuantile))
}

// difference compares two estimates. Each trial sends one set of requests, and some sets are harder than others, so it pairs
// the trials if both configs were sent the same sets and pairing narrows the interval.
// sharedStarts is the number of server starts on which both configs were measured.
func (n *Noise) difference(e, other *Estimate, sharedStarts int) difference {
	if !e.logarithmic || !other.logarithmic {
		return n.linearDifference(e, other)
	}
	unpaired := n.differenceOfMeans(&e.unpaired, &other.unpaired, sharedStarts)
	unpaired.trialVariance = e.unpaired.noiseOfMean().plus(other.unpaired.noiseOfMean())
	sets := sharedRequestSets(e, other)
	if sets < 2 {
		return unpaired
	}
	paired := n.differenceOfMeans(e.paired, other.paired, sharedStarts)
	paired.trialVariance = e.paired.noiseOfMeanOverSets(sets).plus(other.paired.noiseOfMeanOverSets(sets))
	if paired.halfWidth(t95) < unpaired.halfWidth(t95) {
		return paired
	}
	return unpaired
}

// differenceOfMeans gives the gap between the means of two configs, and the variance that server starts add to that gap.
func (n *Noise) differenceOfMeans(a, b *variation, sharedStarts int) difference {
	startsA, startsB := float64(a.startCount), float64(b.startCount)
	pooled := n.startVariance() // as learnt from all configs; a config whose own starts vary more keeps its own
	varianceA, varianceB := a.startVarianceAtLeast(pooled.value), b.startVarianceAtLeast(pooled.value)
	// A start that both configs ran on moves both alike, so its effect cancels out.
	cancelled := 2 * float64(sharedStarts) * math.Sqrt(varianceA*varianceB) / (startsA * startsB)
	total := max(varianceA/startsA+varianceB/startsB-cancelled, 0)
	return difference{gap: WorseBy(n.metric, a.mean, b.mean), startVariance: variance{value: total, freedom: pooled.freedom}}
}

// linearDifference is used when a figure is zero, and so has no logarithm. Its result is in the metric's unit.
func (n *Noise) linearDifference(e, other *Estimate) difference {
	a, b := e.Spread, other.Spread
	return difference{
		gap:           WorseBy(n.metric, a.Mean, b.Mean),
		trialVariance: a.varianceOfMean().plus(b.varianceOfMean()),
		startVariance: n.startVariance().times(a.Mean*a.Mean/float64(len(e.starts)) + b.Mean*b.Mean/float64(len(other.starts))),
	}
}

// inUnits converts the interval of a difference from logarithms to the metric's unit. otherValue is the figure of other.
func (n *Noise) inUnits(i Interval, e, other *Estimate, otherValue float64) Interval {
	switch {
	case !e.logarithmic || !other.logarithmic:
		return i
	case n.metric.LowerWins():
		return Interval{Low: otherValue * math.Expm1(i.Low), High: otherValue * math.Expm1(i.High)}
	}
	return Interval{Low: -otherValue * math.Expm1(-i.Low), High: -otherValue * math.Expm1(-i.High)}
}

// Worsening bounds how much worse a config has become, in the metric's unit. It reports false if the trials allow no bounds.
// comparisons is the number of configs compared in all; the lower bound widens with it, by a Bonferroni correction.
func (n *Noise) Worsening(after, before *Estimate, beforeValue float64, comparisons int) (Interval, bool) {
	bounds, bounded := n.boundsFromExtremes(after, before)
	if after.Spread.N > 0 && after.Spread.Mean == 0 && !n.metric.LowerWins() {
		return Interval{Low: beforeValue, High: beforeValue}, true // all is lost, as goodput is when no request meets the limits any more
	}
	if after.Spread.N > 1 && before.Spread.N > 1 {
		d := n.difference(after, before, 0)
		widening := selectionFactor(comparisons) / selectionFactor(1)
		bounds.Low = max(bounds.Low, d.gap-widening*d.halfWidth(t975))
		bounds.High = min(bounds.High, d.gap+d.halfWidth(t95))
		bounded = true
	}
	return n.inUnits(bounds, after, before, beforeValue), bounded
}

// boundsFromExtremes bounds a difference by the nearest and the farthest pair of trials. It needs no estimate of noise,
// so it works for single trials, and for a few trials that scatter widely but all lie far from the other config's.
func (n *Noise) boundsFromExtremes(e, other *Estimate) (Interval, bool) {
	if !e.logarithmic || !other.logarithmic {
		return Interval{Low: math.Inf(-1), High: math.Inf(1)}, false
	}
	a, b := n.signedLogRange(e), n.signedLogRange(other)
	slack := math.Log(maxNoiseRatio)
	return Interval{Low: a.Low - b.High - slack, High: a.High - b.Low + slack}, true
}

// signedLogRange gives the range of the logarithms of a config's trials, signed so that higher is worse.
func (n *Noise) signedLogRange(e *Estimate) Interval {
	if n.metric.LowerWins() {
		return e.extremes
	}
	return Interval{Low: -e.extremes.High, High: -e.extremes.Low}
}
