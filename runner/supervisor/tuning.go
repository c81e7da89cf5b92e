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

// rebuildTuner rebuilds the tuner from the results so far, and records tuning's status for viewers if it has changed.
func (s *supervisor) rebuildTuner() error {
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

// submitNextTunedRow submits the row that tuning would choose now. If the executor has no room for that row, it tries rows that need
// fewer resources. A row counts as pruned until it is submitted.
func (p *submitPass) submitNextTunedRow(ctx context.Context) error {
	// review rebuilds the tuner. It is stale if an edit, a user's request or an attempt's end has come since, or if that review failed.
	tunerIsStale := p.tuning.tuner == nil || p.lastReview != p.reviewStamp()
	if tunerIsStale || !policy.MayChoose(p.state) {
		return nil
	}
	for a := range p.tuning.tuner.Offers() {
		if err := p.submitIfAllowed(ctx, a); err != nil {
			p.lastReview = reviewStamp{} // the row may have been submitted despite the error, so review again
			return err
		}
		if !a.Job.Pruned() {
			p.polls.submitting = true // puts off the next poll, since there may be room for another row
			return p.rebuildTuner()
		}
		if !p.noRoomFor[a.Job.Resources] {
			break // it was held back for another reason than its size, so a smaller row would be too
		}
	}
	return nil
}
