package rundir

import (
	"sync"
	"time"

	"sweeptui/results/store"
	"sweeptui/runner"
)

const wakeEvery = 5 * time.Second

// A waker restarts the supervisor of a live run if there is none. That can be slow, so it happens in the background, and
// never delays a read.
type waker struct {
	mu      sync.Mutex
	busy    bool
	started time.Time
	err     error
}

// wake checks on the supervisor in the background, if that is due. It returns the error of the last check.
func (w *waker) wake(run *store.Run) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy || time.Since(w.started) < wakeEvery {
		return w.err
	}
	w.busy = true
	w.started = time.Now()
	go func() {
		err := runner.Wake(run)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.busy = false
		w.err = err
	}()
	return w.err
}
