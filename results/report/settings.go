package report

import (
	"slices"
	"unicode/utf8"

	"sweeptui/results/grid"
	"sweeptui/results/rank"
)

// Settings are the columns that can stand in the place of configs' names, as in a CI matrix.
type Settings struct {
	Columns []Setting

	// TellApart says that no two rows have the same values. If it is false, a view has to show names.
	TellApart bool
}

// A Setting is a column of a setting's values.
type Setting struct {
	Name  string
	Width int // of the longest value, in characters
}

// Cell writes a row's value.
func (s Setting) Cell(row *rank.Row) string { return ValueLabel(row.Config.Params.Get(s.Name)) }

// Settings returns a column for each setting that varies, leaving out those that tell no more rows apart.
func (t *Table) Settings() Settings { return t.settings() }

func (t *Table) findSettings() Settings { return settingsOf(t.axes(), len(t.Rows)) }

func settingsOf(axes []grid.Axis, rows int) Settings {
	var settings Settings
	// Rows are in the same class as long as the columns so far cannot tell them apart.
	classOf := make([]int, rows)
	classes := 1
	for _, axis := range axes {
		if axis.Follows != "" {
			continue
		}
		refined := refine(classOf, axis)
		if refined > classes {
			settings.Columns = append(settings.Columns, newSetting(axis))
		}
		classes = refined
	}
	settings.TellApart = classes == rows && len(settings.Columns) > 0
	return settings
}

// refine splits the classes by the values of an axis, and returns how many there now are.
func refine(classOf []int, axis grid.Axis) int {
	numbers := map[int]int{}
	for row, class := range classOf {
		key := class*len(axis.Values) + axis.Index[row]
		number, seen := numbers[key]
		if !seen {
			number = len(numbers)
			numbers[key] = number
		}
		classOf[row] = number
	}
	return len(numbers)
}

func newSetting(axis grid.Axis) Setting {
	s := Setting{Name: axis.Name}
	for _, v := range axis.Values {
		s.Width = max(s.Width, utf8.RuneCountInString(ValueLabel(v)))
	}
	return s
}

// Axes names the settings that vary. First come the two with the most values, in their author's
// order, and last those that only follow another, as a rate that is computed from tp does.
func (t *Table) Axes() []string {
	var free, following []grid.Axis
	for _, axis := range t.axes() {
		if axis.Follows == "" {
			free = append(free, axis)
		} else {
			following = append(following, axis)
		}
	}
	slices.SortStableFunc(free, func(a, b grid.Axis) int { return len(b.Values) - len(a.Values) })
	if len(free) > 1 && t.axisIndex(free[0].Name) > t.axisIndex(free[1].Name) {
		free[0], free[1] = free[1], free[0]
	}
	var names []string
	for _, axis := range append(free, following...) {
		names = append(names, axis.Name)
	}
	return names
}

func (t *Table) axisIndex(name string) int {
	return slices.IndexFunc(t.axes(), func(a grid.Axis) bool { return a.Name == name })
}
