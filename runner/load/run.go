package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load/stream"
	"sweeptui/runner/load/workload"
)

// lead is how long before its time a paced request gets its connection.
const lead = 250 * time.Millisecond

var errTimedOut = errors.New("timed out")

// A run sends one schedule.
type run struct {
	load     model.Load
	schedule workload.Schedule
	bodies   workload.Bodies
	timeout  time.Duration
	clean    func(string) string

	pool  pool
	log   sampleLog
	start time.Time
	sent  int
	abort context.CancelCauseFunc
	slots chan time.Duration // a place for one request in flight, with the time when it came free
}

func (r *run) measure(parent context.Context, progress func(Progress)) (model.Recording, error) {
	ctx, abort := context.WithCancelCause(parent)
	r.abort = abort
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer r.abort(nil)
	defer r.pool.close()
	deadline := time.AfterFunc(r.timeout, func() { r.abort(errTimedOut) })
	defer deadline.Stop()

	streams := cmp.Or(r.load.Concurrency, model.MaxConcurrency)
	streams = min(streams, cmp.Or(r.schedule.Count, streams))
	r.slots = make(chan time.Duration, streams)
	for range streams {
		r.slots <- 0
	}
	wave := r.firstWave(streams)
	requests := newSupply(max(2*wave, 256))
	helpers.Go(func() { requests.fill(ctx, r.pool.endpoint.Head(), r.bodies, r.schedule) })
	// Any other failure to connect comes again when a request tries, and is recorded there.
	if err := r.pool.open(ctx, wave); errors.Is(err, stream.ErrNoSockets) {
		return model.Recording{}, err
	}
	<-requests.full

	r.start = time.Now()
	if r.schedule.Paced {
		r.start = r.start.Add(5 * time.Millisecond) // time for the first requests to get into place
	}
	meter := startOverheadMeter()
	if progress != nil {
		helpers.Go(func() { r.report(ctx, progress) })
	}
	manifest := r.dispatch(ctx, requests)
	overhead := meter.stop(r.log.totals)
	if err := cmp.Or(parent.Err(), context.Cause(ctx)); err != nil && !errors.Is(err, errTimedOut) {
		return model.Recording{}, err
	}
	recording := r.log.recording()
	recording.Manifest = manifest
	recording.ClientBound = overhead.bottleneck()
	return recording, nil
}

// firstWave is how many connections to open before the trial starts.
func (r *run) firstWave(streams int) (n int) {
	if !r.schedule.Paced {
		return streams
	}
	for request := range r.schedule.Requests {
		if request.Due > lead || n == streams {
			break
		}
		n++
	}
	return n
}

func (r *run) now() time.Duration { return time.Since(r.start) }

// dispatch starts each request in turn, waits for all, and returns the hash of their bodies' hashes.
func (r *run) dispatch(ctx context.Context, requests *supply) string {
	var flying sync.WaitGroup
	manifest := sha256.New()
	for request := requests.next(); request != nil; request = requests.next() {
		if !sleep(ctx, request.Due-lead-r.now()) {
			break
		}
		free := <-r.slots // when ctx ends, every request in flight gives its slot back
		if ctx.Err() != nil || r.schedule.Count == 0 && r.sent > 0 && r.now() >= r.load.Duration {
			break
		}
		if request.Missing != nil {
			r.abort(request.Missing)
			break
		}
		manifest.Write(request.digest[:])
		r.sent++
		flying.Go(func() {
			r.send(ctx, request, free)
			r.slots <- r.now()
		})
	}
	flying.Wait()
	// What the timeout kept from leaving has failed too, or a server that hangs would seem to fail only a few.
	for i := r.sent; i < max(r.schedule.Count, 1) && errors.Is(context.Cause(ctx), errTimedOut); i++ {
		r.log.add(i, model.Sample{Start: millis(r.now()), Error: errTimedOut.Error()}, stream.Result{}, 0)
	}
	return hex.EncodeToString(manifest.Sum(nil))
}

// send makes one request, in a slot that came free at the given time.
func (r *run) send(ctx context.Context, request *request, free time.Duration) {
	able := max(request.Due, free) // from here on, any delay is the client's own
	for conn := r.pool.take(); ; conn = nil {
		if conn == nil {
			var err error
			conn, err = r.pool.endpoint.Dial(ctx)
			if err != nil {
				r.unreachable(ctx, request, err)
				return
			}
			able = max(able, r.now())
		}
		r.await(ctx, request.Due)
		result := conn.Do(request.wire, request.release)
		if !result.Stale || ctx.Err() != nil {
			r.record(ctx, request, result, able)
			r.pool.put(conn, result.Reusable)
			return
		}
		r.pool.discardStale(conn)
	}
}

// await returns at a request's time. Only an open loop needs that to better than a millisecond.
func (r *run) await(ctx context.Context, due time.Duration) {
	const coarse = 2 * time.Millisecond
	if !r.schedule.Paced {
		sleep(ctx, due-r.now())
	} else if sleep(ctx, due-coarse-r.now()) {
		if left := due - r.now(); left > 0 {
			sleepPrecisely(left)
		}
	}
}

func (r *run) unreachable(ctx context.Context, request *request, err error) {
	if errors.Is(err, stream.ErrNoSockets) {
		r.abort(err)
	}
	sleep(ctx, request.Due-r.now())
	r.record(ctx, request, stream.Result{Sent: time.Now(), Err: fmt.Errorf("cannot connect: %w", err)}, r.now())
	if r.schedule.Count == 0 {
		sleep(ctx, 50*time.Millisecond) // or a dead server would be asked millions of times
	}
}

func (r *run) record(ctx context.Context, request *request, result stream.Result, able time.Duration) {
	sent := result.Sent.Sub(r.start)
	sample := model.Sample{Start: millis(sent), Input: cmp.Or(result.Input, request.Input), Asked: r.bodies.Asked(request.Request)}
	if r.schedule.Paced {
		sample.Late = millis(max(sent-request.Due, 0))
	}
	switch {
	case result.Err == nil:
		sample.TTFT = millis(result.First)
		sample.E2E = millis(result.End)
		sample.Output = result.Output
	case ctx.Err() != nil:
		sample.Error = errTimedOut.Error()
	default:
		sample.Error = r.clean(result.Err.Error())
	}
	r.log.add(request.Index, sample, result, max(sent-able, 0))
	r.log.extend(r.now())
}

func (r *run) report(ctx context.Context, progress func(Progress)) {
	for pause := 400 * time.Millisecond; sleep(ctx, pause); pause = time.Second {
		ended, samples := r.log.snapshot()
		done := r.now().Seconds() / r.load.Duration.Seconds()
		if r.schedule.Count > 0 {
			done = float64(ended) / float64(r.schedule.Count)
		}
		progress(Progress{min(done, 1), samples})
	}
}

// millis keeps whole microseconds, which makes saved samples short.
func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
