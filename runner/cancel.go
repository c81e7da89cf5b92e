package runner

import (
	"cmp"
	"context"

	"sweeptui/model"
	"sweeptui/results/store"
)

// Cancel stops jobs, all of them if ids is empty, and returns when their processes and allocations are gone. It only writes
// requests into the run directory; the supervisor does the stopping.
func Cancel(ctx context.Context, run *store.Run, ids []string) error {
	if err := run.Writable(); err != nil {
		return err
	}
	c := &cancellation{ids: ids, targets: map[*model.Attempt]bool{}}
	var requestErr error
	_, err := Watch(ctx, run, func(state *model.State) bool {
		if requests := c.newRequests(state); len(requests) > 0 {
			requestErr = run.Request(requests...)
		}
		return requestErr != nil || c.done(state)
	})
	return cmp.Or(requestErr, err)
}

// A cancellation follows the attempts that one Cancel is to stop.
type cancellation struct {
	ids     []string
	targets map[*model.Attempt]bool
	begun   bool // newRequests has been called before
}

// newRequests adds the attempts that have appeared since the last call to c.targets, and returns the requests that stop them.
func (c *cancellation) newRequests(state *model.State) []*model.Event {
	var requests []*model.Event
	_, isTuning := state.TuningSubmission()
	if isTuning && len(c.ids) == 0 && !c.begun {
		requests = append(requests, state.TuningEvent(model.CancelTuning))
	}
	for _, job := range chosenJobs(state, c.ids) {
		// A pruned job is one that tuning has not chosen, so it has nothing to stop. It is cancelled only if it is named by id while
		// tuning may still choose it, to keep tuning from doing so.
		if job.Pruned() && (len(c.ids) == 0 || !state.TuningMayChooseMore()) {
			continue
		}
		for _, attempt := range job.Attempts {
			// After the first pass, cancel only attempts that the supervisor added before it read the cancel, not a user's later retry.
			// attempt.Retry is the event that added the attempt, and its RequestFile is the file in which a user asked for it.
			bySupervisor := attempt.Retry != nil && attempt.Retry.RequestFile == ""
			isLaterUserRetry := c.begun && !bySupervisor
			if attempt.Over() || c.targets[attempt] || isLaterUserRetry {
				continue
			}
			c.targets[attempt] = true
			// An attempt in a final state needs no request, but is not Over until its processes and allocation are gone.
			if attempt.Cancel == nil && !attempt.State().Final() {
				requests = append(requests, cancelEvent(job, attempt))
			}
		}
	}
	c.begun = true
	return requests
}

// done reports whether all targets are over. If the run then has no work left, and tuning will choose no more rows, done also
// waits until the supervisor has recorded the run's end.
func (c *cancellation) done(state *model.State) bool {
	for attempt := range c.targets {
		if !attempt.Over() {
			return false
		}
	}
	tuningGoesOn := state.TuningMayChooseMore() && len(c.ids) > 0 // without ids, tuning is cancelled too
	return state.Over() || !state.Idle() || tuningGoesOn
}

func cancelEvent(job *model.JobWithAttempts, attempt *model.Attempt) *model.Event {
	return &model.Event{Kind: model.CancelRequested, Job: job.ID, Attempt: attempt.Number}
}

// chosenJobs returns the jobs with the given ids, or all of them for none.
func chosenJobs(state *model.State, ids []string) []*model.JobWithAttempts {
	if len(ids) == 0 {
		return state.Jobs
	}
	var jobs []*model.JobWithAttempts
	for _, id := range ids {
		if job := state.Job(id); job != nil {
			jobs = append(jobs, job)
		}
	}
	return jobs
}
