// Package surface is the screen that users know as Surface: a heat map of the ranked metric over two settings.
package surface

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"sweeptui/results/report"
	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// Screen is the heat map of one group of the ranking: the configs of one workload and, for a latency, one load.
// Each group has a report.Table.
type Screen struct {
	snapshot *source.Snapshot
	area     ui.Rect

	// The user's choices. They are kept by name, and a later ranking may no longer have them.
	group string // a table's title
	axes  axes

	tables          []*report.Table // those in which a setting varies
	heatMap         *report.HeatMap // nil if there is nothing to show
	column, row     ui.Cursor
	userMovedCursor bool // until then, the cursor follows the best config
}

// axes names the settings on the two axes. Sent as a message, it switches the heat map to them.
type axes struct{ across, down string }

// The messages that the screen's keys and mouse clicks produce.
type (
	pickAxis     struct{ across bool }
	nextGroup    struct{}
	moveSideways struct{ columns int }
	selectCell   struct{ column, row int }
)

// New returns a heat map that waits for its first snapshot.
func New() *Screen { return &Screen{} }

func (s *Screen) Update(msg tea.Msg) []ui.Action {
	actions := s.handle(msg)
	if s.heatMap != nil {
		l := s.layout()
		s.column.Scroll(len(s.heatMap.Xs), l.columnsInView())
		s.row.Scroll(len(s.heatMap.Ys), l.rowsInView())
	}
	return actions
}

func (s *Screen) handle(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case *source.Snapshot:
		reranked := s.snapshot == nil || s.snapshot.Analysis != msg.Analysis // Analysis stays the same pointer until the ranking changes
		s.snapshot = msg
		if reranked {
			s.rebuildHeatMap()
		}
	case ui.Resized:
		s.area = msg.Area
	case ui.Move:
		s.moveTo(s.column.At, s.row.At+msg.Rows)
	case moveSideways:
		s.moveTo(s.column.At+msg.columns, s.row.At)
	case selectCell:
		s.moveTo(msg.column, msg.row)
	case pickAxis:
		return ui.Actions(s.axisPicker(msg.across))
	case axes:
		s.axes = msg
		s.userMovedCursor = false
		s.rebuildHeatMap()
	case nextGroup:
		s.group = s.tables[(s.tableIndex()+1)%len(s.tables)].Title()
		s.userMovedCursor = false
		s.rebuildHeatMap()
	}
	return nil
}

// moveTo moves the cursor, possibly off the grid. Update then clamps it.
func (s *Screen) moveTo(column, row int) {
	s.column.At, s.row.At = column, row
	s.userMovedCursor = s.heatMap != nil
}

func (s *Screen) tableIndex() int {
	return max(slices.IndexFunc(s.tables, func(t *report.Table) bool { return t.Title() == s.group }), 0)
}

func (s *Screen) rebuildHeatMap() {
	s.tables = slices.DeleteFunc(slices.Clone(s.snapshot.Ranking.Tables), func(t *report.Table) bool { return len(t.Axes()) == 0 })
	s.heatMap = nil
	if len(s.tables) == 0 {
		return
	}
	table := s.tables[s.tableIndex()]
	s.heatMap = table.HeatMap(s.axes.across, s.axes.down)
	if s.heatMap != nil && !s.userMovedCursor {
		best := table.Rows[0].Config.Params
		s.column.At = max(slices.Index(s.heatMap.Xs, best.Get(s.heatMap.X)), 0)
		s.row.At = max(slices.Index(s.heatMap.Ys, best.Get(s.heatMap.Y)), 0)
	}
}

func (s *Screen) selected() report.HeatCell {
	if s.heatMap == nil {
		return report.HeatCell{}
	}
	return s.heatMap.At(s.column.At, s.row.At)
}

// axisPicker offers the settings for one axis. Choosing the setting that the other axis shows swaps the axes.
func (s *Screen) axisPicker(across bool) ui.Action {
	current := axes{s.heatMap.X, s.heatMap.Y}
	title := "Down"
	if across {
		title = "Across"
	}
	var options []ui.Option
	for _, name := range s.heatMap.Table.Axes() {
		chosen := current
		if across {
			chosen.across = name
		} else {
			chosen.down = name
		}
		if chosen.across == chosen.down {
			chosen = axes{across: current.down, down: current.across}
		}
		options = append(options, ui.Option{Name: name, Current: chosen == current, Action: chosen})
	}
	return ui.Pick(title, options)
}

func (s *Screen) Keys() []ui.Key {
	const noSurface = "there is no surface"
	empty := s.heatMap == nil
	row := s.selected().Row
	return []ui.Key{
		action.MetricKey(),
		ui.NewKey("H", "choose the axis that runs across", pickAxis{across: true}).WithHint("across").OffIf(empty, noSurface),
		ui.NewKey("V", "choose the axis that runs down", pickAxis{across: false}).WithHint("down").OffIf(empty, noSurface),
		ui.NewKey("tab", "the next workload or load", nextGroup{}).OffIf(len(s.tables) < 2, "there is no other group").WithHintIfOn("next group"),
		action.DetailKey(row),
		action.CopyKey(row),
		ui.NewKey("right l", "move right", moveSideways{columns: 1}),
		ui.NewKey("left h", "move left", moveSideways{columns: -1}),
	}
}

func (s *Screen) Legend() string {
	return "Each cell is the best config with its two values: the brighter or denser, the better. " +
		"The shades span at least twice the margin, so noise looks flat. ★ is the best of all, ≈ is close to it, and ✗ is excluded."
}
