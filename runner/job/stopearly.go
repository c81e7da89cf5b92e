package job

import (
	"context"
	"errors"
	"sync"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// errCut ends a trial early because it has clearly missed its limits, such as the point's SLO. The job does not fail, and goes on.
var errCut = errors.New("the trial has clearly missed")

// A missWatcher carries out stop-early. It ends a trial once the requests so far clearly miss, and marks a whole
// trial that does. Only a config's first trial is judged: to drop a later, slow one would flatter the others.
type missWatcher struct {
	point model.Point
	found chan struct{} // closed once there is a miss that cuts the trial

	mu       sync.Mutex
	observed bool // the client reports individual requests, not just a summary
	miss     *model.ClearMiss
	partial  model.Trial // the figures up to the miss
}

// newMissWatcher returns nil for a round that is to run whole.
func newMissWatcher(plan *model.Plan, due []Trial) *missWatcher {
	if !plan.StopEarly || len(due) > 1 || due[0].number > 1 {
		return nil
	}
	return &missWatcher{point: due[0].Point, found: make(chan struct{})}
}

// observe judges the requests that have ended. Samples may be a selection of them.
func (w *missWatcher) observe(samples []model.Sample, ended int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.observed = true
	if w.partial.StoppedEarly {
		return
	}
	w.miss = stats.ClearMiss(samples, w.point.Load, w.point.SLO)
	if w.miss != nil && stats.MayCut(w.point.Load) {
		w.partial = stats.SummarizeCut(samples, ended)
		close(w.found)
	}
}

// cutTrial is what to save of a trial that errCut has ended.
func (w *missWatcher) cutTrial() model.Trial {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.partial
}

func (w *missWatcher) watch(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-w.found:
		return errCut
	}
}

func (w *missWatcher) review(result *model.Trial) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case result.Invalid != "":
		result.StoppedEarly = false // the miss may be the doing of whatever spoilt the trial
	case result.StoppedEarly:
		result.Miss = w.miss
		result.Invalid = w.miss.WhyCut(w.point.SLO)
	case w.observed:
		result.Miss = stats.ClearMissOfWhole(*result, w.miss, w.point.Load, w.point.SLO)
	default:
		result.Miss = stats.ClearMissOfSummary(result, w.point.Load, w.point.SLO)
	}
	return nil
}
