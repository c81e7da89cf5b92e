package tune

import (
	"cmp"
	"slices"
)

// A front is a Pareto front, fastest first: the points that no other beats in both speed (per user) and objective (a throughput).
// A point here is the figures of one matrix row at one load.
type front []LoadResult

// frontOf takes the points that meet their limits.
func frontOf(points []LoadResult) (f front) {
	sorted := slices.SortedFunc(slices.Values(points), func(a, b LoadResult) int { return cmp.Compare(b.Speed, a.Speed) })
	for _, point := range sorted {
		if point.meetsLimits() && (len(f) == 0 || point.Objective > f[len(f)-1].Objective) {
			f = append(f, point)
		}
	}
	return f
}

// area is the front's hypervolume: the area of the region that its points dominate.
func (f front) area() (area float64) {
	below := 0.0
	for _, point := range f {
		area += point.Speed * (point.Objective - below)
		below = point.Objective
	}
	return area
}

// gain is the area that one more point would add.
func (f front) gain(speed, objective float64) float64 {
	gain := speed * objective
	below := 0.0
	for _, point := range f {
		top := min(point.Objective, objective)
		gain -= min(point.Speed, speed) * (top - below)
		below = top
	}
	return gain
}

// tieBreak orders the rows that add no area by how near they come, and is too small to outweigh any that adds some.
const tieBreak = 1e-6

// frontierScorer scores rows by the area that they would add if both of their figures turned out well.
// Figures are shares of the highest in their workload. Forecasts are on a compressed log scale, and unsquash converts one to such
// a share. An optimistic forecast is one standard deviation above the mean.
func (o *predictions) frontierScorer() scorer {
	speed := o.forecastFigure(speedOf)
	points := make([][]LoadResult, o.workloadCount())
	for workload := range points {
		topSpeed := o.bestValue(workload, speedOf)
		topObjective := o.bestValue(workload, objectiveOf)
		for _, point := range frontOf(o.loadResultsOf(o.ran, workload)) {
			points[workload] = append(points[workload], LoadResult{Speed: point.Speed / topSpeed, Objective: point.Objective / topObjective})
		}
	}
	// Count the expected points of running rows, so that parallel jobs do not all go after the same gap.
	o.forRunningLikelyToMeetLimits(func(i, load int) {
		expected := LoadResult{Speed: unsquash(speed[load].mean[i]), Objective: unsquash(o.objective[load].mean[i])}
		workload := o.Loads[load].Workload
		points[workload] = append(points[workload], expected)
	})
	fronts := make([]front, len(points))
	for workload := range fronts {
		fronts[workload] = frontOf(points[workload])
	}
	return o.sumOverWorkloads(func(i, load int) float64 {
		optimisticSpeed := unsquash(speed[load].optimistic(i))
		optimisticObjective := unsquash(o.objective[load].optimistic(i))
		return fronts[o.Loads[load].Workload].gain(optimisticSpeed, optimisticObjective) + tieBreak*optimisticSpeed*optimisticObjective
	})
}
