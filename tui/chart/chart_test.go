package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"sweeptui/model"
	_ "sweeptui/runner/testenv/seeded"
)

func TestNoiseLooksFlatAndAQueueLooksLikeARamp(t *testing.T) {
	noise := []float64{120, 124, 119, 122, math.NaN()}
	queue := []float64{120, 600, 3000, 14000}
	var alone, shared Scale // of the noise only, and of both series
	alone.Include(noise...)
	shared.Include(append(queue, noise...)...)
	// AtLeastDouble raises a scale's top to twice its bottom or more. Interval takes a low end, a value, a high end, a scale and a width.
	for _, c := range []struct{ got, want string }{
		{Sparkline(noise, alone.AtLeastDouble()), "▁▁▁▁·"},
		{Sparkline(noise, shared.AtLeastDouble()), "▁▁▁▁·"},
		{Sparkline(queue, shared.AtLeastDouble()), "▁▃▅▇"},
		{Interval(2, 4, 6, Between(0, 10), 11), "  ├─●─┤    "},
		{Interval(-5, 1, 3, Between(0, 10), 11), "‹●─┤       "},
		{Interval(40, 40, 40, Between(0, 10), 11), "          »"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestLineShowsItsLimitAndSections(t *testing.T) {
	line := Line{Values: []float64{0, 0, 40, 40}, Sections: []string{"one", "two"}, Y: Axis{Between(0, 40), model.Figure}, Limit: 30}
	got := ansi.Strip(strings.Join(line.Draw(36, 6), "\n"))
	for _, part := range []string{"40.0 ┤", "╌ limit 30.0 ╌", "   0 ┤────", "╵one", "╵two"} {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in\n%s", part, got)
		}
	}
}

// draw joins a chart's lines without styles or trailing spaces, to compare with a raw string that starts with a newline.
func draw(lines []string) string {
	for i := range lines {
		lines[i] = strings.TrimRight(ansi.Strip(lines[i]), " ")
	}
	return "\n" + strings.Join(lines, "\n")
}

func TestPointsAndBarsStandWhereTheirValuesSay(t *testing.T) {
	whole := func(v float64) string { return fmt.Sprint(v) }
	axis := Axis{Between(0, 10), whole}
	scatter := Scatter{Series: []Series{{Points: []Point{{0, 0}, {5, 5}, {10, 10}}, Mark: '●'}}, X: axis, Y: axis, Limit: math.NaN()}
	want := `
10 ┤          ●
   │     ●
 0 ┤●
   └┬─────────┬
    0        10`
	if got := draw(scatter.Draw(15, 5)); got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
	histogram := Histogram{Values: []float64{0, 0, 0, 0, 10, 10}, Label: whole, Limit: 5}
	want = `
 │█   ╎
 │█   ╎  █
 └┬──────┬
  0     10`
	if got := draw(histogram.Draw(10, 4)); got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

func TestACurveNeverCoversTheLabelOfALimit(t *testing.T) {
	axis := Axis{Between(0, 40), model.Figure} // model.Figure formats the labels
	crossing := Series{Points: []Point{{2, 20}, {8, 20}}, Mark: '●', Joined: true}
	got := draw(Scatter{Series: []Series{crossing}, X: axis, Y: axis, Limit: 20}.Draw(50, 7))
	if !strings.Contains(got, " limit 20.0 ") || strings.Count(got, "●") != 2 {
		t.Errorf("the label or a point is hidden:%s", got)
	}
	got = draw(Line{Values: []float64{20, 20}, Y: axis, Limit: 20}.Draw(50, 6))
	if !strings.Contains(got, "─ limit 20.0 ─") {
		t.Errorf("the label is hidden:%s", got)
	}
}

func TestChartsFillExactlyTheirRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(0, 1e6), rapid.Just(math.NaN())), 0, 60).Draw(t, "values")
		width := rapid.IntRange(0, 90).Draw(t, "width")
		height := rapid.IntRange(0, 20).Draw(t, "height")
		axis := Axis{Label: model.Figure}
		axis.Include(values...)
		axis.Scale = axis.AtLeastDouble()
		numbers := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
		series := Series{Mark: '●', Joined: true}
		for i, v := range values {
			series.Points = append(series.Points, Point{v, values[len(values)-1-i]})
		}
		mustDraw := !axis.Empty() && width >= 14 && height >= 4 // in less room, a chart may return no lines
		for _, chart := range []struct {
			name, marks string
			lines       []string
		}{
			{"line", "─╭╮╰╯╴╶", Line{Values: values, Y: axis, Limit: math.NaN(), Sections: []string{"trial 1", "trial 2"}}.Draw(width, height)},
			{"line with a limit", "╌", Line{Values: values, Y: axis, Limit: 50}.Draw(width, height)},
			{"scatter", "●", Scatter{Series: []Series{series}, X: axis, Y: axis, Limit: math.NaN()}.Draw(width, height)},
			{"histogram", string(levels), Histogram{Values: numbers, Label: model.Figure, Limit: math.NaN()}.Draw(width, height)},
		} {
			lines := chart.lines
			if (mustDraw || lines != nil) && len(lines) != height {
				t.Fatalf("the %s has %d lines", chart.name, len(lines))
			}
			drawn := ansi.Strip(strings.Join(lines, "\n"))
			// With two columns for each value and 30 for the labels, a chart must show one of its marks, or its limit.
			if mustDraw && width > 2*len(values)+30 && !strings.ContainsAny(drawn, chart.marks) && !strings.Contains(drawn, "limit") {
				t.Fatalf("the %s shows no value:\n%s", chart.name, drawn)
			}
			for _, line := range lines {
				if ansi.StringWidth(line) != width {
					t.Fatalf("%q is %d cells wide", line, ansi.StringWidth(line))
				}
			}
		}
	})
}
