package model

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// An Update is what has been added to a run since it was last read.
type Update struct {
	Plans  []*Plan
	Events []*Event
}

// Empty reports whether nothing was added.
func (u Update) Empty() bool { return len(u.Plans) == 0 && len(u.Events) == 0 }

// State is a run as its plans and events describe it. The zero value is ready for Fold.
type State struct {
	Plan *Plan              // the newest revision; each applied edit of the sweep makes a new revision
	Jobs []*JobWithAttempts // in the plan's order, then the jobs that an edit removed

	// Recording, if set, reads a trial's file of samples. Each Trial in the results then gets a function that calls it.
	Recording func(file string) (Recording, error)

	jobsByID     map[string]*JobWithAttempts
	requestFiles map[string]bool // one for each user request (a cancel, a retry and so on) seen so far
	unreadable   []string        // a message for each damaged journal line, sorted; never changed in place, so copies of the state can share it
	health       *Event          // the supervisor's latest report on whether it can poll the executor
	ended        *Event          // the RunEnded event with the latest revision and the most requests

	tuningCancelOrResume *Event // the newest request to cancel or resume tuning
	tuningStatus         *Event
}

// Fold adds an update. Any order of the same updates gives the same state, and repeats change nothing.
func (s *State) Fold(u Update) {
	if s.jobsByID == nil {
		s.jobsByID = map[string]*JobWithAttempts{}
		s.requestFiles = map[string]bool{}
	}
	for _, plan := range u.Plans {
		s.addPlan(plan)
	}
	if len(u.Plans) > 0 {
		s.rebuildJobList()
	}
	var unreadable []string
	for _, e := range u.Events {
		if e.RequestFile != "" {
			s.requestFiles[e.RequestFile] = true
		}
		switch e.Kind {
		case Unreadable:
			unreadable = append(unreadable, e.Why)
		case Health:
			keepLast(&s.health, e)
		case CancelTuning, ResumeTuning:
			keepMostUpToDate(&s.tuningCancelOrResume, e)
		case Tuned:
			if e.Tuning != nil {
				keepMostUpToDate(&s.tuningStatus, e)
			}
		case RunEnded:
			if s.ended == nil || handledMore(e, s.ended) {
				s.ended = e
			}
		default:
			s.jobOrNew(e.Job).fold(e)
		}
	}
	if len(unreadable) > 0 {
		unreadable = append(unreadable, s.unreadable...)
		slices.Sort(unreadable)
		s.unreadable = slices.Compact(unreadable)
	}
}

// handledMore reports whether the supervisor had handled a later revision or more requests at RunEnded event a than at b. In a
// tie, the earlier event wins.
func handledMore(a, b *Event) bool {
	return cmp.Or(a.Revision-b.Revision, a.UserRequestsSeen-b.UserRequestsSeen, b.Time.Compare(a.Time)) > 0
}

// jobOrNew returns the job with an id, and creates it if needed: a job's events may be read before its plan.
func (s *State) jobOrNew(id string) *JobWithAttempts {
	if s.jobsByID[id] == nil {
		s.jobsByID[id] = &JobWithAttempts{Attempts: []*Attempt{{Number: 1}}}
	}
	return s.jobsByID[id]
}

// addPlan adds one revision of the plan.
func (s *State) addPlan(plan *Plan) {
	if s.Plan == nil || plan.Revision > s.Plan.Revision {
		s.Plan = plan
	}
	for i := range plan.Jobs {
		s.jobOrNew(plan.Jobs[i].ID).addRevision(plan, i)
	}
}

// rebuildJobList rebuilds s.Jobs, and marks the jobs that the newest plan does not list.
func (s *State) rebuildJobList() {
	s.Jobs = nil
	for _, job := range s.jobsByID {
		if job.Job != nil {
			job.RemovedByEdit = job.plan.Revision != s.Plan.Revision
			s.Jobs = append(s.Jobs, job)
		}
	}
	slices.SortFunc(s.Jobs, func(a, b *JobWithAttempts) int { return cmp.Or(b.plan.Revision-a.plan.Revision, a.position-b.position) })
}

// Job returns the job with an id, or nil.
func (s *State) Job(id string) *JobWithAttempts {
	if job := s.jobsByID[id]; job != nil && job.Job != nil {
		return job
	}
	return nil
}

// JobsInLatestPlan returns the jobs of the newest plan.
func (s *State) JobsInLatestPlan() []*JobWithAttempts { return s.Jobs[:len(s.Plan.Jobs)] }

