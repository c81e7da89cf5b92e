package sweep

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/model/yamltree"
)

// This file expands the matrix. x holds the sweep file, and x.fail records an error at a YAML node.

// paramBytes is the memory that one value of one row takes.
const paramBytes = 32

// A row is one combination of matrix values, which becomes one job.
type row struct {
	values model.Params
	name   string
	at     *yaml.Node // the node whose line an error about the row gets
}

var keyForm = lazy.Regexp(`^[A-Za-z_][\w-]*$`)

// expandMatrix returns the rows, as GitHub Actions would: every combination of the axes (the matrix keys with a list of values),
// less those that matrix.exclude matches, then the rows that matrix.include adds.
func (x *expander) expandMatrix() []row {
	n := x.Matrix.node
	if n == nil {
		return []row{{name: model.Slug(x.plan.Name), at: x.root}}
	}
	var include, exclude []*yaml.Node
	var axes [][]model.Value
	count := 1
	for key, value := range yamltree.Entries(x.mapping(n, "matrix")) {
		switch strings.ToLower(key.Value) {
		case "include":
			include = append(include, yamltree.Items(value)...)
		case "exclude":
			exclude = append(exclude, yamltree.Items(value)...)
		default:
			axis := x.axis(key, value)
			axes = append(axes, axis)
			count = count * len(axis)
			if count > MaxJobs {
				x.fail(key, "the matrix has more than %d jobs; split the sweep, or move load values under load", MaxJobs)
				return nil
			}
		}
	}
	x.axes = slices.Clone(x.matrixKeys)
	x.axisValues = axes
	if entries := len(include) + len(exclude); count*entries > maxComparisons {
		x.fail(n, "%d combinations with %d include and exclude entries are too many; split the sweep", count, entries)
	}
	x.checkSize(n, count, len(axes)*paramBytes)
	if x.err != nil {
		return nil
	}
	var rows []row
	for i := 0; i < count && len(axes) > 0; i++ {
		values := make(model.Params, len(axes))
		rest := i // read as a number with one digit for each axis; the last axis varies fastest
		for a := len(axes) - 1; a >= 0; a-- {
			values[a] = model.Param{Name: x.axes[a], Value: axes[a][rest%len(axes[a])]}
			rest /= len(axes[a])
		}
		rows = append(rows, row{values: values, at: n})
	}
	rows = x.include(x.exclude(rows, exclude), include)
	if len(rows) == 0 {
		x.fail(n, "the matrix is empty: it leaves no job to run")
	} else if len(rows) > MaxJobs {
		x.fail(n, "the matrix has more than %d jobs; split the sweep", MaxJobs)
	}
	if x.err != nil {
		return nil
	}
	x.nameRows(rows)
	return rows
}

func (x *expander) axis(key, list *yaml.Node) (values []model.Value) {
	seen := map[model.Value]bool{}
	for _, item := range yamltree.Items(list) {
		v := x.matrixValue(key, item)
		if seen[v] {
			x.fail(item, "%s lists %s twice, so two jobs would be the same; for repeats, use trials", key.Value, string(v))
		}
		seen[v] = true
		values = append(values, v)
	}
	if len(values) == 0 {
		x.fail(key, "the matrix is empty: %s has no values", key.Value)
	}
	return values
}

// matrixValue reads one value, and registers its key and fields as names that ${{ }} expressions may read.
func (x *expander) matrixValue(key, n *yaml.Node) model.Value {
	name := key.Value
	if x.keyNodes[name] == nil {
		x.matrixKeys = append(x.matrixKeys, name)
		x.keyNodes[name] = key
		if len(x.matrixKeys) > maxKeys {
			x.fail(key, "the matrix has more than %d keys", maxKeys)
		} else if !keyForm().MatchString(name) {
			x.fail(key, "%q cannot be a matrix key: use letters, digits, _ and -", name)
		} else if name != "url" { // of the names that sweeptui defines for expressions, the matrix may set only url
			x.refuseReserved(key)
		}
	}
	x.refuseSecretsUnder(name, n)
	v := convert(n, func(n *yaml.Node) model.Value {
		if strings.Contains(n.Value, "${{") {
			x.fail(n, "a matrix value is plain text, so it cannot hold an expression; write that in the command")
		}
		return literal(n)
	})
	if v.IsMapping() {
		for _, field := range v.Fields() {
			if !slices.Contains(x.fields[name], field.Name) {
				x.fields[name] = append(x.fields[name], field.Name)
			}
		}
	}
	return v
}

