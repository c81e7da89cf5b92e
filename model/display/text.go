// Package display prepares text for people: it decodes files, makes text safe for a terminal, and formats counts, times and
// suggestions.
package display

import (
	"fmt"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sweeptui/model/lazy"
)

// Decode turns a file's bytes into UTF-8, following a byte order mark if there is one.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	return text, err
}

// escapeCode matches a terminal's escape sequences: CSI (such as colours), strings (such as OSC titles), and the short ones.
var escapeCode = lazy.Regexp(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b]*(\x07|\x1b\\)?|[ -/]*[0-~])`)

// IsControl reports whether r is a character that a terminal obeys, or one that reorders the text around it.
func IsControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Printable makes untrusted text safe to print on one line of a terminal, by removing escape codes and control characters.
func Printable(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapeCode().ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n':
			return ' '
		case IsControl(r):
			return -1
		}
		return r
	}, text)
}

// LogLine returns the printable text after a line's last carriage return, such as the final state of a progress bar.
func LogLine(line string) string {
	line = strings.TrimRight(line, "\r\n")
	return Printable(line[strings.LastIndexByte(line, '\r')+1:])
}

// Plural writes a count with its noun: "1 job", "2 jobs".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Span writes a length of time for people: "42s", "7m", "2h05m".
func Span(seconds float64) string {
	switch s := int(max(seconds, 0)); {
	case s < 120:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm", s/60)
	case s < 48*3600:
		return fmt.Sprintf("%dh%02dm", s/3600, s%3600/60)
	default:
		return fmt.Sprintf("%dd", s/86400)
	}
}
