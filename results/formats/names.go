package formats

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// A column is one setting, such as tp, across all configs. Names are built from a table with a row for each config and a
// column for each setting.
type column struct {
	setting                     // copied from the first config that has the setting
	cells   []cell              // one for each config that has the setting
	values  map[model.Value]int // each distinct value, with its index
	shown   bool                // the setting is part of the configs' names
}

// A cell holds the index of a config and the index of its value.
type cell struct{ config, value int }

// nameConfigs gives each config its params, its job's name, and a name such as tp4_concurrency8, made of the settings that
// tell it from the other configs. repeats[i] holds the trials of configs[i], each as the record that was read from its file.
func nameConfigs(configs []model.Config, repeats [][]*record) {
	columns, byName := tabulate(repeats)
	chooseColumns(columns, len(configs))
	for _, col := range columns {
		if col.shown {
			col.addLabels(configs)
		}
	}
	params := model.Params{}
	for i := range configs {
		c, r := &configs[i], repeats[i][0]
		c.Job = cmp.Or(c.Job, c.Source)
		if c.Name == "" {
			c.Name = r.nameFromFile()
		}
		params = params[:0]
		for _, s := range r.settings {
			if s.value != "" && !s.neverParam && (!s.onlyToTellApart || byName[s.name].shown) {
				params = append(params, model.Param{Name: s.name, Value: s.value})
			}
		}
		// The server's settings come first, as in a sweep.
		slices.SortStableFunc(params, func(a, b model.Param) int { return cmp.Compare(byName[a.Name].about, byName[b.Name].about) })
		c.Params = slices.Clone(params)
	}
	MakeUnique(configs)
}

// addLabels adds the column's value to the name of each config, and to that of its job if it describes the server.
func (col *column) addLabels(configs []model.Config) {
	labels := make([]string, len(col.values))
	for v, i := range col.values {
		labels[i] = labelOf(col.name, v)
	}
	for _, cell := range col.cells {
		c := &configs[cell.config]
		c.Name = joinLabels(c.Name, labels[cell.value])
		if col.about != aboutWorkload && col.about != aboutLoad {
			c.Job = joinLabels(c.Job, labels[cell.value])
		}
	}
}

func joinLabels(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "_" + b
}

// tabulate returns the columns in the order of a name's parts.
func tabulate(repeats [][]*record) (columns []*column, byName map[string]*column) {
	byName = map[string]*column{}
	for config, records := range repeats {
		r := records[0]
		for _, s := range r.settings {
			if s.name == "rate" && s.value == "" && r.settingNumber("concurrency") == 0 && !r.trace {
				s.value = "inf" // everything was sent at once
			}
			if s.value == "" {
				continue
			}
			col := byName[s.name]
			if col == nil {
				col = &column{setting: s, values: map[model.Value]int{}}
				byName[s.name] = col
				columns = append(columns, col)
			}
			value, ok := col.values[s.value]
			if !ok {
				value = len(col.values)
				col.values[s.value] = value
			}
			col.cells = append(col.cells, cell{config, value})
		}
	}
	slices.SortStableFunc(columns, func(a, b *column) int {
		groupA, placeA := a.position()
		groupB, placeB := b.position()
		return cmp.Or(cmp.Compare(groupA, groupB), cmp.Compare(placeA, placeB))
	})
	return columns, byName
}

// position says where a column goes in a name. Columns are sorted by group, which is usually what the setting is about, and then
// by place.
func (col *column) position() (group subject, place int) {
	const early, usual, late = 0, 1, 2
	switch {
	case isLoadAxis(col.name): // before the number of requests, which is often derived from it
		return col.about, early
	case col.onlyToTellApart && col.about != leftoverWords: // last in its group, and never before the leftover words of the file's path
		return max(col.about, leftoverWords), late
	}
	return col.about, usual
}

func isLoadAxis(name string) bool { return name == "concurrency" || name == "rate" }

// mainAxes are settings that go into config names whenever they vary. If one were left out, readers would attribute its
// effect to another setting.
var mainAxes = wordSet("isl osl framework")

