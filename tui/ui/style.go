package ui

import (
	"cmp"
	"image/color"
	"math"

	"charm.land/bubbles/v2/progress"
	"charm.land/lipgloss/v2"

	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/tui/paint"
)

// Colours are the terminal's own named ones, so they suit its theme, light or dark.
// Each stands beside a glyph or a word that says the same.
var (
	Plain    = paint.Style{}
	Bold     = Plain.Bold()
	Faint    = Plain.Faint()
	Accent   = Plain.Foreground(lipgloss.Cyan)
	Good     = Plain.Foreground(lipgloss.Green)
	Warning  = Plain.Foreground(lipgloss.Yellow)
	Bad      = Plain.Foreground(lipgloss.Red)
	Special  = Plain.Foreground(lipgloss.Magenta)
	Selected = Accent.Bold()
)

// Selected and Faint, as the widgets of Bubbles take them.
var (
	widgetSelected = lipgloss.NewStyle().Foreground(Selected.Colour()).Bold(true)
	widgetFaint    = lipgloss.NewStyle().Faint(true)
)

// SimulatedTag marks figures that come from a simulated server.
var SimulatedTag = Special.Bold().Render("simulated")

// StyleOf is the style of one of the report's tones.
func StyleOf(tone report.Tone) *paint.Style {
	switch tone {
	case report.Faint:
		return &Faint
	case report.Active:
		return &Accent
	case report.Good:
		return &Good
	case report.Warning:
		return &Warning
	case report.Bad:
		return &Bad
	}
	return &Plain
}

// Badge writes a badge's glyph and words in its tone, safe to show. One that says nothing takes no room.
func Badge(b report.Badge) string { return toned(b.String(), b.Tone) }

// Glyph writes only a badge's glyph.
func Glyph(b report.Badge) string { return toned(b.Glyph, b.Tone) }

// Words writes only a badge's words.
func Words(b report.Badge) string { return toned(b.Word, b.Tone) }

func toned(text string, tone report.Tone) string {
	if text == "" {
		return ""
	}
	return StyleOf(tone).Render(display.Printable(text))
}

// WrapBadges gives each badge as many lines as it needs.
func WrapBadges(badges []report.Badge, width int) (lines []string) {
	for _, b := range badges {
		lines = append(lines, Wrap(b.String(), width, *StyleOf(b.Tone))...)
	}
	return lines
}

// Caution writes something that the user should know.
func Caution(text string) string { return toned("! "+text, report.Warning) }

// Problem writes something that has gone wrong.
func Problem(text string) string { return toned("! "+text, report.Bad) }

// Done writes something that has been achieved.
func Done(text string) string { return Good.Render("✓") + " " + display.Printable(text) }

// OrDash stands a dash in for a figure that is missing.
func OrDash(figure string) string { return cmp.Or(figure, "–") }

// ProgressBar shows how many of some things are done. It is full only when all are.
func ProgressBar(done, total, width int, colour color.Color) string {
	bar := progress.New(progress.WithWidth(width), progress.WithoutPercentage(), progress.WithFillCharacters('━', '┄'))
	bar.FullColor = colour
	bar.EmptyColor = lipgloss.BrightBlack
	cells := math.Floor(float64(done*width) / float64(max(total, 1)))
	return bar.ViewAs(cells / float64(width))
}
