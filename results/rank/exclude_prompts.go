package rank

import "fmt"

// The client has no tokenizer, so it detects only heavy truncation of real prompts. Slight truncation shows against another config.
// A lower count alone proves nothing, since tokenizers differ. So several prompts must also have exactly the maximum length.

const (
	// cutShare is the share of prompt tokens that a config may count fewer than its rival.
	cutShare = 0.02
	// templateTokens is by how much two chat templates may differ.
	templateTokens = 64
	// leastAtCeiling is how many prompts must have the greatest length for that to be no chance.
	leastAtCeiling = 3
)

// hasUnknownPromptLengths reports whether the built-in client sent prompts whose lengths it did not set.
func (r *Row) hasUnknownPromptLengths() bool {
	return r.totals.builtInClient && r.Config.WorkloadSpec.ISL == 0 && !r.Config.Trace && !r.Config.Breakdown.HasTurns()
}

// judgeCutPrompts excludes a row whose server truncated real prompts that another config's server read in full.
func (v rivals) judgeCutPrompts(r *Row) {
	if !r.hasUnknownPromptLengths() || r.Has(FlagTokens) {
		return
	}
	rival := v.longestPrompts[r.load()]
	if rival == nil || r.meanPrompt() >= (1-cutShare)*rival.meanPrompt() {
		return
	}
	ceiling, atCeiling := r.longestPrompt()
	if atCeiling < leastAtCeiling {
		return
	}
	if longest, _ := rival.longestPrompt(); longest > ceiling+templateTokens {
		r.exclude(FlagTokens, fmt.Sprintf("the server cut its prompts at %d tokens, where %s counted up to %d", ceiling, rival.Config.Name, longest))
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
