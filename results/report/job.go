package report

import (
	"cmp"
	"fmt"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
)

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
func NeverStarts(job *model.JobWithAttempts) bool {
	return job.State() == model.Queued && job.LastAttempt().QueueStatus().NeverStarts
}

// JobBadge says in a word or two what a job is doing: "queued 5m", "trial 2 40%", "done".
func JobBadge(job *model.JobWithAttempts, now time.Time) Badge {
	if NeverStarts(job) {
		return Badge{"!", "cannot start", Bad}
	}
	badge := StateBadge(job.State())
	attempt := job.LastAttempt()
	switch job.State() {
	case model.Queued:
		if attempt.Submitted != nil {
			badge.Text += " " + display.Span(now.Sub(attempt.Submitted.Time).Seconds())
		}
	case model.Starting, model.Running:
		if job.LiveProgress() != nil {
			badge.Text = activity(job, now)
		}
	case model.Succeeded:
		badge.Text = "done"
	case model.Pruned: // tuning has not chosen it
		badge.Text = "not tried"
	}
	return badge
}

// activity says what a job that reports its progress is doing.
func activity(job *model.JobWithAttempts, now time.Time) string {
	progress := job.LiveProgress()
	percent := int(100 * progress.FractionDone)
	switch {
	case progress.Phase == model.PhaseStarting && job.State() == model.Starting:
		return "starting " + display.Span(job.LastAttempt().Seconds(now))
	case progress.Phase == model.PhaseSteps: // a GitHub Actions job
		return "running " + display.Span(job.LastAttempt().Seconds(now))
	case progress.Phase != model.PhaseTrial:
		return phaseText(progress.Phase)
	case progress.ProbedLoad != 0: // the load that a search is trying
		return fmt.Sprintf("try %s %d%%", AllDigits(progress.ProbedLoad), percent)
	case progress.FractionDone > 0:
		return fmt.Sprintf("trial %d %d%%", progress.TrialNumber, percent)
	}
	return fmt.Sprintf("trial %d", progress.TrialNumber)
}

// JobNote gives the most useful detail about a job: why it is queued, why it ended, its score if it is an accuracy eval, or its
// [liveNote]. The badge has no text if there is no such detail.
func JobNote(job *model.JobWithAttempts, now time.Time) Badge {
	state := job.State()
	switch {
	case NeverStarts(job):
		return Badge{Text: job.LastAttempt().QueueStatus().Reason, Tone: Bad}
	case state == model.Queued:
		return Badge{Text: WaitingFor(job, now), Tone: Faint}
	case state == model.Failed && Cause(job) != "":
		return Badge{Text: Cause(job), Tone: Bad}
	case job.Eval != nil && job.LastAttempt().Scored != nil:
		return Score(job)
	case liveNote(job) != "":
		return Badge{Text: liveNote(job), Tone: Faint}
	}
	return Badge{Text: Cause(job), Tone: Faint}
}

// liveNote is the current step of a GitHub Actions job, the last reply of a server that is still starting, or that the scheduler has
// suspended the job.
func liveNote(job *model.JobWithAttempts) string {
	progress := job.LiveProgress()
	switch {
	case progress == nil:
		return ""
	case job.LastAttempt().QueueStatus().Reason == model.Suspended:
		return model.Suspended
	}
	return cmp.Or(progress.ActionsStep, progress.LastServerReply)
}

// Cause says why a job ended, going by the attempt that decides its state. It is empty if the job has not ended, or simply
// succeeded.
func Cause(job *model.JobWithAttempts) string {
	if outcome := job.EffectiveAttempt().Outcome(); outcome != nil {
		return outcome.Cause
	}
	return ""
}

// WaitingFor gives the executor's reason that a job is queued, and when it expects the job to start.
func WaitingFor(job *model.JobWithAttempts, now time.Time) string {
	attempt := job.LastAttempt()
	wait := attempt.QueueStatus()
	if wait.Reason == "" && attempt.Deferred != nil && !attempt.Outstanding() {
		wait.Reason = attempt.Deferred.Why // why the last try at submitting did not reach the executor
	}
	if wait.Start.IsZero() {
		return wait.Reason
	}
	return Join(wait.Reason, "expected "+Clock(wait.Start, now))
}

// Score formats an accuracy eval's score against the minimum that it needs. The job's last attempt must have been scored.
func Score(job *model.JobWithAttempts) Badge {
	score := job.LastAttempt().Scored.Score
	least := job.Eval.MinScore
	switch {
	case !score.Known:
		return Badge{Text: "no score", Tone: Bad}
	case !least.Known:
		return Badge{Text: fmt.Sprintf("score %.4g", score.Value)}
	case score.Value < least.Value:
		return Badge{Text: fmt.Sprintf("score %.4g, under %.4g", score.Value, least.Value), Tone: Bad}
	}
	return Badge{Text: fmt.Sprintf("score %.4g, needs %.4g", score.Value, least.Value)}
}

// JobDetail is the one phrase that a command prints beside a job's state.
func JobDetail(job *model.JobWithAttempts, now time.Time) string {
	switch {
	case NeverStarts(job):
		return "can never start: " + job.LastAttempt().QueueStatus().Reason
	case job.LiveProgress() != nil && job.LiveProgress().Phase == model.PhaseSteps:
		return job.LiveProgress().ActionsStep
	case job.LiveProgress() != nil:
		return Join(activity(job, now), liveNote(job))
	}
	return JobNote(job, now).Text
}

// JobIDs lists the ids of jobs.
func JobIDs(jobs []*model.JobWithAttempts) []string {
	ids := make([]string, len(jobs))
	for i, job := range jobs {
		ids[i] = job.ID
	}
	return ids
}

// JobNames lists the names of jobs.
func JobNames(jobs []*model.JobWithAttempts) []string {
	names := make([]string, len(jobs))
	for i, job := range jobs {
		names[i] = job.Name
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
