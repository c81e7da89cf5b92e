package runs

import (
	"fmt"
	"slices"

	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

const (
	gutter        = 3 // cells before a name, for the selection mark and the state's glyph
	progressWidth = 10
	simulatedTag  = " simulated"

	firstSteps = "There are no runs here yet.\n\n" +
		"sweeptui demo              watch a sweep on simulated servers\n" +
		"sweeptui init vllm         write a sweep file to start from  \n" +
		"sweeptui run sweep.yaml    run it                            \n" +
		"sweeptui open FOLDER       browse other tools' results       "
)

type layout struct {
	title, pane, errorLine ui.Rect
	header, rows           ui.Rect
	bestLine               ui.Rect // a line for the selected run's best config, if the "best" column does not fit
	columns                ui.Table
}

func (s *Screen) layout() (l layout) {
	l.title, l.pane = s.area.CutTop(1)
	if s.err != nil {
		l.pane, l.errorLine = l.pane.CutBottom(1)
	}
	l.header, l.rows = l.pane.Inside().CutTop(1)
	columns := s.columns()
	l.columns = columns.Fit(l.rows.W)
	if best := len(columns) - 1; l.columns[best].Width == 0 {
		columns[best] = ui.Column{} // without this wide column, narrower ones that were dropped first may fit again
		l.columns = columns.Fit(l.rows.W)
		l.rows, l.bestLine = l.rows.CutBottom(1)
	}
	return l
}

func (s *Screen) columns() ui.Table {
	nameWidth := 0
	bestWidth := len("best")
	startedWidth := len("started")
	for _, run := range s.list.Shown {
		nameWidth = max(nameWidth, gutter+len(run.Name)+len(tagIfSimulated(run)))
		bestWidth = max(bestWidth, len(run.BestConfig)+ui.ColumnGap+len(run.BestFigure))
		if run.Status != nil {
			startedWidth = max(startedWidth, len(report.Clock(run.Created, run.Status.Now)))
		}
	}
	// Min and Max are widths in cells. When room is short, the column with the highest DropPriority goes first.
	return ui.Table{
		{Title: "   run", Min: min(max(nameWidth, 6), 34), Max: min(nameWidth, 60)},
		{Title: "state", Min: 9},
		{Title: "started", Min: startedWidth, DropPriority: 2},
		{Title: "trials", Min: 7, Right: true},
		{Min: progressWidth, DropPriority: 6}, // the progress bar
		{Title: "failed", Min: 6, Right: true, DropPriority: 1},
		{Title: "GPU-hours", Min: 9, Right: true, DropPriority: 5},
		{Title: "best", Min: min(bestWidth, 70), Max: bestWidth, DropPriority: 3},
	}
}

func (s *Screen) Draw(f *ui.Frame) {
	l := s.layout()
	const titleReserve = 14 // cells for the program's name and the spacing
	f.Text(l.title.Inset(1, 0), ui.Bold.Render("sweeptui")+"  "+ui.Faint.Render(ui.Shorten(s.catalog.Location(), l.title.W-titleReserve)))
	if s.err != nil {
		f.Text(l.errorLine.Inset(1, 0), ui.Caution(s.err.Error()))
	}
	title := ui.Join("Runs", s.list.Filter.Label())
	if len(s.list.Shown) == 0 {
		f.Placeholder(f.Pane(l.pane, title, "", true), s.whyEmpty())
		return
	}
	f.Pane(l.pane, title, ui.Faint.Render(display.Plural(len(s.list.Shown), "run")), true)
	f.Text(l.header, l.columns.Header())
	s.list.Draw(f, l.rows, func(run source.RunSummary) string { return s.line(l.columns, run) })
	if best := bestConfig(s.list.Selected(), l.bestLine.W-len("best: ")); best != "" {
		f.Text(l.bestLine, ui.Faint.Render("best: ")+best)
	}
}

func (s *Screen) whyEmpty() string {
	if !s.firstScanDone {
		return "Looking for runs…"
	}
	return s.list.WhyEmpty("run", firstSteps)
}

// minBestNameWidth is the shortest that the best config's name is cut to.
const minBestNameWidth = 16

func tagIfSimulated(run source.RunSummary) string {
	if run.Simulated {
		return simulatedTag
	}
	return ""
}

// bestConfig writes a run's best config and its figure. To fit width, it cuts the name and never the figure.
func bestConfig(run source.RunSummary, width int) string {
	switch {
	case run.BestFigure == "":
		return ""
	case run.BestConfig == "":
		return ui.Faint.Render(run.BestFigure)
	}
	return ui.Shorten(run.BestConfig, max(width-ui.Width(run.BestFigure)-2, minBestNameWidth)) + "  " + ui.Faint.Render(run.BestFigure)
}

func (s *Screen) line(columns ui.Table, run source.RunSummary) string {
	mark := ui.Mark(slices.Contains(s.marked, run.Location))
	nameWidth := columns[0].Width - gutter - len(tagIfSimulated(run))
	name := ui.Fit(ui.Shorten(run.Name, nameWidth), nameWidth) + ui.Special.Render(tagIfSimulated(run))
	if run.Err != nil {
		problem := report.Badge{Glyph: "!", Text: run.Err.Error(), Tone: report.Bad}
		return columns.Row(mark+ui.BadgeGlyph(problem)+" "+name, ui.BadgeText(problem))
	}
	if run.Unread() {
		return columns.Row(mark+"  "+name, ui.Faint.Render("reading…"))
	}
	status := run.Status
	state := report.StateBadge(status.State)
	var failed, gpuHours string
	if status.All.Failed > 0 {
		failed = ui.Bad.Render(fmt.Sprint(status.All.Failed))
	}
	if status.GPUSeconds > 0 {
		gpuHours = report.GPUHours(status.GPUSeconds)
	}
	return columns.Row(
		mark+ui.BadgeGlyph(state)+" "+name,
		ui.BadgeText(state),
		report.Clock(run.Created, status.Now),
		fmt.Sprintf("%d/%d", status.TrialsDone, status.TrialsPlanned),
		ui.ProgressBar(status.TrialsDone, status.TrialsPlanned, progressWidth, ui.StyleOf(state.Tone).Colour()),
		failed,
		gpuHours,
		bestConfig(run, columns[len(columns)-1].Width),
	)
}
