package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// Evidence lists the facts behind the verdict of a row (a config in a ranking), one sentence in each Badge (a symbol, a text and
// a colour). It starts with the row's flags, such as overload. by is the metric that is ranked by.
func Evidence(row *rank.Row, by model.Metric) []Badge {
	var lines []Badge
	for _, flag := range row.Flags {
		if !flag.Excludes || row.Rank > 0 { // the verdict's sentence already says why a row is excluded
			lines = append(lines, Badge{"!", flag.Reason, Warning})
		}
	}
	lines = append(lines, Diagnosis(row))
	if row.Search != nil {
		lines = append(lines, Badge{Text: row.Search.Sentence()})
	}
	for _, h := range row.Limits {
		lines = append(lines, limitBadge(row, h))
	}
	if row.Interval.Known {
		interval := row.Interval.Value
		lines = append(lines, Badge{Text: fmt.Sprintf("%s is %s; 95%% interval %s to %s over %d trials.",
			by, Figure(row, by), by.Format(max(interval.Low, 0)), by.Format(interval.High), row.Spread.N)})
	}
	lines = append(lines, Badge{Text: loadFacts(row)})
	if cost := CostText(row); cost != "" {
		lines = append(lines, Badge{Text: "Costs " + cost + "."})
	}
	for _, caveat := range caveats(row) {
		lines = append(lines, Badge{Text: caveat, Tone: Faint})
	}
	return withText(lines)
}

// limitBadge says whether a row meets one limit, and by how much. h.Share is the distance from the limit, negative for a miss.
func limitBadge(row *rank.Row, h rank.Headroom) Badge {
	limit := h.Limit.String() + ": "
	if h.Unproven != "" { // why the limit is not met, although the figure is within it
		return Badge{"✗", h.Unproven, Warning}
	}
	if !h.Value.Known && h.Met {
		return Badge{"✓", limit + "met, since the whole reply was quick enough", Good}
	}
	if !h.Value.Known {
		return Badge{"✗", limit + "no such figure", Bad}
	}
	figure := LimitFigure(row, h)
	if h.Met {
		return Badge{"✓", limit + figure + ", " + rank.Percent(h.Share.Value) + " headroom", Good}
	}
	if -h.Share.Value < 0.01 { // rounding could hide the miss
		return Badge{"✗", limit + h.Figure() + ", missed by under 1%", Bad}
	}
	return Badge{"✗", limit + figure + ", missed by " + rank.Percent(-h.Share.Value), Bad}
}

// loadFacts lists a row's load, request rates, GPUs and accuracy (eval) score on one line.
func loadFacts(row *rank.Row) string {
	c := row.Config
	var facts []string
	switch {
	case c.Breakdown.HasTurns() && c.Rate > 0:
		facts = append(facts, model.Figure(c.Rate)+" new conversations/s")
	case c.Breakdown.HasTurns() && c.Concurrency > 0:
		facts = append(facts, display.Plural(c.Concurrency, "user"))
	case c.Concurrency > 0:
		facts = append(facts, fmt.Sprintf("concurrency %d", c.Concurrency))
	}
	if row.Offered.Known {
		facts = append(facts, "offered "+model.RPS.Format(row.Offered.Value))
	}
	if row.Served.Known {
		facts = append(facts, "served "+model.RPS.Format(row.Served.Value))
	}
	if c.GPUs > 0 {
		facts = append(facts, display.Plural(c.GPUs, "GPU"))
	}
	if c.Eval != nil && c.Eval.Score.Known {
		facts = append(facts, fmt.Sprintf("eval score %.4g", c.Eval.Score.Value))
	}
	return Join(facts...)
}

// caveats says what weakens a row's figures: few server starts, averaged percentiles, or trials that were not counted.
func caveats(row *rank.Row) (sentences []string) {
	if row.Spread.N > 1 { // several trials
		sentences = append(sentences, row.StartsSentence())
	}
	if row.Config.Approximate {
		sentences = append(sentences, AveragedNote)
	}
	if n := len(row.Config.Superseded); n > 0 {
		sentences = append(sentences, display.Plural(n, "earlier trial")+" ran on other hardware, software or inputs; kept, but not counted.")
	}
	return sentences
}

// A Section is text under a heading.
type Section struct{ Heading, Text string }

