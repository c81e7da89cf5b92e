// Package trend finds steps and slow drifts in figures that are measured again and again, such as every night.
//
// It works on logarithms, where 1% is the same size for every series. The noise comes from the differences between
// neighbouring runs (noise.go), and a series is cut into the flat and sloping segments that fit it best (segment.go).
package trend

import (
	"math"
	"slices"
)

// A Series is one figure over the runs, the oldest first.
type Series struct {
	Values []float64 // NaN where a run has none
	// TrialNoise is the relative standard error of one value, as far as its own trials show it. It may be 0.
	TrialNoise float64
}

// A Kind is a way in which a series' level, its value without noise, changes.
type Kind string

const (
	Step  Kind = "step"
	Drift Kind = "drift"
)

// A Change leads from one level to another. Its runs are indexes into the series.
type Change struct {
	Kind     Kind
	Before   int // the last run at the old level
	First    int // the first run that has left the old level
	Last     int // the run at which a drift ends; First, for a step
	From, To float64
}

// RelativeSize is the size of the change, as a fraction of the old level.
func (c Change) RelativeSize() float64 { return c.To/c.From - 1 }

// A Fit is a series with its noise removed: its levels, and the changes between them.
type Fit struct {
	Levels   []float64 // for each run; NaN for a gap or an outlier
	Changes  []Change  // the oldest first
	Outliers []int     // runs that lie far from both of their neighbours
	Noise    float64   // the relative standard deviation from run to run
}

// A point, in this package, is a run that has a value: the run's index, and the value's logarithm.
type point struct {
	run int
	log float64
}

// FitAll fits series that were measured together. A series with few points borrows its estimate of noise from the others.
func FitAll(all []Series) []Fit {
	points := make([][]point, len(all))
	for i, s := range all {
		points[i] = pointsOf(s.Values)
	}
	fits := make([]Fit, len(all))
	for i, noise := range learnNoise(all, points) {
		fits[i] = fit(points[i], len(all[i].Values), noise)
	}
	return fits
}

// leastShare is the share of a series' largest value that stands in for zero, which has no logarithm.
const leastShare = 1e-3

func pointsOf(values []float64) []point {
	largest := 0.0
	for _, v := range values {
		if v > largest && !math.IsInf(v, 0) {
			largest = v
		}
	}
	zero := max(leastShare*largest, math.SmallestNonzeroFloat32)
	points := make([]point, 0, len(values))
	for run, v := range values {
		switch {
		case math.IsNaN(v) || math.IsInf(v, 0):
		case v <= 0:
			points = append(points, point{run, math.Log(zero)})
		default:
			points = append(points, point{run, math.Log(v)})
		}
	}
	return points
}

func fit(points []point, runs int, noise variance) Fit {
	f := Fit{Levels: slices.Repeat([]float64{math.NaN()}, runs), Noise: math.Sqrt(noise.value)}
	points, f.Outliers = dropOutliers(points, f.Noise)
	segments := bestSegments(points, noise) // each is a line through points[from:to], whose value at a run is at(run)
	for _, s := range segments {
		for _, p := range points[s.from:s.to] {
			f.Levels[p.run] = math.Exp(s.at(p.run))
		}
	}
	f.Changes = changesOf(segments, points, f.Noise)
	return f
}

// outlierSigmas is a distance, in standard deviations, that noise seldom covers.
const outlierSigmas = 4

// dropOutliers takes out the points that leave their level and return at once. It keeps the newest point, which may be the start of a step.
func dropOutliers(points []point, noise float64) (kept []point, outliers []int) {
	kept = make([]point, 0, len(points))
	for i, p := range points {
		if i > 0 && i < len(points)-1 {
			before := kept[len(kept)-1].log
			after := points[i+1].log
			if p.log > max(before, after)+outlierSigmas*noise || p.log < min(before, after)-outlierSigmas*noise {
				outliers = append(outliers, p.run)
				continue
			}
		}
		kept = append(kept, p)
	}
	return kept, outliers
}

// changesOf describes segments as changes. A small jump at either end of a slope is part of that drift.
func changesOf(segments []segment, points []point, noise float64) (changes []Change) {
	for i, s := range segments {
		first, last := points[s.from].run, points[s.to-1].run
		drift := Change{Kind: Drift, Before: first, Last: last, From: math.Exp(s.at(first)), To: math.Exp(s.at(last))}
		if s.slope != 0 {
			drift.First = points[s.from+1].run
		}
		if i > 0 {
			previous := segments[i-1]
			before := points[s.from-1].run
			from := previous.at(before)
			to := s.at(first)
			slopes := math.Abs(previous.slope) + math.Abs(s.slope)
			switch {
			case slopes == 0 || math.Abs(to-from) > outlierSigmas*noise+slopes*float64(first-before):
				// Neither noise nor the slopes explain the jump.
				changes = append(changes, Change{Kind: Step, Before: before, First: first, Last: first, From: math.Exp(from), To: math.Exp(to)})
			case s.slope == 0: // the previous segment's drift ends at this level
				changes[len(changes)-1].To = math.Exp(to)
			default: // this segment's drift starts from the previous one
				start := driftStart(previous, s, points)
				drift.Before = points[start-1].run
				drift.First = points[start].run
				drift.From = math.Exp(from)
			}
		}
		if s.slope != 0 {
			changes = append(changes, drift)
		}
	}
	return changes
}

// driftStart extends a sloping segment back to where it meets the previous level, since a drift's first runs hide in the noise.
// It returns an index into points.
func driftStart(previous, slope segment, points []point) int {
	// A run has left the previous level once the sloping line is more than half a run's change away from it.
	hasLeft := func(i int) bool {
		run := points[i].run
		return (slope.at(run)-previous.at(run))/slope.slope > 0.5
	}
	start := slope.from
	for previous.slope == 0 && start > previous.from+1 && hasLeft(start-1) {
		start--
	}
	for start < slope.to-1 && previous.slope == 0 && !hasLeft(start) {
		start++
	}
	return start
}
