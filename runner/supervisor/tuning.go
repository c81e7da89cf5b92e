package supervisor

import (
	"context"

	"sweeptui/model"
	"sweeptui/runner/policy"
)

// A tuningCache keeps the slow parts of tuning, which chooses the matrix rows to run by the results so far. All of it can be
// rebuilt from the run's state.
type tuningCache struct {
	matrix *policy.Matrix // of the newest plan
	tuner  *policy.Tuner  // as of the last result or choice
}

// reviewTuning rebuilds the tuner from the results so far, and records tuning's status for viewers if it has changed.
func (s *supervisor) reviewTuning() error {
	s.tuning.tuner = nil
	if _, isTuning := s.state.TuningSubmission(); !isTuning {
		return nil
	}
	if s.tuning.matrix == nil || s.tuning.matrix.Plan != s.state.Plan {
		s.tuning.matrix = policy.NewMatrix(s.state)
	}
	s.tuning.tuner = policy.NewTuner(s.state, s.tuning.matrix)
	status := s.tuning.tuner.Status()
	if status == s.state.TuningStatus() {
		return nil
	}
	e := s.state.TuningEvent(model.Tuned)
	e.Tuning = &status
	return s.record(e)
}

// bestRowEvals returns the events that start the evals (accuracy tests) of the best rows so far.
func (s *supervisor) bestRowEvals() []*model.Event {
	if s.tuning.tuner == nil {
		return nil
	}
	return s.tuning.tuner.Evals()
}

// offerNextRow submits the row that tuning would choose now. If the executor has no room for that row, it tries rows that need
// fewer resources. A row stops being pruned once it is submitted.
func (p *submitPass) offerNextRow(ctx context.Context) error {
	// A review (review.go) rebuilds the tuner, and saves a stamp: the counts of edits, user requests and ended attempts.
	// The tuner is out of date if the stamp has changed since, or if the review failed.
	if p.tuning.tuner == nil || p.reviewed != p.reviewStamp() || !policy.MayChoose(p.state) {
		return nil
	}
	for a := range p.tuning.tuner.Offers() {
		if err := p.offer(ctx, a); err != nil {
			p.reviewed = reviewStamp{} // the row may have been submitted despite the error, so review again
			return err
		}
		if !a.Job.Pruned() {
			p.polls.submitting = true // puts off the next poll, since there may be room for another row
			return p.reviewTuning()
		}
		if !p.noRoomFor[a.Job.Resources] {
			break // it was held back for another reason than its size, so a smaller row would be too
		}
	}
	return nil
}
