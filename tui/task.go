package tui

import (
	"context"
	"slices"
	"time"

	"charm.land/bubbles/v2/spinner"
	tea "charm.land/bubbletea/v2"

	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// A task is an action that changes something outside the program. It runs in the background, shows
// in the footer, outlives the screen that asked for it, and holds up leaving. Tasks are pointers.
type task interface {
	// doing completes the sentence "Failed while".
	doing() string
	// run returns what follows: usually a notice of what it has done.
	run(ctx context.Context) (ui.Action, error)
}

// A recordedTask need not be waited for once the run has it on record.
type recordedTask interface {
	recordedIn(run *source.Run) bool
}

type taskEnded struct {
	task task
	next ui.Action
	err  error
}

// pollSoon tells a session that its source is about to change.
type pollSoon struct{}

func done(text string) ui.Action { return ui.Notice{Text: ui.Done(text)} }

func newSpinner() spinner.Model {
	return spinner.New(spinner.WithSpinner(spinner.Spinner{Frames: []string{"◐", "◓", "◑", "◒"}, FPS: time.Second / 4}))
}

// spin lets the spinner's timer lapse when there is no task, so that an idle screen costs nothing.
func (a *app) spin(tick spinner.TickMsg) {
	if len(a.tasks) == 0 {
		a.unchanged = true
		return
	}
	var next tea.Cmd
	a.spinner, next = a.spinner.Update(tick)
	a.run(next)
}

func (a *app) startTask(t task) {
	if len(a.tasks) == 0 {
		a.spinner = newSpinner() // which ignores any timer of the one before
		a.run(a.spinner.Tick)
	}
	a.tasks = append(a.tasks, t)
	ctx := a.ctx
	a.startWork(func() tea.Msg {
		next, err := t.run(ctx)
		return taskEnded{t, next, err}
	})
	a.perform(pollSoon{})
}

func (a *app) endTask(ended taskEnded) {
	a.tasks = slices.DeleteFunc(a.tasks, func(t task) bool { return t == ended.task })
	if ended.err != nil {
		a.leaving = false
		a.dialog = ui.Error("Failed while "+ended.task.doing(), ended.err)
	} else {
		a.perform(ended.next)
	}
	a.perform(pollSoon{})
}

// leave quits once mayLeave allows it. A second call quits at once.
func (a *app) leave() {
	if a.leaving {
		a.run(tea.Quit)
	}
	a.leaving = true
	a.dialog = nil
	a.input = nil
}

// mayLeave reports whether quitting loses nothing: every unfinished task is already recorded in the run.
func (a *app) mayLeave() bool {
	snapshot := a.snapshot()
	for _, t := range a.tasks {
		recorded, ok := t.(recordedTask)
		if !ok || snapshot == nil || snapshot.Run == nil || !recorded.recordedIn(snapshot.Run) {
			return false
		}
	}
	return true
}
