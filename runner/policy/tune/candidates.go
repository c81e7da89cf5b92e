package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// In a matrix of more rows than maxCandidates, choosing the next row to run looks only at the rows near the best
// so far (the leaders), and at a fresh sample of the others. So the time for a choice does not grow with the matrix.
const (
	maxCandidates   = 5000
	leaderCount     = 5
	maxNearDistance = 3 // a row is near a leader if at most this many settings differ
)

// candidates returns rows that have not been started, in an order that the seed decides.
func (p *Problem) candidates(state State) []int {
	taken := make([]bool, p.Space.Rows())
	started := state.started()
	for _, row := range slices.Concat(started, state.Ignored) { // ignored rows were cancelled, or lost their node
		taken[row] = true
	}
	random := rand.New(rand.NewPCG(p.Seed, uint64(len(started))))
	untried := slices.DeleteFunc(random.Perm(len(taken)), func(row int) bool { return taken[row] })
	if len(untried) <= maxCandidates {
		return untried
	}
	leaders := leaders(state.Results)
	byDistance := make([][]int, maxNearDistance+2) // the last holds the rows that are not nearby
	for _, row := range untried {
		distance := maxNearDistance + 1
		for _, leader := range leaders {
			distance = min(distance, p.Space.differences(row, leader))
		}
		byDistance[distance] = append(byDistance[distance], row)
	}
	near := slices.Concat(byDistance[:maxNearDistance+1]...)
	near = near[:min(len(near), maxCandidates/2)]
	return append(near, untried[:maxCandidates-len(near)]...)
}

// leaders returns the rows with the best results. The objective is the figure that tuning maximizes.
func leaders(results []Result) []int {
	ranked := slices.DeleteFunc(slices.Clone(results), Result.failed)
	slices.SortStableFunc(ranked, func(a, b Result) int { return cmp.Compare(bestObjective(b.Loads), bestObjective(a.Loads)) })
	return rowsOf(ranked[:min(len(ranked), leaderCount)])
}

// initialRow chooses a row before there are enough results to predict from: the candidate that is least like the started rows.
// It prefers middle values, since people list numbers around what they expect to work, and then the cheapest row.
func (p *Problem) initialRow(candidates, started []int) int {
	novelty := func(row int) float64 {
		differences := 0
		for _, other := range started {
			differences += p.Space.differences(row, other)
		}
		return float64(differences) - p.Space.extremeness(row)
	}
	best := candidates[0]
	highest := math.Inf(-1)
	for _, row := range candidates {
		value := novelty(row)
		if value > highest || value == highest && p.cost(row) < p.cost(best) {
			best = row
			highest = value
		}
	}
	return best
}

// extremeness adds up how far a row's numeric settings lie outside the middle half of their values.
func (s *Space) extremeness(row int) (sum float64) {
	for a, value := range s.rows[row] {
		// position places a value between 0 and 1 by its rank on the axis. It is NaN if the values have no order.
		if position := s.axes[a].position[value]; !math.IsNaN(position) {
			sum += max(math.Abs(position-0.5)-0.25, 0)
		}
	}
	return sum
}
