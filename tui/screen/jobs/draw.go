package jobs

import (
	"fmt"
	"slices"

	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/tui/ui"
	"sweeptui/tui/ui/ranktable"
)

// Draw draws the causes of failures, the list of jobs, a preview of the ranking, and the selected job's details and log.
func (s *Screen) Draw(f *ui.Frame) {
	l := s.layout()
	f.Text(l.causes, s.causeLines(l.causes.H)...)
	if len(s.rows) == 0 {
		f.Placeholder(f.Pane(l.list, ui.Join("jobs", s.filter.Label()), "", true), s.whyEmpty())
		f.Placeholder(f.Pane(l.detail, "job", "", false), "No job is selected.")
		f.Pane(l.log, "log", "", false)
		return
	}
	painter := s.newRowPainter(l.names, l.list.W-borderColumns)
	for i, g := range s.groups {
		s.drawGroup(f, l.groups[i], g, painter)
	}
	if l.preview.H > 0 {
		s.drawPreview(f, l.preview)
	}
	drawDetail(f, l.detail, s.snapshot, s.selected())
	s.log.Draw(f, openLog{})
}

func (s *Screen) whyEmpty() string {
	if s.filter == "" {
		return "The run has no jobs yet."
	}
	return ui.NoMatch("job")
}

// drawGroup draws one pane of the list: a group of jobs, such as the benchmarks or the evals.
func (s *Screen) drawGroup(f *ui.Frame, r ui.Rect, g group, painter rowPainter) {
	focused := g.holds(s.cursor)
	title := ui.Join(display.Printable(g.name), s.filter.Label())
	if focused && len(s.marked) > 0 {
		title = ui.Join(title, fmt.Sprintf("%d marked", len(s.marked)))
	}
	note := ""
	hasConfigs := func(r row) bool { return len(r.job.LoadPoints) > 0 || len(s.snapshot.Jobs.Rows(r.job)) > 0 }
	if g.name == prunedGroup {
		note = ui.Faint.Render(display.Plural(g.size(), "row"))
	} else if slices.ContainsFunc(s.rows[g.from:g.to], hasConfigs) {
		const borderAndPadding = 8
		note = painter.scaleNote(r.W - ui.Width(title) - borderAndPadding) // the range of the sparklines
	}
	room := f.Pane(r, title, note, focused)
	if painter.names.ShowsSettings() { // a column for each setting stands in for the jobs' names, and needs a header
		room = f.TextAtTop(room, painter.columns.Header())
	}
	from, to := s.rowsInView(g, room.H)
	for i := from; i < to; i++ {
		index := g.from + i
		// A job is marked for a cancel or retry, and unfolded if its configs are listed under it.
		line := painter.line(s.rows[index], s.marked[s.rows[index].job.ID], s.unfolded[s.rows[index].job.ID])
		f.Item(room.Row(i-from), line, index == s.cursor, ui.Select{Row: index})
	}
	f.Scrollbar(room, from, g.size())
}

// causeLines returns a line for each cause of failure. If that would be over maxLines, the last line counts the remaining causes.
func (s *Screen) causeLines(maxLines int) (lines []string) {
	causes := s.snapshot.Run.Status.CauseLines()
	for i, cause := range causes {
		if i == maxLines-1 && len(causes) > maxLines {
			return append(lines, ui.Bad.Render(fmt.Sprintf("✗ and %d more causes; /failed lists the jobs", len(causes)-i)))
		}
		line := ui.Badge(cause.Count) + " " + display.Printable(cause.Cause)
		if cause.Jobs != "" {
			line += ui.Faint.Render(" (" + display.Printable(s.snapshot.JobNames.Short.ShortenText(cause.Jobs)) + ")")
		}
		lines = append(lines, line)
	}
	return lines
}

// drawPreview shows the top of the ranking.
func (s *Screen) drawPreview(f *ui.Frame, r ui.Rect) {
	title := "ranking"
	if s.snapshot.Run.Live() {
		title += " so far"
	}
	room := f.Pane(r, title, ui.Badge(s.snapshot.QueryNote()), false) // the note gives the user's filter and limits
	ranking := s.snapshot.Ranking
	var lines []ranktable.Line
	for line := range ranktable.Lines(ranking, func(row *rank.Row) bool { return !row.Has(rank.FlagPending) }) {
		if len(lines) == room.H-1 {
			break
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		f.Placeholder(room, ranktable.WhyEmpty(s.snapshot))
		return
	}
	table := ranktable.NewLayout(s.snapshot.Analysis, lines, room.W)
	room = f.TextAtTop(room, table.Header())
	for _, line := range lines {
		room = f.TextAtTop(room, table.Render(line))
	}
	if len(ranking.Tables) == 1 && ranking.Tables[0].Best() != nil {
		f.Text(room, ui.Wrap("\n"+s.snapshot.ConfigNames.Short.ShortenText(ranking.Tables[0].Headline()), room.W, ui.Faint)...)
	}
}
