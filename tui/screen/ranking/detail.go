package ranking

import (
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
	"sweeptui/tui/ui"
)

const (
	// twoPaneWidth is the least width at which the trials and the distribution are drawn beside the text, instead of below it.
	twoPaneWidth = 120
	// fullDistributionHeight is the height that holds every latency's percentiles as well as a histogram.
	fullDistributionHeight = 13
	minDistributionHeight  = 7
	maxDistributionHeight  = 22
	// reservedDistributionHeight is what a long table of trials leaves to the distribution, unless that is over half of the height.
	reservedDistributionHeight = 9
	// borderHeight counts a pane's top and bottom lines.
	borderHeight = 2
	// verdictWidth is the part of the text pane's top border that the config's name leaves to the verdict.
	verdictWidth = 20
)

// A detail is the view of one config of the ranking: the reasons for its verdict, its trials and its latency distribution.
type detail struct {
	table   *report.Table
	row     *rank.Row
	plotted model.Metric      // the latency that the charts show
	samples samples           // for the histogram; they may still be those of the previously selected config
	short   report.ShortNames // abbreviates long config names within a text
	zoomed  bool              // it has the whole screen and the focus, and its text scrolls
}

func (s *Screen) detail() detail {
	line := s.lines[s.cursor.At]
	return detail{
		table: line.Table, row: line.Row, plotted: s.snapshot.Ranking.PlottedLatency(), samples: s.samples, short: s.snapshot.ConfigNames.Short,
		zoomed: s.zoomed,
	}
}

func (s *Screen) scrollDetail(by int) {
	d := s.detail()
	panes := d.layout(s.area)
	s.scroll = ui.ClampScroll(s.scroll+by, len(d.text(panes)), panes.text.Inside().H)
}

// detailPanes are empty where there is no room for them.
type detailPanes struct{ text, trials, distribution ui.Rect }

func (d detail) layout(r ui.Rect) (panes detailPanes) {
	if r.W < twoPaneWidth {
		return detailPanes{text: r}
	}
	left, figures := r.CutLeft(r.W / 2)
	panes.text = left
	panes.trials, panes.distribution = figures.CutTop(min(d.trialRows()+borderHeight, max(figures.H/2, figures.H-reservedDistributionHeight)))
	if panes.distribution.H < minDistributionHeight {
		return detailPanes{text: left, trials: figures}
	}
	return panes
}

func (d detail) draw(f *ui.Frame, r ui.Rect, scroll int) {
	panes := d.layout(r)
	verdict := report.VerdictBadge(d.row).With(string(d.row.Verdict))
	room := f.Pane(panes.text, ui.FitName(d.row.Config.Name, d.row.Config.Params, panes.text.W-verdictWidth), ui.Badge(verdict), d.zoomed)
	f.Scrolled(room, d.text(panes), scroll)
	note := ""
	if d.trialRows() > panes.trials.Inside().H && !d.zoomed {
		note = ui.Faint.Render("enter shows all " + fmt.Sprint(len(d.row.Config.Trials)))
	}
	if room := f.Pane(panes.trials, "trials", note, false); room.H > 0 {
		f.Text(room, d.trials(room.W)...)
	}
	if room := f.Pane(panes.distribution, "distribution", "", false); room.H > 0 {
		f.Text(room, d.distribution(room.W, min(room.H, maxDistributionHeight))...)
	}
}

// text returns the lines of the text pane. Only that pane scrolls, so it also gets the tables that do not fit their own panes.
func (d detail) text(panes detailPanes) []string {
	width := panes.text.Inside().W
	lines := ui.Wrap(d.short.ShortenText(d.row.Sentence()), width, ui.Bold)
	evidence := report.Evidence(d.row, d.table.By) // each fact is a badge: a text with a symbol and a colour
	lines = append(lines, ui.WrapBadges(d.short.ShortenBadges(evidence), width)...)
	lines = append(lines, d.breakdownTables(width)...) // figures by class, turn and context length
	if panes.trials.W == 0 || d.zoomed && d.trialRows() > panes.trials.Inside().H {
		lines = append(lines, "")
		lines = append(lines, d.trials(width)...)
	}
	if panes.trials.W == 0 {
		lines = append(lines, "")
		lines = append(lines, d.distribution(width, fullDistributionHeight)...)
	}
	lines = append(lines, "")
	for _, section := range report.Provenance(d.row.Config) { // its command, settings and source files
		lines = append(lines, ui.Faint.Render(section.Heading))
		lines = append(lines, ui.Wrap(section.Text, width, ui.Plain)...)
	}
	if name := d.row.Config.Name; len(name) > report.LongName { // the title may not have it in full
		lines = append(lines, ui.Faint.Render("name"))
		lines = append(lines, ui.Wrap(name, width, ui.Plain)...)
	}
	return lines
}

func (d detail) showsPooled() bool { return d.row.ValidTrials() > 1 }

// trialRows is the height of the table of trials.
func (d detail) trialRows() int {
	rows := 1 + len(d.row.Config.Trials)
	if d.showsPooled() {
		rows++
	}
	return rows
}

