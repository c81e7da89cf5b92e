// Package history is the screen that shows how each config's figure has changed over many runs, the worst regressions first.
package history

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// Screen lists the configs, each with a sparkline and its standing, such as "steady" or "regressed". Below the list are the
// selected config's chart and the changes that were detected in it.
type Screen struct {
	load func() (*source.History, error)
	area ui.Rect

	history *source.History // nil until it has been read
	working bool            // a history is being built
	list    ui.FilteredList[report.HistoryLine]
	names   report.RowLabels // how to label the lines: by config name, or by columns of settings
}

// The screen's own messages: a finished build, and those that its keys send.
type (
	built struct {
		history *source.History
		names   report.RowLabels
		err     error
	}
	pickMetric   struct{}
	listChanges  struct{}
	listWarnings struct{}
)

// New returns a screen for the history that load returns. The screen calls load once, in the background.
func New(load func() (*source.History, error)) *Screen {
	list := ui.NewFilteredList(func(line report.HistoryLine) []string { return []string{line.Config.Name, string(line.Standing)} })
	return &Screen{load: load, list: list}
}

func (s *Screen) Update(msg tea.Msg) []ui.Action {
	s.list.Update(msg)
	actions := s.handle(msg)
	s.list.Scroll(s.layout().rows)
	return actions
}

func (s *Screen) handle(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case ui.Resized:
		s.area = msg.Area
	case ui.Shown:
		if s.history == nil {
			return s.build(s.load)
		}
	case built:
		s.working = false
		if msg.err != nil {
			return ui.Actions(action.CloseWithError{Title: "Cannot show the history", Err: msg.err})
		}
		s.history = msg.history
		s.names = msg.names
		s.list.Set(msg.history.Lines)
	case pickMetric:
		return ui.Actions(ui.PickMetric(s.history.Runs[len(s.history.Runs)-1].Results, s.history.By))
	case ui.MetricChosen:
		return s.rebuildFor(msg.Metric)
	case listChanges:
		return ui.Actions(s.changeList(s.list.Selected()))
	case listWarnings:
		return ui.Actions(&ui.Message{Title: "Warnings", Text: []ui.Paragraph{{Text: strings.Join(s.history.Warnings, "\n")}}, ClosedBy: "p enter"})
	}
	return nil
}

// build builds a history in the background. The result comes back as a built message.
func (s *Screen) build(work func() (*source.History, error)) []ui.Action {
	s.working = true
	return ui.Actions(ui.Background{Work: func() tea.Msg {
		history, err := work()
		if err != nil {
			return built{err: err}
		}
		return built{history: history, names: history.RowLabels()}
	}})
}

// rebuildFor rebuilds the history for another metric, from the runs already read.
func (s *Screen) rebuildFor(m model.Metric) []ui.Action {
	old := s.history
	options := old.Options
	options.By = m
	return s.build(func() (*source.History, error) {
		history, err := report.NewHistory(old.Runs, options)
		return &source.History{History: history, Warnings: old.Warnings}, err
	})
}

// changeList returns a dialog with the findings about a config.
func (s *Screen) changeList(line report.HistoryLine) ui.Action {
	var text []ui.Paragraph
	for _, finding := range s.findings(line) {
		text = append(text, ui.Paragraph{Text: finding.Text, Style: *ui.StyleOf(finding.Tone)})
	}
	const titleWidth = 56
	return &ui.Message{Title: ui.FitName(line.Config.Name, line.Config.Params, titleWidth), Text: text, ClosedBy: "enter"}
}

func (s *Screen) Keys() (keys []ui.Key) {
	if s.history == nil {
		return nil
	}
	keys = append(s.list.Filter.ClearKeys(),
		ui.NewKey("enter", "list all changes of the config", listChanges{}).WithHint("changes").OffIf(len(s.list.Shown) == 0, "no config is selected"),
		ui.NewKey("m", "choose the metric to follow", pickMetric{}).WithHint("metric").OffIf(s.working, "the last choice is still being worked out"),
		s.list.Filter.Key("configs with these words in their name or standing"),
	)
	if warnings := len(s.history.Warnings); warnings > 0 {
		keys = append(keys, ui.NewKey("p", "list the warnings", listWarnings{}).WithHint(display.Plural(warnings, "warning")))
	}
	return keys
}

// Legend returns the notes that explain the screen's words, marks and abbreviations.
func (s *Screen) Legend() string {
	if s.history == nil {
		return ""
	}
	return strings.TrimSpace(s.history.Note() + "\n" + report.AveragedNote + "\n" + s.names.Note())
}
