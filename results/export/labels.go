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

// A segment is a straight line.
type segment struct{ x1, y1, x2, y2 float64 }

// obstacles returns small boxes along the segment, less its ends.
func (s segment) obstacles() (boxes []box) {
	const spacing = 5.0
	dx, dy := s.x2-s.x1, s.y2-s.y1
	length := math.Hypot(dx, dy)
	for along := spacing; along < length; along += spacing {
		boxes = append(boxes, square(s.x1+dx*along/length, s.y1+dy*along/length, 0.5))
	}
	return boxes
}

// leaderTo returns the line from a dot to the nearest point of a label's place. ok is false if the place is beside the dot, and needs none.
func leaderTo(place box, d dot) (leader segment, ok bool) {
	x := min(max(d.Left, place.Left), place.Right)
	y := min(max(d.Top, place.Top), place.Bottom)
	return segment{d.Left, d.Top, x, y}, math.Hypot(x-d.Left, y-d.Top) > 2*dotClearance
}

// distantPlaces lists the places for a label that need a leader line, the nearest first.
func distantPlaces(d dot, width float64) (places []box) {
	const nearest, furthest, step = 20.0, 110.0, 15.0
	for clearance := nearest; clearance <= furthest; clearance += step {
		places = append(places, placesAround(d, width, clearance)...)
	}
	return places
}

// reachable returns the places that a leader line from a dot reaches without crossing a label.
func reachable(places []box, d dot, labels []box) []box {
	return slices.DeleteFunc(slices.Clone(places), func(place box) bool {
		leader, _ := leaderTo(place, d)
		path := leader.obstacles()
		return len(freeOf(labels, path)) < len(path)
	})
}

// maxSparseLabels is the most labels that a plot may have and still count as sparse, so that there is room for leader lines.
const maxSparseLabels = 10

// placeLabels puts each label beside its dot, where it covers nothing. Failing that, an essential label (of a config on a Pareto
// front, or at the top of the ranking) goes further away on a sparse plot, or else may cover leader lines and dots that are not on
// a front. No label covers another label; a label that finds no place is left out.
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
	frontsAndDots := slices.Concat(fronts, otherDots)
	var placed []label
	var labelBoxes, leaders []box
	for _, l := range wanted {
		d := dots[l.Row]
		places := placesAround(d, textWidth(l.Text), dotClearance)
		if l.Essential && len(wanted) <= maxSparseLabels {
			places = append(places, distantPlaces(d, textWidth(l.Text))...)
		}
		places = freeOf(labelBoxes, places)
		best := reachable(places, d, labelBoxes)
		best = freeOf(leaders, best)
		best = freeOf(frontsAndDots, best)
		if len(best) == 0 && l.Essential {
			best = freeOf(fronts, places)
		}
		if len(best) == 0 {
			continue
		}
		next := label{PointLabel: l, X: best[0].Left, Y: best[0].Bottom - descent, Colour: colours[l.Row]}
		if leader, ok := leaderTo(best[0], d); ok {
			next.Leader = fmt.Sprintf("%g,%g %g,%g", leader.x1, leader.y1, leader.x2, leader.y2)
			leaders = append(leaders, leader.obstacles()...)
		}
		labelBoxes = append(labelBoxes, best[0])
		placed = append(placed, next)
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
	var boxes []box
	for i, d := range front {
		boxes = append(boxes, square(d.Left, d.Top, dotRadius))
		if i > 0 {
			boxes = append(boxes, segment{d.Left, d.Top, front[i-1].Left, front[i-1].Top}.obstacles()...)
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
