// Package explain is the screen that says which settings matter, and sets two configs side by side.
package explain

import (
	tea "charm.land/bubbletea/v2"

	"sweeptui/results/report"
	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// Screen lists the settings by their effect, which is how much each moves the metric. When the user chooses two configs, it
// shows those side by side instead.
type Screen struct {
	snapshot *source.Snapshot
	area     ui.Rect

	explanation *report.Explanation // the settings' effects; nil until the first analysis ends, and kept while a newer one runs
	explained   *report.Ranking     // the ranking that the newest analysis was started for
	working     bool                // an analysis is running
	cursor      ui.Cursor

	chosen     pair               // kept by name, since every new ranking has new rows
	sideBySide *report.SideBySide // nil while the effects are shown
	scrolled   int                // how many lines of sideBySide are scrolled off the top
}

// A pair names two configs. Sent as a message, it shows them side by side; the zero pair goes back to the list of effects.
type pair struct{ a, b string }

// Messages that the screen sends to itself.
type (
	analyzed   struct{ explanation *report.Explanation } // an analysis has ended
	pickFirst  struct{}                                  // asks the user for the first config of a pair
	pickSecond struct{ first string }                    // and then for the second
)

// New returns a screen that waits for its first snapshot.
func New() *Screen { return &Screen{} }

func (s *Screen) Update(msg tea.Msg) []ui.Action {
	actions := s.handle(msg)
	s.cursor.Scroll(len(s.effects()), s.layout().rows.H)
	if s.sideBySide != nil {
		_, room := s.pairLayout() // the area for the side-by-side lines
		s.scrolled = max(min(s.scrolled, len(s.pairLines(room.W))-room.H), 0)
	}
	return actions
}

func (s *Screen) handle(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case *source.Snapshot:
		s.snapshot = msg
		s.findPair()
		return s.analyze()
	case ui.Resized:
		s.area = msg.Area
	case analyzed:
		s.working = false
		s.show(msg.explanation)
		return s.analyze()
	case ui.Move:
		if s.sideBySide != nil {
			s.scrolled += msg.Rows
		} else {
			s.cursor.Move(msg.Rows, len(s.effects()))
		}
	case ui.Select:
		s.cursor.At = msg.Row
	case pickFirst:
		return ui.Actions(s.configPicker("First config", "", func(name string) ui.Action { return pickSecond{name} }))
	case pickSecond:
		return ui.Actions(s.configPicker("Second config", msg.first, func(name string) ui.Action { return pair{msg.first, name} }))
	case pair:
		s.chosen = msg
		s.scrolled = 0
		s.findPair()
	}
	return nil
}

// analyze explains the newest ranking. One analysis runs at a time, so that a live run's updates cannot queue up work.
func (s *Screen) analyze() []ui.Action {
	ranking := s.snapshot.Ranking
	if s.working || s.explained == ranking {
		return nil
	}
	s.working = true
	s.explained = ranking
	return ui.Actions(ui.Background{Work: func() tea.Msg { return analyzed{ranking.Explain()} }})
}

// show switches to a new explanation. The cursor stays on the same setting, even if the order has changed.
func (s *Screen) show(explanation *report.Explanation) {
	selected := ""
	if effects := s.effects(); len(effects) > 0 {
		selected = effects[s.cursor.At].Param
	}
	s.explanation = explanation
	for i, effect := range explanation.Effects {
		if effect.Param == selected {
			s.cursor.At = i
		}
	}
}

func (s *Screen) effects() []report.EffectView {
	if s.explanation == nil {
		return nil
	}
	return s.explanation.Effects
}

// findPair looks the chosen configs up in the current ranking. If a filter has removed either, it clears the choice.
func (s *Screen) findPair() {
	s.sideBySide = nil
	if s.chosen == (pair{}) {
		return
	}
	ranking := s.snapshot.Ranking
	a, errA := ranking.Find(s.chosen.a)
	b, errB := ranking.Find(s.chosen.b)
	if errA != nil || errB != nil {
		s.chosen = pair{}
		return
	}
	s.sideBySide = ranking.SideBySide(a, b)
}

// configPicker returns a dialog that lists the configs, best first, without the config named except.
func (s *Screen) configPicker(title, except string, choose func(name string) ui.Action) ui.Action {
	ranking := s.snapshot.Ranking
	var options []ui.Option
	for row := range ranking.Rows() {
		if name := row.Config.Name; name != except {
			about := report.Join(report.Figure(row, ranking.By), report.VerdictBadge(row).Text) // such as "best"
			options = append(options, ui.Option{Name: s.snapshot.ConfigNames.Short.ShortenIfLong(name), FullName: name, About: about, Action: choose(name)})
		}
	}
	return ui.Pick(title, options)
}

func (s *Screen) configCount() (count int) {
	for _, table := range s.snapshot.Ranking.Tables {
		count += len(table.Rows)
	}
	return count
}

func (s *Screen) Keys() (keys []ui.Key) {
	if s.sideBySide != nil {
		keys = append(keys,
			ui.NewKey("esc", "go back to the settings", pair{}).WithHint("back"),
			ui.NewKey("tab", "swap the two configs", pair{s.chosen.b, s.chosen.a}).WithHint("swap"),
		)
	}
	return append(keys,
		action.MetricKey(),
		ui.NewKey("d", "choose two configs, and set them side by side", pickFirst{}).WithHint("side by side").
			OffIf(s.configCount() < 2, "it takes two configs"),
	)
}

func (s *Screen) Legend() string {
	return "A value's figure is the metric with the other settings held alike, and a setting's effect is how far its figures lie apart. " +
		"● matters by itself, ◐ only together with another setting, ? may be noise, and ○ is within the noise.\n" + report.AveragedNote
}
