package cli

import (
	"strings"

	"sweeptui/results/rank"
	"sweeptui/results/report"
)

// printBreakdowns prints tables of a config's figures by request class, by conversation turn or by context length.
func printBreakdowns(tables []report.BreakdownTable) {
	for _, t := range tables {
		var columns []column
		for i, title := range t.Titles {
			// The first t.Names columns name the class, turn or length. Of the figures after them, all but three may be dropped for room.
			columns = append(columns, column{title: strings.ToUpper(title), right: i >= t.NameColumns, optional: i > t.NameColumns+2})
		}
		out := newTable(columns...)
		for _, row := range t.Rows {
			out.add(row...)
		}
		line("")
		if t.Caption != "" {
			printParagraph(t.Caption)
		}
		out.print()
	}
}

// printRankingBreakdowns prints the tables below a ranking: each ranked config by class, and the best config by turn and context
// length.
func printRankingBreakdowns(t *report.Table, rows []*rank.Row) {
	tables := t.BreakdownTables(rows)
	printBreakdowns(tables)
	if len(tables) > 0 {
		line("")
	}
}
