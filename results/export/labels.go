package export

import (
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
	placedText
	Colour int
}

// maxSparseLabels is the most labels that a plot may have and still count as sparse, which allows looser placement.
const maxSparseLabels = 10

// placeLabels puts each label beside its dot, where it covers nothing. Failing that, an essential label (of a config on a Pareto
// front, or at the top of the ranking) may cover dots that are not on a front and, on a sparse plot, the fronts too. No label covers
// another label; a label that finds no place is left out.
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
		places := freeOf(taken, placesAround(dots[l.Row], textWidth(l.Text), len(wanted) <= maxSparseLabels))
		best := freeOf(everything, places)
		if len(best) == 0 && l.Essential {
			best = freeOf(fronts, places)
		}
		if len(best) == 0 && l.Essential && len(wanted) <= maxSparseLabels {
			best = places
		}
		if len(best) > 0 {
			taken = append(taken, best[0])
			placed = append(placed, label{placedText{l.Text, best[0].Left, best[0].Bottom - descent}, colours[l.Row]})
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

// placesAround lists the boxes in which a dot's label could go, the best first. Above right comes first, as that side of a front is
// usually empty. On a sparse plot a label may also go further away, since its dot is still obvious.
func placesAround(d dot, width float64, sparse bool) []box {
	right := d.Left + dotClearance
	centre := d.Left - width/2
	inside := min(centre, plotWidth-width-1) // for a dot near the right edge
	left := d.Left - dotClearance - width
	above := d.Top - dotClearance - labelHeight
	level := d.Top - labelHeight/2
	below := d.Top + dotClearance
	room := box{areaLeft, 0, plotWidth, areaBottom} // right of the y axis and above the x axis
	var places []box
	corners := [][2]float64{
		{right, above + diagonalInset}, {right, level}, {centre, above}, {left, below - diagonalInset},
		{left, level}, {centre, below}, {right, below - diagonalInset}, {left, above + diagonalInset},
	}
	if sparse {
		corners = append(corners, [2]float64{inside, below + labelHeight}, [2]float64{inside, below + 2*labelHeight})
	}
	for _, corner := range corners {
		x, y := math.Round(corner[0]), math.Round(corner[1])
		if place := (box{x, y, x + width, y + labelHeight}); room.contains(place) {
			places = append(places, place)
		}
	}
	return places
}