func (x *expander) exclude(rows []row, exclude []*yaml.Node) []row {
	for _, entry := range exclude {
		var pattern model.Params
		for key, value := range yamltree.Entries(x.mapping(entry, "an entry of exclude")) {
			if !slices.Contains(x.axes, key.Value) {
				x.fail(key, "exclude names %q, which is not an axis%s", key.Value, display.Suggest(key.Value, x.axes))
			}
			pattern = append(pattern, model.Param{Name: key.Value, Value: convert(value, literal)})
		}
		if x.err == nil && len(pattern) > 0 {
			rows = slices.DeleteFunc(rows, x.matcher(pattern))
		}
	}
	return rows
}

// include applies each entry of matrix.include. The entry's values for axes select combinations, which get the entry's other
// keys. An entry that selects no combination becomes a new row.
func (x *expander) include(rows []row, include []*yaml.Node) []row {
	combinations := len(rows)
	for _, entry := range include {
		var selector, extra model.Params
		for key, value := range yamltree.Entries(x.mapping(entry, "an entry of include")) {
			p := model.Param{Name: key.Value, Value: x.matrixValue(key, value)}
			if slices.Contains(x.axes, p.Name) {
				selector = append(selector, p)
			} else {
				extra = append(extra, p)
			}
		}
		if x.err != nil {
			break
		}
		merged := false
		matches := x.matcher(selector)
		for i := range rows[:combinations] {
			if matches(rows[i]) {
				merged = true
				for _, p := range extra {
					rows[i].values = rows[i].values.With(p.Name, p.Value)
				}
			}
		}
		for _, p := range selector {
			// An axis that picks rows for further keys has an effect, even if no expression reads it.
			x.selectsRows[p.Name] = x.selectsRows[p.Name] || merged && len(extra) > 0
		}
		if !merged {
			slices.SortStableFunc(selector, func(a, b model.Param) int { return slices.Index(x.axes, a.Name) - slices.Index(x.axes, b.Name) })
			rows = append(rows, row{values: slices.Concat(selector, extra), at: entry})
		}
	}
	return rows
}

// matcher returns a test for the combinations that have the given values of some axes.
func (x *expander) matcher(pattern model.Params) func(row) bool {
	axes := make([]int, len(pattern))
	accepted := make([]map[model.Value]bool, len(pattern))
	for i, p := range pattern {
		axes[i] = slices.Index(x.axes, p.Name)
		accepted[i] = map[model.Value]bool{p.Value: true}
		// Match loosely only if the axis lacks the exact value, so that version 2.1 does not match 2.10 when the axis has both.
		if values := x.axisValues[axes[i]]; p.Value.IsMapping() || !slices.Contains(values, p.Value) {
			for _, v := range values {
				accepted[i][v] = resembles(v, p.Value)
			}
		}
	}
	return func(r row) bool {
		for i, axis := range axes {
			if !accepted[i][r.values[axis].Value] {
				return false
			}
		}
		return true
	}
}

// resembles reports whether v is the pattern's number in another spelling, or a mapping with all of its entries.
func resembles(v, pattern model.Value) bool {
	if v.IsMapping() && pattern.IsMapping() {
		fields := v.Fields()
		return !slices.ContainsFunc(pattern.Fields(), func(p model.Param) bool { return !resembles(fields.Get(p.Name), p.Value) })
	}
	a, aIsNumber := v.Number()
	b, bIsNumber := pattern.Number()
	return v == pattern || aIsNumber && bIsNumber && a == b
}

// nameRows names each row by its values of the axes, or by a name key from matrix.include. Rows whose names would collide are
// named by all their keys.
func (x *expander) nameRows(rows []row) {
	name := func(r row, all bool) string {
		var parts []string
		for _, p := range r.values {
			if isAxis := slices.Contains(x.axes, p.Name); p.Name == "name" && !isAxis && !all {
				return model.Slug(p.Value.String())
			} else if isAxis || all {
				parts = append(parts, model.NameOf(p.Name, p.Value))
			}
		}
		return model.JoinNames(parts...)
	}
	counts := map[string]int{"": 1} // so that an empty name counts as a collision
	for i := range rows {
		rows[i].name = name(rows[i], false)
		counts[rows[i].name]++
	}
	taken := map[string]bool{}
	for i := range rows {
		if counts[rows[i].name] > 1 {
			rows[i].name = name(rows[i], true)
		}
		rows[i].name = unique(cmp.Or(rows[i].name, model.Slug(x.plan.Name)), taken)
	}
}

// unique returns name, with a number added if it is taken, and marks the result as taken.
func unique(name string, taken map[string]bool) string {
	free := name
	if taken[free] {
		free = name + "-2"
	}
	// Counting on from len(taken) finds a free number at once, even if thousands of rows share a name.
	for n := len(taken) + 1; taken[free]; n++ {
		free = name + "-" + strconv.Itoa(n)
	}
	taken[free] = true
	return free
}
