package compare

import (
	"cmp"

	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
	"sweeptui/tui/ui"
)

const detailHeight = 5

type layout struct {
	title, summary, pane, detail ui.Rect
	header, rows                 ui.Rect
}

func (s *Screen) layout() (l layout) {
	l.title, l.pane = s.area.CutTop(1)
	l.summary, l.pane = l.pane.CutTop(len(s.summary()))
	if len(s.list.Shown) > 0 {
		l.pane, l.detail = l.pane.CutBottom(detailHeight)
	}
	l.header, l.rows = l.pane.Inside().CutTop(1)
	return l
}

func (s *Screen) summary() []string {
	if s.comparison == nil {
		return nil
	}
	style := ui.Plain
	if s.comparison.Regression() {
		style = ui.Bad
	}
	lines := ui.Wrap(s.comparison.Sentence(), s.area.W-2, style)
	if s.comparison.Unfinished {
		lines = append(lines, ui.Caution("the new run is unfinished, and what it has yet to measure counts as broken"))
	}
	return lines
}

func (s *Screen) title() string {
	const labelsWidth = 32 // room for all of the title but the two names
	name := func(of side) string { return ui.Bold.Render(ui.Shorten(of.source.Name(), (s.area.W-labelsWidth)/2)) }
	title := ui.Faint.Render("old ") + name(s.old) + ui.Faint.Render("  →  new ") + name(s.new)
	if s.comparison != nil && s.comparison.Simulated {
		title += "  " + ui.SimulatedTag
	}
	return title
}

func (s *Screen) Draw(f *ui.Frame) {
	l := s.layout()
	f.Text(l.title.Inset(1, 0), s.title())
	if s.comparison == nil {
		f.Placeholder(f.Pane(l.pane, "Compare", "", true), "Reading both runs…")
		return
	}
	f.Text(l.summary.Inset(1, 0), s.summary()...)
	by := s.comparison.By
	// Margin is the largest relative change that still counts as no change.
	note := ui.Faint.Render(ui.Join("margin "+rank.Percent(s.comparison.Margin), report.Direction(by)))
	room := f.Pane(l.pane, ui.Join("Compare by "+by.String(), s.list.Filter.Label()), note, true)
	if len(s.list.Shown) == 0 {
		f.Placeholder(room, s.list.WhyEmpty("config", "Neither run has measured anything."))
		return
	}
	columns, names := s.columns(room.W)
	f.Text(l.header, columns.Header())
	s.list.Draw(f, l.rows, func(line report.ComparisonLine) string { return s.line(columns, names, line) })
	s.drawDetail(f, l.detail, s.list.Selected())
}

// columns lays out the list: the config, its old and new figures, the change, the outcome and the interval's bar.
func (s *Screen) columns(width int) (ui.Table, ui.NameColumn) {
	figureWidth := ui.FigureWidth(s.comparison.By)
	columns := ui.Table{
		{}, // the config's name, filled in below
		{Title: "old", Min: figureWidth, Right: true, DropPriority: 2},
		{Title: "new", Min: figureWidth, Right: true},
		{Title: "change", Min: 6, Right: true},
		{Title: "outcome", Min: 12},
		{Min: 11, Max: 61, DropPriority: 1},
	}
	if len(s.comparison.Changes) == 0 { // no config was measured in both runs, so each line has only one figure
		// An empty column is not shown.
		columns = ui.Table{{}, {}, ui.MetricColumn(s.comparison.By, 1), {}, {Title: "outcome", Min: 10}, {}}
	}
	const indent = 1 // the space before a name
	// SpareWidth's second argument is the highest DropPriority that is kept.
	roomBesideBar := min(columns.SpareWidth(width, 1), width/2)
	roomWithColumnsDropped := columns.SpareWidth(width, 0)
	names := ui.NewNameColumn("config", s.names, roomBesideBar-indent, roomWithColumnsDropped-indent)
	columns[0] = ui.Column{Title: " " + names.Title, Min: names.MinWidth(16) + indent, Max: min(names.Width+indent, width*2/3)}
	columns = columns.Fit(width)
	bars := &columns[len(columns)-1]
	// The title is the two ends of the bars' scale.
	bars.Title = ui.Spread(report.Signed(s.comparison.Bars.Min), report.Signed(s.comparison.Bars.Max), bars.Width)
	return columns, names
}

func (s *Screen) line(columns ui.Table, names ui.NameColumn, line report.ComparisonLine) string {
	newest := line.New
	if len(s.comparison.Changes) == 0 {
		newest = cmp.Or(line.New, line.Old)
	}
	return columns.Row(
		" "+names.Cell(line.Name, line.Config().Params, columns[0].Width-1),
		ui.OrDash(report.Figure(line.Old, s.comparison.By)),
		ui.OrDash(report.Figure(newest, s.comparison.By)),
		line.Change,
		ui.Badge(line.Outcome), // a symbol and a word, in colour
		s.bar(line, columns[len(columns)-1].Width),
	)
}

// bar draws the confidence interval of a config's change, with a vertical line at zero change.
func (s *Screen) bar(line report.ComparisonLine, width int) string {
	if line.Change == "" || width == 0 {
		return ""
	}
	scale := ui.ChartScale(s.comparison.Bars)
	cells := []rune(chart.Interval(line.Bar.Low, line.Bar.Value, line.Bar.High, scale, width))
	zero := scale.NearestIndex(0, width)
	style := ui.StyleOf(line.Outcome.Tone)
	switch cells[zero] {
	case ' ': // faint, so that it is not taken for an end of the interval
		return style.Render(string(cells[:zero])) + ui.Faint.Render("│") + style.Render(string(cells[zero+1:]))
	case '─':
		cells[zero] = '┼'
	}
	return style.Render(string(cells))
}

// drawDetail describes the selected config. It repeats the old and new figures, since a narrow list drops the old figure's column.
func (s *Screen) drawDetail(f *ui.Frame, r ui.Rect, line report.ComparisonLine) {
	room := f.Pane(r, ui.FitName(line.Name, line.Config().Params, r.W-4), ui.Faint.Render(display.Printable(line.Workload)), false)
	figure := func(label string, row *rank.Row) string {
		return ui.Faint.Render(label) + " " + ui.OrDash(report.Figure(row, s.comparison.By))
	}
	withShortNames := s.names.Short.ShortenText(line.Sentence)
	room = f.TextAtTop(room, ui.Wrap(withShortNames, room.W, ui.Plain)...)
	f.Text(room, figure("old", line.Old)+"  "+figure("new", line.New))
}
