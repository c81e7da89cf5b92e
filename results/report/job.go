package report

import (
	"cmp"
	"fmt"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
)

// This file words a job's status. A Badge is a symbol, a text (its Word) and a colour (its Tone). A model.JobTrack is a job with
// its attempts: Last is the newest attempt, and Live is the progress of a running one, or nil.

var stateBadges = map[model.JobState]Badge{
	model.Queued:     {"○", "queued", Faint},
	model.Starting:   {"◐", "starting", Warning},
	model.Running:    {"●", "running", Active},
	model.Cancelling: {"◌", "cancelling", Warning},
	model.Succeeded:  {"✓", "succeeded", Good},
	model.Failed:     {"✗", "failed", Bad},
	model.Cancelled:  {"⊘", "cancelled", Warning},
	model.Skipped:    {"–", "skipped", Faint},
	model.Pruned:     {"·", "pruned", Faint},
}

// StateBadge returns the symbol, word and colour for the state of a job, a group of jobs or a run.
func StateBadge(state model.JobState) Badge { return stateBadges[state] }

// NeverStarts reports whether a job waits for something that its executor can never give.
func NeverStarts(t *model.JobTrack) bool { return t.State() == model.Queued && t.Last().Wait().Never }

// JobBadge says in a word or two what a job is doing: "queued 5m", "trial 2 40%", "done".
func JobBadge(t *model.JobTrack, now time.Time) Badge {
	if NeverStarts(t) {
		return Badge{"!", "cannot start", Bad}
	}
	badge := StateBadge(t.State())
	attempt := t.Last()
	switch t.State() {
	case model.Queued:
		if attempt.Submitted != nil {
			badge.Word += " " + display.Span(now.Sub(attempt.Submitted.Time).Seconds())
		}
	case model.Starting, model.Running:
		if t.Live() != nil {
			badge.Word = activity(t, now)
		}
	case model.Succeeded:
		badge.Word = "done"
	case model.Pruned:
		badge.Word = "not tried"
	}
	return badge
}

// activity says what a job that reports its progress is doing.
func activity(t *model.JobTrack, now time.Time) string {
	progress := t.Live()
	percent := int(100 * progress.Done)
	switch {
	case progress.Phase == model.PhaseStarting && t.State() == model.Starting:
		return "starting " + display.Span(t.Last().Seconds(now))
	case progress.Phase == model.PhaseSteps: // a GitHub Actions job
		return "running " + display.Span(t.Last().Seconds(now))
	case progress.Phase != model.PhaseTrial:
		return phaseText(progress.Phase)
	case progress.Probe != 0: // the load that a search is trying
		return fmt.Sprintf("try %s %d%%", Exact(progress.Probe), percent)
	case progress.Done > 0:
		return fmt.Sprintf("trial %d %d%%", progress.Trial, percent)
	}
	return fmt.Sprintf("trial %d", progress.Trial)
}

// JobNote gives the most useful detail about a job: why it is queued, why it ended, its score if it is an accuracy eval, or its
// [liveNote]. The badge has no text if there is no such detail.
func JobNote(t *model.JobTrack, now time.Time) Badge {
	state := t.State()
	switch {
	case NeverStarts(t):
		return Badge{Word: t.Last().Wait().Reason, Tone: Bad}
	case state == model.Queued:
		return Badge{Word: WaitingFor(t, now), Tone: Faint}
	case state == model.Failed && Cause(t) != "":
		return Badge{Word: Cause(t), Tone: Bad}
	case t.Eval != nil && t.Last().Scored != nil:
		return Score(t)
	case liveNote(t) != "":
		return Badge{Word: liveNote(t), Tone: Faint}
	}
	return Badge{Word: Cause(t), Tone: Faint}
}

// liveNote is the current step of a GitHub Actions job, the last reply of a server that is still starting, or that the scheduler has
// suspended the job.
func liveNote(t *model.JobTrack) string {
	progress := t.Live()
	switch {
	case progress == nil:
		return ""
	case t.Last().Wait().Reason == model.Suspended:
		return model.Suspended
	}
	return cmp.Or(progress.Step, progress.Answer)
}

// Cause says why a job ended, going by the attempt that decides its state. It is empty if the job has not ended, or simply
// succeeded.
func Cause(t *model.JobTrack) string {
	if outcome := t.Decisive().Outcome(); outcome != nil {
		return outcome.Cause
	}
	return ""
}

// WaitingFor gives the executor's reason that a job is queued, and when it expects the job to start.
func WaitingFor(t *model.JobTrack, now time.Time) string {
	attempt := t.Last()
	wait := attempt.Wait()
	if wait.Reason == "" && attempt.Deferred != nil && !attempt.Outstanding() {
		wait.Reason = attempt.Deferred.Why // why the last try at submitting did not reach the executor
	}
	if wait.Start.IsZero() {
		return wait.Reason
	}
	return Join(wait.Reason, "expected "+Clock(wait.Start, now))
}

// Score formats an accuracy eval's score against the minimum that it needs. The job's last attempt must have been scored.
func Score(t *model.JobTrack) Badge {
	score := t.Last().Scored.Score
	least := t.Eval.MinScore
	switch {
	case !score.Known:
		return Badge{Word: "no score", Tone: Bad}
	case !least.Known:
		return Badge{Word: fmt.Sprintf("score %.4g", score.Value)}
	case score.Value < least.Value:
		return Badge{Word: fmt.Sprintf("score %.4g, under %.4g", score.Value, least.Value), Tone: Bad}
	}
	return Badge{Word: fmt.Sprintf("score %.4g, needs %.4g", score.Value, least.Value)}
}

// JobDetail is the one phrase that a command prints beside a job's state.
func JobDetail(t *model.JobTrack, now time.Time) string {
	switch {
	case NeverStarts(t):
		return "can never start: " + t.Last().Wait().Reason
	case t.Live() != nil && t.Live().Phase == model.PhaseSteps:
		return t.Live().Step
	case t.Live() != nil:
		return Join(activity(t, now), liveNote(t))
	}
	return JobNote(t, now).Word
}

// JobIDs lists the ids of jobs.
func JobIDs(jobs []*model.JobTrack) []string {
	ids := make([]string, len(jobs))
	for i, t := range jobs {
		ids[i] = t.ID
	}
	return ids
}

// JobNames lists the names of jobs.
func JobNames(jobs []*model.JobTrack) []string {
	names := make([]string, len(jobs))
	for i, t := range jobs {
		names[i] = t.Name
	}
	return names
}

// phaseText names a phase for users. Journals and JSON call a server's start "loading", but users see "starting", since "load" means
// traffic.
func phaseText(phase model.Phase) string {
	if phase == model.PhaseStarting {
		return "starting"
	}
	return string(phase)
}
