package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/runner/job"
)

const (
	causeLost    = "lost: it ended and left no record"
	whyTransient = "automatic retry"
)

// A pollTimer polls soon after something has happened, and then less and less often.
type pollTimer struct {
	last, next time.Time
	gap        time.Duration
	ending     bool // a job has recorded its end, and no poll has been brought forward for that
	submitting bool // a long queue is being submitted
}

// due holds early polls back until the last of a queue is submitted, so that a long one costs no more of them.
func (t *pollTimer) due(pace Pace) bool {
	return !time.Now().Before(t.next) && (!t.submitting || time.Since(t.last) >= pace.Quiet)
}

func (t *pollTimer) expectChange(pace Pace) {
	t.gap = pace.Eager
	if soon := time.Now().Add(pace.Eager); soon.Before(t.next) {
		t.next = soon
	}
}

func (t *pollTimer) polled(pace Pace) {
	t.gap = min(max(2*t.gap, pace.Eager), pace.Quiet)
	t.last = time.Now()
	t.next = t.last.Add(t.gap)
}

// cancel stops the attempts that are no longer wanted.
func (s *supervisor) cancel(ctx context.Context) error {
	err := s.withdraw(slices.DeleteFunc(s.queued(), func(l live) bool { return !l.unwanted() }), model.Outcome{State: model.Cancelled})
	handles := s.handles(slices.DeleteFunc(s.out(), func(l live) bool { return !l.unwanted() || s.told[s.dir(l).Token()] }))
	if len(handles) == 0 {
		return err
	}
	for _, h := range handles {
		s.told[h.Token] = true
	}
	s.polls.expectChange(s.pace)
	return errors.Join(err, s.executor.Cancel(ctx, handles))
}

// withdraw ends attempts that have not been submitted, by taking the right to submit them.
func (s *supervisor) withdraw(attempts []live, outcome model.Outcome) error {
	var events []*model.Event
	for _, l := range attempts {
		try := nextTry(l)
		won, err := s.dir(l).ClaimSubmit(try)
		if err != nil {
			return errors.Join(err, s.record(events...))
		}
		e := l.event(model.Released)
		if e.Outcome = &outcome; !won {
			e = l.submitting(try)
		}
		events = append(events, e)
	}
	return s.record(events...)
}

// poll asks the executor about all attempts at once, if it is time to.
func (s *supervisor) poll(ctx context.Context) error {
	out := s.out()
	if s.polls.ending && s.endingAwaited(out) {
		s.polls.ending = false
		s.polls.expectChange(s.pace)
	}
	if len(out) == 0 || !s.polls.due(s.pace) {
		return nil
	}
	asked := time.Now()
	statuses, pollErr := s.executor.Poll(ctx, s.handles(out))
	s.polls.polled(s.pace)
	if err := s.reportHealth(pollErr); err != nil || pollErr != nil {
		// Nothing is known of the time in between, and a cancel may not have got through.
		clear(s.absent)
		clear(s.told)
		return err
	}
	// What a job wrote before it ended is read before its end is judged.
	if slices.ContainsFunc(out, func(l live) bool {
		status, known := statuses[s.dir(l).Token()]
		return !known || status.Ended != nil
	}) {
		if err := s.refresh(); err != nil {
			return err
		}
	}
	var events []*model.Event
	for _, l := range out {
		status, known := statuses[s.dir(l).Token()]
		if !l.Over() {
			events = append(events, s.judge(l, status, known, asked)...)
		}
	}
	return s.record(events...)
}

// endingAwaited reports whether anything waits for the executor to confirm an ending: its cause, another
// attempt, or the end of the run. If not, it is worth no poll of its own, however many jobs end.
func (s *supervisor) endingAwaited(out []live) bool {
	return len(s.queued()) > 0 || !slices.ContainsFunc(out, func(l live) bool { return l.Finished == nil }) ||
		slices.ContainsFunc(out, func(l live) bool {
			return l.Finished != nil && (l.Finished.Outcome.Interrupted || l.Attempt != l.job.Last())
		})
}

func (s *supervisor) reportHealth(err error) error {
	why := ""
	if err != nil {
		why = model.Printable(err.Error())
	}
	if stale, _ := s.state.Stale(); (stale == "") == (why == "") {
		return nil
	}
	return s.record(&model.Event{Kind: model.Health, Why: why})
}

// judge turns the executor's word on an attempt into events.
func (s *supervisor) judge(l live, status Status, known bool, asked time.Time) (events []*model.Event) {
	token := s.dir(l).Token()
	if known && l.Submitted == nil {
		e := l.event(model.Submitted)
		e.ID = status.ID
		events = append(events, e)
	}
	if known && status.Ended == nil {
		delete(s.absent, token)
		delete(s.told, token) // so a cancel is repeated until it has worked
		if wait := l.Wait(); wait.Reason != status.Wait.Reason || wait.Nodes != status.Wait.Nodes || wait.Never != status.Wait.Never ||
			wait.Start.Sub(status.Wait.Start).Abs() > time.Minute {
			events = append(events, l.waiting(status.Wait))
		}
		return events
	}
	if s.absent[token].IsZero() {
		s.absent[token] = asked
	}
	absentFor := asked.Sub(s.absent[token])
	if !known && l.Submitted == nil && l.Started == nil {
		if absentFor < s.pace.Settle {
			return nil
		}
		delete(s.absent, token)
		e := l.event(model.Deferred)
		e.Try = l.Submitting.Try
		return []*model.Event{e}
	}
	outcome := ending(l, status.Ended)
	if outcome == nil && absentFor < s.pace.Lost {
		return events
	} else if outcome == nil {
		outcome = &model.Outcome{State: model.Failed, Cause: causeLost}
	}
	s.cleanUp(l)
	// If it has not started, this makes sure that it never will.
	_, _ = s.dir(l).Claim()
	s.notBefore = time.Time{} // there may be room now under a limit on submits
	released := l.event(model.Released)
	released.Outcome, released.JournalSize = outcome, s.reader.JournalSize(l.job.ID, l.Number)
	if events = append(events, released); outcome.Transient && l == (live{l.job, l.job.Last()}) && automaticRetries(l.job) < s.state.Plan.Retries {
		events = append(events, retryEvent(l.job, l.job.Submission(l.Attempt), whyTransient))
	}
	return events
}

// ending decides how an attempt has ended, given the executor's word, if any. It is nil while the job's own record may be on its way.
func ending(l live, ended *model.Outcome) *model.Outcome {
	var own *model.Outcome
	if l.Finished != nil {
		own = l.Finished.Outcome
	}
	told := ended != nil && ended.Cause != ""
	switch {
	case own != nil && own.State == model.Succeeded:
		return own
	case l.unwanted():
		return &model.Outcome{State: model.Cancelled}
	case told && (own == nil || ended.Transient || ended.Interrupted || own.Interrupted && ended.Cause != job.CauseKilled):
		return ended
	}
	return own
}

// automaticRetries counts those since the user last asked for the job.
func automaticRetries(t *model.JobTrack) (n int) {
	for _, a := range slices.Backward(t.Attempts) {
		if a.Retry == nil || a.Retry.Why != whyTransient {
			break
		}
		n++
	}
	return n
}

func retryEvent(t *model.JobTrack, ask, why string) *model.Event {
	return &model.Event{Kind: model.RetryRequested, Job: t.ID, Attempt: len(t.Attempts) + 1, Submission: ask, Why: why}
}

func (l live) waiting(wait model.Wait) *model.Event {
	e := l.event(model.Waiting)
	e.Wait = &wait
	return e
}
