package export

import (
	"fmt"
	"math"
	"strings"

	"sweeptui/results/rank"
	"sweeptui/results/report"
)

// The size of a plot, and the area within it that its axes enclose.
const (
	plotWidth, plotHeight = 720.0, 430.0

	areaLeft, areaRight = 84.0, 700.0
	areaTop, areaBottom = 14.0, 372.0
)

// A plot is a [report.Frontier], a Pareto plot of configs on two metrics, laid out in pixels. The HTML and SVG exports both draw it
// with page/plot.svg.
type plot struct {
	*report.Frontier
	Area           box
	XTitle, YTitle string
	XTicks, YTicks []tick
	Series         []plotSeries
	Labels         []label
}

type plotSeries struct {
	Label  string
	Colour int    // an index into the palette, which has report.MostSeries colours
	Front  string // the Pareto front, as the points attribute of an SVG polyline
	Dots   []dot
}

// A dot is a config's point on a plot, with its position in pixels and its tooltip.
type dot struct {
	rank.Point
	Left, Top float64
	Title     string
}

// newPlot lays out f. If top is above 0, only the configs ranked 1 to top get labels.
func newPlot(f *report.Frontier, top int) *plot {
	var xs, ys []float64
	for _, s := range f.Series {
		for _, point := range s.Points {
			xs = append(xs, point.X)
			ys = append(ys, point.Y)
		}
	}
	xAxis, yAxis := newAxis(xs, areaLeft, areaRight), newAxis(ys, areaBottom, areaTop)
	p := &plot{
		Frontier: f, Area: box{areaLeft, areaTop, areaRight, areaBottom},
		XTitle: report.AxisTitle(f.X), YTitle: report.AxisTitle(f.Y), XTicks: xAxis.ticks, YTicks: yAxis.ticks,
	}
	for i, s := range f.Series {
		drawn := plotSeries{Label: s.Label, Colour: i % report.MostSeries}
		var front []string
		for _, point := range s.Points {
			row := point.Row
			title := fmt.Sprintf("%s: %s %s, %s %s", row.Config.Name, f.Y, report.Figure(row, f.Y), f.X, report.Figure(row, f.X))
			d := dot{Point: point, Left: xAxis.place(point.X), Top: yAxis.place(point.Y), Title: title}
			drawn.Dots = append(drawn.Dots, d)
			if point.Front {
				front = append(front, fmt.Sprintf("%g,%g", d.Left, d.Top))
			}
		}
		drawn.Front = strings.Join(front, " ")
		p.Series = append(p.Series, drawn)
	}
	p.Labels = placeLabels(p, f.Labels(top))
	return p
}

// labelsNote spells out the abbreviations in the labels that have found a place.
func (p *plot) labelsNote() string {
	var placed []report.PointLabel
	for _, l := range p.Labels {
		placed = append(placed, l.PointLabel)
	}
	return report.LabelsNote(placed)
}

// An axis runs between round numbers: from zero or, if its values span a wide range, in powers of ten.
type axis struct {
	scale    report.Scale // its Share method says how far along the axis a value lies, from 0 to 1
	from, to float64      // in pixels
	ticks    []tick
}

type tick struct {
	At    float64
	Label string
}

// logRatio is the ratio of the highest value to the lowest above which an axis becomes logarithmic.
const logRatio = 200

func newAxis(values []float64, from, to float64) axis {
	least := math.Inf(1)
	most := 1e-6 // an axis needs some length
	for _, v := range values {
		least = min(least, v)
		most = max(most, min(v, 1e300)) // so that rounding up to a tick cannot overflow
	}
	a := axis{from: from, to: to}
	a.scale.Log = least > 0 && most > logRatio*least
	marks := linearMarks(most)
	if a.scale.Log {
		marks = logMarks(least, most)
	}
	a.scale.Min, a.scale.Max = marks[0], marks[len(marks)-1]
	for _, v := range marks {
		a.ticks = append(a.ticks, tick{a.place(v), tickLabel(v)})
	}
	return a
}

// place converts a value to its position on the axis, rounded to a tenth of a pixel.
func (a axis) place(v float64) float64 {
	return math.Round(10*(a.from+(a.to-a.from)*a.scale.Share(v))) / 10
}

// linearMarks counts from zero to past most, in steps of 1, 2 or 5 times a power of ten.
func linearMarks(most float64) []float64 {
	const mostSteps = 8
	step := math.Pow(10, math.Floor(math.Log10(most/mostSteps)))
	for _, factor := range []float64{2, 2.5, 2} { // takes the step from 1 to 2, 5 and 10
		if most/step >= mostSteps {
			step *= factor
		}
	}
	marks := make([]float64, int(most/step)+2)
	for i := range marks {
		marks[i] = float64(i) * step
	}
	return marks
}

// logMarks returns the powers of ten that span least to most.
func logMarks(least, most float64) []float64 {
	var marks []float64
	for power := math.Floor(math.Log10(least)); power <= math.Ceil(math.Log10(most)); power++ {
		marks = append(marks, math.Pow(10, power))
	}
	return marks
}

func tickLabel(v float64) string {
	switch {
	case v >= 1e6:
		return fmt.Sprintf("%.6gM", v/1e6)
	case v >= 1e4:
		return fmt.Sprintf("%.6gk", v/1e3)
	}
	return fmt.Sprintf("%.6g", v)
}
