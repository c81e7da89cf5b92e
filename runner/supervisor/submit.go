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
	// submitTimeSlice is how long one iteration of the supervisor's loop goes on submitting, so that a cancel is not kept waiting by a long queue.
	submitTimeSlice = 2 * time.Second
	// environmentGoneAfter is how long a submission's saved environment variables may seem to be missing, as while a home directory is remounted.
	environmentGoneAfter = 10 * time.Minute
)

var errClaimedByOther = errors.New("another supervisor is submitting it")

// A submitPass is one pass over the queue of attempts that wait to be submitted to the executor.
type submitPass struct {
	*supervisor
	gate       *policy.Gate                      // applies the sweep's rules, such as max-parallel
	skipped    map[string][]policy.ActiveAttempt // by cause
	noRoomFor  map[model.Resources]bool          // resource requests that the executor has turned down as Busy
	unreadable map[string]error                  // by submission (a user's run, retry or apply): why its saved environment cannot be read
	pauseUntil time.Time                         // no submit is tried before this time, once the pass is over
}

// submit hands queued attempts to the executor, in order, as far as the sweep's rules allow.
func (s *supervisor) submit(ctx context.Context) error {
	s.polls.submitting = false // while it is set, polls are put off in favour of more submits
	queued := slices.DeleteFunc(policy.Queued(s.state), policy.ActiveAttempt.Unwanted)
	if len(queued) == 0 && !s.state.TuningMayChooseMore() {
		return nil
	}
	outage, _ := s.state.Stale()
	if outage != "" && len(policy.WithExecutor(s.state)) > 0 {
		return nil // the executor is not answering polls, so submit nothing until it does
	}
	pass := &submitPass{
		supervisor: s,
		gate:       policy.NewGate(s.state),
		skipped:    map[string][]policy.ActiveAttempt{},
		noRoomFor:  map[model.Resources]bool{},
		unreadable: map[string]error{},
	}
	var err error
	deadline := time.Now().Add(submitTimeSlice)
	for len(queued) > 0 && err == nil && time.Now().Before(deadline) {
		err = pass.submitIfAllowed(ctx, queued[0])
		queued = queued[1:]
	}
	s.polls.submitting = len(queued) > 0 && err == nil
	if len(queued) == 0 && err == nil {
		err = pass.submitNextTunedRow(ctx) // the row that tuning would choose now
	}
	if pass.pauseUntil.After(s.nextSubmit) {
		s.nextSubmit = pass.pauseUntil
	}
	for cause, attempts := range pass.skipped {
		err = errors.Join(err, s.endUnsubmitted(attempts, model.Outcome{State: model.Skipped, Cause: cause}))
	}
	return err
}

// submitIfAllowed submits an attempt, skips it, or leaves it in the queue.
func (p *submitPass) submitIfAllowed(ctx context.Context, a policy.ActiveAttempt) error {
	if cause := p.gate.WhySkip(a); cause != "" {
		p.skip(a, cause)
		return nil
	}
	if !p.gate.MayStart(a) || p.noRoomFor[a.Job.Resources] || time.Now().Before(p.nextSubmit) {
		return nil
	}
	if err := p.unreadable[a.Submission()]; err != nil {
		p.skipIfEnvironmentIsGone(a, err)
		return nil
	}
	environment, savedAt, err := p.run.Environment(a.Submission())
	if err != nil {
		return p.awaitEnvironment(a, err)
	}
	delete(p.envUnreadableSince, a.Submission())
	// Opening a run starts a supervisor. A run that was left days ago must not take allocations just because somebody looks at it.
	if p.lease.afterLongGap && time.Since(savedAt) > abandonedAfter {
		p.skip(a, fmt.Sprintf("the run had no supervisor for %.0f hours", abandonedAfter.Hours()))
		return nil
	}
	busy, err := p.trySubmit(ctx, a, environment)
	if a.Outstanding() { // the executor has the attempt, or may have
		p.gate.Started(a)
	} else if busy != nil {
		p.backOff(a, busy)
	}
	return err
}

func (p *submitPass) skip(a policy.ActiveAttempt, cause string) {
	p.skipped[cause] = append(p.skipped[cause], a)
}

