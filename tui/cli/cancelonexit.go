package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"sweeptui/results/store"
	"sweeptui/runner"
)

// followOrCancel prints a run's progress until it ends, for --cancel-on-exit. A signal cancels the run, and the command then
// waits for its jobs to stop.
func followOrCancel(ctx context.Context, run *store.Run) error {
	signalled, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	ctx = context.WithoutCancel(ctx)
	followed := make(chan error, 1)
	go func() { followed <- follow(ctx, newDirTarget(run)) }()
	select {
	case err := <-followed:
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
	<-followed // follow prints the ranking of what was measured until now
	return context.Canceled
}
