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

// openViewer opens the app on paths in a window of the given size, and waits for the first read. With no path, it lists the runs.
func openViewer(t testing.TB, width, height int, paths ...string) *driver {
	t.Helper()
	return openScreen(t, width, height, unsupervised(firstScreen(t.Context(), Options{Paths: paths})))
}

// unsupervised stops the screen from starting a supervisor, which would submit the jobs of a run that a test has faked.
func unsupervised(first ui.Screen) ui.Screen {
	if s, ok := first.(*sourceScreen); ok {
		if run, ok := s.source.(*rundir.Source); ok {
			run.Unsupervised = true
		}
	}
	return first
}

// openScreen is like openViewer, but starts from the given screen.
func openScreen(t testing.TB, width, height int, first ui.Screen) *driver {
	t.Helper()
	d := &driver{newApp(t.Context(), first), t, make(chan tea.Msg, 1000)}
	d.post(tea.WindowSizeMsg{Width: width, Height: height})
	d.post(started{})
	d.settle()
	return d
}

// start runs a command in the background, and queues its result for settle.
func (d *driver) start(cmd tea.Cmd) {
	if cmd != nil {
		go func() { d.messages <- cmd() }()
	}
}

// post hands the app one message, and starts the commands that the app returns.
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

// sourceScreen returns the screen in view, which must be the one that shows a run or saved results.
func (d *driver) sourceScreen() *sourceScreen { return d.top().(*sourceScreen) }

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

// keyPresses turns words into key presses: the name of a key, or else letters to type.
func keyPresses(words string) (presses []tea.KeyPressMsg) {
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

// pressKeys presses the keys named in words (see keyPresses), and waits after each for its background work.
func (d *driver) pressKeys(words string) *driver {
	d.t.Helper()
	for _, key := range keyPresses(words) {
		d.post(key)
		d.settle()
	}
	return d
}

func (d *driver) text() string { return ansi.Strip(d.View().Content) }

// assertShows fails the test unless every text is on the screen. Consecutive white space on the screen counts as one space.
func (d *driver) assertShows(texts ...string) {
	d.t.Helper()
	screen := strings.Join(strings.Fields(d.text()), " ")
	for _, text := range texts {
		if !strings.Contains(screen, text) {
			d.t.Errorf("no %q on the screen:\n%s", text, d.text())
		}
	}
}

func (d *driver) assertHides(text string) {
	d.t.Helper()
	if strings.Contains(d.text(), text) {
		d.t.Errorf("%q is on the screen:\n%s", text, d.text())
	}
}

// poll makes the screen in view read its run again now, without waiting for its timer.
func (d *driver) poll() {
	d.t.Helper()
	d.post(ui.Reply{To: d.sourceScreen(), Msg: pollSoon{}})
	d.settle()
}
