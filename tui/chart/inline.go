package chart

import (
	"math"
	"slices"
)

var levels = []rune("▁▂▃▄▅▆▇█")

// Sparkline draws one cell for each value, and a dot for NaN.
func Sparkline(values []float64, scale Scale) string {
	cells := make([]rune, len(values))
	for i, v := range values {
		cells[i] = '·'
		if !math.IsNaN(v) {
			cells[i] = levels[scale.NearestIndex(v, len(levels)-1)] // never the last level, a full block, which would touch the row above
		}
	}
	return string(cells)
}

// Interval draws a value with the range around it. An arrow marks an end (‹ ›) or the value (« ») that lies off the scale.
func Interval(low, value, high float64, scale Scale, width int) string {
	if width < 1 {
		return ""
	}
	cells := slices.Repeat([]rune{' '}, width)
	if high > low {
		from, to := scale.NearestIndex(low, width), scale.NearestIndex(high, width)
		for i := from; i <= to; i++ {
			cells[i] = '─'
		}
		cells[from], cells[to] = '├', '┤'
		if low < scale.Min {
			cells[from] = '‹'
		}
		if high > scale.Max {
			cells[to] = '›'
		}
	}
	switch at := scale.NearestIndex(value, width); {
	case value < scale.Min:
		cells[at] = '«'
	case value > scale.Max:
		cells[at] = '»'
	default:
		cells[at] = '●'
	}
	return string(cells)
}
