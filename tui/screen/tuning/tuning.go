// Package tuning is the screen of a tuned run: the best figure so far against the number of server starts,
// which matrix row is next and why, what tuning has saved, and the rows that were tried.
package tuning

import (
	tea "charm.land/bubbletea/v2"

	"sweeptui/results/report"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// Screen shows tuning's progress in one table of the ranking at a time. A table is one workload and, for a latency, one load.
type Screen struct {
	snapshot *source.Snapshot
	area     ui.Rect

	tableIndex   int
	tried        []report.TuningStart // the matrix rows that were tried, oldest first
	stoppedEarly string               // a sentence that counts the loads stopped early for missing a limit
	cursor       ui.Cursor            // the list has the newest start first
}

type nextTable struct{}

// New returns an empty screen. Its first message must be a snapshot of a run, not of saved results.
func New() *Screen { return &Screen{} }

func (s *Screen) Update(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case *source.Snapshot:
		s.snapshot = msg
		s.stoppedEarly = report.StoppedEarly(msg.Results)
		s.showTable(s.tableIndex)
	case ui.Resized:
		s.area = msg.Area
	case ui.Move:
		s.cursor.Move(msg.Rows, len(s.tried))
	case ui.Select:
		s.cursor.At = msg.Row
	case nextTable:
		s.showTable(s.tableIndex + 1)
	}
	s.cursor.Scroll(len(s.tried), s.layout().rows.H)
	return nil
}

func (s *Screen) showTable(index int) {
	s.tableIndex = index % max(len(s.snapshot.Ranking.Tables), 1)
	s.tried = nil
	if tuning := s.tuning(); tuning != nil {
		s.tried = tuning.History(s.table())
	}
	s.cursor.Move(0, len(s.tried))
}

// tuning returns the run's tuning status, or nil if an edit of the sweep has turned tuning off.
func (s *Screen) tuning() *report.Tuning { return s.snapshot.Run.Status.Tuning }

// table returns the table in view. It is nil until tuning has chosen a row.
func (s *Screen) table() *report.Table {
	if tables := s.snapshot.Ranking.Tables; len(tables) > 0 {
		return tables[s.tableIndex]
	}
	return nil
}

func (s *Screen) Keys() []ui.Key {
	several := len(s.snapshot.Ranking.Tables) > 1
	return []ui.Key{
		ui.NewKey("tab", "follow the next workload or load", nextTable{}).OffIf(!several, "there is only one").WithHintIfOn("next workload"),
	}
}

func (s *Screen) Legend() string {
	return "Each dot is a row's best figure within the limits, at the start that it took. The line is the best so far. " +
		"Rows that failed or missed a limit have no dot, but tuning learns from them too. " +
		"Nothing is known of the rows that were not tried; on Jobs, r runs one."
}
