package stats

import (
	"fmt"
	"slices"

	"sweeptui/model"
)

// WithGoodput returns c, or a copy of it whose goodput is counted from the samples against limits.
// A goodput that a file states is kept only if own says that the limits are the config's.
func WithGoodput(c *model.Config, limits []model.Limit, own bool) *model.Config {
	limits = requestLimits(limits)
	valid := c.Valid()
	sampled := !slices.ContainsFunc(valid, func(t *model.Trial) bool { return t.Recording == nil })
	countedBefore := slices.ContainsFunc(valid, func(t *model.Trial) bool { return t.GoodputWithin != "" })
	if len(limits) == 0 && !countedBefore || len(valid) == 0 || own && !sampled {
		return c
	}
	counted := *c
	counted.Trials = slices.Clone(c.Trials)
	valid = counted.Valid()
	within := fmt.Sprint(limits)
	for _, t := range valid {
		if t.GoodputWithin == within {
			continue
		}
		t.Metrics.Delete(model.Goodput)
		if t.Recording == nil || len(limits) == 0 {
			continue
		}
		// Samples that cannot be read leave this one figure missing, which the row then says.
		if r, err := t.Recording(); err == nil {
			CountGoodput(t, r, limits)
		}
	}
	counted.Pooled.Delete(model.Goodput)
	if v, ok := weightedMean(valid, model.Goodput, weights(valid, func(t *model.Trial) float64 { return t.Seconds })); ok {
		counted.Pooled.Set(model.Goodput, v)
	}
	return &counted
}

// CountGoodput gives a trial its goodput, and notes the limits, so that ranking by the same ones reads no samples.
func CountGoodput(t *model.Trial, r model.Recording, limits []model.Limit) {
	if limits = requestLimits(limits); len(limits) > 0 {
		t.GoodputWithin = fmt.Sprint(limits)
		t.Metrics.Set(model.Goodput, float64(countWithin(r.Samples, limits))/r.Seconds)
	}
}

// requestLimits keeps the limits that one request can be held to.
func requestLimits(limits []model.Limit) []model.Limit {
	return slices.DeleteFunc(slices.Clone(limits), func(l model.Limit) bool {
		latency, _, _ := l.Metric.Latency()
		return !PerRequest(l.Metric) || latency == model.ITL // a request has no ITL of its own
	})
}

func countWithin(samples []model.Sample, limits []model.Limit) (n int) {
	for _, s := range samples {
		if s.OK() && !slices.ContainsFunc(limits, func(l model.Limit) bool { return breaks(s, l) }) {
			n++
		}
	}
	return n
}

// breaks holds one request to a limit, whichever statistic that names. A reply of one token has no TPOT to break it with.
func breaks(s model.Sample, l model.Limit) bool {
	if l.Metric == model.UserTPS {
		tpot, ok := s.Latency(model.TPOT)
		return ok && !l.Met(1000/tpot)
	}
	latency, _, _ := l.Metric.Latency()
	v, ok := s.Latency(latency)
	return ok && !l.Met(v)
}

// PerRequest reports whether m is a latency or its inverse, which a lighter load improves.
func PerRequest(m model.Metric) bool { return m.LowerWins() || m == model.UserTPS }
