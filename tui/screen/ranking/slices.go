package ranking

import (
	"github.com/charmbracelet/x/ansi"

	"sweeptui/results/report"
	"sweeptui/tui/ui"
)

// slices returns tables of the row's figures by request class, conversation turn and context length, each after an empty line.
func (d detail) slices(width int) (lines []string) {
	for _, t := range report.SliceTables(d.row.Config.Breakdown) {
		var columns ui.Table
		for i, title := range t.Titles {
			column := ui.Column{Title: title, Min: ansi.StringWidth(title), Right: i >= t.Names, Drop: max(i-t.Names-1, 0)}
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
