package chart

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"sweeptui/tui/paint"
)

// heatColours run from worst to best through blue, green and yellow, with rising lightness, which suits colour-blind eyes too.
var heatColours = []lipgloss.ANSIColor{53, 60, 24, 30, 36, 71, 149, 227}

var shades = []string{"░", "▒", "▓", "█"}

// Heat draws one line of a heat map's cell, with text in its middle. share runs from 0 for the worst cell to 1 for the best.
// Without colour the cell is filled with a shade.
func Heat(text string, share float64, width int, colour bool) string {
	text = ansi.Truncate(text, width, "…")
	if text != "" && ansi.StringWidth(text)+2 <= width {
		text = " " + text + " "
	}
	room := width - ansi.StringWidth(text)
	fill := shades[Between(0, 1).NearestIndex(share, len(shades))]
	style := paint.Style{}
	if colour {
		heat := Between(0, 1).NearestIndex(share, len(heatColours))
		fill = " "
		style = style.Background(heatColours[heat]).Foreground(lipgloss.ANSIColor(231)) // white
		if heat >= len(heatColours)/2 {
			style = style.Foreground(lipgloss.ANSIColor(16)) // black
		}
	}
	return style.Render(strings.Repeat(fill, room/2) + text + strings.Repeat(fill, room-room/2))
}
