package rank

import (
	"cmp"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// totals sums what the exclusion rules need to know about a config's trials, so that each trial is read once.
type totals struct {
	valid   int
	invalid *model.Trial // the last invalid trial, if any

	// The rest is over the valid trials.
	completed, failed int  // requests
	output, asked     int  // tokens, of the trials that state both
	measured          int  // the requests behind its latencies
	uncounted         bool // some trial does not state that number
	outgrown          int  // conversations that ended at the server's limit on context
	tokens            stats.TokenCounts
	builtInClient     bool // the built-in client measured it; only its trials name their window
	tooShort          bool // some trial has no steady window
	filling           bool // in some such trial, replies slowed as the batch grew
	setToWhole        bool // some trial has a steady window, but its whole figures are used
	sampled           int  // trials with enough samples to tell whether a queue grows
	growing           int  // those in which it does
	seconds           float64
	clientBound       string
	firstError        string
}

func (t *totals) add(trial *model.Trial) {
	if trial.Invalid != "" {
		t.invalid = trial
		return
	}
	t.valid++
	t.completed += trial.Completed.Value
	t.failed += trial.Failed.Value
	measured := trial.MeasuredRequests()
	t.measured += measured.Value
	t.uncounted = t.uncounted || !measured.Known
	t.outgrown += trial.Outgrown
	t.tokens.Add(trial)
	t.builtInClient = trial.Window != ""
	if trial.TooShort {
		t.tooShort = true
		t.filling = t.filling || stats.StillFilling(trial)
	} else if trial.Window == model.WholeTrial {
		t.setToWhole = true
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
	if trial.Grows.Known {
		t.sampled++
	}
	if trial.Grows.Value {
		t.growing++
	}
}

// deliveredShare is the share of the tokens asked for that came back, or 0 if that is unknown.
func (t *totals) deliveredShare() float64 {
	if t.asked == 0 {
		return 0
	}
	return min(float64(t.output)/float64(t.asked), 1)
}

func (t *totals) repliesAreShort() bool {
	return t.asked > 0 && t.deliveredShare() < 1-shortShare
}

func (t *totals) outgrownShare() float64 { return float64(t.outgrown) / float64(max(t.completed, 1)) }

func (t *totals) tooManyFailed() bool {
	return float64(t.failed) > errorShare*float64(t.completed+t.failed)
}

// ValidTrials counts the trials behind the row's figures.
func (r *Row) ValidTrials() int { return r.totals.valid }

// Pooled returns a figure of the config, if it has a valid trial.
func (r *Row) Pooled(m model.Metric) model.Optional[float64] {
	if v, ok := stats.Figure(&r.Config.Pooled, m); ok && r.totals.valid > 0 {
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

// typical is a latency's mean, else its median, else 0.
func (r *Row) typical(l model.Latency) float64 {
	if mean := r.Pooled(l.At(model.Mean)); mean.Known {
		return mean.Value
	}
	return r.Pooled(l.At(model.P50)).Value
}

// throughput is in output tokens, or else in what a file that lacks those has.
func (r *Row) throughput() float64 {
	return cmp.Or(r.Pooled(model.OutputTPS).Value, r.Pooled(model.TotalTPS).Value, r.Pooled(model.TotalTPSPerGPU).Value)
}
