package export

import (
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// A report is what the formats for people have in common. Its strings are plain text.
type report struct {
	*rank.Ranking
	Caption  string
	Warnings []string
	Metrics  []model.Metric // shown beside the ranked one
	Notes    []string
}

func newReport(results *model.Results, o rank.Options, metrics ...model.Metric) (*report, error) {
	ranking, err := rank.Rank(results, o)
	if err != nil {
		return nil, err
	}
	r := &report{Ranking: ranking}
	rows := slices.Collect(ranking.Rows())
	some := func(holds func(*rank.Row) bool) bool { return slices.ContainsFunc(rows, holds) }
	for _, m := range metrics {
		if m != o.By && some(func(row *rank.Row) bool { _, ok := row.Config.Pooled.Get(m); return ok }) {
			r.Metrics = append(r.Metrics, m)
		}
	}

	r.Caption = fmt.Sprintf("%s, ranked by %s (%s is better).", model.Plural(len(rows), "config"), o.By, better(o.By))
	if o.Where != "" {
		r.Caption += " Only those where " + o.Where + "."
	}
	if limits := limitsOf(rows); len(limits) > 0 {
		r.Caption += " Limits: " + strings.Join(limits, ", ") + "."
	}
	if ranking.Simulated() {
		r.Warnings = append(r.Warnings, "These figures are simulated. They say nothing about real hardware.")
	}
	if o.All && some(func(row *rank.Row) bool { return len(row.Flags) > 0 }) {
		r.Warnings = append(r.Warnings, "Configs that would be excluded are ranked too. Read their flags before you trust a winner.")
	}
	for _, workload := range ranking.Unmet() {
		r.Warnings = append(r.Warnings, "No config met the limits in "+workload+".")
	}
	if n := len(results.Problems); n > 0 {
		r.Warnings = append(r.Warnings, model.Plural(n, "file")+" could not be read: "+results.Problems[0])
	}

	r.Notes = []string{fmt.Sprintf("Intervals are 95%%, between trials. Against the best, close is at most %s worse, "+
		"behind is worse beyond noise, unsure needs more trials, and single has too few to tell.", rank.Percent(ranking.Margin))}
	if some(func(row *rank.Row) bool { return row.Spread.N > 1 && row.ServerLoads == rank.OneLoad }) {
		r.Notes = append(r.Notes, "Trials that ran on one server load cannot see the shift between loads.")
	}
	if some(func(row *rank.Row) bool { return row.Config.Approximate }) {
		r.Notes = append(r.Notes, "≈ marks a percentile that is the mean of the trials' own, as their samples were not saved.")
	}
	return r, nil
}

func better(m model.Metric) string {
	if m.LowerWins() {
		return "lower"
	}
	return "higher"
}

func limitsOf(rows []*rank.Row) (texts []string) {
	seen := map[model.Limit]bool{}
	for _, row := range rows {
		for _, h := range row.Limits {
			if !seen[h.Limit] {
				seen[h.Limit], texts = true, append(texts, h.Limit.String())
			}
		}
	}
	return texts
}

// figure writes a pooled figure with its unit, or nothing if it is missing.
func figure(row *rank.Row, m model.Metric) string {
	v := row.Pooled(m)
	if !v.Known {
		return ""
	}
	if _, stat, _ := m.Latency(); stat != model.Mean && row.Config.Approximate {
		return "≈" + m.Format(v.Value)
	}
	return m.Format(v.Value)
}

// plusMinus writes the half-width of a row's interval as a share of its value.
func plusMinus(row *rank.Row) string {
	if !row.Interval.Known || row.Value.Value == 0 {
		return ""
	}
	return "±" + rank.Percent(row.Interval.Value.High/row.Value.Value-1)
}

// trialCount writes "3", or "2 of 3" if one is invalid.
func trialCount(row *rank.Row) string {
	if valid, all := len(row.Config.Valid()), len(row.Config.Trials); valid < all {
		return fmt.Sprintf("%d of %d", valid, all)
	}
	return fmt.Sprint(len(row.Config.Trials))
}

// searchesOf says how the searches with a row in the group stand.
func searchesOf(g *rank.Group) (lines []string) {
	seen := map[*rank.SearchState]bool{nil: true}
	for _, row := range g.Rows {
		if !seen[row.Search] {
			seen[row.Search], lines = true, append(lines, row.Search.Job+": "+row.Search.Sentence())
		}
	}
	return lines
}

// headline says who won the group, and whether that is real.
func headline(g *rank.Group) string {
	if best := g.Best(); best != nil {
		return best.Config.Name + " is best" + strings.TrimPrefix(best.Sentence(), "Best")
	}
	return "Every config is excluded."
}
