package cli

import (
	"math"
	"slices"
	"strings"

	"sweeptui/results/report"
	"sweeptui/tui/ui"
)

// A shortening says how the names in a table were shortened. The zero value stands for a table that has them in full.
type shortening struct {
	report.ShortNames        // abbreviates long names in the sentences that go with the table
	legend            string // spells out the abbreviations
}

// fitNames makes room in a table that is too wide for the output. As on the screens, the names give way to a column for each setting,
// or else are abbreviated. identify is called only then, as it takes a pass over every setting.
func (t *table) fitNames(rowLabels func() report.RowLabels) shortening {
	if t.leastWidth(usualGap) <= outputWidth() {
		return shortening{}
	}
	at := slices.IndexFunc(t.columns, func(c column) bool { return c.holdsNames })
	room := outputWidth() + t.columnWidths()[at] // from which the table's width, names included, is taken
	labels := rowLabels()
	names := settingColumns(labels, room-t.widthWithoutOptional(), room-t.leastWidth(tightGap))
	if names.ShowsSettings() {
		t.columns[at].title = strings.ToUpper(names.Title)
	}
	for i, row := range t.rows {
		if last := len(row) - 1; t.columns[last].holdsProse {
			row[last] = labels.Short.ShortenText(row[last])
		}
		if names.ShowsSettings() {
			row[at] = names.Cell(row[at], t.params[i], names.Width)
		} else {
			row[at] = labels.Short.ShortenIfLong(row[at])
		}
	}
	return shortening{labels.Short, names.Note()}
}

// settingColumns shows every setting that varies, as an export does, squeezed towards width. If they need more than maxWidth, it
// shows those that tell the rows apart, and as many others as fit.
func settingColumns(labels report.RowLabels, width, maxWidth int) ui.NameColumn {
	all := labels
	all.Settings.Columns = labels.Settings.Varying
	if names := ui.NewNameColumn("", all, width, maxWidth); names.ShowsSettings() {
		return names
	}
	return ui.NewNameColumn("", labels, maxWidth, math.MaxInt)
}
