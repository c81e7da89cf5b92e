package ui

import (
	"math"
	"strings"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
	"sweeptui/tui/paint"
)

// MetricChosen is the message that PickMetric's dialog sends.
type MetricChosen struct{ Metric model.Metric }

// PickMetric offers the metrics that results can be ranked by.
func PickMetric(results *model.Results, current model.Metric) *Picker {
	var options []Option
	for _, m := range report.MetricChoices(results, current) {
		options = append(options, Option{Name: m.String(), About: m.Meaning(), Current: m == current, Action: MetricChosen{m}})
	}
	return Pick("Metric", options)
}

// FigureWidth is the room for a figure of a metric, with its unit and a one-character mark before it. It allows four digits.
func FigureWidth(m model.Metric) int { return Width(m.Format(9999)) + 1 }

// MetricColumn is a column of a metric's figures. For dropPriority, see [Column].
func MetricColumn(m model.Metric, dropPriority int) Column {
	title := report.MetricTitle(m)
	return Column{Title: title, Min: max(Width(title), FigureWidth(m)), Right: true, DropPriority: dropPriority}
}

// ChartScale converts a report's scale to a chart's.
func ChartScale(s report.Scale) chart.Scale {
	scale := chart.Between(s.Min, s.Max)
	scale.Log = s.Log
	return scale
}

// Sparkline draws values in width cells. outsideWindow has the fraction of each value that comes from a trial's ramp-up or
// drain. Cells that mostly do are faint, and so are NaNs.
func Sparkline(values, outsideWindow []float64, width int, scale chart.Scale, style *paint.Style) string {
	values = chart.Resample(values, width)
	outsideWindow = chart.Resample(outsideWindow, width)
	cells := []rune(chart.Sparkline(values, scale))
	faint := func(i int) bool { return math.IsNaN(values[i]) || outsideWindow[i] > 0.5 }
	var line strings.Builder
	for from := 0; from < width; {
		to := from + 1
		for to < width && faint(to) == faint(from) {
			to++
		}
		if faint(from) {
			line.WriteString(Faint.Render(string(cells[from:to])))
		} else {
			line.WriteString(style.Render(string(cells[from:to])))
		}
		from = to
	}
	return line.String()
}

// ScaleNote is the suffix for a scale's range: ", log" if it is logarithmic, and otherwise empty.
func ScaleNote(logarithmic bool) string {
	if logarithmic {
		return ", log"
	}
	return ""
}
