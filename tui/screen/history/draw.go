package history

import (
	"fmt"
	"math"
	"slices"

	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
	"sweeptui/tui/ui"
)

const (
	listOverheadRows = 3 // the two borders and the header
	leastChartHeight = 4
	mostChartHeight  = 22
	dateSections     = 4 // how many dates label the chart's x axis

	leastSparklineWidth = 16 // unless there are fewer runs, or the screen is narrow
	leastNameWidth      = 20 // to which a config's name may be truncated
)

type layout struct {
	title, summary, pane, detail ui.Rect
	header, rows                 ui.Rect
}

func (s *Screen) layout() (l layout) {
	l.title, l.pane = s.area.CutTop(1)
	l.summary, l.pane = l.pane.CutTop(len(s.summary()))
	if len(s.list.Shown) > 0 {
		l.pane, l.detail = l.pane.CutTop(min(len(s.list.Shown)+listOverheadRows, l.pane.H/2))
	}
	l.header, l.rows = l.pane.Inside().CutTop(1)
	return l
}

func (s *Screen) summary() []string {
	if s.history == nil {
		return nil
	}
	style := ui.Plain
	if s.history.Regression() {
		style = ui.Bad
	}
	return ui.Wrap(s.history.Sentence(), s.area.W-2, style)
}

func (s *Screen) Draw(f *ui.Frame) {
	l := s.layout()
	h := s.history
	if h == nil {
		f.Placeholder(f.Pane(l.pane, "History", "", true), "Reading the runs…")
		return
	}
	title := ui.Bold.Render(display.Plural(len(h.Runs), "run")) + ui.Faint.Render(fmt.Sprintf("  %s to %s UTC", h.Date(0), h.Date(len(h.Runs)-1)))
	if h.Simulated {
		title += "  " + ui.SimulatedTag
	}
	f.Text(l.title.Inset(1, 0), title)
	f.Text(l.summary.Inset(1, 0), s.summary()...)
	note := ui.Faint.Render(ui.Join("margin "+rank.Percent(h.Margin), report.Direction(h.By)))
	if s.working {
		note = ui.Warning.Render("working…")
	}
	room := f.Pane(l.pane, ui.Join("History of "+h.By.String(), s.list.Filter.Label()), note, true)
	if len(s.list.Shown) == 0 {
		f.Placeholder(room, s.list.WhyEmpty("config", "There is no config to follow."))
		return
	}
	columns, names := s.columns(room.W)
	f.Text(l.header, columns.Header())
	s.list.Draw(f, l.rows, func(line report.HistoryLine) string { return s.row(columns, names, line) })
	s.drawDetail(f, l.detail, s.list.Selected())
}

// columns lays out the list, which has a line for each config. "runs" is a sparkline of its figure, and "baseline" its best level
// in recent runs. "level" is how far the figure has moved from the baseline, and "standing" says whether that is a regression.
func (s *Screen) columns(width int) (ui.Table, ui.NameColumn) {
	h := s.history
	figureWidth := ui.FigureWidth(h.By)
	runs := max(len(h.Runs), len("runs"))
	columns := ui.Table{
		{},
		{Title: "runs", Min: min(runs, leastSparklineWidth, width/8), Max: runs},
		{Title: "baseline", Min: figureWidth, Right: true, DropPriority: 2},
		{Title: "newest", Min: figureWidth, Right: true, DropPriority: 1},
		{Title: "level", Min: 6, Right: true},
		{Title: "standing", Min: 12},
		{Title: "last change", Min: len("drift +10.0% " + h.Date(0)), DropPriority: 3},
	}
	besideAllColumns := columns.SpareWidth(width, 3)
	besideRequiredColumns := columns.SpareWidth(width, 0) // those without a DropPriority
	preferredWidth := max(width/3, besideAllColumns)
	names := ui.NewNameColumn("config", s.names, preferredWidth-1, besideRequiredColumns-1) // less a leading space
	columns[0] = ui.Column{Title: " " + names.Title, Min: names.MinWidth(leastNameWidth) + 1, Max: min(names.Width+1, width/2)}
	return columns.Fit(width), names
}

func (s *Screen) row(columns ui.Table, names ui.NameColumn, line report.HistoryLine) string {
	h := s.history
	standing := line.Badge()
	return columns.Row(
		" "+names.Cell(line.Config.Name, line.Config.Params, columns[0].Width-1),
		ui.StyleOf(standing.Tone).Render(h.Sparkline(line, columns[1].Width)),
		ui.OrDash(h.Baseline(line)),
		ui.OrDash(h.Newest(line)),
		line.AgainstBaselineText(),
		ui.Badge(standing),
		ui.BadgeText(h.LastChange(line)),
	)
}

// findings returns the reason for a config's standing, and then its steps (sudden changes) and drifts (gradual ones), the newest first.
// Config names in the reason are abbreviated.
func (s *Screen) findings(line report.HistoryLine) (findings []report.Badge) {
	if why := s.history.Why(line); why != "" {
		findings = append(findings, report.Badge{Text: string(line.Standing) + ": " + s.names.Short.ShortenText(why), Tone: line.Badge().Tone})
	}
	for _, change := range slices.Backward(line.Changes) {
		findings = append(findings, s.history.Describe(change))
	}
	if len(line.Changes) == 0 {
		findings = append(findings, report.Badge{Text: "No step or drift stands out from the noise.", Tone: report.Faint})
	}
	return findings
}

func (s *Screen) drawDetail(f *ui.Frame, pane ui.Rect, line report.HistoryLine) {
	note := ui.Faint.Render(ui.Join("noise "+rank.Percent(line.Noise), display.Printable(line.Config.Workload)))
	room := f.Pane(pane, ui.FitName(line.Config.Name, line.Config.Params, pane.W*2/3), note, false)
	findings := ui.WrapBadges(s.findings(line), room.W)
	height := min(max(room.H-len(findings), room.H*2/3), mostChartHeight)
	if scale := s.history.Scale(line); height >= leastChartHeight && scale.Max > scale.Min {
		room = f.TextAtTop(room, s.chart(line, scale, room.W).Draw(room.W, height)...)
	}
	if len(findings) > room.H && room.H > 0 {
		findings[room.H-1] = ui.Faint.Render("… enter lists all")
	}
	f.Text(room, findings...)
}

func (s *Screen) chart(line report.HistoryLine, scale report.Scale, width int) chart.Line {
	h := s.history
	sections := min(dateSections, len(h.Runs))
	dates := make([]string, sections)
	for i := range dates {
		dates[i] = h.Date(i * len(h.Runs) / sections)
	}
	axis := chart.Axis{Scale: ui.ChartScale(scale), Label: h.By.Format}
	// Each run's figure is repeated, to draw it flat. A slope between two runs would make a step look like a drift.
	var stepped []float64
	for _, v := range line.Values {
		stepped = append(stepped, slices.Repeat([]float64{v}, width/len(line.Values)+1)...)
	}
	return chart.Line{Values: stepped, Sections: dates, Y: axis, Limit: math.NaN(), Style: ui.Accent}
}
