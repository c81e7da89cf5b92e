package chart

import (
	"image/color"

	"charm.land/lipgloss/v2"

	"sweeptui/tui/paint"
)

// A Point is a place on a scatter chart.
type Point struct{ X, Y float64 }

// A Series is points that are drawn alike.
type Series struct {
	Points []Point
	Mark   rune
	Joined bool // by a line, in their order
	Style  paint.Style
}

var (
	seriesMarks   = []rune("●■▲◆▼○□△◇▽")
	seriesColours = []color.Color{lipgloss.Cyan, lipgloss.Yellow, lipgloss.Magenta, lipgloss.Green, lipgloss.BrightBlue, lipgloss.BrightRed, nil}
)

// NewSeries returns the i-th series of a chart. Each has its own mark as well as a colour.
func NewSeries(i int) Series {
	colour := seriesColours[i%len(seriesColours)]
	return Series{Mark: seriesMarks[i%len(seriesMarks)], Style: paint.Style{}.Foreground(colour)}
}

// A Scatter is a scatter chart of several series, with the last drawn on top.
type Scatter struct {
	Series []Series
	X, Y   Axis
	Limit  float64   // drawn as a horizontal line, unless it is NaN
	Ticks  []float64 // of the x axis, in ascending order; if empty, evenly spaced ticks are used
}

// Draw returns height lines of width cells, or none if the chart does not fit.
func (s Scatter) Draw(width, height int) []string {
	const xAxisRows = 2 // the axis and its labels
	c := newCanvas(width, height, xAxisRows, s.Y)
	if c == nil || s.X.Empty() {
		return nil
	}
	c.xAxis(s.X, s.Ticks)
	c.limit(s.Limit)
	for i := range s.Series {
		series := &s.Series[i]
		if !series.Joined {
			continue
		}
		for j := 1; j < len(series.Points); j++ {
			s.join(c, series.Points[j-1], series.Points[j], &series.Style)
		}
	}
	for i := range s.Series {
		for _, p := range s.Series[i].Points {
			c.cells[c.row(p.Y)][c.left+s.X.NearestIndex(p.X, c.width)] = cell{s.Series[i].Mark, &s.Series[i].Style}
		}
	}
	c.labelLimit(s.Limit)
	return c.lines()
}

const blankBraille = '\u2800'

// brailleDots has the bit that sets each dot of a braille character, by row and column. A character has 4 rows of 2 dots.
var brailleDots = [4][2]rune{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}

// join draws a straight line of dots between the middles of two points' cells.
func (s Scatter) join(c *canvas, from, to Point, style *paint.Style) {
	// These coordinates count dots, of which a cell has 2 across and 4 down.
	x0, y0 := 2*s.X.NearestIndex(from.X, c.width)+1, 4*c.row(from.Y)+2
	dx, dy := 2*s.X.NearestIndex(to.X, c.width)+1-x0, 4*c.row(to.Y)+2-y0
	steps := max(dx, -dx, dy, -dy)
	for i := range steps {
		x, y := x0+dx*i/steps, y0+dy*i/steps
		at := &c.cells[y/4][c.left+x/2]
		if at.glyph&^0xff != blankBraille { // not a braille character yet
			at.glyph = blankBraille
		}
		at.glyph |= brailleDots[y%4][x%2]
		at.style = style
	}
}
