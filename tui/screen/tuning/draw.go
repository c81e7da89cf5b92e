package tuning

import (
	"math"
	"slices"
	"strconv"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
	"sweeptui/tui/paint"
	"sweeptui/tui/ui"
)

// This file draws the tuning screen. A start here is one matrix row that tuning tried (report.TuningStart): start.Row is its
// highest config in the ranking, and start.Best the best config up to and including it.

const (
	// sideBySideWidth is the least width at which the list of tried rows is drawn beside the plot, instead of below it.
	sideBySideWidth = 150
	tallHeight      = 30
	labelWidth      = 7 // of the summary's labels, such as "best"
	leastNameWidth  = 40
)

type layout struct {
	summary, plot      ui.Rect
	list, header, rows ui.Rect
}

func (s *Screen) layout() (l layout) {
	var rest ui.Rect
	margin := 0 // empty lines above and below the summary
	if s.area.H >= tallHeight {
		margin = 1
	}
	l.summary, rest = s.area.CutTop(min(len(s.summaryLines(s.area.W-2))+2*margin, s.area.H/2))
	l.summary = l.summary.Inset(1, margin)
	if s.area.W >= sideBySideWidth {
		l.plot, l.list = rest.CutLeft(rest.W / 3)
	} else {
		l.plot, l.list = rest.CutBottom(rest.H / 2)
	}
	l.header, l.rows = l.list.Inside().CutTop(1)
	return l
}

func (s *Screen) Draw(f *ui.Frame) {
	if s.tuning() == nil {
		f.Placeholder(f.Pane(s.area, "tuning", "", true), "This run is no longer tuned.")
		return
	}
	l := s.layout()
	f.Text(l.summary, s.summaryLines(l.summary.W)...)
	s.drawPlot(f, l.plot)
	s.drawList(f, l)
}

// summaryLines returns the lines at the top: the best config, the next matrix row to try, when tuning will end, the time that it
// has saved, and how many loads were stopped early for missing a limit.
func (s *Screen) summaryLines(width int) (lines []string) {
	tuning := s.tuning()
	if tuning == nil {
		return nil
	}
	add := func(label, text string, style paint.Style) {
		if text == "" {
			return
		}
		withShortNames := s.snapshot.JobNames.Short.ShortenText(s.snapshot.ConfigNames.Short.ShortenText(text))
		for _, line := range ui.Wrap(withShortNames, max(width-labelWidth, 1), style) {
			lines = append(lines, ui.Faint.Render(ui.Fit(label, labelWidth))+line)
			label = ""
		}
	}
	if table := s.table(); table != nil && table.Best() != nil {
		best := table.Best()
		add("best", best.Config.Name, ui.Good)
		add("", table.By.String()+" "+report.Figure(best, table.By)+": "+report.BestOf(tuning.Coverage), ui.Plain)
	} else {
		add("best", "no row ranks", ui.Faint)
	}
	if tuning.Next != "" {
		label := "next"
		if slices.ContainsFunc(tuning.Starts, func(job *model.JobWithAttempts) bool { return job.Name == tuning.Next }) {
			label = "latest" // this row has started, and the next is not chosen yet
		}
		add(label, tuning.Next+": "+tuning.NextWhy, ui.Plain)
	}
	add("end", tuning.Outlook(), ui.Plain)
	if saved := tuning.Saved(); saved != "" && tuning.Choosing {
		add("saved", "so far, "+saved, ui.Plain)
	} else {
		add("saved", saved, ui.Plain)
	}
	add("early", s.stoppedEarly, ui.Plain)
	return lines
}

func (s *Screen) drawPlot(f *ui.Frame, r ui.Rect) {
	note := ui.Badge(s.snapshot.QueryNote())
	if table := s.table(); table != nil {
		note = ui.Join(note, ui.Faint.Render(display.Printable(table.Name())))
	}
	title := s.snapshot.Ranking.By.String() + " against starts" + ui.PositionSuffix(s.tableIndex, len(s.snapshot.Ranking.Tables))
	room := f.Pane(r, title, note, false)
	plot := s.plot()
	if plot.Y.Empty() {
		f.Placeholder(room, "The line begins with the first row that ranks.")
		return
	}
	f.Text(room, plot.Draw(room.W, room.H)...)
}

