package tui

import (
	tea "charm.land/bubbletea/v2"

	"sweeptui/tui/ui"
)

// keys lists the keys that apply now. The keys of the screen or dialog come first, so they override the global keys.
func (a *app) keys() []ui.Key {
	movement := ui.MovementKeys(a.window.H)
	if a.dialog != nil {
		return append(a.dialog.Keys(), movement...)
	}
	keys := append(a.top().Keys(), movement...) // top is the screen in view
	if len(a.screens) > 1 {
		keys = append(keys, ui.NewKey("esc", "back to the list of runs", goBack{}).WithHint("runs"))
	}
	leaveHint := "leave"
	if snapshot := a.snapshot(); snapshot != nil && snapshot.Run.Live() {
		leaveHint = "leave (the run goes on)"
	}
	// Reachable drops the keys that an earlier one overrides. A hint is a key's short label in the footer.
	return ui.Reachable(append(keys,
		ui.NewKey("ctrl+z", "suspend", suspend{}),
		ui.NewKey("?", "this help", showHelp{}).WithHint("help"),
		ui.NewKey("q ctrl+c", "leave; this never stops a run", leave{}).WithHint(leaveHint),
	))
}

func (a *app) press(press tea.KeyPressMsg) {
	a.notice = ""
	if press.String() == "ctrl+c" {
		a.leave()
		return
	}
	if a.input != nil {
		a.feedInput(press)
		return
	}
	if a.dialog != nil && a.dialog.Type(press) {
		return
	}
	if key, ok := ui.Match(press, a.keys()); ok {
		a.choose(key.Action())
	}
}

// choose carries out what the user chose with a key or the mouse. If a dialog is open, a Move scrolls it, a Notice (a
// message in the footer) leaves it open, and any other action closes it.
func (a *app) choose(chosen ui.Action) {
	if a.dialog != nil {
		switch chosen := chosen.(type) {
		case ui.Move:
			a.dialog.Move(chosen.Rows, a.dialogArea())
			return
		case ui.Notice: // a disabled key gives a Notice of why it is disabled
		default:
			a.dialog = nil
		}
	}
	a.perform(chosen)
}

// feedInput passes a key or a paste to the open prompt.
func (a *app) feedInput(msg tea.Msg) {
	next, done := a.input.Update(msg)
	if done {
		a.input = nil
	}
	a.perform(next)
}

func (a *app) click(mouse tea.Mouse) {
	chosen := a.frame.ActionAt(mouse.X, mouse.Y)
	if chosen != nil && mouse.Button == tea.MouseLeft && a.input == nil {
		a.notice = ""
		a.choose(chosen)
	}
}

func (a *app) wheel(button tea.MouseButton) {
	switch button {
	case tea.MouseWheelUp:
		a.choose(ui.Move{Rows: -1, Wheel: true})
	case tea.MouseWheelDown:
		a.choose(ui.Move{Rows: 1, Wheel: true})
	}
}
