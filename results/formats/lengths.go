package formats

import (
	"cmp"
	"math"
	"slices"
)

// specialTokens is how many a tokenizer adds to a prompt, or takes off it.
const specialTokens = 2

// Gaps between mean lengths, as logarithms of their ratio.
const (
	fixedGap  = 0.05 // between lengths that do not vary; less is special tokens
	chanceGap = 1.75 // 2.5 standard errors of one request, for lengths that vary by 70% of their mean
	widestGap = 0.55 // more than this is never put down to chance
)

// A side is the prompts of requests, or their replies.
type side struct {
	mean func(*record) float64
	// narrowestGap is the gap below which varying lengths are never told apart.
	narrowestGap float64
	// chosenByClient is set where the server has no say, so that fixed and varying lengths cannot be one workload by chance.
	chosenByClient bool
}

var (
	prompts = side{mean: func(r *record) float64 { return r.measured.input }, narrowestGap: 0.08, chosenByClient: true}
	replies = side{mean: func(r *record) float64 { return r.measured.output }, narrowestGap: 0.15}
)

// splitByLengths divides records that state the same into those that measured the same.
func splitByLengths(records []*record) (parts [][]*record) {
	for _, part := range prompts.split(records) {
		if !slices.ContainsFunc(part, (*record).demandsLength) {
			parts = append(parts, replies.split(part)...)
			continue
		}
		// Replies that fall short are then a fault of the config, not another workload.
		for _, r := range part {
			r.trial.AskedTokens = r.askedTokens()
		}
		parts = append(parts, part)
	}
	return parts
}

// demandsLength reports whether replies were meant to be osl long. A length in a file's name may be only a cap, which the model stops short of.
func (r *record) demandsLength() bool {
	osl := r.number("osl")
	return osl > 0 && (!r.lookup("osl").fromPath || r.spread != "" || r.measured.output >= 0.95*osl)
}

// askedTokens is known where each request asked for osl tokens. Files rarely say so, but then the prompts are all isl long too.
func (r *record) askedTokens() int {
	t := &r.trial
	isl := r.number("isl")
	osl := r.number("osl")
	exactPrompts := isl > 0 && r.spread == "" && math.Abs(r.measured.input-isl) <= specialTokens+isl/100
	// Replies above a length that only the path states show that it means something else.
	pathIsWrong := r.measured.output > osl*1.02 && (osl == 0 || r.lookup("osl").fromPath)
	if t.AskedTokens > 0 || !exactPrompts || pathIsWrong {
		return t.AskedTokens
	}
	return toCount(osl * float64(t.Completed.Value)).Value
}

// split sorts records by length, and cuts them wherever two neighbours lie further apart than chance would put them.
func (s side) split(records []*record) (parts [][]*record) {
	slices.SortFunc(records, func(a, b *record) int { return cmp.Compare(s.mean(a), s.mean(b)) })
	start := 0
	for end := 1; end <= len(records); end++ {
		if end == len(records) || s.differ(records[end-1], records[end]) {
			parts = append(parts, records[start:end])
			start = end
		}
	}
	return parts
}

func (s side) differ(shorter, longer *record) bool {
	gap := math.Log((s.mean(longer) + specialTokens) / (s.mean(shorter) + 2*specialTokens))
	return gap > s.allowedGap(shorter, longer)
}

func (s side) allowedGap(a, b *record) float64 {
	switch {
	case s.isFixed(a) && s.isFixed(b):
		return fixedGap
	case s.chosenByClient && (s.isFixed(a) || s.isFixed(b)):
		return s.narrowestGap
	case a.complete && b.complete:
		return widestGap
	}
	chance := chanceGap * math.Sqrt(1/float64(a.measured.requests)+1/float64(b.measured.requests))
	return min(max(chance, s.narrowestGap), widestGap)
}

// isFixed reports whether all requests had one length: their mean is then a whole number, and one that a person would pick.
func (s side) isFixed(r *record) bool {
	mean := s.mean(r)
	nearMultipleOf := func(step float64) bool { return math.Abs(math.Remainder(mean, step)) <= specialTokens }
	return r.measured.requests >= 8 && mean == math.Trunc(mean) && (nearMultipleOf(32) || nearMultipleOf(50))
}
