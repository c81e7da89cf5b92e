package cli

import (
	"strings"

	"sweeptui/results/rank"
	"sweeptui/results/report"
)

// printSlices prints tables of figures by request class, conversation turn or context length.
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

// printSlicesOf prints the tables below a ranking: the rows by request class, and the best row by turn and context length.
func printSlicesOf(t *report.Table, rows []*rank.Row) {
	tables := t.SliceTables(rows)
	printSlices(tables)
	if len(tables) > 0 {
		line("")
	}
}
