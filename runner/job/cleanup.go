package job

import (
	"errors"
	"io/fs"
	"os"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/executor"
	"sweeptui/runner/proc"
)

// A cleanUpTask is what it takes to clean up after an attempt without its run.
type cleanUpTask struct {
	Assignment assignment
	Port       int
}

// noteCleanUp comes before the first command. Without a stop command, the attempt's token is enough.
func (w *worker) noteCleanUp(a assignment) {
	if len(w.job.Stop) == 0 {
		return
	}
	if err := store.SaveCleanUp(w.recorder.attempt, cleanUpTask{a, w.shell.place.port}); err != nil {
		w.recorder.note("if this job is killed and its run removed, server.stop will not run: %v", err)
	}
}

// cleanUp leaves nothing of the attempt behind. Every ending comes through here.
func (w *worker) cleanUp() {
	w.server.stop()
	w.recorder.attempt.ForgetCleanUp()
	// If this is lost, the supervisor only has the clean-up done once more.
	_ = w.recorder.record(model.Event{Kind: model.CleanedUp})
	if run := w.recorder.attempt.Run; run.Gone() {
		if err := run.ForgetAllEnvironments(); err != nil {
			w.recorder.note("the saved environment is still there: %v", err)
		}
	}
}

// cleanUpAfterWorker does what a killed worker would have done last.
func (p process) cleanUpAfterWorker(lifeline *os.File) error {
	recorder, err := openRecorder(p.attempt)
	if err != nil {
		return err
	}
	attempt := recorder.thisAttempt()
	if attempt.Started != nil && attempt.CleanedUp == nil {
		p.newWorker(recorder, recorder.assignment(), attempt.Started.Node.Port, lifeline, func(error) {}).cleanUp()
	}
	if attempt.Finished != nil {
		return nil
	}
	// The signal may have come from the scheduler, which then knows the cause better than we do.
	outcome := &model.Outcome{State: model.Failed, Cause: executor.CauseKilled, Interrupted: true}
	return recorder.record(model.Event{Kind: model.Finished, Outcome: outcome})
}

// cleanUpWithoutRun is for a killed worker whose run has been moved or deleted.
func (p process) cleanUpWithoutRun(a assignment, port int, lifeline *os.File) {
	if a.Job != nil {
		p.newWorker(&recorder{attempt: p.attempt}, a, port, lifeline, func(error) {}).cleanUp()
	}
}

// cleanUpAfterBoth is what an executor asks for once the monitor and the worker have both been killed.
// p.attempt is unset if the run has gone.
func (p process) cleanUpAfterBoth(token string) error {
	// What has left its process group has no parent of ours any more.
	proc.StopMarked(token, grace)
	lifeline, lifelineWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(lifeline, lifelineWriter)
	if p.attempt.Run != nil && !p.attempt.Run.Gone() {
		return p.cleanUpAfterWorker(lifeline)
	}
	attempt, task, err := store.FindCleanUp[cleanUpTask](token)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	p.attempt = attempt
	p.cleanUpWithoutRun(task.Assignment, task.Port, lifeline)
	return nil
}
