package report

import (
	"fmt"
	"math"
	"strings"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// AveragedNote explains the ≈ that [Figure] may put before a percentile.
const AveragedNote = "≈ marks a percentile that is the mean of the trials' own, as their samples were not saved."

// Figure formats one metric of a row (a config in a ranking), pooled over its trials, with the unit. It is empty if the config lacks
// the metric, or the row is nil.
func Figure(row *rank.Row, m model.Metric) string {
	if row == nil {
		return ""
	}
	v := row.Pooled(m)
	if !v.Known {
		return ""
	}
	if IsAveragedPercentile(row, m) {
		return "≈" + m.Format(v.Value)
	}
	return m.Format(v.Value)
}

// IsAveragedPercentile reports whether a row's figure is a mean of the trials' percentiles, and not a percentile of all requests.
func IsAveragedPercentile(row *rank.Row, m model.Metric) bool {
	_, stat, isLatency := m.Latency()
	return isLatency && stat != model.Mean && row.Config.Approximate && row.Pooled(m).Known
}

// TrialFigure writes a figure of one trial with its unit. It is empty if the figure is missing.
func TrialFigure(trial *model.Trial, m model.Metric) string {
	if v, ok := trial.Metrics.Get(m); ok {
		return m.Format(v)
	}
	return ""
}

// PlusMinus formats half the width of a row's confidence interval, relative to the row's value: "±2.1%".
func PlusMinus(row *rank.Row) string {
	if !row.Interval.Known || row.Value.Value == 0 {
		return ""
	}
	halfWidth := (row.Interval.Value.High - row.Interval.Value.Low) / 2
	return "±" + rank.Percent(halfWidth/row.Value.Value)
}

// RankText formats a row's rank. It is empty for a row that is excluded from the ranking.
func RankText(row *rank.Row) string {
	if row.Rank == 0 {
		return ""
	}
	return fmt.Sprint(row.Rank)
}

// TrialCount writes "3", or "2 of 3" if a trial is invalid.
func TrialCount(row *rank.Row) string {
	valid, all := row.ValidTrials(), len(row.Config.Trials)
	if valid < all {
		return fmt.Sprintf("%d of %d", valid, all)
	}
	return fmt.Sprint(all)
}

// VersusBest writes how far a ranked row's value lies from the best: "+12%". It is empty for the best itself.
func VersusBest(row *rank.Row) string {
	if row.Rank < 2 {
		return ""
	}
	return Signed(row.Value.Value/row.Group.Best().Value.Value - 1)
}

// Signed formats a relative change as a percentage: 0.12 is "+12%". It is empty for a change from zero, which has no percentage.
func Signed(share float64) string {
	if math.IsNaN(share) || math.IsInf(share, 0) {
		return ""
	}
	return rank.Signed(share)
}

// Headroom formats how far a row stays within its tightest limit, as a percentage of that limit; a miss is negative. The text is
// empty if there are no limits.
func Headroom(row *rank.Row) Badge {
	least := math.Inf(1)
	for _, h := range row.Limits {
		least = min(least, h.Share.Or(least))
	}
	badge := Badge{Text: strings.TrimPrefix(Signed(least), "+")}
	if least < 0 {
		badge.Tone = Bad
	}
	return badge
}

// MissesLimitOn reports whether a row misses a limit on m. Limits on a single request class do not count.
func MissesLimitOn(row *rank.Row, m model.Metric) bool {
	for _, h := range row.Limits {
		if h.Limit.Metric == m && h.Limit.Class == "" && !h.Met {
			return true
		}
	}
	return false
}
