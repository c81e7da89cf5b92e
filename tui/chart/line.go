package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/guptarohit/asciigraph"

	"sweeptui/tui/paint"
)

// A Line is a line chart of evenly spaced values. Its x axis is divided into named sections of equal length, such as trials.
type Line struct {
	Values   []float64
	Sections []string // the sections' names, written below the plot
	Y        Axis
	Limit    float64 // drawn as a horizontal line, unless it is NaN
	Style    paint.Style
	Strips   []Strip // one-row charts under the plot; the last ones are dropped if the plot would get fewer than three rows
}

// Draw returns height lines of width cells, or none if the chart does not fit.
func (l Line) Draw(width, height int) []string {
	// With no values to plot, draw only the strips. stripMargin is the width of the labels left of them.
	if l.Y.Empty() && width > stripMargin {
		return drawStrips(l.Strips[:min(len(l.Strips), max(height, 0))], stripMargin, width-stripMargin)
	}
	const leastPlotHeight = 3
	strips := l.Strips[:min(len(l.Strips), max(height-leastPlotHeight-1, 0))] // the sections' names take one row
	if label := l.Y.Label; len(strips) > 0 {
		l.Y.Label = func(v float64) string { return fmt.Sprintf("%*s", stripMargin-2, label(v)) } // aligns the plot with the strips; the axis takes 2 cells
	}
	c := newCanvas(width, height-len(strips), 1, l.Y) // with one row below the plot, for the sections' names
	if c == nil {
		return nil
	}
	c.limit(l.Limit)
	// asciigraph is given each value's height in rows, not the value itself. That allows logarithmic scales, and an exact height.
	heights := stretch(l.Values, c.width+1)
	for i, v := range heights {
		if !math.IsNaN(v) {
			heights[i] = l.Y.Fraction(v) * float64(c.height-1)
		}
	}
	floor := []float64{0} // asciigraph needs at least one value that is not NaN
	plot := asciigraph.PlotMany([][]float64{heights, floor}, asciigraph.Height(c.height-1), asciigraph.UpperBound(float64(c.height-1)),
		asciigraph.YAxisValueFormatter(func(float64) string { return "" }))
	for y, text := range strings.Split(plot, "\n") {
		axis := strings.IndexAny(text, "┤┼") // only what lies right of asciigraph's own axis is copied
		for x, glyph := range []rune(text[axis:])[1:] {
			if glyph != ' ' {
				c.write(x, y, string(glyph), &l.Style)
			}
		}
	}
	c.labelLimit(l.Limit)
	free := 0 // the first column that the previous section's name leaves free
	for i, name := range l.Sections {
		if at := i * c.width / len(l.Sections); at >= free && at+len(name) < c.width {
			c.write(at, c.height, "╵"+name, &axisStyle)
			free = at + len(name) + 2
		}
	}
	return slices.Insert(c.lines(), c.height, drawStrips(strips, c.left, c.width)...)
}

// stretch resamples to n values. If there are fewer than n, it interpolates linearly between them.
func stretch(values []float64, n int) []float64 {
	out := Resample(values, n)
	if len(values) < 2 || len(values) >= n {
		return out
	}
	for i := range out {
		// Find the middle of output i among the values, each of which lies at the middle of its own slot.
		position := (float64(i)+0.5)*float64(len(values))/float64(n) - 0.5
		whole, part := math.Modf(max(position, 0))
		from, to := values[int(whole)], values[min(int(whole)+1, len(values)-1)]
		if v := from + part*(to-from); !math.IsNaN(v) {
			out[i] = v
		}
	}
	return out
}
