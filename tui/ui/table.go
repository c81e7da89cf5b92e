package ui

import (
	"slices"
	"strings"
)

// ColumnGap is the space between two columns.
const ColumnGap = 2

// A Column takes between Min and Max cells. One with a Min of 0 is never shown.
type Column struct {
	Title        string
	Min, Max     int
	Right        bool // right-aligned
	Tight        bool // only one space comes before it
	DropPriority int  // when room is short, the column with the highest value is dropped first; 0 means never
	Width        int  // set by Fit; 0 if the column was dropped
}

// gap is the space before the column.
func (c Column) gap() int {
	if c.Tight {
		return 1
	}
	return ColumnGap
}

// A Table lays out rows of cells in columns.
type Table []Column

// Fit drops the columns that do not fit, and shares out the spare room from the left.
func (t Table) Fit(width int) Table {
	t = slices.Clone(t)
	room := width + ColumnGap // each column is charged a gap, but the first needs none
	for i := range t {
		t[i].Width = t[i].Min
		if t[i].Min > 0 {
			room -= t[i].Min + t[i].gap()
		}
	}
	for room < 0 {
		column := t.nextToDrop()
		if column == nil {
			break
		}
		room += column.Width + column.gap()
		column.Width = 0
	}
	for i := range t {
		extra := min(t[i].Max-t[i].Width, room)
		if t[i].Width > 0 && extra > 0 {
			t[i].Width += extra
			room -= extra
		}
	}
	return t
}

// SpareWidth is the width left for one more column, if only the columns whose DropPriority is at most maxPriority are shown.
func (t Table) SpareWidth(width, maxPriority int) int {
	for _, column := range t {
		if column.Min > 0 && column.DropPriority <= maxPriority {
			width -= column.Min + column.gap()
		}
	}
	return width
}

func (t Table) nextToDrop() (next *Column) {
	for i := range t {
		if t[i].Width > 0 && t[i].DropPriority > 0 && (next == nil || t[i].DropPriority > next.DropPriority) {
			next = &t[i]
		}
	}
	return next
}

// Row lays out one cell for each column. If there are fewer cells than columns, the last cell runs on to the end of the line.
func (t Table) Row(cells ...string) string {
	var line strings.Builder
	for i, cell := range cells {
		runsOn := i == len(cells)-1 && len(cells) < len(t)
		if t[i].Width == 0 && !runsOn {
			continue
		}
		if line.Len() > 0 {
			line.WriteString(strings.Repeat(" ", t[i].gap()))
		}
		if runsOn {
			line.WriteString(cell)
			continue
		}
		if t[i].Right {
			cell = strings.Repeat(" ", max(t[i].Width-Width(cell), 0)) + cell
		}
		line.WriteString(Fit(cell, t[i].Width))
	}
	return line.String()
}

// Header is the row of titles.
func (t Table) Header() string {
	titles := make([]string, len(t))
	for i, column := range t {
		titles[i] = column.Title
	}
	return Faint.Render(t.Row(titles...))
}
