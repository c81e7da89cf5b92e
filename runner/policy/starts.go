package policy

import (
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// An ExtraStart is another attempt of a job that has succeeded, to measure some of its configs on a fresh server.
type ExtraStart struct {
	Job        *model.JobWithAttempts
	Reason     model.RetryReason
	Configs    []string // the keys of the configs to measure
	Trials     int      // for each config; 0 for the plan's count
	Submission string   // whose environment it gets
}

// Event is the request that the supervisor records for the start.
func (s ExtraStart) Event() *model.Event {
	return s.Job.FreshStartEvent(s.Submission, s.Reason, s.Configs, s.Trials)
}

// An endedRun is a run whose jobs have all ended. The rules for further server starts read it.
type endedRun struct {
	state    *model.State
	ranking  *rank.Ranking
	isActive func(submission string) bool // see ExtraStarts
}

// startRules are tried in order, and only the first that returns any starts is used. Later rules are tried again
// once those starts have ended, so they see the results. Each rule limits the number of its own starts.
var startRules = []func(*endedRun) []ExtraStart{
	(*endedRun).checkDriftedSearches,
	(*endedRun).confirmWinners,
}

// ExtraStarts returns the server starts that a run's results call for. There are none until tuning and every job have ended.
//
// isActive reports whether a submission (a `run`, `retry` or `apply`) was made since the run last ended. Only the jobs of such
// submissions get starts, so that looking at an old run, or editing its limits, starts nothing.
func ExtraStarts(state *model.State, isActive func(submission string) bool) []ExtraStart {
	if !state.Idle() || state.TuningMayChooseMore() {
		return nil
	}
	if _, isTuning := state.TuningSubmission(); isTuning && state.TuningCancelled() {
		return nil
	}
	hasSearch := slices.ContainsFunc(state.JobsInLatestPlan(), (*model.JobWithAttempts).Searches)
	if !state.Plan.Confirm && !hasSearch {
		return nil // no rule can apply, so the ranking is not computed
	}
	r := &endedRun{state: state, isActive: isActive}
	if r.wasStopped() {
		return nil
	}
	r.ranking = rankBy(state.Plan, state.Results("").Configs)
	for _, rule := range startRules {
		if starts := rule(r); len(starts) > 0 {
			return starts
		}
	}
	return nil
}

func rankBy(plan *model.Plan, configs []model.Config) *rank.Ranking {
	ranking, _ := rank.Rank(&model.Results{Configs: configs, Margin: plan.Margin}, rank.Options{By: plan.Rank}) // only a filter can fail
	return ranking
}

// wasStopped reports whether the run was stopped before its work was done, and so should start nothing more: jobs were skipped,
// or the user cancelled a job and no job finished after that. If one did, the cancel was not meant for the whole run.
func (r *endedRun) wasStopped() bool {
	var cancelled, finished *model.Event
	for _, job := range r.state.JobsInLatestPlan() {
		a := job.LastAttempt()
		switch {
		case !r.isActive(job.Submission(a)): // it is from before the run last ended
		case a.State() == model.Skipped:
			return true
		case a.Cancel != nil:
			cancelled = later(cancelled, a.Cancel)
		case a.Finished != nil:
			finished = later(finished, a.Finished)
		}
	}
	return cancelled != nil && later(cancelled, finished) == cancelled
}

// later returns a unless b is later. Either may be nil.
func later(a, b *model.Event) *model.Event {
	if a == nil || b != nil && b.Time.After(a.Time) {
		return b
	}
	return a
}

// activeSubmissionOf returns the submission that a job was measured for. ok is false if that submission is not active,
// or if the attempt only measured configs again.
func (r *endedRun) activeSubmissionOf(job *model.JobWithAttempts) (submission string, ok bool) {
	a := job.EffectiveAttempt()
	submission = job.Submission(a)
	return submission, len(a.Remeasures()) == 0 && r.isActive(submission)
}

// attemptsFor lists the job's attempts that were started for this reason, on behalf of active submissions.
func (r *endedRun) attemptsFor(job *model.JobWithAttempts, reason model.RetryReason) []*model.Attempt {
	return slices.DeleteFunc(slices.Clone(job.Attempts), func(a *model.Attempt) bool {
		return a.RetryCause().Reason != reason || !r.isActive(job.Submission(a))
	})
}

// checkDriftedSearches starts a job once more if its server changed speed (drifted) during a search. The start runs one trial of the
// search's highest passing load, and one of the load that may have missed a limit only because of the drift (Drift.Suspect). It runs
// no more than those, since the new server would then drift too.
func (r *endedRun) checkDriftedSearches() []ExtraStart {
	var starts []ExtraStart
	for _, search := range r.ranking.Searches {
		config := search.ReportedProbe().Config
		if search.Drift == nil || config.RemovedByEdit {
			continue
		}
		job := r.state.Job(config.JobID)
		submission, isActive := r.activeSubmissionOf(job)
		wasChecked := len(r.attemptsFor(job, model.RetryDrift)) > 0
		if !isActive || job.State() != model.Succeeded || wasChecked {
			continue
		}
		start := ExtraStart{Job: job, Reason: model.RetryDrift, Trials: 1, Submission: submission}
		for _, probe := range []*rank.Probe{search.Drift.Suspect, search.HighestPass} {
			if probe != nil {
				start.Configs = append(start.Configs, probe.Config.Key)
			}
		}
		starts = merge(starts, start)
	}
	return starts
}

// merge adds a start to a list in which each job has at most one.
func merge(starts []ExtraStart, start ExtraStart) []ExtraStart {
	at := slices.IndexFunc(starts, func(s ExtraStart) bool { return s.Job == start.Job })
	if at < 0 {
		return append(starts, start)
	}
	starts[at].Configs = append(starts[at].Configs, start.Configs...)
	return starts
}
