package rank

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
)

const (
	errorShare = 0.01 // of failed requests, above which latency is flattered
	shortShare = 0.05 // likewise of missing output tokens
	waitFactor = 10   // on a rival's TTFT, above which the wait is a queue
)

// judgeAlone raises the flags that depend on no other config.
func (r *Row) judgeAlone(limits []model.Limit) {
	c, t := r.Config, &r.tally
	r.limited = len(limits) > 0 && len(c.Trials) > 0
	if c.Replaced {
		r.exclude(FlagReplaced, "an edit of the sweep replaced it")
	}
	switch {
	case len(c.Trials) == 0 && len(c.Superseded) > 0:
		r.exclude(FlagProbe, "it was probed before the server or its files changed")
		return
	case len(c.Trials) == 0:
		r.exclude(FlagPending, "it has no trial yet")
		return
	case t.valid == 0:
		r.exclude(FlagInvalid, "no valid trial: "+withError(t.invalid.Invalid, t.invalid.FirstError))
		return
	case t.sheds():
		r.exclude(FlagErrors, withError(fmt.Sprintf("%d of %d requests failed, which flatters latency", t.failed, t.completed+t.failed), t.firstError))
	}
	r.judgeOverload()
	r.judgeLimits(limits)
	if e := c.Eval; e != nil && e.Failed {
		r.exclude(FlagEval, "its eval ended without a score")
	} else if e != nil && e.Score.Known && e.MinScore.Known && e.Score.Value < e.MinScore.Value {
		r.exclude(FlagEval, fmt.Sprintf("its eval scored %.4g, under the %.4g asked for", e.Score.Value, e.MinScore.Value))
	}
	if t.clientBound != "" {
		r.Flags = append(r.Flags, Flag{Name: FlagClient, Reason: "the load client was the bottleneck: " + t.clientBound})
	}
}

func withError(reason, firstError string) string {
	if firstError == "" || strings.Contains(reason, firstError) {
		return reason
	}
	return reason + " (" + firstError + ")"
}

func (r *Row) openLoop() bool { return r.Config.Rate > 0 && !r.Config.Trace }

func (r *Row) closedLoop() bool {
	return r.Config.Rate == 0 && r.Config.Concurrency > 0 && !r.Config.Trace
}

func (r *Row) judgeOverload() {
	t := &r.tally
	switch {
	case !r.openLoop():
	case t.sampled > 0:
		if 2*t.growing > t.sampled {
			r.exclude(FlagOverloaded, fmt.Sprintf("overloaded, with a queue that keeps growing in %d of %s%s", t.growing, model.Plural(t.sampled, "trial"), r.rates()))
		}
	case r.Served.Known && r.Served.Value < r.Config.Rate*2/3 && t.seconds > 0 && r.typical(model.TTFT)/1000 > t.seconds/float64(t.valid)/10:
		r.exclude(FlagOverloaded, "overloaded, with a TTFT of "+milliseconds(r.typical(model.TTFT))+r.rates())
	}
}

func (r *Row) rates() string {
	if !r.Served.Known {
		return ""
	}
	return fmt.Sprintf(" (%s req/s offered, %s served)", model.Figure(r.Config.Rate), model.Figure(r.Served.Value))
}

func milliseconds(v float64) string { return model.TTFT.At(model.Mean).Format(v) }

// paced reports whether m is about the gaps between output tokens.
func paced(m model.Metric) bool {
	l, _, isLatency := m.Latency()
	return m == model.UserTPS || isLatency && (l == model.TPOT || l == model.ITL)
}

func (r *Row) judgeLimits(limits []model.Limit) {
	var missed []string
	r.Limits = slices.Grow(r.Limits, len(limits))
	for _, limit := range limits {
		if r.Config.PrefillOnly && paced(limit.Metric) {
			continue
		}
		h := Headroom{Limit: limit, Value: r.Pooled(limit.Metric)}
		if h.Value.Known {
			h.Share, h.Met = model.Known(limit.Headroom(h.Value.Value)), limit.Met(h.Value.Value)
		}
		if r.Limits = append(r.Limits, h); !h.Met {
			missed = append(missed, h.miss())
		}
	}
	if len(missed) > 0 {
		r.exclude(FlagSLO, strings.Join(missed, ", and "))
	}
}

func (h Headroom) miss() string {
	if !h.Value.Known {
		return "it has no figure to hold against " + h.Limit.String()
	}
	return h.Limit.Metric.Format(h.Value.Value) + " misses " + h.Limit.String()
}

// witness reports whether a row's figures may be held against another config.
func (r *Row) witness() bool { return r.tally.valid > 0 && !r.Config.Replaced && !r.tally.sheds() }

