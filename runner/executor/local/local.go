package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/devices"
	"sweeptui/runner/executor"
	"sweeptui/runner/proc"
)

// An Executor starts each job as a process in a session of its own. The process inherits a file lock on each of its GPUs.
type Executor struct {
	pools    map[string]devices.Pool // the host's GPUs, cached by the settings that select them, since finding them is slow
	cleanUps map[string]bool         // by an attempt's unique name: its clean-up has been started
	exits    chan struct{}           // tells the supervisor that a job process has exited
}

// New returns an executor for this host.
func New() *Executor {
	return &Executor{
		pools:    map[string]devices.Pool{},
		cleanUps: map[string]bool{},
		exits:    make(chan struct{}, 1),
	}
}

// Pace asks for frequent polls, since a poll only reads the process table and an idle GPU is expensive.
func (e *Executor) Pace() executor.Pace {
	const tick = 500 * time.Millisecond
	return executor.Pace{Tick: tick, MaxPollGap: tick, MinPollGap: tick, SubmitFailedAfter: time.Second, Exits: e.exits}
}

// pool returns the GPUs that a job may be given. They depend on the sweep's "local" settings, and on the user's own value of
// the visibility variable, such as CUDA_VISIBLE_DEVICES.
func (e *Executor) pool(launch executor.Launch) devices.Pool {
	visible, isSet := model.Getenv(launch.Environment, launch.Plan.Local.Variable)
	key := fmt.Sprint(launch.Plan.Local, isSet, visible)
	if _, ok := e.pools[key]; !ok {
		e.pools[key] = devices.NewPool(launch.Plan, launch.Environment)
	}
	return e.pools[key]
}

// Submit starts the job if enough devices are free.
func (e *Executor) Submit(_ context.Context, launch executor.Launch) (string, error) {
	pool := e.pool(launch)
	if err := pool.Fits(launch.Job); err != nil {
		return "", &executor.Refused{Cause: err.Error()}
	}
	claim, err := pool.Claim(launch.Job.Resources.GPUs, launch.Attempt.UniqueName(), launch.Environment)
	if err != nil {
		return "", claimError(err)
	}
	defer claim.Close()
	if err := launch.Commit(); err != nil { // the supervisor records the submit before any process exists
		return "", err
	}
	variables := []string{executor.LocksVariable + "=" + strconv.Itoa(len(claim.Locks))}
	if len(claim.IDs) > 0 {
		variables = append(variables, pool.Environment(claim.IDs)...)
	}
	return e.start(launch, variables, claim.Locks)
}

// claimError turns a failed claim of GPUs into Busy, which the supervisor tries again later, or Refused, which fails the job.
func claimError(err error) error {
	shortage, ok := errors.AsType[*devices.Shortage](err)
	if !ok {
		return &executor.Refused{Cause: "cannot claim a device: " + err.Error()}
	}
	busy := &executor.Busy{Reason: shortage.Error(), OnlyThisJob: true}
	if shortage.InUse != "" {
		busy.After = 2 * time.Second // another program is on a GPU, and asking the GPU driver again takes time
	}
	return busy
}

// start starts the job process, and returns its id.
func (e *Executor) start(launch executor.Launch, variables []string, locks []*os.File) (string, error) {
	log, err := launch.Attempt.Run.OpenLog(launch.Attempt.LogPath(store.OwnLog))
	if err != nil {
		return "", &executor.Refused{Cause: err.Error()}
	}
	defer log.Close()
	cmd := exec.Command(launch.Attempt.Run.Binary(), launch.Args...)
	cmd.Env = slices.Concat(launch.Environment, variables)
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.ExtraFiles = locks
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return "", &executor.Refused{Cause: err.Error()}
	}
	process, err := proc.Find(cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // Poll tells how it ended
		select {
		case e.exits <- struct{}{}:
		default: // the supervisor has yet to receive an earlier exit
		}
	}()
	return formatID(process.ID), err
}

// Poll looks each job up in the process table.
func (*Executor) Poll(_ context.Context, handles []executor.Handle) (map[string]executor.Status, error) {
	found := findProcesses(handles)
	statuses := make(map[string]executor.Status, len(handles))
	for _, h := range handles {
		if id, alive := found[h.UniqueName]; alive {
			statuses[h.UniqueName] = executor.Status{ID: formatID(id)}
		} else if h.ID != "" {
			statuses[h.UniqueName] = executor.Status{ID: h.ID, Ended: &model.Outcome{State: model.Failed, Cause: executor.CauseKilled}}
		}
	}
	return statuses, nil
}

// Cancel sends TERM to each job's first process, which stops all the others.
func (*Executor) Cancel(_ context.Context, handles []executor.Handle) error {
	var errs []error
	for _, id := range findProcesses(handles) {
		errs = append(errs, id.Terminate())
	}
	return errors.Join(errs...)
}

// CleanUp starts a process that cleans up after a killed attempt. The process has the attempt's unique name in its arguments, so
// Poll reports the attempt as alive until the clean-up has ended. The next call then reports that it is done.
func (e *Executor) CleanUp(ctx context.Context, launch executor.Launch, node model.Node) (bool, error) {
	uniqueName := launch.Attempt.UniqueName()
	gone := launch.Attempt.Run.Gone()
	// If the run has been deleted or moved, the supervisor's cancel may have cut an earlier clean-up short, so it is repeated.
	if e.cleanUps[uniqueName] && !gone {
		delete(e.cleanUps, uniqueName)
		return true, nil
	}
	variables := []string{executor.CleanUpVariable + "=1"}
	if len(node.Devices) > 0 {
		variables = append(variables, e.pool(launch).Variable+"="+strings.Join(node.Devices, ","))
	}
	if !gone {
		if _, err := e.start(launch, variables, nil); err == nil {
			e.cleanUps[uniqueName] = true
			return false, nil
		}
	}
	// The run's binary or logs are out of reach, as when it is being deleted. No other job can start, so clean up synchronously.
	err := runOwnBinary(ctx, launch, variables)
	if errors.Is(err, fs.ErrNotExist) { // the binary was deleted just now, so proc.Executable will give another path
		err = runOwnBinary(ctx, launch, variables)
	}
	return true, err
}

// runOwnBinary runs a job process from the supervisor's own executable, and waits for it.
func runOwnBinary(ctx context.Context, launch executor.Launch, variables []string) error {
	cmd := exec.CommandContext(ctx, proc.Executable(), launch.Args...)
	cmd.Env = slices.Concat(launch.Environment, variables)
	return cmd.Run()
}
