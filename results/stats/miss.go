package stats

import (
	"math"
	"slices"

	"sweeptui/model"
)

// With the sweep's stop-early setting, a trial is cut short once it shows a clear miss: a violation of a limit that is too large
// to be noise. The allowances for noise are empirical. miss_test.go checks by simulation that they cut under 1% of the trials
// of a config that just meets its limit.

const (
	// missParts is how many parts a trial is split into, by order of arrival. Every part must miss the limit,
	// so that one stall or burst does not count as a miss.
	missParts = 4
	// minMissRequests is the fewest requests that can show a miss.
	minMissRequests = 20
	// trialSlack is the factor by which chance may slow a whole trial, however many requests it has.
	trialSlack = 1.1
	// summarySlack replaces trialSlack where only a trial's summary is known. It is larger, since a summary hides a single stall.
	summarySlack = 1.5
)

// MayStopEarly reports whether a trial may be stopped early, which needs the requests so far to predict the rest.
// They do not for traces and conversations, whose traffic changes, or for whole-trial figures, which improve in the final drain.
func MayStopEarly(load model.Load) bool {
	return !variesOverTime(load) && load.Window != model.WholeTrial
}

func variesOverTime(load model.Load) bool { return load.Trace != "" || load.HasTurns() }

// ClearMiss judges the requests that have ended so far, in order of arrival. It returns nil unless they
// miss a limit, or fall behind an open loop's rate, by more than noise accounts for.
func ClearMiss(samples []model.Sample, load model.Load, limits []model.Limit) *model.ClearMiss {
	completed := completedSamples(samples)
	steady := afterRampUp(completed)
	for _, limit := range limits {
		if miss := missInEveryPart(steady, load, limit); miss != nil {
			return miss
		}
		if !firstWaveCanShowMiss(load, limit) {
			continue
		}
		if miss := missInEveryPart(completed, load, limit); miss != nil {
			return miss
		}
	}
	if load.Rate > 0 && len(steady) >= minMissRequests && fallsBehind(steady) {
		return &model.ClearMiss{Overloaded: true}
	}
	return nil
}

// firstWaveCanShowMiss reports whether a closed loop's first wave (one request per stream, all sent at once) may count as a miss.
// That burst inflates TTFT but not TPOT, provided that a warm-up has taken the server through the same batch sizes.
func firstWaveCanShowMiss(load model.Load, limit model.Limit) bool {
	latency, _, _ := perRequestLatency(limit)
	return latency == model.TPOT && load.Rate == 0 && load.WarmupRequests() >= load.Concurrency
}

// missInEveryPart returns a miss if each of the missParts parts of the samples clearly violates the limit, and otherwise nil.
func missInEveryPart(samples []model.Sample, load model.Load, limit model.Limit) *model.ClearMiss {
	latency, stat, ok := perRequestLatency(limit)
	// A closed loop's concurrent requests are correlated, so at least two waves of them are needed.
	if !ok || load.Rate == 0 && len(samples) < 2*load.Concurrency {
		return nil
	}
	var values []float64
	for i := range samples {
		value, known := samples[i].Latency(latency)
		if known && (limit.Class == "" || limit.Class == samples[i].Class) {
			values = append(values, value)
		}
	}
	if len(values) < minMissRequests {
		return nil
	}
	allowance := max(noiseAllowance(load, latency, stat, len(values)), scatterAllowance(values))
	figures := statisticByPart(values, stat)
	lowest := slices.Min(figures[:]) / (trialSlack + allowance)
	if stat != model.Mean {
		lowest = min(lowest, percentileLowerBound(values, load, stat)/trialSlack)
	}
	return missAtLowerBound(limit, lowest)
}

// standardErrors is how far chance is allowed to move a figure. It is large because a running trial is tested many times.
const standardErrors = 3

// scatterAllowance is like [noiseAllowance], but uses the scatter of the latencies themselves, as lengths and cache hits may vary widely.
func scatterAllowance(latencies []float64) float64 {
	const leastMillis = 0.001 // 0 has no logarithm
	var logs moments          // their running mean and variance
	for _, v := range latencies {
		logs.add(math.Log(max(v, leastMillis)))
	}
	return standardErrors * math.Sqrt(logs.spread().Variance())
}

