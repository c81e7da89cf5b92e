// Package supervisor is the detached process that carries out a run: it hands attempts to the executor,
// polls them, cancels them, and records how they end. What should run next is for package policy to say.
//
// An attempt is one execution of a job. A submission is a user's run, retry or apply command, whose environment variables are
// saved for its attempts.
//
// All that a supervisor must not forget is in the run directory, so killing it loses nothing.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/executor"
	"sweeptui/runner/executor/registry"
	"sweeptui/runner/job"
	"sweeptui/runner/policy"
)

// A supervisor is a loop: read the run, decide, act.
type supervisor struct {
	run      *store.Run
	lease    *heldLease // the file that makes this process the run's only supervisor
	executor executor.Executor
	pace     executor.Pace // how often the executor may be polled

	reader          *store.Reader
	state           *model.State
	history         model.Update // all plans and events, for the index: a saved copy that makes the run quick to open
	indexedEvents   int          // how many events of history the saved index has
	unindexedEvents int          // how many later events are slow to read from the journals
	indexedPlans    int          // how many plans of history the saved index has

	polls              pollTimer
	absentSince        map[string]time.Time // by an attempt's unique name: since when the executor has not had it
	cancelSent         map[string]bool      // by an attempt's unique name
	envUnreadableSince map[string]time.Time // by submission: since when its environment has been unreadable
	nextSubmit         time.Time            // nothing is submitted before this
	lastReview         reviewStamp          // counts that tell whether the run has changed since review last ran
	tuning             tuningCache
}

// Run supervises a run until all that was asked for is done, unless it has a supervisor already.
func Run(ctx context.Context, run *store.Run) error {
	if err := run.Writable(); err != nil {
		return err
	}
	for {
		lease, err := takeLease(run)
		if lease == nil {
			return err
		}
		moreWork, err := supervise(ctx, run, lease)
		lease.close()
		if err != nil || !moreWork {
			return err
		}
	}
}

func newSupervisor(run *store.Run, lease *heldLease) (*supervisor, error) {
	history, reader, err := run.History()
	if err != nil {
		return nil, err
	}
	s := &supervisor{
		run:                run,
		lease:              lease,
		reader:             reader,
		state:              run.NewState(),
		polls:              pollTimer{last: time.Now()},
		absentSince:        map[string]time.Time{},
		cancelSent:         map[string]bool{},
		envUnreadableSince: map[string]time.Time{},
	}
	s.fold(history)
	s.executor, err = registry.For(s.state.Plan).Open(run, s.state.Plan)
	if err != nil {
		return nil, err
	}
	s.pace = scaledPace(s.executor.Pace())
	return s, nil
}

// supervise supervises the run until it is over or the lease is lost. It reports whether a user's request came in just as it
// released the lease.
func supervise(ctx context.Context, run *store.Run, lease *heldLease) (moreWork bool, err error) {
	s, err := newSupervisor(run, lease)
	if err != nil {
		return false, err
	}
	for !s.state.Over() {
		if lease.runIsGone() {
			return false, s.abandonRun(ctx)
		}
		if lease.superseded.Load() || ctx.Err() != nil { // another supervisor has taken over, or we are told to stop
			return false, nil
		}
		err := s.step(ctx)
		if store.Full(err) { // the disk or quota is full
			return false, err
		}
		if err != nil && ctx.Err() == nil {
			log.Print(err)
			time.Sleep(time.Second)
		}
		if !s.state.Over() && !s.polls.submitting { // no pause in the middle of submitting a long queue
			s.pause(ctx)
		}
	}
	// A command such as retry writes its request and then checks the lease. We release the lease and then read requests.
	// So either it starts a new supervisor, or we see its request.
	if err := errors.Join(s.saveLastIndex(), run.ReleaseLease(lease.Lease), s.refresh()); err != nil {
		return false, err
	}
	return !s.state.Over(), nil
}

func (s *supervisor) pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(s.pace.Tick):
	case <-s.pace.Exits: // a job has exited
		s.polls.next = time.Now()
		s.nextSubmit = time.Now()
	}
}

func (s *supervisor) step(ctx context.Context) error {
	if err := s.refresh(); err != nil {
		return err
	}
	// review adds the attempts that the results call for. All four run even if one fails: a failed poll must not hold up a cancel.
	if err := errors.Join(s.cancel(ctx), s.poll(ctx), s.review(), s.submit(ctx)); err != nil {
		return err
	}
	if s.state.Idle() && !s.state.TuningMayChooseMore() { // every attempt is over, and tuning will choose no more rows
		return s.endRun(ctx)
	}
	if s.indexIsBehind() {
		return s.saveIndex()
	}
	return nil
}

