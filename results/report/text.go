package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"sweeptui/model"
)

// SimulatedNote goes with every figure from a simulated server.
const SimulatedNote = "These figures are simulated. They say nothing about real hardware."

// Join puts a dot between the parts that are not empty.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), " · ")
}

// SomeOf lists up to most names, and counts the rest: "a, b and 3 more".
func SomeOf(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// NameList lists up to eight names. Of a longer list it gives seven and counts the rest, so it never ends in "and 1 more".
func NameList(names []string) string {
	const most = 8
	if len(names) <= most {
		return SomeOf(names, most)
	}
	return SomeOf(names, most-1)
}

// AllDigits writes a setting, such as a load, with all its digits.
func AllDigits(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// ValueLabel formats the value of a setting. A YAML mapping is shown as its "name" field, if it has one.
func ValueLabel(v model.Value) string {
	if v == "" {
		return "unset"
	}
	if v.IsMapping() {
		if name := v.Fields().Get("name"); name != "" {
			return name.String()
		}
	}
	return v.String()
}

// Direction says which way a metric is better.
func Direction(m model.Metric) string {
	switch m.Direction() {
	case model.LowerIsBetter:
		return "lower is better"
	case model.HigherIsBetter:
		return "higher is better"
	}
	return "neither way is better"
}

// Clock writes a time of day, with its date unless that is today.
func Clock(t, now time.Time) string {
	t, now = t.Local(), now.Local()
	if t.YearDay() == now.YearDay() && t.Year() == now.Year() {
		return t.Format("15:04")
	}
	return t.Format("Jan 2 15:04")
}

// Wrap breaks text at spaces into lines of at most width characters. A longer word gets a line of its own.
func Wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		last := len(lines) - 1
		if last >= 0 && utf8.RuneCountInString(lines[last])+1+utf8.RuneCountInString(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
