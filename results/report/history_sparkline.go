package report

import (
	"math"
	"slices"
)

// minSpanInMargins is the least height of a sparkline's scale, so that noise looks flat. It multiplies History.Margin, the largest
// relative change that counts as no change.
const minSpanInMargins = 4

// sparklineLevels has no full block, which would join the row above.
var sparklineLevels = []rune("▁▂▃▄▅▆▇")

// Scale returns a range that spans the figures of one config (a line of the history) in all runs.
func (h *History) Scale(line HistoryLine) Scale {
	values := slices.DeleteFunc(slices.Clone(line.Values), math.IsNaN)
	if len(values) == 0 {
		return Scale{}
	}
	low, high := slices.Min(values), slices.Max(values)
	minSpan := minSpanInMargins * h.Margin * low
	padding := max(minSpan-(high-low), 0) / 2
	return Scale{Min: low - padding, Max: high + padding}
}

// Sparkline draws a config's figures over the runs in at most width characters. If there are more runs than characters, older runs
// share characters, and the newest run gets the last to itself.
func (h *History) Sparkline(line HistoryLine, width int) string {
	runs := len(line.Values)
	width = min(width, runs)
	scale := h.Scale(line)
	cells := make([]rune, 0, width)
	for i := range width - 1 {
		cells = append(cells, line.cell(i*(runs-1)/(width-1), (i+1)*(runs-1)/(width-1), scale))
	}
	return string(append(cells, line.cell(runs-1, runs, scale)))
}

// cell draws the mean of the runs in [from, to). Without a figure it draws ✗ if the config ran, and · if it was absent.
func (l HistoryLine) cell(from, to int, scale Scale) rune {
	var sum, count float64
	gap := '·'
	for run := from; run < to; run++ {
		if !math.IsNaN(l.Values[run]) {
			sum += l.Values[run]
			count++
		} else if l.Track[run] != nil { // the run has the config, but no usable figure for it
			gap = '✗'
		}
	}
	share := scale.Share(sum / count)
	if count == 0 || math.IsNaN(share) {
		return gap
	}
	return sparklineLevels[int(math.Round(share*float64(len(sparklineLevels)-1)))]
}
