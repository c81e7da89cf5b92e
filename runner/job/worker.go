package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/executor"
	"sweeptui/runner/executor/registry"
)

// runCheckInterval is how often a job looks whether its run is still there.
const runCheckInterval = 3 * time.Second

// A worker is the process that runs an attempt. Its parent, the monitor (monitor.go), cleans up if the worker is killed.
type worker struct {
	job      *model.Job // as it was when the attempt began; only edits of its loads reach a running attempt
	recorder *recorder  // reads the run's state, and writes the attempt's journal
	shell    *shell     // runs the job's commands
	server   *server
	client   Client
	envErr   error // what went wrong in setting up the environment; the attempt fails with it, and still cleans up
}

// An assignment is the part of a run's state that is needed to start a job's commands, even after the run has been deleted.
type assignment struct {
	Plan model.Plan // without its jobs
	Job  *model.Job
}

func (r *recorder) assignment() assignment {
	plan := *r.state.Plan
	plan.Jobs = nil
	return assignment{Plan: plan, Job: r.job.Job}
}

// newWorker builds a worker. Its goroutines call abort to end the attempt. lifeline is a pipe that closes when both the monitor
// and the worker are gone, which kills the job's commands.
func (p process) newWorker(recorder *recorder, a assignment, port int, lifeline *os.File, abort context.CancelCauseFunc) *worker {
	plan := &a.Plan
	job := a.Job
	w := &worker{job: job, recorder: recorder, client: chooseClient(job, p.attempt.Number, p.findClient)}

	var allocation executor.Allocation
	var allocationErr error
	// The executor may run commands and wait for them itself, so this process must not reap its children meanwhile.
	p.reaper.WhilePaused(func() { allocation, allocationErr = registry.For(plan).Allocation(context.Background(), plan, job) })
	env, err := enterJobEnv(p.attempt, plan, job, allocation, port)
	w.envErr = errors.Join(allocationErr, err)
	recorder.masker = env.masker

	w.shell = &shell{env: env, attempt: p.attempt, setup: job.Setup, reaper: p.reaper, lifeline: lifeline, abort: abort}
	needs := w.client.Needs()
	w.server = &server{
		job:         job,
		recorder:    recorder,
		shell:       w.shell,
		fingerprint: newFingerprinter(job, recorder, needs.InputDir),
		stopTimeout: cmp.Or(needs.StopTimeout, defaultStopTimeout),
	}
	return w
}

// work is the main function of the worker process p. It runs the attempt, records how it ended, cleans up, and returns the exit code.
func (p process) work(port int) (int, error) {
	held := inheritedFiles() // pipes and locks from the monitor
	defer closeAll(held...)
	lifeline := held[lifelineFile]
	recorder, err := openRecorder(p.attempt)
	if err != nil {
		return 0, err
	}
	if recorder.thisAttempt().Over() {
		return executor.ExitClaimed, nil // the attempt has already ended, so it must not run
	}
	assignment := recorder.assignment()
	_ = json.NewEncoder(held[assignmentFile]).Encode(assignment) // for the monitor's clean-up; it fails only if the monitor has gone
	ctx, abort := context.WithCancelCause(context.Background())
	defer abort(nil)
	w := p.newWorker(recorder, assignment, port, lifeline, abort)
	w.saveCleanUpTask(assignment)
	p.abortWhenDue(ctx, abort, w.job.Resources.Timeout)

	runErr := w.run(ctx)
	outcome := w.outcome(ctx, runErr)
	recordErr := w.recorder.record(model.Event{Kind: model.Finished, Outcome: outcome})
	if recordErr != nil {
		fmt.Fprintf(os.Stderr, "sweeptui: %s, and that could not be recorded: %v\n", outcome.State, recordErr)
	}
	w.cleanUp()
	if recordErr != nil || outcome.State != model.Succeeded {
		return executor.ExitFailed, nil
	}
	return executor.ExitSucceeded, nil
}

// abortWhenDue ends the attempt on a signal, when the monitor or the run is gone, or at the time limit if there is one.
func (p process) abortWhenDue(ctx context.Context, abort context.CancelCauseFunc, timeLimit time.Duration) {
	go func() {
		abort(poll(ctx, runCheckInterval, func() error { return checkRunExists(p.attempt.Run) }))
	}()
	go func() {
		<-p.signals
		abort(&Failure{model.Outcome{State: model.Failed, Cause: executor.CauseSignal, Interrupted: true}})
	}()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // the monitor holds the other end, so this returns when the monitor is gone
		abort(Fail(executor.CauseKilled, ""))
	}()
	if timeLimit > 0 {
		go func() {
			sleepInSteps(timeLimit) // Slurm does not count a suspension against the limit either
			abort(Fail(executor.CauseTimeLimit, ""))
		}()
	}
}

func (w *worker) run(ctx context.Context) error {
	env := w.shell.env
	node := &model.Node{Host: env.allocation.Host, PID: os.Getpid(), CPUs: runtime.NumCPU(), Devices: env.allocation.Devices, Port: env.port}
	recordErr := w.recorder.record(model.Event{Kind: model.Started, Node: node})
	if err := errors.Join(recordErr, w.envErr, w.recorder.checkNotCancelled()); err != nil {
		return err
	}
	if w.job.Eval != nil {
		return w.evaluate(ctx)
	}
	return newTrialLoop(w).run(ctx)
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
		failure = Fail(executor.CauseDiskFull, err.Error())
	default:
		failure = Fail(err.Error(), "")
	}
	outcome := failure.Outcome
	outcome.Cause = w.recorder.sanitize(outcome.Cause)
	outcome.Text = w.recorder.sanitize(outcome.Text)
	outcome.Phase = cmp.Or(outcome.Phase, w.recorder.phase)
	return &outcome
}
