package stats

import "sweeptui/model"

// Figure is [model.Metrics.Get], except that a latency of zero counts as missing. Some tools write zero when they measured nothing.
func Figure(ms *model.Metrics, m model.Metric) (float64, bool) {
	v, ok := ms.Get(m)
	if ok && v <= 0 && isLatency(m) {
		return v, false
	}
	return v, ok
}

// PerRequest reports whether m describes single requests: a latency, or tokens/s per user. A lighter load improves such a metric.
func PerRequest(m model.Metric) bool { return isLatency(m) || m == model.UserTPS }

func isLatency(m model.Metric) bool {
	_, _, ok := m.Latency()
	return ok
}

// WorseBy says how much worse v is than other, in the metric's unit. It is negative if v is better.
func WorseBy(m model.Metric, v, other float64) float64 {
	if m.LowerWins() {
		return v - other
	}
	return other - v
}
