package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"time"

	"sweeptui/model"
)

// connectAhead is how long before it is due an open-loop request gets its connection.
const connectAhead = 250 * time.Millisecond

// leastRequestsAhead is how many requests are built ahead of sending, unless they would take too much memory.
const leastRequestsAhead = 64

// A dispatcher sends a schedule of single requests, as opposed to conversations.
// It embeds trialRun, the state of one trial. A schedule with a Count of 0 runs for the load's duration.
type dispatcher struct {
	*trialRun
	requests     *requestQueue
	requestsHash string // a hash of all bodies that were sent
}

// prepare starts building requests in the background. It returns how many connections to open, and a channel that is closed
// once enough requests are built for the trial to start.
func (d *dispatcher) prepare(ctx context.Context, background *sync.WaitGroup) (connections int, ready <-chan struct{}) {
	initial := d.initialConnections()
	ahead := leastRequestsAhead
	if d.schedule.OpenLoop {
		ahead = max(ahead, 2*initial) // the first requests all leave the queue at once, to get their connections
	}
	d.requests = newRequestQueue(ahead)
	background.Go(func() { d.requests.fill(ctx, d.pool.endpoint.Head(), d.bodies, d.schedule) })
	return initial, d.requests.full
}

func (d *dispatcher) sendAll(ctx context.Context) { d.requestsHash = d.dispatch(ctx, d.requests) }

// describe adds to the trial's recording what was sent, and how it was paced.
func (d *dispatcher) describe(recording *model.Recording) {
	recording.RequestsHash = d.requestsHash
	if d.schedule.OpenLoop {
		recording.Schedule = d.schedule.Length.Seconds()
	} else {
		recording.Streams = d.streams()
	}
}

// streams is how many requests may be in flight at once.
func (r *trialRun) streams() int {
	streams := cmp.Or(r.load.Concurrency, model.MaxConcurrency)
	if r.schedule.Count > 0 {
		return min(streams, r.schedule.Count)
	}
	return streams
}

// initialConnections is how many connections to open before the trial starts.
func (r *trialRun) initialConnections() int {
	streams := r.streams()
	if !r.schedule.OpenLoop {
		return streams
	}
	n := 0
	for request := range r.schedule.Requests {
		if request.Due > connectAhead || n == streams {
			break
		}
		n++
	}
	return n
}

// dispatch gives each request in turn a free stream, waits for all, and returns the hash of their bodies' hashes.
func (r *trialRun) dispatch(ctx context.Context, requests *requestQueue) (requestsHash string) {
	freeStreams := make(chan time.Duration, r.streams()) // each with the time when it came free
	for range r.streams() {
		freeStreams <- 0
	}
	var headStart time.Duration // a closed loop has its connections already
	if r.schedule.OpenLoop {
		headStart = connectAhead
	}
	var inFlight sync.WaitGroup
	digests := sha256.New()
	for {
		request := requests.next()
		if request == nil || !sleep(ctx, request.Due-headStart-r.now()) {
			break
		}
		freeAt := <-freeStreams // when ctx ends, every request in flight gives its stream back
		if r.doneSending(ctx) {
			break
		}
		if request.NoPromptErr != nil {
			r.abort(request.NoPromptErr)
			break
		}
		digests.Write(request.digest[:])
		r.sent++
		inFlight.Go(func() {
			r.send(ctx, request, freeAt)
			freeStreams <- r.now()
		})
	}
	inFlight.Wait()
	r.failUnsent(context.Cause(ctx))
	return hex.EncodeToString(digests.Sum(nil))
}

// doneSending reports whether no further request may start. Those in flight go on.
func (r *trialRun) doneSending(ctx context.Context) bool {
	outOfTime := r.schedule.Count == 0 && r.sent > 0 && r.now() >= r.load.Duration
	return ctx.Err() != nil || outOfTime
}

// failUnsent records as failed the requests that a timeout or a hang kept from being sent.
// Otherwise a hung server would seem to have failed only the few that were in flight.
func (r *trialRun) failUnsent(cause error) {
	if !keepsRecording(cause) { // neither a timeout nor a hang
		return
	}
	for i := r.sent; i < max(r.schedule.Count, 1); i++ {
		r.log.add(outcome{index: i, sample: model.Sample{Start: millis(r.now()), Error: cause.Error()}})
	}
}

// inSteadyState reports whether a request was sent after ramp-up and before drain. The steady window is chosen later,
// from the samples, but gaps between chunks are too many to keep until then, so they are classified as each request ends.
func (r *trialRun) inSteadyState(request *request, sent time.Duration) bool {
	streams := r.streams()
	switch {
	case !r.schedule.OpenLoop && streams == 1:
		return true
	case !r.schedule.OpenLoop && r.schedule.Count > 0:
		return request.Index >= streams && request.Index < r.schedule.Count-streams
	}
	// Ramp-up and drain each take about as long as the first reply did.
	reply, known := r.log.firstReply()
	return known && sent >= reply && sent <= r.schedule.Length-reply
}
