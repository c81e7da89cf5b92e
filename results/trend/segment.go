package trend

import (
	"cmp"
	"math"
	"slices"
)

// This file finds the steps and drifts in a figure's history, by fitting straight segments to it.

// A segment is a stretch of points that lie on one line. A point is a run's index and the logarithm of its figure.
type segment struct {
	from, to int // indexes into the points; to is the first that is not in it
	meanRun  float64
	meanLog  float64
	slope    float64 // per run; 0 if the segment is flat
}

func (s segment) at(run int) float64 { return s.meanLog + s.slope*(float64(run)-s.meanRun) }

const (
	// changePenalty is the squared error, in variances, that starting a new segment must save. A term for
	// the number of possible positions is added to it.
	changePenalty = 10
	// minPositions is a floor on that number of positions. A short history is tested again after each run, which gives noise
	// as many chances to look like a change as a longer history would.
	minPositions = 30
	// slopePenalty is the further squared error that a segment must save to have a slope.
	slopePenalty = 8
	// minDriftPoints is the fewest points that make a drift.
	minDriftPoints = 4
	// maxCandidates is how many candidates for the last segment's start are kept, so that the time is linear in the number of points.
	maxCandidates = 24
)

// sums are the prefix sums for a linear regression of log on run. runLog is the sum of run*log, and so on.
type sums struct{ run, log, runRun, runLog, logLog float64 }

// A segmenter computes the cost of any segment of one series.
type segmenter struct {
	prefixSums                  []sums  // of the points before each index
	origin                      float64 // taken off each logarithm, to keep the sums exact
	changePenalty, slopePenalty float64
}

func newSegmenter(points []point, noise variance) segmenter {
	// With few degrees of freedom behind the noise, the penalty grows about as Student's t exceeds the normal quantile.
	penalty := func(variances float64) float64 { return variances * (1 + variances/(2*noise.freedom)) * noise.value }
	s := segmenter{
		prefixSums:    make([]sums, len(points)+1),
		origin:        points[0].log,
		changePenalty: penalty(changePenalty + 2*math.Log(float64(max(len(points), minPositions)))),
		slopePenalty:  penalty(slopePenalty),
	}
	for i, p := range points {
		run := float64(p.run)
		log := p.log - s.origin
		last := s.prefixSums[i]
		s.prefixSums[i+1] = sums{last.run + run, last.log + log, last.runRun + run*run, last.runLog + run*log, last.logLog + log*log}
	}
	return s
}

// line fits the points from one index up to another. Its cost is its squared error, plus the penalty for a slope if it has one.
func (s *segmenter) line(from, to int) (line segment, cost float64) {
	a, b := &s.prefixSums[from], &s.prefixSums[to]
	runs, logs := b.run-a.run, b.log-a.log
	perPoint := 1 / float64(to-from)
	line = segment{from: from, to: to, meanRun: runs * perPoint, meanLog: logs*perPoint + s.origin}
	cost = b.logLog - a.logLog - logs*logs*perPoint
	if to-from < minDriftPoints {
		return line, cost
	}
	penalty := s.slopePenalty
	if from == 0 { // the first segment follows no change, so a slope in it is the change and pays that penalty
		penalty = s.changePenalty
	}
	runSquares := b.runRun - a.runRun - runs*line.meanRun
	crossProducts := b.runLog - a.runLog - logs*line.meanRun
	if crossProducts*crossProducts > penalty*runSquares {
		line.slope = crossProducts / runSquares
		cost += penalty - line.slope*crossProducts
	}
	return line, cost
}

// bestSegments splits the points wherever that saves more error than the penalty costs.
// It is the optimal partitioning algorithm, restricted to the most promising starts of a segment.
func bestSegments(points []point, noise variance) (segments []segment) {
	if len(points) == 0 {
		return nil
	}
	s := newSegmenter(points, noise)
	type start struct {
		at   int
		cost float64 // of all points so far, if the last segment starts here
	}
	byCost := func(a, b start) int { return cmp.Compare(a.cost, b.cost) }
	var starts []start
	best := make([]start, len(points)+1) // for the points before each index
	for to := 1; to <= len(points); to++ {
		starts = append(starts, start{at: to - 1})
		for i := range starts {
			from := starts[i].at
			_, cost := s.line(from, to)
			starts[i].cost = best[from].cost + s.changePenalty + cost
		}
		best[to] = slices.MinFunc(starts, byCost)
		if len(starts) > 2*maxCandidates {
			slices.SortFunc(starts, byCost)
			starts = starts[:maxCandidates]
		}
	}
	for to := len(points); to > 0; to = best[to].at {
		line, _ := s.line(best[to].at, to)
		segments = append(segments, line)
	}
	slices.Reverse(segments)
	return segments
}
