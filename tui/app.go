package tui

import (
	"context"
	"slices"
	"time"

	"charm.land/bubbles/v2/spinner"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// The app is the root Bubble Tea model. It keeps a stack of screens, passes messages to the top one, and carries out the
// actions (requests as plain data, such as "open this dialog") that screens and keys return.
type app struct {
	ctx     context.Context
	screens []ui.Screen // the last is in view, and esc goes back to the one before
	dialog  ui.Dialog   // nil unless one is open
	input   *ui.Input   // nil unless a prompt is open
	notice  string      // shown in the footer until the next key

	tasks   []task // running operations that change something outside the program, such as a cancel or an export
	spinner spinner.Model
	working int   // how many background commands have not returned yet
	leaving bool  // the user wants to quit, which happens once that would lose no task
	fatal   error // the error that the program exits with

	window ui.Rect
	theme  ui.Theme
	frame  *ui.Frame // the last drawing, which clicks refer to
	view   tea.View

	// What the current Update has decided so far.
	commands   []tea.Cmd
	skipRedraw bool
}

// The actions that the global keys produce.
type (
	goBack   struct{}
	showHelp struct{}
	suspend  struct{}
	leave    struct{}
)

// Messages that the app sends itself.
type (
	started  struct{}
	workDone struct{ result tea.Msg }
)

func newApp(ctx context.Context, first ui.Screen) *app {
	a := &app{ctx: ctx, screens: []ui.Screen{first}, spinner: newSpinner()}
	a.redraw()
	return a
}

func (a *app) Init() tea.Cmd {
	return tea.Batch(tea.RequestBackgroundColor, func() tea.Msg { return started{} })
}

func (a *app) View() tea.View { return a.view }

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	a.commands = nil
	a.skipRedraw = false
	a.receive(msg)
	if a.leaving && a.mayLeave() {
		return a, tea.Quit
	}
	if !a.skipRedraw {
		a.redraw()
	}
	return a, tea.Batch(a.commands...)
}

// receive takes a message from Bubble Tea.
func (a *app) receive(msg tea.Msg) {
	switch msg := msg.(type) {
	case started:
		a.showTop()
	case tea.KeyPressMsg:
		a.press(msg)
		a.send(a.top(), ui.KeyPressed{})
	case tea.PasteMsg:
		if a.input != nil {
			a.feedInput(msg)
		}
	case tea.MouseClickMsg:
		a.click(msg.Mouse())
	case tea.MouseWheelMsg:
		a.wheel(msg.Button)
	case tea.WindowSizeMsg:
		a.resize(msg.Width, msg.Height)
	case tea.ColorProfileMsg:
		a.theme.Colour = msg.Profile >= colorprofile.ANSI256
	case tea.BackgroundColorMsg:
		// A grey that is just off the terminal's background.
		shade := lipgloss.LightDark(msg.IsDark())(lipgloss.ANSIColor(254), lipgloss.ANSIColor(237))
		a.theme.Highlight = ansi.Style{}.BackgroundColor(shade).String()
	case spinner.TickMsg:
		a.spin(msg)
	case workDone:
		a.working--
		a.receive(msg.result)
	case taskEnded:
		a.endTask(msg)
	case editorClosed:
		a.perform(msg.nextAction())
	case ui.Reply:
		if slices.Contains(a.screens, msg.To) {
			a.send(msg.To, msg.Msg)
		}
	}
}

// send updates a screen, and carries out the actions that it returns.
func (a *app) send(screen ui.Screen, msg tea.Msg) {
	for _, next := range ui.Send(screen, msg) {
		a.perform(next)
	}
}

// perform carries out an action. An action that the app does not know is sent to the screen in view.
func (a *app) perform(act ui.Action) {
	if screen := screenFor(a.ctx, act); screen != nil {
		a.screens = append(a.screens, screen)
		a.showTop()
		return
	}
	switch act := act.(type) {
	case nil, ui.Dismiss:
	case ui.Dialog:
		a.dialog = act
	case ui.Prompt:
		a.input = ui.NewInput(act, a.footer().W)
	case ui.Notice:
		a.notice = act.Text
	case ui.Background:
		a.startWork(act.Work)
	case ui.Timer:
		a.queueCommand(tea.Tick(act.Delay, func(time.Time) tea.Msg { return act.Msg }))
	case ui.Unchanged:
		a.skipRedraw = true
	case ui.Bell:
		a.queueCommand(tea.Raw("\a"))
	case ui.Copy:
		a.notice = act.Notice
		a.queueCommand(tea.SetClipboard(act.Text))
	case task:
		a.startTask(act)
	case openEditor:
		a.queueCommand(act.command(a.ctx))
	case action.CloseWithError:
		a.closeWithError(act)
	case goBack:
		a.goBack()
	case showHelp:
		a.dialog = ui.Help(a.keys(), a.top().Legend())
	case suspend:
		a.queueCommand(tea.Suspend)
	case leave:
		a.leave()
	default:
		a.send(a.top(), act)
	}
}

// queueCommand hands a command to Bubble Tea when Update returns.
func (a *app) queueCommand(cmd tea.Cmd) { a.commands = append(a.commands, cmd) }

func (a *app) startWork(work tea.Cmd) {
	a.working++
	a.queueCommand(func() tea.Msg { return workDone{work()} })
}

func (a *app) top() ui.Screen { return a.screens[len(a.screens)-1] }

// snapshot returns the latest data of the run or results in view. It is nil on other screens, such as the list of runs.
func (a *app) snapshot() *source.Snapshot {
	if s, ok := a.top().(*sourceScreen); ok {
		return s.snapshot
	}
	return nil
}

func (a *app) showTop() {
	a.send(a.top(), ui.Resized{Area: a.body()})
	a.send(a.top(), ui.Shown{})
}

func (a *app) goBack() {
	a.screens = slices.Delete(a.screens, len(a.screens)-1, len(a.screens))
	a.showTop()
}

// closeWithError closes the top screen and shows its error. If it is the only screen, the program ends with the error.
func (a *app) closeWithError(why action.CloseWithError) {
	if len(a.screens) == 1 {
		a.fatal = why.Err
		a.queueCommand(tea.Quit)
		return
	}
	a.goBack()
	a.dialog = ui.Error(why.Title, why.Err)
}

func (a *app) resize(width, height int) {
	a.window = ui.Rect{W: width, H: height}
	a.send(a.top(), ui.Resized{Area: a.body()})
	if a.input != nil {
		a.input.SetWidth(a.footer().W)
	}
}
