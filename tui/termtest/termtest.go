// Package termtest runs a program on a pseudo-terminal inside a terminal emulator,
// so that a test can press keys and read the screen as a person would.
package termtest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Keys that are not text.
const (
	Enter    = "\r"
	Esc      = "\x1b[27u" // unlike a bare escape byte, it cannot merge with the next key
	Tab      = "\t"
	Up       = "\x1b[A"
	Down     = "\x1b[B"
	Right    = "\x1b[C"
	Left     = "\x1b[D"
	PageUp   = "\x1b[5~"
	PageDown = "\x1b[6~"
	CtrlC    = "\x03"
)

// waitTimeout is how long a wait may take on a busy machine before the test fails.
const waitTimeout = 90 * time.Second

// Options describe the terminal. The zero value is 120x36 and answers queries.
type Options struct {
	Width, Height int
	IgnoreQueries bool // ignore the program's queries, such as for the background colour
}

// A Screen is a running program's terminal.
type Screen struct {
	cmd     *exec.Cmd
	pty     *os.File
	changed chan struct{}
	closed  chan struct{} // the program has exited, and all that it wrote is on the screen

	mu       sync.Mutex
	emulator *vt.Emulator
	output   []byte
	title    string
	bells    int
}

// Start runs cmd in a new terminal. TERM is xterm-256color, unless cmd.Env sets it to a value that differs from this process's.
func Start(cmd *exec.Cmd, options Options) (*Screen, error) {
	if options.Width == 0 {
		options.Width, options.Height = 120, 36
	}
	own := "TERM=" + os.Getenv("TERM")
	inherited := slices.DeleteFunc(cmd.Environ(), func(v string) bool { return v == own })
	cmd.Env = append([]string{"TERM=xterm-256color"}, inherited...)
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(options.Width), Rows: uint16(options.Height)})
	if err != nil {
		return nil, err
	}
	s := &Screen{
		cmd:      cmd,
		pty:      file,
		changed:  make(chan struct{}, 1),
		closed:   make(chan struct{}),
		emulator: vt.NewEmulator(options.Width, options.Height),
	}
	s.emulator.SetCallbacks(vt.Callbacks{Bell: func() { s.bells++ }, Title: func(title string) { s.title = title }})
	var answers io.Writer = file
	if options.IgnoreQueries {
		answers = io.Discard
	}
	go func() {
		_, _ = io.Copy(answers, s.emulator)
		_, _ = io.Copy(io.Discard, s.emulator) // the emulator blocks on an answer that nobody takes
	}()
	go s.copyOutput()
	return s, nil
}

func (s *Screen) copyOutput() {
	buffer := make([]byte, 64<<10)
	for {
		n, err := s.pty.Read(buffer)
		s.mu.Lock()
		s.output = append(s.output, buffer[:n]...)
		_, _ = s.emulator.Write(buffer[:n])
		s.mu.Unlock()
		select {
		case s.changed <- struct{}{}:
		default:
		}
		if err != nil {
			break
		}
	}
	_ = s.cmd.Wait() // ExitCode has the outcome
	if pipe, ok := s.emulator.InputPipe().(io.Closer); ok {
		_ = pipe.Close()
	}
	close(s.closed)
}

// Close kills the program if it still runs.
func (s *Screen) Close() {
	_ = s.cmd.Process.Kill()
	_ = s.pty.Close()
}

// Resize changes the size of the terminal, and tells the program.
func (s *Screen) Resize(width, height int) error {
	s.Read(func(e *vt.Emulator) { e.Resize(width, height) })
	return pty.Setsize(s.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// HangUp closes the terminal under the program, as a dropped connection does.
func (s *Screen) HangUp() {
	_ = s.cmd.Process.Signal(syscall.SIGHUP)
	_ = s.pty.Close()
}

// Read calls look with the emulator, under the lock, so that the screen does not change meanwhile.
func (s *Screen) Read(look func(*vt.Emulator)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	look(s.emulator)
}

// Text is what the screen shows, without styles.
func (s *Screen) Text() (text string) {
	s.Read(func(e *vt.Emulator) { text = e.String() })
	return text
}

// Output is every byte that the program has written.
func (s *Screen) Output() (output string) {
	s.Read(func(*vt.Emulator) { output = string(s.output) })
	return output
}

// Title is the window's title.
func (s *Screen) Title() (title string) {
	s.Read(func(*vt.Emulator) { title = s.title })
	return title
}

// Bells counts how often the bell has rung.
func (s *Screen) Bells() (n int) {
	s.Read(func(*vt.Emulator) { n = s.bells })
	return n
}

// Type sends keys, or text, to the program.
func (s *Screen) Type(keys ...string) error {
	_, err := s.pty.WriteString(strings.Join(keys, ""))
	return err
}

// Await returns once ready holds for the screen's text.
func (s *Screen) Await(ready func(text string) bool) error {
	deadline := time.After(waitTimeout)
	for !ready(s.Text()) {
		select {
		case <-s.changed:
		case <-s.closed:
			if !ready(s.Text()) {
				return errors.New("the program exited")
			}
		case <-deadline:
			return errors.New("timed out")
		}
	}
	return nil
}

// A Terminal is a Screen whose errors and timeouts fail a test.
type Terminal struct {
	*Screen
	t testing.TB
}

// Open starts cmd for the length of a test.
func Open(t testing.TB, cmd *exec.Cmd, options Options) *Terminal {
	t.Helper()
	screen, err := Start(cmd, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(screen.Close)
	return &Terminal{screen, t}
}

// Send presses keys.
func (term *Terminal) Send(keys ...string) {
	term.t.Helper()
	term.check("sending keys", term.Type(keys...))
}

// WaitFor waits until the screen shows all of the texts at once.
func (term *Terminal) WaitFor(texts ...string) {
	term.t.Helper()
	term.WaitUntil(strings.Join(texts, " and "), func(screen string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

// WaitMatch waits until the screen matches a regular expression, and returns the match and its groups.
func (term *Terminal) WaitMatch(pattern string) (match []string) {
	term.t.Helper()
	re := regexp.MustCompile(pattern)
	term.WaitUntil(pattern, func(screen string) bool {
		match = re.FindStringSubmatch(screen)
		return match != nil
	})
	return match
}

// WaitUntil waits until ready holds for the screen's text.
func (term *Terminal) WaitUntil(what string, ready func(screen string) bool) {
	term.t.Helper()
	term.check("waiting for "+what, term.Await(ready))
}

// Wait waits for the program to exit, and returns its exit code.
func (term *Terminal) Wait() int {
	term.t.Helper()
	select {
	case <-term.closed:
	case <-time.After(waitTimeout):
		term.check("waiting for the program to exit", errors.New("timed out"))
	}
	return term.cmd.ProcessState.ExitCode()
}

func (term *Terminal) check(doing string, err error) {
	term.t.Helper()
	if err != nil {
		term.t.Fatalf("%s: %v; the screen shows:\n%s", doing, err, term.Text())
	}
}
