package policy

import (
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// A sweep may give its count of trials as a range. A config then gets trials beyond the minimum only while they could change its
// verdict. That depends on the margin: how much worse than the leader a config may be, and still count as equally good.
// Only the noise between trials is considered, since more trials on this server start cannot lessen the noise between starts.
//
// Here a row is a config with its place in the ranking. Its Spread has the count (N), mean and standard deviation (SD) of its
// trials' figures, and HalfWidth is half the width of the confidence interval of that mean.

const (
	// leastNoise is a floor on the standard deviation, as a share of the mean. Without it, two trials that agree by chance would
	// end a config's trials.
	leastNoise = 0.01
	// leaderMaxHalfWidth is the share of the margin that the half-width of the leader's confidence interval must come within.
	// It is small, since the leader's noise enters every other config's verdict.
	leaderMaxHalfWidth = 0.3
	// contenderMaxHalfWidth is the same for a config that may be as good as the leader. Its server will have stopped by the time
	// a later job takes the lead, so it must be measured precisely enough to be compared with that job too.
	contenderMaxHalfWidth = 0.6
)

// nextAdaptiveTrial picks the first of points that more trials would help.
func (in Input) nextAdaptiveTrial(points []*model.LoadPoint) (NextTrial, bool) {
	if len(points) == 0 {
		return NextTrial{}, false
	}
	isOwn := map[string]bool{} // this job's configs, by name, as a row may hold a copy of the config
	for i := range in.Configs {
		isOwn[in.Configs[i].Name] = true
	}
	ranking := rankBy(in.Plan, slices.Concat(in.Configs, in.OtherJobsConfigs()))
	needsMore := map[string]bool{} // by the key of a load point
	for _, g := range ranking.Groups {
		standings := newStandings(g, ranking)
		for _, row := range standings.rows {
			c := row.Config
			if isOwn[c.Name] && row.Spread.N < in.TrialsWanted(c.Key).Max && standings.needsTrial(row) {
				needsMore[c.PointKey] = true
			}
		}
	}
	for _, p := range points {
		if needsMore[p.Key] {
			return NextTrial{Point: p}, true
		}
	}
	return NextTrial{}, false
}

// standings are the ranked rows of one group, with their leader.
type standings struct {
	rows   []*rank.Row
	leader *rank.Row // the best with two trials, so that one noisy first trial does not cause more trials of the others; nil if none has
	by     model.Metric
	margin float64 // in the metric's unit
}

func newStandings(g *rank.Group, ranking *rank.Ranking) standings {
	s := standings{rows: g.Ranked(), by: ranking.By}
	for _, row := range s.rows {
		if row.Spread.N > 1 {
			s.leader = row
			s.margin = ranking.Margin * row.Value.Value
			break
		}
	}
	return s
}

// withLeastNoise returns the spread of a row's trials, with the floor of leastNoise applied.
func withLeastNoise(row *rank.Row) stats.TrialSpread {
	s := row.Spread
	s.SD = max(s.SD, leastNoise*math.Abs(s.Mean))
	return s
}

// needsTrial reports whether a row is still measured too imprecisely for its verdict.
func (s standings) needsTrial(row *rank.Row) bool {
	switch {
	case row.Spread.N < 2:
		return true
	case row == s.leader:
		return withLeastNoise(row).HalfWidth() > leaderMaxHalfWidth*s.margin || s.leaderIsNoisier()
	}
	// gap is the interval of how much worse the row is than the leader.
	gap := withLeastNoise(row).Shortfall(withLeastNoise(s.leader), s.by)
	mayBeBeyondMargin := gap.High > s.margin
	mayBeWellWithinMargin := gap.Low <= s.margin/2
	isImpreciseContender := gap.Low <= 0 && withLeastNoise(row).HalfWidth() > contenderMaxHalfWidth*s.margin
	return (mayBeBeyondMargin && mayBeWellWithinMargin) || isImpreciseContender || s.unsure(row)
}

// unsure reports whether the row's trials leave it open if the row is within the margin of the leader.
func (s standings) unsure(row *rank.Row) bool {
	return row.Spread.N > 1 && rank.VerdictOf(row.Spread.Shortfall(s.leader.Spread, s.by), s.margin) == rank.Unsure
}

// leaderIsNoisier reports whether some other row has the verdict "unsure" more through the leader's noise than through its own.
func (s standings) leaderIsNoisier() bool {
	return slices.ContainsFunc(s.rows, func(row *rank.Row) bool {
		return row != s.leader && s.unsure(row) && withLeastNoise(s.leader).Variance() > withLeastNoise(row).Variance()
	})
}
