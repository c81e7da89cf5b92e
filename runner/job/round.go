package job

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"

	"sweeptui/model"
)

// A Trial is a measurement that is about to be taken.
type Trial struct {
	Point      model.LoadPoint // in a search, with its load set to ProbedLoad
	ProbedLoad float64         // the load that a search is trying; 0 outside a search

	config      string // the config's key
	fingerprint string
	repeatOf    int // the number of an earlier trial whose requests it sends again, or 0
	number      int // which of the config's valid trials it will be
}

func (t Trial) progress(phase model.Phase) model.Progress {
	return model.Progress{Phase: phase, ConfigKey: t.config, PointKey: t.Point.Key, ProbedLoad: t.ProbedLoad, TrialNumber: t.number}
}

// A Round is the trials that a client measures in one call, with the methods by which it runs commands and saves results.
type Round struct {
	Trials []Trial // never empty

	attemptCtx context.Context
	recorder   *recorder // writes the attempt's journal
	server     *server
	saver      *saver
	watchers   []watcher // run beside the client, to take readings or to stop the round
	jobErr     error     // why the job cannot go on after this round: a watcher's error, or the server's end

	earlyStopper *earlyStopper // ends a trial that clearly misses its limits; nil unless the sweep's stop-early applies
	measuring    bool          // the warm-up is over
	disturbed    *model.Trial  // a trial whose GPUs were shared with another program or too hot, or that was suspended
	// severalAtOnce is set when the client delivered several results together. Readings cannot then be matched to each one.
	severalAtOnce bool

	suspension *suspensionDetector
	isRemote   bool // see Needs.Remote
}

// runWithWatchers runs a step of the client with watchers beside it. The step's context ends if one of them fails, or the server ends.
func (r *Round) runWithWatchers(watchers []watcher, step func(context.Context, *Round) error) error {
	r.watchers = watchers
	ctx, stop := context.WithCancelCause(r.server.runningCtx)
	watcherErrs := make(chan error, len(watchers))
	var watching sync.WaitGroup
	for _, w := range watchers {
		watching.Go(func() {
			if err := w.watch(ctx); err != nil {
				if !errors.Is(err, errStoppedEarly) { // stopping a trial early does not end the job
					watcherErrs <- err
				}
				stop(err)
			}
		})
	}
	err := step(ctx, r)
	stop(nil)
	watching.Wait()
	if len(watcherErrs) > 0 && r.jobErr == nil {
		r.jobErr = <-watcherErrs
	}
	return err
}

// wasSuspended reports whether a suspension of the job has spoilt the round.
func (r *Round) wasSuspended() bool { return !r.isRemote && r.suspension.detected() }

// Begin shows users that the client has begun a trial.
func (r *Round) Begin(t Trial) { r.recorder.enterPhase(t.progress(model.PhaseTrial)) }

// observe passes the requests that have ended so far to the earlyStopper, if there is one.
func (r *Round) observe(samples []model.Sample, ended int) {
	if r.earlyStopper != nil {
		r.earlyStopper.observe(samples, ended)
	}
}

// LoadPoints returns all of the job's points, also those that this round does not measure.
func (r *Round) LoadPoints() []model.LoadPoint { return r.recorder.job.LoadPoints }

// NewOutDir makes an empty directory for the results of the job's client command.
func (r *Round) NewOutDir() (string, error) { return r.server.shell.newOutDir() }

// RunClient runs the job's client command to its end, with values and ${{ out }}, and collects its results meanwhile.
func (r *Round) RunClient(ctx context.Context, values model.Params, out string, collector *Collector) error {
	return collector.During(ctx, func(ctx context.Context) error {
		return r.server.shell.run(ctx, clientCommand, r.server.job.Client, values.With("out", model.ValueOf(out)))
	})
}

// MaskFiles hides secrets in the files below a directory.
func (r *Round) MaskFiles(dir string) error { return maskFiles(r.recorder.masker, dir) }

// SaveFromFile saves a result that was read from a file that the client command wrote.
func (r *Round) SaveFromFile(t Trial, m *model.Measurement) error {
	result := &m.Trial
	var recording model.Recording // the trial's samples, if the file has any
	if result.Recording != nil {
		var err error
		recording, err = result.Recording()
		if err != nil {
			return err
		}
	}
	if relative, err := filepath.Rel(r.recorder.attempt.Run.Dir, result.File); err == nil {
		result.File = relative
	}
	result.InferenceXRow = model.Value(r.recorder.masker.MaskResult([]byte(result.InferenceXRow)))
	// ClientRun numbers the calls of the client command, each of which has its own directory.
	result.ClientRun = r.server.shell.outDirs
	return r.save(t, m, recording)
}

// saveInvalid saves a trial that gave no figures.
func (r *Round) saveInvalid(t Trial, why string, err error) error {
	m := &model.Measurement{Trial: model.Trial{Invalid: why, FirstError: err.Error()}}
	return r.save(t, m, model.Recording{})
}

// save adds readings and the watchers' findings to a result, and saves it. Every result passes through here.
// A result whose requests failed because the attempt was cancelled is discarded.
func (r *Round) save(t Trial, m *model.Measurement, recording model.Recording) error {
	result := &m.Trial
	flawed := result.Invalid != "" || result.Failed.Value > 0
	if flawed && r.server.job.Server != nil && r.server.hasEnded() {
		r.jobErr = r.server.whyEnded(r.attemptCtx)
		if r.attemptCtx.Err() != nil {
			return r.jobErr
		}
		result.Invalid = "the server died under it"
		result.FirstError = r.jobErr.Error()
	}
	var series []model.ReadingSeries
	if r.measuring && r.server.runningCtx.Err() == nil {
		// Describe adds the readings to result, and returns their time series.
		series = r.server.sampler.Describe(r.server.runningCtx, result, recording, !r.severalAtOnce)
	}
	if r.wasSuspended() {
		markSuspended(result)
	}
	if result.Disturbed() {
		r.disturbed = result
	}
	for _, w := range r.watchers {
		r.jobErr = cmp.Or(r.jobErr, w.review(result))
	}
	return r.saver.save(t, m, recording, series)
}
