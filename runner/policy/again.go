package policy

import (
	"slices"

	"sweeptui/model"
)

// An Again is a job that has succeeded and is due another attempt all the same.
type Again struct {
	Job *model.JobTrack
	model.RetryCause
}

// JobsAgain returns the jobs that ended too early to hear of more work, and those whose verdict is open.
// A job gets one attempt for each cause, so that it can never be started over and over.
func JobsAgain(state *model.State) []Again {
	plan := state.Plan
	moreTrials := model.RetryCause{Reason: model.RetryMoreTrials, Revision: plan.Revision, Requests: state.Requests()}
	openVerdict := model.RetryCause{Reason: model.RetryOpenVerdict}
	workWasAdded := plan.Revision > 1 || state.Requests() > 0
	unsettled := unsettledJobs(state)
	var due []Again
	for _, job := range state.Current() {
		if job.Pending() != nil || job.State() != model.Succeeded || wasCancelled(job) {
			continue
		}
		if workWasAdded && !hadAttemptFor(job, moreTrials) && LacksTrials(state, job) {
			due = append(due, Again{job, moreTrials})
		} else if slices.Contains(unsettled, job.ID) && !hadAttemptFor(job, openVerdict) {
			due = append(due, Again{job, openVerdict})
		}
	}
	return due
}

// unsettledJobs returns the ids of the jobs whose verdict would gain from another start of their server.
func unsettledJobs(state *model.State) []string {
	trials := state.Plan.Trials
	if trials.Max == trials.Min || len(Queued(state)) > 0 {
		return nil
	}
	// A cancelled job shows that the user wants the run to wind down, not to take more allocations.
	if slices.ContainsFunc(state.Current(), wasCancelled) {
		return nil
	}
	return Reload(state.Plan, state.Results("").Configs)
}

func wasCancelled(job *model.JobTrack) bool { return job.Last().Cancel != nil }

func hadAttemptFor(job *model.JobTrack, cause model.RetryCause) bool {
	return slices.ContainsFunc(job.Attempts, func(a *model.Attempt) bool { return a.RetryCause() == cause })
}

// RetriesAutomatically reports whether an attempt that has ended this way earns another without the user's asking.
func RetriesAutomatically(plan *model.Plan, a ActiveAttempt, outcome *model.Outcome) bool {
	if !outcome.Transient || a.IsCheck() || a.Attempt != a.Job.Last() {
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

// LacksTrials reports whether a job has a load point that was never measured, or fewer trials than were asked for.
// Limits and the ranked metric have no say, so changing them runs nothing.
func LacksTrials(state *model.State, job *model.JobTrack) bool {
	configs := state.Configs(job, nil)
	for i, point := range job.Points {
		measured := false
		raised := false
		for _, c := range configs {
			if c.Point != point.Key {
				continue
			}
			measured = true
			valid := len(c.Valid())
			if point.Search == nil && valid < job.Count(c.Key).Min {
				return true
			}
			if valid < job.Raised(c.Key) {
				raised = true
			}
		}
		if !measured || raised && hasNextTrial(state, job, i) {
			return true
		}
	}
	return false
}

// hasNextTrial asks about one point alone. Of a search's probes, only the answer is due more trials.
func hasNextTrial(state *model.State, job *model.JobTrack, point int) bool {
	in := For(state, job, 0, nil)
	in.Points = job.Points[point : point+1]
	_, due := Trial(in)
	return due
}
