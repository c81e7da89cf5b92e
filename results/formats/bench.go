package formats

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

var ownBench = &tool{name: "sweeptui bench"}

// benchFormat is what `sweeptui bench --json` prints: a trial, and the flags that it ran with.
var benchFormat = format{
	keywords: []string{`"ttft.mean"`, `"output_tps"`},
	isObject: func(o object) bool {
		return o.get("valid").IsBool() && o.has("number") && o.has("completed") && o.get("metrics").IsObject()
	},
	readObject: readBench,
}

func readBench(f *file, o object) error {
	r := newRecord(ownBench)
	t := &r.trial
	if err := json.Unmarshal([]byte(o.Raw), t); err != nil {
		return fmt.Errorf("not as `sweeptui bench --json` prints it: %w", err)
	}
	if min(t.Completed.Value, t.Failed.Value, t.InputTokens, t.OutputTokens) < 0 || t.Seconds < 0 {
		return errors.New("not as `sweeptui bench --json` prints it: a count is negative")
	}
	for m, v := range t.Metrics.All() {
		t.Metrics.Delete(m)
		r.setFigure(m, v) // drops impossible values, such as a negative one
	}
	t.HasSamples = false
	t.Stated = ""
	t.FirstError = errorCause(t.FirstError)
	t.ClientBound = safeText(t.ClientBound)
	reason := safeText(t.Invalid)
	if !o.get("valid").Bool() {
		reason = cmp.Or(reason, "the file says that it is invalid")
	}
	t.Invalid = reason
	o.get("load").ForEach(func(name, v gjson.Result) bool {
		r.readBenchFlag(name.Str, v)
		return true
	})
	r.workloadStated = o.has("load")
	f.addRecord(r)
	t.Invalid = cmp.Or(reason, t.Invalid) // the file's reason is more specific than one that addRecord may have set
	return nil
}

func (r *record) readBenchFlag(name string, v gjson.Result) {
	if v.IsObject() && v.Get("mean").Exists() { // a distribution of lengths; as an object it would be shown as a hash
		v = jsonString(strings.NewReplacer(`"`, "", ":", ": ", ",", ", ").Replace(v.Get("@ugly").Raw))
	}
	switch name {
	case "api":
		if v.Str == string(model.Chat) {
			r.setChat()
		}
	case "prompts":
		r.addSetting("dataset", v)
	case "trace":
		r.addSetting("dataset", v)
		r.trace = true
	case "range-ratio":
		r.addSetting(name, v)
		r.lengthVariation = describeRangeBelow(r.settingNumber("range_ratio"))
	case "speed":
		r.keepSetting(setting{name: name, value: valueOf(v), role: roleLoad})
	case "turns", "think", "mix":
		r.keepSetting(setting{name: name, value: valueOf(v), role: roleWorkload})
	case "isl", "osl", "prefix", "model", "concurrency", "rate", "requests", "duration":
		r.addSetting(name, v)
	case "timeout", "seed":
		// Not settings: trials that differ only in these flags belong to one config.
	default:
		r.addMinorSettings(name, v, roleLoad)
	}
}
