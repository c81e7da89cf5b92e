package local

import (
	"context"
	"errors"
	"fmt"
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

// An Executor starts each job in a session of its own, holding the locks of its devices.
type Executor struct {
	pools    map[string]devices.Pool // by what they were made from, since finding devices is slow
	cleanUps map[string]bool         // the tokens whose clean-up we have started
	exits    chan struct{}
}

// New returns an executor for this host.
func New() *Executor {
	return &Executor{
		pools:    map[string]devices.Pool{},
		cleanUps: map[string]bool{},
		exits:    make(chan struct{}, 1),
	}
}

// Pace is quick, since a poll only reads the process table and an idle GPU is dear.
func (e *Executor) Pace() executor.Pace {
	const tick = 500 * time.Millisecond
	return executor.Pace{Tick: tick, Quiet: tick, Eager: tick, Settle: time.Second, Exits: e.exits}
}

func (e *Executor) pool(launch executor.Launch) devices.Pool {
	mask, masked := model.Getenv(launch.Environment, launch.Plan.Local.Variable)
	key := fmt.Sprint(launch.Plan.Local, masked, mask)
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
	claim, err := pool.Claim(launch.Job.Resources.GPUs, launch.Attempt.Token(), launch.Environment)
	if err != nil {
		return "", claimError(err)
	}
	defer claim.Close()
	if err := launch.Commit(); err != nil {
		return "", err
	}
	variables := []string{executor.LocksVariable + "=" + strconv.Itoa(len(claim.Locks))}
	if len(claim.IDs) > 0 {
		variables = append(variables, pool.Environment(claim.IDs)...)
	}
	return e.start(launch, variables, claim.Locks)
}

func claimError(err error) error {
	shortage, ok := errors.AsType[*devices.Shortage](err)
	if !ok {
		return &executor.Refused{Cause: "cannot claim a device: " + err.Error()}
	}
	busy := &executor.Busy{Reason: shortage.Error(), Alone: true}
	if shortage.InUse != "" {
		busy.After = 2 * time.Second // asking the driver is not free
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
		default: // another exit is waiting to be heard
		}
	}()
	return formatID(process.ID), err
}

// Poll looks each job up in the process table.
func (*Executor) Poll(_ context.Context, handles []executor.Handle) (map[string]executor.Status, error) {
	found := findProcesses(handles)
	statuses := make(map[string]executor.Status, len(handles))
	for _, h := range handles {
		if id, alive := found[h.Token]; alive {
			statuses[h.Token] = executor.Status{ID: formatID(id)}
		} else if h.ID != "" {
			statuses[h.Token] = executor.Status{ID: h.ID, Ended: &model.Outcome{State: model.Failed, Cause: executor.CauseKilled}}
		}
	}
	return statuses, nil
}

// Cancel sends TERM to each job's monitor, which stops the rest.
func (*Executor) Cancel(_ context.Context, handles []executor.Handle) error {
	var errs []error
	for _, id := range findProcesses(handles) {
		errs = append(errs, id.Terminate())
	}
	return errors.Join(errs...)
}

// CleanUp starts a process that bears the attempt's token, so Poll takes the attempt to be alive until that has ended.
func (e *Executor) CleanUp(ctx context.Context, launch executor.Launch, node model.Node) (bool, error) {
	token := launch.Attempt.Token()
	if e.cleanUps[token] {
		delete(e.cleanUps, token)
		return true, nil
	}
	variables := []string{executor.CleanUpVariable + "=1"}
	if len(node.Devices) > 0 {
		variables = append(variables, e.pool(launch).Variable+"="+strings.Join(node.Devices, ","))
	}
	if launch.Attempt.Run.Gone() {
		// Its binary and its logs have gone with it, and no other job waits for us.
		cmd := exec.CommandContext(ctx, proc.Executable(), launch.Args...)
		cmd.Env = slices.Concat(launch.Environment, variables)
		return true, cmd.Run()
	}
	if _, err := e.start(launch, variables, nil); err != nil {
		return false, err
	}
	e.cleanUps[token] = true
	return false, nil
}
