package policy

import (
	"slices"

	"sweeptui/model"
)

// An attempt may be started only to measure some configs again, on a fresh server. Input.Remeasure has their keys, and the rest of
// an Input is what the job knows before a trial: its load points, and its configs with their trials so far.

// nextRemeasurement returns the next trial of the configs that this attempt was started to measure again. The trial repeats the
// requests of the first start's trials, so that any difference between the two starts is due to the server.
func (in Input) nextRemeasurement() (NextTrial, bool) {
	for _, key := range in.Remeasure {
		c := in.config(key)
		if c == nil || c.RemovedByEdit {
			continue
		}
		pointIndex := slices.IndexFunc(in.LoadPoints, func(p model.LoadPoint) bool { return p.Key == c.PointKey })
		measuredTogether := in.measuredWith(c)
		done := in.timesMeasuredInAttempt(measuredTogether)
		pointWasRemoved := pointIndex < 0
		if pointWasRemoved || done >= in.RemeasureTrials || slices.ContainsFunc(measuredTogether, in.hadInvalidTrialInAttempt) {
			continue
		}
		next := NextTrial{Point: &in.LoadPoints[pointIndex], RepeatOf: done + 1} // trial 1 is repeated first, then trial 2
		if c.Search != nil {
			next.ProbedLoad = c.Search.LoadOf(c)
		}
		return next, true
	}
	return NextTrial{}, false
}

// setupChanged reports whether this attempt runs on other hardware or software than the configs that it is to measure again.
// in.Configs holds only trials on this attempt's setup, so such a config has none.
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
