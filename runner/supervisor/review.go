package supervisor

import (
	"sweeptui/model"
	"sweeptui/runner/policy"
)

// A reviewKey changes whenever a finished job may have gained work, so that review can be skipped while it stays the same.
type reviewKey struct {
	revision      int
	requests      int
	endedAttempts int
}

func (s *supervisor) reviewKey() reviewKey {
	point := reviewKey{
		revision: s.state.Plan.Revision,
		requests: s.state.Requests(),
	}
	for _, job := range s.state.Jobs {
		if job.Pending() == nil && !job.Pruned() {
			point.endedAttempts += len(job.Attempts)
		}
	}
	return point
}

// review adds the attempts that are due after new results or requests: for more trials that a user has asked for, for the
// evals of tuning's leading rows, or for further server starts that the results call for.
func (s *supervisor) review() error {
	point := s.reviewKey()
	if point == s.reviewed {
		return nil
	}
	// Work that the user has added comes first, since it may change which starts the results call for.
	events := s.moreTrials()
	if err := s.reviewTuning(); err != nil {
		return err
	}
	if len(events) == 0 {
		events = s.leaderEvals()
	}
	if len(events) == 0 {
		for _, start := range policy.Starts(s.state, s.activeSubmissions()) {
			events = append(events, start.Event())
		}
	}
	if err := s.record(events...); err != nil {
		return err
	}
	s.reviewed = point
	return nil
}

func (s *supervisor) moreTrials() (events []*model.Event) {
	jobs, cause := policy.MoreTrials(s.state)
	submissions := s.submissions()
	for _, job := range jobs {
		retry := job.RetryEvent(submissions[len(submissions)-1], cause.Reason) // the command that added the work
		retry.Revision = cause.Revision
		retry.Requests = cause.Requests
		events = append(events, retry)
	}
	return events
}

// activeSubmissions returns a function that reports whether a submission (a user's run, retry or apply) was made since the
// run last ended. Only those still have a saved environment.
func (s *supervisor) activeSubmissions() func(submission string) bool {
	known := map[string]bool{}
	return func(submission string) bool {
		active, ok := known[submission]
		if !ok {
			_, _, err := s.run.Environment(submission)
			active = err == nil
			known[submission] = active
		}
		return active
	}
}
