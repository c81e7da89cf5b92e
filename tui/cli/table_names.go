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

// fitNames makes room in a table that is too wide for the output. A name such as tp4_mns32 is replaced by its settings' values, lined
// up under the titles TP and MNS. If those do not fit either, the names are abbreviated. rowLabels supplies the settings and the
// abbreviations. It is slow, and so is called only for a table that is too wide.
func (t *table) fitNames(rowLabels func() report.RowLabels) shortening {
	if t.leastWidth(usualGap) <= outputWidth() {
		return shortening{}
	}
	namesColumn := slices.IndexFunc(t.columns, func(c column) bool { return c.holdsNames })
	namesWidth := t.columnWidths()[namesColumn]
	// The other columns want room for all but the optional ones, and need it for those that cannot be left out.
	wantedByOthers := t.widthWithoutOptional() - namesWidth
	neededByOthers := t.leastWidth(tightGap) - namesWidth
	labels := rowLabels()
	names := layOutNames(labels, outputWidth()-wantedByOthers, outputWidth()-neededByOthers)
	if names.ShowsSettings() {
		t.columns[namesColumn].title = strings.ToUpper(names.Title)
	}
	for i, row := range t.rows {
		last := len(row) - 1
		if t.columns[last].holdsProse { // a note may mention names
			row[last] = labels.Short.ShortenText(row[last])
		}
		if names.ShowsSettings() {
			row[namesColumn] = names.Cell(row[namesColumn], t.params[i], names.Width)
		} else {
			row[namesColumn] = labels.Short.ShortenIfLong(row[namesColumn])
		}
	}
	return shortening{labels.Short, names.Note()}
}

// layOutNames tries to show every setting that varies in place of the names, within width if it can. If those need more than maxWidth,
// it shows the settings that tell the rows apart (Settings.Columns), and as many others as fit.
func layOutNames(labels report.RowLabels, width, maxWidth int) ui.NameColumn {
	withAllSettings := labels
	withAllSettings.Settings.Columns = labels.Settings.Varying
	if names := ui.NewNameColumn("", withAllSettings, width, maxWidth); names.ShowsSettings() {
		return names
	}
	return ui.NewNameColumn("", labels, maxWidth, math.MaxInt)
}
