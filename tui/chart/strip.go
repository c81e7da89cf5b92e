package chart

import (
	"fmt"
	"strings"
)

// A Strip is one more series under a [Line], on the same x axis, in a single row.
type Strip struct {
	Label  string
	Values []float64
	Scale  Scale
}

// stripMargin is the room on the left of strips that have no plot above them, and the least that a plot with strips has.
const stripMargin = 7

func (s Strip) draw(left, width int) string {
	cells := strings.ReplaceAll(Sparkline(stretch(s.Values, width), s.Scale), "·", " ")
	return axisStyle.Render(fmt.Sprintf("%*s │%s", left-2, s.Label, cells))
}

func drawStrips(strips []Strip, left, width int) (lines []string) {
	for _, s := range strips {
		lines = append(lines, s.draw(left, width))
	}
	return lines
}
