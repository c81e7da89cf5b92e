package stats

import (
	"fmt"
	"slices"

	"sweeptui/model"
)

// A trial or config has its figures in up to four places, and goodput is set in each. Metrics (a trial's) or Pooled (a config's)
// cover all requests, and Breakdown covers each class. If those describe the steady window, then WholeMetrics or
// PooledWholeTrials, and Breakdown.Whole, describe the whole trial. A trial's GoodputWithin names the limits that its goodput was
// counted against.

// WithGoodput returns c, or a copy whose goodput (the rate of requests that meet the limits) is counted from the samples.
// ownLimits says that the limits are the config's own. Only then does a config without samples keep the goodput that its file states.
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
	limitsText := fmt.Sprint(limits)
	isStale := func(t *model.Trial) bool { return t.GoodputWithin != limitsText }
	if slices.ContainsFunc(valid, isStale) {
		counted.Trials = slices.Clone(c.Trials)
		valid = counted.Valid()
		for _, t := range valid {
			if isStale(t) {
				recountGoodput(t, limits)
			}
		}
	}
	poolGoodput(&counted.Pooled, valid)
	counted.Breakdown = withoutGoodput(c.Breakdown)
	poolClassGoodput(counted.Breakdown, valid)
	if c.PooledWholeTrials != nil {
		counted.PooledWholeTrials = new(*c.PooledWholeTrials)
		poolGoodput(counted.PooledWholeTrials, wholeTrials(valid))
	}
	if b := counted.Breakdown; b != nil && b.Whole != nil {
		poolClassGoodput(b.Whole, wholeTrials(valid))
	}
	return &counted
}

// withoutGoodput returns b without its classes' goodput. It makes a copy, since other copies of a trial or a config share b.
func withoutGoodput(b *model.Breakdown) *model.Breakdown {
	if b == nil || len(b.Classes) == 0 {
		return b
	}
	b = new(*b)
	b.Whole = withoutGoodput(b.Whole)
	b.Classes = slices.Clone(b.Classes)
	for i := range b.Classes {
		b.Classes[i].Metrics.Delete(model.Goodput)
	}
	return b
}

// poolClassGoodput sets each class's goodput to its mean over the trials. A trial that sent none of a class counts as 0.
func poolClassGoodput(pooled *model.Breakdown, trials []*model.Trial) {
	uncounted := func(t *model.Trial) bool {
		_, counted := t.Metrics.Get(model.Goodput)
		return !counted
	}
	if pooled == nil || slices.ContainsFunc(trials, uncounted) {
		return
	}
	weight := weights(trials, rateSeconds)
	for i := range pooled.Classes {
		class := &pooled.Classes[i]
		var sum, total float64
		for j, t := range trials {
			own := t.Breakdown.Class(class.Name)
			v, _ := own.Metrics.Get(model.Goodput)
			sum += v * weight[j]
			total += weight[j]
		}
		class.Metrics.Set(model.Goodput, sum/total)
	}
}

func countClassGoodput(b *model.Breakdown, w window, r model.Recording, limits []model.Limit) {
	if b == nil {
		return
	}
	for i := range b.Classes {
		class := &b.Classes[i]
		class.Metrics.Set(model.Goodput, goodput(w.ofClass(class.Name, r), limits))
	}
}

func poolGoodput(pooled *model.Metrics, trials []*model.Trial) {
	pooled.Delete(model.Goodput)
	if v, ok := weightedMean(trials, model.Goodput, weights(trials, rateSeconds)); ok {
		pooled.Set(model.Goodput, v)
	}
}

// rateSeconds is the time over which a trial's rates were taken.
func rateSeconds(t *model.Trial) float64 {
	if t.Window == model.Steady {
		return t.Steady.Seconds
	}
	return t.Seconds
}

// recountGoodput reads a trial's samples to count its goodput against new limits.
func recountGoodput(t *model.Trial, limits []model.Limit) {
	t.Metrics.Delete(model.Goodput)
	t.Breakdown = withoutGoodput(t.Breakdown)
	if t.WholeMetrics != nil {
		t.WholeMetrics = new(*t.WholeMetrics) // other copies of the trial share the old one
		t.WholeMetrics.Delete(model.Goodput)
	}
	if t.Recording == nil || len(limits) == 0 {
		return
	}
	// If the samples cannot be read, goodput stays missing, and the ranking reports that.
	if r, err := t.Recording(); err == nil {
		CountGoodput(t, r, limits)
	}
}

// CountGoodput gives a trial its goodput. It records the limits in the trial, so that a ranking by the same limits reads no samples.
func CountGoodput(t *model.Trial, r model.Recording, limits []model.Limit) {
	limits = requestLimits(limits)
	if len(limits) == 0 {
		return
	}
	t.GoodputWithin = fmt.Sprint(limits)
	t.Breakdown = withoutGoodput(t.Breakdown)
	all := wholeWindow(r)
	whole := goodput(all, limits)
	countClassGoodput(t.Breakdown.OfWholeTrials(), all, r, limits)
	if t.Window != model.Steady {
		t.Metrics.Set(model.Goodput, whole)
		return
	}
	if steady, ok := steadyWindow(r); ok {
		t.Metrics.Set(model.Goodput, goodput(steady, limits))
		countClassGoodput(t.Breakdown, steady, r, limits)
	}
	if t.WholeMetrics != nil {
		t.WholeMetrics = new(*t.WholeMetrics) // the pooled figures may share the old one
		t.WholeMetrics.Set(model.Goodput, whole)
	}
}

// goodput is the window's rate of requests, times the share of them that are within the limits.
func goodput(w window, limits []model.Limit) float64 {
	good := 0
	for _, s := range w.samples {
		if s.OK() && !slices.ContainsFunc(limits, func(l model.Limit) bool { return violates(s, l) }) {
			good++
		}
	}
	if good == 0 {
		return 0
	}
	return float64(good) * (w.work.requests / float64(w.completed())) / w.work.seconds
}

// requestLimits keeps the limits that one request can be held to. A request has no ITL of its own.
func requestLimits(limits []model.Limit) []model.Limit {
	return slices.DeleteFunc(slices.Clone(limits), func(l model.Limit) bool {
		latency, _, _ := l.Metric.Latency()
		return !PerRequest(l.Metric) || latency == model.ITL
	})
}

// violates reports whether one request exceeds a limit, ignoring the limit's statistic (such as p90).
// A reply of one token has no TPOT, so it violates no limit on TPOT.
func violates(s model.Sample, l model.Limit) bool {
	if l.Class != "" && l.Class != s.Class {
		return false
	}
	latency, _, _ := l.Metric.Latency()
	if l.Metric == model.UserTPS {
		latency = model.TPOT
	}
	v, ok := s.Latency(latency)
	if !ok && latency == model.TPOT && s.Output > 1 {
		// The reply came in one piece, so only an upper bound on its TPOT is known.
		v = s.E2E / float64(s.Output)
		ok = true
	}
	if l.Metric == model.UserTPS {
		v = 1000 / v // from ms per token to a user's tokens per second
	}
	return ok && !l.Met(v)
}
