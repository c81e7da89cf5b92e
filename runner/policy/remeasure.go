package policy

import (
	"slices"

	"sweeptui/model"
)

// remeasure returns the next trial that a fresh server start was made for. It sends the requests of
// the first start's trials again, so that whatever differs between the two starts is the server's doing.
func (in Input) remeasure() (Step, bool) {
	for _, key := range in.Remeasure {
		c := in.config(key)
		if c == nil || c.Replaced {
			continue
		}
		at := slices.IndexFunc(in.Points, func(p model.Point) bool { return p.Key == c.Point })
		siblings := in.measuredWith(c)
		runs := in.clientRuns(siblings)
		if at < 0 || runs >= in.RemeasureTrials || slices.ContainsFunc(siblings, in.failedHere) {
			continue
		}
		step := Step{Point: &in.Points[at], Requests: runs + 1}
		if c.Search != nil {
			step.Probe = c.Search.Probed(c)
		}
		return step, true
	}
	return Step{}, false
}

// setupChanged reports whether this attempt runs on another fingerprint than the configs that it is to measure again.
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

// measuredWith returns the configs that the same step measures as c. A user's client may report several.
func (in Input) measuredWith(c *model.Config) (configs []model.Config) {
	for _, other := range in.Configs {
		if other.Point == c.Point && (c.Search == nil || c.Search.Probed(&other) == c.Search.Probed(c)) {
			configs = append(configs, other)
		}
	}
	return configs
}
