package stats

import (
	"math"
	"slices"

	"sweeptui/model"
)

// An Estimate is what a config's trials say about one metric.
//
// Trials on the same server start are correlated, so each start's mean counts as one independent value.
// All work is on logarithms, where a change of 1% is the same size for every config.
//
// Each trial sends one set of requests, and some sets are harder than others. Configs that were sent the
// same sets form a cohort, whose trials can be paired so that the difficulty of each set cancels out.
type Estimate struct {
	Spread TrialSpread // in the metric's unit

	config       *model.Config
	logarithmic  bool          // the config has figures, and all are above 0
	extremes     Interval      // the lowest and highest logarithm
	observations []observation // kept only if the config has a cohort
	starts       []serverStart
	unpaired     variation
	paired       *variation // with the effect of each set of requests taken out; nil if it could not be paired
	pairedSets   []int32    // the sets of requests behind paired, sorted
}

// An observation is the logarithm of one trial's figure.
type observation struct {
	value float64
	start int32 // index into Estimate.starts
	trial int32 // index into the config's trials
	set   int32 // index of the trial's set of requests within the cohort
}

// A serverStart is one run of a server process, from its start to its stop.
// Trials that do not say which they ran on count as one start for each attempt.
type serverStart struct {
	label   string
	attempt int
}

func startOf(t *model.Trial) serverStart {
	if t.ServerStart != "" {
		return serverStart{label: t.ServerStart}
	}
	return serverStart{attempt: t.Attempt}
}

// SameStart reports whether two trials of a job ran on one server start, as far as is known.
func SameStart(a, b *model.Trial) bool { return startOf(a) == startOf(b) }

// Starts counts the server starts behind a config's valid trials.
func Starts(c *model.Config) int {
	starts := make([]serverStart, 0, 4)
	for i := range c.Trials {
		t := &c.Trials[i]
		if t.Invalid == "" && !slices.Contains(starts, startOf(t)) {
			starts = append(starts, startOf(t))
		}
	}
	return len(starts)
}

// NewEstimate reads the valid trials that have the figure.
func NewEstimate(c *model.Config, m model.Metric) Estimate {
	e := Estimate{config: c, extremes: Interval{Low: math.Inf(1), High: math.Inf(-1)}}
	observations := make([]observation, 0, 16)
	var values moments
	for i := range c.Trials {
		t := &c.Trials[i]
		v, ok := Figure(&t.Metrics, m)
		if !ok || t.Invalid != "" {
			continue
		}
		values.add(v)
		index := slices.Index(e.starts, startOf(t))
		if index < 0 {
			index = len(e.starts)
			e.starts = append(e.starts, startOf(t))
		}
		if v > 0 {
			observations = append(observations, observation{value: math.Log(v), start: int32(index), trial: int32(i)})
		}
	}
	e.Spread = values.spread()
	e.logarithmic = values.n > 0 && len(observations) == values.n
	if !e.logarithmic {
		return e
	}
	for _, o := range observations {
		e.extremes = Interval{Low: min(e.extremes.Low, o.value), High: max(e.extremes.High, o.value)}
	}
	e.unpaired = e.analyzeVariance(observations)
	if e.cohort() != "" {
		e.observations = append(e.observations, observations...)
	}
	return e
}

// Starts counts the server starts behind the estimate.
func (e *Estimate) Starts() int { return len(e.starts) }

// SharedStarts counts the server starts on which both configs were measured. Only two loads of one job can share a start.
func (e *Estimate) SharedStarts(other *Estimate) int {
	a, b := e.config, other.config
	sameJob := a.SameJob(b)
	sameLoad := a.Concurrency == b.Concurrency && a.Rate == b.Rate
	if !sameJob || sameLoad {
		return 0
	}
	shared := 0
	for _, s := range e.starts {
		if s.label != "" && slices.Contains(other.starts, s) {
			shared++
		}
	}
	return shared
}

// variationOfAllTrials returns the paired variation if it covers all of the trials, and otherwise the unpaired one.
func (e *Estimate) variationOfAllTrials() *variation {
	if e.paired != nil && e.paired.trialCount == e.unpaired.trialCount {
		return e.paired
	}
	return &e.unpaired
}

// A variation is an analysis of variance of some observations: the part within server starts, and the part between them.
type variation struct {
	trialCount, startCount int
	mean                   float64  // of the starts' means
	within                 variance // of one trial about its start's mean
	between                float64  // the variance of the starts' means
	trialNoiseInMeans      float64  // the part of between that trial noise accounts for
	trend                  trend
}

// A trend holds the sums for a line through the starts' means against time, in seconds.
type trend struct {
	known          bool // every trial has a time
	meanTime       float64
	timeSquares    float64 // the sum of (time - meanTime)²
	timeTimesValue float64 // the sum of (time - meanTime) × (value - mean)
}

func (e *Estimate) trial(o observation) *model.Trial { return &e.config.Trials[o.trial] }

// analyzeVariance does the analysis of variance, grouping the observations by server start.
func (e *Estimate) analyzeVariance(observations []observation) variation {
	s := variation{trialCount: len(observations), trend: trend{known: len(observations) > 0}}
	var means, times moments // running counts, means and sums of squared deviations
	var squares, inverseCounts float64
	// The trials of a start follow each other.
	for rest := observations; len(rest) > 0; {
		var values moments
		var endMsSum float64
		for _, o := range rest {
			if o.start != rest[0].start {
				break
			}
			values.add(o.value)
			ended := e.trial(o).Ended
			endMsSum += float64(ended.UnixMilli())
			s.trend.known = s.trend.known && !ended.IsZero()
		}
		rest = rest[values.n:]

		seconds := endMsSum / 1000 / float64(values.n)
		timeStep := seconds - times.mean
		times.add(seconds)
		means.add(values.mean)
		s.trend.timeTimesValue += timeStep * (values.mean - means.mean) // Welford's update
		squares += values.squares
		inverseCounts += 1 / float64(values.n)
	}
	s.startCount = means.n
	s.mean = means.mean
	s.between = means.variance()
	s.trend.meanTime = times.mean
	s.trend.timeSquares = times.squares
	if freedom := float64(s.trialCount - s.startCount); freedom > 0 {
		s.within = variance{value: squares / freedom, freedom: freedom}
		s.trialNoiseInMeans = s.within.value * inverseCounts / float64(s.startCount)
	}
	return s
}

// startVariance is the variance between starts that trial noise does not account for.
func (s *variation) startVariance() float64 { return max(s.between-s.trialNoiseInMeans, 0) }

// startVarianceAtLeast returns the larger of the config's own startVariance and pooled, which is learnt from all configs.
// Fewer than three starts say too little about its own, so it then returns pooled.
func (s *variation) startVarianceAtLeast(pooled float64) float64 {
	if s.startCount < 3 {
		return pooled
	}
	return max(s.startVariance(), pooled)
}

// noiseOfMeanOverSets is the variance that trial noise adds to the mean, if only this many sets of requests count.
// At most one trial counts for each set and start.
func (s *variation) noiseOfMeanOverSets(sets int) variance {
	return s.within.times(1 / float64(min(s.trialCount, sets*s.startCount)))
}

// noiseOfMean is the variance that trial noise adds to the mean of all the trials.
func (s *variation) noiseOfMean() variance {
	return variance{value: s.trialNoiseInMeans / float64(s.startCount), freedom: s.within.freedom}
}
