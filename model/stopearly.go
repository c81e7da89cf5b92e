package model

import (
	"slices"
	"strings"
)

// This file supports the sweep's stop-early setting. Once a load clearly misses a limit, its trial is cut short, and the job
// skips further trials of that load and all heavier loads.

// A ClearMiss is a trial's evidence, too strong to be noise, that its load misses a limit or overloads the server.
type ClearMiss struct {
	Overloaded bool    `json:"overloaded,omitempty"` // the server's queue keeps growing; the other fields then mean nothing
	Class      string  `json:"class,omitempty"`      // of a mix; empty for all requests
	Metric     Metric  `json:"metric"`
	AtBest     float64 `json:"at_best,omitempty"` // the most favourable value of Metric that noise allows for
}

// Under reports whether m is still a miss under the given limits, which may have been edited since the trial.
func (m *ClearMiss) Under(limits []Limit) bool {
	return m.Overloaded || slices.ContainsFunc(limits, m.Misses)
}

// Misses reports whether m shows that the limit cannot be met.
func (m *ClearMiss) Misses(limit Limit) bool {
	return !m.Overloaded && limit.Class == m.Class && limit.Metric == m.Metric && !limit.Met(m.AtBest)
}

// Sentence says what was missed, as in "it clearly missed tpot.mean <= 50ms".
func (m *ClearMiss) Sentence(limits []Limit) string {
	if i := slices.IndexFunc(limits, m.Misses); i >= 0 {
		return "it clearly missed " + limits[i].String()
	}
	if m.Overloaded {
		return "it was clearly overloaded"
	}
	return "it clearly missed a limit on " + m.Metric.String()
}

// WhyStoppedEarly is the reason, kept in Trial.Invalid, for discarding a trial that was stopped early because of m.
func (m *ClearMiss) WhyStoppedEarly(limits []Limit) string {
	return "cut short, as " + m.Sentence(limits)
}

// ClearMiss returns the miss that makes more trials of the config pointless. It is nil if any valid trial shows no miss.
func (c *Config) ClearMiss() *ClearMiss {
	var miss *ClearMiss
	for i := range c.Trials {
		t := &c.Trials[i]
		if t.Miss != nil && t.Miss.Under(c.SLO) {
			miss = t.Miss
		} else if t.Invalid == "" {
			return nil
		}
	}
	return miss
}

// SkippedByStopEarly reports whether stop-early skipped the config because a lighter load clearly missed a limit. Such a config has the
// state Pruned, like a job that tuning did not choose.
func (c *Config) SkippedByStopEarly() bool { return c.Ended != nil && c.Ended.State == Pruned }

// isObsoleteEarlyStop reports whether a trial was stopped early for a reason that an edit of the sweep has since removed.
func (s *State) isObsoleteEarlyStop(t *Trial, limits []Limit) bool {
	return t.StoppedEarly && (!s.Plan.StopEarly || t.Miss == nil || !t.Miss.Under(limits))
}

// skipLoadsHeavierThanAMiss marks the unmeasured configs of a job that a clear miss at a lighter load rules out.
func (job *JobWithAttempts) skipLoadsHeavierThanAMiss(configs []Config) {
	for i := range configs {
		missed := &configs[i]
		miss := missed.ClearMiss()
		isPlannedLoad := missed.Search == nil && missed.Key == missed.PointKey // not chosen by a search or the user's own client
		if miss == nil || !isPlannedLoad || missed.RemovedByEdit {
			continue
		}
		cause := "it is heavier than " + strings.TrimPrefix(missed.Name, job.Name+"_") + ", where " + miss.Sentence(missed.SLO)
		for j := range configs {
			c := &configs[j]
			if len(c.Trials) > 0 || c.Search != nil || c.RemovedByEdit || c.SkippedByStopEarly() || !miss.Under(c.SLO) {
				continue
			}
			if job.points[c.PointKey].heavierThan(job.points[missed.PointKey].LoadPoint) {
				c.Ended = &Outcome{State: Pruned, Cause: cause}
			}
		}
	}
}

// amountKeys say how much a load sends, and not what.
var amountKeys = []string{"concurrency", "rate", "requests", "duration", "warmup", "timeout"}

// heavierThan reports whether p sends the same requests as other, at a higher concurrency or rate.
func (p *LoadPoint) heavierThan(other *LoadPoint) bool {
	if p == nil || other == nil || p.Workload != other.Workload {
		return false
	}
	for _, v := range slices.Concat(p.Values, other.Values) {
		if !slices.Contains(amountKeys, v.Name) && p.Values.Get(v.Name) != other.Values.Get(v.Name) {
			return false
		}
	}
	a, b := p.Load, other.Load
	if a.Rate > 0 || b.Rate > 0 || a.Trace != "" {
		// With a rate, concurrency is only a cap, and raising it may shorten the wait. So only equal caps are compared.
		return b.Rate > 0 && a.Rate > b.Rate && a.Concurrency == b.Concurrency
	}
	return b.Concurrency > 0 && a.Concurrency > b.Concurrency
}
