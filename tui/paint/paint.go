// Package paint gives a line of text its colours and weight. A frame styles hundreds of short texts, and Lip Gloss, which also
// works out borders and margins for each, would take most of the frame's time.
package paint

import (
	"image/color"
	"slices"

	"github.com/charmbracelet/x/ansi"
)

// A Style is a set of text attributes, such as bold or a colour. The zero value leaves text plain.
type Style struct {
	attributes ansi.Style
	code       string // the escape code that switches the attributes on
	colour     color.Color
}

func (s Style) with(more ansi.Style) Style {
	s.attributes = slices.Concat(s.attributes, more)
	s.code = s.attributes.String()
	return s
}

// Bold returns the style in bold.
func (s Style) Bold() Style { return s.with(ansi.Style{}.Bold()) }

// Faint returns the style with less contrast.
func (s Style) Faint() Style { return s.with(ansi.Style{}.Faint()) }

// Reverse returns the style with its two colours swapped.
func (s Style) Reverse() Style { return s.with(ansi.Style{}.Reverse(true)) }

// Foreground returns the style with a colour for the text.
func (s Style) Foreground(c color.Color) Style {
	s.colour = c
	return s.with(ansi.Style{}.ForegroundColor(c))
}

// Background returns the style with a colour behind the text.
func (s Style) Background(c color.Color) Style { return s.with(ansi.Style{}.BackgroundColor(c)) }

// Colour returns the text's colour, or nil for the terminal's default.
func (s Style) Colour() color.Color { return s.colour }

// Render styles one line.
func (s Style) Render(text string) string {
	if s.code == "" {
		return text
	}
	return s.code + text + ansi.ResetStyle
}
