package policy

import (
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// With an adaptive count of trials, a config gets trials beyond the minimum only while they could change its verdict.
// Verdicts depend on the margin: how much worse than the leader a config may be, and still count as equally good.
// Only trial noise is considered, since no number of trials on this server start would lessen the noise between starts.

const (
	// leastNoise is a floor on the standard deviation, as a share of the mean, so that two trials that agree by chance do not stop a config's trials.
	leastNoise = 0.01
	// leaderWidth is the share of the margin that the half-width of the leader's confidence interval must come within.
	// It is small, since the leader's noise enters every other config's verdict.
	leaderWidth = 0.3
	// contenderWidth is the same for a config that may be as good as the leader. Its server will have stopped by the time
	// a later job takes the lead, so it must be measured precisely enough to be compared with that job too.
	contenderWidth = 0.6
)

// nextAdaptiveTrial picks the first of points that more trials would help.
func (in Input) nextAdaptiveTrial(points []*model.LoadPoint) (NextTrial, bool) {
	if len(points) == 0 {
		return NextTrial{}, false
	}
	own := map[string]bool{} // this job's configs, by name, as a row may hold a copy of the config
	for i := range in.Configs {
		own[in.Configs[i].Name] = true
	}
	ranking := rankBy(in.Plan, slices.Concat(in.Configs, in.Rivals())) // Rivals are the other jobs' configs
	needsMore := map[string]bool{}                                     // by point
	for _, g := range ranking.Groups {
		standings := newStandings(g, ranking)
		for _, row := range standings.rows {
			c := row.Config
			// A row's Spread has the count (N), mean and standard deviation of its trials' figures.
			if own[c.Name] && row.Spread.N < in.TrialsWanted(c.Key).Max && standings.needsTrial(row) {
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
	r := standings{rows: g.Ranked(), by: ranking.By}
	for _, row := range r.rows {
		if row.Spread.N > 1 {
			r.leader = row
			r.margin = ranking.Margin * row.Value.Value
			break
		}
	}
	return r
}

// withLeastNoise returns the spread of a row's trials, with the floor of leastNoise applied.
func withLeastNoise(row *rank.Row) stats.TrialSpread {
	s := row.Spread
	s.SD = max(s.SD, leastNoise*math.Abs(s.Mean))
	return s
}

// needsTrial reports whether a row is still measured too imprecisely for its verdict.
func (r standings) needsTrial(row *rank.Row) bool {
	switch {
	case row.Spread.N < 2:
		return true
	case row == r.leader:
		return withLeastNoise(row).HalfWidth() > leaderWidth*r.margin || r.leaderIsNoisier()
	}
	// gap is the interval of how much worse the row is than the leader.
	gap := withLeastNoise(row).Shortfall(withLeastNoise(r.leader), r.by)
	// The row may be worse by more than the margin, or by at most half of it.
	mayBeEitherSide := gap.High > r.margin && gap.Low <= r.margin/2
	isImpreciseContender := gap.Low <= 0 && withLeastNoise(row).HalfWidth() > contenderWidth*r.margin
	return mayBeEitherSide || isImpreciseContender || r.unsure(row)
}

func (r standings) unsure(row *rank.Row) bool {
	return row.Spread.N > 1 && rank.VerdictOf(row.Spread.Shortfall(r.leader.Spread, r.by), r.margin) == rank.Unsure
}

// leaderIsNoisier reports whether some other row has the verdict "unsure" more through the leader's noise than through its own.
func (r standings) leaderIsNoisier() bool {
	return slices.ContainsFunc(r.rows, func(row *rank.Row) bool {
		return row != r.leader && r.unsure(row) && withLeastNoise(r.leader).Variance() > withLeastNoise(row).Variance()
	})
}
