// Package compare is the screen that sets two runs side by side, the worst changes first.
package compare

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// Screen compares two sources, each a run or some saved results, config by config.
type Screen struct {
	ctx      context.Context
	old, new side
	area     ui.Rect

	comparison *report.Comparison // nil while one is being made
	list       ui.FilteredList[report.ComparisonLine]
	names      report.RowLabels // how to label the lines: by config name, or by columns of settings
}

// A side is one of the two sources that are compared.
type side struct {
	source  source.Source
	results *model.Results // nil until they have been read
}

// The messages that the screen gets from its background work and its keys.
type (
	loaded struct {
		old, new *model.Results
		err      error
	}
	compared struct {
		comparison *report.Comparison
		names      report.RowLabels
	}
	pickMetric struct{}
	swap       struct{}
)

// New compares two sources, with the first as the base.
func New(ctx context.Context, before, after source.Source) *Screen {
	list := ui.NewFilteredList(func(line report.ComparisonLine) []string { return []string{line.Name, line.Outcome.Text} })
	return &Screen{ctx: ctx, old: side{source: before}, new: side{source: after}, list: list}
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
		return s.load()
	case loaded:
		if msg.err != nil {
			return ui.Actions(action.CloseWithError{Title: "Cannot compare", Err: msg.err})
		}
		s.old.results, s.new.results = msg.old, msg.new
		return s.compareBy(msg.new.Rank)
	case compared:
		s.comparison = msg.comparison
		s.names = msg.names
		s.list.Set(msg.comparison.Lines)
	case pickMetric:
		return ui.Actions(ui.PickMetric(s.new.results, s.comparison.By))
	case ui.MetricChosen:
		return s.compareBy(msg.Metric)
	case swap:
		s.old, s.new = s.new, s.old
		return s.compareBy(s.comparison.By)
	}
	return nil
}

func (s *Screen) load() []ui.Action {
	ctx := s.ctx
	oldSource, newSource := s.old.source, s.new.source
	return ui.Actions(ui.Background{Work: func() tea.Msg {
		before, err := oldSource.Read(ctx)
		if err != nil {
			return loaded{err: err}
		}
		after, err := newSource.Read(ctx)
		return loaded{old: before.Results, new: after.Results, err: err}
	}})
}

func (s *Screen) compareBy(m model.Metric) []ui.Action {
	s.comparison = nil
	s.list.Set(nil)
	before, after := s.old.results, s.new.results
	return ui.Actions(ui.Background{Work: func() tea.Msg {
		comparison, _ := report.NewComparison(before, after, rank.Options{By: m}) // only a filter expression can fail, and there is none
		return compared{comparison, comparison.RowLabels()}
	}})
}

func (s *Screen) Keys() []ui.Key {
	if s.comparison == nil {
		return nil
	}
	return append(s.list.Filter.ClearKeys(),
		ui.NewKey("m", "choose the metric to compare by", pickMetric{}).WithHint("metric"),
		s.list.Filter.Key("configs with these words in their name or outcome"),
		ui.NewKey("tab", "swap old and new", swap{}).WithHint("swap"),
	)
}

func (s *Screen) Legend() string {
	return "A bar is the 95% interval of the change, and │ is no change. " +
		"A config has regressed when all of its interval is worse than the margin, and is broken when it ranked and is now excluded.\n" +
		strings.TrimSpace(report.AveragedNote+"\n"+s.names.Note()) // these explain ≈ and abbreviated names
}
