package report

import (
	"fmt"
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// bestValueWarnings warns where a setting's best value on average is misleading: because of an interaction with another setting, the
// winning config has a different value. It warns only if every config with the recommended value trails the winner by more than
// r.Margin, the relative difference that still counts as a tie. e is the analysis of which settings matter.
func (r *Ranking) bestValueWarnings(e *Explanation) (notes []string) {
	if len(r.Tables) != 1 || r.Tables[0].Best() == nil {
		return nil
	}
	table := r.Tables[0]
	winner := table.Best()
	for _, effect := range e.Effects {
		others := partners(effect.Param, e.analysis) // the settings that interact with this one
		bestValue := effect.BestText
		if bestValue == "" || len(others) == 0 {
			continue
		}
		valueOf := func(row *rank.Row) string { return ValueLabel(row.Config.Params.Get(effect.Param)) }
		i := slices.IndexFunc(table.Rows, func(row *rank.Row) bool { return row.Rank > 0 && valueOf(row) == bestValue })
		if i >= 0 && math.Abs(table.Rows[i].Value.Value-winner.Value.Value) > r.Margin*winner.Value.Value {
			notes = append(notes, fmt.Sprintf("%s %s is best only on average, as it depends on %s: the best config has %s %s and %s, and none with %s does better than %s.",
				effect.Param, bestValue, listOf(others), effect.Param, valueOf(winner), Figure(winner, r.By), bestValue, Figure(table.Rows[i], r.By)))
		}
	}
	return notes
}

// failureCausedBy returns a sentence about a config that failed, was overloaded or had errors, although a config that differs only
// in the setting param is fine. leftOut holds the configs that the analysis of settings had no usable figure for; without this
// sentence, the analysis would report that param has no effect.
func failureCausedBy(param string, leftOut []*rank.Row) string {
	const mostTried = 20 // each failed config costs a pass over all configs of its table
	tried := 0
	for _, row := range leftOut {
		failed := row.Config.Ended != nil && row.Config.Ended.State == model.Failed
		if !failed && !row.Has(rank.FlagOverloaded) && !row.Has(rank.FlagErrors) {
			continue
		}
		for _, other := range row.Group.Rows {
			if other.Rank > 0 && differOnlyIn(param, row.Config.Params, other.Config.Params) {
				return fmt.Sprintf("But with %s %s, %s is left out (%s), while with %s it ranks.", param, ValueLabel(row.Config.Params.Get(param)),
					row.Config.Name, VerdictBadge(row).Text, ValueLabel(other.Config.Params.Get(param)))
			}
		}
		tried++
		if tried == mostTried {
			break
		}
	}
	return ""
}

// differOnlyIn reports whether a and b differ in param, and in no other setting.
func differOnlyIn(param string, a, b model.Params) bool {
	return slices.EqualFunc(a, b, func(x, y model.Param) bool {
		differs, mustDiffer := x.Value != y.Value, x.Name == param
		return x.Name == y.Name && differs == mustDiffer
	}) && a.Get(param) != b.Get(param)
}
