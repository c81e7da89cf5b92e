package model

import "time"

// A JobState is where a job stands.
type JobState string

const (
	Queued     JobState = "queued"
	Starting   JobState = "starting"
	Running    JobState = "running"
	Cancelling JobState = "cancelling"
	Succeeded  JobState = "succeeded"
	Failed     JobState = "failed"
	Cancelled  JobState = "cancelled"
	Skipped    JobState = "skipped"
	Pruned     JobState = "pruned" // tuning has not chosen the job's row
)

// Final reports whether the job has ended, until somebody retries it.
func (s JobState) Final() bool {
	return s == Succeeded || s == Failed || s == Cancelled || s == Skipped || s == Pruned
}

// An Attempt is one execution of a job. Each *Event field holds the attempt's event of that kind, or nil. If a kind occurs
// several times, fold keeps the first or the last.
type Attempt struct {
	Number int

	// Requests to retry or cancel, mostly from the user.
	Retry, Cancel *Event
	// From the supervisor. Deferred says that a submit did not reach the executor, and Waiting holds the latest QueueStatus.
	Submitting, Submitted, Deferred, Waiting, ResourcesFreed *Event
	// From the job's own process. Ready says that the server is up, and Scored that an accuracy eval has its score.
	Started, Ready, Progress, Scored, Finished, CleanedUp *Event

	lastSeen time.Time // the time of the newest event from the job's process
}

func (a *Attempt) fold(e *Event) {
	switch e.Kind {
	case RetryRequested:
		keepFirst(&a.Retry, e)
	case CancelRequested:
		keepFirst(&a.Cancel, e)
	case Submitting:
		keepLast(&a.Submitting, e)
	case Submitted:
		keepLast(&a.Submitted, e)
	case Deferred:
		keepLast(&a.Deferred, e)
	case Waiting:
		if e.QueueStatus != nil {
			keepLast(&a.Waiting, e)
		}
	case ResourcesFreed:
		if e.Outcome != nil {
			keepFirst(&a.ResourcesFreed, e)
		}
	case Started, Ready, Progressed, Measured, Scored, Finished, CleanedUp:
		a.foldJobEvent(e)
	}
}

// foldJobEvent records an event that the job's own process wrote.
func (a *Attempt) foldJobEvent(e *Event) {
	if e.Time.After(a.lastSeen) {
		a.lastSeen = e.Time
	}
	switch {
	case e.Kind == Started && e.Node != nil:
		keepFirst(&a.Started, e)
	case e.Kind == Ready && e.Fingerprint != nil:
		keepLast(&a.Ready, e)
	case e.Kind == Progressed && e.Progress != nil:
		keepLast(&a.Progress, e)
	case e.Kind == Scored:
		keepLast(&a.Scored, e)
	case e.Kind == Finished && e.Outcome != nil:
		keepFirst(&a.Finished, e)
	case e.Kind == CleanedUp:
		keepFirst(&a.CleanedUp, e)
	}
}

// Over reports whether the attempt's processes and allocation are known to be gone.
func (a *Attempt) Over() bool { return a.ResourcesFreed != nil }

// Outstanding reports whether the executor has, or may have, the attempt: it was submitted or being submitted, and is not over.
func (a *Attempt) Outstanding() bool {
	switch {
	case a.Over():
		return false
	case a.Submitted != nil || a.Started != nil:
		return true
	case a.Submitting == nil:
		return false
	}
	// The latest try at submitting may have reached the executor, unless it was deferred.
	return a.Deferred == nil || a.Deferred.SubmitTry < a.Submitting.SubmitTry
}

// Outcome is how the attempt ended, or nil. The job's own record (Finished) is preferred to the executor's (ResourcesFreed),
// unless something outside the job ended it: a signal or a kill for memory (Interrupted), or a lost node or preemption (Transient).
func (a *Attempt) Outcome() *Outcome {
	switch {
	case a.Cancel != nil && !a.Over():
		return nil
	case a.Over() && (a.ResourcesFreed.Outcome.Transient || a.ResourcesFreed.Outcome.Interrupted):
		return a.ResourcesFreed.Outcome
	case a.Finished != nil && !a.Finished.Outcome.Interrupted:
		return a.Finished.Outcome
	case a.Over():
		return a.ResourcesFreed.Outcome
	}
	return nil
}

// State is where the attempt stands.
func (a *Attempt) State() JobState {
	switch outcome := a.Outcome(); {
	case outcome != nil:
		return outcome.State
	case a.Cancel != nil:
		return Cancelling
	case a.Ready != nil:
		return Running
	case a.Started != nil:
		return Starting
	}
	return Queued
}

// SchedulerID is the executor's id for the attempt, if it has given one.
func (a *Attempt) SchedulerID() string {
	if a.Submitted == nil {
		return ""
	}
	return a.Submitted.ID
}

// QueueStatus is the executor's latest report on the unfinished attempt.
func (a *Attempt) QueueStatus() QueueStatus {
	if a.Waiting == nil {
		return QueueStatus{}
	}
	return *a.Waiting.QueueStatus
}

// Seconds is how long the attempt has held its allocation.
func (a *Attempt) Seconds(now time.Time) float64 {
	if a.Started == nil {
		return 0
	}
	end := a.lastSeen
	if a.Finished == nil && !a.Over() && now.After(end) {
		end = now
	}
	return end.Sub(a.Started.Time).Seconds()
}
