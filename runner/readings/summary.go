package readings

import (
	"slices"

	"sweeptui/model"
)

// A job's readings are time series: one for each of the server's worker processes, their sum (server), and one for the GPUs of each
// node. A snapshot here is one moment of a series, with a value for each quantity, such as running or waiting requests.
// A value that was not read is NaN (missing). Times are in seconds.

// summarize reduces the job's time series to a trial's metrics. whole is the time in which the trial ran.
// round also covers what the load client did before and after, such as warming up.
func (all jobSeries) summarize(t *model.Trial, whole, round span) {
	window := whole
	if t.Window == model.Steady {
		window = span{whole.from + t.Steady.From, whole.from + t.Steady.To}
	}
	preempted := all.increase(preemptions, round)
	all.setMetrics(&t.Metrics, window, preempted)
	if t.WholeMetrics != nil {
		all.setMetrics(t.WholeMetrics, whole, preempted)
	}
	t.Readings.WaitedForKV, t.Readings.WaitedForBatch = all.causesOfWaiting(window)
	if share := all.meanOverGPUs(powerCapped, window); known(share) {
		t.Readings.PowerCapped = share
	}
}

// setMetrics sets the metrics that readings give over a span. One that comes out as NaN (missing) is left as it was.
func (all jobSeries) setMetrics(ms *model.Metrics, w span, preempted float64) {
	set := func(m model.Metric, v float64) {
		if known(v) {
			ms.Set(m, v)
		}
	}
	setGauge := func(q quantity, meanMetric, maxMetric model.Metric) {
		mean, highest := all.server.gauge(q, w)
		set(meanMetric, mean)
		set(maxMetric, highest)
	}
	setGauge(running, model.RunningMean, model.RunningMax)
	setGauge(waiting, model.WaitingMean, model.WaitingMax)
	setGauge(kvUsage, model.KVUsageMean, model.KVUsageMax)
	set(model.Preemptions, preempted)
	set(model.CacheHitRate, min(all.ratio(cacheHits, cacheQueries, w), 1))
	// If the server has a front end that counts cache hits, its rate replaces the workers'.
	set(model.CacheHitRate, min(all.ratio(frontCacheHits, frontCacheQueries, w), 1))
	if length, _ := all.server.gauge(specLength, w); length >= 1 { // it is 0 without speculation
		set(model.SpecAcceptLength, length)
	}
	// Where the server has counters of accepted tokens and steps, their ratio replaces that gauge.
	set(model.SpecAcceptLength, all.ratio(specTokens, specSteps, w))

	set(model.GPUUtil, all.meanOverGPUs(gpuUtil, w))
	power, gpus := all.power(w)
	set(model.WattsPerGPU, power/gpus)
	if tps, ok := ms.Get(model.OutputTPS); ok {
		set(model.JoulesPerOutputToken, power/tps)
	}
	if tps, ok := ms.Get(model.TotalTPS); ok {
		set(model.JoulesPerTotalToken, power/tps)
	}
}

// increase sums a counter's growth over the workers that have it.
func (all jobSeries) increase(q quantity, w span) float64 {
	total := noValues()
	for _, worker := range all.workers {
		if len(worker.having(q)) == 0 {
			continue
		}
		grown := worker.increase(q, w)
		if !known(grown) {
			return missing
		}
		total.add(q, grown)
	}
	return total[q]
}

// ratio divides the growth of one counter over a span by that of another.
func (all jobSeries) ratio(part, whole quantity, w span) float64 {
	if divisor := all.increase(whole, w); divisor > 0 {
		return all.increase(part, w) / divisor
	}
	return missing
}

// gpus returns the number of GPUs in a node's series.
func (s series) gpus() float64 {
	if len(s) == 0 {
		return missing
	}
	return s[len(s)-1].values[gpuCount]
}

// power returns the mean watts of all GPUs together, and their number.
func (all jobSeries) power(w span) (total, gpus float64) {
	if all.lacksNodes || len(all.nodes) == 0 { // lacksNodes: some node has not reported
		return missing, missing
	}
	for _, node := range all.nodes {
		total += node.joules(w) / w.seconds()
		gpus += node.gpus()
	}
	return total, gpus
}

func (all jobSeries) meanOverGPUs(q quantity, w span) float64 {
	if all.lacksNodes {
		return missing
	}
	var sum, gpus float64
	for _, node := range all.nodes {
		mean, _ := node.gauge(q, w)
		sum += mean * node.gpus()
		gpus += node.gpus()
	}
	return sum / gpus
}

// A batch or a KV cache counts as full from fullShare of its limit.
// The share is below 1 because engines report both just after finished requests have left.
const fullShare = 0.97

// causesOfWaiting returns two shares of the time that requests spent queued: while their worker's KV cache had no room
// for one more request, and otherwise while its batch was about the largest seen.
func (all jobSeries) causesOfWaiting(w span) (kv, batch float64) {
	total := 0.0
	for _, worker := range all.workers {
		largestBatch := 0.0
		for _, x := range worker.having(running) {
			largestBatch = max(largestBatch, x.values[running])
		}
		inside := worker.within(w).having(waiting)
		for i, x := range inside {
			waited := x.values[waiting] * inside.secondsCovered(i, w)
			total += waited
			batchSize := x.values[running]
			kvUsageWithOneMore := x.values[kvUsage] * (batchSize + 1) / max(batchSize, 1)
			if kvUsageWithOneMore >= fullShare {
				kv += waited
			} else if batchSize > 0 && batchSize >= fullShare*largestBatch {
				batch += waited
			}
		}
	}
	if total == 0 {
		return 0, 0
	}
	return kv / total, batch / total
}

// A trial is invalid if a GPU was throttled by heat for hotShare of it or more.
const hotShare = 0.05

// markDisturbed makes a trial invalid if another program used its GPUs, or if they were throttled by heat.
func (all jobSeries) markDisturbed(t *model.Trial, w span) {
	for _, node := range all.nodes {
		seen := node.within(w)
		if len(seen) == 0 { // the trial fell between two snapshots, so look a few seconds to either side
			seen = node.within(span{w.from - maxPowerGap, w.to + maxPowerGap})
		}
		if i := slices.IndexFunc(seen, func(x snapshot) bool { return x.values[gpusShared] > 0 }); i >= 0 {
			t.Readings.Disturbance = model.GPUShared
			t.Invalid = "another program used its GPU"
			t.FirstError = seen[i].otherProgram
			return
		}
		hot := 0
		for _, x := range seen {
			if x.values[gpusHot] > 0 {
				hot++
			}
		}
		if share := float64(hot) / float64(len(seen)); share >= hotShare {
			t.Readings.Disturbance = model.GPUThrottled
			t.Invalid = "its GPU was throttled by heat for " + model.Share.Format(share) + " of the trial"
		}
	}
}

// busyUtil is the utilisation from which a GPU is taken to be serving.
const busyUtil = 0.1

// lastBusy returns when the server was last seen busy within a span.
// For a client that reports no start time, that is taken as the end of its trial.
func (all jobSeries) lastBusy(w span) (at float64, ok bool) {
	s := all.server.within(w).having(running)
	busy := func(x snapshot) bool { return x.values[running] > 0 }
	if len(s) == 0 && len(all.nodes) > 0 {
		s = all.nodes[0].within(w)
		busy = func(x snapshot) bool { return x.values[gpuUtil] >= busyUtil }
	}
	for i, x := range slices.Backward(s) {
		if busy(x) {
			return (x.at + s[min(i+1, len(s)-1)].at) / 2, true
		}
	}
	return 0, false
}
