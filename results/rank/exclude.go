package rank

import (
	"cmp"
	"fmt"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
)

// maxErrorShare is the share of failed requests above which the latency of the remaining requests looks better than it is.
const maxErrorShare = 0.01

// judgeAlone gives a row (a config in a ranking) the flags that depend on no other config.
// A flag either excludes the row from the ranking, or only warns.
func (r *Row) judgeAlone(limits []model.Limit) {
	c, t := r.Config, &r.totals // sums over the valid trials
	r.hasLimits = len(limits) > 0 && len(c.Trials) > 0
	if c.RemovedByEdit {
		r.exclude(FlagReplaced, "an edit of the sweep replaced it")
	}
	switch {
	case c.SkippedByStopEarly(): // it was never measured, since a lighter load had clearly missed a limit
		r.exclude(FlagPending, "left out: "+c.Ended.Cause)
		return
	// Superseded trials no longer count: the server or its files have changed since, or they were stopped early for a limit
	// that has since been loosened.
	case len(c.Trials) == 0 && len(c.Superseded) > 0 && c.Superseded[len(c.Superseded)-1].StoppedEarly:
		r.exclude(FlagPending, "its trial was cut under an earlier limit")
		return
	case len(c.Trials) == 0 && len(c.Superseded) > 0:
		r.exclude(FlagProbe, "it was probed before the server or its files changed")
		return
	case len(c.Trials) == 0:
		r.exclude(FlagPending, whyNoTrial(c.Ended))
		return
	case t.validTrials == 0 && t.lastInvalid.StoppedEarly:
		r.exclude(FlagCut, t.lastInvalid.Invalid)
		return
	case t.validTrials == 0:
		r.exclude(FlagInvalid, "no valid trial: "+withError(t.lastInvalid.Invalid, t.lastInvalid.FirstError))
		return
	}
	if t.tooManyFailed() {
		reason := fmt.Sprintf("%d of %d requests failed, which flatters latency", t.failed, t.completed+t.failed)
		r.exclude(FlagErrors, withError(reason, t.firstError))
	}
	r.judgeClasses()
	r.judgeTokenCounts()
	r.judgeOverload()
	r.judgeLimits(limits)
	r.judgeEval()
	if t.clientBound != "" {
		r.warn(FlagClient, "the load client was the bottleneck: "+t.clientBound)
	}
}

// whyNoTrial explains a config without trials, given how its job ended, if it has.
func whyNoTrial(ended *model.Outcome) string {
	switch {
	case ended == nil || ended.State == model.Succeeded:
		return "it has no trial yet"
	case ended.State == model.Failed:
		return "its job failed: " + cmp.Or(ended.Cause, "no cause is known")
	}
	return "its job was " + string(ended.State) + " before its first trial"
}

func withError(reason, firstError string) string {
	if firstError == "" || strings.Contains(reason, firstError) {
		return reason
	}
	return reason + " (" + firstError + ")"
}

// judgeClasses excludes a row if too many requests of one class failed. The overall error rate can hide a small class.
func (r *Row) judgeClasses() {
	if r.Config.Breakdown == nil || r.Has(FlagErrors) {
		return
	}
	for _, class := range r.Config.Breakdown.Classes {
		if sent := class.Completed + class.Failed; float64(class.Failed) > maxErrorShare*float64(sent) {
			reason := fmt.Sprintf("%d of %d requests of class %s failed", class.Failed, sent, class.Name)
			r.exclude(FlagErrors, withError(reason, r.totals.firstError))
			return
		}
	}
}

// judgeTokenCounts excludes a row if the server's token counts differ from what was sent and asked for.
// Short replies are judged against other configs, in judgeShortReplies, since the requested length may be only a cap.
func (r *Row) judgeTokenCounts() {
	if reason := r.totals.tokens.Mismatch(); reason != "" {
		r.exclude(FlagTokens, reason)
	}
}

func (r *Row) openLoop() bool { return r.Config.Rate > 0 && !r.Config.Trace }

func (r *Row) closedLoop() bool {
	return r.Config.Rate == 0 && r.Config.Concurrency > 0 && !r.Config.Trace
}

// judgeOverload excludes an open loop whose server did not keep up with the offered rate.
func (r *Row) judgeOverload() {
	if !r.openLoop() {
		return
	}
	t := &r.totals
	// With enough samples, the server is overloaded if its queue grows in most trials.
	if t.trialsWithQueueTrend > 0 {
		if 2*t.trialsWithGrowingQueue > t.trialsWithQueueTrend {
			trials := display.Plural(t.trialsWithQueueTrend, "trial")
			r.exclude(FlagOverloaded, fmt.Sprintf("overloaded, with a queue that keeps growing in %d of %s%s", t.trialsWithGrowingQueue, trials, r.rates()))
		}
		return
	}
	// Without samples, a queue shows as a served rate under two thirds of the offered rate, together with a TTFT over a
	// tenth of a trial.
	if !r.Served.Known || t.seconds <= 0 {
		return
	}
	ttft := r.meanOrMedian(model.TTFT)
	trialMilliseconds := 1000 * t.seconds / float64(t.validTrials)
	if r.Served.Value < r.Config.Rate*2/3 && ttft > trialMilliseconds/10 {
		r.exclude(FlagOverloaded, "overloaded, with a TTFT of "+milliseconds(ttft)+r.rates())
	}
}

// rates returns the offered and the served rate in brackets, to end a flag's reason. It returns "" if the served rate is unknown.
func (r *Row) rates() string {
	if !r.Served.Known {
		return ""
	}
	if r.Config.Breakdown.HasTurns() {
		return fmt.Sprintf(" (%s new conversations/s)", model.Figure(r.Config.Rate))
	}
	return fmt.Sprintf(" (%s req/s offered, %s served)", model.Figure(r.Config.Rate), model.Figure(r.Served.Value))
}

func milliseconds(v float64) string { return model.TTFT.At(model.Mean).Format(v) }

// measuresDecodeSpeed reports whether m is about the gaps between output tokens.
func measuresDecodeSpeed(m model.Metric) bool {
	latency, _, isLatency := m.Latency()
	if isLatency {
		return latency == model.TPOT || latency == model.ITL
	}
	return m == model.UserTPS
}

// judgeEval excludes a row whose accuracy eval failed or scored too low.
func (r *Row) judgeEval() {
	eval := r.Config.Eval
	switch {
	case eval == nil:
	case eval.Failed:
		r.exclude(FlagEval, "its eval ended without a score")
	case eval.Score.Known && eval.MinScore.Known && eval.Score.Value < eval.MinScore.Value:
		r.exclude(FlagEval, fmt.Sprintf("its eval scored %.4g, under the %.4g asked for", eval.Score.Value, eval.MinScore.Value))
	}
}
