package stats

import (
	"math"

	"sweeptui/model"
)

const (
	// A figure varies by chance from one start of a server to the next. assumedStartSD is the standard deviation of that,
	// as a share of the figure, until restarts show the real one.
	assumedStartSD = 0.01
	// assumedFreedom is the weight of that assumption in degrees of freedom: as much as three starts of one config have.
	assumedFreedom = 2
)

// Noise is how much one metric varies by chance between server starts, as learnt from a set of configs.
type Noise struct {
	metric   model.Metric
	assumed  variance           // the variance of logarithms between starts, before any restart is seen
	observed variance           // the same, as restarts show it
	slopes   map[string]float64 // by Config.Source: how fast the logarithm of the figure drifts, per second
}

// LearnNoise learns from the configs that were measured on several starts. An Estimate is one config's figure with its variation.
// It first pairs trials that sent the same requests, so that harder and easier sets of requests do not count as noise.
// Pass only estimates that can be trusted: the noise of an overloaded server says nothing about other servers.
func LearnNoise(m model.Metric, estimates []*Estimate) *Noise {
	pairTrials(estimates)
	var restarted []*Estimate
	for _, e := range estimates {
		if e.variationOfAllTrials().startCount > 1 {
			restarted = append(restarted, e)
		}
	}
	n := &Noise{metric: m, assumed: variance{value: assumedStartSD * assumedStartSD, freedom: assumedFreedom}}
	weights := jobWeights(restarted)
	var squares, freedom float64
	for i, e := range restarted {
		weight := weights[i] * float64(e.variationOfAllTrials().startCount-1)
		squares += weight * e.variationOfAllTrials().startVariance()
		freedom += weight
	}
	if freedom > 0 {
		n.observed = variance{value: squares / freedom, freedom: freedom}
	}
	n.slopes = driftSlopes(restarted, weights, n.assumed.value)
	return n
}

// startVariance is the variance of logarithms between starts: the assumed and the observed one, weighted by their degrees of freedom.
func (n *Noise) startVariance() variance {
	freedom := n.assumed.freedom + n.observed.freedom
	return variance{value: (n.assumed.freedom*n.assumed.value + n.observed.freedom*n.observed.value) / freedom, freedom: freedom}
}

// jobWeights shares a weight of 1 among the configs of each job, since they all saw the same starts.
func jobWeights(estimates []*Estimate) []float64 {
	type job struct{ source, name string }
	configs := map[job]float64{}
	for _, e := range estimates {
		configs[job{e.config.Source, e.config.Job}]++
	}
	weights := make([]float64, len(estimates))
	for i, e := range estimates {
		weights[i] = 1 / configs[job{e.config.Source, e.config.Job}]
	}
	return weights
}

// driftSlopes regresses the figure on time, over the starts of the restarted configs of each source (a run or a file).
// Differences between configs are left out, as they may be real. A slope that chance accounts for is shrunk to 0.
func driftSlopes(restarted []*Estimate, weights []float64, startVariance float64) map[string]float64 {
	type sums struct {
		timeSquares, timeTimesValue float64 // Sxx and Sxy of least squares
		chance                      float64 // the square of Sxy that server starts and trial noise would give without any drift
	}
	bySource := map[string]sums{}
	for i, e := range restarted {
		s := e.variationOfAllTrials()
		if !s.trend.known {
			continue
		}
		total := bySource[e.config.Source]
		total.timeSquares += weights[i] * s.trend.timeSquares
		total.timeTimesValue += weights[i] * s.trend.timeTimesValue
		total.chance += weights[i] * s.trend.timeSquares * (startVariance + s.trialNoiseInMeans)
		bySource[e.config.Source] = total
	}
	slopes := map[string]float64{}
	for source, total := range bySource {
		evidence := total.timeTimesValue * total.timeTimesValue
		if evidence > total.chance {
			slopes[source] = total.timeTimesValue / total.timeSquares * (1 - total.chance/evidence)
		}
	}
	return slopes
}

// Shift is the standard deviation between starts as a share, and whether it was learnt from restarts rather than only assumed.
func (n *Noise) Shift() (share float64, learnt bool) {
	return math.Sqrt(n.startVariance().value), n.observed.freedom > 0
}

// HalfWidth is half of the interval around a config's figure, in the metric's unit. It needs two trials.
func (n *Noise) HalfWidth(e *Estimate) float64 {
	fromStarts := n.startVariance().times(1 / float64(len(e.starts))).halfWidth(t95) // t95 is Student's t at 0.95
	return math.Hypot(e.Spread.HalfWidth(), fromStarts*e.Spread.Mean)
}
