package tui

import (
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"sweeptui/tui/source/rundir"
	"sweeptui/tui/ui"
)

// A driver stands in for Bubble Tea's loop, for tests and benchmarks that need no terminal.
type driver struct {
	*app
	t        testing.TB
	messages chan tea.Msg
}

func drive(t testing.TB, width, height int, paths ...string) *driver {
	t.Helper()
	return driveScreen(t, width, height, unsupervised(firstScreen(t.Context(), Options{Paths: paths})))
}

// unsupervised keeps a supervisor from a run that was made by hand.
func unsupervised(first ui.Screen) ui.Screen {
	if s, ok := first.(*session); ok {
		if run, ok := s.source.(*rundir.Source); ok {
			run.Unsupervised = true
		}
	}
	return first
}

func driveScreen(t testing.TB, width, height int, first ui.Screen) *driver {
	t.Helper()
	d := &driver{newApp(t.Context(), first), t, make(chan tea.Msg, 1000)}
	d.post(tea.WindowSizeMsg{Width: width, Height: height})
	d.post(started{})
	d.settle()
	return d
}

func (d *driver) start(cmd tea.Cmd) {
	if cmd != nil {
		go func() { d.messages <- cmd() }()
	}
}

func (d *driver) post(msg tea.Msg) {
	if batch, ok := msg.(tea.BatchMsg); ok {
		for _, cmd := range batch {
			d.start(cmd)
		}
		return
	}
	_, cmd := d.Update(msg)
	d.start(cmd)
}

func (d *driver) session() *session { return d.top().(*session) }

// settle handles messages until no background work is left.
func (d *driver) settle() {
	d.t.Helper()
	for d.working > 0 {
		select {
		case msg := <-d.messages:
			d.post(msg)
		case <-time.After(time.Minute):
			d.t.Fatalf("still busy:\n%s", d.text())
		}
	}
}

var namedKeys = map[string]tea.KeyPressMsg{
	"enter":     {Code: tea.KeyEnter},
	"esc":       {Code: tea.KeyEscape},
	"tab":       {Code: tea.KeyTab},
	"backspace": {Code: tea.KeyBackspace},
	"space":     {Code: tea.KeySpace, Text: " "},
}

// keys turns words into key presses: the name of a key, or else letters to type.
func keys(words string) (presses []tea.KeyPressMsg) {
	for word := range strings.FieldsSeq(words) {
		if press, ok := namedKeys[word]; ok {
			presses = append(presses, press)
			continue
		}
		for _, letter := range word {
			presses = append(presses, tea.KeyPressMsg{Code: letter, Text: string(letter)})
		}
	}
	return presses
}

func (d *driver) enter(words string) *driver {
	d.t.Helper()
	for _, key := range keys(words) {
		d.post(key)
		d.settle()
	}
	return d
}

func (d *driver) text() string { return ansi.Strip(d.View().Content) }

// shows checks for texts, in which any run of spaces stands for any other.
func (d *driver) shows(texts ...string) {
	d.t.Helper()
	screen := strings.Join(strings.Fields(d.text()), " ")
	for _, text := range texts {
		if !strings.Contains(screen, text) {
			d.t.Errorf("no %q on the screen:\n%s", text, d.text())
		}
	}
}

func (d *driver) hides(text string) {
	d.t.Helper()
	if strings.Contains(d.text(), text) {
		d.t.Errorf("%q is on the screen:\n%s", text, d.text())
	}
}

// poll has the session read its source now, as its timer would.
func (d *driver) poll() {
	d.t.Helper()
	d.post(ui.Reply{To: d.session(), Msg: pollSoon{}})
	d.settle()
}
