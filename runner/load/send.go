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

// slowConnection is the delay from which getting a connection counts as waiting for the server.
// One that is slow to accept, or holds a request and then closes, would otherwise keep its queue out of TTFT.
const slowConnection = 250 * time.Millisecond

// A departure says what held a request back. Its times count from the trial's start.
type departure struct {
	freeAt    time.Duration // when it was due and had a stream
	connected time.Duration // when it also had a connection; any further delay is the client's own
}

// send makes one request and records it. Its stream came free at the given time.
func (r *run) send(ctx context.Context, request *request, streamFreeAt time.Duration) {
	d := departure{freeAt: max(request.Due, streamFreeAt)}
	d.connected = d.freeAt
	conn := r.pool.take()
	for {
		if conn == nil {
			var err error
			conn, err = r.pool.endpoint.Dial(ctx)
			if err != nil {
				r.recordUnreachable(ctx, request, err)
				return
			}
			d.connected = max(d.connected, r.now())
		}
		r.await(ctx, request.Due)
		result, lost := r.exchange(conn, request)
		if lost || !result.Stale || ctx.Err() != nil {
			r.record(ctx, request, d, result, lost)
			r.pool.put(conn, result.Reusable && !lost)
			return
		}
		r.pool.discardStale(conn)
		conn = nil
	}
}

// exchange sends a request and reads its answer, unless the watchdog gives it up as lost.
func (r *run) exchange(conn *stream.Conn, request *request) (result stream.Result, lost bool) {
	f := &flight{conn: conn, input: cmp.Or(request.Input, len(request.Text)), output: request.Output, sent: r.now()}
	r.watchdog.begin(f)
	result = conn.Do(request.wire, request.release)
	return result, r.watchdog.end(f, result, r.now())
}

// await returns at a request's time. Only an open loop needs that to better than a millisecond.
func (r *run) await(ctx context.Context, due time.Duration) {
	const coarse = 2 * time.Millisecond
	if !r.schedule.Paced {
		sleep(ctx, due-r.now())
		return
	}
	if !sleep(ctx, due-coarse-r.now()) {
		return
	}
	if left := due - r.now(); left > 0 {
		sleepPrecisely(left)
	}
}

func (r *run) recordUnreachable(ctx context.Context, request *request, err error) {
	if errors.Is(err, stream.ErrNoSockets) {
		r.abort(err)
	}
	sleep(ctx, request.Due-r.now())
	result := stream.Result{Sent: time.Now(), Err: fmt.Errorf("cannot connect: %w", err)}
	r.record(ctx, request, departure{}, result, false)
	if r.schedule.Count == 0 {
		sleep(ctx, 50*time.Millisecond) // or a dead server would be asked millions of times
	}
}

func (r *run) record(ctx context.Context, request *request, d departure, result stream.Result, lost bool) {
	now := r.now()
	sent := result.Sent.Sub(r.start)
	sample := model.Sample{
		Start: millis(sent),
		Input: cmp.Or(result.Input, request.Input),
		Asked: r.bodies.Asked(request.Request),
	}
	if r.schedule.Paced {
		sample.Late = millis(max(sent-request.Due, 0))
	}
	switch {
	case result.Err == nil:
		sample.Wait = millis(r.waitForServer(request, d))
		sample.TTFT = millis(result.First)
		sample.E2E = millis(result.End)
		sample.Output = result.Output
		sample.Cached = result.Cached
		sample.Sent = r.bodies.Sent(request.Request, result.Input)
		if result.Timing.Early > 1 {
			sample.Early = result.Timing.Early
		}
	case lost:
		sample.Error = "the server lost the request: its answer never came, or stopped"
		sample.Lost = millis(now - sent)
	case ctx.Err() != nil:
		sample.Error = context.Cause(ctx).Error()
		sample.Lost = millis(now - sent)
	default:
		sample.Error = r.clean(result.Err.Error())
	}
	r.log.add(outcome{
		index:       request.Index,
		sample:      sample,
		result:      result,
		ended:       now,
		steady:      r.inSteadyState(request, sent),
		clientDelay: max(sent-d.connected, 0),
	})
}

// waitForServer is how long the server kept a request from leaving, by holding every stream or by giving no connection.
func (r *run) waitForServer(request *request, d departure) time.Duration {
	var wait time.Duration
	if r.schedule.Paced {
		wait = d.freeAt - request.Due
	}
	if connecting := d.connected - d.freeAt; connecting >= slowConnection {
		wait += connecting
	}
	return wait
}
