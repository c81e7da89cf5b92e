package job

import (
	"context"
	"time"

	"sweeptui/model"
)

const watchInterval = time.Second

// A watcher runs alongside any client during a round, to take readings or to stop the round.
type watcher interface {
	// watch runs beside the client until ctx ends. If it returns an error before that, the round is stopped with it.
	watch(ctx context.Context) error
	// review adds what the watcher has seen to a result that is about to be saved. watch may still be running.
	// After an error the result is saved all the same, and the job ends with this round.
	review(result *model.Trial) error
}

// poll calls check at intervals, until it fails or ctx ends.
func poll(ctx context.Context, interval time.Duration, check func() error) error {
	ticks := time.Tick(interval)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
			if err := check(); err != nil {
				return err
			}
		}
	}
}
