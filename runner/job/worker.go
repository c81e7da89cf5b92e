package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"sweeptui/model"
	"sweeptui/results/store"
)

// A worker holds the parts that run an attempt.
type worker struct {
	job      *model.Job // as it was at the start; only its points are read anew
	recorder *recorder
	shell    *shell
	server   *server
	client   Client
	placeErr error // what went wrong in setting up the environment; the attempt fails with it, and still cleans up
}

// newWorker puts the parts together. They call abort to end the attempt from the background.
func (p process) newWorker(port int, lifeline *os.File, abort context.CancelCauseFunc) (*worker, error) {
	recorder, err := openRecorder(p.attempt)
	if err != nil {
		return nil, err
	}
	plan := recorder.state.Plan
	job := recorder.track.Job
	w := &worker{job: job, recorder: recorder, client: chooseClient(job, p.attempt.Number, p.findClient)}

	var allocation Allocation
	var allocationErr error
	p.reaper.Aside(func() { allocation, allocationErr = findAllocation(plan) })
	place, err := enterPlace(p.attempt, plan, job, allocation, port)
	w.placeErr = errors.Join(allocationErr, err)
	recorder.masker = place.masker

	w.shell = &shell{place: place, attempt: p.attempt, setup: job.Setup, reaper: p.reaper, lifeline: lifeline, abort: abort}
	needs := w.client.Needs()
	w.server = &server{
		job:         job,
		recorder:    recorder,
		shell:       w.shell,
		fingerprint: newFingerprinter(job, recorder, needs.InputDir),
		stopTimeout: cmp.Or(needs.StopTimeout, defaultStopTimeout),
	}
	return w, nil
}

// work runs the attempt, records how it ended, and cleans up.
func (p process) work(port int) (int, error) {
	held := inheritedFiles()
	defer closeAll(held...)
	ctx, abort := context.WithCancelCause(context.Background())
	defer abort(nil)
	w, err := p.newWorker(port, held[0], abort)
	if err != nil {
		return 0, err
	}
	p.abortWhenDue(abort, w.job.Resources.Timeout)

	outcome := w.outcome(ctx, w.run(ctx))
	recordErr := w.recorder.record(model.Event{Kind: model.Finished, Outcome: outcome})
	w.server.stop()
	if recordErr != nil {
		fmt.Fprintf(os.Stderr, "sweeptui: %s, and that could not be recorded: %v\n", outcome.State, recordErr)
	}
	_ = w.recorder.record(model.Event{Kind: model.CleanedUp}) // without it, the attempt's time ends at its outcome
	if recordErr != nil || outcome.State != model.Succeeded {
		return ExitFailed, nil
	}
	return exitSucceeded, nil
}

// abortWhenDue ends the attempt on a signal, when the monitor is gone, or at the time limit if there is one.
func (p process) abortWhenDue(abort context.CancelCauseFunc, timeLimit time.Duration) {
	go func() {
		<-p.signals
		abort(&Failure{model.Outcome{State: model.Failed, Cause: CauseSignal, Interrupted: true}})
	}()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // until the monitor is gone
		abort(Fail(CauseKilled, ""))
	}()
	if timeLimit > 0 {
		time.AfterFunc(timeLimit, func() { abort(Fail(CauseTimeLimit, "")) })
	}
}

func (w *worker) run(ctx context.Context) error {
	place := w.shell.place
	node := &model.Node{Host: place.allocation.Host, PID: os.Getpid(), CPUs: runtime.NumCPU(), Devices: place.devices, Port: place.port}
	recordErr := w.recorder.record(model.Event{Kind: model.Started, Node: node})
	if err := errors.Join(recordErr, w.placeErr, w.recorder.checkWanted()); err != nil {
		return err
	}
	if w.job.Eval != nil {
		return w.evaluate(ctx)
	}
	return newTrials(w).run(ctx)
}

// outcome turns the error that ended the attempt, or nil, into what is recorded.
func (w *worker) outcome(ctx context.Context, err error) *model.Outcome {
	if err == nil {
		return &model.Outcome{State: model.Succeeded}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	failure, explained := errors.AsType[*Failure](err)
	switch {
	case explained:
	case store.Full(err):
		failure = Fail(CauseDiskFull, err.Error())
	default:
		failure = Fail(err.Error(), "")
	}
	outcome := failure.Outcome
	outcome.Cause = w.recorder.clean(outcome.Cause)
	outcome.Text = w.recorder.clean(outcome.Text)
	outcome.Phase = cmp.Or(outcome.Phase, w.recorder.phase)
	return &outcome
}