// percentileLowerBound is a lower confidence bound of a percentile, from order statistics. That bound holds even if the
// percentile lies in a gap between quick and slow requests. It sorts the latencies.
func percentileLowerBound(latencies []float64, load model.Load, stat model.Stat) float64 {
	const runLength = 3 // autocorrelated requests that count as one independent request
	independent := float64(len(latencies))
	if isAutocorrelated(load) {
		independent /= runLength
	}
	slices.Sort(latencies)
	share := stat.Quantile()
	return percentile(latencies, max(share-standardErrors*math.Sqrt(share*(1-share)/independent), 0))
}

// isAutocorrelated reports whether a slow request makes it likely that the next is slow too: after a burst
// of arrivals in an open loop or a trace, or in a long conversation.
func isAutocorrelated(load model.Load) bool { return load.Rate > 0 || variesOverTime(load) }

// ClearMissOfFinished judges a trial that ran to its end. miss is what [ClearMiss] returned for the trial's requests,
// and stands only if the trial's own figures confirm it.
func ClearMissOfFinished(trial model.Trial, miss *model.ClearMiss, load model.Load, limits []model.Limit) *model.ClearMiss {
	if load.Window == model.WholeTrial {
		trial.UseWhole()
	}
	for _, limit := range limits {
		latency, stat, _ := perRequestLatency(limit)
		figure, known := Figure(limit.MetricsToCheck(&trial.Metrics, trial.Breakdown), latency.At(stat))
		if miss == nil || !miss.Misses(limit) || !known {
			continue
		}
		if own := missAtLowerBound(limit, figure/trialSlack); own != nil {
			return milder(miss, own)
		}
	}
	// That leaves overload: an open loop whose queue kept growing, and which served far less than its rate.
	// A Poisson count of n requests has a relative standard error of 1/√n, and two of those are allowed.
	requests := trial.Completed.Value
	if load.Rate == 0 || load.Trace != "" || !trial.QueueKeptGrowing.Value || requests < minMissRequests {
		return nil
	}
	served, _ := trial.Metrics.Get(model.RPS)
	servedAtBest := served * (trialSlack + 2/math.Sqrt(float64(requests)))
	if miss != nil && miss.Overloaded || servedAtBest < load.Rate {
		return &model.ClearMiss{Overloaded: true}
	}
	return nil
}

// milder returns the smaller of two misses of the same limit. AtBest is the most favourable figure that noise allows for.
func milder(a, b *model.ClearMiss) *model.ClearMiss {
	if WorseBy(a.Metric, a.AtBest, b.AtBest) > 0 {
		return b
	}
	return a
}

// SummarizeStoppedEarly gives the figures of a trial that was stopped early. ended is how many requests had ended by then,
// and samples holds all of those or an even selection.
func SummarizeStoppedEarly(samples []model.Sample, ended int) model.Trial {
	trial := model.Trial{StoppedEarly: true, Sparkline: Sparkline(samples, model.SparklinePoints)}
	for i := range samples {
		trial.Seconds = max(trial.Seconds, (samples[i].Start+samples[i].E2E)/1000)
	}
	// The time shrinks with the share of requests selected, so that rates come out as for all of them.
	selected := float64(len(samples)) / float64(ended)
	recordings := []model.Recording{{Samples: samples, Seconds: trial.Seconds * selected}}
	trial.Metrics = Pool(recordings)
	trial.Breakdown = BreakDown(recordings)
	return trial
}

