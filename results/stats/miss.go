package stats

import (
	"math"
	"slices"

	"sweeptui/model"
)

const (
	// A trial is judged in so many parts, by order of arrival, and each must miss. So a stall or a burst is no miss.
	missParts = 4
	// leastForMiss is the fewest requests that can show a miss.
	leastForMiss = 20
	// trialShift is the factor by which a whole trial may be slow, however many requests it has.
	trialShift = 1.1
	// summaryShift takes its place where only a trial's summary is known, in which a stall would not show.
	summaryShift = 1.5
)

// ClearMiss judges the requests that have ended so far, in order of arrival. It returns nil unless they
// miss a limit, or fall behind an open loop's rate, by more than noise accounts for.
func ClearMiss(samples []model.Sample, load model.Load, limits []model.Limit) *model.ClearMiss {
	// The traffic of a trace or of conversations changes as it goes, and whole figures gain from a drain that is yet to come.
	if load.Trace != "" || load.HasTurns() || load.Window == model.WholeTrial {
		return nil
	}
	steady := afterRampUp(completedSamples(samples))
	least := leastForMiss
	if load.Rate == 0 {
		least = max(least, 2*load.Concurrency) // the requests of one wave share their luck
	}
	if len(steady) < least {
		return nil
	}
	for _, limit := range limits {
		latency, stat, ok := perRequestLatency(limit)
		if !ok {
			continue
		}
		figures := byPart(steady, latency, stat)
		atBest := slices.Min(figures[:]) / (trialShift + noiseAllowance(load, latency, stat, len(steady)))
		if miss := missOf(limit, atBest); miss != nil {
			return miss
		}
	}
	if load.Rate > 0 && fallsBehind(steady) {
		return &model.ClearMiss{Overloaded: true}
	}
	return nil
}

// ClearMissOfWhole judges a trial that ran to its end, given what [ClearMiss] made of its requests.
// The trial's own figures have the last word.
func ClearMissOfWhole(trial *model.Trial, miss *model.ClearMiss, load model.Load, limits []model.Limit) *model.ClearMiss {
	for _, limit := range limits {
		figure, known := Figure(&trial.Metrics, limit.Metric)
		if miss != nil && miss.Misses(limit) && known && !limit.Met(figure) {
			return miss
		}
	}
	requests := trial.Completed.Value
	if load.Rate == 0 || load.Trace != "" || !trial.Grows.Value || requests < leastForMiss {
		return nil
	}
	served, _ := trial.Metrics.Get(model.RPS)
	if miss != nil && miss.Overloaded || served*(trialShift+2/math.Sqrt(float64(requests))) < load.Rate {
		return &model.ClearMiss{Overloaded: true}
	}
	return nil
}

// SummarizeCut gives the figures of a trial up to its cut, from the requests that had ended or an even selection of them.
func SummarizeCut(samples []model.Sample, ended int) model.Trial {
	trial := model.Trial{Cut: true, Sparkline: Sparkline(samples, model.SparklinePoints)}
	for i := range samples {
		trial.Seconds = max(trial.Seconds, (samples[i].Start+samples[i].E2E)/1000)
	}
	selected := float64(len(samples)) / float64(ended)
	trial.Metrics = Pool([]model.Recording{{Samples: samples, Seconds: trial.Seconds * selected}})
	return trial
}

// ClearMissOfSummary judges a whole trial whose requests cannot be.
func ClearMissOfSummary(trial *model.Trial, load model.Load, limits []model.Limit) *model.ClearMiss {
	requests := trial.MeasuredRequests().Value
	if requests < leastForMiss {
		return nil
	}
	for _, limit := range limits {
		latency, stat, ok := perRequestLatency(limit)
		if !ok {
			continue
		}
		figure, known := Figure(&trial.Metrics, latency.At(stat))
		miss := missOf(limit, figure/(summaryShift+2*noiseAllowance(load, latency, stat, requests)))
		if known && miss != nil {
			return miss
		}
	}
	return nil
}

// perRequestLatency returns the latency behind a limit that a heavier load can only miss by more.
func perRequestLatency(limit model.Limit) (model.Latency, model.Stat, bool) {
	if limit.Metric == model.UserTPS {
		return model.TPOT, model.Mean, !limit.Upper()
	}
	latency, stat, ok := limit.Metric.Latency()
	return latency, stat, ok && limit.Upper()
}

// missOf returns nil if a limit allows for the lowest that its latency can be. That is NaN if it is unknown.
func missOf(limit model.Limit, lowest float64) *model.ClearMiss {
	miss := &model.ClearMiss{Metric: limit.Metric, AtBest: lowest}
	if limit.Metric == model.UserTPS {
		miss.AtBest = 1000 / lowest
	}
	if lowest > 0 && miss.Misses(limit) {
		return miss
	}
	return nil
}

// noiseAllowance is the share by which chance may raise a figure of so many requests. Waits vary more than
// TPOT does, and an open loop's most of all, since a burst of arrivals delays many requests in a row.
func noiseAllowance(load model.Load, latency model.Latency, stat model.Stat, requests int) float64 {
	isWait := latency == model.TTFT || latency == model.E2E
	var scatter float64
	switch {
	case load.Rate > 0 && isWait:
		scatter = 20
	case load.Rate > 0:
		scatter = 6
	case isWait:
		scatter = 1
	default:
		scatter = 0.5
	}
	if stat != model.Mean && stat.Quantile() > 0.5 {
		scatter *= 1.25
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

// byPart gives a figure for each part of the samples, or NaN where they have none.
func byPart(samples []model.Sample, latency model.Latency, stat model.Stat) (figures [missParts]float64) {
	for i := range figures {
		values := appendLatencies(nil, samples[i*len(samples)/missParts:(i+1)*len(samples)/missParts], latency)
		slices.Sort(values)
		figures[i] = statistic(values, stat)
	}
	return figures
}

// fallsBehind reports whether the wait for a first token rises through every part, and too steeply for a run of bad luck.
func fallsBehind(samples []model.Sample) bool {
	waits := byPart(samples, model.TTFT, model.P50)
	rise := waits[missParts-1] - waits[0]
	span := (due(&samples[len(samples)-1]) - due(&samples[0])) * (missParts - 1) / missParts
	leastSlope := 0.1 + 8/math.Sqrt(float64(len(samples)))
	return slices.IsSorted(waits[:]) && rise > leastSlope*span && rise > 4*briefestQueue
}
