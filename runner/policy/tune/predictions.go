package tune

import (
	"cmp"
	"math"
	"slices"
)

// predictions are the Gaussian processes' forecasts for some matrix rows: first the candidates to run next, then the running rows.
// The objective is the figure to maximize, and a point is a row's figures at one load.
type predictions struct {
	*Problem
	ran            []Result // the results, one for each finished row, that have figures
	running        []int    // indexes into the matrix, as in rows
	rows           []int
	candidateCount int // how many of rows, from the first, are candidates

	objective []forecast   // by load; relative to the best of the load's workload, which is 0
	limits    [][]forecast // by load and limit; below 0 means that the limit is met
	failure   *forecast    // below 0 means that the row runs; nil until some row has failed
}

// A target is a value that a Gaussian process is fitted to. Targets are logarithms of ratios, squashed beyond these sizes
// so that one very bad row does not distort the whole model.
const (
	figureScale = 0.8
	limitScale  = 0.5
)

func squash(ratio, scale float64) float64 { return scale * math.Asinh(math.Log(ratio)/scale) }

// unsquash gives the ratio behind a figure's target.
func unsquash(target float64) float64 { return math.Exp(figureScale * math.Sinh(target/figureScale)) }

// missedLimit is the ratio of figure to limit that is assumed at a load that gave no figures.
const missedLimit = math.E

func (p *Problem) forecast(state State, ran []Result, candidates []int) *predictions {
	o := &predictions{Problem: p, ran: ran, running: state.Running, rows: slices.Concat(candidates, state.Running), candidateCount: len(candidates)}
	o.objective = o.forecastFigure(objectiveOf)
	o.forecastLimits()
	if len(ran) < len(state.Results) {
		failures := make([]float64, len(state.Results))
		for i, result := range state.Results {
			failures[i] = -1
			if result.failed() {
				failures[i] = 1
			}
		}
		o.failure = &o.predict(state.Results, [][]float64{failures})[0]
	}
	return o
}

// predict forecasts targets that have a value for each of results.
func (o *predictions) predict(results []Result, targets [][]float64) []forecast {
	measured := rowsOf(results)
	kernel := learnKernel(o.Space, measured, targets) // Space holds the settings of each row
	return fitGaussianProcess(o.Space, kernel, measured, o.running).forecast(o.rows, targets)
}

func objectiveOf(p LoadResult) float64 { return p.Objective }

// speedOf returns the speed that one user sees, which is the frontier's other metric.
func speedOf(p LoadResult) float64 { return p.Speed }

// forecastFigure forecasts a figure at each load. Where a row lacks the figure at a load, its worst value at another load stands in.
func (o *predictions) forecastFigure(figure func(LoadResult) float64) []forecast {
	targets := make([][]float64, len(o.Loads))
	for workload := range o.workloadCount() {
		reference := o.bestValue(workload, figure)
		fallback := cmp.Or(lowest(o.loadResultsOf(o.ran, workload), figure), reference)
		for _, result := range o.ran {
			worst := cmp.Or(lowest(o.loadResultsOf([]Result{result}, workload), figure), fallback)
			for load, point := range result.Loads {
				if o.Loads[load].Workload == workload {
					ratio := cmp.Or(figure(point), worst) / reference
					targets[load] = append(targets[load], squash(ratio, figureScale))
				}
			}
		}
	}
	return o.predict(o.ran, targets)
}

// bestValue is a figure's highest value that meets the limits, or its highest of all if none does. Targets are ratios to it.
func (o *predictions) bestValue(workload int, figure func(LoadResult) float64) float64 {
	var passing, overall float64
	for _, point := range o.loadResultsOf(o.ran, workload) {
		overall = max(overall, figure(point))
		if point.meetsLimits() {
			passing = max(passing, figure(point))
		}
	}
	return cmp.Or(passing, overall, 1)
}

// lowest returns the lowest value of a figure among the points, or 0 if no point has the figure.
func lowest(points []LoadResult, figure func(LoadResult) float64) (low float64) {
	for _, point := range points {
		if value := figure(point); value > 0 && (low == 0 || value < low) {
			low = value
		}
	}
	return low
}

