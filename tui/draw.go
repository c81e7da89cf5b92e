package tui

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"sweeptui/tui/ui"
)

const minWidth, minHeight = 60, 16

func (a *app) body() ui.Rect {
	body, _ := a.window.CutBottom(1)
	return body
}

// dialogArea leaves the header uncovered, so that the run's name and its "simulated" tag stay readable.
func (a *app) dialogArea() ui.Rect {
	_, area := a.body().CutTop(headerHeight)
	return area
}

func (a *app) footer() ui.Rect {
	_, footer := a.window.CutBottom(1)
	return footer.Inset(1, 0)
}

// redraw makes the view that Bubble Tea shows until the next change.
func (a *app) redraw() {
	a.frame = ui.NewFrame(a.window.H, a.theme)
	a.draw(a.frame)
	a.view = tea.NewView(a.frame.String())
	a.view.AltScreen = true
	a.view.MouseMode = tea.MouseModeCellMotion
	a.view.WindowTitle = "sweeptui"
	if s, ok := a.top().(*sourceScreen); ok {
		a.view.WindowTitle = s.windowTitle() + " - sweeptui"
	}
}

func (a *app) draw(f *ui.Frame) {
	if a.window.W < minWidth || a.window.H < minHeight {
		f.Placeholder(a.window, fmt.Sprintf("The window is %dx%d, and sweeptui needs %dx%d.\nq leaves.", a.window.W, a.window.H, minWidth, minHeight))
		return
	}
	a.top().Draw(f)
	if a.dialog != nil {
		a.dialog.Draw(f, a.dialogArea())
	}
	a.drawFooter(f, a.footer())
}

func (a *app) drawFooter(f *ui.Frame, r ui.Rect) {
	switch {
	case a.input != nil:
		a.input.Draw(f, r)
	case a.notice != "":
		f.Text(r, a.notice)
	case a.dialog != nil: // a dialog shows its own key hints
	case len(a.tasks) == 0:
		a.drawHints(f, r)
	case a.leaving: // the user has quit, and tasks are still running
		f.Text(r, a.busyText(", and then leaving…")+" q leaves now")
	default:
		text := a.busyText("…  ")
		status, hints := r.CutLeft(ui.Width(text))
		f.Text(status, text)
		a.drawHints(f, hints)
	}
}

// busyText is a spinner and a description of the oldest running task, such as a cancel or an export.
func (a *app) busyText(ending string) string {
	return ui.Warning.Render(a.spinner.View() + " " + a.tasks[0].activity() + ending)
}

// drawHints lists the available keys in the footer.
func (a *app) drawHints(f *ui.Frame, r ui.Rect) {
	const helpAndLeave = 2 // the last two hints stay however narrow the window is
	f.Hints(r, a.keys(), helpAndLeave)
}
