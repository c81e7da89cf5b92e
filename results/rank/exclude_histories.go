package rank

import (
	"fmt"

	"sweeptui/model"
)

const (
	// A history is the earlier turns of a conversation, which each prompt repeats. growthTolerance is the share by which
	// histories may grow less than expected. It is more than tokenizers and chat templates can account for.
	growthTolerance = 0.2
	// leastLaterTurns is how many follow-up turns are needed to measure how fast histories grow.
	leastLaterTurns = 50
)

// hasKnownMessageLength reports whether the length of each user message is known: the conversations are synthetic, and of one class.
func (r *Row) hasKnownMessageLength() bool {
	return r.Config.Breakdown.HasTurns() && r.Config.WorkloadSpec.ISL > 0
}

// judgeHistories excludes a config whose server counts output tokens that it does not return as text. Its later prompts are then
// shorter, which is less work. To rule out the model as the cause, the histories of the reference (the config with the
// longest prompts at the same load) must grow faster.
func (refs references) judgeHistories(r *Row) {
	// Skip a config that has no valid trial, or is already flagged for wrong token counts or short replies.
	if !r.hasKnownMessageLength() || r.totals.valid == 0 || r.Has(FlagTokens) || r.Has(FlagShort) {
		return
	}
	reference := refs.longestHistories[r.load()]
	if reference == nil || r.meanPrompt() >= (1-growthTolerance/2)*reference.meanPrompt() { // a cheap test, so that most rows need not read samples
		return
	}
	added, expected := r.historyGrowth()
	if added >= (1-growthTolerance)*expected {
		return
	}
	if referenceAdded, _ := reference.historyGrowth(); added < (1-growthTolerance)*referenceAdded {
		r.exclude(FlagTokens, fmt.Sprintf("a turn adds %.0f tokens to its histories and %.0f to those of %s, so its replies lack text",
			added, referenceAdded, reference.Config.Name))
	}
}

// historyGrowth returns the mean tokens that a turn added to the prompt in the first valid trial, and the mean expected:
// the previous reply plus a user message. Both are 0 if the samples are too few or cannot be read.
func (r *Row) historyGrowth() (added, expected float64) {
	trial := r.Config.Valid()[0]
	if trial.Recording == nil { // Recording loads the trial's samples
		return 0, 0
	}
	recording, err := trial.Recording()
	if err != nil {
		return 0, 0
	}
	prefix, _ := r.Config.Params.Get("prefix").Number()
	userMessage := r.Config.WorkloadSpec.ISL - int(prefix)
	last := map[int]*model.Sample{} // by conversation
	turns := 0.0
	for i := range recording.Samples {
		s := &recording.Samples[i]
		if before := last[s.Conversation]; before != nil && s.OK() && s.Turn == before.Turn+1 {
			added += float64(s.Input - before.Input)
			expected += float64(before.Output + userMessage)
			turns++
		}
		last[s.Conversation] = s
	}
	if turns < leastLaterTurns {
		return 0, 0
	}
	return added / turns, expected / turns
}
