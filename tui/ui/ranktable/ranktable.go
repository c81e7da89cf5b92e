// Package ranktable lays out the rows of a ranking, for the screens that show them.
package ranktable

import (
	"cmp"
	"fmt"
	"iter"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// A Line is one config's row or, if Row is nil, a table's heading. A ranking has a table for each workload and, for a latency, each load.
type Line struct {
	Table *report.Table
	Row   *rank.Row
}

// Lines yields the rows that are wanted, with a heading before each table's if there are several tables.
func Lines(ranking *report.Ranking, wanted func(*rank.Row) bool) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for _, table := range ranking.Tables {
			needsHeading := len(ranking.Tables) > 1
			for _, row := range table.Rows {
				if !wanted(row) {
					continue
				}
				if needsHeading && !yield(Line{Table: table}) {
					return
				}
				needsHeading = false
				if !yield(Line{table, row}) {
					return
				}
			}
		}
	}
}

// The columns that all layouts have, in their order. The side metrics, which are the metrics other than the ranked one, follow.
const (
	rankColumn = iota
	nameColumn
	figureColumn
	verdictColumn
	cautionsColumn // warnings about a config that ranks all the same
	versusColumn   // the difference from the best config
	barColumn      // the confidence interval
	trialsColumn
	headroomColumn // how far the figures are from the nearest limit
)

// The columns' DropPriority: when room is short, those later in this list are dropped first. A limited metric is one that has a limit.
const (
	keepLimitedMetric = iota + 1
	keepFurtherLimitedMetric
	keepCautions
	keepBar
	keepVersus
	keepHeadroom
	keepTrials
	keepOtherMetric
)

// A Layout is the columns of a ranking at one width. Several cells are badges: a symbol (glyph), a text and a colour (tone).
type Layout struct {
	by      model.Metric // the ranked metric
	side    []model.Metric
	names   ui.NameColumn
	short   report.ShortNames // abbreviates long config names
	columns ui.Table
	width   int
	compact bool // the verdict is only a glyph beside the rank, and the metrics are closer together
}

// NewLayout fits columns for some lines into a width. It is compact if that makes room for a further metric with a limit.
func NewLayout(a *source.Analysis, lines []Line, width int) Layout {
	usual := newLayout(a, lines, width, false)
	_, limited := a.Ranking.SideMetrics()
	if usual.shownMetrics() >= limited {
		return usual
	}
	if compact := newLayout(a, lines, width, true); compact.shownMetrics() > usual.shownMetrics() {
		return compact
	}
	return usual
}

// shownMetrics counts the side metrics that have room.
func (l Layout) shownMetrics() (count int) {
	for _, column := range l.columns[len(l.columns)-len(l.side):] {
		if column.Width > 0 {
			count++
		}
	}
	return count
}

func newLayout(a *source.Analysis, lines []Line, width int, compact bool) Layout {
	l := Layout{by: a.Ranking.By, short: a.ConfigNames.Short, width: width, compact: compact}
	headroom := ui.Column{Title: "headroom", Right: true, DropPriority: keepHeadroom}
	if len(a.Ranking.Limits) > 0 {
		headroom.Min = len(headroom.Title)
	}
	l.columns = ui.Table{
		rankColumn:     {Title: "#", Min: max(len(fmt.Sprint(len(lines))), 2), Right: true},
		figureColumn:   ui.MetricColumn(l.by, 0),
		verdictColumn:  {Title: "verdict", Min: 8},
		cautionsColumn: {Min: cautionsWidth(lines), DropPriority: keepCautions},
		versusColumn:   {Title: "vs best", Min: 7, Right: true, DropPriority: keepVersus},
		barColumn:      {Title: "95% interval", Min: 12, Max: 64, DropPriority: keepBar},
		trialsColumn:   {Title: "trials", Min: 6, Right: true, DropPriority: keepTrials},
		headroomColumn: headroom,
	}
	if compact {
		l.columns[rankColumn].Title = "#  "
		l.columns[rankColumn].Min += len(" *")
		l.columns[verdictColumn] = ui.Column{Tight: true} // not shown, but an excluded row's reason starts here
	}
	l.addSideMetrics(a.Ranking, width)
	l.addNames(a.ConfigNames)
	l.columns = l.columns.Fit(width)
	if len(a.Ranking.Tables) == 1 {
		bars := &l.columns[barColumn]
		bars.Title = cmp.Or(l.scaleEnds(a.Ranking.Tables[0].Bars, bars.Width), bars.Title)
	}
	return l
}

// cautionsWidth is the width of the widest warning on a ranked row, up to 12 cells.
func cautionsWidth(lines []Line) int {
	width := 0
	for _, line := range lines {
		if line.Row != nil && line.Row.Rank > 0 && len(line.Row.Flags) > 0 {
			width = max(width, ui.Width(ui.Badge(report.Cautions(line.Row))))
		}
	}
	return min(width, 12)
}

// addNames adds the column of names. It narrows the column to leave room for the metrics that have a limit, as long as the
// rows can still be told apart.
func (l *Layout) addNames(labels report.RowLabels) {
	const leastName = 16
	usual := max(l.width*2/5+4, leastName) // a little over two fifths of the table
	width := min(usual, max(l.columns.SpareWidth(l.width, keepFurtherLimitedMetric), leastName))
	l.names = ui.NewNameColumn("config", labels, width, l.columns.SpareWidth(l.width, 0))
	l.columns[nameColumn] = ui.Column{Title: l.names.Title, Min: l.names.MinWidth(usual), Max: min(l.names.Width, l.width/2)}
}

