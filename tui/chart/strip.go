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

// stripMargin is the least width of the labels left of a strip. A plot above strips pads its y labels to the same width.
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
