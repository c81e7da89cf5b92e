// Package proc finds and stops processes by descent and identity, never by name.
package proc

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// An ID identifies a process by pid and start time, so that it is not confused with a later process that reuses the pid.
type ID struct {
	PID     int
	Started int64 // in the system's own units
}

// A Process is one row of the process table.
type Process struct {
	ID
	Parent int
	Name   string
	Zombie bool
}

// Alive reports whether the process still runs.
func (id ID) Alive() bool {
	p, err := Find(id.PID)
	return err == nil && p.ID == id && !p.Zombie
}

// Terminate asks the process to end, even if it has been stopped.
func (id ID) Terminate() error {
	return errors.Join(id.signal(syscall.SIGTERM), id.signal(syscall.SIGCONT))
}

// Stop sends the process TERM, KILL after the grace, and returns when it is gone.
func (id ID) Stop(grace time.Duration) {
	stopAll(func() []Process { return []Process{{ID: id}} }, grace)
}

func (id ID) signal(signal syscall.Signal) error {
	if !id.Alive() {
		return nil
	}
	if err := syscall.Kill(id.PID, signal); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

// Descendants lists the live processes below this one.
func Descendants() (found []Process) {
	children := map[int][]Process{}
	for _, p := range All() {
		children[p.Parent] = append(children[p.Parent], p)
	}
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		queue = append(queue, children[queue[0].PID]...)
		delete(children, queue[0].PID)
		if !queue[0].Zombie {
			found = append(found, queue[0])
		}
	}
	return found
}

// StopDescendants sends TERM to everything below this process, KILL after the grace, and returns when all
// are gone. It gives up only on those that it may not signal, as after sudo.
func StopDescendants(grace time.Duration) { stopAll(Descendants, grace) }

// stopAll sends TERM to each process that list returns, KILL after the grace, and returns when none is left.
func stopAll(list func() []Process, grace time.Duration) {
	deadline := time.Now().Add(grace)
	// Signalled processes are remembered because, without a subreaper, an orphan drops out of list.
	signalled := map[ID]bool{}
	pause := time.Millisecond
	// A scan of the process table can miss the child of a process that forks and exits meanwhile, so two in a row must be empty.
	for emptyScans := 0; emptyScans < 2; {
		for _, p := range list() {
			if !signalled[p.ID] {
				signalled[p.ID] = true
				_ = p.Terminate() // if TERM is not permitted, KILL will fail too, and anyLeft then gives up on the process
			}
		}
		if !anyLeft(signalled, time.Now().After(deadline)) {
			emptyScans++
			continue
		}
		emptyScans = 0
		time.Sleep(pause)
		pause = min(2*pause, 200*time.Millisecond)
	}
}

// anyLeft reports whether any of the processes is alive. With kill, it sends each one KILL, and ignores those that it may not
// signal.
func anyLeft(ids map[ID]bool, kill bool) bool {
	left := false
	for id := range ids {
		if !id.Alive() {
			continue
		}
		if !kill || id.signal(syscall.SIGKILL) == nil {
			left = true
		}
	}
	return left
}
