package stats

import (
	"fmt"
	"slices"

	"sweeptui/model"
)

// WithGoodput returns c, or a copy of it whose goodput is counted from the samples against limits.
// A goodput that a file states is kept only if ownLimits says that the limits are the config's.
func WithGoodput(c *model.Config, limits []model.Limit, ownLimits bool) *model.Config {
	limits = requestLimits(limits)
	valid := c.Valid()
	allHaveSamples := !slices.ContainsFunc(valid, func(t *model.Trial) bool { return t.Recording == nil })
	countedBefore := slices.ContainsFunc(valid, func(t *model.Trial) bool { return t.GoodputWithin != "" })
	switch {
	case len(valid) == 0:
		return c
	case len(limits) == 0 && !countedBefore:
		return c
	case ownLimits && !allHaveSamples:
		return c
	}
	counted := *c
	counted.Trials = slices.Clone(c.Trials)
	valid = counted.Valid()
	for _, t := range valid {
		recountGoodput(t, limits)
	}
	counted.Pooled.Delete(model.Goodput)
	if v, ok := weightedMean(valid, model.Goodput, weights(valid, trialSeconds)); ok {
		counted.Pooled.Set(model.Goodput, v)
	}
	return &counted
}

// recountGoodput reads a trial's samples, unless its goodput was counted against these limits.
func recountGoodput(t *model.Trial, limits []model.Limit) {
	if t.GoodputWithin == fmt.Sprint(limits) {
		return
	}
	t.Metrics.Delete(model.Goodput)
	if t.Recording == nil || len(limits) == 0 {
		return
	}
	// Samples that cannot be read leave this one figure missing, which the row then says.
	if r, err := t.Recording(); err == nil {
		CountGoodput(t, r, limits)
	}
}

// CountGoodput gives a trial its goodput. It notes the limits, so that ranking by the same ones reads no samples.
func CountGoodput(t *model.Trial, r model.Recording, limits []model.Limit) {
	limits = requestLimits(limits)
	if len(limits) == 0 {
		return
	}
	good := 0
	for _, s := range r.Samples {
		if s.OK() && !slices.ContainsFunc(limits, func(l model.Limit) bool { return breaks(s, l) }) {
			good++
		}
	}
	t.GoodputWithin = fmt.Sprint(limits)
	t.Metrics.Set(model.Goodput, float64(good)/r.Seconds)
}

// requestLimits keeps the limits that one request can be held to. A request has no ITL of its own.
func requestLimits(limits []model.Limit) []model.Limit {
	return slices.DeleteFunc(slices.Clone(limits), func(l model.Limit) bool {
		latency, _, _ := l.Metric.Latency()
		return !PerRequest(l.Metric) || latency == model.ITL
	})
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
