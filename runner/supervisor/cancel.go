package supervisor

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"sweeptui/model"
	"sweeptui/runner/policy"
)

// cancel stops the attempts that are no longer wanted.
func (s *supervisor) cancel(ctx context.Context) error {
	var queued, running []policy.ActiveAttempt
	for _, a := range policy.Queued(s.state) {
		if a.Unwanted() {
			queued = append(queued, a)
		}
	}
	err := s.withdraw(queued, model.Outcome{State: model.Cancelled})
	for _, a := range policy.WithExecutor(s.state) {
		if token := s.dir(a).Token(); a.Unwanted() && !s.cancelSent[token] {
			s.cancelSent[token] = true
			running = append(running, a)
		}
	}
	if len(running) == 0 {
		return err
	}
	s.polls.expectChange(s.pace)
	return errors.Join(err, s.executor.Cancel(ctx, s.handles(running)))
}

// withdraw ends attempts that have not been submitted.
func (s *supervisor) withdraw(attempts []policy.ActiveAttempt, outcome model.Outcome) error {
	var events []*model.Event
	for _, a := range attempts {
		try := nextTry(a)
		ours, err := s.keepFromSubmitting(a, try)
		if err != nil {
			return errors.Join(err, s.record(events...))
		}
		if ours {
			events = append(events, withChoice(a, released(a, &outcome))...)
		} else {
			events = append(events, submitting(a, try)) // by another supervisor; polls will tell what came of it
		}
	}
	return s.record(events...)
}

// keepFromSubmitting claims a try at submitting an attempt, so that no other supervisor can make it.
// It reports false if another supervisor has claimed that try first.
func (s *supervisor) keepFromSubmitting(a policy.ActiveAttempt, try int) (bool, error) {
	dir := s.dir(a)
	// Without a directory no try has been claimed. Skip the claim, which would cost three directories for each job of a long queue.
	// Should a superseded supervisor still submit the attempt, the job reads that it is over and runs nothing.
	if _, err := os.Stat(dir.Path()); errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return dir.ClaimSubmit(try)
}
