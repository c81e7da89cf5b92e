package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/redact"
	"sweeptui/runner/executor"
	"sweeptui/runner/policy"
)

const (
	// submitTimeSlice is how long one step goes on submitting, so that a cancel is not kept waiting by a long queue.
	submitTimeSlice = 2 * time.Second
	// environmentGoneAfter is how long a saved environment may seem to be missing, as while a home directory is remounted.
	environmentGoneAfter = 10 * time.Minute
)

var errClaimedByOther = errors.New("another supervisor is submitting it")

// A submitRound is one pass over the queue.
type submitRound struct {
	*supervisor
	gate       *policy.Gate
	skipped    map[string][]policy.ActiveAttempt // by cause
	held       map[model.Resources]bool          // requests that the executor has no room for
	unreadable map[string]error                  // by submission: why its environment cannot be read
	pauseUntil time.Time                         // of the next round
}

// submit hands queued attempts to the executor, in order, as far as the sweep's rules allow.
func (s *supervisor) submit(ctx context.Context) error {
	s.polls.submitting = false
	queued := slices.DeleteFunc(policy.Queued(s.state), policy.ActiveAttempt.Unwanted)
	if len(queued) == 0 && !s.state.Choosing() {
		return nil
	}
	if stale, _ := s.state.Stale(); stale != "" && len(policy.WithExecutor(s.state)) > 0 {
		return nil // until a poll has been answered
	}
	round := &submitRound{
		supervisor: s,
		gate:       policy.NewGate(s.state),
		skipped:    map[string][]policy.ActiveAttempt{},
		held:       map[model.Resources]bool{},
		unreadable: map[string]error{},
	}
	var err error
	deadline := time.Now().Add(submitTimeSlice)
	for len(queued) > 0 && err == nil && time.Now().Before(deadline) {
		err = round.offer(ctx, queued[0])
		queued = queued[1:]
	}
	s.polls.submitting = len(queued) > 0 && err == nil
	if len(queued) == 0 && err == nil {
		err = round.offerNextRow(ctx)
	}
	if round.pauseUntil.After(s.nextSubmit) {
		s.nextSubmit = round.pauseUntil
	}
	for cause, attempts := range round.skipped {
		err = errors.Join(err, s.withdraw(attempts, model.Outcome{State: model.Skipped, Cause: cause}))
	}
	return err
}

// offer submits an attempt, skips it, or leaves it in the queue.
func (r *submitRound) offer(ctx context.Context, a policy.ActiveAttempt) error {
	if cause := r.gate.WhySkip(a); cause != "" {
		r.skip(a, cause)
		return nil
	}
	if !r.gate.MayStart(a) || r.held[a.Job.Resources] || time.Now().Before(r.nextSubmit) {
		return nil
	}
	if err := r.unreadable[a.Submission()]; err != nil {
		r.skipIfEnvironmentIsGone(a, err)
		return nil
	}
	environment, savedAt, err := r.run.Environment(a.Submission())
	if err != nil {
		return r.awaitEnvironment(a, err)
	}
	delete(r.envUnreadableSince, a.Submission())
	// A forgotten run must not take allocations just because somebody has looked at it.
	if r.lease.afterLongGap && time.Since(savedAt) > abandonedAfter {
		r.skip(a, fmt.Sprintf("the run had no supervisor for %.0f hours", abandonedAfter.Hours()))
		return nil
	}
	busy, err := r.trySubmit(ctx, a, environment)
	if a.Outstanding() {
		r.gate.Started(a)
	} else if busy != nil {
		r.hold(a, busy)
	}
	return err
}

func (r *submitRound) skip(a policy.ActiveAttempt, cause string) {
	r.skipped[cause] = append(r.skipped[cause], a)
}

// hold delays further submits after a Busy error: those with the same resources, or all unless Busy.Alone is set.
func (r *submitRound) hold(a policy.ActiveAttempt, busy *executor.Busy) {
	r.held[a.Job.Resources] = true
	until := time.Now().Add(scaled(busy.After))
	if busy.Alone {
		r.pauseUntil = until
	} else {
		r.nextSubmit = until.Add(r.pace.Tick / 2)
	}
}

