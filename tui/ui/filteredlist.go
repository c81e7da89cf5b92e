package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// A FilteredList is a screen's list of items, with its filter and its cursor.
type FilteredList[T any] struct {
	Filter Filter
	Cursor Cursor
	All    []T
	Shown  []T // the items that the filter lets through

	texts func(T) []string
}

// NewFilteredList returns an empty list. The filter looks for its words in an item's texts.
func NewFilteredList[T any](texts func(T) []string) FilteredList[T] {
	return FilteredList[T]{texts: texts}
}

// Set replaces the items, and puts the cursor on the first.
func (l *FilteredList[T]) Set(items []T) {
	l.All = items
	l.Cursor.At = 0
	l.applyFilter()
}

func (l *FilteredList[T]) applyFilter() {
	l.Shown = slices.DeleteFunc(slices.Clone(l.All), func(item T) bool { return !l.Filter.Matches(l.texts(item)...) })
}

// Update handles a Filter, Move or Select, and ignores other messages.
func (l *FilteredList[T]) Update(msg tea.Msg) {
	switch msg := msg.(type) {
	case Filter:
		l.Filter = msg
		l.applyFilter()
	case Move:
		l.Cursor.Move(msg.Rows, len(l.Shown))
	case Select:
		l.Cursor.At = msg.Row
	}
}

// Scroll keeps the cursor within the list, and in view in r.
func (l *FilteredList[T]) Scroll(r Rect) { l.Cursor.Scroll(len(l.Shown), r.H) }

// Selected returns the item under the cursor, or the zero value if none is shown.
func (l *FilteredList[T]) Selected() (item T) {
	if l.Cursor.At < len(l.Shown) {
		return l.Shown[l.Cursor.At]
	}
	return item
}

// Draw draws a line for each item that is in view in r.
func (l *FilteredList[T]) Draw(f *Frame, r Rect, line func(T) string) {
	f.List(r, l.Cursor, len(l.Shown), func(i int) string { return line(l.Shown[i]) })
}

// WhyEmpty says why nothing is shown: ifNone if there are no items, and otherwise that the filter lets no such noun through.
func (l *FilteredList[T]) WhyEmpty(noun, ifNone string) string {
	if len(l.All) == 0 {
		return ifNone
	}
	return NoMatch(noun)
}
