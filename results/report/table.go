package report

import (
	"slices"
	"strings"
	"sync"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/grid"
	"sweeptui/results/rank"
)

// A Table ranks configs that can be compared, with a row for each: the configs of one workload and, when ranking by a latency, of
// one load. It has no empty column.
type Table struct {
	*rank.Group
	By     model.Metric // the metric that is ranked by
	Margin float64      // how much worse than the best still counts as close, as a fraction
	Limits []model.Limit

	// Metrics are the columns beside the ranked metric, the most important first: a narrow view drops them from the end.
	// The first LimitedMetrics of them have a limit.
	Metrics        []model.Metric
	LimitedMetrics int

	Bars Scale // of the bars that show the confidence intervals

	axes     func() []grid.Axis // the settings that vary among the rows
	settings func() Settings    // the columns of settings that can replace long config names
}

// usualMetrics are shown beside the ranked metric if some config has them.
var usualMetrics = []model.Metric{
	model.TTFT.At(model.Mean), model.TPOT.At(model.Mean), model.CostPerMOutput, model.OutputTPS,
	model.E2E.At(model.Mean), model.OutputTPSPerGPU, model.UserTPS,
}

// conversationMetrics come before usualMetrics if the load consists of conversations: the TTFT of first turns and of later ones,
// and the prefix cache's hit rate beside the best possible one.
var conversationMetrics = []model.Metric{
	model.FirstTTFT.At(model.Mean), model.LaterTTFT.At(model.Mean), model.CacheHitRate, model.IdealHitRate,
}

func newTable(g *rank.Group, ranking *rank.Ranking) *Table {
	t := &Table{Group: g, By: ranking.By, Margin: ranking.Margin, Bars: barScale(g, ranking.By)}
	for _, row := range g.Rows {
		for _, h := range row.Limits {
			t.Limits = appendUnique(t.Limits, h.Limit)
		}
	}
	for _, limit := range t.Limits {
		if limit.Class == "" { // a limit on all requests
			t.addMetric(limit.Metric)
		}
	}
	t.LimitedMetrics = len(t.Metrics)
	if t.Has(model.IdealHitRate) { // only conversations have this metric
		for _, m := range conversationMetrics {
			t.addMetric(m)
		}
	}
	for _, m := range usualMetrics {
		t.addMetric(m)
	}
	// These take a pass over every setting of every row, which not all views need.
	t.axes = sync.OnceValue(func() []grid.Axis { return grid.Axes(configsOf(g.Rows)) })
	t.settings = sync.OnceValue(t.findSettings)
	return t
}

func configsOf(rows []*rank.Row) []*model.Config {
	configs := make([]*model.Config, len(rows))
	for i, row := range rows {
		configs[i] = row.Config
	}
	return configs
}

func (t *Table) addMetric(m model.Metric) {
	if m != t.By && t.Has(m) {
		t.Metrics = appendUnique(t.Metrics, m)
	}
}

// PageMetrics returns the first of Metrics, as many as fit in an HTML or markdown table.
func (t *Table) PageMetrics() []model.Metric {
	const most = 6
	return t.Metrics[:min(len(t.Metrics), max(most, t.LimitedMetrics))]
}

// Top returns the first n rows, or all if n is 0.
func (t *Table) Top(n int) []*rank.Row {
	if n == 0 {
		return t.Rows
	}
	return t.Rows[:min(n, len(t.Rows))]
}

// Beyond says how many rows [Table.Top] leaves out. It is empty if there are none.
func (t *Table) Beyond(n int) string {
	rest := len(t.Rows) - len(t.Top(n))
	if rest == 0 {
		return ""
	}
	return "And " + display.Plural(rest, "more config") + "."
}

// AnyCell reports whether a column has something to show for some of the rows.
func AnyCell[T any](rows []T, cell func(T) string) bool {
	return slices.ContainsFunc(rows, func(row T) bool { return cell(row) != "" })
}

// Has reports whether some row has a figure for m.
func (t *Table) Has(m model.Metric) bool {
	return slices.ContainsFunc(t.Rows, func(row *rank.Row) bool { return row.Pooled(m).Known })
}

// HasIntervals reports whether some row has a confidence interval.
func (t *Table) HasIntervals() bool {
	return slices.ContainsFunc(t.Rows, func(row *rank.Row) bool { return row.Interval.Known })
}

// ShowsAveraged reports whether the ranked metric, or one of others, is for some row a mean of the trials' percentiles. A view then
// needs the footnote [AveragedNote].
func (t *Table) ShowsAveraged(others []model.Metric) bool {
	for _, m := range append([]model.Metric{t.By}, others...) {
		if slices.ContainsFunc(t.Rows, func(row *rank.Row) bool { return IsAveragedPercentile(row, m) }) {
			return true
		}
	}
	return false
}

// Headline says who won, and whether the lead is beyond noise.
func (t *Table) Headline() string {
	best := t.Best()
	if best == nil {
		return "Every config is excluded."
	}
	return best.Config.Name + ": " + best.Sentence()
}

// Searches returns a sentence on the progress or result of each search that has a row in the table.
func (t *Table) Searches() []string {
	var sentences []string
	seen := map[*rank.SearchState]bool{}
	for _, row := range t.Rows {
		if row.Search != nil && !seen[row.Search] {
			seen[row.Search] = true
			sentences = append(sentences, SearchSentence(row.Search))
		}
	}
	return sentences
}

// SearchSentence gives a search's progress or result, prefixed with its job's name.
func SearchSentence(s *rank.SearchState) string { return s.Job + ": " + s.Sentence() }

// MetricTitle is a metric's name, shortened for the head of a narrow column.
func MetricTitle(m model.Metric) string {
	return shortTitles.Replace(m.String())
}

var shortTitles = strings.NewReplacer("_tps_per_gpu", "/GPU", "cost_per_m_output", "cost/M out", "cost_per_m_total", "cost/M all")
