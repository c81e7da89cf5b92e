package job

import (
	"cmp"
	"context"
	"errors"

	"sweeptui/model"
	"sweeptui/runner/policy"
)

// A fingerprint is a hash of what a trial ran on: the GPU model, the server's version and the job's files. Only trials with the
// same one are pooled, so a change starts a load point (one of the job's loads) over. maxFingerprints bounds how often.
const maxFingerprints = 3

// trialLoop runs a job's trials, whatever the client: it starts the server, asks which trials are due, and measures them.
// A round is the trials that the client measures in one call, usually just one.
type trialLoop struct {
	recorder *recorder // reads the run's state, and writes the attempt's journal
	server   *server
	client   Client
	saver    *saver // writes finished trials into the run

	disturbances disturbanceCounter         // counts rounds that were suspended, or ran on a shared or overheated GPU
	fingerprints map[string]map[string]bool // those seen so far, by point
}

func newTrialLoop(w *worker) *trialLoop {
	return &trialLoop{
		recorder:     w.recorder,
		server:       w.server,
		client:       w.client,
		saver:        &saver{recorder: w.recorder, server: w.server},
		fingerprints: map[string]map[string]bool{},
	}
}

// run measures rounds until no trial is due. A server with nothing to do is not started.
func (t *trialLoop) run(ctx context.Context) error {
	spec := t.server.job.Server
	needsStart := true
	for {
		if err := t.recorder.checkNotCancelled(); err != nil {
			return err
		}
		due, err := t.nextRoundTrials()
		if err != nil {
			return err
		}
		if len(due) == 0 {
			return t.saver.firstInvalid // nil, or the error of the first invalid trial
		}
		if needsStart {
			if err := t.startServer(ctx, due[0].Point.Load); err != nil {
				return err
			}
			needsStart = false
			continue // the new fingerprint may change what is due
		}
		if err := t.checkFingerprint(due[0]); err != nil {
			return err
		}
		if err := t.runRound(ctx, due); err != nil {
			return err
		}
		needsStart = spec != nil && spec.Restart
	}
}

func (t *trialLoop) startServer(ctx context.Context, l model.Load) error {
	if t.server.starts > 0 {
		t.server.stop()
	}
	return t.server.start(ctx, l)
}

// runRound takes one round from start to end: reset, warm-up, measurement. ctx is the attempt's.
func (t *trialLoop) runRound(ctx context.Context, due []Trial) error {
	if t.server.runningCtx.Err() != nil {
		return t.server.whyEnded(ctx)
	}
	if err := t.server.resetCache(ctx); err != nil {
		return err
	}
	round := &Round{Trials: due, attemptCtx: ctx, recorder: t.recorder, server: t.server, saver: t.saver}
	round.isRemote = t.client.Needs().Remote
	round.suspension = detectSuspension()
	defer round.suspension.stop()
	first := due[0]
	if t.server.warmedUpConfig != first.config {
		err := round.runWithWatchers(t.guards(first), t.client.WarmUp)
		if round.wasSuspended() {
			return t.disturbances.countSuspendedRound()
		}
		if err != nil {
			saveErr := round.saveInvalid(first, "the warm-up failed", err)
			return cmp.Or(saveErr, round.jobErr)
		}
		t.server.warmedUpConfig = first.config
	}
	round.measuring = true
	t.server.sampler.Begin(t.server.runningCtx) // starts the trial's readings
	watchers := append(t.guards(first), pagePoller{t.server.sampler})
	round.earlyStopper = newEarlyStopper(t.recorder.state.Plan, due)
	if round.earlyStopper != nil {
		watchers = append(watchers, round.earlyStopper) // last, so that it sees whether another watcher has made the result invalid
	}
	err := round.runWithWatchers(watchers, t.client.Measure)
	if round.wasSuspended() { // an error may only mean that a deadline passed meanwhile, and a real one will come again
		return t.disturbances.countSuspendedRound()
	}
	if round.jobErr != nil { // a watcher's error or the server's end, after which the job cannot go on
		return round.jobErr
	}
	_, isFailure := errors.AsType[*Failure](err)
	if isFailure || t.server.runningCtx.Err() != nil {
		return t.server.rootCause(ctx, err)
	}
	return cmp.Or(err, t.disturbances.countRound(round.disturbed))
}

// guards returns the watchers (checks that run beside the client) that stop a round once its result could not be trusted:
// when another program listens on the server's port, or the server hangs.
func (t *trialLoop) guards(trial Trial) []watcher {
	var guards []watcher
	if t.server.startedByJob() {
		guards = append(guards, t.server.ports)
	}
	if t.server.client != nil && t.client.Needs().HangGuard {
		guards = append(guards, hangGuard{t.server, trial.Point.Load})
	}
	return guards
}

// nextRoundTrials returns the trials of the next round.
func (t *trialLoop) nextRoundTrials() ([]Trial, error) {
	var fingerprintOf func(*model.LoadPoint) string // before the first start, nil stands for the newest fingerprint
	if t.server.starts > 0 {
		fingerprintOf = t.server.fingerprint.ofPoint
	}
	in := policy.For(t.recorder.state, t.recorder.job, t.recorder.attempt.Number, fingerprintOf)
	var due []Trial
	for _, next := range t.client.Next(in) {
		point, err := next.Point.At(next.ProbedLoad)
		if err != nil {
			return nil, err
		}
		trial := Trial{
			Point:      point,
			ProbedLoad: next.ProbedLoad,
			config:     model.ConfigKey(next.Point.Key, next.ProbedLoad, nil),
			number:     1,
			repeatOf:   next.RepeatOf, // the earlier trial whose requests it sends again, or 0
		}
		for _, c := range in.Configs {
			// A point has several configs in a search, one for each load tried, or if a user's client reported several.
			otherSearchLoad := c.Search != nil && c.Key != trial.config
			if c.PointKey == next.Point.Key && !otherSearchLoad {
				trial.number = max(trial.number, len(c.Valid())+1)
			}
		}
		if fingerprintOf != nil {
			trial.fingerprint = fingerprintOf(next.Point)
		}
		due = append(due, trial)
	}
	return due, nil
}

// checkFingerprint fails the job once a point has been measured on more than maxFingerprints different fingerprints.
func (t *trialLoop) checkFingerprint(trial Trial) error {
	point := trial.Point.Key
	if t.fingerprints[point] == nil {
		t.fingerprints[point] = map[string]bool{}
	}
	t.fingerprints[point][trial.fingerprint] = true
	if len(t.fingerprints[point]) <= maxFingerprints {
		return nil
	}
	return Fail("what it runs on keeps changing",
		"its scripts, its inputs or the server's version differ from trial to trial, so they can never pool; keep files that it writes out of inputs")
}
