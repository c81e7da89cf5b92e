package job

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"sweeptui/model"
)

// shortestSuspension tells a suspension from the short stops of a CPU limiter, which count as client overhead.
const shortestSuspension = 5 * time.Second

// A suspensionDetector notices that the job's processes were stopped and then continued, as when Slurm suspends a job for one of
// higher priority. The time in between would count as the server's latency.
// A process cannot catch its own stop. It sees SIGCONT, and a gap between the ticks of a timer.
type suspensionDetector struct {
	continued chan os.Signal

	mu         sync.Mutex
	lastTick   time.Time
	longestGap time.Duration
}

// detectSuspension starts a detector, which runs until ctx ends.
func detectSuspension(ctx context.Context) *suspensionDetector {
	d := &suspensionDetector{continued: make(chan os.Signal, 1), lastTick: time.Now()}
	signal.Notify(d.continued, syscall.SIGCONT)
	go func() {
		defer signal.Stop(d.continued)
		_ = poll(ctx, watchInterval, func() error { // it never fails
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
	return len(d.continued) > 0 && d.tick() >= shortestSuspension
}

// markSuspended makes a trial a disturbed one, which does not count and is run again.
func markSuspended(t *model.Trial) {
	if t.Readings == nil {
		t.Readings = &model.Readings{}
	}
	t.Readings.Disturbance = model.ClientBound
	t.Invalid = "the job was suspended during the trial"
}
