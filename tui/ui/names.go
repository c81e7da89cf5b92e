package ui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
)

// Names is the column that says which config or job a row is. Names that are cut short look alike, so where
// they do not fit it has the values of the settings instead, as a CI matrix does.
type Names struct {
	columns []settingColumn // empty if it shows names
	gap     int
	short   int // the width of the longest name, once it is abbreviated

	Title string
	Width int // the width at which nothing is cut
}

type settingColumn struct {
	report.Setting
	title string
	width int
}

// longestListed is the longest name that is easier to find in a list than its settings are.
const longestListed = 60

// NewNames shows the names under a title if the longest fits in width. Otherwise it shows the settings, squeezed towards
// width. If the settings need more than maxWidth, it falls back to the names, abbreviated.
func NewNames(title string, list report.Identities, width, maxWidth int) Names {
	byName := Names{Title: title, Width: max(list.NameWidth, len(title))}
	if list.ShortWidth < list.NameWidth {
		byName.short = min(list.ShortWidth, maxWidth)
	}
	if byName.Width <= min(width, longestListed) || !list.Settings.TellApart {
		return byName
	}
	width = min(width, byName.Width)
	settings := list.Settings.Columns
	// Add the other varying settings while there is room: they are not needed to tell rows apart, but may explain the results.
	for _, extra := range list.Settings.Varying {
		more := slices.DeleteFunc(slices.Clone(list.Settings.Varying), func(s report.Setting) bool {
			return s.Name != extra.Name && !slices.ContainsFunc(settings, func(shown report.Setting) bool { return shown.Name == s.Name })
		})
		if len(more) > len(settings) && squeeze(more, width).total() <= width {
			settings = more
		}
	}
	const leastTitle = 2
	n := squeeze(settings, width)
	n.shortenTitles(maxWidth, leastTitle)
	if n.total() > min(maxWidth, byName.Width) {
		return byName
	}
	n.Width = n.total()
	n.Title = n.join(func(c settingColumn) string { return c.title })
	return n
}

// squeeze lays settings out as near to width as leaves them easy to read.
func squeeze(settings []report.Setting, width int) Names {
	n := Names{gap: ColumnGap}
	for _, setting := range settings {
		name := display.Printable(setting.Name)
		n.columns = append(n.columns, settingColumn{setting, name, max(setting.Width, Width(name))})
	}
	const wordStart = 4
	n.shortenTitles(width, wordStart)
	if n.total() > width {
		n.gap = 1
	}
	n.shortenValues(width)
	return n
}

func (n Names) total() int {
	total := -n.gap
	for _, c := range n.columns {
		total += c.width + n.gap
	}
	return total
}

// shortenTitles abbreviates titles, the most wasteful first, until the columns fit in width.
func (n Names) shortenTitles(width, least int) {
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

// titleWithin fits a column's title in width. Over wide values it is the last word, as in backend for attention-backend, unless
// another setting ends in that too. Otherwise it is an abbreviation.
func (n Names) titleWithin(c *settingColumn, width int) string {
	const wideValues = 7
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
	if width >= wideValues && Width(last) <= width && !slices.ContainsFunc(n.columns, endsAlike) {
		return last
	}
	return ansi.Truncate(report.Abbreviation(name), width, "")
}

// shortenValues cuts long values until the columns fit in width, but never so far that two look alike.
func (n Names) shortenValues(width int) {
	const leastValue = 12
	for i := range n.columns {
		c := &n.columns[i]
		for cut := max(c.width-(n.total()-width), leastValue); cut < c.width; cut++ {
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

func (n Names) join(text func(settingColumn) string) string {
	cells := make([]string, len(n.columns))
	for i, c := range n.columns {
		cells[i] = Fit(Shorten(text(c), c.width), c.width)
	}
	return strings.Join(cells, strings.Repeat(" ", n.gap))
}

// BySettings reports whether the column shows settings, which must not be cut.
func (n Names) BySettings() bool { return len(n.columns) > 0 }

// Least is the width that the column needs, if a name may be cut to so many cells. One that can be abbreviated is not cut as well.
func (n Names) Least(cut int) int {
	if n.BySettings() {
		return n.Width
	}
	return min(n.Width, max(cut, n.short))
}

// Cell names a config or a job within width cells.
func (n Names) Cell(name string, params model.Params, width int) string {
	if !n.BySettings() {
		if n.Width > width { // all alike, and not only those that do not fit
			name = report.ShortName(name, params)
		}
		return Shorten(name, width)
	}
	return n.join(func(c settingColumn) string { return report.ValueLabel(params.Get(c.Name)) })
}