// largePlan is the count of jobs from which a plan is slow to read, and its index takes megabytes.
const largePlan = 5000

// indexIsBehind reports whether a new index would save the run's readers, its jobs among them, much time.
func (s *supervisor) indexIsBehind() bool {
	if s.indexedPlans < len(s.history.Plans) && len(s.state.Plan.Jobs) >= largePlan {
		return true
	}
	// Saving rewrites the whole index, so wait for a tenth more events.
	const minNewEvents = 500
	return s.unindexedEvents > max(minNewEvents, s.indexedEvents/10)
}

// refresh reads what has been written to the run directory since the last read.
func (s *supervisor) refresh() error {
	update, err := s.reader.Read()
	s.fold(update)
	return err
}

func (s *supervisor) fold(update model.Update) {
	s.state.Fold(update)
	s.history.Plans = append(s.history.Plans, update.Plans...)
	for _, e := range update.Events {
		if e.Kind == model.Finished {
			s.polls.jobEnded = true
		}
		if e.Kind != model.Progressed {
			s.history.Events = append(s.history.Events, e)
		}
		// Cancels, and the ends of attempts that never started, are written many to a line, so they are quick to read without the index.
		neverStarted := e.Kind == model.ResourcesFreed && e.JournalSize == 0
		quickToRead := e.Kind == model.CancelRequested || neverStarted
		if e.Kind != model.Progressed && !quickToRead {
			s.unindexedEvents++
		}
	}
}

// record appends events to the supervisor's journal, and applies them to the state at once. The next refresh reads them again,
// which changes nothing.
func (s *supervisor) record(events ...*model.Event) error {
	if err := s.lease.journal.Append(events...); err != nil {
		return err
	}
	s.state.Fold(model.Update{Events: events})
	return nil
}

// saveLastIndex leaves an index of the whole run, unless that is large and would hold little that is new.
func (s *supervisor) saveLastIndex() error {
	if len(s.state.Plan.Jobs) >= largePlan && !s.indexIsBehind() {
		return nil
	}
	return s.saveIndex()
}

func (s *supervisor) saveIndex() error {
	if err := s.refresh(); err != nil {
		return err
	}
	s.indexedEvents = len(s.history.Events)
	s.unindexedEvents = 0
	s.indexedPlans = len(s.history.Plans)
	events := slices.Clip(s.history.Events)
	for _, job := range s.state.Jobs {
		for _, attempt := range job.Attempts {
			if attempt.Progress != nil {
				events = append(events, attempt.Progress)
			}
		}
	}
	if err := s.reader.SaveIndex(model.Update{Plans: s.history.Plans, Events: events}); err != nil {
		log.Print("the run will open more slowly: ", err)
	}
	return nil
}

// endRun collects the artifacts and records the run's end. A later request reopens the run.
func (s *supervisor) endRun(ctx context.Context) error {
	if s.lastReview != s.reviewStamp() {
		return nil // the run has changed, and the next review may add attempts
	}
	ended := &model.Event{Kind: model.RunEnded, UserRequestsSeen: s.state.UserRequests(), Revision: s.state.Plan.Revision}
	err := s.collect(ctx)
	if ctx.Err() != nil {
		return nil // the next supervisor collects
	}
	if err != nil {
		ended.Why = fmt.Sprintf("collecting the artifacts failed: %v; see %s", err, s.run.SupervisorLog())
	}
	s.run.ForgetEnvironments(s.submissions()...) // delete the saved environment variables
	s.run.ForgetCleanUps()                       // delete the saved server.stop commands; any that remain are for a node that has failed
	return s.record(ended)
}

// submissions lists the ids of the run's submissions, oldest first.
func (s *supervisor) submissions() []string {
	var ids []string
	for _, plan := range s.history.Plans {
		ids = append(ids, plan.Submission)
	}
	for _, e := range s.history.Events {
		if e.Submission != "" && e.RequestFile != "" {
			ids = append(ids, e.Submission)
		}
	}
	return slices.Compact(ids)
}

func (s *supervisor) attemptDir(a policy.ActiveAttempt) store.Attempt {
	return s.run.Attempt(a.Job.ID, a.Number)
}

func (s *supervisor) handles(attempts []policy.ActiveAttempt) []executor.Handle {
	var handles []executor.Handle
	for _, a := range attempts {
		handles = append(handles, executor.Handle{UniqueName: s.attemptDir(a).UniqueName(), ID: a.SchedulerID()})
	}
	return handles
}

func (s *supervisor) launchOf(a policy.ActiveAttempt, environment []string) executor.Launch {
	dir := s.attemptDir(a)
	return executor.Launch{Plan: s.state.Plan, Job: a.Job.Job, Attempt: dir, Args: job.Args(dir), Environment: environment}
}
