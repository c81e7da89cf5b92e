package cli

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"sweeptui/model/display"
	"sweeptui/results/jsonout"
	"sweeptui/results/report"
)

func onTerminal() bool {
	return term.IsTerminal(os.Stdin.Fd()) && term.IsTerminal(os.Stdout.Fd()) && os.Getenv("TERM") != "dumb"
}

// outputWidth is how long a line of data may be: the terminal's width, else $COLUMNS, else what suits a CI log.
func outputWidth() int {
	if width, _, err := term.GetSize(os.Stdout.Fd()); err == nil && width > 0 {
		return width
	}
	if width, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && width > 0 {
		return width
	}
	return 120
}

// say prints a message to stderr.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, display.Printable(fmt.Sprintf(format, args...)))
}

// line prints a line of data to stdout.
func line(format string, args ...any) {
	fmt.Fprintln(&stdout, display.Printable(fmt.Sprintf(format, args...)))
}

// printParagraph prints text to stdout, wrapped to the output's width. Each line gets the spaces that text begins with.
func printParagraph(text string) {
	indent := strings.TrimSuffix(text, strings.TrimLeft(text, " "))
	for _, wrapped := range report.Wrap(display.Printable(text), outputWidth()-len(indent)) {
		line("%s%s", indent, wrapped)
	}
}

// orDash marks a cell that has no value, so that the columns can still be counted.
func orDash(cell string) string { return cmp.Or(cell, "-") }

// An output writes to stdout and keeps its first error for the exit code, so that a table cut short by a full disk fails the command.
type output struct{ err error }

var stdout output

func (o *output) Write(text []byte) (int, error) {
	n, err := os.Stdout.Write(text)
	o.err = cmp.Or(o.err, err)
	return n, err
}

func printJSON[T any](v T) error {
	if term.IsTerminal(os.Stdout.Fd()) {
		return jsonout.WriteIndented(os.Stdout, v)
	}
	return jsonout.Write(os.Stdout, v)
}

// A fileCounter shows on the terminal how far reading has come, once that has taken a second.
type fileCounter struct {
	nextPrint time.Time
	shown     bool
}

func newFileCounter() *fileCounter { return &fileCounter{nextPrint: time.Now().Add(time.Second)} }

func (c *fileCounter) update(done, total int) {
	if time.Now().Before(c.nextPrint) {
		return
	}
	c.nextPrint = time.Now().Add(200 * time.Millisecond)
	if term.IsTerminal(os.Stderr.Fd()) {
		c.shown = true
		fmt.Fprintf(os.Stderr, "\rreading file %d of %d", done, total)
	}
}

func (c *fileCounter) erase() {
	if c.shown {
		fmt.Fprint(os.Stderr, "\r"+ansi.EraseEntireLine)
	}
}
