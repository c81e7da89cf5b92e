package policy

import (
	"slices"

	"sweeptui/model"
)

// nextRemeasurement returns the next trial (a Step) of the configs that this attempt was started to measure again. The trial repeats
// the requests of the first start's trials, so that any difference between the two starts is due to the server.
// An Input is what a job knows before a trial.
func (in Input) nextRemeasurement() (NextTrial, bool) {
	for _, key := range in.Remeasure {
		c := in.config(key)
		if c == nil || c.RemovedByEdit {
			continue
		}
		at := slices.IndexFunc(in.LoadPoints, func(p model.LoadPoint) bool { return p.Key == c.PointKey })
		siblings := in.measuredWith(c)
		done := in.timesMeasuredInAttempt(siblings) // how often this attempt has measured them
		// Skip a point that is gone, one that has had its trials, and one with an invalid trial in this attempt.
		if at < 0 || done >= in.RemeasureTrials || slices.ContainsFunc(siblings, in.hadInvalidTrialInAttempt) {
			continue
		}
		next := NextTrial{Point: &in.LoadPoints[at], RepeatOf: done + 1} // send the requests of the trial with that number
		if c.Search != nil {
			next.ProbedLoad = c.Search.LoadOf(c) // the load at which c ran
		}
		return next, true
	}
	return NextTrial{}, false
}

// setupChanged reports whether this attempt runs on another fingerprint than the configs that it is to measure again.
// in.Configs holds only trials on this attempt's fingerprint, so such a config has none.
func (in Input) setupChanged() bool {
	return slices.ContainsFunc(in.Remeasure, func(key string) bool {
		c := in.config(key)
		return c != nil && len(c.Trials) == 0
	})
}

func (in Input) config(key string) *model.Config {
	for i := range in.Configs {
		if in.Configs[i].Key == key {
			return &in.Configs[i]
		}
	}
	return nil
}

// measuredWith returns c and the configs that the same run of the client measures. A user's own client may report several at once.
func (in Input) measuredWith(c *model.Config) (configs []model.Config) {
	for _, other := range in.Configs {
		if other.PointKey == c.PointKey && (c.Search == nil || c.Search.LoadOf(&other) == c.Search.LoadOf(c)) {
			configs = append(configs, other)
		}
	}
	return configs
}