// UserRequests counts the requests, such as cancel or retry, that users have made.
func (s *State) UserRequests() int { return len(s.requestFiles) }

// maxUnreadable is how many damaged lines are named.
const maxUnreadable = 10

// Unreadable has a sentence for each journal line that could not be read. Whatever shows the state must show these too.
func (s *State) Unreadable() []string {
	more := len(s.unreadable) - maxUnreadable
	if more <= 1 {
		return slices.Clone(s.unreadable)
	}
	return append(slices.Clone(s.unreadable[:maxUnreadable]), fmt.Sprintf("... and %d more lines cannot be read", more))
}

// Stale says why the supervisor cannot poll the executor, so that job states may be out of date, and since when.
func (s *State) Stale() (why string, since time.Time) {
	if s.health == nil || s.Over() {
		return "", time.Time{}
	}
	return s.health.Why, s.health.Time
}

// Over reports whether the run has ended: the supervisor has handled the newest plan and every request, and no attempt is
// left.
func (s *State) Over() bool {
	return s.ended != nil && s.ended.Revision >= s.Plan.Revision && s.ended.UserRequestsSeen >= len(s.requestFiles) && s.Idle()
}

// Idle reports whether every attempt of every job is over.
func (s *State) Idle() bool {
	return !slices.ContainsFunc(s.Jobs, func(job *JobWithAttempts) bool { return job.UnfinishedAttempt() != nil })
}

// EndProblem says what went wrong in ending the run, apart from its jobs.
func (s *State) EndProblem() string {
	if !s.Over() {
		return ""
	}
	return s.ended.Why
}

// EndedAt is when the run last ended; it is zero if it never has.
func (s *State) EndedAt() time.Time {
	if s.ended == nil {
		return time.Time{}
	}
	return s.ended.Time
}

// RunState is one of Running, Succeeded, Failed and Cancelled. Tuning expects some jobs to fail because of their own
// settings. Those fail the run only if no job succeeded, or if tuning gave up.
func (s *State) RunState() JobState {
	if !s.Over() {
		return Running
	}
	if outcome := s.ended.Outcome; outcome != nil { // a GitHub Actions run states its own
		return outcome.State
	}
	state := Succeeded
	if s.ended.Why != "" {
		return Failed
	}
	if s.TuningStatus().Stop == StopCancelled {
		state = Cancelled
	}
	var anyExpectedFailure, anySucceeded bool
	for _, job := range s.JobsInLatestPlan() {
		switch job.State() {
		case Succeeded:
			anySucceeded = true
		case Failed:
			if !s.IsExpectedTuningFailure(job) {
				return Failed
			}
			anyExpectedFailure = true
		case Cancelled, Skipped:
			state = Cancelled
		}
	}
	if anyExpectedFailure && (!anySucceeded || s.TuningStatus().Stop == StopFailures) {
		return Failed
	}
	return state
}

// A Failure is one cause of failure, with the jobs that failed for that cause.
type Failure struct {
	Cause string
	Jobs  []*JobWithAttempts
}

// Failures groups the plan's failed jobs by cause, the commonest first.
func (s *State) Failures() []Failure {
	var failures []Failure
	index := map[string]int{}
	for _, job := range s.JobsInLatestPlan() {
		if job.State() != Failed {
			continue
		}
		cause := job.LastAttempt().Outcome().Cause
		if _, ok := index[cause]; !ok {
			index[cause] = len(failures)
			failures = append(failures, Failure{Cause: cause})
		}
		failures[index[cause]].Jobs = append(failures[index[cause]].Jobs, job)
	}
	slices.SortStableFunc(failures, func(a, b Failure) int { return len(b.Jobs) - len(a.Jobs) })
	return failures
}

// keepLast stores e in slot if e is the later of the two, and keepFirst if it is the earlier. The order of reading does not
// matter.
func keepLast(slot **Event, e *Event) {
	if *slot == nil || compareEvents(e, *slot) > 0 {
		*slot = e
	}
}

func keepFirst(slot **Event, e *Event) {
	if *slot == nil || compareEvents(e, *slot) < 0 {
		*slot = e
	}
}

// compareEvents orders events by their try at submitting, and then by time. A hash breaks ties, the same way for every reader.
func compareEvents(a, b *Event) int {
	if order := cmp.Or(a.SubmitTry-b.SubmitTry, a.Time.Compare(b.Time)); order != 0 {
		return order
	}
	if reflect.DeepEqual(a, b) { // the same event read twice, which is common; this is much faster than hashing
		return 0
	}
	return cmp.Compare(Hash(a), Hash(b))
}
