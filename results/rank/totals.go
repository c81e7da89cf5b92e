package rank

import (
	"cmp"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// totals sums what the exclusion rules need to know about a config's trials, so that each trial is read once.
type totals struct {
	validTrials int
	lastInvalid *model.Trial // nil if every trial is valid

	// The rest is over the valid trials.
	completed, failed      int  // requests
	output, asked          int  // reply tokens returned and asked for, in the trials that state both
	measured               int  // the requests that the latencies are computed from
	measuredIsUnknown      bool // some trial does not state that number
	contextOverflows       int  // conversations that ended at the server's limit on context
	tokens                 stats.TokenCounts
	builtInClient          bool // the built-in client measured the config
	lacksSteadyWindow      bool // some trial has no steady window
	steadyWindowUnused     bool // some trial has a steady window, but its figures with ramp-up and drain are used
	trialsWithQueueTrend   int  // trials with enough samples to tell whether a queue grows
	trialsWithGrowingQueue int  // those of them in which the queue grows
	seconds                float64
	clientBound            string // why the client was the bottleneck, if it was
	firstError             string
}

func (t *totals) add(trial *model.Trial) {
	if trial.Invalid != "" {
		t.lastInvalid = trial
		return
	}
	t.validTrials++
	t.completed += trial.Completed.Value
	t.failed += trial.Failed.Value
	measured := trial.MeasuredRequests()
	t.measured += measured.Value
	t.measuredIsUnknown = t.measuredIsUnknown || !measured.Known
	t.contextOverflows += trial.Outgrown
	t.tokens.Add(trial)
	t.builtInClient = trial.ByBuiltInClient()
	if trial.TooShort {
		t.lacksSteadyWindow = true
	} else if trial.Window == model.WholeTrial {
		t.steadyWindowUnused = true
	}
	t.seconds += trial.Seconds
	if trial.ClientBound != "" && t.clientBound == "" {
		t.clientBound = trial.ClientBound
	}
	if trial.FirstError != "" && t.firstError == "" {
		t.firstError = trial.FirstError
	}
	if trial.AskedTokens > 0 && trial.OutputTokens > 0 {
		t.output += trial.OutputTokens
		t.asked += trial.AskedTokens
	}
	if trial.QueueKeptGrowing.Known {
		t.trialsWithQueueTrend++
	}
	if trial.QueueKeptGrowing.Value {
		t.trialsWithGrowingQueue++
	}
}

// deliveredShare is the share of the tokens asked for that came back, or 0 if that is unknown.
func (t *totals) deliveredShare() float64 {
	if t.asked == 0 {
		return 0
	}
	return min(float64(t.output)/float64(t.asked), 1)
}

// repliesAreShort reports whether more than maxMissingTokenShare of the tokens asked for did not come back.
func (t *totals) repliesAreShort() bool {
	return t.asked > 0 && t.deliveredShare() < 1-maxMissingTokenShare
}

// contextOverflowShare is the context overflows for each completed request.
func (t *totals) contextOverflowShare() float64 {
	return float64(t.contextOverflows) / float64(max(t.completed, 1))
}

// endedEarlyShare also counts the failed requests, each of which ends a conversation.
func (t *totals) endedEarlyShare() float64 {
	return float64(t.contextOverflows+t.failed) / float64(max(t.completed, 1))
}

// tooManyFailed reports whether more than maxErrorShare of the requests failed.
func (t *totals) tooManyFailed() bool {
	return float64(t.failed) > maxErrorShare*float64(t.completed+t.failed)
}

// ValidTrials counts the trials that the figures of a row (a config in a ranking) come from.
func (r *Row) ValidTrials() int { return r.totals.validTrials }

// Pooled returns a figure over all the config's valid trials. It is unknown if there are none.
func (r *Row) Pooled(m model.Metric) model.Optional[float64] {
	if v, ok := stats.Figure(&r.Config.Pooled, m); ok && r.totals.validTrials > 0 {
		return model.Known(v)
	}
	return model.Optional[float64]{}
}

// Metrics returns every figure that [Row.Pooled] has.
func (r *Row) Metrics() (ms model.Metrics) {
	for _, m := range model.AllMetrics {
		if v := r.Pooled(m); v.Known {
			ms.Set(m, v.Value)
		}
	}
	return ms
}

// meanOrMedian returns 0 if the row has neither.
func (r *Row) meanOrMedian(l model.Latency) float64 {
	if mean := r.Pooled(l.At(model.Mean)); mean.Known {
		return mean.Value
	}
	return r.Pooled(l.At(model.P50)).Value
}

// throughput is output tokens/s. For results that lack that figure, it is total tokens/s, or else total tokens/s per GPU.
func (r *Row) throughput() float64 {
	return cmp.Or(r.Pooled(model.OutputTPS).Value, r.Pooled(model.TotalTPS).Value, r.Pooled(model.TotalTPSPerGPU).Value)
}
