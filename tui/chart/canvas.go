package chart

import (
	"math"
	"strings"
	"unicode/utf8"

	"charm.land/lipgloss/v2"

	"sweeptui/tui/paint"
)

var (
	axisStyle  = paint.Style{}.Faint()
	limitStyle = paint.Style{}.Foreground(lipgloss.Red)
)

// An Axis is a scale, with a function that formats its tick labels.
type Axis struct {
	Scale
	Label func(float64) string
}

type cell struct {
	glyph rune
	style *paint.Style
}

// A canvas is a chart's cells: the plot, with the y axis on its left and the x axis below.
type canvas struct {
	cells         [][]cell
	left          int // the plot's first column
	width, height int // of the plot
	y             Axis
}

// newCanvas draws the y axis. below is how many rows to reserve under the plot. It returns nil if no plot fits.
func newCanvas(width, height, below int, y Axis) *canvas {
	c := &canvas{height: height - below, y: y}
	if c.height < 2 || y.Empty() {
		return nil
	}
	labels := make([]string, c.height)
	for _, v := range y.ticks(min(max((c.height-1)/2, 1), 8)) { // about one for every other row
		row := c.row(v)
		labels[row] = y.Label(v)
		c.left = max(c.left, utf8.RuneCountInString(labels[row])+2)
	}
	c.width = width - c.left
	if c.width < 4 {
		return nil
	}
	for range height {
		c.cells = append(c.cells, make([]cell, width))
	}
	for row, label := range labels {
		if label == "" {
			c.write(-1, row, "│", &axisStyle)
		} else {
			c.write(-2-utf8.RuneCountInString(label), row, label+" ┤", &axisStyle)
		}
	}
	return c
}

// write puts text at a column and row of the plot.
func (c *canvas) write(x, y int, text string, style *paint.Style) {
	for _, glyph := range text {
		if at := c.left + x; at >= 0 && at < len(c.cells[y]) {
			c.cells[y][at] = cell{glyph, style}
		}
		x++
	}
}

func (c *canvas) row(v float64) int { return c.height - 1 - c.y.NearestIndex(v, c.height) }

// limit draws a dashed horizontal line at v, unless v is NaN.
func (c *canvas) limit(v float64) {
	if !math.IsNaN(v) {
		c.write(0, c.row(v), strings.Repeat("╌", c.width), &limitStyle)
	}
}

// labelLimit writes the limit's value on its line, where that covers the least data. Call it after the data is drawn.
func (c *canvas) labelLimit(v float64) {
	if math.IsNaN(v) {
		return
	}
	label := " limit " + c.y.Label(v) + " "
	size := utf8.RuneCountInString(label)
	row := c.cells[c.row(v)][c.left:]
	best, leastHidden := 1, math.MaxInt
	for x := 1; x+size <= len(row); x++ {
		hidden := 0
		for _, covered := range row[x : x+size] {
			if covered.style != &limitStyle {
				hidden++
			}
		}
		if hidden < leastHidden {
			best, leastHidden = x, hidden
		}
	}
	c.write(best, c.row(v), label, &limitStyle)
}

// xAxis draws the x axis and its labels in the two rows below the plot.
func (c *canvas) xAxis(x Axis, ticks []float64) {
	c.write(-1, c.height, "└"+strings.Repeat("─", c.width), &axisStyle)
	if len(ticks) == 0 {
		ticks = x.ticks(min(max(c.width/10, 1), 10)) // about one for every ten columns
	}
	for _, v := range ticks {
		c.tick(x.NearestIndex(v, c.width), x.Label(v))
	}
}

// tick labels a column of the x axis, unless the label would touch another.
func (c *canvas) tick(at int, label string) {
	size := utf8.RuneCountInString(label)
	from := max(min(at-size/2, c.width-size), -c.left)
	for _, taken := range c.cells[c.height+1][max(c.left+from-1, 0):] {
		if taken.glyph != 0 {
			return
		}
	}
	c.write(at, c.height, "┬", &axisStyle)
	c.write(from, c.height+1, label, &axisStyle)
}

func (c *canvas) lines() []string {
	lines := make([]string, len(c.cells))
	for y, row := range c.cells {
		var line strings.Builder
		for x := 0; x < len(row); {
			style := row[x].style
			var run []rune
			for ; x < len(row) && row[x].style == style; x++ {
				run = append(run, max(row[x].glyph, ' ')) // an empty cell holds 0
			}
			if style == nil {
				line.WriteString(string(run))
			} else {
				line.WriteString(style.Render(string(run)))
			}
		}
		lines[y] = line.String()
	}
	return lines
}
