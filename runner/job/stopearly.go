package job

import (
	"context"
	"errors"
	"sync"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// errStoppedEarly ends a trial that has clearly missed its limits. The job does not fail, and goes on.
var errStoppedEarly = errors.New("the trial has clearly missed")

// An earlyStopper carries out the sweep's stop-early setting. A "clear miss" is a limit missed, or a request rate not kept up, by
// more than noise explains. The earlyStopper ends a trial once the requests so far show a clear miss, and marks a finished trial
// that shows one. It judges only a config's first trial: dropping a later, slow trial would bias the pooled figures.
type earlyStopper struct {
	point     model.LoadPoint
	missFound chan struct{} // closed once a miss is found that stops the trial

	mu         sync.Mutex
	hasSamples bool // the client reports individual requests, not just a summary
	miss       *model.ClearMiss
	partial    model.Trial // the figures up to the miss; its StoppedEarly is set once the trial is stopped
}

// newEarlyStopper returns nil for a round that must not be stopped early. due lists the round's trials.
func newEarlyStopper(plan *model.Plan, due []Trial) *earlyStopper {
	isFirstTrialAlone := len(due) == 1 && due[0].number <= 1
	if !plan.StopEarly || !isFirstTrialAlone {
		return nil
	}
	return &earlyStopper{point: due[0].Point, missFound: make(chan struct{})}
}

// observe looks for a clear miss in the requests so far. ended counts those that have ended, and samples has them all or, in a large
// trial, an even selection.
func (s *earlyStopper) observe(samples []model.Sample, ended int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hasSamples = true
	if s.partial.StoppedEarly {
		return
	}
	s.miss = stats.ClearMiss(samples, s.point.Load, s.point.SLO)
	// Some loads, such as traces, are never stopped early, since their early requests do not predict the rest.
	if s.miss != nil && stats.MayStopEarly(s.point.Load) {
		s.partial = stats.SummarizeStoppedEarly(samples, ended)
		close(s.missFound)
	}
}

// partialTrial returns the figures to save for a trial that was stopped early.
func (s *earlyStopper) partialTrial() model.Trial {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.partial
}

// watch runs beside the trial. An error from it stops the trial.
func (s *earlyStopper) watch(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-s.missFound:
		return errStoppedEarly
	}
}

// review records the miss, if any, in a result that is about to be saved.
func (s *earlyStopper) review(result *model.Trial) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case result.Invalid != "":
		result.StoppedEarly = false // whatever made the trial invalid may have caused the miss too
	case result.StoppedEarly:
		result.Miss = s.miss
		result.Invalid = s.miss.WhyStoppedEarly(s.point.SLO)
	case s.hasSamples: // the miss seen in the samples stands only if the finished trial's figures confirm it
		result.Miss = stats.ClearMissOfFinished(*result, s.miss, s.point.Load, s.point.SLO)
	default:
		result.Miss = stats.ClearMissOfSummary(result, s.point.Load, s.point.SLO)
	}
	return nil
}
