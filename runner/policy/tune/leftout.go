package tune

import (
	"math"
	"slices"
)

// estimateSkippedLoads returns the results with estimates for the loads that stopping early left out after a missed limit.
// A Gaussian process needs a figure for every row. An arbitrary bad one would lower its forecasts for the similar rows that just
// meet the limit, and the best row is usually one of those. An estimate misses the limit too, so it never counts as the best.
func (p *Problem) estimateSkippedLoads(ran []Result) []Result {
	estimated := slices.Clone(ran)
	for i, result := range ran {
		estimated[i].Loads = slices.Clone(result.Loads)
		for load, point := range result.Loads {
			if point.measured() {
				continue
			}
			if missed, ok := p.worstMiss(result, p.Loads[load]); ok {
				estimated[i].Loads[load] = extrapolate(result.Loads[missed], ran, missed, load)
			}
		}
	}
	return estimated
}

// worstMiss returns the load at which a row is furthest over its limits, among those with the same workload and limits as like.
// It reports false if the row missed none.
func (p *Problem) worstMiss(result Result, like Load) (missed int, found bool) {
	worst := 1.0
	for load, point := range result.Loads {
		if p.Loads[load] == like && point.measured() && point.worstLimitRatio() > worst {
			worst = point.worstLimitRatio()
			missed = load
		}
	}
	return missed, worst > 1
}

// extrapolate carries a point from one load to another. Each figure changes as it does in the rows that ran both loads.
func extrapolate(point LoadResult, ran []Result, from, to int) LoadResult {
	estimate := LoadResult{
		Objective: point.Objective * meanRatio(ran, from, to, objectiveOf),
		Speed:     point.Speed * meanRatio(ran, from, to, speedOf),
	}
	for limit, ratio := range point.LimitRatios {
		change := meanRatio(ran, from, to, func(p LoadResult) float64 { return p.limitRatio(limit) })
		estimate.LimitRatios = append(estimate.LimitRatios, ratio*max(change, 1))
	}
	return estimate
}

// meanRatio is the geometric mean of a figure at one load over that at another. It is 1 if no row has both.
func meanRatio(ran []Result, from, to int, figure func(LoadResult) float64) float64 {
	var sum, count float64
	for _, result := range ran {
		before := figure(result.Loads[from])
		after := figure(result.Loads[to])
		if before > 0 && after > 0 {
			sum += math.Log(after / before)
			count++
		}
	}
	return math.Exp(sum / max(count, 1))
}
