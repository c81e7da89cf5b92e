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

// nameWorkloads sorts records by what they state about their requests, and then by the lengths that they measured.
func nameWorkloads(records []*record) {
	type stated struct {
		settings uint64
		spread   string
	}
	for _, group := range groupBy(records, func(r *record) stated { return stated{r.digest(shapesRequests), r.spread} }) {
		var measured, rest []*record
		for _, r := range group {
			if r.measured.input > 0 && r.trial.Invalid == "" {
				measured = append(measured, r)
			} else {
				rest = append(rest, r)
			}
		}
		var parts [][]*record
		for _, part := range inputSide.split(measured) {
			if !slices.ContainsFunc(part, (*record).demandsLength) {
				parts = append(parts, outputSide.split(part)...)
				continue
			}
			for _, r := range part { // replies that fall short are then a fault of the config
				r.trial.AskedTokens = r.askedTokens()
			}
			parts = append(parts, part)
		}
		label(group[0], parts, rest)
	}
}

// demandsLength reports whether replies were meant to be osl long. A length in a file's name may be only a cap, which the model stops short of.
func (r *record) demandsLength() bool {
	osl := r.number("osl")
	return osl > 0 && (!r.lookup("osl").fromPath || r.spread != "" || r.measured.output >= 0.95*osl)
}

// shapesRequests leaves out settings that say no more than their absence, or that spread says in words.
func shapesRequests(s *setting) bool {
	switch s.name {
	case "range_ratio":
		return false
	case "dataset":
		return s.value != `"random"`
	}
	return s.role == ofModel || s.role == ofWorkload && s.value != "" && s.value != "0"
}

