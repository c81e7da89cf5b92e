package report

import (
	"fmt"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// TrialLimit says whether a single trial, such as the `bench` command runs, meets a limit. As in a ranking, a limit on a percentile
// is not met until there are enough requests to estimate that percentile. Nor is a limit on a latency, if the trial did not reach
// the load that was asked for.
func TrialLimit(t model.Trial, l model.Load, limit model.Limit) string {
	v, known := stats.Figure(limit.MetricsToCheck(&t.Metrics, t.Breakdown), limit.Metric)
	if !known {
		return fmt.Sprintf("%s has no figure", limit)
	}
	figure := rank.Headroom{Limit: limit, Value: model.Known(v)}.Figure()
	if !limit.Met(v) {
		return fmt.Sprintf("%s is missed at %s", limit, figure)
	}
	if why := stats.WhyBelowFullLoad(&t, l.Rate, l.Concurrency, l.Trace != ""); why != "" && rank.NeedsFullLoad(limit) {
		return fmt.Sprintf("%s is not yet met at %s: %s", limit, figure, why)
	}
	requests := limit.RequestsCovered(t.MeasuredRequests().Value, t.Breakdown)
	if needed := limit.RequestsNeeded(); requests < needed {
		return fmt.Sprintf("%s is not yet met at %s: it needs %d requests, and has %d", limit, figure, needed, requests)
	}
	return fmt.Sprintf("%s is met at %s", limit, figure)
}

// TrialWindow says which part of the trial the figures describe.
func TrialWindow(t model.Trial) string {
	switch {
	case t.TooShort:
		return "whole trial, with ramp-up and drain: it is too short for a steady window"
	case t.Window != model.Steady:
		return "whole trial, with ramp-up and drain"
	}
	return fmt.Sprintf("steady window: %s, sent from %.1f s to %.1f s", display.Plural(t.Steady.Requests, "request"), t.Steady.From, t.Steady.To)
}

// TrialWarnings says what makes the figures of a single trial unreliable.
func TrialWarnings(t model.Trial, l model.Load) (warnings []string) {
	warn := func(format string, args ...any) {
		warnings = append(warnings, "warning: "+fmt.Sprintf(format, args...))
	}
	if t.FirstError != "" {
		warnings = append(warnings, "first error: "+t.FirstError)
	}
	if t.OutputTokens < t.AskedTokens {
		warn("the server returned %d of the %d tokens asked for", t.OutputTokens, t.AskedTokens)
	}
	var tokens stats.TokenCounts
	tokens.Add(&t)
	if mismatch := tokens.Mismatch(); mismatch != "" {
		warn("%s", mismatch)
	}
	_, hasTPOT := t.Metrics.Get(model.TPOT.At(model.Mean))
	if !hasTPOT && t.OutputTokens > t.Completed.Value { // replies of one token never have a TPOT
		warn("replies arrived all at once, so there is no TPOT; something on the way may be buffering them")
	}
	for _, class := range l.Mix {
		if sent := t.Breakdown.Class(class.Name); sent.Completed+sent.Failed == 0 {
			warn("class %s got no request; raise its weight, or send more", class.Name)
		}
	}
	if t.Outgrown > 0 {
		warn("%s ended early at the server's limit on context", display.Plural(t.Outgrown, "conversation"))
	}
	if t.ClientBound != "" {
		warn("the client was the bottleneck: %s", t.ClientBound)
	}
	if queueGrows := t.QueueKeptGrowing.Value; queueGrows && l.Rate > 0 {
		warn("the queue kept growing, so the server is overloaded at this rate")
	}
	return warnings
}
