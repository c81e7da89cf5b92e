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
// Colour never carries meaning alone: a glyph or a word always says the same.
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

// StyleOf returns the style for a tone, which is how package report marks a text as good, bad, a warning and so on.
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

// Badge renders a badge (a glyph and a text with a tone, such as a green "✓ done") without control codes. An empty badge gives "".
func Badge(b report.Badge) string { return toned(b.String(), b.Tone) }

// BadgeGlyph writes only a badge's glyph.
func BadgeGlyph(b report.Badge) string { return toned(b.Glyph, b.Tone) }

// BadgeText writes only a badge's words.
func BadgeText(b report.Badge) string { return toned(b.Text, b.Tone) }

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

// Caution renders a warning.
func Caution(text string) string { return toned("! "+text, report.Warning) }

// Problem renders an error.
func Problem(text string) string { return toned("! "+text, report.Bad) }

// Done renders a notice of success.
func Done(text string) string { return Good.Render("✓") + " " + display.Printable(text) }

// OrDash returns the figure, or a dash if it is empty.
func OrDash(figure string) string { return cmp.Or(figure, "–") }

// ProgressBar shows how many of some things are done. It is full only when all are.
func ProgressBar(done, total, width int, colour color.Color) string {
	bar := progress.New(progress.WithWidth(width), progress.WithoutPercentage(), progress.WithFillCharacters('━', '┄'))
	bar.FullColor = colour
	bar.EmptyColor = lipgloss.BrightBlack
	cells := math.Floor(float64(done*width) / float64(max(total, 1)))
	return bar.ViewAs(cells / float64(width))
}
