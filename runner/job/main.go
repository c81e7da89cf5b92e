// Package job runs one attempt of a job, on the node where its server is, with no help from outside.
//
// An attempt is two processes. The monitor (monitor.go) claims the attempt and its ports, and starts the worker (worker.go), which does
// all the rest. Either cleans up if the other is killed, and if both are, a guard in each process group kills
// that group, and the supervisor starts a third process for the rest (cleanup.go).
//
// The worker is made of parts with one job each:
//   - the recorder reads the run's state and writes the attempt's journal;
//   - the shell runs the job's commands, in the environment that env.go sets up;
//   - the server is started, awaited (ready.go), reset and stopped;
//   - trials.go is the lifecycle of a trial. A [Client] does the measuring, and watchers check on the server meanwhile.
package job

import (
	"errors"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"sweeptui/results/store"
	"sweeptui/runner/executor"
	"sweeptui/runner/proc"
)

// portVariable is set only for the worker process, and holds the first of the job's ports.
const portVariable = "SWEEPTUI_PORT"

const (
	killGracePeriod    = 10 * time.Second // between TERM and KILL
	defaultStopTimeout = 5 * time.Minute  // for server.stop
)

// Args are the arguments that make the run's binary run an attempt. The attempt's unique name lets the local executor find the
// process by its arguments.
func Args(a store.Attempt) []string {
	return []string{"job", a.Run.Dir, a.Job, strconv.Itoa(a.Number), a.UniqueName()}
}

// Main runs the monitor or the worker. args are what follows "job" in Args. It returns the exit code.
func Main(args []string, findClient ClientFinder) (int, error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	if len(args) != 4 {
		return 0, errors.New("this command is for the supervisor")
	}
	attempt, openErr := attemptOf(args)
	reaper, err := proc.NewReaper()
	if err != nil {
		return 0, err
	}
	p := process{attempt: attempt, findClient: findClient, reaper: reaper, signals: signals}
	if takeVariable(executor.CleanUpVariable) != "" { // this is the third process: the monitor and the worker were both killed
		return executor.ExitSucceeded, p.cleanUpAfterMonitorAndWorker(args[3])
	}
	if openErr != nil {
		return 0, openErr
	}
	if port := takeNumber(portVariable); port != 0 {
		return p.work(port)
	}
	return p.monitor()
}

// A process holds the state that both the monitor and the worker need.
type process struct {
	attempt    store.Attempt
	findClient ClientFinder
	reaper     *proc.Reaper
	signals    <-chan os.Signal
}

func attemptOf(args []string) (store.Attempt, error) {
	run, err := store.Open(args[0])
	if err != nil {
		return store.Attempt{}, err
	}
	number, err := strconv.Atoi(args[2])
	if err != nil {
		return store.Attempt{}, err
	}
	attempt := run.Attempt(args[1], number)
	if attempt.UniqueName() != args[3] {
		return store.Attempt{}, errors.New("another run has taken the place of " + run.Dir)
	}
	return attempt, nil
}

// takeVariable reads and removes a variable that is meant for this process alone.
func takeVariable(name string) string {
	defer os.Unsetenv(name)
	return os.Getenv(name)
}

// takeNumber is takeVariable for a number. It returns 0 if there is none.
func takeNumber(name string) int {
	number, _ := strconv.Atoi(takeVariable(name))
	return number
}

// inheritedFiles returns the open lock files of the job's GPUs, which the parent passed on after stderr, and keeps the job's
// commands from inheriting them in turn. LocksVariable says how many there are.
func inheritedFiles() []*os.File {
	var files []*os.File
	for i := range takeNumber(executor.LocksVariable) {
		fd := 3 + i
		syscall.CloseOnExec(fd)
		files = append(files, os.NewFile(uintptr(fd), "inherited"))
	}
	return files
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
