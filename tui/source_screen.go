package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"sweeptui/results/rank"
	"sweeptui/tui/action"
	"sweeptui/tui/screen/logs"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// A sourceScreen is the screen for one source, which is a run or some saved results. It has a header, and under that a tab or a log.
// It polls the source, ranks the results, and hands both to the tab in view as a snapshot.
type sourceScreen struct {
	ctx    context.Context
	source source.Source
	reader source.Source // source, with the user's adjustments (such as a GPU price) applied to what it reads
	area   ui.Rect

	poller         ui.Poller
	opened         time.Time
	progress       string    // how far the first read has come
	fastPollUntil  time.Time // polling is faster until this time
	noticeFromTask bool      // any notice in the footer is a task's, as no key has been pressed since
	readErr        error

	query    rank.Options     // the metric, filter and limits that the user ranks by
	snapshot *source.Snapshot // nil until the first read has ended

	tabs    []*child // each is nil until it is first shown
	current int
	log     *child // over the current tab; nil if none is open
}

// A child is a tab or a log, with the snapshot and area that it was last sent. Only the child in view is kept up to date.
type child struct {
	screen   ui.Screen
	snapshot *source.Snapshot
	area     ui.Rect
}

// The actions that this screen's own keys produce.
type (
	showTab      struct{ index int }
	pickFormat   struct{}
	showProblems struct{}
)

func newSourceScreen(ctx context.Context, from source.Source) *sourceScreen {
	return &sourceScreen{ctx: ctx, source: from, reader: from, tabs: make([]*child, len(tabs))}
}

func (s *sourceScreen) Update(msg tea.Msg) []ui.Action {
	actions := s.handle(msg)
	return append(actions, s.syncChild()...)
}

func (s *sourceScreen) handle(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case ui.Resized:
		s.area = msg.Area
	case ui.Shown:
		return s.open()
	case ui.KeyPressed:
		s.noticeFromTask = false
		if s.snapshot != nil && s.poller.Stopped() { // a command elsewhere may have changed the run
			return s.read()
		}
	case ui.PollDue:
		if s.poller.Due(msg) {
			return append(s.read(), ui.Unchanged{})
		}
		return ui.Actions(ui.Unchanged{}) // no need to redraw
	case progressDue: // a timer, during the first read
		return s.showProgress()
	case pollSoon: // the run is about to change
		s.fastPollUntil = time.Now().Add(fastPollFor)
		s.noticeFromTask = true
		return s.read()
	case readEnded:
		return s.endRead(msg)
	case ui.Reply: // the result of a child's background work
		if s.isOpen(msg.To) {
			return ui.Send(msg.To, msg.Msg)
		}
	default:
		if s.snapshot != nil {
			return s.act(msg)
		}
	}
	return nil
}

// act carries out what the user asks for. A message that it does not know is sent to the child in view.
func (s *sourceScreen) act(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case showTab:
		s.showTab(msg.index)
	case action.ShowConfig:
		s.showTab(slices.IndexFunc(tabs, func(t tab) bool { return t.name == rankingTab }))
		return append(s.syncChild(), ui.Send(s.child().screen, msg)...)
	case action.OpenLog:
		s.log = &child{screen: logs.New(msg.Pane)}
	case action.CloseLog:
		s.log = nil
	case source.Request: // such as cancel or retry; Wording has this kind of run's texts for it
		if run, ok := s.source.(source.RunSource); ok {
			return ui.Actions(&requestTask{run, msg, s.snapshot.Run.Wording[msg.Command]})
		}
	case action.EditSweep:
		if run, ok := s.source.(source.Editor); ok {
			return ui.Actions(openEditor{run, s.snapshot.Run.State.Plan.File})
		}
	case action.PickMetric:
		return ui.Actions(ui.PickMetric(s.snapshot.Results, s.query.By))
	case ui.MetricChosen:
		s.query.By = msg.Metric
		return s.rerank()
	case toggleAll: // whether excluded configs are ranked too
		s.query.All = !s.query.All
		return s.rerank()
	case pickFormat:
		return ui.Actions(formatPicker(s.snapshot.Name))
	case showProblems:
		return ui.Actions(problemList(s.snapshot.Results.Problems))
	case ui.Entered:
		return s.answer(msg)
	default:
		return ui.Send(s.child().screen, msg)
	}
	return nil
}

