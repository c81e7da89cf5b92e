package tune

import "math"

const (
	// minPatience is the fewest starts without progress that end a search.
	minPatience = 20
	// worthwhile is the least gain that counts as progress. Noise alone gives about as much.
	worthwhile = 0.02
)

// Patience is how many results in a row must bring no progress before more starts no longer pay.
func (p *Problem) Patience() int {
	return max(minPatience, int(math.Sqrt(float64(p.Space.Rows()))))
}

// Settled reports whether more starts no longer pay. That proves nothing about the rows which have not run.
func (p *Problem) Settled(results []Result) bool {
	return p.SinceProgress(results) >= p.Patience()
}

// SinceProgress counts the results after the last one that made progress in some workload.
func (p *Problem) SinceProgress(results []Result) int {
	last := 0
	for workload := range p.workloads() {
		var reached achievement
		var points []Point
		for i := range results {
			points = append(points, p.pointsOf(results[i:i+1], workload)...)
			if now := p.achievementOf(points); now.beats(reached) {
				reached = now
				last = max(last, i+1)
			}
		}
	}
	return len(results) - last
}

// An achievement is how far a search has come in one workload.
type achievement struct {
	value    float64 // the best objective, or the frontier's area; 0 until a point meets the limits
	nearness float64 // 1 over the smallest miss of the limits
}

func (p *Problem) achievementOf(points []Point) achievement {
	a := achievement{value: bestObjective(points)}
	if p.Frontier {
		a.value = frontOf(points).area()
	}
	for _, point := range points {
		a.nearness = max(a.nearness, 1/max(point.worstLimit(), 1))
	}
	return a
}

func (a achievement) beats(earlier achievement) bool {
	return a.value > earlier.value*(1+worthwhile) || a.nearness > earlier.nearness*(1+worthwhile)
}
