package model

import (
	"cmp"
	"slices"
)

// A Goal is what tuning looks for.
type Goal string

const (
	GoalBest     Goal = "best"     // the row that ranks first
	GoalFrontier Goal = "frontier" // the rows on the Pareto frontier
)

// Tune says that only promising rows of the matrix are to run. Until a row is chosen, its job is [Pruned].
type Tune struct {
	Budget int    `json:"budget,omitempty"` // the most rows to start; 0 for no bound
	Goal   Goal   `json:"goal"`
	Seed   uint64 `json:"seed,omitempty"`

	// An edit that raises the budget, or changes the goal, jobs or limits, renews tuning. RenewedIn is the plan revision that the
	// last such edit made, and RenewedAfter how many rows had been tried by then. Both are 0 if there was no such edit.
	RenewedIn    int `json:"renewed_in,omitempty"`
	RenewedAfter int `json:"renewed_after,omitempty"`
}

// A TuningStop says why tuning chooses no more rows.
type TuningStop string

const (
	StopSettled   TuningStop = "settled"   // further rows are unlikely to improve on the best
	StopBudget    TuningStop = "budget"    // the budget is spent
	StopExhausted TuningStop = "exhausted" // no row is left
	StopCancelled TuningStop = "cancelled"
	StopFailures  TuningStop = "failures" // rows are skipped, or keep failing
)

// Interrupted reports whether tuning was stopped before it could finish.
func (s TuningStop) Interrupted() bool { return s == StopCancelled || s == StopFailures }

// A TuningStatus is what the supervisor last recorded about tuning. It is only for display: all choices follow from the results.
type TuningStatus struct {
	Stop TuningStop `json:"stop,omitempty"`

	Next   string      `json:"next,omitempty"`   // the id of the job that would start now, if there were room
	Reason RetryReason `json:"reason,omitempty"` // why that job would be chosen

	// Tuning stops as settled once WithoutGain, the count of consecutive results with no gain, reaches Patience.
	WithoutGain int `json:"without_gain"`
	Patience    int `json:"patience"`
}

// Coverage says how many of a tuned matrix's rows were tried.
type Coverage struct {
	Tried int `json:"tried"`
	Rows  int `json:"rows"`
}

// Pruned reports whether the job is a row of a tuned matrix that neither tuning nor the user has chosen, and so has no events.
func (job *JobWithAttempts) Pruned() bool {
	if job.plan == nil || job.plan.Tune == nil || len(job.Attempts) > 1 {
		return false
	}
	a := job.Attempts[0]
	return a.Retry == nil && a.Cancel == nil && a.Submitting == nil && a.ResourcesFreed == nil && a.Started == nil
}

// Tried reports whether the job is a row that counts against the budget: it has started, or is about to.
func (job *JobWithAttempts) Tried() bool {
	if job.Pruned() || job.Eval != nil {
		return false
	}
	return slices.ContainsFunc(job.Attempts, func(a *Attempt) bool {
		return a.Started != nil || !slices.Contains([]JobState{Cancelling, Cancelled, Skipped}, a.State())
	})
}

// FailedByItself reports whether the job's own settings made it fail, as by running out of memory. Tuning learns from such a
// failure, but not from preemption or a lost node.
func (job *JobWithAttempts) FailedByItself() bool {
	a := job.EffectiveAttempt()
	// An external cause is one such as a full disk or a kill.
	return a.Over() && a.State() == Failed && !a.Outcome().Transient && !a.ResourcesFreed.ExternalCause
}

// Coverage counts the rows of the newest plan.
func (s *State) Coverage() (c Coverage) {
	for _, job := range s.JobsInLatestPlan() {
		if job.Eval == nil {
			c.Rows++
		}
		if job.Tried() {
			c.Tried++
		}
	}
	return c
}

// IsExpectedTuningFailure reports whether a job's failure only shows that its row's settings do not work. Tuning expects some rows to
// fail like that, so the failure does not fail the run.
func (s *State) IsExpectedTuningFailure(job *JobWithAttempts) bool {
	if s.Plan.Tune == nil || !job.FailedByItself() || job.EffectiveAttempt().Outcome().Phase == PhaseSubmit {
		return false
	}
	// An eval that scored too low says something about the row. One that gave no score does not.
	return job.Eval == nil || job.evalResult().Score.Known
}

// TuningSubmission returns the id of the user's command that started or resumed tuning. open is false if the run has ended
// since that command, so that retrying one job does not restart tuning.
func (s *State) TuningSubmission() (submission string, open bool) {
	if s.Plan.Tune == nil {
		return "", false
	}
	if e := s.tuningCancelOrResume; e != nil && e.Kind == ResumeTuning && e.Revision >= s.Plan.Revision {
		endedSinceResume := s.ended != nil && s.ended.UserRequestsSeen > e.UserRequestsSeen
		return e.Submission, !endedSinceResume
	}
	endedOnThisRevision := s.ended != nil && s.ended.Revision >= s.Plan.Revision
	return s.Plan.Submission, !endedOnThisRevision
}

// TuningCancelled reports whether the user has cancelled tuning, and has neither resumed it nor renewed it by an edit since.
func (s *State) TuningCancelled() bool {
	e := s.tuningCancelOrResume
	return s.Plan.Tune != nil && e != nil && e.Kind == CancelTuning && e.Revision >= s.Plan.Tune.RenewedIn
}

// TuningStatus returns the supervisor's last status. It is zero until the supervisor has seen the newest edit of the sweep, and
// the newest request to resume tuning.
func (s *State) TuningStatus() TuningStatus {
	e := s.tuningStatus
	if e == nil || s.Plan.Tune == nil || e.Revision < s.Plan.Revision {
		return TuningStatus{}
	}
	if resume := s.tuningCancelOrResume; resume != nil && resume.Kind == ResumeTuning && e.UserRequestsSeen <= resume.UserRequestsSeen {
		return TuningStatus{}
	}
	return *e.Tuning
}

// TuningMayChooseMore reports whether a pruned row may still be chosen.
func (s *State) TuningMayChooseMore() bool {
	_, open := s.TuningSubmission()
	return open && s.TuningStatus().Stop == ""
}

// TuningEvent makes a CancelTuning, ResumeTuning or Tuned event, stamped with how much of the run its writer has seen.
func (s *State) TuningEvent(kind Kind) *Event {
	return &Event{Kind: kind, Revision: s.Plan.Revision, UserRequestsSeen: s.UserRequests()}
}

// keepMostUpToDate stores e in slot if its writer had seen a later revision of the plan or more user requests. Time only breaks
// ties, since clocks may differ.
func keepMostUpToDate(slot **Event, e *Event) {
	if *slot == nil || cmp.Or(e.Revision-(*slot).Revision, e.UserRequestsSeen-(*slot).UserRequestsSeen, compareEvents(e, *slot)) > 0 {
		*slot = e
	}
}