// addSideMetrics adds the metrics that have a limit, and others only where the bars have room to spare.
func (l *Layout) addSideMetrics(ranking *report.Ranking, width int) {
	const widthBeforeExtras, widthPerMetric = 100, 12
	metrics, limited := ranking.SideMetrics() // the first `limited` of them have a limit
	for i, m := range metrics {
		keep := keepOtherMetric + i
		switch {
		case i == 0 && limited > 0:
			keep = keepLimitedMetric
		case i < limited:
			keep = keepFurtherLimitedMetric
		case width < widthBeforeExtras+widthPerMetric*i:
			return
		}
		l.side = append(l.side, m)
		column := ui.MetricColumn(m, keep)
		column.Tight = l.compact
		l.columns = append(l.columns, column)
	}
}

// scaleEnds labels the two ends of the bars. It is empty if there is no room.
func (l Layout) scaleEnds(scale report.Scale, width int) string {
	low := l.by.Format(scale.Min)
	high := l.by.Format(scale.Max) + ui.ScaleNote(scale.Log)
	if scale.Min == scale.Max || ui.Width(low+high)+2 > width {
		return ""
	}
	return ui.Spread(low, high, width)
}

// Header is the row of titles.
func (l Layout) Header() string { return l.columns.Header() }

// Render writes a line.
func (l Layout) Render(line Line) string {
	row := line.Row
	if row == nil {
		return l.heading(line.Table)
	}
	name := l.names.Cell(row.Config.Name, row.Config.Params, l.columns[nameColumn].Width)
	figure := ui.OrDash(report.Figure(row, l.by))
	if row.Rank == 0 {
		return l.columns.Row("", ui.Faint.Render(name), ui.Faint.Render(figure), ui.Badge(l.exclusion(row)))
	}
	if row.Rank == 1 {
		name = ui.Bold.Render(name)
		figure = ui.Bold.Render(figure)
	}
	verdict := report.VerdictBadge(row)
	bar := report.BarOf(row)
	interval := chart.Interval(bar.Low, bar.Value, bar.High, ui.ChartScale(line.Table.Bars), l.columns[barColumn].Width)
	cells := []string{
		rankColumn:     report.RankText(row),
		nameColumn:     name,
		figureColumn:   figure,
		verdictColumn:  l.verdictGlyph(row) + " " + ui.BadgeText(verdict),
		cautionsColumn: ui.Badge(report.Cautions(row)),
		versusColumn:   report.VersusBest(row),
		barColumn:      ui.StyleOf(verdict.Tone).Render(interval),
		trialsColumn:   report.TrialCount(row),
		headroomColumn: ui.Badge(report.Headroom(row)),
	}
	if l.compact {
		cells[rankColumn] += " " + l.verdictGlyph(row)
	}
	for _, m := range l.side {
		cell := ui.OrDash(report.Figure(row, m))
		if report.MissesLimitOn(row, m) {
			cell = ui.Bad.Render(cell)
		}
		cells = append(cells, cell)
	}
	return l.columns.Row(cells...)
}

// verdictGlyph marks a ranked row's verdict or, if the row has cautions and their column has no room, those.
func (l Layout) verdictGlyph(row *rank.Row) string {
	if cautions := report.Cautions(row); cautions.Text != "" && l.columns[cautionsColumn].Width == 0 {
		return ui.BadgeGlyph(cautions)
	}
	return ui.BadgeGlyph(report.VerdictBadge(row))
}

// exclusion says why a row does not rank. If room is short, the text is only the reason in brief, and the glyph alone marks the exclusion.
func (l Layout) exclusion(row *rank.Row) report.Badge {
	const leastRoom = 30
	why := report.Exclusion(row)
	room := l.width - ui.Width(l.columns.Row("", "", "", ""))
	if room < leastRoom && report.ProbeOf(row) == nil { // a probe of a search keeps its own text
		why.Text = briefReason(row)
	}
	return why.With(l.short.ShortenText(why.Text))
}

// briefReason puts first what tells one excluded row from another: the metric that misses its limit, or why the job failed.
func briefReason(row *rank.Row) string {
	if ended := row.Config.Ended; row.Has(rank.FlagPending) && ended != nil && ended.State == model.Failed && ended.Cause != "" {
		return ended.Cause
	}
	if report.FirstProblem(row) != string(rank.FlagSLO) {
		return row.Reasons()
	}
	for _, h := range row.Limits {
		if h.Share.Value < 0 && !h.Met {
			return "misses " + h.Limit.Metric.String()
		}
	}
	if h, found := row.FirstUnproven(); found {
		return h.Limit.Metric.String() + " unproven"
	}
	return row.Reasons()
}

func (l Layout) heading(table *report.Table) string {
	heading := ui.Bold.Render(display.Printable(cmp.Or(table.Title(), "unknown workload")))
	bars := table.Bars
	if bars.Min < bars.Max && l.columns[barColumn].Width > 0 {
		scale := ui.Faint.Render("  bars " + l.by.Format(bars.Min) + " … " + l.by.Format(bars.Max) + ui.ScaleNote(bars.Log))
		if ui.Width(heading+scale) <= l.width {
			heading += scale
		}
	}
	return heading
}

// WhyEmpty says why a snapshot has no row to show.
func WhyEmpty(s *source.Snapshot) string {
	switch {
	case s.Ranking.Options.Where != "":
		return "No config meets the condition. Press w to change it."
	case s.Run.Live():
		return "Configs rank here as soon as their first trial ends."
	}
	return "Nothing was measured."
}
