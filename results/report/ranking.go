package report

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/grid"
	"sweeptui/results/rank"
)

// A Ranking is a [rank.Ranking] laid out in tables, with a row for each config. It is immutable, so any goroutine may read it.
type Ranking struct {
	*rank.Ranking
	Results *model.Results
	Options rank.Options
	Tables  []*Table // one for each of Groups, the sets of configs that can be compared

	Limits []model.Limit // every limit that applies to some row

	axes func() []grid.Axis // the settings that vary over all tables
}

// NewRanking ranks results. It fails only if the filter o.Where is invalid.
func NewRanking(results *model.Results, o rank.Options) (*Ranking, error) {
	ranked, err := rank.Rank(results, o)
	if err != nil {
		return nil, err
	}
	r := &Ranking{Ranking: ranked, Results: results, Options: o}
	r.axes = sync.OnceValue(func() []grid.Axis { return grid.Axes(configsOf(slices.Collect(r.Rows()))) })
	for _, g := range ranked.Groups {
		table := newTable(g, ranked)
		r.Tables = append(r.Tables, table)
		r.Limits = appendUnique(r.Limits, table.Limits...)
	}
	return r, nil
}

// appendUnique appends the items that the list does not have yet.
func appendUnique[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (r *Ranking) anyRow(matches func(*rank.Row) bool) bool {
	for row := range r.Rows() {
		if matches(row) {
			return true
		}
	}
	return false
}

// Caption says what was ranked, and how.
func (r *Ranking) Caption() string {
	configs := 0
	for _, g := range r.Groups {
		configs += len(g.Rows)
	}
	caption := fmt.Sprintf("%s, ranked by %s (%s).", display.Plural(configs, "config"), r.By, Direction(r.By))
	if r.Options.Where != "" {
		caption += " Only those where " + r.Options.Where + "."
	}
	if len(r.Limits) > 0 {
		caption += " Limits: " + LimitsText(r.Limits) + "."
	}
	return caption
}

// LimitsText lists limits as a user would type them.
func LimitsText(limits []model.Limit) string {
	texts := make([]string, len(limits))
	for i, limit := range limits {
		texts[i] = limit.String()
	}
	return strings.Join(texts, ", ")
}

// Warnings are what a reader must know before trusting the tables.
func (r *Ranking) Warnings() []string {
	var warnings []string
	if r.Simulated() {
		warnings = append(warnings, SimulatedNote)
	}
	// r.All means that even the rows whose flags would exclude them are ranked.
	if r.All && r.anyRow(func(row *rank.Row) bool { return len(row.Flags) > 0 }) {
		warnings = append(warnings, "Configs that would be excluded are ranked too. Read their flags before you trust a winner.")
	}
	for _, workload := range r.Unmet() {
		if workload == "" {
			warnings = append(warnings, "No config met the limits.")
		} else {
			warnings = append(warnings, "No config met the limits in "+workload+".")
		}
	}
	if note := r.CoverageNote(); note != "" { // tuning left rows of the matrix untried
		warnings = append(warnings, note)
	}
	if problems := r.Results.Problems; len(problems) > 0 {
		warnings = append(warnings, "Not everything could be read: "+SomeOf(problems, 1))
	}
	return warnings
}

// Notes say how to read the tables.
func (r *Ranking) Notes() []string {
	notes := []string{fmt.Sprintf("Intervals are 95%%. Against the best, close is at most %s worse, "+
		"behind is worse beyond noise, unsure needs another server start, and single has too few to tell.", rank.Percent(r.Margin))}
	// If any row was compared with the best, say how much the metric varies from one server start to the next.
	if r.anyRow(func(row *rank.Row) bool { return row.Shortfall.Known }) {
		notes = append(notes, r.ShiftSentence())
	}
	// Where samples were not saved, a percentile is only the mean of the trials' own, which needs a footnote.
	if slices.ContainsFunc(r.Tables, func(t *Table) bool { return t.ShowsAveraged(t.Metrics) }) {
		notes = append(notes, AveragedNote)
	}
	if provenance := MeasuredOn(r.Results); provenance != "" {
		notes = append(notes, provenance)
	}
	return notes
}

// PlottedLatency is the metric that latency charts show: the ranked metric if that is a latency, else the first latency with a
// limit, else mean TTFT. Tokens/s per user counts as TPOT.
func (r *Ranking) PlottedLatency() model.Metric {
	candidates := []model.Metric{r.By}
	for _, limit := range r.Limits {
		candidates = append(candidates, limit.Metric)
	}
	for _, m := range candidates {
		if m.IsLatency() {
			return m
		}
		if m == model.UserTPS {
			return model.TPOT.At(model.Mean)
		}
	}
	return model.TTFT.At(model.Mean)
}