// awaitEnvironment leaves a submission's attempts queued while its saved environment cannot be read.
// It records the reason on a, the first of them.
func (r *submitRound) awaitEnvironment(a policy.ActiveAttempt, err error) error {
	r.unreadable[a.Submission()] = err
	if r.envUnreadableSince[a.Submission()].IsZero() {
		r.envUnreadableSince[a.Submission()] = time.Now()
	}
	r.skipIfEnvironmentIsGone(a, err)
	reason := display.Printable("waiting for its saved environment: " + err.Error())
	if a.Wait().Reason == reason {
		return nil
	}
	return r.record(waiting(a, model.Wait{Reason: reason}))
}

func (r *submitRound) skipIfEnvironmentIsGone(a policy.ActiveAttempt, err error) {
	if errors.Is(err, fs.ErrNotExist) && time.Since(r.envUnreadableSince[a.Submission()]) > scaled(environmentGoneAfter) {
		r.skip(a, "its saved environment is gone")
	}
}

func nextTry(a policy.ActiveAttempt) int {
	if a.Submitting == nil {
		return 1
	}
	return a.Submitting.Try + 1
}

// trySubmit makes one try at submitting an attempt, and records what came of it.
func (s *supervisor) trySubmit(ctx context.Context, a policy.ActiveAttempt, environment []string) (*executor.Busy, error) {
	try := nextTry(a)
	committed := false
	launch := s.launchOf(a, environment)
	launch.Commit = func() error {
		err := s.commit(a, try)
		committed = err == nil
		return err
	}
	id, err := s.executor.Submit(ctx, launch)
	busy, isBusy := errors.AsType[*executor.Busy](err)
	refused, isRefused := errors.AsType[*executor.Refused](err)
	masker := redact.NewMasker(environment)
	var events []*model.Event
	switch {
	case err == nil:
		events = append(events, submitted(a, try, id))
		if a.Waiting != nil {
			events = append(events, waiting(a, model.Wait{}))
		}
		s.polls.expectChange(s.pace)
	case isBusy && !committed && a.Choice != nil:
		// The row stays unchosen, so the choice is made afresh when there is room.
	case isBusy:
		if committed {
			events = append(events, deferred(a, try))
		}
		if reason := masker.Mask(busy.Reason); a.Wait().Reason != reason {
			events = append(events, waiting(a, model.Wait{Reason: reason}))
		}
	case isRefused:
		outcome := model.Outcome{State: model.Failed, Phase: model.PhaseSubmit, Cause: display.Printable(masker.Mask(refused.Cause))}
		if !committed {
			return nil, s.withdraw([]policy.ActiveAttempt{a}, outcome)
		}
		events = append(events, released(a, &outcome))
	case errors.Is(err, errClaimedByOther):
		return nil, nil
	case ctx.Err() != nil:
		return nil, err // the next supervisor looks for the attempt by its token
	default:
		// The submit may have succeeded. Other attempts wait until the executor has answered a poll.
		s.polls.expectChange(s.pace)
		s.nextSubmit = time.Now().Add(s.pace.Eager)
		reason := display.Printable(masker.Mask(err.Error()))
		return nil, errors.Join(errors.New(reason), s.recordHealth(errors.New(reason)), s.record(waiting(a, model.Wait{Reason: reason})))
	}
	if stale, _ := s.state.Stale(); stale != "" && committed {
		events = append(events, &model.Event{Kind: model.Health})
	}
	return busy, s.record(events...)
}

// commit claims a try at submitting, and records that the executor may have the attempt from here on.
func (s *supervisor) commit(a policy.ActiveAttempt, try int) error {
	ours, err := s.dir(a).ClaimSubmit(try)
	if err != nil {
		return err
	}
	// Record it even if another supervisor has the claim, since that one may have died first. Polls show what came of it.
	if err := s.record(withChoice(a, submitting(a, try))...); err != nil {
		return err
	}
	if !ours {
		return errClaimedByOther
	}
	return nil
}
