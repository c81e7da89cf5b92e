package tune

import "math"

const (
	// minPatience is the fewest results without progress that end tuning. A result is one matrix row that has run.
	minPatience = 20
	// minGain is the least gain, as a share, that counts as progress. Noise alone gives about as much.
	minGain = 0.02
)

// Patience is how many consecutive results must bring no progress before tuning stops. It grows with the square root of the
// number of rows in the matrix.
func (p *Problem) Patience() int {
	return max(minPatience, int(math.Sqrt(float64(p.Space.Rows()))))
}

// Settled reports whether tuning has stopped making progress. That proves nothing about the rows which have not run.
func (p *Problem) Settled(results []Result) bool {
	return p.SinceProgress(results) >= p.Patience()
}

// SinceProgress counts the results after the last one that made progress in some workload.
func (p *Problem) SinceProgress(results []Result) int {
	last := 0
	for workload := range p.workloadCount() {
		var reached progress
		var points []LoadResult
		for i := range results {
			points = append(points, p.loadResultsOf(results[i:i+1], workload)...)
			if now := p.progressOf(points); now.beats(reached) {
				reached = now
				last = max(last, i+1)
			}
		}
	}
	return len(results) - last
}

// progress is how far tuning has come in one workload.
type progress struct {
	value    float64 // the best figure so far, or the area under the Pareto front; 0 until some row meets the limits
	nearness float64 // how near any row has come to the limits: limit over figure, and 1 once they are met
}

// progressOf measures progress from the points so far, each of which is a row's figures at one load.
func (p *Problem) progressOf(points []LoadResult) progress {
	reached := progress{value: bestObjective(points)}
	if p.Frontier {
		reached.value = frontOf(points).area()
	}
	for _, point := range points {
		reached.nearness = max(reached.nearness, 1/max(point.worstLimitRatio(), 1)) // a ratio is a figure over its limit
	}
	return reached
}

func (a progress) beats(earlier progress) bool {
	return a.value > earlier.value*(1+minGain) || a.nearness > earlier.nearness*(1+minGain)
}
