package ui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
)

// A NameColumn is the column that says which config or job a row is. Truncated names look alike, so if the names do not fit,
// the column shows a sub-column for each setting instead, as a CI matrix does.
type NameColumn struct {
	columns    []settingColumn // empty if it shows names
	gap        int             // between sub-columns
	shortNames report.ShortNames
	shortWidth int // the width of the longest name, once it is abbreviated

	Title string
	Width int // the width at which nothing is cut
}

// A settingColumn is the sub-column of one setting.
type settingColumn struct {
	report.Setting // its Labels are the values as text, and Width is that of the longest
	title          string
	width          int // as laid out
}

// longestPreferredName is the name length beyond which columns of settings are easier to scan, even if the names fit.
const longestPreferredName = 60

// NewNameColumn shows the names under a title if the longest fits in width. Otherwise it shows the settings, squeezed towards
// width. If the settings need more than maxWidth, it falls back to the names, abbreviated.
func NewNameColumn(title string, labels report.RowLabels, width, maxWidth int) NameColumn {
	byName := NameColumn{shortNames: labels.Short, Title: title, Width: max(labels.NameWidth, len(title))}
	if labels.ShortWidth < labels.NameWidth {
		byName.shortWidth = min(labels.ShortWidth, maxWidth)
	}
	if byName.Width <= min(width, longestPreferredName) || !labels.Settings.TellApart {
		return byName
	}
	width = min(width, byName.Width)
	settings := labels.Settings.Columns
	// Add the other varying settings while there is room: they are not needed to tell rows apart, but may explain the results.
	for _, extra := range labels.Settings.Varying {
		more := slices.DeleteFunc(slices.Clone(labels.Settings.Varying), func(s report.Setting) bool {
			return s.Name != extra.Name && !slices.ContainsFunc(settings, func(shown report.Setting) bool { return shown.Name == s.Name })
		})
		if len(more) > len(settings) && squeeze(more, labels.Short, width).total() <= width {
			settings = more
		}
	}
	const minTitleWidth = 2
	n := squeeze(settings, labels.Short, width)
	n.shortenTitles(maxWidth, minTitleWidth)
	if n.total() > min(maxWidth, byName.Width) {
		return byName
	}
	n.Width = n.total()
	n.Title = n.join(func(c settingColumn) string { return c.title })
	return n
}

// squeeze lays out a column for each setting, and shrinks titles, gaps and values towards width. It stops before they become
// hard to read, so the result may still be wider.
func squeeze(settings []report.Setting, shortNames report.ShortNames, width int) NameColumn {
	n := NameColumn{gap: ColumnGap, shortNames: shortNames}
	for _, setting := range settings {
		name := display.Printable(setting.Name)
		n.columns = append(n.columns, settingColumn{setting, name, max(setting.Width, Width(name))})
	}
	const wordStart = 4 // enough letters to recognise a word
	n.shortenTitles(width, wordStart)
	if n.total() > width {
		n.gap = 1
	}
	n.shortenValues(width)
	return n
}

func (n NameColumn) total() int {
	total := -n.gap
	for _, c := range n.columns {
		total += c.width + n.gap
	}
	return total
}

// shortenTitles abbreviates titles until the columns fit in width, first the title that saves the most cells.
// It aims at the width of a column's values, but at no fewer cells than least.
func (n NameColumn) shortenTitles(width, least int) {
	for n.total() > width {
		var next *settingColumn
		var title string
		saved := 0
		for i := range n.columns {
			c := &n.columns[i]
			short := n.titleWithin(c, max(c.Width, least))
			if gain := c.width - max(c.Width, Width(short)); gain > saved {
				next = c
				title = short
				saved = gain
			}
		}
		if next == nil {
			return
		}
		next.title = title
		next.width -= saved
	}
}

// titleWithin fits a column's title in width. A wide column uses the setting's last word, such as "backend" for
// attention-backend, unless another setting ends in the same word. Other columns use an abbreviation.
func (n NameColumn) titleWithin(c *settingColumn, width int) string {
	const wideColumn = 7 // cells
	name := display.Printable(c.Name)
	if Width(name) <= width {
		return name
	}
	words := report.SettingWords(name)
	if len(words) < 2 {
		return ansi.Truncate(name, width, "")
	}
	last := words[len(words)-1]
	endsAlike := func(other settingColumn) bool { return other.Name != c.Name && strings.HasSuffix(other.Name, last) }
	if width >= wideColumn && Width(last) <= width && !slices.ContainsFunc(n.columns, endsAlike) {
		return last
	}
	return ansi.Truncate(display.Printable(n.shortNames.Setting(c.Name)), width, "")
}

// shortenValues cuts long values until the columns fit in width, but never so far that two look alike.
func (n NameColumn) shortenValues(width int) {
	const minValueWidth = 12
	for i := range n.columns {
		c := &n.columns[i]
		for cut := max(c.width-(n.total()-width), minValueWidth); cut < c.width; cut++ {
			if staysDistinct(c.Labels, cut) {
				c.width = cut
				c.title = n.titleWithin(c, cut)
			}
		}
	}
}

// staysDistinct reports whether the labels all still differ when they are cut to width.
func staysDistinct(labels []string, width int) bool {
	const maxLabels = 100 // comparing more on every redraw would be too slow
	if len(labels) > maxLabels {
		return false
	}
	short := make([]string, len(labels))
	for i, label := range labels {
		short[i] = Shorten(label, width)
	}
	slices.Sort(short)
	return len(slices.Compact(short)) == len(labels)
}

func (n NameColumn) join(text func(settingColumn) string) string {
	cells := make([]string, len(n.columns))
	for i, c := range n.columns {
		cells[i] = Fit(Shorten(text(c), c.width), c.width)
	}
	return strings.Join(cells, strings.Repeat(" ", n.gap))
}

// ShowsSettings reports whether the column shows settings, which must not be cut.
func (n NameColumn) ShowsSettings() bool { return len(n.columns) > 0 }

// Note spells out the abbreviations in the column's titles, and those in long names.
func (n NameColumn) Note() string {
	var abbreviated []report.Setting
	for _, c := range n.columns {
		if c.title == n.shortNames.Setting(c.Name) {
			abbreviated = append(abbreviated, c.Setting)
		}
	}
	return n.shortNames.Note(abbreviated...)
}

// MinWidth is the width that the column needs if names may be truncated to truncatedWidth. Abbreviated names are never truncated.
func (n NameColumn) MinWidth(truncatedWidth int) int {
	if n.ShowsSettings() {
		return n.Width
	}
	return min(n.Width, max(truncatedWidth, n.shortWidth))
}

// Cell names a config or a job within width cells.
func (n NameColumn) Cell(name string, params model.Params, width int) string {
	if !n.ShowsSettings() {
		if n.Width > width { // abbreviate every name if any is too long, so that the rows look consistent
			name = n.shortNames.Shorten(name, params)
		}
		return Shorten(name, width)
	}
	return n.join(func(c settingColumn) string { return report.ValueLabel(params.Get(c.Name)) })
}
