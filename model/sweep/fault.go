package sweep

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"sweeptui/model/display"
)

// An Error is a mistake at a place in a sweep file.
type Error struct {
	File         string
	Line, Column int // 0 if the error is about the whole file
	Cause        string
	Excerpt      string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Cause
	}
	text := fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Cause)
	if e.Excerpt != "" {
		text += fmt.Sprintf("\n  line %d: %s", e.Line, e.Excerpt)
	}
	return text
}

// fail records an error at a YAML node, with secrets masked. The expander, which turns a sweep file into a plan, keeps only the
// first error, so callers carry on with zero values and need not check.
func (x *expander) fail(at *yaml.Node, format string, args ...any) {
	if x.err != nil {
		return
	}
	// A no-break space looks like a space, but YAML treats it as a letter.
	if at != nil && strings.Contains(x.line(at.Line-1)+x.line(at.Line)+x.line(at.Line+1), "\u00a0") {
		format += "; there is a no-break space on or beside this line, as in text from a web page: type a plain one"
	}
	masker := x.masker()
	x.err = &Error{File: x.path, Cause: fmt.Sprintf("%.600s", display.Printable(masker.Mask(fmt.Sprintf(format, args...))))}
	if at != nil && at.Line > 0 {
		excerpt := display.Printable(masker.Mask(strings.TrimSpace(x.line(at.Line))))
		x.err.Line = at.Line
		x.err.Column = at.Column
		x.err.Excerpt = fmt.Sprintf("%.160s", excerpt)
	}
}

// check records what is wrong with the value of a key, if anything.
func (x *expander) check(at *yaml.Node, name string, err error) {
	if err != nil {
		x.fail(at, "%s%s", strings.TrimLeft(name+" ", " "), err)
	}
}

func (x *expander) line(number int) string {
	for line := range strings.Lines(string(x.source)) {
		number--
		if number == 0 {
			return line
		}
	}
	return ""
}

// placeOf returns a node with the line and column of some text inside the scalar n, which may span many lines.
func (x *expander) placeOf(n *yaml.Node, text string) *yaml.Node {
	number := 0
	for line := range strings.Lines(string(x.source)) {
		number++
		if number >= n.Line && strings.Contains(line, text) {
			return &yaml.Node{Line: number, Column: len([]rune(line[:strings.Index(line, text)])) + 1}
		}
	}
	return n
}
