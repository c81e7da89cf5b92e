package rank

import (
	"fmt"

	"sweeptui/model"
)

const (
	// historyShare is how much more slowly than they should a config's histories may grow. Tokenizers and chat templates differ by less.
	historyShare = 0.2
	// leastLaterTurns is how many it takes to tell how fast histories grow.
	leastLaterTurns = 50
)

// hasKnownQuestions reports whether the row's conversations are synthetic ones of one class.
func (r *Row) hasKnownQuestions() bool {
	return r.Config.Breakdown.HasTurns() && r.Config.WorkloadSpec.ISL > 0
}

// judgeHistories excludes a row whose server counts tokens in its replies that do not come back as text, and so never reads them again.
// It takes a rival to show that the model is not the cause.
func (v rivals) judgeHistories(r *Row) {
	if !r.hasKnownQuestions() || r.tally.valid == 0 || r.Has(FlagTokens) || r.Has(FlagShort) {
		return
	}
	rival := v.longestHistories[r.load()]
	if rival == nil || r.meanPrompt() >= (1-historyShare/2)*rival.meanPrompt() { // which spares most rows the reading of samples
		return
	}
	added, due := r.historyGrowth()
	if added >= (1-historyShare)*due {
		return
	}
	if rivalAdded, _ := rival.historyGrowth(); added < (1-historyShare)*rivalAdded {
		r.exclude(FlagTokens, fmt.Sprintf("a turn adds %.0f tokens to its histories and %.0f to those of %s, so its replies lack text", added, rivalAdded, rival.Config.Name))
	}
}

// historyGrowth returns the tokens that a turn added to its prompt in the first valid trial, and those of a reply and a question, on average.
// Both are 0 if its samples are too few or cannot be read.
func (r *Row) historyGrowth() (added, due float64) {
	trial := r.Config.Valid()[0]
	if trial.Recording == nil {
		return 0, 0
	}
	recording, err := trial.Recording()
	if err != nil {
		return 0, 0
	}
	prefix, _ := r.Config.Params.Get("prefix").Number()
	question := r.Config.WorkloadSpec.ISL - int(prefix)
	last := map[int]*model.Sample{} // by conversation
	turns := 0.0
	for i := range recording.Samples {
		s := &recording.Samples[i]
		if before := last[s.Conversation]; before != nil && s.OK() && s.Turn == before.Turn+1 {
			added += float64(s.Input - before.Input)
			due += float64(before.Output + question)
			turns++
		}
		last[s.Conversation] = s
	}
	if turns < leastLaterTurns {
		return 0, 0
	}
	return added / turns, due / turns
}
