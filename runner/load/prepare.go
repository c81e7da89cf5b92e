package load

import (
	"context"
	"crypto/sha256"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/semaphore"

	"sweeptui/runner/load/stream"
	"sweeptui/runner/load/workload"
)

// A request is a [workload.Request] with its HTTP bytes.
type request struct {
	workload.Request
	wire   []byte            // the bytes to send: head and body
	digest [sha256.Size]byte // of the body
	buffer *[]byte           // from wireBuffers; wire is a part of it
	head   string            // the request line and headers, up to the value of Content-Length

	// history is set for a turn of a conversation. A turn's bytes are written just before it is sent,
	// since holding them for every user would fill the memory.
	history *workload.History
}

// A new buffer has room for a request with a short prompt.
var wireBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, 768)) }}

// lengthRoom is how many bytes are left free for the value of Content-Length, which is known only after the body is written.
const lengthRoom = 12

func prepare(head string, bodies workload.Bodies, spec workload.Request) *request {
	r := &request{Request: spec, head: head}
	r.digest = sha256.Sum256(r.write(bodies))
	return r
}

// write fills r.wire. It writes the body first, and then the head into the room that was left before the body.
func (r *request) write(bodies workload.Bodies) (body []byte) {
	head := r.head
	if name := bodies.SessionHeader; name != "" { // a header with the conversation's id, for a router
		head = stream.WithHeader(head, name, bodies.SessionID(r.Request))
	}
	r.buffer = wireBuffers.Get().(*[]byte)
	bodyAt := len(head) + lengthRoom + len("\r\n\r\n")
	all := slices.Grow((*r.buffer)[:0], bodyAt)[:bodyAt]
	if r.history != nil {
		all = r.history.Append(all)
	} else {
		all = bodies.Append(all, r.Request)
	}
	*r.buffer = all

	body = all[bodyAt:]
	headEnd := strconv.Itoa(len(body)) + "\r\n\r\n"
	r.wire = all[bodyAt-len(head)-len(headEnd):]
	copy(r.wire, head)
	copy(r.wire[len(head):], headEnd)
	return body
}

func (r *request) release() {
	wireBuffers.Put(r.buffer)
	r.wire = nil
	r.buffer = nil
}

// maxQueuedBytes bounds the total size of the requests in a requestQueue.
const maxQueuedBytes = 24 << 20

// A requestQueue prepares requests ahead of time, so that generating a prompt never delays sending.
type requestQueue struct {
	ready chan *request
	room  *semaphore.Weighted // the bytes left of maxQueuedBytes
	full  chan struct{}       // closed when the queue first fills up, or has no more requests
}

func newRequestQueue(ahead int) *requestQueue {
	return &requestQueue{
		ready: make(chan *request, ahead),
		room:  semaphore.NewWeighted(maxQueuedBytes),
		full:  make(chan struct{}),
	}
}

func queuedSize(r *request) int64 { return int64(min(len(r.wire), maxQueuedBytes)) }

// fill prepares the schedule's requests in order, and waits whenever the queue is full. bodies has an entry for each class.
func (q *requestQueue) fill(ctx context.Context, head string, bodies []workload.Bodies, schedule workload.Schedule) {
	markFull := sync.OnceFunc(func() { close(q.full) })
	defer markFull()
	defer close(q.ready)
	for spec := range schedule.Requests {
		r := prepare(head, bodies[spec.Class], spec)
		if !q.room.TryAcquire(queuedSize(r)) {
			markFull()
			if err := q.room.Acquire(ctx, queuedSize(r)); err != nil {
				return
			}
		}
		if len(q.ready) == cap(q.ready) {
			markFull()
		}
		select {
		case q.ready <- r:
		case <-ctx.Done():
			return
		}
	}
}

// next returns nil after the last request.
func (q *requestQueue) next() *request {
	r := <-q.ready
	if r != nil {
		q.room.Release(queuedSize(r))
	}
	return r
}