// A load is a rate, or else a concurrency, of one workload.
type load struct {
	workload    string
	rate        float64
	concurrency int
}

func (r *Row) load() load {
	if r.Config.Rate > 0 {
		return load{workload: r.Config.Workload, rate: r.Config.Rate}
	}
	return load{workload: r.Config.Workload, concurrency: r.Config.Concurrency}
}

// A field holds the records that configs are measured against.
type field struct {
	fullest  map[string]*Row // by workload: the most of the tokens asked for
	quickest map[load]*Row   // the lowest mean TTFT
}

func newField(rows []Row) field {
	f := field{map[string]*Row{}, map[load]*Row{}}
	for i := range rows {
		r := &rows[i]
		if !r.witness() {
			continue
		}
		if holder := f.fullest[r.Config.Workload]; holder == nil || r.tally.delivered() > holder.tally.delivered() {
			f.fullest[r.Config.Workload] = r
		}
		if ttft := r.typical(model.TTFT); ttft > 0 {
			if holder := f.quickest[r.load()]; holder == nil || ttft < holder.typical(model.TTFT) {
				f.quickest[r.load()] = r
			}
		}
	}
	return f
}

// judge raises the flags that come from setting a row beside its rivals.
func (f field) judge(r *Row) {
	if got := r.tally.delivered(); got > 0 && got < 1-shortShare {
		flag := Flag{Name: FlagShort, Reason: "it returned " + Percent(got) + " of the tokens asked for"}
		if rival := f.fullest[r.Config.Workload]; rival != nil && got < (1-shortShare)*rival.tally.delivered() {
			flag.Reason += fmt.Sprintf(" and %s returned %s", rival.Config.Name, Percent(rival.tally.delivered()))
			flag.Excludes = true
		}
		r.Flags = append(r.Flags, flag)
	}
	overload := r.openLoop() && r.tally.sampled == 0 && !r.Has(FlagOverloaded)
	if !overload && (!r.waits() || r.Has(FlagQueueing)) {
		return
	}
	ttft, rival := r.typical(model.TTFT), f.quickest[r.load()]
	if rival == nil || ttft <= waitFactor*rival.typical(model.TTFT) {
		return
	}
	reason := fmt.Sprintf("with a TTFT of %s, %.0f times that of %s at the same load", milliseconds(ttft), ttft/rival.typical(model.TTFT), rival.Config.Name)
	if overload {
		r.exclude(FlagOverloaded, "overloaded, "+reason+r.rates())
	} else {
		r.Flags = append(r.Flags, Flag{Name: FlagQueueing, Reason: "queueing, " + reason})
	}
}

// waits reports whether a closed loop's requests spend most of their time before the first token.
func (r *Row) waits() bool {
	if !r.closedLoop() {
		return false
	}
	ttft, e2e := r.typical(model.TTFT), r.typical(model.E2E)
	if tpot := r.typical(model.TPOT); e2e == 0 && tpot > 0 && r.Served.Value > 0 { // vLLM's client leaves E2E out unless asked
		e2e = ttft + tpot*(r.Pooled(model.OutputTPS).Value/r.Served.Value-1)
	}
	return e2e > 0 && ttft > e2e/2
}

// judgeSaturation flags the rows that wait although a lower concurrency of their job serves as much.
func judgeSaturation(rows []Row, margin float64) {
	type job struct{ source, name, workload string }
	of := func(r *Row) job { return job{r.Config.Source, r.Config.Job, r.Config.Workload} }
	suspects := map[job][]*Row{}
	for i := range rows {
		if r := &rows[i]; r.Config.Job != "" && r.waits() {
			suspects[of(r)] = nil
		}
	}
	for i := range rows {
		r := &rows[i]
		if peers, ok := suspects[of(r)]; ok && r.closedLoop() && r.witness() {
			suspects[of(r)] = append(peers, r)
		}
	}
	for _, peers := range suspects {
		slices.SortStableFunc(peers, func(a, b *Row) int { return cmp.Compare(a.Config.Concurrency, b.Config.Concurrency) })
		var busiest *Row
		lower := 0
		for _, r := range peers {
			for ; peers[lower].Config.Concurrency < r.Config.Concurrency; lower++ {
				if busiest == nil || peers[lower].throughput() > busiest.throughput() {
					busiest = peers[lower]
				}
			}
			if busiest != nil && r.throughput() > 0 && busiest.throughput() >= (1-margin)*r.throughput() && r.waits() {
				r.Flags = append(r.Flags, Flag{Name: FlagQueueing, Reason: fmt.Sprintf(
					"queueing, with a TTFT of %s and no more throughput than at concurrency %d", milliseconds(r.typical(model.TTFT)), busiest.Config.Concurrency)})
			}
		}
	}
}
