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

// ownBench names the tool that wrote a file: here our own command that measures one trial of a running server.
var ownBench = &tool{name: "sweeptui bench"}

// benchFormat is what `sweeptui bench --json` prints: a trial, and the flags that it ran with.
var benchFormat = format{
	keywords: []string{`"ttft.mean"`, `"output_tps"`}, // text by which a file is recognized before it is parsed
	isObject: func(o object) bool {
		return o.get("valid").IsBool() && o.has("number") && o.has("completed") && o.get("metrics").IsObject()
	},
	readObject: readBench,
}

// readBench adds the JSON object o to the file as a record: one trial, with the settings that it ran with.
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
	// The file may claim otherwise, but it has neither samples nor an original InferenceX result.
	t.HasSamples = false
	t.InferenceXRow = ""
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

// readBenchFlag records a command-line flag as a setting.
func (r *record) readBenchFlag(name string, v gjson.Result) {
	// A distribution of lengths becomes the text {mean: 100, max: 400}, since an object would be shown as a hash.
	// @ugly is gjson's modifier for compact JSON.
	if v.IsObject() && v.Get("mean").Exists() {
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
	case "range-ratio": // lengths vary from this share of isl and osl up to the whole
		r.addSetting(name, v)
		r.lengthVariation = describeRangeBelow(r.settingNumber("range_ratio"))
	case "speed": // how fast a trace is replayed
		r.keepSetting(setting{name: name, value: valueOf(v), about: aboutLoad})
	case "turns", "think", "mix":
		r.keepSetting(setting{name: name, value: valueOf(v), about: aboutWorkload})
	case "isl", "osl", "prefix", "model", "concurrency", "rate", "requests", "duration":
		r.addSetting(name, v)
	case "timeout", "seed":
		// Not settings: trials that differ only in these flags belong to one config.
	default:
		r.addSettingsShownIfNeeded(name, v, aboutLoad)
	}
}
