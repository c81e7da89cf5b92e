package stats

import (
	"math"
	"slices"

	"sweeptui/model"
)

// Pool computes the figures of whole trials, with ramp-up and drain, from the union of their samples.
// A recording holds one trial's samples.
// The figures per GPU are left to [model.Metrics.Derive].
func Pool(recordings []model.Recording) model.Metrics {
	windows := make([]window, len(recordings))
	for i, r := range recordings {
		windows[i] = wholeWindow(r)
	}
	return poolWindows(windows)
}

// PoolSteady pools the steady windows of the recordings, and also returns the figures of the whole trials.
// If any recording has no steady window, pooled is of the whole trials and whole is nil.
func PoolSteady(recordings []model.Recording) (pooled model.Metrics, whole *model.Metrics) {
	all := Pool(alignOlderRecordings(recordings))
	windows := make([]window, len(recordings))
	for i, r := range recordings {
		w, ok := steadyWindow(r)
		if !ok {
			return all, nil
		}
		windows[i] = w
	}
	return poolWindows(windows), &all
}

// alignOlderRecordings makes recordings from older versions comparable with newer ones. Both kinds meet when a saved run gains trials.
// Older samples lack Wait (time queued in the client) and Early (tokens that came with the first). If newer samples have waited,
// the older ones' Late (time behind schedule) is used as Wait. If many tokens of newer ones came early, the older TPOTs are dropped.
func alignOlderRecordings(recordings []model.Recording) []model.Recording {
	const negligibleShare = 0.02
	var waits bool
	var early, output int
	for _, r := range recordings {
		if !loadPatternKnown(r) { // only newer recordings say how their load was sent
			continue
		}
		for i := range r.Samples {
			s := &r.Samples[i]
			waits = waits || s.Wait > 0
			early += max(s.Early-1, 0)
			output += s.Output
		}
	}
	tpotDiffers := float64(early) > negligibleShare*float64(output)

	recordings = slices.Clone(recordings)
	for i, r := range recordings {
		if loadPatternKnown(r) || !waits && !tpotDiffers {
			continue
		}
		recordings[i].Samples = slices.Clone(r.Samples)
		for j := range r.Samples {
			s := &recordings[i].Samples[j]
			if waits {
				s.Wait = s.Late
			}
			if tpotDiffers {
				s.Early = s.Output // a reply that came in one piece has no TPOT
			}
		}
	}
	return recordings
}

func poolWindows(windows []window) model.Metrics {
	var itl model.Histogram
	var seconds, requests, input, output float64
	samples := 0
	for _, w := range windows {
		itl.Merge(w.itl)
		seconds += w.work.seconds
		requests += w.work.requests
		input += w.work.input
		output += w.work.output
		samples += len(w.samples)
	}
	var m model.Metrics
	if requests == 0 {
		return m
	}
	values := make([]float64, 0, samples)
	latencies := model.Latencies[:]
	if share := idealHitRate(windows); !math.IsNaN(share) { // the trials have conversations
		m.Set(model.IdealHitRate, share)
		latencies = slices.Concat(latencies, []model.Latency{model.FirstTTFT, model.LaterTTFT})
	}
	for _, l := range latencies {
		values = values[:0]
		for _, w := range windows {
			values = appendLatencies(values, w.samples, l)
		}
		if l == model.TPOT && mostlyUnstreamed(windows) {
			continue
		}
		slices.Sort(values)
		for _, s := range model.Stats {
			v := statistic(values, s)
			if l == model.ITL {
				v = itl.Stat(s)
			}
			// A reply that comes in one piece has a TPOT of zero, which must not pass for the best.
			if v > 0 {
				m.Set(l.At(s), v)
			}
		}
	}
	if share, known := cachedShare(windows); known {
		m.Set(model.CacheHitRate, share)
	}
	m.Set(model.RPS, requests/seconds)
	m.Set(model.OutputTPS, output/seconds)
	if input > 0 {
		m.Set(model.TotalTPS, (input+output)/seconds)
	}
	m.Derive(0) // 0 GPUs: without the figures per GPU
	return m
}

// mostlyUnstreamed reports whether most replies came in one piece, and so have no TPOT. The few other replies would not be representative.
func mostlyUnstreamed(windows []window) bool {
	streamed, unstreamed := 0, 0
	for _, w := range windows {
		for i := range w.samples {
			s := &w.samples[i]
			switch {
			case !s.OK() || s.Output < 2:
			case s.Early >= s.Output:
				unstreamed++
			default:
				streamed++
			}
		}
	}
	return unstreamed > streamed
}

// PoolSummaries pools valid trials that have no samples. Means are weighted by requests and rates by
// time. A percentile is the mean of the trials' percentiles, and approximate is then true. A figure that any
// trial lacks is missing, unless it is a reading.
func PoolSummaries(trials []*model.Trial) (m model.Metrics, approximate bool) {
	trials = withSameWindowKind(trials)
	if len(trials) == 1 {
		m = trials[0].Metrics
		m.Derive(0)
		return m, false
	}
	byRequests := weights(trials, func(t *model.Trial) float64 { return float64(t.MeasuredRequests().Value) })
	byTime := weights(trials, trialSeconds)
	equally := weights(trials, func(*model.Trial) float64 { return 1 })
	for _, metric := range model.AllMetrics {
		_, stat, isLatency := metric.Latency()
		weight := byTime
		switch {
		case isLatency && stat == model.Mean:
			weight = byRequests
		case isLatency:
			weight = equally
		}
		if v, ok := weightedMean(trials, metric, weight); ok {
			m.Set(metric, v)
			approximate = approximate || stat != model.Mean
		}
	}
	poolReadings(trials, &m)
	m.Derive(0)
	return m, approximate
}

// withSameWindowKind returns the trials unchanged, unless only some have a steady window. Then all get their whole-trial figures.
func withSameWindowKind(trials []*model.Trial) []*model.Trial {
	isSteady := func(t *model.Trial) bool { return t.Window == model.Steady }
	isWhole := func(t *model.Trial) bool { return t.Window != model.Steady }
	if slices.ContainsFunc(trials, isSteady) && slices.ContainsFunc(trials, isWhole) {
		return wholeTrials(trials)
	}
	return trials
}

// wholeTrials returns copies of the trials that have whole figures in place of steady ones.
func wholeTrials(trials []*model.Trial) []*model.Trial {
	copies := make([]*model.Trial, len(trials))
	for i, t := range trials {
		copies[i] = new(*t)
		copies[i].UseWhole()
	}
	return copies
}

func trialSeconds(t *model.Trial) float64 { return t.Seconds }

// weights returns of(t) for each trial, or equal weights if that is not positive for some trial.
func weights(trials []*model.Trial, of func(*model.Trial) float64) []float64 {
	w := make([]float64, len(trials))
	for i, t := range trials {
		w[i] = of(t)
		if w[i] <= 0 {
			return slices.Repeat([]float64{1}, len(trials))
		}
	}
	return w
}

func weightedMean(trials []*model.Trial, metric model.Metric, weight []float64) (float64, bool) {
	var sum, total float64
	for i, t := range trials {
		v, ok := Figure(&t.Metrics, metric)
		if !ok {
			return 0, false
		}
		sum += v * weight[i]
		total += weight[i]
	}
	return sum / total, total > 0
}
