package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/results/store"
)

// A supervisor is a loop: read the run, decide, act. All that it must not forget is in the run, so killing it loses nothing.
type supervisor struct {
	run      *store.Run
	journal  *store.Journal
	reader   *store.Reader
	state    *model.State
	past     model.Update // for the index
	indexed  int          // how many events the index has
	executor Executor
	pace     Pace

	abandoned bool // the run was without a supervisor for long
	polls     pollTimer
	absent    map[string]time.Time // by token: since when an attempt has been unaccounted for
	told      map[string]bool      // by token: the executor has been asked to cancel it
	notBefore time.Time            // of the next submit
	reviewed  string               // what the finished jobs were last reviewed against
}

// Supervise runs the supervisor of a run until all that was asked for is done, unless another is at it.
func Supervise(ctx context.Context, run *store.Run, newExecutor func(*model.Plan) Executor) error {
	if err := writable(run); err != nil {
		return err
	}
	for {
		holding, err := takeLease(run)
		if holding == nil {
			return err
		}
		again, err := supervise(ctx, run, holding, newExecutor)
		if holding.close(); err != nil || !again {
			return err
		}
	}
}

func supervise(ctx context.Context, run *store.Run, holding *holding, newExecutor func(*model.Plan) Executor) (again bool, err error) {
	s := &supervisor{
		run: run, journal: holding.journal, state: run.NewState(), abandoned: holding.abandoned,
		absent: map[string]time.Time{}, told: map[string]bool{},
	}
	past, reader, err := run.History()
	if err != nil {
		return false, err
	}
	s.reader = reader
	s.fold(past)
	s.executor = newExecutor(s.state.Plan)
	s.pace, s.polls.last = s.executor.Pace().scaled(), time.Now()
	for !s.state.Over() {
		err := s.step(ctx)
		switch lost := holding.lost(); {
		case errors.Is(lost, fs.ErrNotExist):
			// The run has been deleted, and with it any way to stop its jobs later.
			return false, s.executor.Cancel(ctx, s.handles(s.out()))
		case lost != nil || ctx.Err() != nil:
			return false, nil
		case store.Full(err):
			return false, err
		case err != nil:
			log.Print(err)
			time.Sleep(time.Second)
		}
		if !s.state.Over() && !s.polls.submitting {
			select {
			case <-time.After(s.pace.Tick):
			case <-s.pace.Exits:
				s.polls.next, s.notBefore = time.Now(), time.Now()
			}
		}
	}
	// A viewer first asks and then looks at the lease, and we do the reverse, so one of us sees the other.
	if err := errors.Join(s.saveIndex(), run.ReleaseLease(holding.lease), s.refresh()); err != nil {
		return false, err
	}
	return !s.state.Over(), nil
}

func (s *supervisor) step(ctx context.Context) error {
	if err := s.refresh(); err != nil {
		return err
	}
	// Each goes ahead whatever became of the one before: a failed poll must not hold up a cancel.
	if err := errors.Join(s.cancel(ctx), s.poll(ctx), s.review(), s.submit(ctx)); err != nil {
		return err
	}
	if !s.state.Idle() {
		if len(s.past.Events)-s.indexed > max(500, s.indexed/10) {
			return s.saveIndex()
		}
		return nil
	}
	return s.finish(ctx)
}

func (s *supervisor) refresh() error {
	update, err := s.reader.Read()
	s.fold(update)
	return err
}

func (s *supervisor) fold(update model.Update) {
	s.state.Fold(update)
	s.past.Plans = append(s.past.Plans, update.Plans...)
	for _, e := range update.Events {
		s.polls.ending = s.polls.ending || e.Kind == model.Finished
		if e.Kind != model.Progressed {
			s.past.Events = append(s.past.Events, e)
		}
	}
}

// record saves events and acts on them at once. The reader brings them again later, which changes nothing.
func (s *supervisor) record(events ...*model.Event) error {
	if err := s.journal.Append(events...); err != nil {
		return err
	}
	s.state.Fold(model.Update{Events: events})
	return nil
}

func (s *supervisor) saveIndex() error {
	if err := s.refresh(); err != nil {
		return err
	}
	s.indexed = len(s.past.Events)
	events := slices.Clip(s.past.Events)
	for _, t := range s.state.Jobs {
		for _, a := range t.Attempts {
			if a.Progress != nil {
				events = append(events, a.Progress)
			}
		}
	}
	if err := s.reader.SaveIndex(model.Update{Plans: s.past.Plans, Events: events}); err != nil {
		log.Print("the run will open more slowly: ", err)
	}
	return nil
}

// finish ends the run, for as long as nobody asks for more.
func (s *supervisor) finish(ctx context.Context) error {
	if s.reviewed != s.reviewKey() {
		return nil
	}
	ended := &model.Event{Kind: model.RunEnded, Requests: s.state.Requests(), Revision: s.state.Plan.Revision}
	if err := s.collect(ctx); err != nil {
		ended.Why = fmt.Sprintf("collecting the artifacts failed: %v; see %s", err, s.run.SupervisorLog())
	}
	s.run.ForgetEnvironments(s.asks()...)
	return s.record(ended)
}

// asks lists the users' commands that have been read, oldest first.
func (s *supervisor) asks() (asks []string) {
	for _, plan := range s.past.Plans {
		asks = append(asks, plan.Submission)
	}
	for _, e := range s.past.Events {
		if e.Submission != "" && e.Request != "" {
			asks = append(asks, e.Submission)
		}
	}
	return slices.Compact(asks)
}

// A live is an attempt that is not over.
type live struct {
	job *model.JobTrack
	*model.Attempt
}

func (s *supervisor) dir(l live) store.Attempt { return s.run.Attempt(l.job.ID, l.Number) }

func (l live) event(kind model.Kind) *model.Event {
	return &model.Event{Kind: kind, Job: l.job.ID, Attempt: l.Number}
}

// unwanted reports whether the attempt is to be stopped.
func (l live) unwanted() bool { return l.Cancel != nil || l.job.Replaced }

// live lists, in the plan's order, the attempts that are with the executor, or those that are not.
func (s *supervisor) live(out bool) (found []live) {
	for _, t := range s.state.Jobs {
		if a := t.Pending(); a != nil && a.Out() == out {
			found = append(found, live{t, a})
		}
	}
	return found
}

func (s *supervisor) out() []live    { return s.live(true) }
func (s *supervisor) queued() []live { return s.live(false) }

func (s *supervisor) handles(attempts []live) (handles []Handle) {
	for _, l := range attempts {
		handles = append(handles, Handle{Token: s.dir(l).Token(), ID: l.SchedulerID()})
	}
	return handles
}
