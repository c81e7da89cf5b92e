// Package local runs jobs as processes of this host.
package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner"
	"sweeptui/runner/devices"
	"sweeptui/runner/job"
	"sweeptui/runner/proc"
)

// An Executor starts each job in a session of its own, holding the locks of its devices.
type Executor struct {
	pools map[string]devices.Pool // by what they were made from, since finding devices is slow
	exits chan struct{}
}

// New returns an executor for this host.
func New() *Executor {
	return &Executor{pools: map[string]devices.Pool{}, exits: make(chan struct{}, 1)}
}

// Pace is quick, since a poll only reads the process table and an idle GPU is dear.
func (e *Executor) Pace() runner.Pace {
	const tick = 500 * time.Millisecond
	return runner.Pace{Tick: tick, Quiet: tick, Eager: tick, Settle: time.Second, Exits: e.exits}
}

func (e *Executor) pool(launch runner.Launch) devices.Pool {
	mask, masked := model.Getenv(launch.Environment, launch.Plan.Local.Variable)
	key := fmt.Sprint(launch.Plan.Local, masked, mask)
	if _, ok := e.pools[key]; !ok {
		e.pools[key] = devices.NewPool(launch.Plan, launch.Environment)
	}
	return e.pools[key]
}

// Submit starts the job if enough devices are free.
func (e *Executor) Submit(_ context.Context, launch runner.Launch) (string, error) {
	pool := e.pool(launch)
	if err := pool.Fits(launch.Job); err != nil {
		return "", &runner.Refused{Cause: err.Error()}
	}
	claim, err := pool.Claim(launch.Job.Resources.GPUs, launch.Environment)
	if shortage, ok := errors.AsType[*devices.Shortage](err); ok {
		busy := &runner.Busy{Reason: shortage.Error(), Alone: true}
		if shortage.Stranger != "" {
			busy.After = 2 * time.Second // asking the driver is not free
		}
		return "", busy
	} else if err != nil {
		return "", &runner.Refused{Cause: "cannot claim a device: " + err.Error()}
	}
	defer claim.Close()
	if err := launch.Commit(); err != nil {
		return "", err
	}
	log, err := os.OpenFile(launch.Attempt.LogPath(store.OwnLog), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return "", &runner.Refused{Cause: err.Error()}
	}
	defer log.Close()
	cmd := exec.Command(launch.Attempt.Run.Binary(), launch.Args...)
	cmd.Env = append(slices.Clip(launch.Environment), job.LocksVariable+"="+strconv.Itoa(len(claim.Locks)))
	if len(claim.IDs) > 0 {
		cmd.Env = append(cmd.Env, pool.Environment(claim.IDs)...)
	}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.SysProcAttr = log, log, claim.Locks, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return "", &runner.Refused{Cause: err.Error()}
	}
	p, err := proc.Find(cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // Poll tells how it ended
		select {
		case e.exits <- struct{}{}:
		default: // one is waiting to be heard
		}
	}()
	return format(p.ID), err
}

func format(id proc.ID) string { return fmt.Sprintf("%d@%d", id.PID, id.Started) }

// Poll looks each job up in the process table.
func (*Executor) Poll(_ context.Context, handles []runner.Handle) (map[string]runner.Status, error) {
	statuses, found := make(map[string]runner.Status, len(handles)), find(handles)
	for _, h := range handles {
		if id, alive := found[h.Token]; alive {
			statuses[h.Token] = runner.Status{ID: format(id)}
		} else if h.ID != "" {
			statuses[h.Token] = runner.Status{ID: h.ID, Ended: &model.Outcome{State: model.Failed, Cause: job.CauseKilled}}
		}
	}
	return statuses, nil
}

// Cancel sends TERM to each job's keeper, which stops the rest.
func (*Executor) Cancel(_ context.Context, handles []runner.Handle) (err error) {
	for _, id := range find(handles) {
		err = errors.Join(err, id.Terminate())
	}
	return err
}

// find returns, by token, the oldest live process of each job. If its id is unknown, or its keeper has been
// killed while its worker cleans up, the token among our own arguments finds it.
func find(handles []runner.Handle) map[string]proc.ID {
	found := make(map[string]proc.ID, len(handles))
	var missing []string
	for _, h := range handles {
		var id proc.ID
		if _, err := fmt.Sscanf(h.ID, "%d@%d", &id.PID, &id.Started); err == nil && id.Alive() {
			found[h.Token] = id
		} else {
			missing = append(missing, h.Token)
		}
	}
	if len(missing) == 0 {
		return found
	}
	for _, p := range proc.All() {
		if p.Name != "sweeptui" || p.Zombie {
			continue
		}
		args := proc.Args(p.PID)
		for _, token := range missing {
			if older, ok := found[token]; bytes.Contains(args, []byte("\x00"+token+"\x00")) && (!ok || p.Started < older.Started) {
				found[token] = p.ID
			}
		}
	}
	return found
}
