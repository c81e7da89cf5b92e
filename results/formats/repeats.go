package formats

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// genericWords name no setting, so the 2 in result_2 may be a run number: one that counts the repeats of a benchmark.
var genericWords = wordSet("result results bench benchmark baseline")

// dropRunNumbers finds series of file names such as tp4_1, tp4_2 and tp4_3, whose last number only counts repeats. It reads
// the settings of each such record (one trial from one file) again from the name without the number, so that the series
// becomes one config.
func dropRunNumbers(records []*record) {
	series := map[string]map[int][]*record{} // by the name before the number, then by the number
	for _, r := range records {
		name := stem(r.settingsPath) // the path that the record's settings were read from, without its extension
		head := strings.TrimRightFunc(name, func(c rune) bool { return c >= '0' && c <= '9' })
		digits := name[len(head):]
		if digits == "" || !mayPrecedeRunNumber(head) {
			continue
		}
		if endsInDate := !strings.HasSuffix(withoutDates(name), digits); endsInDate {
			continue
		}
		n, err := strconv.Atoi(digits)
		if err != nil {
			continue
		}
		if series[head] == nil {
			series[head] = map[int][]*record{}
		}
		series[head][n] = append(series[head][n], r)
	}
	for head, members := range series {
		if !areRunNumbers(head, slices.Sorted(maps.Keys(members))) {
			continue
		}
		for _, records := range members {
			for _, r := range records {
				r.settings = slices.DeleteFunc(r.settings, func(s setting) bool { return s.fromPath })
				r.readPath(head + ".json")
			}
		}
	}
}

// areRunNumbers reports whether the sorted numbers that follow head in file names count up from 0 or 1 without a gap.
func areRunNumbers(head string, numbers []int) bool {
	low := numbers[0]
	high := numbers[len(numbers)-1]
	if low == 1 && high == 2 && lastWord(head) == "" {
		return false // as likely to be numbers of GPUs, as in h100_1 and h100_2
	}
	return low <= 1 && high > low && high-low+1 == len(numbers)
}

// mayPrecedeRunNumber reports whether a number after head could be a run number. After a key such as "tp", an equals sign or
// a decimal point, the number is a setting's value instead.
func mayPrecedeRunNumber(head string) bool {
	if word := lastWord(head); word != "" {
		return genericWords[strings.ToLower(word)]
	}
	return !strings.HasSuffix(head, ".") && !strings.HasSuffix(head, "=")
}

func lastWord(head string) string {
	head = strings.TrimRight(head, "-_")
	return head[len(strings.TrimRightFunc(head, unicode.IsLetter)):]
}
