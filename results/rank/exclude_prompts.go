package rank

import "fmt"

// The client has no tokenizer, so it detects only heavy truncation of prompts that are text. Slight truncation shows only
// against a reference: the config whose server counted the longest prompts at the same load. A lower count alone proves
// nothing, since tokenizers differ. So several prompts must also have exactly the maximum length.

const (
	// truncatedShare is the share by which a config's prompt tokens may fall short of the reference's.
	truncatedShare = 0.02
	// templateTokens is by how many tokens two chat templates may differ.
	templateTokens = 64
	// leastAtCeiling is how many prompts must share the greatest length to show that the server truncates there.
	leastAtCeiling = 3
)

// hasSinglePrompts reports whether the built-in client sent prompts that are neither a trace's nor turns of conversations.
// A Row is a config in a ranking, and its totals are summed over its valid trials.
func (r *Row) hasSinglePrompts() bool {
	return r.totals.builtInClient && !r.Config.Trace && !r.Config.Breakdown.HasTurns()
}

// judgeTruncatedPrompts excludes a config whose server truncated prompts that the reference's server read in full.
func (refs references) judgeTruncatedPrompts(r *Row) {
	if !r.hasSinglePrompts() || r.Has(FlagTokens) { // FlagTokens: the server's token counts differ from what was sent
		return
	}
	reference := refs.longestPrompts[r.load()]
	if reference == nil || r.meanPrompt() >= (1-truncatedShare)*reference.meanPrompt() {
		return
	}
	ceiling, atCeiling := r.longestPrompt()
	if atCeiling < leastAtCeiling {
		return
	}
	longest, _ := reference.longestPrompt()
	if isl := r.Config.WorkloadSpec.ISL; isl > 0 {
		longest = min(longest, isl) // random words can overshoot on the reference's tokenizer, which is no fault of this server
	}
	if longest > ceiling+templateTokens {
		r.exclude(FlagTokens, fmt.Sprintf("the server cut its prompts at %d tokens, where %s counted up to %d", ceiling, reference.Config.Name, longest))
	}
}

func (r *Row) meanPrompt() float64 {
	input, _ := r.totals.tokens.MeanLengths()
	return float64(input)
}

// longestPrompt returns the greatest count of prompt tokens in the first valid trial, and how many requests have it.
// Both are 0 if its samples cannot be read.
func (r *Row) longestPrompt() (tokens, requests int) {
	trial := r.Config.Valid()[0]
	if trial.Recording == nil {
		return 0, 0
	}
	recording, err := trial.Recording()
	if err != nil {
		return 0, 0
	}
	for _, s := range recording.Samples {
		if !s.OK() {
			continue
		}
		if s.Input > tokens {
			tokens = s.Input
			requests = 0
		}
		if s.Input == tokens {
			requests++
		}
	}
	return tokens, requests
}
