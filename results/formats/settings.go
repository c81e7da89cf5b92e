package formats

import (
	"hash/maphash"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

// A setting is something that was chosen before a trial, as opposed to measured in it.
type setting struct {
	name     string
	value    model.Value // null where the file says that there is none
	role     role
	minor    bool // listed among a config's params only if needed to tell configs apart
	fromPath bool // read from the file's path, not its contents
}

// A role is what a setting describes. Names are made of settings in this order.
type role uint8

const (
	roleServer role = iota
	roleModel
	roleWords // the words of a path that are no setting
	roleWorkload
	roleLoad
	roleIdentity // hashes and the like: the last resort for a name
)

// Bounds on what a file's metadata adds to a trial's settings.
const (
	maxSettingDepth = 4
	maxSettings     = 1000
	maxValueBytes   = 200 // a longer list is shown as its hash
)

// valueOf reads a setting, so that "8", 8 and 8.0 are one value, as are "False" and false.
func valueOf(v gjson.Result) model.Value {
	if n := number(v); !math.IsNaN(n) {
		return numberValue(n)
	}
	switch v.Type {
	case gjson.True, gjson.False:
		return model.Value(strconv.FormatBool(v.Bool()))
	case gjson.JSON:
		if strings.Contains(v.Raw, "{") || len(v.Raw) > maxValueBytes { // an object's keys may name secrets
			return model.ValueOf(model.Hash(gjson.Get(v.Raw, "@ugly").Raw))
		}
		var items []string
		for _, item := range v.Array() {
			items = append(items, item.String())
		}
		return wordValue(strings.Join(items, " ")) // as a command line, in which secrets can be found
	}
	return wordValue(v.Str)
}

func numberValue(n float64) model.Value {
	if n == math.Trunc(n) && math.Abs(n) < 1e15 {
		return model.Value(strconv.Itoa(int(n)))
	}
	return model.ValueOf(n)
}

// wordCache holds a model.Value for each short text, which is costly to make safe.
var wordCache sync.Map

func wordValue(word string) model.Value {
	if v, ok := wordCache.Load(word); ok {
		return v.(model.Value)
	}
	var v model.Value
	switch strings.ToLower(strings.TrimSpace(word)) {
	case "", "inf", "infinity", "nan", "null":
		// These all say that there is no value.
	case "true":
		v = "true"
	case "false":
		v = "false"
	default:
		v = model.ValueOf(safeText(word))
	}
	if len(word) <= maxValueBytes {
		wordCache.Store(strings.Clone(word), v)
	}
	return v
}

func (d *description) lookup(name string) *setting {
	for i := range d.settings {
		if d.settings[i].name == name {
			return &d.settings[i]
		}
	}
	return nil
}

func (d *description) value(name string) model.Value {
	if s := d.lookup(name); s != nil {
		return s.value
	}
	return ""
}

// number returns a setting if it is a number above 0, and else 0.
func (d *description) number(name string) float64 {
	v := d.value(name)
	if v == "" || !isDigit(v[0]) {
		return 0
	}
	n, _ := v.Number()
	return positive(n)
}

// keep adds a setting, unless one of that name is there already. A null is kept only for a load setting, where it stops a
// value in the path from being used.
func (d *description) keep(s setting) {
	if (s.value != "" || s.role == roleLoad) && d.lookup(s.name) == nil {
		d.settings = append(d.settings, s)
	}
}

// set keeps a field as a setting.
func (d *description) set(field string, v gjson.Result) { d.setAs(keyOf(field), v) }

func (d *description) setAs(k *key, v gjson.Result) {
	if k.date {
		d.noteDate(v)
	}
	if !k.admits(v) || len(d.settings) >= maxSettings {
		return
	}
	if k.role == roleModel && v.Type == gjson.String {
		v.Str = modelName(v.Str)
	}
	s := setting{name: k.name, value: valueOf(v), role: k.role, minor: k.minor}
	if k.version && strings.Contains(v.Str, ".") {
		s.value = wordValue(v.Str)
	}
	d.keep(s)
}

// setChat notes that requests went to the chat API. The completions API is the default and is never noted.
func (d *description) setChat() { d.keep(setting{name: "api", value: `"chat"`, role: roleWorkload}) }

// modelName gives a model one name, whether it was served by its id or from Hugging Face's cache.
func modelName(path string) string {
	if _, cached, ok := strings.Cut(path, "/models--"); ok {
		id, _, _ := strings.Cut(cached, "/")
		return strings.Replace(id, "--", "/", 1)
	}
	return strings.TrimRight(path, "/")
}

// flatten visits the values in v, and in its objects under dotted names.
func flatten(name string, v gjson.Result, visit func(name string, v gjson.Result)) {
	if v.Type != gjson.JSON || !v.IsObject() {
		visit(name, v)
		return
	}
	if strings.Count(name, ".") >= maxSettingDepth {
		return
	}
	fields := 0
	v.ForEach(func(field, v gjson.Result) bool {
		if !keyOf(field.Str).ignored {
			flatten(strings.TrimPrefix(name+"."+field.Str, "."), v, visit)
		}
		fields++
		return fields < maxFields
	})
}

// setMinor keeps all that a part of a file holds as minor settings.
func (d *description) setMinor(prefix string, v gjson.Result, role role) {
	flatten(prefix, v, func(name string, v gjson.Result) {
		if isBlank(v) {
			return
		}
		k := *keyOf(name)
		k.role = role
		k.minor = true
		d.setAs(&k, v)
	})
}

// setUnknown keeps a field that a user or a wrapper added, unless it looks measured.
func (d *description) setUnknown(field string, v gjson.Result) {
	flatten(field, v, func(name string, v gjson.Result) {
		if k := keyOf(name); k.date || !looksMeasured(k, v) {
			d.setAs(k, v)
		}
	})
}

func looksMeasured(k *key, v gjson.Result) bool {
	switch {
	case v.Type == gjson.Number:
		return k.measured || k.role == roleServer && hasManyDigits(v.Num)
	case v.IsArray(): // a list of words is a command line; any other has an entry for each request
		return k.measured || v.Get("0").Type != gjson.String
	}
	return k.measured && v.Str != "" && isDigit(v.Str[0])
}

// hasManyDigits reports whether a fraction has more digits than a person would type.
func hasManyDigits(n float64) bool {
	return n != math.Trunc(n) && math.Abs(rounded(n, 6)/n-1) > 1e-12
}

// rounded keeps some significant digits.
func rounded(v float64, digits int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return v
}

var digestSeed = maphash.MakeSeed()

func anySetting(*setting) bool { return true }

// digest hashes the settings for which counts returns true. Their order does not matter.
func (d *description) digest(counts func(*setting) bool) (sum uint64) {
	for i := range d.settings {
		if s := &d.settings[i]; s.value != "" && counts(s) {
			sum += maphash.Comparable(digestSeed, [2]string{s.name, string(s.value)})
		}
	}
	return sum
}
