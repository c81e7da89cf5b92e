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
	name            string
	value           model.Value // null where the file says that there is none
	about           subject
	onlyToTellApart bool // listed among a config's params only if needed to tell configs apart
	fromPath        bool // read from the file's path, not its contents
	neverParam      bool // it may tell configs apart in their names, but is never a param
}

// A subject is what a setting is about. A config's name lists its settings in this order.
type subject uint8

const (
	aboutServer subject = iota
	aboutModel
	leftoverWords // the words of a path that are not a key and a value, such as "baseline"
	aboutWorkload
	aboutLoad
	opaqueID // hashes and the like: the last resort for a name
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
			return model.ValueOf(model.Hash(gjson.Get(v.Raw, "@ugly").Raw)) // @ugly removes white space
		}
		var items []string
		for _, item := range v.Array() {
			items = append(items, item.String())
		}
		return wordValue(strings.Join(items, " ")) // joined like a command line, so that a secret after its flag is masked
	}
	return wordValue(v.Str)
}

func numberValue(n float64) model.Value {
	if n == math.Trunc(n) && math.Abs(n) < 1e15 { // a float64 holds such integers exactly
		return model.Value(strconv.Itoa(int(n)))
	}
	return model.ValueOf(n)
}

// wordCache holds the model.Value of each short text, because masking secrets and control characters is slow.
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

// findSetting returns nil if the trial that d describes has no setting of that name.
func (d *description) findSetting(name string) *setting {
	for i := range d.settings {
		if d.settings[i].name == name {
			return &d.settings[i]
		}
	}
	return nil
}

func (d *description) settingValue(name string) model.Value {
	if s := d.findSetting(name); s != nil {
		return s.value
	}
	return ""
}

// settingNumber returns a setting if it is a number above 0, and else 0.
func (d *description) settingNumber(name string) float64 {
	v := d.settingValue(name)
	if v == "" || !isDigit(v[0]) {
		return 0
	}
	n, _ := v.Number()
	return positiveOrZero(n)
}

// keepSetting adds a setting, unless the trial already has one of that name. A null is kept only for a load setting, where
// it stops a value in the file's path from being used.
func (d *description) keepSetting(s setting) {
	if (s.value != "" || s.about == aboutLoad) && d.findSetting(s.name) == nil {
		d.settings = append(d.settings, s)
	}
}

// addSetting adds a field of the file as a setting, unless its key marks it as a date, a run number, a secret or the like.
func (d *description) addSetting(field string, v gjson.Result) { d.addSettingAs(classifyKey(field), v) }

func (d *description) addSettingAs(k *keyMeaning, v gjson.Result) {
	if k.date {
		d.noteDate(v)
	}
	if !k.canBeSetting(v) || len(d.settings) >= maxSettings {
		return
	}
	if k.about == aboutModel && v.Type == gjson.String {
		v.Str = modelName(v.Str)
	}
	s := setting{name: k.name, value: valueOf(v), about: k.about, onlyToTellApart: k.onlyToTellApart}
	if k.version && strings.Contains(v.Str, ".") || k.commit && v.Str != "" {
		s.value = wordValue(v.Str)
	}
	d.keepSetting(s)
}

// setChat notes that requests went to the chat API. The completions API is the default and is never noted.
func (d *description) setChat() {
	d.keepSetting(setting{name: "api", value: `"chat"`, about: aboutWorkload})
}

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
		if !classifyKey(field.Str).ignored {
			flatten(strings.TrimPrefix(name+"."+field.Str, "."), v, visit)
		}
		fields++
		return fields < maxFields
	})
}

// addSettingsShownIfNeeded adds every value in v, however nested, as a setting that is listed only if it is needed to tell configs apart.
func (d *description) addSettingsShownIfNeeded(prefix string, v gjson.Result, about subject) {
	flatten(prefix, v, func(name string, v gjson.Result) {
		if isBlank(v) {
			return
		}
		k := *classifyKey(name)
		k.about = about
		k.onlyToTellApart = true
		d.addSettingAs(&k, v)
	})
}

// addUnlessMeasured adds a field that a user or a script put in the file as a setting, unless it looks like a measurement.
func (d *description) addUnlessMeasured(field string, v gjson.Result) {
	flatten(field, v, func(name string, v gjson.Result) {
		if k := classifyKey(name); k.date || !looksMeasured(k, v) {
			d.addSettingAs(k, v)
		}
	})
}

func looksMeasured(k *keyMeaning, v gjson.Result) bool {
	switch {
	case v.Type == gjson.Number:
		return k.measured || k.about == aboutServer && hasManyDigits(v.Num)
	case v.IsArray(): // a list of words is a command line; any other has an entry for each request
		return k.measured || v.Get("0").Type != gjson.String
	}
	return k.measured && v.Str != "" && isDigit(v.Str[0])
}

// hasManyDigits reports whether a fraction has more digits than a person would type.
func hasManyDigits(n float64) bool {
	return n != math.Trunc(n) && math.Abs(roundToDigits(n, 6)/n-1) > 1e-12
}

// roundToDigits rounds v to a number of significant digits.
func roundToDigits(v float64, digits int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return v
}

var hashSeed = maphash.MakeSeed()

func anySetting(*setting) bool { return true }

// hashSettings hashes the settings for which include returns true. Their order does not matter.
func (d *description) hashSettings(include func(*setting) bool) (sum uint64) {
	for i := range d.settings {
		if s := &d.settings[i]; s.value != "" && include(s) {
			sum += maphash.Comparable(hashSeed, [2]string{s.name, string(s.value)})
		}
	}
	return sum
}
