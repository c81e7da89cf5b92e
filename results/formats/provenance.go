package formats

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// dateName matches the keys that say when a trial ran.
var dateName = lazy.Regexp(`^(date|datetime|timestamp|(start|end|finish)(ed)?_?(time|at)|created_at)$`)

// noteDate adds to a trial's description the time at which it ran, unless an earlier field of the file has set it.
// v is in seconds or milliseconds since 1970, or a date with the year first.
func (d *description) noteDate(v gjson.Result) {
	if !d.statedTime.IsZero() {
		return
	}
	text := v.String()
	whole, _, _ := strings.Cut(text, ".")
	switch {
	case !isUnixTime(whole):
		d.statedTime = dateIn(text)
	case len(whole) > len("1700000000"): // more digits than a time in seconds has
		d.statedTime = time.UnixMilli(v.Int()).UTC()
	default:
		d.statedTime = time.Unix(int64(number(v)), 0).UTC()
	}
}

// dateIn returns the last date in a text, or the zero time. A date without a zone is taken as UTC.
func dateIn(text string) time.Time {
	if date, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1)); err == nil {
		return date.UTC()
	}
	if !strings.Contains(text, "20") { // every year starts so, and this is much quicker than the regular expression
		return time.Time{}
	}
	const layout = "20060102150405"
	var date time.Time
	for _, match := range dateInName().FindAllStringIndex(text, -1) {
		start, end := match[0], match[1]
		if start > 0 && isDigit(text[start-1]) || end < len(text) && isDigit(text[end]) {
			continue
		}
		digits := strings.Join(strings.FieldsFunc(text[start:end], func(c rune) bool { return c < '0' || c > '9' }), "")
		length := min(len(digits), len(layout))
		if parsed, err := time.Parse(layout[:length], digits[:length]); err == nil {
			date = parsed
		}
	}
	return date
}

// provenance returns when the trial ran and on what, such as the GPU and the engine's version. If the file's contents have
// no date, the date comes from its path.
func (r *record) provenance() model.Provenance {
	p := model.Provenance{Date: cmp.Or(r.trial.Ended, r.statedTime).UTC()}
	if p.Date.IsZero() {
		p.Date = dateIn(r.file.path)
	}
	for _, s := range r.settings {
		p.Note(s.name, s.value) // keeps only settings such as git_sha or image
	}
	p.Note("gpu", r.settingValue("hw")) // InferenceX's key for the GPU model
	return p
}
