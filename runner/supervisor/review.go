package supervisor

import (
	"sweeptui/model"
	"sweeptui/runner/policy"
)

// A reviewPoint changes whenever a finished job may have gained work.
type reviewPoint struct {
	revision      int
	requests      int
	endedAttempts int
}

func (s *supervisor) reviewPoint() reviewPoint {
	point := reviewPoint{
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

// review gives another attempt to the jobs that have succeeded and are due one.
func (s *supervisor) review() error {
	point := s.reviewPoint()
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

// activeSubmissions tells the submissions made since the run last ended. Their environments are still saved.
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