// forecastLimits fits one process to the first limit of all loads, another to the second, and so on.
// Limits in the same position are usually on the same metric.
func (o *predictions) forecastLimits() {
	o.limits = make([][]forecast, len(o.Loads))
	for limit := 0; ; limit++ {
		var loads []int
		var targets [][]float64
		for load := range o.Loads {
			if limit < o.Loads[load].LimitCount {
				loads = append(loads, load)
				targets = append(targets, o.limitTarget(load, limit))
			}
		}
		if len(loads) == 0 {
			return
		}
		for i, f := range o.predict(o.ran, targets) {
			o.limits[loads[i]] = append(o.limits[loads[i]], f)
		}
	}
}

// limitTarget returns each finished row's target for one limit of a load: the squashed ratio of its figure to the limit.
func (o *predictions) limitTarget(load, limit int) []float64 {
	target := make([]float64, len(o.ran))
	for i, result := range o.ran {
		ratio := cmp.Or(result.Loads[load].limitRatio(limit), missedLimit)
		target[i] = squash(ratio, limitScale)
	}
	return target
}

// chanceOfNoFailure is the probability that the i-th row gives figures.
func (o *predictions) chanceOfNoFailure(i int) float64 {
	if o.failure == nil {
		return 1
	}
	return o.failure.chanceBelowZero(i)
}

// chanceToMeetLimits is the probability that the i-th row meets every limit of a load.
func (o *predictions) chanceToMeetLimits(i, load int) float64 {
	chance := 1.0
	for _, limit := range o.limits[load] {
		chance *= limit.chanceBelowZero(i)
	}
	return chance
}

// forRunningLikelyToMeetLimits visits each running row at each load where it will probably meet the limits.
// Counting their expected results as achieved keeps parallel jobs from all going after the same gain.
func (o *predictions) forRunningLikelyToMeetLimits(visit func(i, load int)) {
	for i := o.candidateCount; i < len(o.rows); i++ {
		for load := range o.Loads {
			if o.chanceOfNoFailure(i)*o.chanceToMeetLimits(i, load) > 0.5 {
				visit(i, load)
			}
		}
	}
}

// A scorer says how promising the i-th row is, if it runs.
type scorer func(i int) float64

// sumOverWorkloads scores a row by its most promising load in each workload: the highest gain times chance to meet the limits.
func (o *predictions) sumOverWorkloads(gain func(i, load int) float64) scorer {
	byWorkload := make([]float64, o.workloadCount())
	return func(i int) (sum float64) {
		clear(byWorkload)
		for load := range o.Loads {
			best := &byWorkload[o.Loads[load].Workload]
			if loadGain := gain(i, load); loadGain > *best {
				*best = max(*best, loadGain*o.chanceToMeetLimits(i, load))
			}
		}
		for _, best := range byWorkload {
			sum += best
		}
		return sum
	}
}

// improvementScorer scores rows by their expected improvement over the best. Until some row meets the limits,
// it scores them by their chance to meet them.
func (o *predictions) improvementScorer() (scorer, Reason) {
	hasBest := make([]bool, o.workloadCount())
	for workload := range hasBest {
		hasBest[workload] = bestObjective(o.loadResultsOf(o.ran, workload)) > 0
	}
	thresholds := make([]float64, o.workloadCount()) // the targets to beat: 0, the best so far, or more if a running row is expected to do better
	o.forRunningLikelyToMeetLimits(func(i, load int) {
		workload := o.Loads[load].Workload
		thresholds[workload] = max(thresholds[workload], o.objective[load].mean[i])
	})
	score := o.sumOverWorkloads(func(i, load int) float64 {
		workload := o.Loads[load].Workload
		if !hasBest[workload] {
			return 1
		}
		return o.objective[load].expectedGain(i, thresholds[workload])
	})
	if !slices.Contains(hasBest, true) {
		return score, MeetLimits
	}
	return score, BeatBest
}
