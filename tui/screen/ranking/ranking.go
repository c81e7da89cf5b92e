// Package ranking is the screen that lists configs best first, and explains the selected one.
package ranking

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
	"sweeptui/tui/ui/ranktable"
)

// Screen is the ranking. Configs rank within groups (one workload and, for a latency, one load), and with several groups each has
// a heading line. Below the list is the detail of the selected config.
type Screen struct {
	snapshot *source.Snapshot
	area     ui.Rect

	filter ui.Filter
	lines  []ranktable.Line
	cursor ui.Cursor
	chosen string // a config's name; until the user chooses one, the cursor stays on the best config

	zoomed bool // the detail takes the whole screen
	scroll int  // of the zoomed detail

	samples        samples // the selected config's request latencies, for its detail
	readingSamples bool    // they are being read in the background
}

// The actions of this screen's keys, which come back to it as messages.
type (
	zoom       struct{ in bool }
	nextGroup  struct{}
	moreTrials struct{}
)

// New returns a ranking that waits for its first snapshot.
func New() *Screen { return &Screen{} }

func (s *Screen) Update(msg tea.Msg) []ui.Action {
	actions := s.handle(msg)
	s.zoomed = s.zoomed && s.selected() != nil
	s.cursor.Scroll(len(s.lines), s.layout().rows.H)
	return append(actions, s.fetchSamples()...)
}

func (s *Screen) handle(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case *source.Snapshot:
		s.show(msg)
	case ui.Resized:
		s.area = msg.Area
	case ui.Filter:
		s.filter = msg
		s.rebuildLines()
	case ui.Move:
		if s.zoomed {
			s.scrollDetail(msg.Rows)
		} else {
			s.move(msg.Rows)
		}
	case ui.Select:
		s.move(msg.Row - s.cursor.At)
	case nextGroup:
		s.nextGroup()
	case zoom:
		s.zoomed = msg.in
		s.scroll = 0
	case action.ShowConfig:
		s.filter = ""
		s.chosen = msg.Name
		s.rebuildLines()
		return s.handle(zoom{in: true})
	case moreTrials:
		return ui.Actions(s.confirmMoreTrials())
	case samples:
		s.samples = msg
		s.readingSamples = false
	}
	return nil
}

func (s *Screen) show(snapshot *source.Snapshot) {
	before := s.snapshot
	s.snapshot = snapshot
	if before != nil && before.Analysis == snapshot.Analysis {
		return // the ranking is the same
	}
	if before != nil && !before.MadeFor(snapshot.Ranking.Options) {
		s.chosen = "" // the user changed the metric, filter or limits, so select the new best config
	}
	s.rebuildLines()
}

// rebuildLines lists the configs that match the filter, and puts the cursor on the chosen config.
func (s *Screen) rebuildLines() {
	wanted := func(row *rank.Row) bool {
		return s.filter == "" || s.filter.Matches(append(row.FlagNames(), row.Config.Name, string(row.Verdict), row.Group.Title())...)
	}
	s.lines = slices.AppendSeq(s.lines[:0], ranktable.Lines(s.snapshot.Ranking, wanted))
	isChosen := func(line ranktable.Line) bool { return line.Row != nil && line.Row.Config.Name == s.chosen }
	s.cursor.At = max(slices.IndexFunc(s.lines, isChosen), 0)
	s.skipHeading(1)
}

// selected returns the row under the cursor. It is nil on a heading, or if the list is empty.
func (s *Screen) selected() *rank.Row {
	if s.cursor.At >= len(s.lines) {
		return nil
	}
	return s.lines[s.cursor.At].Row
}

// skipHeading takes the cursor off a heading, in the direction in which it was moving.
func (s *Screen) skipHeading(direction int) {
	if len(s.lines) == 0 || s.selected() != nil {
		return
	}
	if direction < 0 && s.cursor.At > 0 {
		s.cursor.At--
	} else {
		s.cursor.At++
	}
}

func (s *Screen) move(by int) {
	s.cursor.Move(by, len(s.lines))
	s.skipHeading(by)
	if row := s.selected(); row != nil {
		s.chosen = row.Config.Name
	}
}

// nextGroup moves to the best config of the next group, and wraps around after the last group.
func (s *Screen) nextGroup() {
	distance := slices.IndexFunc(s.lines[s.cursor.At:], func(line ranktable.Line) bool { return line.Row == nil })
	if distance < 0 {
		s.move(-ui.ToEnd) // to the top
		return
	}
	s.cursor.Top = s.cursor.At + distance // scroll the heading to the top of the view
	s.move(distance)
}

func (s *Screen) confirmMoreTrials() ui.Action {
	request := source.Request{Command: source.AddTrials, Configs: s.snapshot.UnsureConfigs}
	var names []string
	for _, c := range request.Configs {
		names = append(names, c.Name)
	}
	question := fmt.Sprintf("Measure %s again?", display.Plural(len(names), "config"))
	return ui.Confirm(question, action.ListNames(names, s.snapshot.ConfigNames.Short)+"\n\nEach job that has ended starts its server again, since more trials on the same start cannot settle a verdict.", "yes, run them", request)
}

func (s *Screen) Keys() (keys []ui.Key) {
	row := s.selected()
	if s.zoomed {
		return []ui.Key{ui.NewKey("esc enter", "back to the list", zoom{in: false}).WithHint("back"), action.CopyKey(row)}
	}
	keys = append(s.filter.ClearKeys(),
		action.MetricKey(),
		ui.NewKey("enter", "all about the config, on the whole screen", zoom{in: true}).WithHint("detail").
			OffIf(row == nil, "no config is selected"),
		s.filter.Key("configs with these words in their name, verdict or workload"),
		ui.NewKey("tab", "the next workload or load", nextGroup{}).
			OffIf(row == nil || len(s.snapshot.Ranking.Tables) < 2, "there is no other group").WithHintIfOn("next group"),
	)
	if run := s.snapshot.Run; run != nil {
		keys = append(keys, ui.NewKey("t", "measure the unsure configs and their leader on a fresh server start; it asks first", moreTrials{}).WithHint("more trials").
			Off(run.Refusal(source.AddTrials)).
			OffIf(len(s.snapshot.UnsureConfigs) == 0, "no verdict is open"))
	}
	return append(keys, action.CopyKey(row))
}

func (s *Screen) Legend() string {
	return "A bar is the 95% interval, which allows for noise between trials and between server starts. Each config is set against the best of its workload and load:\n" +
		"≈ close: at most " + rank.Percent(s.snapshot.Ranking.Margin) + " worse.\n" +
		"? unsure: another server start would tell, as starts of one config differ too.\n" +
		"▾ behind: worse by more than noise.\n" +
		"· single: one trial cannot tell.\n" +
		"✗ excluded: its figures cannot win, for the reason beside it."
}
