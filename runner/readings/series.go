// Package readings samples a server's Prometheus pages and a job's GPUs during trials, and reduces them to metrics.
//
// A [Sampler] lives as long as one start of a server. It polls the pages itself (poller.go, page.go). The GPUs are
// read by a helper process on each node (agent.go), so that the process that times requests never forks. Pure functions
// reduce a trial's time series to metrics (summary.go). Nothing here can fail a job.
package readings

import (
	"math"
	"slices"
	"sort"
)

// A quantity is one kind of figure that is read from a Prometheus page or a GPU driver.
type quantity int

const (
	// Gauges.
	running quantity = iota // requests, as is waiting
	waiting
	kvUsage    // the share of the KV cache in use
	specLength // tokens accepted per step of speculative decoding

	// Counters.
	preemptions
	cacheHits
	cacheQueries
	frontCacheHits // as Dynamo's front end counts them; unlike the workers, it sees each prompt once
	frontCacheQueries
	specTokens
	specSteps

	// Of a node's GPUs.
	gpuCount
	watts // of all together
	gpuUtil
	gpusHot     // how many are throttled by heat
	gpusShared  // above 0 if another program uses one
	powerCapped // share of the GPUs

	quantities // how many there are
)

// values holds a number for each quantity, or NaN (missing) if the quantity was not read.
type values [quantities]float64

var missing = math.NaN()

func known(v float64) bool { return !math.IsNaN(v) }

func noValues() (v values) {
	for q := range v {
		v[q] = missing
	}
	return v
}

// add adds x to a quantity. If either is missing, the result is the other.
func (v *values) add(q quantity, x float64) {
	if !known(v[q]) {
		v[q] = x
	} else if known(x) {
		v[q] += x
	}
}

// raise sets a quantity to the higher of itself and x. If either is missing, the result is the other.
func (v *values) raise(q quantity, x float64) {
	if !known(v[q]) || x > v[q] {
		v[q] = x
	}
}

// A snapshot is what was read from one server worker or node at one moment. Times are in seconds from the sampler's start.
type snapshot struct {
	at           float64
	values       values
	otherProgram string // another program on a GPU
}

// A series is one source's snapshots, in order of time.
type series []snapshot

// A span is a stretch of time.
type span struct{ from, to float64 }

func (s span) seconds() float64 { return s.to - s.from }

const (
	// maxPowerGap is the longest gap, in seconds, over which power is integrated, as in InferenceX.
	maxPowerGap = 3.0
	// maxPageGap is the longest time, in seconds, that one snapshot of a page may represent.
	maxPageGap = 5.0
)

// having returns the snapshots in which a quantity was read.
func (s series) having(q quantity) series {
	lacks := func(x snapshot) bool { return !known(x.values[q]) }
	if !slices.ContainsFunc(s, lacks) {
		return s
	}
	return slices.DeleteFunc(slices.Clone(s), lacks)
}

// firstAt returns the index of the first snapshot at a time or after it.
func (s series) firstAt(at float64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].at >= at })
}

func (s series) within(w span) series {
	return s[s.firstAt(w.from):s.firstAt(math.Nextafter(max(w.to, w.from), math.Inf(1)))]
}

// around returns the snapshots within a span, and one more on each side.
func (s series) around(w span) series {
	return s[max(s.firstAt(w.from)-1, 0):min(s.firstAt(max(w.to, w.from))+1, len(s))]
}

// valueAt interpolates between two snapshots that are at most maxGap apart. The first and last snapshots extend that far outwards.
func (s series) valueAt(q quantity, at, maxGap float64) float64 {
	if len(s) == 0 {
		return missing
	}
	i := s.firstAt(at)
	before, after := s[max(i-1, 0)], s[min(i, len(s)-1)]
	switch {
	case after.at == at:
		return after.values[q]
	case max(after.at, at)-min(before.at, at) > maxGap:
		return missing
	case before.at == after.at:
		return before.values[q]
	}
	part := (at - before.at) / (after.at - before.at)
	return before.values[q] + part*(after.values[q]-before.values[q])
}

// gauge returns the mean over time and the highest value of the snapshots within a span.
// Both are missing unless the snapshots cover at least half of the span.
func (s series) gauge(q quantity, w span) (mean, highest float64) {
	inside := s.within(w).having(q)
	if len(inside) == 0 {
		return missing, missing
	}
	var sum, covered float64
	for i, x := range inside {
		weight := inside.secondsCovered(i, w)
		sum += weight * x.values[q]
		covered += weight
		highest = max(highest, x.values[q])
	}
	if covered < w.seconds()/2 {
		return missing, missing
	}
	return sum / covered, highest
}

// secondsCovered is how many seconds of a span are nearest to one of its snapshots.
func (s series) secondsCovered(i int, w span) float64 {
	at := s[i].at
	if i > 0 {
		w.from = (s[i-1].at + at) / 2
	}
	if i+1 < len(s) {
		w.to = (at + s[i+1].at) / 2
	}
	return min(w.seconds(), maxPageGap)
}

// increase is how much a counter grew over a span. It is missing if the counter fell, as after a restart.
func (s series) increase(q quantity, w span) float64 {
	s = s.having(q).around(w)
	for i := 1; i < len(s); i++ {
		if s[i].values[q] < s[i-1].values[q] {
			return missing
		}
	}
	return s.valueAt(q, w.to, maxPageGap) - s.valueAt(q, w.from, maxPageGap)
}

// joules integrates power by trapezoids, interpolated at the span's edges. A gap makes it missing.
func (s series) joules(w span) float64 {
	s = s.having(watts)
	inside := s.within(w)
	if len(inside) == 0 {
		return missing
	}
	edge := func(at float64) series {
		x := snapshot{at: at}
		x.values[watts] = s.valueAt(watts, at, maxPowerGap)
		return series{x}
	}
	points := slices.Concat(edge(w.from), inside, edge(w.to))
	total := 0.0
	for i := 1; i < len(points); i++ {
		seconds := points[i].at - points[i-1].at
		if seconds > maxPowerGap {
			return missing
		}
		total += seconds * (points[i].values[watts] + points[i-1].values[watts]) / 2
	}
	return total
}
