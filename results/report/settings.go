package report

import (
	"slices"
	"strings"
	"unicode/utf8"

	"sweeptui/model"
	"sweeptui/results/grid"
	"sweeptui/results/rank"
)

// Settings are table columns that can replace long config names. Each shows one setting, such as tp.
type Settings struct {
	Columns []Setting // just enough to distinguish the rows
	Varying []Setting // Columns, plus the other settings that vary within a workload

	// TellApart says that Columns distinguish the rows of a workload as well as their names do. If it is false, a view has to show
	// names.
	TellApart bool
}

// A Setting is the column of one setting.
type Setting struct {
	Name   string
	Labels []string // of its values
	Width  int      // of the longest label, in characters
}

// Cell formats the setting's value for a row's config.
func (s Setting) Cell(row *rank.Row) string { return ValueLabel(row.Config.Params.Get(s.Name)) }

// Order is the place of a row's value among the setting's values, from the lowest.
func (s Setting) Order(row *rank.Row) int { return slices.Index(s.Labels, s.Cell(row)) }

func namesOfSettings(settings []Setting) (names []string) {
	for _, setting := range settings {
		names = append(names, setting.Name)
	}
	return names
}

// Settings returns the columns that can replace the config names in this table.
func (t *Table) Settings() Settings { return t.settings() }

func (t *Table) findSettings() Settings { return settingsOf(t.axes(), configsOf(t.Rows)) }

// PageSettings returns the columns that stand for the names in an HTML or markdown table. It returns nil if the names read better:
// if they are short, if the settings do not tell the rows apart, or if their values are longer than the names.
func (t *Table) PageSettings() []Setting {
	const longestPlainName = 30
	nameWidth := 0
	for _, row := range t.Rows {
		nameWidth = max(nameWidth, len(row.Config.Name))
	}
	if nameWidth <= longestPlainName || !t.Settings().TellApart {
		return nil
	}
	valuesWidth := 0
	for _, setting := range t.Settings().Varying {
		valuesWidth += setting.Width
	}
	if valuesWidth > nameWidth {
		return nil
	}
	return t.Settings().Varying
}

// RowLabels returns what is needed to label this table's rows.
func (t *Table) RowLabels() RowLabels { return newRowLabels(configsOf(t.Rows), t.axes) }

// RowLabels has what a list needs to label its rows in either of two ways: by name, or by columns of settings.
type RowLabels struct {
	NameWidth  int        // of the longest name
	ShortWidth int        // of the longest name, once long names are abbreviated
	Settings   Settings   // empty if all names are short
	Short      ShortNames // abbreviates long names
}

// Note spells out the abbreviations that the list may use, in names or in the titles of its columns.
func (labels RowLabels) Note() string {
	var titles []Setting
	for _, setting := range labels.Settings.Varying {
		if len(setting.Name) > longestKeptSetting || len(SettingWords(setting.Name)) > 1 { // a single short word needs no note
			titles = append(titles, setting)
		}
	}
	return labels.Short.Note(titles...)
}

// alwaysFitsWidth is the length up to which a name fits in every list.
const alwaysFitsWidth = 20

// RowLabelsForConfigs returns the labels for a list that mixes the configs of all workloads.
func RowLabelsForConfigs(configs []*model.Config) RowLabels {
	// The copies have no workload, so that the columns must tell all configs apart, not only those of one workload.
	mixed := make([]*model.Config, len(configs))
	for i, c := range configs {
		mixed[i] = &model.Config{Name: c.Name, Params: c.Params}
	}
	return newRowLabels(mixed, func() []grid.Axis { return grid.Axes(mixed) })
}

// newRowLabels builds the labels of configs. axes returns the settings that vary; it takes a pass over every setting, and so is
// called only if some name is long.
func newRowLabels(configs []*model.Config, axes func() []grid.Axis) (labels RowLabels) {
	labels.Short = newShortNames(configs)
	for _, c := range configs {
		labels.NameWidth = max(labels.NameWidth, len(c.Name))
		labels.ShortWidth = max(labels.ShortWidth, len(labels.Short.ShortenIfLong(c.Name)))
	}
	if labels.NameWidth > alwaysFitsWidth {
		labels.Settings = settingsOf(axes(), configs)
	}
	return labels
}

