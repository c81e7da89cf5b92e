package ui

import (
	"slices"
	"strings"

	"sweeptui/model/display"
)

// A Cursor is the selected row of a list, and the first row in view.
type Cursor struct{ At, Top int }

// Move moves the cursor by some rows, within a list whose length is rows.
func (c *Cursor) Move(by, rows int) { c.At = max(min(c.At+by, rows-1), 0) }

// Window returns the range of rows to draw. It starts at Top, unless it must scroll to keep the cursor and its neighbours in view.
func (c Cursor) Window(rows, height int) (from, to int) {
	height = max(height, 0)
	neighbours := min(2, max(height-1, 0)/2)
	from = max(min(c.Top, c.At-neighbours), c.At+neighbours-height+1)
	from = max(min(from, rows-height), 0)
	return from, min(from+height, rows)
}

// Scroll keeps the cursor within the list, and remembers the window, so that the next move starts from there.
func (c *Cursor) Scroll(rows, height int) {
	c.Move(0, rows)
	c.Top, _ = c.Window(rows, height)
}

// List draws the rows around a cursor, and a scrollbar. A click on a row gives Select.
func (f *Frame) List(r Rect, cursor Cursor, rows int, line func(row int) string) {
	from, to := cursor.Window(rows, r.H)
	for i := from; i < to; i++ {
		f.Item(r.Row(i-from), line(i), i == cursor.At, Select{Row: i})
	}
	f.Scrollbar(r, from, rows)
}

// A Filter is words that narrow a list down.
type Filter string

// Key returns the / key, which opens a prompt that sends the screen a new Filter as the user types. what describes the rows that match.
func (f Filter) Key(what string) Key {
	return NewKey("/", "show only "+what, Prompt{Label: "/", Example: what, Text: string(f), Filters: true}).WithHint("filter")
}

// ClearKeys returns the key that clears the filter, or none if there is no filter.
func (f Filter) ClearKeys() []Key {
	if f == "" {
		return nil
	}
	return []Key{NewKey("esc", "clear the filter", Filter("")).WithHint("clear")}
}

// NoMatch stands in for a list of which the filter lets nothing through. noun says what the list is of, such as "job".
func NoMatch(noun string) string { return "No " + noun + " matches. Press esc to clear the filter." }

// Matches reports whether each word is in one of the texts, in any letter case.
func (f Filter) Matches(texts ...string) bool {
	for word := range strings.FieldsSeq(strings.ToLower(string(f))) {
		hasWord := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
		if !slices.ContainsFunc(texts, hasWord) {
			return false
		}
	}
	return true
}

// Label shows the filter in a pane's title. It is empty if there is none.
func (f Filter) Label() string {
	if f == "" {
		return ""
	}
	return "/" + display.Printable(string(f))
}

// Mark is the cell that shows whether the user has marked a row, to act on several at once.
func Mark(marked bool) string {
	if marked {
		return Special.Bold().Render("*")
	}
	return " "
}
