// Package runs is the screen that lists runs, live and saved.
package runs

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

const pollInterval = 2 * time.Second

// Screen is the list of runs.
type Screen struct {
	catalog source.Catalog
	area    ui.Rect
	poller  ui.Poller
	covered bool // another screen lies over this one, so polling pauses

	firstScanDone bool
	err           error
	list          ui.FilteredList[source.RunSummary]
	marked        []string // the locations of the runs that the user has marked, to open or compare together
}

type (
	scanned struct {
		runs []source.RunSummary
		err  error
	}
	clearFilter struct{}
	toggleMark  struct{}
	open        struct{}
	compare     struct{}
	openHistory struct{}
)

// New returns the list of a catalog's runs.
func New(catalog source.Catalog) *Screen {
	return &Screen{catalog: catalog, list: ui.NewFilteredList(nameAndState)}
}

func nameAndState(run source.RunSummary) []string {
	if run.Status == nil {
		return []string{run.Name}
	}
	return []string{run.Name, string(run.Status.State)}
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
		s.covered = false
		return s.scan()
	case ui.KeyPressed:
		if s.poller.Stopped() { // polling stops while no run is live, so a key press looks for new runs
			return s.scan()
		}
	case ui.PollDue:
		if s.poller.Due(msg) {
			return append(s.scan(), ui.Unchanged{})
		}
	case scanned:
		return s.show(msg)
	case clearFilter:
		s.list.Update(ui.Filter(""))
		s.marked = nil
	case toggleMark:
		s.toggleMark()
	case open:
		s.covered = true
		return ui.Actions(s.openAction())
	case compare:
		s.covered = true
		return ui.Actions(s.compareAction())
	case openHistory:
		s.covered = true
		return ui.Actions(action.OpenHistory{Locations: s.historyRuns()})
	}
	return nil
}

func (s *Screen) scan() []ui.Action {
	if s.covered || !s.poller.Begin() {
		return nil
	}
	catalog := s.catalog
	rereadEnded := !slices.ContainsFunc(s.list.All, source.RunSummary.Live) // while a run is live, ended runs are not read again
	return ui.Actions(ui.Background{Work: func() tea.Msg {
		runs, err := catalog.Scan(rereadEnded)
		return scanned{runs, err}
	}})
}

func (s *Screen) show(result scanned) []ui.Action {
	selected := s.list.Selected().Location
	s.err = result.err
	s.firstScanDone = true
	s.list.Set(result.runs)
	s.list.Cursor.At = max(indexOf(s.list.Shown, selected), 0)
	again := s.poller.End() // another scan was asked for during this one
	switch {
	case again || slices.ContainsFunc(s.list.All, source.RunSummary.Unread): // one scan may not have time to read every run
		return s.scan()
	case slices.ContainsFunc(s.list.All, source.RunSummary.Live):
		return s.poller.Wait(pollInterval)
	}
	return nil
}

func indexOf(runs []source.RunSummary, location string) int {
	return slices.IndexFunc(runs, func(r source.RunSummary) bool { return r.Location == location })
}

func (s *Screen) toggleMark() {
	location := s.list.Selected().Location
	if i := slices.Index(s.marked, location); i >= 0 {
		s.marked = slices.Delete(s.marked, i, i+1)
	} else {
		s.marked = append(s.marked, location)
	}
	s.list.Cursor.Move(1, len(s.list.Shown))
}

func (s *Screen) openAction() action.OpenRuns {
	if len(s.marked) > 1 {
		return action.OpenRuns{Locations: slices.Clone(s.marked)}
	}
	return action.OpenRuns{Locations: []string{s.list.Selected().Location}}
}

func (s *Screen) compareAction() action.CompareRuns {
	older, newer := s.marked[0], s.marked[1]
	if indexOf(s.list.All, older) < indexOf(s.list.All, newer) { // the list has the newest first
		older, newer = newer, older
	}
	return action.CompareRuns{Old: older, New: newer}
}

// historyRuns returns the runs whose history to show: the marked ones or, with fewer than two, all runs of the selected run's sweep.
// In the second case it skips live runs, because a history would report their unmeasured configs as broken.
func (s *Screen) historyRuns() (locations []string) {
	if len(s.marked) > 1 {
		return slices.Clone(s.marked)
	}
	sweep := s.list.Selected().Sweep
	for _, run := range s.list.All {
		if sweep != "" && run.Sweep == sweep && !run.Live() {
			locations = append(locations, run.Location)
		}
	}
	return locations
}

func (s *Screen) Keys() (keys []ui.Key) {
	if s.list.Filter != "" || len(s.marked) > 0 {
		keys = append(keys, ui.NewKey("esc", "clear the filter and the marks", clearFilter{}).WithHint("clear"))
	}
	const noRun = "no run is selected"
	empty := len(s.list.Shown) == 0
	return append(keys,
		ui.NewKey("enter", "open the run, or the marked ones together", open{}).WithHint("open").OffIf(empty, noRun),
		ui.NewKey("space", "mark the run, to compare two or open several", toggleMark{}).WithHint("mark").OffIf(empty, noRun),
		ui.NewKey("d", "compare the two marked runs, the older as the base", compare{}).WithHint("compare").
			OffIf(len(s.marked) != 2, "mark two runs with space first"),
		ui.NewKey("H", "the history of the marked runs, or of all finished runs of this sweep", openHistory{}).WithHint("history").
			OffIf(len(s.historyRuns()) < 2, "it takes two finished runs of the sweep, or two marked ones").
			OffIf(len(s.marked) < 2 && slices.ContainsFunc(s.list.All, source.RunSummary.Unread), "the runs are still being read"),
		s.list.Filter.Key("runs with these words in their name or state"),
	)
}

func (s *Screen) Legend() string { return "" }
