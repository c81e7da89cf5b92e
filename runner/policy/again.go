package policy

import (
	"slices"

	"sweeptui/model"
)

// MoreTrials returns the jobs that had already succeeded when an edit or a request added trials, and the cause to record for their next attempts.
// A job gets one attempt for each cause, so that it can never be started over and over.
func MoreTrials(state *model.State) ([]*model.JobWithAttempts, model.RetryCause) {
	cause := model.RetryCause{Reason: model.RetryMoreTrials, Revision: state.Plan.Revision, UserRequestsSeen: state.UserRequests()}
	if cause.Revision == 1 && cause.UserRequestsSeen == 0 {
		return nil, cause // the sweep was never edited, and the user has requested nothing
	}
	var jobs []*model.JobWithAttempts
	for _, job := range state.JobsInLatestPlan() {
		if job.UnfinishedAttempt() != nil || job.State() != model.Succeeded || job.LastAttempt().Cancel != nil {
			continue
		}
		if !hadAttemptFor(job, cause) && LacksTrials(state, job) {
			jobs = append(jobs, job)
		}
	}
	return jobs, cause
}

func hadAttemptFor(job *model.JobWithAttempts, cause model.RetryCause) bool {
	return slices.ContainsFunc(job.Attempts, func(a *model.Attempt) bool { return a.RetryCause() == cause })
}

// RetriesAutomatically reports whether an attempt with this outcome is retried without the user's asking.
// That takes a transient failure, such as preemption, of an attempt that was not merely a check of earlier results.
func RetriesAutomatically(plan *model.Plan, a ActiveAttempt, outcome *model.Outcome) bool {
	if !outcome.Transient || a.IsCheck() || a.Attempt != a.Job.LastAttempt() {
		return false
	}
	inARow := 0
	for _, attempt := range slices.Backward(a.Job.Attempts) {
		if attempt.RetryCause().Reason != model.RetryInterrupted {
			break
		}
		inARow++
	}
	return inARow < plan.Retries
}

// LacksTrials reports whether a job has a point that was never measured, or fewer trials than were asked for.
// Changing the limits or the ranked metric adds no trials, except those that stop-early had skipped or
// cut short because a load clearly missed the old limits.
func LacksTrials(state *model.State, job *model.JobWithAttempts) bool {
	configs := state.Configs(job, nil)
	for i, point := range job.LoadPoints {
		measured := false
		moreRequested := false // the user has asked for more trials of a config than it has
		limitLoosened := false // a trial was stopped early under a limit that has since been loosened
		for _, c := range configs {
			if c.PointKey != point.Key {
				continue
			}
			measured = true
			// The sweep's stop-early gives no more trials to a load that clearly missed a limit, and leaves out heavier loads.
			if state.Plan.StopEarly && (c.SkippedByStopEarly() || c.ClearMiss() != nil) {
				continue
			}
			if len(c.Trials) == 0 && slices.ContainsFunc(c.Superseded, func(t model.Trial) bool { return t.StoppedEarly }) {
				limitLoosened = true
			}
			valid := len(c.Valid())
			if point.Search == nil && valid < job.TrialsWanted(c.Key).Min {
				return true
			}
			if valid < job.TrialsUserRequested(c.Key) {
				moreRequested = true
			}
		}
		if !measured || (moreRequested || limitLoosened) && hasNextTrial(state, job, i) {
			return true
		}
	}
	return false
}

// hasNextTrial reports whether the job would run a trial of one point. In a search, only the load that it ended on gets more trials.
func hasNextTrial(state *model.State, job *model.JobWithAttempts, point int) bool {
	in := For(state, job, 0, nil) // the input to Trial, which picks the next trial, for an attempt that is yet to be made
	in.LoadPoints = job.LoadPoints[point : point+1]
	_, ok := Trial(in)
	return ok
}
