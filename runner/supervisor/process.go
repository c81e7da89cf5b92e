package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"sweeptui/results/store"
)

// Start starts the run's copy of sweeptui as a supervisor, in a session of its own. It returns once a live supervisor holds the
// run's lease, the numbered file that says which process is in charge.
func Start(run *store.Run) error {
	log, err := run.OpenLog(run.SupervisorLog())
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(run.Binary(), "supervise", run.Dir)
	cmd.Dir = "/"
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		select {
		case err := <-exited:
			if err == nil || !cmd.ProcessState.Exited() { // if a signal killed it, the caller notices at its next check of the lease
				return nil
			}
			return fmt.Errorf("the supervisor of %s stopped: %s", run.Name(), LastLogLine(run))
		case <-time.After(pause):
		}
		if _, alive, err := CurrentLease(run); alive || err != nil {
			return err
		}
	}
}

// LastLogLine returns the last line of the supervisor's log, which says why it has stopped.
func LastLogLine(run *store.Run) string {
	log, _ := os.ReadFile(run.SupervisorLog()) // it may not have been made
	if line := lastLine(log); line != "" {
		return line
	}
	return "it could not write its log, so the disk or quota may be full"
}

// Dismiss ends the run's supervisor, of whatever version and on whatever host, and leaves its jobs running.
func Dismiss(run *store.Run) error {
	lease, alive, err := CurrentLease(run)
	if !alive || err != nil {
		return err
	}
	// Every supervisor stops when it sees a lease with a higher number. The new lease is marked as released from the start, so
	// that the next supervisor need not wait for it to expire.
	later, err := leaseAfter(lease)
	if err != nil {
		return err
	}
	later.Released = true
	journal, err := run.TakeLease(later)
	if err == nil {
		journal.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	holder, here := processOf(lease)
	if !here {
		time.Sleep(2 * heartbeat) // the supervisor looks for a newer lease at each heartbeat
		return nil
	}
	holder.Stop(2 * heartbeat)
	return nil
}
