// Package grid finds the settings that vary among configs, and where each config lies on them.
package grid

import (
	"cmp"
	"slices"
	"strings"

	"sweeptui/model"
)

// An Axis is a setting (a param of the configs) with more than one value.
type Axis struct {
	Name   string
	Values []model.Value // ascending; null stands for the configs that lack the setting
	Index  []int         // for each config, the place of its value in Values

	// DeterminedBy names an earlier axis that determines this axis's value, as tp determines a rate that is computed from tp.
	DeterminedBy string
}

// Axes returns the settings that vary among the configs, in the order in which the configs list them.
func Axes(configs []*model.Config) []Axis {
	var axes []Axis
	for _, axis := range allSettings(configs) {
		if len(axis.Values) < 2 {
			continue
		}
		for _, earlier := range axes {
			if earlier.DeterminedBy == "" && axis.IsDeterminedBy(earlier) {
				axis.DeterminedBy = earlier.Name
				break
			}
		}
		axes = append(axes, axis)
	}
	return axes
}

// IsDeterminedBy reports whether configs that agree on other always agree on a.
func (a Axis) IsDeterminedBy(other Axis) bool {
	const unseen = -1
	implied := slices.Repeat([]int{unseen}, len(other.Values))
	for config, from := range other.Index {
		if implied[from] != unseen && implied[from] != a.Index[config] {
			return false
		}
		implied[from] = a.Index[config]
	}
	return true
}

func allSettings(configs []*model.Config) []Axis {
	var names []string
	columns := map[string][]model.Value{}
	for i, c := range configs {
		for _, p := range c.Params {
			column := columns[p.Name]
			if column == nil {
				column = make([]model.Value, len(configs))
				columns[p.Name] = column
				names = append(names, p.Name)
			}
			column[i] = p.Value
		}
	}
	axes := make([]Axis, len(names))
	for i, name := range names {
		axes[i] = NewAxis(name, columns[name])
	}
	return axes
}

// NewAxis makes an axis from each config's value.
func NewAxis(name string, values []model.Value) Axis {
	axis := Axis{Name: name, Index: make([]int, len(values))}
	places := map[model.Value]int{}
	for _, v := range values {
		if _, seen := places[v]; !seen {
			places[v] = 0
			axis.Values = append(axis.Values, v)
		}
	}
	slices.SortFunc(axis.Values, Compare)
	for place, v := range axis.Values {
		places[v] = place
	}
	for config, v := range values {
		axis.Index[config] = places[v]
	}
	return axis
}

// Compare puts numbers first, by size, and the rest in the order of their text.
func Compare(a, b model.Value) int {
	x, aIsNumber := a.Number()
	y, bIsNumber := b.Number()
	switch {
	case aIsNumber && bIsNumber && x != y:
		return cmp.Compare(x, y)
	case aIsNumber && !bIsNumber:
		return -1
	case bIsNumber && !aIsNumber:
		return 1
	}
	return strings.Compare(string(a), string(b))
}
