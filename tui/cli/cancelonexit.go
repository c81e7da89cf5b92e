package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"sweeptui/results/store"
	"sweeptui/runner"
)

// waitOrCancelOnSignal prints a run's progress until it ends, for --cancel-on-exit. A signal cancels the run, and the command then
// waits for its jobs to stop.
func waitOrCancelOnSignal(ctx context.Context, run *store.Run) error {
	signalled, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	ctx = context.WithoutCancel(ctx)
	reported := make(chan error, 1)
	go func() { reported <- waitAndReport(ctx, newDirTarget(run)) }()
	select {
	case err := <-reported:
		return err
	case <-signalled.Done():
	}
	// The same signal may have killed the reader of our output. SIGPIPE must not end this process before the cancel is recorded.
	signal.Ignore(syscall.SIGPIPE)
	say("Cancelling %s", run.Name())
	// A second signal only ends the wait.
	waiting, stopWaiting := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stopWaiting()
	if err := runner.Cancel(waiting, run, nil); err != nil {
		return err
	}
	<-reported // waitAndReport prints the ranking of what was measured until now
	return context.Canceled
}