// Provenance lists a config's server command and settings and, if it was imported rather than run, the files it was read from.
func Provenance(c *model.Config) []Section {
	var sections []Section
	if c.Command != "" {
		sections = append(sections, Section{"command", Recipe(c)})
	}
	var settings []string
	for _, p := range c.Params {
		settings = append(settings, p.Name+"="+cmp.Or(p.Value.String(), "null"))
	}
	if len(settings) > 0 {
		sections = append(sections, Section{"settings", strings.Join(settings, "  ")})
	}
	if c.JobID != "" {
		return sections
	}
	var files []string
	for i := range c.Trials {
		files = append(files, cmp.Or(c.Trials[i].File, c.Source))
	}
	return append(sections, Section{"read from", strings.Join(slices.Compact(files), "\n")})
}

// LimitOn returns the threshold of a row's limit on m, or else on another statistic of the same latency. It is NaN if there is none.
func LimitOn(row *rank.Row, m model.Metric) float64 {
	threshold := math.NaN()
	wanted, _, _ := m.Latency()
	for _, h := range row.Limits {
		latency, _, isLatency := h.Limit.Metric.Latency()
		if isLatency && latency == wanted && h.Limit.Class == "" && (math.IsNaN(threshold) || h.Limit.Metric == m) {
			threshold = h.Limit.BoundWithTolerance() // the bound, loosened by its tolerance
		}
	}
	return threshold
}

// ByArrival returns the values of a trial's sparkline for one latency: medians of groups of requests, in the order in which the
// requests arrived. A gap is NaN.
func ByArrival(sparkline model.Sparkline, latency model.Latency) []float64 {
	points := sparkline.Of(latency)
	values := make([]float64, len(points))
	for i, v := range points {
		values[i] = float64(v)
		if v <= 0 {
			values[i] = math.NaN()
		}
	}
	return values
}

// TrialByArrival is [ByArrival] for a trial. A trial without a sparkline gives a single value, its mean.
func TrialByArrival(trial *model.Trial, latency model.Latency) []float64 {
	values := ByArrival(trial.Sparkline, latency)
	if mean, ok := trial.Metrics.Get(latency.At(model.Mean)); ok && len(values) == 0 {
		return []float64{mean}
	}
	return values
}

// RequestLatencies reads the latency of every request that counts towards a config's figures, and sorts them. It returns nil if some
// trial saved only a summary, and no samples.
func RequestLatencies(c *model.Config, latency model.Latency) ([]float64, error) {
	var values []float64
	for _, trial := range c.Valid() {
		if trial.Recording == nil {
			return nil, nil
		}
		recording, err := trial.Recording()
		if err != nil {
			return nil, err
		}
		for _, sample := range stats.CountedSamples(trial, recording) {
			if v, ok := sample.Latency(latency); ok {
				values = append(values, v)
			}
		}
	}
	slices.Sort(values)
	return values, nil
}

// OutsideSteadyWindow returns a mask for the values of [ByArrival]: 1 during ramp-up and drain, which the figures leave out, and otherwise 0.
func OutsideSteadyWindow(sparkline model.Sparkline, latency model.Latency) []float64 {
	values := make([]float64, len(sparkline.Of(latency)))
	for i := range values {
		if i < sparkline.RampUp || i >= len(values)-sparkline.Drain {
			values[i] = 1
		}
	}
	return values
}

// RowLabels returns the names, or columns of settings, that label the configs in a view that lists all tables under one header.
func (r *Ranking) RowLabels() RowLabels {
	return newRowLabels(configsOf(slices.Collect(r.Rows())), r.axes)
}

// ShortNames abbreviates the long names of all tables.
func (r *Ranking) ShortNames() ShortNames { return newShortNames(configsOf(slices.Collect(r.Rows()))) }

// SideMetrics returns the metrics shown beside the ranked metric in any of the tables. Metrics with a limit come first, and limited
// is their count.
func (r *Ranking) SideMetrics() (metrics []model.Metric, limited int) {
	for _, t := range r.Tables {
		metrics = appendUnique(metrics, t.Metrics[:t.LimitedMetrics]...)
	}
	limited = len(metrics)
	for _, t := range r.Tables {
		metrics = appendUnique(metrics, t.Metrics...)
	}
	return metrics, limited
}

// MetricChoices lists the metrics that results can be ranked by: those that some config has measured or, before anything is
// measured, all of them. Goodput is always listed, since it can be computed from samples.
func MetricChoices(results *model.Results, current model.Metric) []model.Metric {
	measured := make([]bool, len(model.AllMetrics))
	for i := range results.Configs {
		for m := range results.Configs[i].Pooled.All() {
			measured[m] = true
		}
	}
	noneIsMeasured := !slices.Contains(measured, true)
	var choices []model.Metric
	for _, m := range model.AllMetrics {
		offered := measured[m] || noneIsMeasured || m == model.Goodput
		if m == current || offered && m.Direction() != model.NoDirection {
			choices = append(choices, m)
		}
	}
	return choices
}
