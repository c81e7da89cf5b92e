package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
)

const (
	usualGap   = 2 // between columns
	tightGap   = 1 // if the table does not fit otherwise
	noteIndent = "     "
)

// A table is printed in aligned columns. A column in which every cell is empty is left out.
type table struct {
	columns []column
	rows    [][]string
	params  []model.Params // of each row's config or job, if the table has a column of names
}

type column struct {
	title      string
	right      bool // aligned to the right, as figures are
	holdsNames bool // it has the names of configs or jobs, which fitNames may shorten

	// optional columns are left out, from the last to the first, until the table fits.
	optional bool
	// droppedLast columns are left out likewise, but only after all optional ones.
	droppedLast bool
	// holdsProse is for a last column of notes. If that does not fit, each cell goes on lines of its own below its row.
	holdsProse bool
}

func leftColumn(title string) column  { return column{title: title} }
func rightColumn(title string) column { return column{title: title, right: true} }
func nameColumn(title string) column  { return column{title: title, holdsNames: true} }
func noteColumn(title string) column  { return column{title: title, holdsProse: true} }

func newTable(columns ...column) *table { return &table{columns: columns} }

// add takes a cell for each column.
func (t *table) add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = display.Printable(cell)
	}
	t.rows = append(t.rows, row)
}

// addNamed adds the row of a config or job. params are its settings, which fitNames may show in place of a long name.
func (t *table) addNamed(params model.Params, cells ...string) {
	t.add(cells...)
	t.params = append(t.params, params)
}

// columnWidths gives the width of each column, and 0 for an empty one.
func (t *table) columnWidths() []int {
	widths := make([]int, len(t.columns))
	for i, c := range t.columns {
		for _, row := range t.rows {
			widths[i] = max(widths[i], cellWidth(row[i]))
		}
		if widths[i] > 0 {
			widths[i] = max(widths[i], cellWidth(c.title))
		}
	}
	return widths
}

// cellWidth is a cell's width on a terminal. Plain ASCII skips the search for grapheme clusters, which is most of the cost of a long
// table.
func cellWidth(cell string) int {
	if strings.ContainsFunc(cell, func(r rune) bool { return r < ' ' || r > '~' }) {
		return ansi.StringWidth(cell)
	}
	return len(cell)
}

func totalWidth(widths []int, gap int) int {
	total := -gap
	for _, width := range widths {
		if width > 0 {
			total += width + gap
		}
	}
	return total
}

// widthWithout is the table's width if some columns are left out.
func (t *table) widthWithout(leftOut func(column) bool, gap int) int {
	widths := t.columnWidths()
	for i, c := range t.columns {
		if leftOut(c) {
			widths[i] = 0
		}
	}
	return totalWidth(widths, gap)
}

// widthWithoutOptional is the table's width without its optional columns and its note.
func (t *table) widthWithoutOptional() int {
	return t.widthWithout(func(c column) bool { return c.optional || c.holdsProse }, usualGap)
}

// leastWidth is the table's width with only the columns that cannot be left out or moved.
func (t *table) leastWidth(gap int) int {
	return t.widthWithout(func(c column) bool { return c.optional || c.droppedLast || c.holdsProse }, gap)
}

// fit gives the width of each column on a line that is room characters wide, and 0 for one that has no place on it.
func (t *table) fit(room int) []int {
	widths := t.columnWidths()
	for i := len(widths) - 1; i >= 0 && totalWidth(widths, usualGap) > room; i-- {
		if t.columns[i].optional || t.columns[i].holdsProse {
			widths[i] = 0
		}
	}
	for i := len(widths) - 1; i >= 0 && totalWidth(widths, usualGap) > room; i-- {
		if t.columns[i].droppedLast {
			widths[i] = 0
		}
	}
	return widths
}

func (t *table) print() { t.write(&stdout, outputWidth()) }

func (t *table) write(w io.Writer, room int) {
	out := bufio.NewWriter(w)
	defer out.Flush()
	widths := t.fit(room)
	gap := usualGap
	if totalWidth(widths, usualGap) > room && totalWidth(widths, tightGap) <= room {
		gap = tightGap
	}
	titles := make([]string, len(t.columns))
	for i, c := range t.columns {
		titles[i] = display.Printable(c.title)
	}
	fmt.Fprintln(out, t.line(titles, widths, gap))
	last := len(t.columns) - 1
	notesBelow := t.columns[last].holdsProse && widths[last] == 0
	for _, row := range t.rows {
		fmt.Fprintln(out, t.line(row, widths, gap))
		if notesBelow {
			for _, text := range report.Wrap(row[last], room-len(noteIndent)) {
				fmt.Fprintln(out, noteIndent+text)
			}
		}
	}
}

func (t *table) line(cells []string, widths []int, gap int) string {
	var text strings.Builder
	text.Grow(totalWidth(widths, gap) + gap)
	for i, cell := range cells {
		if widths[i] == 0 {
			continue
		}
		padding := strings.Repeat(" ", widths[i]-cellWidth(cell))
		if t.columns[i].right {
			text.WriteString(padding)
			text.WriteString(cell)
		} else {
			text.WriteString(cell)
			text.WriteString(padding)
		}
		text.WriteString(strings.Repeat(" ", gap))
	}
	return strings.TrimRight(text.String(), " ")
}