// chooseColumns decides which columns go into names: the load, the mainAxes that vary, and each column that separates
// configs that the columns before it do not. A column with one value, which some files merely lack, is tried last.
func chooseColumns(columns []*column, configs int) {
	var firstChoices, lastChoices []*column
	for _, col := range columns {
		differs := len(col.values) > 1
		switch {
		case !differs && len(col.cells) == configs:
			// It is the same everywhere.
		case col.about != opaqueID && (differs || col.about == leftoverWords || isLoadAxis(col.name)):
			firstChoices = append(firstChoices, col)
		default:
			lastChoices = append(lastChoices, col)
		}
	}
	sameName := partition{groupOf: make([]int, configs), sizes: []int{configs}}
	for _, col := range slices.Concat(firstChoices, lastChoices) {
		tellsApart := sameName.splitBy(col)
		col.shown = tellsApart || isLoadAxis(col.name) || mainAxes[col.name] && len(col.values) > 1
	}
}

// A partition groups the configs that the columns so far do not tell apart.
type partition struct {
	groupOf []int // by config
	sizes   []int // by group
}

// splitBy divides each group by its values in a column, and reports whether that divided any.
func (p *partition) splitBy(col *column) (divided bool) {
	if len(p.sizes) == len(p.groupOf) {
		return false // each config is alone already
	}
	type part struct{ group, value int }
	counts := map[part]int{}
	for _, c := range col.cells {
		counts[part{p.groupOf[c.config], c.value}]++
	}
	newGroups := make(map[part]int, len(counts))
	for part, n := range counts {
		if n == p.sizes[part.group] {
			newGroups[part] = part.group
			continue
		}
		newGroups[part] = len(p.sizes)
		p.sizes[part.group] -= n
		p.sizes = append(p.sizes, n)
		divided = true
	}
	for _, c := range col.cells {
		p.groupOf[c.config] = newGroups[part{p.groupOf[c.config], c.value}]
	}
	return divided
}

// vagueWords mean nothing without their key.
var vagueWords = wordSet("on off none auto yes no")

// labelOf writes a setting as it appears in a config's name: a number follows its key (tp4), and a word stands alone (fp8).
func labelOf(key string, v model.Value) string {
	key = key[strings.LastIndexByte(key, '.')+1:]
	word := v.String()
	switch {
	case v == "true":
		return key
	case v == "false":
		return ""
	case key == "model" || key == "image":
		word = path.Base(word)
	case !v.IsString() || vagueWords[word] || classifyKey(key).version && isNumber(word): // a version, such as 0.10, is a string
		word = key + word
	}
	return fmt.Sprintf("%.48s", strings.Join(strings.Fields(word), "-"))
}

// runSuffix matches a counter at the end of a file's name, such as _run3 or -rep2. It identifies one trial, so it is left out
// of the config's name.
var runSuffix = lazy.Regexp(`(?i)(^|[-_])(` + strings.ReplaceAll(runNames, " ", "|") + `)[-_=]?\d+$`)

// nameFromFile returns the name for a config that has no distinguishing setting: the name of its file, or of its folder if
// the file has a generic name such as summary.
func (r *record) nameFromFile() string {
	dir, name := path.Split(r.file.path)
	name = runSuffix().ReplaceAllString(stem(name), "")
	if name == "" || name == "summary" || name == "benchmarks" || strings.HasPrefix(name, "profile_export") || strings.HasSuffix(name, "_lifecycle_metrics") {
		if parent := path.Base(dir); parent != "." && parent != ".." && parent != "/" {
			name = parent
		} else {
			name = cmp.Or(name, r.file.root.name)
		}
	}
	return safeText(cmp.Or(strings.Trim(withoutDates(name), "_- "), name))
}

// MakeUnique appends #2, #3 and so on to the names that an earlier config already has.
func MakeUnique(configs []model.Config) {
	uses := make(map[string]int, len(configs))
	for i := range configs {
		c := &configs[i]
		name := c.Name
		for uses[c.Name] > 0 {
			uses[name]++
			c.Name = fmt.Sprintf("%s#%d", name, uses[name])
		}
		uses[c.Name] = 1
	}
}