// ClearMissOfSummary judges a finished trial by its summary figures, for when its requests cannot be judged one by one.
func ClearMissOfSummary(trial *model.Trial, load model.Load, limits []model.Limit) *model.ClearMiss {
	requests := trial.MeasuredRequests().Value
	if requests < minMissRequests {
		return nil
	}
	for _, limit := range limits {
		latency, stat, ok := perRequestLatency(limit)
		if !ok {
			continue
		}
		figure, known := Figure(limit.MetricsToCheck(&trial.Metrics, trial.Breakdown), latency.At(stat))
		miss := missAtLowerBound(limit, figure/(summarySlack+2*noiseAllowance(load, latency, stat, requests)))
		if known && miss != nil {
			return miss
		}
	}
	return nil
}

// perRequestLatency returns the latency and statistic that a limit caps. It reports false for any other kind of limit.
func perRequestLatency(limit model.Limit) (model.Latency, model.Stat, bool) {
	if limit.Metric == model.UserTPS { // tokens/s per user is 1000 / TPOT, so a floor on it caps TPOT
		return model.TPOT, model.Mean, !limit.Upper()
	}
	latency, stat, ok := limit.Metric.Latency()
	return latency, stat, ok && limit.Upper()
}

// missAtLowerBound returns a miss if even lowest, the lower bound of the latency, violates the limit. It returns nil otherwise, or if lowest is NaN.
func missAtLowerBound(limit model.Limit, lowest float64) *model.ClearMiss {
	miss := &model.ClearMiss{Class: limit.Class, Metric: limit.Metric, AtBest: lowest}
	if limit.Metric == model.UserTPS {
		miss.AtBest = 1000 / lowest
	}
	if lowest > 0 && miss.Misses(limit) {
		return miss
	}
	return nil
}

// noiseAllowance is the share by which chance may raise a figure taken over this many requests.
// Latencies that include queueing vary more than TPOT does, and more again when they are autocorrelated.
func noiseAllowance(load model.Load, latency model.Latency, stat model.Stat, requests int) float64 {
	includesQueueing := latency != model.TPOT && latency != model.ITL
	autocorrelated := isAutocorrelated(load)
	const tailFactor = 1.25 // a percentile above the median is noisier
	var scatter float64     // the allowance for a single request
	switch {
	case autocorrelated && includesQueueing:
		scatter = 20
	case autocorrelated:
		scatter = 6
	case includesQueueing:
		scatter = 1
	default:
		scatter = 0.5
	}
	if stat != model.Mean && stat.Quantile() > 0.5 {
		scatter *= tailFactor
	}
	return scatter / math.Sqrt(float64(requests))
}

// afterRampUp drops the requests that were sent before any had ended.
func afterRampUp(completed []model.Sample) []model.Sample {
	firstEnd := math.Inf(1)
	for i := range completed {
		firstEnd = min(firstEnd, completed[i].Start+completed[i].E2E)
	}
	first := slices.IndexFunc(completed, func(s model.Sample) bool { return s.Start >= firstEnd })
	if first < 0 {
		return nil
	}
	return completed[first:]
}

// statisticByPart gives a figure for each part of some latencies, which it reorders.
func statisticByPart(latencies []float64, stat model.Stat) (figures [missParts]float64) {
	for i := range figures {
		part := latencies[i*len(latencies)/missParts : (i+1)*len(latencies)/missParts]
		slices.Sort(part)
		figures[i] = statistic(part, stat)
	}
	return figures
}

// fallsBehind reports whether the wait for a first token rises through every part, and too steeply for a run of bad luck.
func fallsBehind(samples []model.Sample) bool {
	waits := statisticByPart(appendLatencies(nil, samples, model.TTFT), model.P50)
	rise := waits[missParts-1] - waits[0]
	// span is the time from the middle of the first part to the middle of the last.
	span := (scheduledAt(&samples[len(samples)-1]) - scheduledAt(&samples[0])) * (missParts - 1) / missParts
	const (
		baseSlope  = 0.1                // the wait must grow by this share of the time that passes
		slopeNoise = 8                  // and by this much more, divided by √requests
		leastRise  = 4 * minQueueMillis // well above a queue that a hiccup of the machine could cause
	)
	leastSlope := baseSlope + slopeNoise/math.Sqrt(float64(len(samples)))
	return slices.IsSorted(waits[:]) && rise > leastSlope*span && rise > leastRise
}
