package chart

import (
	"math"
	"slices"

	"sweeptui/tui/paint"
)

// A Histogram shows how values are spread.
type Histogram struct {
	Values []float64
	Label  func(float64) string // formats a tick of the x axis
	Limit  float64              // drawn as a vertical line if it lies within the values' range
	Style  paint.Style
}

// Draw returns height lines of width cells, or none if the chart does not fit.
func (h Histogram) Draw(width, height int) []string {
	x := Axis{Label: h.Label}
	x.Include(h.Values...)
	x.Scale = x.LogIfWide()
	// Two rows are left for the x axis. The y axis has no labels.
	c := newCanvas(width, height, 2, Axis{Between(0, 1), func(float64) string { return "" }})
	if c == nil || x.Empty() {
		return nil
	}
	c.xAxis(x, nil)
	// There is a bin for about every four values: at least 8, but no more than there are columns.
	counts := make([]float64, min(c.width, max(len(h.Values)/4, 8)))
	for _, v := range h.Values {
		counts[min(int(x.Fraction(v)*float64(len(counts))), len(counts)-1)]++
	}
	tallest := slices.Max(counts)
	for column := range c.width {
		// levels are the eight block characters ▁ to █, so a bar's height is counted in eighths of a cell.
		count := counts[column*len(counts)/c.width]
		eighths := int(math.Ceil(count / tallest * float64(c.height*len(levels))))
		for row := c.height - 1; eighths > 0 && row >= 0; row-- {
			c.write(column, row, string(levels[min(eighths, len(levels))-1]), &h.Style)
			eighths -= len(levels)
		}
	}
	if h.Limit >= x.Min && h.Limit <= x.Max {
		for row := range c.height {
			c.write(x.NearestIndex(h.Limit, c.width), row, "╎", &limitStyle)
		}
	}
	return c.lines()
}