// answer handles the text that the user entered at a prompt.
func (s *sourceScreen) answer(entered ui.Entered) []ui.Action {
	switch question := entered.Prompt.For.(type) {
	case wherePrompt:
		s.query.Where = strings.TrimSpace(entered.Text)
		return s.rerank()
	case limitsPrompt:
		limits, err := parseLimits(entered.Text)
		if err != nil {
			return ui.Actions(entered.Refuse(err))
		}
		s.query.SLO = limits
		return s.rerank()
	case exportAs:
		return ui.Actions(exportTo(entered, question.format, s.snapshot.Ranking))
	}
	return ui.Send(s.child().screen, entered)
}

func (s *sourceScreen) showTab(index int) {
	if s.tabs[index] == nil {
		s.tabs[index] = &child{screen: tabs[index].open(s.ctx, s.source)}
	}
	s.current = index
	s.log = nil
}

// child returns the child in view. It is nil until the first snapshot.
func (s *sourceScreen) child() *child {
	if s.log != nil {
		return s.log
	}
	return s.tabs[s.current]
}

func (s *sourceScreen) isOpen(screen ui.Screen) bool {
	is := func(c *child) bool { return c != nil && c.screen == screen }
	return is(s.log) || slices.ContainsFunc(s.tabs, is)
}

// syncChild sends the child in view the snapshot and then its area, each only if it has changed.
func (s *sourceScreen) syncChild() (actions []ui.Action) {
	if s.snapshot == nil {
		return nil
	}
	c := s.child()
	if c.snapshot != s.snapshot {
		c.snapshot = s.snapshot
		actions = ui.Send(c.screen, s.snapshot)
	}
	if body := s.layout().body; c.area != body {
		c.area = body
		actions = append(actions, ui.Send(c.screen, ui.Resized{Area: body})...)
	}
	return actions
}

func (s *sourceScreen) tabKey(index int) ui.Key {
	return ui.NewKey(strconv.Itoa(index+1), tabs[index].name, showTab{index}).Off(tabs[index].whyDisabled(s.snapshot))
}

func (s *sourceScreen) Keys() []ui.Key {
	if s.snapshot == nil {
		return nil
	}
	keys := s.child().screen.Keys()
	for i := range tabs {
		keys = append(keys, s.tabKey(i))
	}
	if s.log != nil {
		return keys
	}
	keys = append(keys, queryKeys(s.query)...)
	if run := s.snapshot.Run; run != nil {
		keys = append(keys, action.EditKey(run), ui.NewKey("c r C R", "cancel and retry", nil).Off("jobs are cancelled and retried on Jobs; press 1"))
	}
	keys = append(keys, ui.NewKey("x", "write the ranking to a file", pickFormat{}).WithHint("export"))
	if len(s.snapshot.Results.Problems) > 0 {
		keys = append(keys, ui.NewKey("p", "list what could not be read", showProblems{}))
	}
	return keys
}

func (s *sourceScreen) Legend() string {
	if s.snapshot == nil {
		return ""
	}
	abbreviations := cmp.Or(s.snapshot.ConfigNames.Note(), s.snapshot.JobNames.Note())
	return strings.TrimSpace(s.child().screen.Legend() + "\n" + abbreviations)
}

// problemList returns a dialog that lists the results that could not be read.
func problemList(problems []string) ui.Action {
	const most = 200
	text := strings.Join(problems[:min(len(problems), most)], "\n")
	if len(problems) > most {
		text += fmt.Sprintf("\nand %d more", len(problems)-most)
	}
	return &ui.Message{Title: "Could not be read", Text: []ui.Paragraph{{Text: text}}, ClosedBy: "p enter"}
}
