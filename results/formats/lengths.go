package formats

import (
	"cmp"
	"math"
	"slices"
)

// specialTokens is the slack for the tokens, such as BOS, that a tokenizer adds to a prompt or removes.
const specialTokens = 2

// Thresholds for deciding that two trials ran different workloads. A gap is the logarithm of the ratio of their mean lengths.
const (
	fixedGap           = 0.05 // between lengths that do not vary; a smaller gap is due to special tokens
	noiseGapPerRequest = 1.75 // 2.5 standard deviations of one request's length, where the deviation is 70% of the mean
	widestGap          = 0.55 // a larger gap is never treated as sampling noise
)

// A lengthKind says how to compare one kind of length: that of prompts or that of replies.
type lengthKind struct {
	mean func(*record) float64
	// narrowestGap is the gap below which varying lengths are never told apart.
	narrowestGap float64
	// chosenByClient is set if the server cannot affect the length. A fixed length and a varying one are then told apart
	// beyond narrowestGap.
	chosenByClient bool
}

var (
	promptLengths = lengthKind{mean: func(r *record) float64 { return r.measuredLengths.input }, narrowestGap: 0.08, chosenByClient: true}
	replyLengths  = lengthKind{mean: func(r *record) float64 { return r.measuredLengths.output }, narrowestGap: 0.15}
)

// splitByLengths divides records (trials read from files) whose settings give the same workload into groups with similar
// measured lengths. Many files do not state the lengths that were asked for, so only this tells their workloads apart.
func splitByLengths(records []*record) (parts [][]*record) {
	for _, part := range promptLengths.split(records) {
		if !slices.ContainsFunc(part, (*record).hasTargetOutputLength) {
			parts = append(parts, replyLengths.split(part)...)
			continue
		}
		// The reply length was set, so shorter replies are a failing of the config, not another workload. Ranking
		// detects them by comparing with AskedTokens.
		for _, r := range part {
			r.trial.AskedTokens = r.askedTokens()
		}
		parts = append(parts, part)
	}
	return parts
}

// hasTargetOutputLength reports whether replies were meant to be osl tokens long. An osl that comes from the file's name may
// be only a cap, which the model stops short of. It counts as a target if the file says how lengths vary around it
// (lengthVariation), or if replies reach 95% of it.
func (r *record) hasTargetOutputLength() bool {
	osl := r.settingNumber("osl")
	return osl > 0 && (!r.findSetting("osl").fromPath || r.lengthVariation != "" || r.measuredLengths.output >= 0.95*osl)
}

// askedTokens returns the total output tokens that the trial requested, or 0 if unknown. Files rarely state it. If the
// prompts were all isl long, each request is assumed to have asked for exactly osl tokens.
func (r *record) askedTokens() int {
	t := &r.trial
	isl := r.settingNumber("isl")
	osl := r.settingNumber("osl")
	// The slack of 1% here, and of 2% below, allows for tokenizers that count differently.
	exactPrompts := isl > 0 && r.lengthVariation == "" && math.Abs(r.measuredLengths.input-isl) <= specialTokens+isl/100
	// If replies are longer than an osl that comes from the file's name, that number was not the output length.
	pathIsWrong := r.measuredLengths.output > osl*1.02 && (osl == 0 || r.findSetting("osl").fromPath)
	if t.AskedTokens > 0 || !exactPrompts || pathIsWrong {
		return t.AskedTokens
	}
	return toCount(osl * float64(t.Completed.Value)).Value
}

// split sorts records by length, and cuts them wherever two neighbours lie further apart than chance would put them.
func (s lengthKind) split(records []*record) (parts [][]*record) {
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

func (s lengthKind) differ(shorter, longer *record) bool {
	// The shorter mean gets specialTokens of slack. Both get specialTokens more, so that a mean of 0 gives a finite gap.
	gap := math.Log((s.mean(longer) + specialTokens) / (s.mean(shorter) + 2*specialTokens))
	return gap > s.allowedGap(shorter, longer)
}

// allowedGap returns the largest gap between two records' mean lengths at which they still count as one workload.
func (s lengthKind) allowedGap(a, b *record) float64 {
	switch {
	case s.isFixed(a) && s.isFixed(b):
		return fixedGap
	case s.chosenByClient && (s.isFixed(a) || s.isFixed(b)):
		return s.narrowestGap
	case a.workloadStated && b.workloadStated: // both files say in full how their requests were made
		return widestGap
	}
	samplingNoise := noiseGapPerRequest * math.Sqrt(1/float64(a.measuredLengths.requests)+1/float64(b.measuredLengths.requests))
	return min(max(samplingNoise, s.narrowestGap), widestGap)
}

// isFixed guesses whether all requests had one length. The sign is a mean that is a whole number near a multiple of 32 or
// 50, as the lengths that people choose are. With fewer than 8 requests, that could easily be chance.
func (s lengthKind) isFixed(r *record) bool {
	mean := s.mean(r)
	nearMultipleOf := func(step float64) bool { return math.Abs(math.Remainder(mean, step)) <= specialTokens }
	return r.measuredLengths.requests >= 8 && mean == math.Trunc(mean) && (nearMultipleOf(32) || nearMultipleOf(50))
}