// groupBy keeps the order in which groups first appear.
func groupBy[K comparable](records []*record, key func(*record) K) (groups [][]*record) {
	index := map[K]int{}
	keys := make([]K, len(records))
	parallel(len(records), func(i int) { keys[i] = key(records[i]) })
	for n, r := range records {
		k := keys[n]
		i, ok := index[k]
		if !ok {
			i, index[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

// A side is the prompts of requests or their replies.
type side struct {
	mean  func(*record) float64
	floor float64 // means of varying lengths that are this close are never told apart
}

var (
	inputSide  = side{func(r *record) float64 { return r.measured.input }, 0.08}
	outputSide = side{func(r *record) float64 { return r.measured.output }, 0.15} // replies vary with the server too
)

// Gaps between mean lengths, as logarithms of their ratio.
const (
	fixedGap  = 0.05 // between lengths that do not vary; less is special tokens
	chanceGap = 1.75 // 2.5 standard errors of one request, for lengths that vary by 70% of their mean
	widestGap = 0.55 // more than this is never put down to chance
)

// split cuts records, in order of length, wherever two neighbours lie further apart than chance would put them.
func (s side) split(records []*record) (parts [][]*record) {
	slices.SortFunc(records, func(a, b *record) int { return cmp.Compare(s.mean(a), s.mean(b)) })
	start := 0
	for i, r := range records {
		if i+1 == len(records) || math.Log((s.mean(records[i+1])+specialTokens)/(s.mean(r)+2*specialTokens)) > s.gap(r, records[i+1]) {
			parts, start = append(parts, records[start:i+1]), i+1
		}
	}
	return parts
}

// specialTokens is how many a tokenizer adds to a prompt, or takes off it.
const specialTokens = 2

func (s side) gap(a, b *record) float64 {
	switch x, y := s.fixed(a), s.fixed(b); {
	case x && y:
		return fixedGap
	case (x || y) && s.floor == inputSide.floor:
		return s.floor
	case a.certain && b.certain:
		return widestGap
	}
	return min(max(chanceGap*math.Sqrt(1/float64(a.measured.requests)+1/float64(b.measured.requests)), s.floor), widestGap)
}

// fixed reports whether all requests had one length: their mean is then a whole number, and one that a person would pick.
func (s side) fixed(r *record) bool {
	mean := s.mean(r)
	near := func(step float64) bool { return math.Abs(math.Remainder(mean, step)) <= specialTokens }
	return r.measured.requests >= 8 && mean == math.Trunc(mean) && (near(32) || near(50))
}

// label names the workloads of records that state the same. The rest measured nothing, and join their repeats or else the largest part.
func label(stated *record, parts [][]*record, rest []*record) {
	all := func(*setting) bool { return true }
	type repeat struct {
		settings uint64
		place    string
	}
	home, largest := map[repeat]int{}, 0
	for i, part := range parts {
		if len(part) > len(parts[largest]) {
			largest = i
		}
		if len(rest) > 0 && len(parts) > 1 {
			for _, r := range part {
				home[repeat{r.digest(all), r.place}] = i
			}
		}
	}
	strays := make([][]*record, max(len(parts), 1))
	for _, r := range rest {
		i, ok := home[repeat{r.digest(all), r.place}]
		if !ok {
			i = largest
		}
		strays[i] = append(strays[i], r)
	}
	taken := map[model.Workload]bool{}
	for i, members := range strays {
		var middle lengths
		if len(parts) > 0 {
			middle, members = parts[i][len(parts[i])/2].measured, append(members, parts[i]...)
		}
		workload := stated.describeWorkload(middle, len(parts) > 1, 2)
		if taken[workload] {
			workload = stated.describeWorkload(middle, true, 9)
		}
		taken[workload] = true
		name := cmp.Or(workload.String(), "unstated requests")
		for _, r := range members {
			r.workload = name
			r.workloadSpec = &workload
			if len(parts) > 1 {
				r.keep(setting{name: model.MeasuredPrefix + "isl", value: numberValue(math.Round(middle.input)), role: ofWorkload, minor: true})
				r.keep(setting{name: model.MeasuredPrefix + "osl", value: numberValue(math.Round(middle.output)), role: ofWorkload, minor: true})
			}
		}
	}
}

// describeWorkload says what is stated, and adds measured lengths where that is not enough.
func (r *record) describeWorkload(measured lengths, several bool, digits int) model.Workload {
	w := model.Workload{Detail: r.spread}
	var others []string
	for i := range r.settings {
		s := &r.settings[i]
		length, err := strconv.Atoi(s.value.String())
		switch {
		case !shapesRequests(s) || strings.HasPrefix(s.name, model.MeasuredPrefix):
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
	isl, osl := r.number("isl"), r.number("osl")
	belied := !r.certain && r.spread == "" && math.Abs(math.Log((measured.input+specialTokens)/(isl+specialTokens))) > widestGap
	if measured.input > 0 && (several || belied || !r.certain && osl == 0) {
		w.Measured = model.MeasuredLengths{Input: about(measured.input, digits), Output: about(measured.output, digits)}
	}
	return w
}

// about rounds a mean length so that chance seldom changes it.
func about(mean float64, digits int) model.MeanLength {
	if mean == math.Trunc(mean) {
		return model.MeanLength{Tokens: mean}
	}
	return model.MeanLength{Tokens: math.Round(rounded(mean, digits)), Varies: true}
}

func rounded(v float64, digits int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return v
}

// rangeBelow words a range ratio as SGLang, InferenceX and early vLLM mean it: lengths from that share of the stated one, up to it.
func rangeBelow(ratio float64) string {
	if ratio >= 1 {
		return ""
	}
	return fmt.Sprintf("lengths %g-100%%", rounded(100*ratio, 6))
}

// rangeAround words a range ratio as vLLM now means it.
func rangeAround(ratio float64) string {
	if ratio == 0 || ratio >= 1 {
		return ""
	}
	return fmt.Sprintf("lengths ±%g%%", rounded(100*ratio, 6))
}

// loadGroup names the load, within which latencies are ranked.
func (r *record) loadGroup() string {
	var parts []string
	if rate := r.number("rate"); rate > 0 {
		parts = append(parts, "rate "+string(numberValue(rounded(rate, 4))))
		if v := r.value("burstiness"); v != "" && v != "1" {
			parts = append(parts, "burstiness "+v.String())
		}
	}
	if v := r.value("ramp_up_strategy"); v != "" {
		parts = append(parts, fmt.Sprintf("%s ramp from %s to %s", v, r.value("ramp_up_start_rps"), r.value("ramp_up_end_rps")))
	}
	if r.number("concurrency") > 0 {
		parts = append(parts, "concurrency "+string(r.value("concurrency")))
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", ")
	case r.trace:
		return "trace"
	case r.lookup("rate") == nil:
		return "unstated load"
	case r.number("requests") > 0:
		return model.Plural(int(r.number("requests")), "request") + " at once"
	}
	return "all at once"
}