// trials is a table of the config's trials.
func (d detail) trials(width int) []string {
	trials := d.row.Config.Trials
	if len(trials) == 0 && d.row.Config.Ended != nil {
		return []string{ui.Faint.Render("No trial was measured.")}
	}
	if len(trials) == 0 {
		return []string{ui.Faint.Render("No trial yet.")}
	}
	// Each trial's sparkline shows this latency in the order in which the requests arrived.
	latency := report.SparklineLatencyFor(d.plotted)
	var scale chart.Scale
	for i := range trials {
		scale.Include(report.ByArrival(trials[i].Sparkline, latency)...)
	}
	metrics := append([]model.Metric{d.table.By}, d.table.Metrics...)
	// A narrow table drops the column with the highest DropPriority first, and never one with 0. So it drops the other metrics from
	// the right, then the sparklines, then the failures, and keeps the ranked metric.
	columns := ui.Table{{Title: "trial", Min: 6}, {Title: "requests", Min: 8, Right: true}, {Title: "failed", Min: 6, Right: true, DropPriority: 2}}
	for i, m := range metrics {
		columns = append(columns, ui.MetricColumn(m, 5*i))
	}
	sparklines := ui.Column{Title: latency.String() + " by arrival", DropPriority: 4}
	if !scale.Empty() {
		sparklines.Min = model.SparklinePoints
	}
	columns = append(columns, sparklines).Fit(width)

	lines := []string{columns.Header()}
	for i := range trials {
		trial := &trials[i]
		cells := []string{fmt.Sprint(trial.Number), formatCount(trial.Completed), formatCount(trial.Failed)}
		if trial.Invalid != "" {
			cells = append(cells, ui.Badge(report.Badge{Glyph: "✗", Text: report.Join(trial.Invalid, trial.FirstError), Tone: report.Bad}))
			lines = append(lines, columns.Row(cells...))
			continue
		}
		for _, m := range metrics {
			cells = append(cells, ui.OrDash(report.TrialFigure(trial, m)))
		}
		values := report.TrialByArrival(trial, latency)
		leftOut := report.OutsideSteadyWindow(trial.Sparkline, latency) // marks ramp-up and drain, which are drawn faint
		// The scale spans at least a factor of two, so that noise looks flat.
		cells = append(cells, ui.Sparkline(values, leftOut, model.SparklinePoints, scale.AtLeastDouble(), &ui.Accent))
		lines = append(lines, columns.Row(cells...))
	}
	if d.showsPooled() {
		cells := []string{"pooled", "", ""}
		for _, m := range metrics {
			cells = append(cells, ui.OrDash(report.Figure(d.row, m)))
		}
		lines = append(lines, ui.Bold.Render(columns.Row(append(cells, "")...)))
	}
	return lines
}

func formatCount(n model.Optional[int]) string {
	if !n.Known {
		return ui.OrDash("")
	}
	return fmt.Sprint(n.Value)
}

// statDropOrder makes a narrow table drop p95 first, then p90, then p50. The mean and the highest percentile always stay.
var statDropOrder = map[model.Stat]int{model.P50: 1, model.P90: 2, model.P95: 3}

// percentiles is a table of the pooled latencies. It is empty if there are none.
func (d detail) percentiles(latencies []model.Latency, width int) (lines []string) {
	columns := ui.Table{{Min: 4}}
	for _, latency := range latencies {
		columns[0].Max = max(columns[0].Max, len(latency.String()))
	}
	for _, stat := range model.Stats {
		columns = append(columns, ui.Column{Title: stat.String(), Min: 8, Right: true, DropPriority: statDropOrder[stat]})
	}
	columns = columns.Fit(width)
	for _, latency := range latencies {
		cells := []string{latency.String()}
		measured := false
		for _, stat := range model.Stats {
			figure := report.Figure(d.row, latency.At(stat))
			measured = measured || figure != ""
			cells = append(cells, ui.OrDash(figure))
		}
		if measured {
			lines = append(lines, columns.Row(cells...))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return slices.Insert(lines, 0, columns.Header())
}

// distribution gives the pooled percentiles and, if there are samples and room, a histogram.
func (d detail) distribution(width, height int) []string {
	latencies := model.Latencies[:]
	if height < fullDistributionHeight && d.samples.count > 0 {
		latencies = []model.Latency{d.samples.key.latency} // which makes room for the histogram
	}
	lines := d.percentiles(latencies, width)
	if len(lines) == 0 {
		return []string{ui.Faint.Render("No latency was measured.")}
	}
	lines = append(lines, "")
	switch {
	case d.samples.key.config != d.row.Config.Name:
		return append(lines, ui.Faint.Render("Reading samples…"))
	case d.samples.err != nil:
		return append(lines, ui.Wrap(d.samples.err.Error(), width, ui.Bad)...)
	case d.samples.count == 0:
		return append(lines, ui.Faint.Render("There are no samples to draw, only summaries."))
	}
	histogram := chart.Histogram{Values: d.samples.values, Label: d.plotted.Format, Limit: report.LimitOn(d.row, d.plotted), Style: ui.Accent}
	plot := histogram.Draw(width, height-len(lines)-1)
	if plot == nil {
		return lines
	}
	lines = append(lines, ui.Faint.Render(d.samples.key.latency.String()+" of "+display.Plural(d.samples.count, "request")))
	return append(lines, plot...)
}
