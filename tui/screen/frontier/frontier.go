// Package frontier is the screen that plots throughput against the speed that each user sees.
package frontier

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/action"
	"sweeptui/tui/chart"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// Screen shows the frontier of one workload: its configs, with the Pareto front marked. The user can split the configs into series
// by a setting, and each series then has its own front.
type Screen struct {
	snapshot *source.Snapshot
	area     ui.Rect

	// The user's choices. The workload and the config are kept by name, and a later ranking may no longer have them.
	options  report.FrontierOptions
	workload string
	config   string

	frontiers []report.Frontier
	index     int             // of the frontier in view
	points    []plottedConfig // of the frontier in view: each series' Pareto front, then the rest
	plot      chart.Scatter
	cursor    ui.Cursor
}

// A plottedConfig is a config on the plot, with the index of its series.
type plottedConfig struct {
	rank.Point
	series int
}

// The actions of this screen's keys and dialog, which come back to it as messages.
type (
	pickSeries   struct{}
	splitBy      struct{ setting string }
	nextWorkload struct{}
)

// New returns a frontier that waits for its first snapshot.
func New() *Screen { return &Screen{} }

func (s *Screen) Update(msg tea.Msg) []ui.Action {
	actions := s.handle(msg)
	s.cursor.Scroll(len(s.points), s.layout().rows.H)
	return actions
}

func (s *Screen) handle(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case *source.Snapshot:
		reranked := s.snapshot == nil || s.snapshot.Analysis != msg.Analysis // the pointer changes only with a new ranking
		s.snapshot = msg
		if reranked {
			s.findFrontiers()
		}
	case ui.Resized:
		s.area = msg.Area
	case ui.Move:
		s.move(msg.Rows)
	case ui.Select:
		s.move(msg.Row - s.cursor.At)
	case pickSeries:
		return ui.Actions(s.seriesPicker())
	case splitBy:
		s.options.SeriesBy = model.Known(msg.setting)
		s.findFrontiers()
	case nextWorkload:
		s.workload = s.frontiers[(s.index+1)%len(s.frontiers)].Workload
		s.plotWorkload()
	}
	return nil
}

func (s *Screen) findFrontiers() {
	s.frontiers = s.snapshot.Ranking.Frontiers(s.options)
	s.plotWorkload()
}

// plotWorkload lists and plots the points of the chosen workload.
func (s *Screen) plotWorkload() {
	s.index = max(slices.IndexFunc(s.frontiers, func(f report.Frontier) bool { return f.Workload == s.workload }), 0)
	s.points = nil
	if len(s.frontiers) == 0 {
		return
	}
	frontier := &s.frontiers[s.index]
	var others []plottedConfig
	for i, series := range frontier.Series {
		for _, p := range series.Points {
			if p.Front {
				s.points = append(s.points, plottedConfig{p, i})
			} else {
				others = append(others, plottedConfig{p, i})
			}
		}
	}
	s.points = append(s.points, others...)
	s.plot = newPlot(s.points, len(frontier.Series))
	s.cursor.At = max(slices.IndexFunc(s.points, func(p plottedConfig) bool { return p.Row.Config.Name == s.config }), 0)
}

// selected returns the config under the cursor, or nil if there is no frontier.
func (s *Screen) selected() *rank.Row {
	if len(s.points) == 0 {
		return nil
	}
	return s.points[s.cursor.At].Row
}

func (s *Screen) move(by int) {
	s.cursor.Move(by, len(s.points))
	if row := s.selected(); row != nil {
		s.config = row.Config.Name
	}
}

func (s *Screen) seriesPicker() ui.Action {
	current := s.options.SeriesBy.Value
	if len(s.frontiers) > 0 {
		current = s.frontiers[s.index].SeriesBy
	}
	options := []ui.Option{{Name: "(none)", Current: current == "", Action: splitBy{}}}
	for _, name := range s.snapshot.Ranking.SeriesChoices() {
		option := ui.Option{Name: name, Current: name == current, Action: splitBy{name}}
		if name == report.BySource {
			option.About = "each run, file or folder"
		}
		options = append(options, option)
	}
	return ui.Pick("A series for each", options)
}

func (s *Screen) Keys() []ui.Key {
	row := s.selected()
	return []ui.Key{
		ui.NewKey("b", "lay a series for each value of a setting over the others", pickSeries{}).WithHint("series"),
		ui.NewKey("tab", "the next workload", nextWorkload{}).OffIf(len(s.frontiers) < 2, "there is no other workload").WithHintIfOn("next workload"),
		action.DetailKey(row),
		action.CopyKey(row),
	}
}

func (s *Screen) Legend() string {
	return "Up and to the right is better. A line joins each series' Pareto front: " +
		"the configs that no other of the series beats on both axes. • lies behind the front, and × is excluded."
}
