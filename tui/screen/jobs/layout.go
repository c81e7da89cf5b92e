package jobs

import (
	"slices"

	"sweeptui/model"
	"sweeptui/tui/ui"
)

const (
	leastDetailWidth   = 44 // with less room beside the list, the detail goes below it
	leastListHeight    = 5
	leastPreviewHeight = 7
	borderRows         = 2
	borderColumns      = 4

	// Heights of the detail pane.
	leastDetailHeight    = 7
	usualDetailHeight    = 9  // enough for the chart to draw a figure and its limit on different rows
	readingsDetailHeight = 10 // enough for a live run's readings under the chart too
	mostDetailHeight     = 22
)

// A layout places the parts of the Jobs screen.
type layout struct {
	names   ui.NameColumn // the list's first column
	list    ui.Rect
	groups  []ui.Rect // list, divided into a pane for each group of jobs
	preview ui.Rect   // the top of the ranking, if the list leaves room
	detail  ui.Rect   // the selected job's status and chart
	log     ui.Rect
	causes  ui.Rect // a line for each reason why jobs have failed or can never start
}

// largerPart is the part of a width or height that the first of two panes gets: 55%.
func largerPart(size int) int { return size * 11 / 20 }

// layout puts the detail and the log beside the list if the screen is wide enough, and otherwise below it.
func (s *Screen) layout() (l layout) {
	status := s.snapshot.Run.Status
	// The causes get at most a seventh of the height, or three lines if that is more.
	causes := min(len(status.Stuck)+len(status.Failures), max(3, s.area.H/7))
	body, below := s.area.CutBottom(causes)
	l.causes = below.Inset(1, 0)

	l.names = s.names()
	needed := len(s.rows) + (borderRows+l.headerRows())*len(s.groups)
	var rest ui.Rect
	if least := s.leastListWidth(l.names); body.W >= least+leastDetailWidth {
		l.list, rest = body.CutLeft(max(least, largerPart(body.W)))
		l.detail, l.log = rest.CutTop(min(max(largerPart(body.H), usualDetailHeight), mostDetailHeight))
	} else {
		keptForDetail := max(body.H/3, s.detailHeight(body))
		l.list, rest = body.CutTop(min(max(needed, leastListHeight), body.H-keptForDetail))
		l.detail, l.log = rest.CutLeft(largerPart(body.W))
	}
	if needed > 0 && l.list.H >= needed+leastPreviewHeight {
		l.list, l.preview = l.list.CutTop(needed)
	}
	rest = l.list
	l.groups = make([]ui.Rect, len(s.groups))
	for i, height := range shareHeight(s.groups, s.cursor, l.list.H, borderRows+l.headerRows()) {
		l.groups[i], rest = rest.CutTop(height)
	}
	return l
}

// headerRows is 1 if jobs are labelled by columns of settings, which need a row of titles in each group, and otherwise 0.
func (l layout) headerRows() int {
	if l.names.ShowsSettings() {
		return 1
	}
	return 0
}

// detailHeight is the least height of the detail pane when it lies below the list.
func (s *Screen) detailHeight(body ui.Rect) int {
	liveReadings := func(job *model.JobWithAttempts) bool { return job.LiveProgress().Sparkline.Readings != nil }
	hasReadings := s.snapshot.Jobs.HasReadings || slices.ContainsFunc(s.snapshot.Run.Status.Active, liveReadings)
	switch {
	case body.H < 2*readingsDetailHeight:
		return leastDetailHeight
	case hasReadings && s.snapshot.Run.Live():
		return readingsDetailHeight
	}
	return usualDetailHeight
}

// shareHeight divides height among the groups' panes, round-robin, until each shows all its jobs. The pane with the
// cursor is served first, gets two rows in each pass, and takes what is left. frame is the rows that a pane needs for its
// border and header.
func shareHeight(groups []group, cursor, height, frame int) []int {
	focus := slices.IndexFunc(groups, func(g group) bool { return g.holds(cursor) })
	if focus < 0 {
		return nil
	}
	heights := make([]int, len(groups))
	give := func(i, rows int) {
		if rows <= height && heights[i] < groups[i].size()+frame {
			heights[i] += rows
			height -= rows
		}
	}
	give(focus, frame+1)
	for before := -1; height != before; {
		before = height
		for i := range heights {
			switch {
			case i == focus:
				give(i, 1)
				give(i, 1)
			case heights[i] == 1: // a pane of one row needs its whole frame before it can show a job
				give(i, frame)
			default:
				give(i, 1)
			}
		}
	}
	heights[focus] += height
	return heights
}

// rowsInView returns the rows of a group that are in view, counted from its first. A pane without the cursor stays where it was.
func (s *Screen) rowsInView(g group, height int) (from, to int) {
	if g.holds(s.cursor) {
		return ui.Cursor{At: s.cursor - g.from, Top: s.tops[g.name]}.Window(g.size(), height)
	}
	from = ui.ClampScroll(s.tops[g.name], g.size(), height)
	return from, min(from+height, g.size())
}
