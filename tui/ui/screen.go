// Package ui has the parts that all screens share: the Screen contract and its messages, the frame
// that they draw into, tables, keys, dialogs and styles.
package ui

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

// A Screen fills the window, or a tab of it. It knows neither its parent nor its siblings: messages
// come in through Update, and what it wants done goes out as actions.
type Screen interface {
	// Update is the only method that changes the screen. It ignores messages that it does not know.
	Update(msg tea.Msg) []Action
	// Draw fills the area that the last Resized gave.
	Draw(f *Frame)
	// Keys lists the screen's own key bindings, as they apply now.
	Keys() []Key
	// Legend explains what is drawn, for the help.
	Legend() string
}

// An Action is data that says what should happen. Keys, clicks, dialogs and Update all give actions.
// The root model carries out those that it knows, and hands any other to the screen in view.
type Action = tea.Msg

// Actions makes a slice of actions, for Update to return.
func Actions(actions ...Action) []Action { return actions }

// Messages that any screen may get.
type (
	// Resized gives a screen its area. It comes before the first Draw.
	Resized struct{ Area Rect }
	// Shown tells a screen that it has come into view, for the first time or again.
	Shown struct{}
	// KeyPressed follows every key, so that a screen that has stopped polling can look again.
	KeyPressed struct{}
	// Move moves the cursor down, or up if Rows is negative.
	Move struct {
		Rows  int
		Wheel bool // it came from the mouse wheel
	}
	// Select is a click on a row of a screen's main list.
	Select struct{ Row int }
)

// Actions that the root model carries out. A Dialog and a Prompt are such actions too.
type (
	// Background runs Work off the UI's goroutine. Its result goes to the screen that asked for it.
	// Work must use only copies and values that never change.
	Background struct{ Work tea.Cmd }
	// Timer sends the screen that asked for it a message after a delay.
	Timer struct {
		Delay time.Duration
		Msg   tea.Msg
	}
	// Notice shows styled text in the footer until the next key. An empty one clears the footer.
	Notice struct{ Text string }
	// Copy puts text on the clipboard of the user's own terminal, so it works over SSH.
	Copy struct{ Text, Notice string }
	// Bell rings the terminal's bell.
	Bell struct{}
	// Unchanged says that the message changed nothing in view, which saves drawing a frame.
	Unchanged struct{}
)

// A Reply is the result of background work or a timer, on its way to the screen that asked for it.
type Reply struct {
	To  Screen
	Msg tea.Msg
}

// Send updates a screen, and makes the results of its background work and timers come back as a Reply.
func Send(screen Screen, msg tea.Msg) []Action {
	actions := screen.Update(msg)
	for i, action := range actions {
		switch action := action.(type) {
		case Background:
			actions[i] = Background{Work: func() tea.Msg { return Reply{To: screen, Msg: action.Work()} }}
		case Timer:
			actions[i] = Timer{Delay: action.Delay, Msg: Reply{To: screen, Msg: action.Msg}}
		}
	}
	return actions
}
