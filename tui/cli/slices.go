package cli

import (
	"strings"

	"sweeptui/results/rank"
	"sweeptui/results/report"
)

func printSlices(tables []report.SliceTable) {
	for _, t := range tables {
		var columns []column
		for i, title := range t.Titles {
			columns = append(columns, column{title: strings.ToUpper(title), right: i >= t.Names, optional: i > t.Names+2})
		}
		out := newTable(columns...)
		for _, row := range t.Rows {
			out.add(row...)
		}
		line("")
		if t.Caption != "" {
			paragraph(t.Caption)
		}
		out.print()
	}
}

// printSlicesOf follows a ranking with each row's classes, and with the turns of its best.
func printSlicesOf(t *report.Table, rows []*rank.Row) {
	tables := t.SliceTables(rows)
	printSlices(tables)
	if len(tables) > 0 {
		line("")
	}
}
