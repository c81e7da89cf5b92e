package load

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load/stream"
	"sweeptui/runner/load/workload"
)

var errTimedOut = errors.New("timed out")

// A run sends the requests of one trial or warm-up, and records them. The work is in three layers:
// measure sets up and tears down, a sender decides when each request may go, and send makes one request.
type run struct {
	load     model.Load
	schedule workload.Schedule
	bodies   []workload.Bodies // by class
	timeout  time.Duration
	clean    func(string) string

	pool     pool
	log      sampleLog
	watchdog watchdog
	start    time.Time
	sent     int
	abort    context.CancelCauseFunc
}

// A sender decides when each request of a run goes: a dispatcher for single requests, or a conversationSender.
type sender interface {
	// prepare says how many connections to open. The trial starts once ready is closed.
	prepare(ctx context.Context, background *sync.WaitGroup) (connections int, ready <-chan struct{})
	sendAll(ctx context.Context)
	// describe adds to the recording a hash of what was sent, and its concurrency or schedule.
	describe(*model.Recording)
}

func (r *run) measure(parent context.Context, sender sender, progress func(Progress)) (model.Recording, error) {
	ctx, abort := context.WithCancelCause(parent)
	r.abort = abort
	var background sync.WaitGroup
	defer background.Wait()
	defer r.abort(nil)
	defer r.pool.close()
	deadline := time.AfterFunc(r.timeout, func() { r.abort(errTimedOut) })
	defer deadline.Stop()

	connections, ready := sender.prepare(ctx, &background)
	// Any other failure to connect comes again when a request tries, and is recorded there.
	if err := r.pool.open(ctx, connections); errors.Is(err, stream.ErrNoSockets) {
		return model.Recording{}, err
	}
	<-ready

	r.start = time.Now()
	if r.schedule.Paced {
		r.start = r.start.Add(5 * time.Millisecond) // lets the first requests' goroutines start before they are due
	}
	meter := startOverheadMeter()
	background.Go(func() {
		if hung := r.watchdog.watch(ctx, r.now); hung {
			r.abort(ErrHung)
		}
	})
	if progress != nil {
		background.Go(func() { r.reportProgress(ctx, progress) })
	}
	sender.sendAll(ctx)
	overhead := meter.stop(r.log.totals)

	cause := cmp.Or(parent.Err(), context.Cause(ctx))
	if cause != nil && !keepsRecording(cause) {
		return model.Recording{}, cause
	}
	recording := r.log.recording()
	recording.Seconds = cmp.Or(recording.Seconds, r.now().Seconds())
	recording.Began = r.start
	recording.ClientBound = overhead.bottleneck()
	recording.Hung = errors.Is(cause, ErrHung)
	sender.describe(&recording)
	return recording, nil
}

// keepsRecording reports whether a trial that was ended for this cause still says something about the server.
func keepsRecording(cause error) bool {
	return errors.Is(cause, errTimedOut) || errors.Is(cause, ErrHung)
}

// now is the time since the trial's start.
func (r *run) now() time.Duration { return time.Since(r.start) }

func (r *run) reportProgress(ctx context.Context, progress func(Progress)) {
	pause := 400 * time.Millisecond
	for sleep(ctx, pause) {
		ended, samples := r.log.snapshot()
		done := r.now().Seconds() / r.load.Duration.Seconds()
		if r.schedule.Count > 0 {
			done = float64(ended) / float64(r.schedule.Count)
		}
		progress(Progress{Began: r.start, Done: min(done, 1), Ended: ended, Samples: samples})
		pause = time.Second
	}
}

// millis keeps whole microseconds, which makes saved samples short.
func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
