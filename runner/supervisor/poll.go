package supervisor

import (
	"context"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/executor"
	"sweeptui/runner/policy"
)

const causeLost = "lost: it ended and left no record"

// poll asks the executor for the status of all submitted attempts, if a poll is due, and records what has changed.
func (s *supervisor) poll(ctx context.Context) error {
	attempts := policy.WithExecutor(s.state) // those that the executor has, or may have
	if s.polls.jobEnded && s.earlyPollWouldHelp(attempts) {
		s.polls.jobEnded = false
		s.polls.expectChange(s.pace) // brings the next poll forward; s.pace holds the executor's intervals and timeouts
	}
	if len(attempts) == 0 || !s.polls.due(s.pace) {
		return nil
	}
	polledAt := time.Now()
	statuses, pollErr := s.executor.Poll(ctx, s.handles(attempts))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.polls.polled(s.pace)
	if err := s.recordHealth(pollErr); err != nil || pollErr != nil {
		// During an outage no attempt counts as absent. A cancel may not have got through, so it will be sent again.
		clear(s.absentSince)
		clear(s.cancelSent)
		return err
	}
	hasEnded := func(a policy.ActiveAttempt) bool {
		status, known := statuses[s.attemptDir(a).UniqueName()]
		return !known || status.Ended != nil
	}
	// Read what the jobs that have ended wrote last, before deciding on their outcomes.
	if slices.ContainsFunc(attempts, hasEnded) {
		if err := s.refresh(); err != nil {
			return err
		}
	}
	var events []*model.Event
	for _, a := range attempts {
		if a.Over() {
			continue
		}
		status, known := statuses[s.attemptDir(a).UniqueName()]
		if known && a.Submitted == nil {
			events = append(events, submitted(a, 0, status.ID))
		}
		switch {
		case !hasEnded(a):
			events = append(events, s.handleAlive(a, status.QueueStatus)...)
		case !known && a.Submitted == nil && a.Started == nil:
			events = append(events, s.handleUnconfirmedSubmit(a, polledAt)...)
		default:
			events = append(events, s.handleEnded(ctx, a, status.Ended, polledAt)...)
		}
	}
	return s.record(events...)
}

// earlyPollWouldHelp reports whether to poll early because a job has recorded its own end. An early poll pays only if something waits
// for the executor to confirm that end: a queued job, tuning, the end of the run, the job's next attempt, or the cause of a
// signal, which only the executor knows.
func (s *supervisor) earlyPollWouldHelp(attempts []policy.ActiveAttempt) bool {
	allFinished := true
	for _, a := range attempts {
		if a.Finished == nil {
			allFinished = false
			continue
		}
		hasNextAttempt := a.Attempt != a.Job.LastAttempt()
		if a.Finished.Outcome.Interrupted || hasNextAttempt {
			return true
		}
	}
	return allFinished || s.state.TuningMayChooseMore() || len(policy.Queued(s.state)) > 0
}

// recordHealth records that the executor has stopped answering, or answers again.
func (s *supervisor) recordHealth(err error) error {
	why, _ := s.state.Stale() // the recorded reason why the executor cannot be polled, if any
	wasHealthy := why == ""
	switch {
	case wasHealthy && err != nil:
		return s.record(&model.Event{Kind: model.Health, Why: display.Printable(err.Error())})
	case !wasHealthy && err == nil:
		return s.record(&model.Event{Kind: model.Health})
	}
	return nil
}

// handleAlive handles an attempt that is pending or running. It returns an event if the reason for the wait, the nodes or the
// expected start time have changed.
func (s *supervisor) handleAlive(a policy.ActiveAttempt, wait model.QueueStatus) []*model.Event {
	uniqueName := s.attemptDir(a).UniqueName()
	delete(s.absentSince, uniqueName)
	delete(s.cancelSent, uniqueName) // so a cancel is repeated until it has worked
	before := a.QueueStatus()
	sameStart := wait.Start.Sub(before.Start).Abs() <= time.Minute
	if sameStart && wait.Reason == before.Reason && wait.Nodes == before.Nodes && wait.NeverStarts == before.NeverStarts {
		return nil
	}
	return []*model.Event{waiting(a, wait)}
}

// handleUnconfirmedSubmit handles an attempt whose Submit never returned an id, and that the executor does not know.
// After Pace.SubmitFailedAfter the submit counts as failed, and the attempt goes back into the queue.
func (s *supervisor) handleUnconfirmedSubmit(a policy.ActiveAttempt, polledAt time.Time) []*model.Event {
	if s.absentFor(a, polledAt) < s.pace.SubmitFailedAfter {
		return nil
	}
	delete(s.absentSince, s.attemptDir(a).UniqueName())
	return []*model.Event{deferred(a, a.Submitting.SubmitTry)}
}

// handleEnded handles an attempt that the executor says has ended, or has forgotten.
func (s *supervisor) handleEnded(ctx context.Context, a policy.ActiveAttempt, ended *model.Outcome, polledAt time.Time) []*model.Event {
	absentFor := s.absentFor(a, polledAt)
	outcome := outcomeOf(a, ended)
	if outcome == nil {
		if absentFor < s.pace.LostAfter {
			return nil
		}
		outcome = &model.Outcome{State: model.Failed, Cause: causeLost}
	}
	if !s.cleanUp(ctx, a) {
		return nil
	}
	_, _ = s.attemptDir(a).Claim() // a job runs only if it wins this claim, so one that has not started never will
	s.nextSubmit = time.Time{}     // there may be room now under a limit on submits
	freed := resourcesFreed(a, outcome)
	freed.JournalSize = s.reader.JournalSize(a.Job.ID, a.Number)
	events := []*model.Event{freed}
	if policy.RetriesAutomatically(s.state.Plan, a, outcome) {
		events = append(events, a.Job.RetryEvent(a.Submission(), model.RetryInterrupted))
	}
	return events
}

// absentFor returns the time since the first poll in which the attempt was missing or had ended.
func (s *supervisor) absentFor(a policy.ActiveAttempt, polledAt time.Time) time.Duration {
	uniqueName := s.attemptDir(a).UniqueName()
	if s.absentSince[uniqueName].IsZero() {
		s.absentSince[uniqueName] = polledAt
	}
	return polledAt.Sub(s.absentSince[uniqueName])
}

// outcomeOf weighs the job's own record of its ending against the executor's, either of which may be missing.
// It returns nil while the job's record may still be on its way.
// An Interrupted outcome is an end by a signal, and a Transient one is preemption or a node's failure.
func outcomeOf(a policy.ActiveAttempt, byExecutor *model.Outcome) *model.Outcome {
	var byJob *model.Outcome
	if a.Finished != nil {
		byJob = a.Finished.Outcome
	}
	switch {
	case byJob != nil && byJob.State == model.Succeeded:
		return byJob
	case a.Unwanted(): // it was cancelled, or an edit removed its job
		return &model.Outcome{State: model.Cancelled}
	case byExecutor == nil || byExecutor.Cause == "":
		return byJob
	case byJob == nil || byExecutor.Transient || byExecutor.Interrupted:
		return byExecutor
	case byJob.Interrupted && byExecutor.Cause != executor.CauseKilled:
		return byExecutor // the job only knows that it was signalled
	}
	return byJob
}
