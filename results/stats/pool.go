package stats

import (
	"slices"

	"sweeptui/model"
)

// Pool computes figures from the union of the recordings' samples. Those per GPU are left to [model.Metrics.Derive].
func Pool(recordings []model.Recording) model.Metrics {
	var itl model.Histogram
	var seconds, requests, input, output float64
	for _, r := range recordings {
		itl.Merge(r.ITL)
		seconds += r.Seconds
		for _, s := range r.Samples {
			if s.OK() {
				requests++
				input += float64(s.Input)
				output += float64(s.Output)
			}
		}
	}
	var m model.Metrics
	if requests == 0 {
		return m
	}
	values := make([]float64, 0, int(requests))
	for _, l := range model.Latencies {
		values = values[:0]
		for _, r := range recordings {
			values = appendLatencies(values, r.Samples, l)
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
	m.Set(model.RPS, requests/seconds)
	m.Set(model.OutputTPS, output/seconds)
	if input > 0 {
		m.Set(model.TotalTPS, (input+output)/seconds)
	}
	m.Derive(0)
	return m
}

// PoolSummaries pools valid trials that have no samples. Means are weighted by requests and rates by
// time. A percentile is the mean of the trials' own, which approximate reports. A figure that any
// trial lacks is missing.
func PoolSummaries(trials []*model.Trial) (m model.Metrics, approximate bool) {
	if len(trials) == 1 {
		m = trials[0].Metrics
		m.Derive(0)
		return m, false
	}
	byRequests := weights(trials, func(t *model.Trial) float64 { return float64(t.Completed.Value) })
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
	m.Derive(0)
	return m, approximate
}

func trialSeconds(t *model.Trial) float64 { return t.Seconds }

// weights are equal unless every trial states its own.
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
