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

	dotRadius    = 5.0
	dotClearance = 7.0
)

func textWidth(text string) float64 { return characterWidth * float64(utf8.RuneCountInString(text)) }

type box struct{ Left, Top, Right, Bottom float64 }

func (b box) overlaps(other box) bool {
	return b.Left < other.Right && other.Left < b.Right && b.Top < other.Bottom && other.Top < b.Bottom
}

func (b box) holds(other box) bool {
	return b.Left <= other.Left && other.Right <= b.Right && b.Top <= other.Top && other.Bottom <= b.Bottom
}

// A label is the text beside a dot.
type label struct {
	placedText
	Colour int
}

// placeLabels puts each label beside its dot, where it covers no front and no earlier label.
// Only an essential label may cover other dots, if it must. A label that finds no place is left out.
func placeLabels(p *plot, wanted []report.PointLabel) []label {
	dots := map[*rank.Row]dot{}
	colours := map[*rank.Row]int{}
	var taken, otherDots []box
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
		taken = append(taken, covered(front)...)
	}
	room := box{areaLeft, 0, plotWidth, areaBottom}
	var placed []label
	for _, l := range wanted {
		places := slices.DeleteFunc(placesAround(dots[l.Row], textWidth(l.Text)), func(b box) bool {
			return !room.holds(b) || slices.ContainsFunc(taken, b.overlaps)
		})
		if len(places) == 0 {
			continue
		}
		free := slices.IndexFunc(places, func(b box) bool { return !slices.ContainsFunc(otherDots, b.overlaps) })
		if free < 0 && !l.Essential {
			continue
		}
		place := places[max(free, 0)]
		taken = append(taken, place)
		placed = append(placed, label{placedText{l.Text, place.Left, place.Bottom - 3}, colours[l.Row]})
	}
	return placed
}

func square(x, y, radius float64) box { return box{x - radius, y - radius, x + radius, y + radius} }

// covered returns boxes that follow the dots of a front and the line through them.
func covered(front []dot) []box {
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

// placesAround starts above and to the right, which is outside the usual front.
func placesAround(d dot, width float64) []box {
	right := d.Left + dotClearance
	centre := d.Left - width/2
	left := d.Left - dotClearance - width
	above := d.Top - dotClearance - labelHeight
	level := d.Top - labelHeight/2
	below := d.Top + dotClearance
	var places []box
	for _, corner := range [][2]float64{
		{right, above + 3}, {right, level}, {centre, above}, {left, below - 3}, {left, level}, {centre, below}, {right, below - 3}, {left, above + 3},
	} {
		x, y := math.Round(corner[0]), math.Round(corner[1])
		places = append(places, box{x, y, x + width, y + labelHeight})
	}
	return places
}
