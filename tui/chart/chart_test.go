package chart

import (
	"math"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"sweeptui/model"
	_ "sweeptui/runner/testenv/seeded"
)

func TestNoiseLooksFlatAndAQueueLooksLikeARamp(t *testing.T) {
	noise, queue := []float64{120, 124, 119, 122, math.NaN()}, []float64{120, 600, 3000, 14000}
	var alone, shared Scale
	alone.Include(noise...)
	shared.Include(append(queue, noise...)...)
	for _, c := range []struct{ got, want string }{
		{Sparkline(noise, alone.Calm()), "▁▁▁▁·"},
		{Sparkline(noise, shared.Calm()), "▁▁▁▁·"},
		{Sparkline(queue, shared.Calm()), "▁▃▅▇"},
		{Interval(2, 4, 6, Between(0, 10), 11), "  ├─●─┤    "},
		{Interval(-5, 1, 3, Between(0, 10), 11), "‹●─┤       "},
		{Interval(40, 40, 40, Between(0, 10), 11), "          »"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestLineShowsItsLimitAndStretches(t *testing.T) {
	line := Line{Values: []float64{0, 0, 40, 40}, Stretches: []string{"one", "two"}, Y: Axis{Between(0, 40), model.Figure}, Limit: 30}
	got := ansi.Strip(strings.Join(line.Draw(36, 6), "\n"))
	for _, part := range []string{"40.0 ┤", "╌ limit 30.0 ╌", "   0 ┤────", "╵one", "╵two"} {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in\n%s", part, got)
		}
	}
}

func TestChartsFillExactlyTheirRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(0, 1e6), rapid.Just(math.NaN())), 0, 60).Draw(t, "values")
		width, height := rapid.IntRange(0, 90).Draw(t, "width"), rapid.IntRange(0, 20).Draw(t, "height")
		axis := Axis{Label: model.Figure}
		axis.Include(values...)
		axis.Scale = axis.Calm()
		series := Series{Mark: '●', Joined: true}
		for i, v := range values {
			series.Points = append(series.Points, Point{v, values[len(values)-1-i]})
		}
		for _, lines := range [][]string{
			Line{Values: values, Y: axis, Limit: 50, Stretches: []string{"trial 1", "trial 2"}}.Draw(width, height),
			Scatter{Series: []Series{series}, X: axis, Y: axis, Limit: math.NaN()}.Draw(width, height),
			Histogram{Values: values, Label: model.Figure, Limit: 50}.Draw(width, height),
		} {
			if lines != nil && len(lines) != height {
				t.Fatalf("%d lines", len(lines))
			}
			for _, line := range lines {
				if ansi.StringWidth(line) != width {
					t.Fatalf("%q is %d cells wide", line, ansi.StringWidth(line))
				}
			}
		}
	})
}
