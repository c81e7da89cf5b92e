package formats

import (
	"cmp"
	"path"
	"strings"

	"sweeptui/model"
	"sweeptui/results/stats"
)

const isWarmupReason = "it is a warm-up"

// validate checks a record, which is one trial as a result file states it. It marks the trial as invalid if it cannot be ranked,
// and drops a TPOT that is misleadingly low.
func (r *record) validate() {
	t := &r.trial
	if reason := r.whyNothingWasMeasured(); reason != "" {
		t.Invalid = reason
		for _, l := range model.Latencies {
			r.deleteLatency(l)
		}
		return
	}
	if t.Completed.Known {
		t.Invalid = cmp.Or(stats.Invalid(t.Completed.Value, t.Failed.Value), t.Invalid)
	}
	if t.Invalid == "" && isNamedWarmup(r.settingsPath) {
		t.Invalid = isWarmupReason
	}
	if r.tool != ownBench && r.chunksUnderstateTPOT() { // `sweeptui bench` allows for such chunks itself
		r.deleteLatency(model.TPOT)
		t.Metrics.Delete(model.UserTPS) // it is 1/TPOT
		t.Sparkline.TPOT = nil
		r.unreliableTPOT = true
	}
}

// whyNothingWasMeasured says why the trial's latencies mean nothing, or returns "" if they do mean something.
func (r *record) whyNothingWasMeasured() string {
	t := &r.trial
	output, stated := t.Metrics.Get(model.OutputTPS)
	switch {
	case t.Completed == model.Known(0):
		return "no request completed"
	case stated && output == 0:
		return "no output tokens"
	case t.Metrics.IsZero():
		return "the file states no figure"
	}
	return ""
}

// isNamedWarmup reports whether the file or any folder in a result's relative path is called warmup.
func isNamedWarmup(rel string) bool {
	if !strings.Contains(rel, "arm") && !strings.Contains(rel, "ARM") { // a quick way to rule out most paths
		return false
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(rel, path.Ext(rel)), "/") {
		for _, word := range [...]string{"warmup", "warm-up", "warm_up", "warm up", "warmups"} {
			if strings.EqualFold(name, word) {
				return true
			}
		}
	}
	return false
}

// maxFirstChunkShare is how much of a reply may arrive with its first token before TPOT is too far off to rank by.
// Speculative decoding, at a few tokens to a chunk, stays below it.
const maxFirstChunkShare = 0.15

// chunksUnderstateTPOT reports whether replies came in so few chunks that TPOT is too low. TPOT divides the time after the first
// chunk by all tokens but one, including those that arrived within the first chunk. ITL is the gap between chunks, so ITL /
// TPOT is the number of tokens in a chunk.
func (r *record) chunksUnderstateTPOT() bool {
	t := &r.trial
	tpot := r.figure(model.TPOT.At(model.Mean))
	laterTokens := float64(t.OutputTokens)/float64(t.Completed.Value) - 1
	if tpot == 0 || positiveOrZero(laterTokens) == 0 {
		return false
	}
	tokensInChunk := r.figure(model.ITL.At(model.Mean)) / tpot
	return r.unstreamed || (tokensInChunk-1)/laterTokens > maxFirstChunkShare
}
