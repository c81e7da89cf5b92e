package ranktable

import (
	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// longestTitle is where a setting's name is cut, if its values are shorter.
const longestTitle = 12

// Names is the column that says which config a row is. Names that are cut short look alike, so where
// they do not fit it has the values of the settings instead, as a CI matrix does.
type Names struct {
	settings []report.Setting // empty if it shows names
	columns  ui.Table

	Title string
	Width int // that shows all in full
}

// NewNames shows names if they fit in width, and otherwise settings if those fit in most.
func NewNames(a *source.Analysis, width, most int) Names {
	names := Names{Title: "config", Width: max(a.NameWidth, len("config"))}
	if names.Width <= width || !a.Settings.TellApart {
		return names
	}
	var columns ui.Table
	total := -ui.ColumnGap
	for _, setting := range a.Settings.Columns {
		size := max(setting.Width, min(ui.Width(setting.Name), longestTitle))
		columns = append(columns, ui.Column{Title: ui.Shorten(setting.Name, size), Min: size})
		total += size + ui.ColumnGap
	}
	if total > min(most, names.Width) {
		return names
	}
	columns = columns.Fit(total)
	return Names{settings: a.Settings.Columns, columns: columns, Title: columns.Header(), Width: total}
}

// BySettings reports whether the column shows settings, which must not be cut.
func (n Names) BySettings() bool { return len(n.settings) > 0 }

// Cell names a row within width cells.
func (n Names) Cell(row *rank.Row, width int) string {
	if !n.BySettings() {
		return ui.Shorten(row.Config.Name, width)
	}
	cells := make([]string, len(n.settings))
	for i, setting := range n.settings {
		cells[i] = model.Printable(setting.Cell(row))
	}
	return n.columns.Row(cells...)
}
