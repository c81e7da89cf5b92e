// Package policy decides which trial a job runs next.
//
// The decision is a pure function of the plan and the trials so far, so a first
// attempt, a retry and a job whose sweep was edited all ask the same question.
package policy

import (
	"cmp"
	"slices"

	"sweeptui/model"
)

// Input is what a job knows before a trial.
type Input struct {
	Plan    *model.Plan // for its Rank and Margin
	Points  []model.Point
	Configs []model.Config // the job's own, on this attempt's fingerprint
	Attempt int

	Count  func(configKey string) model.TrialCount
	Raised func(configKey string) int // trials that the user has asked for; 0 if none
	Cut    func(pointKey string) bool // a user's client stopped part-way through the point; may be nil
	Rivals func() []model.Config      // those of all other jobs; called only for adaptive counts
}

// For gathers the input for one attempt of a job. For on, see [model.State.Configs].
func For(state *model.State, job *model.JobTrack, attempt int, on func(*model.Point) string) Input {
	return Input{
		Plan: state.Plan, Points: job.Points, Configs: state.Configs(job, on), Attempt: attempt,
		Count: job.Count, Raised: job.Raised, Cut: job.Cut,
		Rivals: func() []model.Config {
			return slices.DeleteFunc(state.Results("").Configs, func(c model.Config) bool { return c.JobID == job.ID })
		},
	}
}

// A Step is one trial to run.
type Step struct {
	Point *model.Point
	Probe float64 // the load to try, if Point is a search
}

// Trial returns the job's next trial, or false if it has none left.
func Trial(in Input) (Step, bool) {
	measured := map[string][]model.Config{}
	for _, c := range in.Configs {
		if !c.Replaced {
			measured[c.Point] = append(measured[c.Point], c)
		}
	}
	var adaptive []*model.Point
	for _, p := range lightestFirst(in.Points) {
		configs := measured[p.Key]
		if p.Search != nil {
			if load, ok := in.probe(p.Search, configs); ok {
				return Step{p, load}, true
			}
			continue
		}
		if len(configs) == 0 || p.FreeForm && in.Cut != nil && in.Cut(p.Key) {
			return Step{Point: p}, true
		}
		if slices.ContainsFunc(configs, in.failedHere) {
			continue
		}
		if in.below(configs, func(n model.TrialCount) int { return n.Min }) {
			return Step{Point: p}, true
		}
		if in.below(configs, func(n model.TrialCount) int { return n.Max }) {
			adaptive = append(adaptive, p)
		}
	}
	return in.repeat(adaptive)
}

// lightestFirst leaves the loads that may bring a server down, searches above all, for last.
func lightestFirst(points []model.Point) []*model.Point {
	order := make([]*model.Point, len(points))
	for i := range points {
		order[i] = &points[i]
	}
	top := func(p *model.Point) float64 { return cmp.Or(p.Search, &model.Search{}).High }
	slices.SortStableFunc(order, func(a, b *model.Point) int {
		return cmp.Or(cmp.Compare(top(a), top(b)), cmp.Compare(a.Load.Rate, b.Load.Rate), a.Load.Concurrency-b.Load.Concurrency)
	})
	return order
}

// failedHere reports whether this attempt has had an invalid trial of c. Repeating it would only pick the lucky ones.
func (in Input) failedHere(c model.Config) bool {
	return slices.ContainsFunc(c.Trials, func(t model.Trial) bool { return t.Invalid != "" && t.Attempt == in.Attempt })
}

// below reports whether a point has a config with fewer valid trials than it is due. A user's client may
// report other configs each time that it runs, so one attempt never runs a point more often than that.
func (in Input) below(configs []model.Config, due func(model.TrialCount) int) bool {
	runs := map[int]bool{}
	for i := range configs {
		for _, t := range configs[i].Valid() {
			if t.Attempt == in.Attempt {
				runs[cmp.Or(t.ClientRun, t.Number)] = true
			}
		}
	}
	return slices.ContainsFunc(configs, func(c model.Config) bool {
		return max(len(c.Valid()), len(runs)) < due(in.Count(c.Key))
	})
}
