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
	queueIsEmpty  bool
}

func (s *supervisor) reviewPoint() reviewPoint {
	point := reviewPoint{
		revision:     s.state.Plan.Revision,
		requests:     s.state.Requests(),
		queueIsEmpty: len(policy.Queued(s.state)) == 0,
	}
	for _, job := range s.state.Jobs {
		if job.Pending() == nil {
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
	submissions := s.submissions()
	var events []*model.Event
	for _, again := range policy.JobsAgain(s.state) {
		submission := again.Job.Submission(again.Job.Last())
		if again.Reason == model.RetryMoreTrials {
			submission = submissions[len(submissions)-1] // the command that added the work
		} else if _, _, err := s.run.Environment(submission); err != nil {
			continue // its part of the run ended earlier
		}
		retry := again.Job.RetryEvent(submission, again.Reason)
		retry.Revision = again.Revision
		retry.Requests = again.Requests
		events = append(events, retry)
	}
	if err := s.record(events...); err != nil {
		return err
	}
	s.reviewed = point
	return nil
}
