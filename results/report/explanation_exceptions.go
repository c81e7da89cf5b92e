package report

import (
	"fmt"
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// bestValueWarnings warns of each setting whose value that is best on average is not the best config's, because it interacts with
// another setting.
func (r *Ranking) bestValueWarnings(e *Explanation) (notes []string) {
	if len(r.Tables) != 1 || r.Tables[0].Best() == nil {
		return nil
	}
	table := r.Tables[0]
	winner := table.Best()
	for _, effect := range e.Effects {
		others := partners(effect.Param, e.analysis)
		if effect.BestText == "" || len(others) == 0 {
			continue
		}
		valueOf := func(row *rank.Row) string { return ValueLabel(row.Config.Params.Get(effect.Param)) }
		i := slices.IndexFunc(table.Rows, func(row *rank.Row) bool { return row.Rank > 0 && valueOf(row) == effect.BestText })
		if i >= 0 && math.Abs(table.Rows[i].Value.Value-winner.Value.Value) > r.Margin*winner.Value.Value {
			notes = append(notes, fmt.Sprintf("%s %s is best only on average, as it depends on %s: the best config has %s %s and %s, and none with %s does better than %s.",
				effect.Param, effect.BestText, listOf(others), effect.Param, valueOf(winner), Figure(winner, r.By), effect.BestText, Figure(table.Rows[i], r.By)))
		}
	}
	return notes
}

// failureCausedBy returns a sentence about a config that failed, was overloaded or had errors, while a config that differs only in
// param ranks. The analysis has no figure for the failed config, and would otherwise report that param has no effect.
func failureCausedBy(param string, leftOut []*rank.Row) string {
	const mostTried = 20 // as each takes a pass over its table
	tried := 0
	for _, row := range leftOut {
		failed := row.Config.Ended != nil && row.Config.Ended.State == model.Failed
		if !failed && !row.Has(rank.FlagOverloaded) && !row.Has(rank.FlagErrors) {
			continue
		}
		for _, other := range row.Group.Rows {
			if other.Rank > 0 && differOnlyIn(param, row.Config.Params, other.Config.Params) {
				return fmt.Sprintf("But with %s %s, %s is left out (%s), while with %s it ranks.", param, ValueLabel(row.Config.Params.Get(param)),
					row.Config.Name, VerdictBadge(row).Word, ValueLabel(other.Config.Params.Get(param)))
			}
		}
		tried++
		if tried == mostTried {
			break
		}
	}
	return ""
}

func differOnlyIn(param string, a, b model.Params) bool {
	return slices.EqualFunc(a, b, func(x, y model.Param) bool {
		return x.Name == y.Name && (x.Value != y.Value) == (x.Name == param)
	}) && a.Get(param) != b.Get(param)
}
