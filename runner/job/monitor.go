package job

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"sweeptui/model"
	"sweeptui/runner/proc"
)

// monitor claims the attempt and its ports, runs the worker, and cleans up if the worker is killed.
func (p process) monitor() (int, error) {
	deviceLocks := inheritedFiles()
	won, err := p.attempt.Claim()
	if !won {
		return ExitClaimed, err
	}
	port, portLock, err := holdPorts()
	if err != nil {
		return 0, err
	}
	// Guards read the lifeline, which closes only when the monitor and the worker are both gone.
	lifeline, lifelineWriter, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	shared := append([]*os.File{lifeline, lifelineWriter, portLock}, deviceLocks...)
	defer closeAll(shared...)
	worker, err := p.startWorker(port, shared)
	if err != nil {
		return 0, err
	}
	go p.forwardSignal(worker.Process)
	_ = worker.Wait() // the exit code says how it went
	code := worker.ProcessState.ExitCode()
	if code == exitSucceeded || code == ExitFailed {
		proc.StopDescendants(grace)
		return code, nil
	}
	return ExitFailed, p.cleanUpAfterWorker(port, lifeline)
}

// startWorker passes files on to the worker. The first is the lifeline.
func (p process) startWorker(port int, files []*os.File) (*exec.Cmd, error) {
	self, err := os.Executable() // not the run's binary, on a node of another architecture
	if err != nil {
		return nil, err
	}
	worker := exec.Command(self, Args(p.attempt)...)
	worker.ExtraFiles = files
	worker.Env = append(os.Environ(), fmt.Sprint(portVariable, "=", port), fmt.Sprint(LocksVariable, "=", len(files)))
	worker.Stdout = os.Stdout
	worker.Stderr = os.Stderr
	// The worker sees its input close if the monitor is killed.
	if _, err := worker.StdinPipe(); err != nil {
		return nil, err
	}
	return worker, p.reaper.Start(worker)
}

// forwardSignal passes a signal on to the worker, and kills it once it has had time for a whole clean-up.
func (p process) forwardSignal(worker *os.Process) {
	<-p.signals
	// Each of these fails only if the worker has already gone.
	_ = worker.Signal(syscall.SIGTERM)
	_ = worker.Signal(syscall.SIGCONT)
	time.Sleep(3*grace + defaultStopTimeout)
	_ = worker.Kill()
}

// cleanUpAfterWorker does what a killed worker would have done last.
func (p process) cleanUpAfterWorker(port int, lifeline *os.File) error {
	proc.StopDescendants(grace)
	w, err := p.newWorker(port, lifeline, func(error) {})
	if err != nil {
		return err
	}
	w.server.stop()
	if w.recorder.thisAttempt().Finished != nil {
		return nil
	}
	// The signal may have come from the scheduler, which then knows the cause better than we do.
	outcome := &model.Outcome{State: model.Failed, Cause: CauseKilled, Interrupted: true}
	return w.recorder.record(model.Event{Kind: model.Finished, Outcome: outcome})
}
