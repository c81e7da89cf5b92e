package ui

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	_ "sweeptui/runner/testenv/seeded"
)

func TestWidthAgreesWithTheTerminalLibrary(t *testing.T) {
	for glyph := range rune(0x3000) {
		text := "a" + string(glyph) + string(glyph) + "b"
		if got, want := Width(text), ansi.StringWidth(text); got != want {
			t.Errorf("%+q takes %d cells, not %d", text, want, got)
		}
	}
	// Text is built from glyphs of every width, combining marks, invalid UTF-8, and whole and broken escape codes.
	pieces := []string{"a", " ", "m", "1", ";", "─", "▶", "★", "⣀", "…", "模", "\u0301", "\ufe0f", "\n", "\xff", "\x1b", "\x1b[", "\x1b[m", "\x1b[1;36m", "\x1b[2J"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		if got, want := Width(text), ansi.StringWidth(text); got != want {
			t.Errorf("%+q takes %d cells, not %d", text, want, got)
		}
	})
}
