package frontier

import (
	"fmt"
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
	"sweeptui/tui/ui"
)

const (
	behindMark   = '•' // a dominated config, which lies behind the Pareto front
	excludedMark = '×' // a config that does not rank, for example because it misses a limit

	// sideBySideWidth is the least width at which the list of configs is drawn beside the plot, instead of below it.
	sideBySideWidth = 130
	// figuresWidth is what the list needs besides the names: its border, the marks and two figures.
	figuresWidth    = 32
	gutter          = 3 // for the mark before a name
	listFrame       = 3 // rows: the list's two borders and its header
	legendLines     = 2
	maxLegendSeries = 40
	maxLegendLabel  = 32 // cells
)

type layout struct {
	plot, list, header, rows ui.Rect
	names                    ui.NameColumn
}

func (s *Screen) layout() (l layout) {
	if s.area.W >= sideBySideWidth {
		// The list takes up to two fifths of the width. If names are too long for that, it may show the configs' settings
		// instead, in up to half.
		l.names = ui.NewNameColumn("config", s.snapshot.ConfigNames, s.area.W*2/5-figuresWidth, s.area.W/2-figuresWidth)
		listWidth := l.names.Width + figuresWidth
		if !l.names.ShowsSettings() {
			listWidth = min(listWidth, s.area.W*2/5)
		}
		l.plot, l.list = s.area.CutLeft(s.area.W - listWidth)
	} else {
		l.names = ui.NewNameColumn("config", s.snapshot.ConfigNames, s.area.W-figuresWidth, s.area.W-figuresWidth)
		l.plot, l.list = s.area.CutBottom(min(max(s.area.H/3, 5), len(s.points)+listFrame))
	}
	l.header, l.rows = l.list.Inside().CutTop(1)
	return l
}

// markOf returns an empty series with the mark and style that a point is drawn in.
func markOf(p plottedConfig) chart.Series {
	series := chart.NewSeries(p.series)
	switch {
	case p.Excluded:
		return chart.Series{Mark: excludedMark, Style: ui.Faint}
	case !p.Front:
		series.Mark = behindMark
	}
	return series
}

// newPlot plots each series (a group of configs with its own Pareto front). Where marks overlap, a front covers the dominated
// points, and those cover the excluded points.
func newPlot(points []plottedConfig, seriesCount int) chart.Scatter {
	// A Limit of NaN draws no line for a limit.
	plot := chart.Scatter{X: chart.Axis{Label: tickLabel}, Y: chart.Axis{Label: tickLabel}, Limit: math.NaN()}
	excluded := chart.Series{Mark: excludedMark, Style: ui.Faint}
	fronts := make([]chart.Series, seriesCount)
	behind := make([]chart.Series, seriesCount)
	for i := range seriesCount {
		fronts[i] = chart.NewSeries(i)
		fronts[i].Joined = true
		behind[i] = chart.Series{Mark: behindMark, Style: fronts[i].Style}
	}
	for _, p := range points {
		series := &behind[p.series]
		if p.Front {
			series = &fronts[p.series]
		} else if p.Excluded {
			series = &excluded
		}
		series.Points = append(series.Points, chart.Point{X: p.X, Y: p.Y})
		plot.X.Include(p.X)
		plot.Y.Include(p.Y)
	}
	plot.Series = slices.Concat([]chart.Series{excluded}, behind, fronts)
	plot.X.Scale = plot.X.Rounded()
	plot.Y.Scale = plot.Y.Rounded()
	return plot
}

// tickLabel drops the rounding error of a tick's value.
func tickLabel(v float64) string { return report.AllDigits(math.Round(v*1e6) / 1e6) }

