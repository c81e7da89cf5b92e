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
// in the footer, outlives the screen that asked for it, and delays quitting.
// Tasks are compared by identity, so every implementation must be a pointer.
type task interface {
	// activity says what the task is doing, as in "exporting". It follows "Failed while" in an error.
	activity() string
	// run does the work, and returns the next action, which is usually a notice of success.
	run(ctx context.Context) (ui.Action, error)
}

// A recordedTask is a request to a run, such as a cancel. Once the run's state has recorded it, it completes without this process,
// so quitting need not wait for it.
type recordedTask interface {
	recordedIn(run *source.Run) bool
}

type taskEnded struct {
	task task
	next ui.Action
	err  error
}

// pollSoon tells the screen in view that its run is about to change, so that the screen polls faster for a while.
type pollSoon struct{}

func successNotice(text string) ui.Action { return ui.Notice{Text: ui.Done(text)} }

func newSpinner() spinner.Model {
	return spinner.New(spinner.WithSpinner(spinner.Spinner{Frames: []string{"◐", "◓", "◑", "◒"}, FPS: time.Second / 4}))
}

// spin advances the spinner. When no task is running it sets no further timer, so that an idle screen costs no CPU.
func (a *app) spin(tick spinner.TickMsg) {
	if len(a.tasks) == 0 {
		a.skipRedraw = true
		return
	}
	var next tea.Cmd
	a.spinner, next = a.spinner.Update(tick)
	a.queueCommand(next)
}

func (a *app) startTask(t task) {
	if len(a.tasks) == 0 {
		a.spinner = newSpinner() // a new spinner ignores a tick that is still pending for the old one
		a.queueCommand(a.spinner.Tick)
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
		a.leaving = false // calls off a pending quit, so that the user sees the error
		a.dialog = ui.Error("Failed while "+ended.task.activity(), ended.err)
	} else {
		a.perform(ended.next)
	}
	a.perform(pollSoon{})
}

// leave quits once mayLeave allows it. A second call quits at once.
func (a *app) leave() {
	if a.leaving {
		a.queueCommand(tea.Quit)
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
