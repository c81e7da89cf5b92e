package supervisor

import (
	"context"

	"sweeptui/model"
	"sweeptui/runner/policy"
)

// A tuningCache keeps what is slow to work out. All of it follows from the run's state.
type tuningCache struct {
	matrix *policy.Matrix // of the newest plan
	tuner  *policy.Tuner  // as of the last result or choice
}

// reviewTuning takes in the results so far, and tells viewers how tuning stands.
func (s *supervisor) reviewTuning() error {
	s.tuning.tuner = nil
	if _, open := s.state.TuningSubmission(); !open {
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

// leaderEvals returns the events that start the accuracy jobs of tuning's leading rows.
func (s *supervisor) leaderEvals() []*model.Event {
	if s.tuning.tuner == nil {
		return nil
	}
	return s.tuning.tuner.Evals()
}

// offerNextRow starts the row that tuning would choose now, if there is room for it or for a smaller one.
func (r *submitRound) offerNextRow(ctx context.Context) error {
	// A poll may have read a cancel or an edit, or the review may have failed.
	if r.tuning.tuner == nil || r.reviewed != r.reviewKey() || !policy.MayChoose(r.state) {
		return nil
	}
	for a := range r.tuning.tuner.Offers() {
		if err := r.offer(ctx, a); err != nil {
			r.reviewed = reviewKey{} // the row may have been chosen all the same
			return err
		}
		if !a.Job.Pruned() {
			r.polls.submitting = true // there may be room for another
			return r.reviewTuning()
		}
		if !r.held[a.Job.Resources] {
			break
		}
	}
	return nil
}
