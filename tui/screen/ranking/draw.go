package ranking

import (
	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/tui/ui"
	"sweeptui/tui/ui/ranktable"
)

type layout struct {
	list, header, rows ui.Rect
	detail             ui.Rect // for the selected config's figures, below the list
	unmet              ui.Rect // for the line that says that no config meets the limits
}

func (s *Screen) layout() (l layout) {
	l.list = s.area
	if len(s.snapshot.UnmetWorkloads) > 0 && !s.snapshot.Run.Live() {
		l.list, l.unmet = l.list.CutBottom(1)
	}
	if len(s.lines) > 0 {
		// The list needs its lines, a header and two borders. The detail keeps about two fifths of the height.
		wanted := max(len(s.lines)+3, 5)
		leastDetail := max(l.list.H*2/5-2, 6)
		l.list, l.detail = l.list.CutTop(min(wanted, l.list.H-leastDetail))
	}
	l.header, l.rows = l.list.Inside().CutTop(1)
	return l
}

func (s *Screen) Draw(f *ui.Frame) {
	if s.zoomed { // the detail takes the whole screen
		s.detail().draw(f, s.area, s.scroll)
		return
	}
	l := s.layout()
	f.Text(l.unmet.Inset(1, 0), s.unmetLine())
	by := s.snapshot.Ranking.By
	row := s.selected()
	group := "" // names the configs that the selected one is ranked among
	if row != nil {
		group = display.Printable(row.Group.Title())
	}
	if coverage := s.snapshot.Results.Coverage; coverage != nil { // a tuned run: say how much of the matrix was tried
		group = ui.Join(report.BestOf(*coverage), group)
	}
	// QueryNote describes the filter and limits that the user has set, and ui.Badge draws it in its colour.
	note := ui.Join(ui.Badge(s.snapshot.QueryNote()), ui.Faint.Render(ui.Join(report.Direction(by), group)))
	room := f.Pane(l.list, ui.Join("by "+by.String(), s.filter.Label()), note, true)
	if row == nil {
		f.Placeholder(room, s.whyEmpty())
		return
	}
	table := ranktable.NewLayout(s.snapshot.Analysis, s.lines, room.W)
	f.Text(l.header, table.Header())
	f.List(l.rows, s.cursor, len(s.lines), func(i int) string { return table.Render(s.lines[i]) })
	s.detail().draw(f, l.detail, 0)
}

func (s *Screen) unmetLine() string {
	line := "no config meets the limits"
	if workloads := s.snapshot.UnmetWorkloads; len(workloads) > 0 && workloads[0] != "" {
		line += " for " + report.SomeOf(workloads, 2)
	}
	return ui.Problem(line)
}

func (s *Screen) whyEmpty() string {
	if s.filter != "" {
		return ui.NoMatch("config")
	}
	return ranktable.WhyEmpty(s.snapshot)
}