func (s *Screen) Draw(f *ui.Frame) {
	if len(s.points) == 0 {
		why := "A frontier needs configs with a throughput and a TPOT."
		if s.snapshot.Run.Live() {
			why += " They appear as their first trial ends."
		}
		// QueryNote describes the filter and limits that the user has set, and ui.Badge draws it in its colour.
		f.Placeholder(f.Pane(s.area, "frontier", ui.Badge(s.snapshot.QueryNote()), true), why)
		return
	}
	l := s.layout()
	frontier := &s.frontiers[s.index]
	s.drawPlot(f, l.plot, frontier)
	s.drawList(f, l, frontier)
}

func (s *Screen) drawPlot(f *ui.Frame, r ui.Rect, frontier *report.Frontier) {
	title := fmt.Sprintf("%s ↑ against %s →", frontier.Y, frontier.X) + ui.PositionSuffix(s.index, len(s.frontiers))
	note := ui.Join(ui.Badge(s.snapshot.QueryNote()), ui.Faint.Render(display.Printable(frontier.Workload)))
	room := f.Pane(r, title, note, false)
	below := s.plotLegend(frontier, room.W)
	if frontier.Note != "" {
		below = append(below, ui.Wrap("! "+frontier.Note, room.W, ui.Warning)...)
	}
	room, belowRoom := room.CutBottom(len(below))
	f.Text(belowRoom, below...)

	selected := s.points[s.cursor.At]
	cursor := markOf(selected)
	cursor.Style = chart.NewSeries(selected.series).Style.Reverse()
	cursor.Points = []chart.Point{{X: selected.X, Y: selected.Y}}
	plot := s.plot
	plot.Series = append(slices.Clip(plot.Series), cursor)
	f.Text(room, plot.Draw(room.W, room.H)...)
}

// plotLegend returns the lines that say what each mark stands for.
func (s *Screen) plotLegend(frontier *report.Frontier, width int) []string {
	var entries []string
	for i, series := range frontier.Series[:min(len(frontier.Series), maxLegendSeries)] {
		look := chart.NewSeries(i)
		entries = append(entries, look.Style.Render(string(look.Mark)+" "+ui.Shorten(series.Label, maxLegendLabel)))
	}
	if slices.ContainsFunc(s.points, func(p plottedConfig) bool { return !p.Front && !p.Excluded }) {
		entries = append(entries, ui.Faint.Render(string(behindMark)+" behind"))
	}
	if slices.ContainsFunc(s.points, func(p plottedConfig) bool { return p.Excluded }) {
		entries = append(entries, ui.Faint.Render(string(excludedMark)+" excluded"))
	}
	const gap = "  "
	var lines []string
	for _, entry := range entries {
		last := len(lines) - 1
		if last >= 0 && ui.Width(lines[last]+gap+entry) <= width {
			lines[last] += gap + entry
		} else {
			lines = append(lines, entry)
		}
	}
	return lines[:min(len(lines), legendLines)]
}

func (s *Screen) drawList(f *ui.Frame, l layout, frontier *report.Frontier) {
	// The pane's note says, with shortened names, whether the selected config is on the front, behind it or excluded.
	standing := ui.Faint.Render(display.Printable(s.snapshot.ConfigNames.Short.ShortenText(report.ParetoStatus(s.points[s.cursor.At].Point))))
	room := f.Pane(l.list, display.Plural(len(s.points), "config"), standing, true)
	columns := ui.Table{
		{Title: "   " + l.names.Title, Min: gutter + 1, Max: gutter + l.names.Width},
		axisColumn(frontier.X),
		axisColumn(frontier.Y),
	}.Fit(room.W)
	f.Text(l.header, columns.Header())
	f.List(l.rows, s.cursor, len(s.points), func(i int) string {
		p := s.points[i]
		look := markOf(p)
		name := " " + look.Style.Render(string(look.Mark)) + " " + l.names.Cell(p.Row.Config.Name, p.Row.Config.Params, columns[0].Width-gutter)
		return columns.Row(name, model.Figure(p.X), model.Figure(p.Y))
	})
}

func axisColumn(m model.Metric) ui.Column {
	title := report.MetricTitle(m)
	return ui.Column{Title: title, Min: max(len(title), 8), Right: true}
}