// backOff delays further submits after a Busy error. With OnlyThisJob, jobs that need other resources may still be tried in this
// pass.
func (p *submitPass) backOff(a policy.ActiveAttempt, busy *executor.Busy) {
	p.noRoomFor[a.Job.Resources] = true
	until := time.Now().Add(shortenedInTests(busy.After))
	if busy.OnlyThisJob {
		p.pauseUntil = until
	} else {
		p.nextSubmit = until.Add(p.pace.Tick / 2) // Tick is the time between iterations of the supervisor's loop
	}
}

// awaitEnvironment leaves a submission's attempts queued while its saved environment cannot be read.
// It records the reason on a, the first of them.
func (p *submitPass) awaitEnvironment(a policy.ActiveAttempt, err error) error {
	p.unreadable[a.Submission()] = err
	if p.envUnreadableSince[a.Submission()].IsZero() {
		p.envUnreadableSince[a.Submission()] = time.Now()
	}
	p.skipIfEnvironmentIsGone(a, err)
	reason := display.Printable("waiting for its saved environment: " + err.Error())
	if a.QueueStatus().Reason == reason {
		return nil
	}
	return p.record(waiting(a, model.QueueStatus{Reason: reason}))
}

func (p *submitPass) skipIfEnvironmentIsGone(a policy.ActiveAttempt, err error) {
	if errors.Is(err, fs.ErrNotExist) && time.Since(p.envUnreadableSince[a.Submission()]) > shortenedInTests(environmentGoneAfter) {
		p.skip(a, "its saved environment is gone")
	}
}

// nextTry returns the number of the next try at submitting an attempt. An attempt takes several tries if the executor is busy.
func nextTry(a policy.ActiveAttempt) int {
	if a.Submitting == nil {
		return 1
	}
	return a.Submitting.SubmitTry + 1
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
			events = append(events, waiting(a, model.QueueStatus{})) // clears the earlier reason for waiting
		}
		s.polls.expectChange(s.pace)
	case isBusy && !committed && a.Choice != nil:
		// Tuning has only proposed this row. Nothing is recorded, so tuning chooses afresh when there is room.
	case isBusy:
		if committed {
			events = append(events, deferred(a, try)) // the executor did not get the attempt after all
		}
		if reason := masker.Mask(busy.Reason); a.QueueStatus().Reason != reason {
			events = append(events, waiting(a, model.QueueStatus{Reason: reason}))
		}
	case isRefused:
		outcome := model.Outcome{State: model.Failed, Phase: model.PhaseSubmit, Cause: display.Printable(masker.Mask(refused.Cause))}
		if !committed {
			return nil, s.endUnsubmitted([]policy.ActiveAttempt{a}, outcome)
		}
		events = append(events, resourcesFreed(a, &outcome)) // the attempt is over
	case errors.Is(err, errClaimedByOther):
		return nil, nil
	case ctx.Err() != nil:
		return nil, err // the next supervisor asks the executor whether it has the attempt
	default:
		// The submit may have succeeded. Other attempts wait until the executor has answered a poll.
		s.polls.expectChange(s.pace)
		s.nextSubmit = time.Now().Add(s.pace.MinPollGap)
		reason := display.Printable(masker.Mask(err.Error()))
		return nil, errors.Join(errors.New(reason), s.recordHealth(errors.New(reason)), s.record(waiting(a, model.QueueStatus{Reason: reason})))
	}
	outage, _ := s.state.Stale()
	if outage != "" && committed {
		events = append(events, &model.Event{Kind: model.Health}) // the executor answers again
	}
	return busy, s.record(events...)
}

// commit is called by the executor just before it submits. It claims this try, so that no other supervisor makes the same one, and
// records that the executor may have the attempt from here on.
func (s *supervisor) commit(a policy.ActiveAttempt, try int) error {
	ours, err := s.attemptDir(a).ClaimSubmit(try)
	if err != nil {
		return err
	}
	// Record it even if another supervisor has the claim, since that one may have died first. Polls show what came of it.
	// For a row that tuning has only proposed, withChoice records the choice too.
	if err := s.record(withChoice(a, submitting(a, try))...); err != nil {
		return err
	}
	if !ours {
		return errClaimedByOther
	}
	return nil
}
