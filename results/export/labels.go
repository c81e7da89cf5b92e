package export

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"sweeptui/results/rank"
	"sweeptui/results/report"
)

// The size of a label's text, which has to be guessed: the reader's browser chooses the font.
const (
	characterWidth = 7.0
	labelHeight    = 13.0
	descent        = 3.0 // from the text's baseline to the bottom of its box

	dotRadius     = 5.0
	dotClearance  = 7.0 // from a dot's centre to its label
	diagonalInset = 3.0 // how much nearer, vertically, a label may be if it is also to one side of its dot
)

func textWidth(text string) float64 { return characterWidth * float64(utf8.RuneCountInString(text)) }

type box struct{ Left, Top, Right, Bottom float64 }

func (b box) overlaps(other box) bool {
	return b.Left < other.Right && other.Left < b.Right && b.Top < other.Bottom && other.Top < b.Bottom
}

func (b box) contains(other box) bool {
	return b.Left <= other.Left && other.Right <= b.Right && b.Top <= other.Top && other.Bottom <= b.Bottom
}

// A label is the text beside a dot, which is one config on a Pareto plot.
type label struct {
	report.PointLabel
	X, Y   float64
	Colour int
	Leader string // a line from the dot to a label that is not beside it, as the points of an SVG polyline; usually empty
}

func newLabel(text report.PointLabel, d dot, colour int, place box) label {
	l := label{PointLabel: text, X: place.Left, Y: place.Bottom - descent, Colour: colour}
	// The point of the label's box that is nearest to the dot.
	x := min(max(d.Left, place.Left), place.Right)
	y := min(max(d.Top, place.Top), place.Bottom)
	if math.Hypot(x-d.Left, y-d.Top) > 2*dotClearance {
		l.Leader = fmt.Sprintf("%g,%g %g,%g", d.Left, d.Top, x, y)
	}
	return l
}

// maxSparseLabels is the most labels that a plot may have and still count as sparse, so that there is room for leader lines.
const maxSparseLabels = 10

// leaderClearances are the distances from its dot at which a label with a leader line is tried.
var leaderClearances = []float64{20, 35, 50, 65, 80}

// placeLabels puts each label beside its dot, where it covers nothing. Failing that, an essential label (of a config on a Pareto
// front, or at the top of the ranking) goes further away on a sparse plot, or else may cover dots that are not on a front. No label
// covers another label; a label that finds no place is left out.
func placeLabels(p *plot, wanted []report.PointLabel) []label {
	dots := map[*rank.Row]dot{}
	colours := map[*rank.Row]int{}
	var fronts, otherDots []box
	for _, s := range p.Series {
		var front []dot
		for _, d := range s.Dots {
			dots[d.Row] = d
			colours[d.Row] = s.Colour
			if d.Front {
				front = append(front, d)
			} else {
				otherDots = append(otherDots, square(d.Left, d.Top, dotRadius))
			}
		}
		fronts = append(fronts, frontObstacles(front)...)
	}
	everything := slices.Concat(fronts, otherDots)
	var placed []label
	var taken []box
	for _, l := range wanted {
		d := dots[l.Row]
		places := freeOf(taken, placesAround(d, textWidth(l.Text), dotClearance))
		if l.Essential && len(wanted) <= maxSparseLabels {
			for _, clearance := range leaderClearances {
				places = slices.Concat(places, freeOf(taken, placesAround(d, textWidth(l.Text), clearance)))
			}
		}
		best := freeOf(everything, places)
		if len(best) == 0 && l.Essential {
			best = freeOf(fronts, places)
		}
		if len(best) > 0 {
			taken = append(taken, best[0])
			placed = append(placed, newLabel(l, d, colours[l.Row], best[0]))
		}
	}
	return placed
}

// freeOf returns the places that overlap no obstacle.
func freeOf(obstacles, places []box) []box {
	return slices.DeleteFunc(slices.Clone(places), func(b box) bool { return slices.ContainsFunc(obstacles, b.overlaps) })
}

func square(x, y, radius float64) box { return box{x - radius, y - radius, x + radius, y + radius} }

// frontObstacles returns boxes that cover the dots of a Pareto front and the line through them.
func frontObstacles(front []dot) []box {
	const spacing = 5.0
	var boxes []box
	for i, d := range front {
		boxes = append(boxes, square(d.Left, d.Top, dotRadius))
		if i == 0 {
			continue
		}
		dx, dy := front[i-1].Left-d.Left, front[i-1].Top-d.Top
		length := math.Hypot(dx, dy)
		for along := spacing; along < length; along += spacing {
			boxes = append(boxes, square(d.Left+dx*along/length, d.Top+dy*along/length, 0.5))
		}
	}
	return boxes
}

// placesAround lists the boxes, at some distance from a dot, in which its label could go, the best first. Above right comes first,
// as that side of a front is usually empty.
func placesAround(d dot, width, clearance float64) []box {
	right := d.Left + clearance
	centre := min(d.Left-width/2, plotWidth-width-1) // a dot may be near the right edge
	left := d.Left - clearance - width
	above := d.Top - clearance - labelHeight
	level := d.Top - labelHeight/2
	below := d.Top + clearance
	room := box{areaLeft, 0, plotWidth, areaBottom} // right of the y axis and above the x axis
	var places []box
	corners := [][2]float64{
		{right, above + diagonalInset}, {right, level}, {centre, above}, {left, below - diagonalInset},
		{left, level}, {centre, below}, {right, below - diagonalInset}, {left, above + diagonalInset},
	}
	for _, corner := range corners {
		x, y := math.Round(corner[0]), math.Round(corner[1])
		if place := (box{x, y, x + width, y + labelHeight}); room.contains(place) {
			places = append(places, place)
		}
	}
	return places
}
