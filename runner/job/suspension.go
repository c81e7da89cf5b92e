package job

import (
	"context"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"sweeptui/model"
)

// shortestSuspension is the shortest stop that counts as a suspension. Shorter ones, as from a CPU limiter, count as client overhead.
const shortestSuspension = 5 * time.Second

// A suspensionDetector notices that the job's processes were stopped and then continued, as when Slurm suspends a job for one of
// higher priority. The time in between would count as the server's latency.
// A process cannot catch its own stop. It sees SIGCONT, and a gap between the ticks of a timer.
type suspensionDetector struct {
	signalled <-chan struct{} // closed at SIGCONT
	stop      func()

	mu         sync.Mutex
	lastTick   time.Time
	longestGap time.Duration
}

// detectSuspension starts a detector, which can be asked until it is stopped.
func detectSuspension() *suspensionDetector {
	ticking, stopTicking := context.WithCancel(context.Background())
	signalled, stopListening := signal.NotifyContext(context.Background(), syscall.SIGCONT)
	d := &suspensionDetector{signalled: signalled.Done(), lastTick: time.Now()}
	d.stop = func() {
		stopTicking()
		stopListening()
	}
	go func() {
		_ = poll(ticking, watchInterval, func() error { // it never fails
			d.tick()
			return nil
		})
	}()
	return d
}

// tick returns the longest gap so far.
func (d *suspensionDetector) tick() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.longestGap = max(d.longestGap, time.Since(d.lastTick))
	d.lastTick = time.Now()
	return d.longestGap
}

func (d *suspensionDetector) detected() bool {
	if d.tick() < shortestSuspension {
		return false
	}
	// The timers that ran out during a suspension fire at once, and their errors may be here before the signal.
	const signalLag = 2 * time.Second
	select {
	case <-d.signalled:
		return true
	case <-time.After(signalLag):
		return false
	}
}

// markSuspended makes a trial a disturbed one, which does not count and is run again.
func markSuspended(t *model.Trial) {
	if t.Readings == nil {
		t.Readings = &model.Readings{}
	}
	t.Readings.Disturbance = model.ClientBound
	t.Invalid = "the job was suspended during the trial"
}

// sleepInSteps sleeps a second at a time, so that a suspension of any length counts as at most one second.
func sleepInSteps(total time.Duration) {
	const step = time.Second
	for left := total; left > 0; left -= step {
		time.Sleep(min(left, step))
	}
}
