package supervisor

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"sweeptui/model"
	"sweeptui/runner/policy"
)

// cancel stops the attempts that a user has cancelled, or whose job an edit has taken out of the plan.
func (s *supervisor) cancel(ctx context.Context) error {
	var queued, running []policy.ActiveAttempt
	for _, a := range policy.Queued(s.state) {
		if a.Unwanted() {
			queued = append(queued, a)
		}
	}
	err := s.endUnsubmitted(queued, model.Outcome{State: model.Cancelled})
	for _, a := range policy.WithExecutor(s.state) {
		uniqueName := s.attemptDir(a).UniqueName()
		if a.Unwanted() && !s.cancelSent[uniqueName] {
			s.cancelSent[uniqueName] = true
			running = append(running, a)
		}
	}
	if len(running) == 0 {
		return err
	}
	s.polls.expectChange(s.pace) // poll again soon
	return errors.Join(err, s.executor.Cancel(ctx, s.handles(running)))
}

// endUnsubmitted records an outcome for attempts that have not been submitted to the executor, and so ends them.
func (s *supervisor) endUnsubmitted(attempts []policy.ActiveAttempt, outcome model.Outcome) error {
	var events []*model.Event
	for _, a := range attempts {
		try := nextTry(a)
		ours, err := s.keepFromSubmitting(a, try)
		if err != nil {
			return errors.Join(err, s.record(events...))
		}
		if ours {
			// If tuning has only just chosen the attempt's row, withChoice records that choice first.
			events = append(events, withChoice(a, resourcesFreed(a, &outcome))...)
		} else {
			events = append(events, submitting(a, try)) // by another supervisor; polls will tell what came of it
		}
	}
	return s.record(events...)
}

// keepFromSubmitting keeps other supervisors from submitting an attempt. Tries at submitting are numbered, and only the supervisor
// that claims a number may make that try. It reports false if another supervisor has claimed this try first.
func (s *supervisor) keepFromSubmitting(a policy.ActiveAttempt, try int) (bool, error) {
	dir := s.attemptDir(a)
	// Without a directory no try has been claimed. Skip the claim, which would cost three directories for each job of a long queue.
	// Should an earlier supervisor, still alive, submit the attempt, the job reads that it is over and runs nothing.
	if _, err := os.Stat(dir.Path()); errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return dir.ClaimSubmit(try)
}
