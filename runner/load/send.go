package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load/stream"
)

// A connection that takes slowConnection or longer to get counts as a wait for the server, which is added to TTFT.
// Otherwise TTFT would miss the queueing at a server that is slow to accept, or that holds a request and then closes.
const slowConnection = 250 * time.Millisecond

// readyTimes say when a request could have been sent. They count from the trial's start.
type readyTimes struct {
	freeAt    time.Duration // when it was due and had a stream, that is, a free slot under the cap on concurrency
	connected time.Duration // when it also had a connection; any further delay is the client's own
}

// An answer is the server's response to one request, or the error in its place.
type answer struct {
	readyTimes
	conn   *stream.Conn // nil if none could be opened
	result stream.Result
	lost   bool // the watchdog, which looks for requests that have been silent too long, gave this one up
}

// send makes one request and records it. streamFreeAt is when a slot under the cap on concurrency came free for it.
func (r *trialRun) send(ctx context.Context, request *request, streamFreeAt time.Duration) {
	a := r.deliver(ctx, request, streamFreeAt)
	o := r.outcomeOf(ctx, request, a)
	if a.result.Err == nil {
		o.sample.Sent = r.bodies[request.Class].SentIfMiscounted(request.Request, a.result.Input) // 0 unless the server's count is implausible
	}
	o.steady = r.inSteadyState(request, a.result.Sent.Sub(r.start))
	r.log.add(o)
	r.putBack(a)
	if a.conn == nil {
		r.backOff(ctx)
	}
}

// deliver sends a request when it is due and reads the answer. If the connection turns out to have been closed
// already (stale), it sends the request again on a new one. Call putBack when done with the answer.
func (r *trialRun) deliver(ctx context.Context, request *request, streamFreeAt time.Duration) (a answer) {
	a.freeAt = max(request.Due, streamFreeAt)
	a.connected = a.freeAt
	a.conn = r.pool.take()
	for {
		if a.conn == nil {
			var err error
			a.conn, err = r.pool.endpoint.Dial(ctx)
			if err != nil {
				return r.unreachable(ctx, request, err)
			}
			a.connected = max(a.connected, r.now())
		}
		r.sleepUntilDue(ctx, request.Due)
		a.result, a.lost = r.exchange(a.conn, request)
		if a.lost || !a.result.Stale || ctx.Err() != nil {
			return a
		}
		r.pool.discardStale(a.conn)
		a.conn = nil
	}
}

// putBack frees an answer's connection for reuse. The result's Gaps, the times between chunks, share the connection's buffer,
// so they are invalid afterwards.
func (r *trialRun) putBack(a answer) {
	if a.conn != nil {
		r.pool.put(a.conn, a.result.Reusable && !a.lost)
	}
}

// exchange sends a request and reads its answer, unless the watchdog gives it up as lost.
func (r *trialRun) exchange(conn *stream.Conn, request *request) (result stream.Result, lost bool) {
	f := &inFlightRequest{conn: conn, input: cmp.Or(request.Input, len(request.Text)), output: request.Output, sentAt: r.now()}
	conn.ReserveGaps(request.Output)
	r.watchdog.begin(f)
	if request.history == nil { // a single request, whose bytes are ready; those of a conversation's turn are written now
		result = conn.Do(request.wire, request.release) // wire is the HTTP bytes, and release recycles their buffer
	} else {
		request.write(r.bodies[request.Class])
		result = conn.DoTurn(request.wire, request.release, request.history.KeepsReplies())
	}
	return result, r.watchdog.end(f, result, r.now())
}

// sleepUntilDue sleeps until a request is due. Only an open loop needs better than millisecond precision.
func (r *trialRun) sleepUntilDue(ctx context.Context, due time.Duration) {
	const preciseFor = 2 * time.Millisecond // the end of the wait, which an ordinary timer could overshoot
	if !r.schedule.OpenLoop {
		sleep(ctx, due-r.now())
		return
	}
	if !sleep(ctx, due-preciseFor-r.now()) {
		return
	}
	if left := due - r.now(); left > 0 {
		sleepPrecisely(left)
	}
}

// unreachable makes the answer for a request that got no connection. If the client has run out of sockets, it ends the trial.
func (r *trialRun) unreachable(ctx context.Context, request *request, err error) answer {
	if errors.Is(err, stream.ErrNoSockets) {
		r.abort(err)
	}
	sleep(ctx, request.Due-r.now())
	return answer{result: stream.Result{Sent: time.Now(), Err: fmt.Errorf("cannot connect: %w", err)}}
}

// backOff pauses after a failure, so that a load with a duration does not send millions of requests to a dead server.
func (r *trialRun) backOff(ctx context.Context) {
	if r.schedule.Count == 0 { // no fixed number of requests
		sleep(ctx, 50*time.Millisecond)
	}
}

// outcomeOf turns an answer into the sample and timings that the trial records.
func (r *trialRun) outcomeOf(ctx context.Context, request *request, a answer) outcome {
	result := a.result
	now := r.now()
	sent := result.Sent.Sub(r.start)
	sample := model.Sample{
		Start: millis(sent),
		Input: cmp.Or(result.Input, request.Input),
		Asked: r.bodies[request.Class].MaxOutputTokens(request.Request),
	}
	if len(r.load.Mix) > 0 {
		sample.Class = r.load.Mix[request.Class].Name
	}
	if r.schedule.OpenLoop {
		sample.Late = millis(max(sent-request.Due, 0))
	}
	switch {
	case result.Err == nil:
		sample.Wait = millis(r.waitForServer(request, a.readyTimes))
		sample.TTFT = millis(result.First)
		sample.E2E = millis(result.End)
		sample.Output = result.Output
		sample.Cached = result.Cached
		if result.Timing.Early > 1 {
			sample.Early = result.Timing.Early // tokens already generated at the first chunk
		}
	case a.lost:
		sample.Error = "the server lost the request: its answer never came, or stopped"
		sample.Lost = millis(now - sent)
	case ctx.Err() != nil:
		sample.Error = context.Cause(ctx).Error()
		sample.Lost = millis(now - sent)
	default:
		sample.Error = r.sanitize(result.Err.Error())
	}
	return outcome{
		index:       request.Index,
		sample:      sample,
		result:      result,
		ended:       now,
		clientDelay: max(sent-a.connected, 0),
	}
}

// waitForServer returns how long the server delayed the sending of a request, by keeping every stream busy or by not accepting a connection.
func (r *trialRun) waitForServer(request *request, d readyTimes) time.Duration {
	var wait time.Duration
	if r.schedule.OpenLoop {
		wait = d.freeAt - request.Due
	}
	if connecting := d.connected - d.freeAt; connecting >= slowConnection {
		wait += connecting
	}
	return wait
}
