// Package tune chooses which rows of a large matrix to run, and says when to stop.
//
// A row is one combination of server settings, and a limit is an SLO, such as ttft.p90 <= 2s.
// The package fits Gaussian processes to the rows that have run: to the objective (the figure to optimize), to each limit, and to
// whether a row runs at all.
// The next row is the one with the most to gain, weighed by its chance to run and to meet the limits.
// Everything is a pure function of a [Problem] and a [State]. docs/tuning.md has the method and its results.
package tune

import (
	"math"
	"slices"
)

// A Problem is a matrix, and the goal of tuning it.
type Problem struct {
	Space    *Space    // the settings of each row
	Loads    []Load    // every row is measured at each of these
	Costs    []float64 // of each row, in any unit, such as its GPUs; nil if they are all alike
	Frontier bool      // fill in the Pareto front of objective and speed, in place of finding the best objective
	Seed     uint64    // breaks ties
}

// A Load is traffic at which rows are measured: a fixed rate or concurrency, or a search for the highest that meets the limits.
type Load struct {
	Workload   int // from 0; shared by loads with the same API, lengths and prompts. Each workload has a best row of its own
	LimitCount int // how many limits the load has
}

// A State is what has become of the rows that were started.
type State struct {
	Results []Result // in the order that they ended
	Running []int    // rows
	// Ignored rows are not to be chosen, and say nothing about others: they were cancelled, or lost their node.
	Ignored []int
}

// A Result is what one row gave.
type Result struct {
	Row   int
	Loads []LoadResult // by load; none if the row failed
}

// A LoadResult is a row's figures at one load. The zero value is a load that gave no usable figures.
type LoadResult struct {
	Objective   float64   // above 0, and higher is better
	Speed       float64   // as one user sees it, and likewise higher is better: the Pareto front's other axis
	LimitRatios []float64 // each figure divided by its limit, so that above 1 is a miss
}

func (p LoadResult) measured() bool { return p.Objective > 0 }

func (p LoadResult) meetsLimits() bool { return p.measured() && p.worstLimitRatio() <= 1 }

func (p LoadResult) worstLimitRatio() (worst float64) {
	for _, ratio := range p.LimitRatios {
		worst = max(worst, ratio)
	}
	return worst
}

// limitRatio returns one of Limits, bounded so that its logarithm is finite. It is 0 at a load that gave no figures.
func (p LoadResult) limitRatio(limit int) float64 {
	if !p.measured() {
		return 0
	}
	return min(max(p.LimitRatios[limit], 1e-6), 1e6)
}

func (r Result) failed() bool { return !slices.ContainsFunc(r.Loads, LoadResult.measured) }

// A Choice is the row to start next.
type Choice struct {
	Row    int
	Reason Reason
}

// A Reason says what a row was chosen for.
type Reason int

const (
	Explore        Reason = iota // too little is known yet, and the row is unlike those so far
	MeetLimits                   // no row has met the limits, and this one is likeliest to
	BeatBest                     // it has the most to gain over the best so far
	ExtendFrontier               // it may add the most to the frontier
)

// The Gaussian processes choose rows once initialRows have started, and initialResults of them have figures.
const (
	initialRows    = 4
	initialResults = 2
)

// costExponent is small, so that cost decides only between rows that are about equally promising.
const costExponent = 0.1

// Next chooses a row that has not been started. It reports false if there is none.
func (p *Problem) Next(state State) (Choice, bool) {
	candidates := p.candidates(state)
	if len(candidates) == 0 {
		return Choice{}, false
	}
	started := state.started()
	ran := slices.DeleteFunc(slices.Clone(state.Results), Result.failed)
	if len(started) < initialRows || len(ran) < initialResults {
		return Choice{Row: p.initialRow(candidates, started), Reason: Explore}, true
	}
	filledIn := p.estimateSkippedLoads(ran) // a row skips its heavier loads after it misses a limit
	predictions := p.forecast(state, filledIn, candidates)
	score, reason := predictions.improvementScorer() // until some row meets the limits, it scores the chance to meet them
	if p.Frontier && reason != MeetLimits {
		score = predictions.frontierScorer()
		reason = ExtendFrontier
	}
	choice := Choice{Row: candidates[0], Reason: reason}
	highest := 0.0
	for i, row := range candidates {
		value := score(i) * predictions.chanceOfNoFailure(i) / math.Pow(p.cost(row), costExponent)
		if value > highest {
			choice.Row = row
			highest = value
		}
	}
	return choice, true
}

func (p *Problem) cost(row int) float64 {
	if p.Costs == nil {
		return 1
	}
	return p.Costs[row]
}

func (p *Problem) workloadCount() (count int) {
	for _, load := range p.Loads {
		count = max(count, load.Workload+1)
	}
	return count
}

// started lists the rows that have a result, then those that are running.
func (s State) started() []int { return append(rowsOf(s.Results), s.Running...) }

func rowsOf(results []Result) []int {
	rows := make([]int, len(results))
	for i, result := range results {
		rows[i] = result.Row
	}
	return rows
}

// loadResultsOf returns the measured loads that results have in one workload.
func (p *Problem) loadResultsOf(results []Result, workload int) (points []LoadResult) {
	for _, result := range results {
		for load, point := range result.Loads {
			if point.measured() && p.Loads[load].Workload == workload {
				points = append(points, point)
			}
		}
	}
	return points
}

// bestObjective is the highest among the points that meet their limits, or 0.
func bestObjective(points []LoadResult) (best float64) {
	for _, point := range points {
		if point.meetsLimits() {
			best = max(best, point.Objective)
		}
	}
	return best
}
