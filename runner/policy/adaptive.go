package policy

import (
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// Adaptive counts look at trial noise alone. The shift between server starts is left out, since no
// number of trials on this start would lessen it.

const (
	// leastNoise is the share of the mean that noise is taken to be at least. Two trials that agree by luck must not end a config.
	leastNoise = 0.01
	// leaderWidth is the share of the margin that the leader's half-width must come within, since every rival's verdict inherits it.
	leaderWidth = 0.3
	// contenderWidth is the same for a config that may be as good as the leader. Its server is gone
	// when a later job takes the lead, so it must be measured well enough to be set against that one too.
	contenderWidth = 0.6
)

// repeat picks the first of points that more trials would help.
func (in Input) repeat(points []*model.Point) (Step, bool) {
	if len(points) == 0 {
		return Step{}, false
	}
	own := map[string]bool{} // by name, as a row may hold a copy of the config
	for i := range in.Configs {
		own[in.Configs[i].Name] = true
	}
	ranking := rankBy(in.Plan, slices.Concat(in.Configs, in.Rivals()))
	open := map[string]bool{} // by point
	for _, g := range ranking.Groups {
		race := newRace(g, ranking)
		for _, row := range race.rows {
			c := row.Config
			if own[c.Name] && row.Spread.N < in.Count(c.Key).Max && race.needsTrial(row) {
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

// A race is the ranked rows of one group.
type race struct {
	rows   []*rank.Row
	leader *rank.Row // the best with two trials, so that a job's first trial unsettles nobody; nil if none has
	by     model.Metric
	margin float64 // in the metric's unit
}

func newRace(g *rank.Group, ranking *rank.Ranking) race {
	r := race{rows: g.Ranked(), by: ranking.By}
	for _, row := range r.rows {
		if row.Spread.N > 1 {
			r.leader = row
			r.margin = ranking.Margin * row.Value.Value
			break
		}
	}
	return r
}

func withLeastNoise(row *rank.Row) stats.Spread {
	s := row.Spread
	s.SD = max(s.SD, leastNoise*math.Abs(s.Mean))
	return s
}

func (r race) needsTrial(row *rank.Row) bool {
	switch {
	case row.Spread.N < 2:
		return true
	case row == r.leader:
		return withLeastNoise(row).HalfWidth() > leaderWidth*r.margin || r.leaderIsNoisier()
	}
	gap := withLeastNoise(row).Shortfall(withLeastNoise(r.leader), r.by)
	mayBeEitherSide := gap.High > r.margin && gap.Low <= r.margin/2
	isRoughContender := gap.Low <= 0 && withLeastNoise(row).HalfWidth() > contenderWidth*r.margin
	return mayBeEitherSide || isRoughContender || r.unsure(row)
}

func (r race) unsure(row *rank.Row) bool {
	return row.Spread.N > 1 && rank.VerdictOf(row.Spread.Shortfall(r.leader.Spread, r.by), r.margin) == rank.Unsure
}

// leaderIsNoisier reports whether some rival is unsure more through the leader's noise than its own.
func (r race) leaderIsNoisier() bool {
	return slices.ContainsFunc(r.rows, func(row *rank.Row) bool {
		return row != r.leader && r.unsure(row) && withLeastNoise(r.leader).Variance() > withLeastNoise(row).Variance()
	})
}
