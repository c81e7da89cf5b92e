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

// An attempt is two processes: the worker runs it, and the monitor is the worker's parent. The worker normally cleans up, which
// means stopping all of the attempt's processes and running the user's server.stop command. If the worker is killed, the monitor
// does so; if both are, the executor starts a third process. The lifeline that is passed around is a pipe whose closing kills the
// commands that a clean-up starts (see startGuard). A recorder reads the run's state, and writes the attempt's journal and log.

// A cleanUpTask holds what is needed to clean up after an attempt whose run directory has been moved or deleted.
type cleanUpTask struct {
	Assignment assignment // the job and the plan's settings
	Port       int
}

// saveCleanUpTask saves, outside the run, what is needed to run server.stop later. It is called before any command starts.
// A job without server.stop needs nothing saved, since its processes can be found by the attempt's unique name.
func (w *worker) saveCleanUpTask(a assignment) {
	if len(w.job.Stop) == 0 {
		return
	}
	if err := store.SaveCleanUp(w.recorder.attempt, cleanUpTask{a, w.shell.env.port}); err != nil {
		w.recorder.logf("if this job is killed and its run removed, server.stop will not run: %v", err)
	}
}

// cleanUp leaves nothing of the attempt behind. Every ending comes through here.
func (w *worker) cleanUp() {
	w.server.stop()
	w.recorder.attempt.ForgetCleanUp() // removes the saved cleanUpTask
	// If this event is lost, the supervisor merely repeats the clean-up.
	_ = w.recorder.record(model.Event{Kind: model.CleanedUp})
	run := w.recorder.attempt.Run
	if run.Gone() {
		if err := run.ForgetAllEnvironments(); err != nil { // the environment variables that were saved outside the run
			w.recorder.logf("the saved environment is still there: %v", err)
		}
	}
}

// cleanUpAfterWorker cleans up in place of a worker that was killed. It tries the saved cleanUpTask as well as the journal,
// since a half-deleted run directory may seem to exist after its plan and journals have gone.
func (p process) cleanUpAfterWorker(lifeline *os.File) error {
	err := p.cleanUpFromJournal(lifeline)
	return errors.Join(err, p.cleanUpFromSavedTask(p.attempt.UniqueName(), lifeline))
}

// cleanUpFromJournal cleans up unless the journal says that this was done, and records the attempt's end if the worker had not.
func (p process) cleanUpFromJournal(lifeline *os.File) error {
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

// cleanUpAfterMonitorAndWorker is run by that third process, once both have been killed.
// p.attempt is unset if the run has gone.
func (p process) cleanUpAfterMonitorAndWorker(uniqueName string) error {
	// The attempt's surviving processes are not our descendants, so they are found by the unique name that they inherited (proc.Mark).
	proc.StopMarked(uniqueName, killGracePeriod)
	lifeline, lifelineWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(lifeline, lifelineWriter)
	if p.attempt.Run != nil && !p.attempt.Run.Gone() {
		return p.cleanUpAfterWorker(lifeline)
	}
	return p.cleanUpFromSavedTask(uniqueName, lifeline)
}

// cleanUpFromSavedTask carries out the attempt's cleanUpTask, if no clean-up has removed it yet.
func (p process) cleanUpFromSavedTask(uniqueName string, lifeline *os.File) error {
	attempt, task, err := store.FindCleanUp[cleanUpTask](uniqueName)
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
