package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/model/redact"
	"sweeptui/runner/job"
)

// submitSlice is how long one step goes on submitting, so that a cancel is not kept waiting by a long queue.
const submitSlice = 2 * time.Second

var errOvertaken = errors.New("another supervisor is submitting it")

// submit hands queued attempts to the executor, in the plan's order, as far as the sweep's rules allow.
func (s *supervisor) submit(ctx context.Context) error {
	queued := slices.DeleteFunc(s.queued(), live.unwanted)
	s.polls.submitting = false
	if stale, _ := s.state.Stale(); len(queued) == 0 || stale != "" && len(s.out()) > 0 {
		return nil
	}
	gate := newGate(s.state, s.out())
	skipped := map[string][]live{}
	held := map[model.Resources]bool{}
	var err error
	for began := time.Now(); len(queued) > 0 && err == nil && time.Since(began) < submitSlice; queued = queued[1:] {
		l := queued[0]
		if why := gate.skip(l); why != "" {
			skipped[why] = append(skipped[why], l)
			continue
		}
		if !gate.open(l) || held[l.job.Resources] || time.Now().Before(s.notBefore) {
			continue
		}
		environment, saved, envErr := s.run.Environment(l.job.Submission(l.Attempt))
		if why := s.tooOld(saved, envErr); why != "" {
			skipped[why] = append(skipped[why], l)
			continue
		}
		var busy *Busy
		if busy, err = s.launch(ctx, l, environment); l.Out() {
			gate.add(l)
		} else if busy != nil {
			held[l.job.Resources] = true
			if until := time.Now().Add(scaled(busy.After)); !busy.Alone {
				s.notBefore = until.Add(s.pace.Tick / 2)
			} else if busy.After > 0 {
				defer func() { s.notBefore = until }()
			}
		}
	}
	s.polls.submitting = len(queued) > 0 && err == nil
	for why, attempts := range skipped {
		err = errors.Join(err, s.withdraw(attempts, model.Outcome{State: model.Skipped, Cause: why}))
	}
	return err
}

// tooOld keeps a forgotten run from taking allocations just because somebody has looked at it.
func (s *supervisor) tooOld(asked time.Time, environmentErr error) string {
	switch {
	case environmentErr != nil:
		return "the environment that it was asked for in is gone"
	case s.abandoned && time.Since(asked) > abandonedAfter:
		return fmt.Sprintf("the run had no supervisor for %.0f hours", abandonedAfter.Hours())
	}
	return ""
}

func nextTry(l live) int {
	if l.Submitting == nil {
		return 1
	}
	return l.Submitting.Try + 1
}

func (l live) submitting(try int) *model.Event {
	e := l.event(model.Submitting)
	e.Try = try
	return e
}

// launch makes one try at submitting an attempt.
func (s *supervisor) launch(ctx context.Context, l live, environment []string) (*Busy, error) {
	dir, try := s.dir(l), nextTry(l)
	committed := false
	id, err := s.executor.Submit(ctx, Launch{
		Plan: s.state.Plan, Job: l.job.Job, Attempt: dir, Args: job.Args(dir), Environment: environment,
		Commit: func() error {
			won, err := dir.ClaimSubmit(try)
			if err == nil {
				// Whoever has the claim may have died before saying so. Either way, polls will tell.
				err = s.record(l.submitting(try))
			}
			if committed = won && err == nil; !won && err == nil {
				return errOvertaken
			}
			return err
		},
	})
	var events []*model.Event
	busy, isBusy := errors.AsType[*Busy](err)
	refused, isRefused := errors.AsType[*Refused](err)
	switch {
	case err == nil:
		e := l.event(model.Submitted)
		e.Try, e.ID = try, id
		if events = append(events, e); l.Waiting != nil {
			events = append(events, l.waiting(model.Wait{}))
		}
		s.polls.expectChange(s.pace)
	case isBusy:
		if committed {
			events = append(events, l.event(model.Deferred))
			events[0].Try = try
		}
		if l.Wait().Reason != busy.Reason {
			events = append(events, l.waiting(model.Wait{Reason: busy.Reason}))
		}
	case isRefused:
		outcome := model.Outcome{State: model.Failed, Phase: model.PhaseSubmit, Cause: model.Printable(redact.NewMasker(environment).Mask(refused.Cause))}
		if !committed {
			return nil, s.withdraw([]live{l}, outcome)
		}
		events = append(events, l.event(model.Released))
		events[0].Outcome = &outcome
	case errors.Is(err, errOvertaken):
	default:
		// It may have got through. The others wait until the executor has answered a poll.
		s.polls.expectChange(s.pace)
		s.notBefore = time.Now().Add(s.pace.Eager)
		return nil, errors.Join(err, s.reportHealth(err))
	}
	if stale, _ := s.state.Stale(); stale != "" && committed {
		events = append(events, &model.Event{Kind: model.Health})
	}
	return busy, s.record(events...)
}
