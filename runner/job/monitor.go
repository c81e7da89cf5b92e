package job

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"sweeptui/runner/executor"
	"sweeptui/runner/proc"
)

// Indexes into the open files that the monitor passes on to the worker. The worker only has to keep the later ones open.
const (
	lifelineFile   = iota // a pipe that reaches EOF once the monitor and the worker are both gone, which kills the job's commands
	assignmentFile        // a pipe over which the worker sends the job's settings, for a clean-up after the run is deleted
)

// monitor is the first of an attempt's two processes. It claims the attempt, so that it runs only once, and reserves its ports. It
// then runs the second process, the worker, which does all the rest, and cleans up if the worker is killed.
func (p process) monitor() (int, error) {
	deviceLocks := inheritedFiles() // the lock files of the job's GPUs, which must stay open
	won, err := p.attempt.Claim()
	if !won {
		return executor.ExitClaimed, err // the attempt was started before, or given up
	}
	// Descendants inherit the mark, by which a clean-up finds them even after their parents have died.
	if err := proc.Mark(p.attempt.UniqueName()); err != nil {
		return 0, err
	}
	port, portLock, err := holdPorts()
	if err != nil {
		return 0, err
	}
	lifeline, lifelineWriter, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	fromWorker, toMonitor, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	shared := append([]*os.File{lifeline, toMonitor, lifelineWriter, portLock}, deviceLocks...)
	defer closeAll(shared...)
	worker, err := p.startWorker(port, shared)
	if err != nil {
		return 0, err
	}
	toMonitor.Close()
	go p.forwardSignal(worker.Process)
	var a assignment
	_ = json.NewDecoder(fromWorker).Decode(&a) // the job's settings; a worker that sends none has started nothing
	_ = worker.Wait()                          // the exit code says how it went
	code := worker.ProcessState.ExitCode()
	proc.StopDescendants(killGracePeriod)
	switch {
	case code == executor.ExitSucceeded || code == executor.ExitFailed || code == executor.ExitClaimed:
		return code, nil
	case p.attempt.Run.Gone(): // the run directory was deleted
		p.cleanUpWithoutRun(a, port, lifeline)
		return executor.ExitFailed, nil
	default:
		return executor.ExitFailed, p.cleanUpAfterWorker(lifeline)
	}
}

func (p process) startWorker(port int, files []*os.File) (*exec.Cmd, error) {
	self, err := os.Executable() // may differ from the run's copy of sweeptui, if this node has another architecture
	if err != nil {
		return nil, err
	}
	worker := exec.Command(self, Args(p.attempt)...)
	worker.ExtraFiles = files
	// LocksVariable tells the worker how many open files it inherits.
	worker.Env = append(os.Environ(), fmt.Sprint(portVariable, "=", port), fmt.Sprint(executor.LocksVariable, "=", len(files)))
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
	time.Sleep(3*killGracePeriod + defaultStopTimeout) // enough to stop processes three times over, and to run server.stop
	_ = worker.Kill()
}
