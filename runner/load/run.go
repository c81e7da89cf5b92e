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

// A trialRun sends the requests of one trial or warm-up, and records them. The work is in three layers:
// measure sets up and tears down, a sender decides when each request may go, and send (in send.go) makes one request.
type trialRun struct {
	load     model.Load
	schedule workload.Schedule
	bodies   []workload.Bodies // a builder of request bodies for each class
	timeout  time.Duration
	sanitize func(string) string // makes a server's message safe to save

	pool     connPool  // the open connections
	log      sampleLog // the requests that have ended
	watchdog watchdog  // gives up lost requests, and notices a hung server
	start    time.Time
	sent     int // requests so far
	abort    context.CancelCauseFunc
}

// A sender decides when each request goes: a dispatcher for single requests, or a conversationSender.
type sender interface {
	// prepare says how many connections to open. The trial starts once ready is closed.
	prepare(ctx context.Context, background *sync.WaitGroup) (connections int, ready <-chan struct{})
	sendAll(ctx context.Context)
	// describe adds to the recording a hash of what was sent, and its concurrency or schedule.
	describe(*model.Recording)
}

// measure sends all the requests and returns their recording: the samples, and what is known of the trial as a whole. progress may be nil.
func (r *trialRun) measure(parent context.Context, sender sender, progress func(Progress)) (model.Recording, error) {
	ctx, abort := context.WithCancelCause(parent)
	r.abort = abort
	var background sync.WaitGroup
	defer background.Wait()
	defer r.abort(nil)
	defer r.pool.close()
	deadline := time.AfterFunc(r.timeout, func() { r.abort(errTimedOut) })
	defer deadline.Stop()

	connections, ready := sender.prepare(ctx, &background)
	// Only running out of sockets ends the trial here. Any other failure to connect recurs for each request, and is recorded then.
	if err := r.pool.open(ctx, connections); errors.Is(err, stream.ErrNoSockets) {
		return model.Recording{}, err
	}
	<-ready

	r.start = time.Now()
	if r.schedule.OpenLoop {
		r.start = r.start.Add(5 * time.Millisecond) // lets the first requests' goroutines start before they are due
	}
	meter := startOverheadMeter() // measures the client's own CPU use and delays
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
	recording.ClientBound = overhead.bottleneck() // why the client, not the server, limited the trial, or ""
	recording.Hung = errors.Is(cause, ErrHung)
	sender.describe(&recording)
	return recording, nil
}

// keepsRecording reports whether a trial that was ended for this cause still says something about the server.
func keepsRecording(cause error) bool {
	return errors.Is(cause, errTimedOut) || errors.Is(cause, ErrHung)
}

// now is the time since the trial's start.
func (r *trialRun) now() time.Duration { return time.Since(r.start) }

func (r *trialRun) reportProgress(ctx context.Context, progress func(Progress)) {
	pause := 400 * time.Millisecond // the first report comes sooner than the rest
	for sleep(ctx, pause) {
		ended, samples := r.log.snapshot()
		done := r.now().Seconds() / r.load.Duration.Seconds()
		if r.schedule.Count > 0 {
			done = float64(ended) / float64(r.schedule.Count)
		}
		progress(Progress{Began: r.start, FractionDone: min(done, 1), Ended: ended, Samples: samples})
		pause = time.Second
	}
}

// millis converts to milliseconds. It drops fractions of a microsecond, which keeps saved samples short.
func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