// RowLabelsForJobs returns the labels for a list that shows each group of jobs separately.
func RowLabelsForJobs(jobs []*model.JobWithAttempts) RowLabels {
	configs := make([]*model.Config, len(jobs))
	for i, job := range jobs {
		configs[i] = &model.Config{Name: job.Name, Workload: job.Group, Params: job.Params}
	}
	return newRowLabels(configs, func() []grid.Axis { return grid.Axes(configs) })
}

// settingsOf goes through the axes (the settings that vary) in order. An axis becomes a column if it distinguishes configs of a
// workload that the earlier columns do not.
func settingsOf(axes []grid.Axis, configs []*model.Config) Settings {
	var settings Settings
	// Configs stay in the same group as long as the columns so far cannot tell them apart.
	groupOf := make([]int, len(configs))
	workloads := map[string]int{}
	names := make(map[[2]string]bool, len(configs))
	for i, c := range configs {
		if _, seen := workloads[c.Workload]; !seen {
			workloads[c.Workload] = len(workloads)
		}
		groupOf[i] = workloads[c.Workload]
		names[[2]string{c.Workload, c.Name}] = true
	}
	groups := len(workloads)
	workloadOf := slices.Clone(groupOf)
	for _, axis := range axes {
		if axis.DeterminedBy != "" && !isInNames(axis, configs) {
			continue // it is computed from an earlier axis, as a count of requests may be from the concurrency
		}
		if splitGroups(slices.Clone(workloadOf), axis) == len(workloads) {
			continue // it varies only between workloads
		}
		setting := newSetting(axis)
		settings.Varying = append(settings.Varying, setting)
		groupsAfter := splitGroups(groupOf, axis)
		if groupsAfter > groups {
			settings.Columns = append(settings.Columns, setting)
		}
		groups = groupsAfter
	}
	settings.TellApart = groups >= len(names) && len(settings.Columns) > 0
	return settings
}

// isInNames reports whether the configs' names show an axis. It checks only the first config that has a value for the axis.
func isInNames(axis grid.Axis, configs []*model.Config) bool {
	for _, c := range configs {
		if value := c.Params.Get(axis.Name); value != "" {
			return strings.Contains("_"+c.Name+"_", "_"+model.NameOf(axis.Name, value)+"_")
		}
	}
	return false
}

// splitGroups splits each group of configs by the values of an axis. It updates groupOf, and returns the new number of groups.
func splitGroups(groupOf []int, axis grid.Axis) int {
	numbers := map[int]int{}
	for row, group := range groupOf {
		key := group*len(axis.Values) + axis.Index[row] // unique to the pair of group and value
		number, seen := numbers[key]
		if !seen {
			number = len(numbers)
			numbers[key] = number
		}
		groupOf[row] = number
	}
	return len(numbers)
}

func newSetting(axis grid.Axis) Setting {
	s := Setting{Name: axis.Name}
	for _, v := range axis.Values {
		label := ValueLabel(v)
		s.Labels = append(s.Labels, label)
		s.Width = max(s.Width, utf8.RuneCountInString(label))
	}
	return s
}

// Axes names the settings that vary, those with the most values first. The first two keep the order that the sweep gave them. Last
// come the settings whose value is fixed by another, such as a rate computed from tp.
func (t *Table) Axes() []string {
	var free, computed []grid.Axis
	for _, axis := range t.axes() {
		if axis.DeterminedBy == "" {
			free = append(free, axis)
		} else {
			computed = append(computed, axis)
		}
	}
	slices.SortStableFunc(free, func(a, b grid.Axis) int { return len(b.Values) - len(a.Values) })
	if len(free) > 1 && t.axisIndex(free[0].Name) > t.axisIndex(free[1].Name) {
		free[0], free[1] = free[1], free[0]
	}
	var names []string
	for _, axis := range append(free, computed...) {
		names = append(names, axis.Name)
	}
	return names
}

func (t *Table) axisIndex(name string) int {
	return slices.IndexFunc(t.axes(), func(a grid.Axis) bool { return a.Name == name })
}