// plot has a point for each tried row that ranks, and a line through the best figure so far.
func (s *Screen) plot() chart.Scatter {
	plot := chart.Scatter{X: chart.Axis{Label: startLabel}, Y: chart.Axis{Label: model.Figure}, Limit: math.NaN()}
	others := chart.Series{Mark: '•', Style: ui.Faint}
	newBests := chart.NewSeries(0)
	line := chart.Series{Mark: '⠤', Style: newBests.Style, Joined: true}
	for i, start := range s.tried {
		if start.Best == nil {
			continue
		}
		x := float64(i + 1)
		if start.Row != nil && start.Row.Rank > 0 {
			point := chart.Point{X: x, Y: start.Row.Value.Value}
			plot.Y.Include(point.Y)
			if start.Row == start.Best {
				newBests.Points = append(newBests.Points, point)
			} else {
				others.Points = append(others.Points, point)
			}
		}
		if n := len(line.Points); n > 0 {
			line.Points = append(line.Points, chart.Point{X: x, Y: line.Points[n-1].Y}) // the corner of a step
		}
		line.Points = append(line.Points, chart.Point{X: x, Y: start.Best.Value.Value})
	}
	plot.Series = []chart.Series{line, others, newBests}
	const leastStarts = 10
	plot.X.Include(0, float64(max(len(s.tried), leastStarts)))
	plot.X.Scale = plot.X.Rounded()
	if !plot.Y.Empty() {
		plot.Y.Scale = plot.Y.Rounded()
	}
	return plot
}

// startLabel leaves the ticks between two starts unnamed.
func startLabel(v float64) string {
	if v != math.Round(v) {
		return ""
	}
	return report.AllDigits(v)
}

func (s *Screen) drawList(f *ui.Frame, l layout) {
	room := f.Pane(l.list, "tried "+s.tuning().Progress(), ui.Faint.Render("newest first"), true)
	columns := ui.Table{
		{Title: "#", Min: 3, Right: true},
		{}, // the row's name, filled in below
		{Title: "result", Min: 19, Max: 24},
		{Title: "chosen as", Min: 28, DropPriority: 1},
	}
	maxWidth := columns.SpareWidth(room.W, 0) // the room for names without "chosen as"
	width := columns.SpareWidth(room.W, 1)    // and with it
	if width < leastNameWidth {               // the "chosen as" column will be dropped, so the names can use its room
		width = maxWidth
	}
	names := ui.NewNameColumn("row", s.snapshot.JobNames, width, maxWidth)
	columns[1] = ui.Column{Title: names.Title, Min: names.MinWidth(leastNameWidth), Max: names.Width}
	columns = columns.Fit(room.W)
	f.Text(l.header, columns.Header())
	f.List(l.rows, s.cursor, len(s.tried), func(i int) string {
		number := len(s.tried) - i
		start := s.tried[number-1]
		why := report.ChoiceText(start.Job.Attempts[0].RetryCause().Reason) // tuning's choice of a row is recorded as a retry
		name := names.Cell(start.Job.Name, start.Job.Params, columns[1].Width)
		return columns.Row(strconv.Itoa(number), name, ui.Badge(s.result(start)), ui.Faint.Render(why))
	})
}

// result says what came of a tried row, as a badge: a symbol and a text, in colour.
func (s *Screen) result(start report.TuningStart) report.Badge {
	job := start.Job
	switch {
	case !job.State().Final():
		return report.JobBadge(job, s.snapshot.Run.Status.Now)
	case start.Row != nil && start.Row.Rank > 0:
		return report.VerdictBadge(start.Row).With(report.Figure(start.Row, s.snapshot.Ranking.By))
	case job.State() == model.Failed && report.Cause(job) != "":
		return report.StateBadge(model.Failed).With(report.Cause(job))
	case start.Row != nil && report.FirstProblem(start.Row) == string(rank.FlagSLO):
		return report.VerdictBadge(start.Row).With("misses a limit")
	case start.Row != nil && report.FirstProblem(start.Row) == string(rank.FlagCut):
		return report.VerdictBadge(start.Row).With("stopped early")
	case start.Row != nil:
		return report.VerdictBadge(start.Row)
	}
	return report.StateBadge(job.State())
}
