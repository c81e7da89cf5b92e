package policy

import (
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

const (
	leastNoise  = 0.01 // of the mean: two trials that agree by luck must not end a config
	leaderWidth = 0.3  // of the margin: the leader's half-width, which every rival's verdict inherits
)

// repeat picks the first of points whose verdict is still open.
func (in Input) repeat(points []*model.Point) (Step, bool) {
	if len(points) == 0 {
		return Step{}, false
	}
	configs := slices.Concat(in.Configs, in.Rivals())
	own := map[string]bool{} // by name, as a row may hold a copy
	for i := range in.Configs {
		own[in.Configs[i].Name] = true
	}
	open := map[string]bool{}
	for _, race := range races(in.Plan, configs) {
		for _, row := range race.rows {
			if c := row.Config; own[c.Name] && row.Spread.N < in.Count(c.Key).Max && race.open(row) {
				open[c.Point] = true
			}
		}
	}
	for _, p := range points {
		if open[p.Key] {
			return Step{Point: p}, true
		}
	}
	return Step{}, false
}

// Reload returns the ids of the jobs whose verdict would gain from loading their server again: those with
// an unsure config, and the leader's if it adds most of such a rival's variance. Configs are the whole run's.
// The caller waits until every job has started, and reloads a job that succeeded, at most once.
func Reload(plan *model.Plan, configs []model.Config) (jobIDs []string) {
	if plan.Trials.Min >= plan.Trials.Max {
		return nil
	}
	for _, race := range races(plan, configs) {
		for _, row := range race.rows {
			due := row == race.leader && race.leaderBlurs() || row != race.leader && race.unsure(row)
			if due && row.Config.Search == nil && row.Spread.N < plan.Trials.Max {
				jobIDs = append(jobIDs, row.Config.JobID)
			}
		}
	}
	slices.Sort(jobIDs)
	return slices.Compact(jobIDs)
}

// A race is the ranked rows of one group.
type race struct {
	rows   []*rank.Row
	leader *rank.Row // the best with two trials, so that a job's first trial unsettles nobody; nil if none has
	by     model.Metric
	margin float64 // in the metric's unit
}

func races(plan *model.Plan, configs []model.Config) (all []race) {
	ranking, _ := rank.Rank(&model.Results{Configs: configs, Margin: plan.Margin}, rank.Options{By: plan.Rank}) // only a filter can fail
	for _, g := range ranking.Groups {
		r := race{by: plan.Rank}
		for _, row := range g.Rows {
			if row.Verdict == rank.Excluded {
				break
			}
			if r.rows = append(r.rows, row); r.leader == nil && row.Spread.N > 1 {
				r.leader, r.margin = row, ranking.Margin*row.Value.Value
			}
		}
		all = append(all, r)
	}
	return all
}

func floored(row *rank.Row) stats.Spread {
	s := row.Spread
	s.SD = max(s.SD, leastNoise*math.Abs(s.Mean))
	return s
}

func (r race) open(row *rank.Row) bool {
	switch {
	case row.Spread.N < 2:
		return true
	case row == r.leader:
		return floored(row).HalfWidth() > leaderWidth*r.margin || r.leaderBlurs()
	}
	gap := floored(row).Shortfall(floored(r.leader), r.by)
	return r.unsure(row) || gap.High > r.margin && gap.Low <= r.margin/2
}

func (r race) unsure(row *rank.Row) bool {
	return row.Spread.N > 1 && rank.VerdictOf(row.Spread.Shortfall(r.leader.Spread, r.by), r.margin) == rank.Unsure
}

// leaderBlurs reports whether some rival is unsure more through the leader's noise than its own.
func (r race) leaderBlurs() bool {
	return slices.ContainsFunc(r.rows, func(row *rank.Row) bool {
		return row != r.leader && r.unsure(row) && floored(r.leader).Variance() > floored(row).Variance()
	})
}
