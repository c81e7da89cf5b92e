package rank

import (
	"cmp"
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
	if !r.hasKnownMessageLength() || r.totals.validTrials == 0 || r.Has(FlagTokens) || r.Has(FlagShort) {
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

// A jobWorkload names the rows that one job measured of one workload, at any load.
type jobWorkload struct{ source, job, workload string }

func (r *Row) jobWorkload() jobWorkload {
	return jobWorkload{r.Config.Source, cmp.Or(r.Config.Job, r.Config.Name), r.Config.Workload}
}

// cutHistories is the evidence that a job's conversations end too early: its row, and a rival's with longer prompts at that load.
type cutHistories struct{ own, rival *Row }

// endsConversationsEarly reports whether conversations ended at the limit on context, or at more failed turns than a stray one.
func (r *Row) endsConversationsEarly() bool {
	const leastFailures = 3
	return r.Config.Breakdown.HasTurns() && (r.totals.contextOverflows > 0 || r.totals.failed >= leastFailures)
}

// findCutHistories finds the jobs whose prompts are shorter than a rival's because more of their conversations ended early.
// A count of such endings cannot tell that alone, since one of them may skip a single turn or hundreds.
func findCutHistories(rows []Row, longest map[load]*Row) map[jobWorkload]cutHistories {
	const leastShare = 0.9 // of the rival's mean prompt
	found := map[jobWorkload]cutHistories{}
	for i := range rows {
		r := &rows[i]
		if !r.endsConversationsEarly() || !r.canBeReference() {
			continue
		}
		rival := longest[r.load()]
		if r.meanPrompt() < leastShare*rival.meanPrompt() && r.totals.endedEarlyShare() > rival.totals.endedEarlyShare() {
			found[r.jobWorkload()] = cutHistories{own: r, rival: rival}
		}
	}
	return found
}

// judgeCutHistories excludes a config that skipped the longest prompts. The evidence may come from another
// load of its job, since the answers of two searches seldom share a load.
func (refs references) judgeCutHistories(r *Row) {
	if !r.endsConversationsEarly() {
		return
	}
	if cut, found := refs.cutShort[r.jobWorkload()]; found {
		r.exclude(FlagContext, fmt.Sprintf("its conversations end early, at the limit on context or a failed turn, so a prompt has %.0f tokens against %.0f for %s",
			cut.own.meanPrompt(), cut.rival.meanPrompt(), cut.rival.Config.Name))
	}
}
