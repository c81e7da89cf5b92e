package ranking

import (
	"github.com/charmbracelet/x/ansi"

	"sweeptui/results/report"
	"sweeptui/tui/ui"
)

// breakdownTables returns tables of the selected config's figures by request class, conversation turn and context length, each after an empty line.
func (d detail) breakdownTables(width int) (lines []string) {
	for _, t := range report.BreakdownTables(d.row.Config.Breakdown) {
		var columns ui.Table
		for i, title := range t.Titles {
			// The first t.Names columns hold labels. A narrow table drops figures from the right, but keeps the first.
			column := ui.Column{Title: title, Min: ansi.StringWidth(title), Right: i >= t.NameColumns, DropPriority: max(i-t.NameColumns-1, 0)}
			for _, row := range t.Rows {
				column.Min = max(column.Min, ansi.StringWidth(row[i]))
			}
			columns = append(columns, column)
		}
		columns = columns.Fit(width)
		lines = append(lines, "", columns.Header())
		for _, row := range t.Rows {
			lines = append(lines, columns.Row(row...))
		}
	}
	return lines
}
