package formats

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
)

// A workload is a model.Workload with its label. All records (trials read from files) of one workload point to the same
// value.
type workload struct {
	spec  model.Workload
	label string
}

// A length in a workload's label has usualDigits significant digits, or manyDigits if two labels would otherwise be the same.
const usualDigits, manyDigits = 2, 9

// assignWorkloads groups records by what they state about their requests, and then by the lengths that they measured.
func assignWorkloads(records []*record) {
	type stated struct {
		settings        uint64
		lengthVariation string
	}
	for _, group := range groupBy(records, func(r *record) stated { return stated{r.hashSettings(definesWorkload), r.lengthVariation} }) {
		var measured, unmeasured []*record
		for _, r := range group {
			if r.measuredLengths.input > 0 && r.trial.Invalid == "" {
				measured = append(measured, r)
			} else {
				unmeasured = append(unmeasured, r)
			}
		}
		labelWorkloads(group[0], splitByLengths(measured), unmeasured)
	}
}

// definesWorkload reports whether a setting distinguishes workloads. Defaults, such as the random data set, do not. Nor does
// range_ratio, whose meaning differs by tool and which lengthVariation already expresses.
func definesWorkload(s *setting) bool {
	switch s.name {
	case "range_ratio":
		return false
	case "dataset":
		return s.value != `"random"`
	}
	return s.about == aboutModel || s.about == aboutWorkload && s.value != "" && s.value != "0"
}

// labelWorkloads gives each of parts a workload of its own. The parts differ only in their measured lengths, so example,
// which is any one of the records, supplies the settings for all. The unmeasured records, which have no lengths, each join a
// part.
func labelWorkloads(example *record, parts [][]*record, unmeasured []*record) {
	if len(parts) == 0 {
		setWorkload(unmeasured, example.describeWorkload(lengths{}, false, usualDigits))
		return
	}
	several := len(parts) > 1
	joining := assignUnmeasured(parts, unmeasured)
	taken := map[model.Workload]bool{}
	for i, part := range parts {
		typical := part[len(part)/2].measuredLengths
		spec := example.describeWorkload(typical, several, usualDigits)
		if taken[spec] {
			spec = example.describeWorkload(typical, several, manyDigits)
		}
		taken[spec] = true
		members := slices.Concat(part, joining[i])
		setWorkload(members, spec)
		if !several {
			continue
		}
		// The lengths become settings too. A config lists them only if nothing else tells it from another.
		for _, r := range members {
			r.keepSetting(setting{name: model.MeasuredPrefix + "isl", value: numberValue(math.Round(typical.input)), about: aboutWorkload, onlyToTellApart: true})
			r.keepSetting(setting{name: model.MeasuredPrefix + "osl", value: numberValue(math.Round(typical.output)), about: aboutWorkload, onlyToTellApart: true})
		}
	}
}

func setWorkload(records []*record, spec model.Workload) {
	w := &workload{spec: spec, label: cmp.Or(spec.String(), "unstated requests")}
	for _, r := range records {
		r.workload = w
	}
}

// assignUnmeasured returns, for each part, the records without lengths that join it.
// Such a record, often a failed one, goes with the records that have the same settings, or else with the largest part.
func assignUnmeasured(parts [][]*record, unmeasured []*record) [][]*record {
	joining := make([][]*record, len(parts))
	if len(unmeasured) == 0 {
		return joining
	}
	partOf := map[configKey]int{}
	largest := 0
	for i, part := range parts {
		if len(part) > len(parts[largest]) {
			largest = i
		}
		for _, r := range part {
			partOf[r.configKey()] = i
		}
	}
	for _, r := range unmeasured {
		i, ok := partOf[r.configKey()]
		if !ok {
			i = largest
		}
		joining[i] = append(joining[i], r)
	}
	return joining
}

// describeWorkload builds a workload from the record's settings. It adds the measured lengths, rounded to digits, if several
// workloads share those settings or the stated lengths are missing or wrong.
func (r *record) describeWorkload(measured lengths, several bool, digits int) model.Workload {
	w := model.Workload{Detail: r.lengthVariation}
	var others []string
	for i := range r.settings {
		s := &r.settings[i]
		if !definesWorkload(s) || strings.HasPrefix(s.name, model.MeasuredPrefix) {
			continue
		}
		length, err := strconv.Atoi(s.value.String())
		switch {
		case s.name == "isl" && err == nil:
			w.ISL = length
		case s.name == "osl" && err == nil:
			w.OSL = length
		case s.name == "model":
			w.Model = s.value.String()
		case s.name == "api" || s.name == "dataset":
			others = append(others, s.value.String())
		default:
			others = append(others, s.name+" "+s.value.String())
		}
	}
	slices.Sort(others)
	w.Source = strings.Join(others, ", ")
	if measured.input > 0 && (several || r.needsMeasuredLengths(measured)) {
		w.Measured = model.MeasuredLengths{Input: roundLength(measured.input, digits), Output: roundLength(measured.output, digits)}
	}
	return w
}

// needsMeasuredLengths reports whether the stated lengths are missing, or far from the measured ones.
func (r *record) needsMeasuredLengths(measured lengths) bool {
	if r.workloadStated { // the settings say in full how requests were made
		return false
	}
	// specialTokens allows for tokens, such as BOS, that a tokenizer adds. A gap above widestGap cannot be sampling noise.
	gap := math.Abs(math.Log((measured.input + specialTokens) / (r.settingNumber("isl") + specialTokens)))
	return r.settingNumber("osl") == 0 || r.lengthVariation == "" && gap > widestGap
}

// roundLength rounds a mean length to significant digits, so that sampling noise seldom changes a workload's label.
func roundLength(mean float64, digits int) model.MeanLength {
	if mean == math.Trunc(mean) {
		return model.MeanLength{Tokens: mean}
	}
	return model.MeanLength{Tokens: math.Round(roundToDigits(mean, digits)), Varies: true}
}

// describeRangeBelow labels a range ratio as SGLang, InferenceX and early vLLM mean it: lengths vary from ratio times the
// stated length up to the stated length.
func describeRangeBelow(ratio float64) string {
	if ratio >= 1 {
		return ""
	}
	return fmt.Sprintf("lengths %g-100%%", roundToDigits(100*ratio, 6))
}

// describeRangeAround labels a range ratio as vLLM now means it: lengths vary by that fraction on either side of the stated
// length.
func describeRangeAround(ratio float64) string {
	if ratio == 0 || ratio >= 1 {
		return ""
	}
	return fmt.Sprintf("lengths ±%g%%", roundToDigits(100*ratio, 6))
}
