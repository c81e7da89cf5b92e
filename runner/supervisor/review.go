package supervisor

import (
	"sweeptui/model"
	"sweeptui/runner/policy"
)

// A reviewStamp holds counts that change whenever a finished job may need another attempt. While they stay the same, review has
// nothing to do.
type reviewStamp struct {
	revision      int // of the plan; each edit of the sweep raises it
	requests      int // cancels, retries and the like that users have made
	endedAttempts int
}

func (s *supervisor) reviewStamp() reviewStamp {
	stamp := reviewStamp{
		revision: s.state.Plan.Revision,
		requests: s.state.UserRequests(),
	}
	for _, job := range s.state.Jobs {
		if job.UnfinishedAttempt() == nil && !job.Pruned() { // all of its attempts are over
			stamp.endedAttempts += len(job.Attempts)
		}
	}
	return stamp
}

// review adds the attempts that new results or requests call for. In order of priority, they are for: more trials that a user has
// asked for; the evals (accuracy tests) of tuning's best rows; and remeasuring configs on a fresh server start.
func (s *supervisor) review() error {
	stamp := s.reviewStamp()
	if stamp == s.lastReview {
		return nil
	}
	// Trials that the user has added come first, since their results may change which configs need remeasuring.
	events := s.moreTrials()
	if err := s.rebuildTuner(); err != nil {
		return err
	}
	if len(events) == 0 {
		events = s.bestRowEvals()
	}
	if len(events) == 0 {
		for _, start := range policy.ExtraStarts(s.state, s.activeSubmissions()) {
			events = append(events, start.Event())
		}
	}
	if err := s.record(events...); err != nil {
		return err
	}
	s.lastReview = stamp
	return nil
}

// moreTrials returns a retry for each finished job to which an edit or a request has added trials.
func (s *supervisor) moreTrials() (events []*model.Event) {
	jobs, cause := policy.MoreTrials(s.state)
	submissions := s.submissions()
	for _, job := range jobs {
		retry := job.RetryEvent(submissions[len(submissions)-1], cause.Reason) // the command that added the work
		// Recording which edit and requests it answers keeps the job from being retried twice for them.
		retry.Revision = cause.Revision
		retry.UserRequestsSeen = cause.UserRequestsSeen
		events = append(events, retry)
	}
	return events
}

// activeSubmissions returns a function that reports whether a submission (a user's run, retry or apply) was made since the
// run last ended. Only those still have their environment variables saved, since a run deletes them when it ends.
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
