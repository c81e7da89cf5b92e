package load

import (
	"context"
	"crypto/sha256"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"sweeptui/runner/load/stream"
	"sweeptui/runner/load/workload"
)

// A request is written out and ready to send.
type request struct {
	workload.Request
	wire   []byte // head and body
	digest [sha256.Size]byte
	buffer *[]byte
	head   string // up to the value of Content-Length

	// history is set for a turn of a conversation. That is written only as it leaves, since all users' would fill the memory.
	history *workload.History
}

var wireBuffers = sync.Pool{New: func() any { return new([]byte) }}

// lengthRoom is left blank for Content-Length, which is known only after the body is written.
const lengthRoom = 12

func prepare(head string, bodies workload.Bodies, spec workload.Request) *request {
	r := &request{Request: spec, head: head}
	r.digest = sha256.Sum256(r.write(bodies))
	return r
}

// write writes the body first, and then the head into the room that was left before it.
func (r *request) write(bodies workload.Bodies) (body []byte) {
	head := r.head
	if name := bodies.SessionHeader; name != "" {
		head = stream.WithHeader(head, name, bodies.SessionID(r.Request))
	}
	r.buffer = wireBuffers.Get().(*[]byte)
	bodyAt := len(head) + lengthRoom + len("\r\n\r\n")
	all := append((*r.buffer)[:0], strings.Repeat(" ", bodyAt)...)
	if r.history != nil {
		all = r.history.Append(all)
	} else {
		all = bodies.Append(all, r.Request)
	}
	*r.buffer = all

	body = all[bodyAt:]
	head += strconv.Itoa(len(body)) + "\r\n\r\n"
	r.wire = all[bodyAt-len(head):]
	copy(r.wire, head)
	return body
}

func (r *request) release() {
	wireBuffers.Put(r.buffer)
	r.wire = nil
	r.buffer = nil
}

// supplyBytes bounds the requests that are prepared ahead of their turn.
const supplyBytes = 32 << 20

// A supply prepares requests ahead, so that making a prompt delays none.
type supply struct {
	ready chan *request
	room  *semaphore.Weighted
	full  chan struct{} // closed when the supply first fills up, or has no more requests
}

func newSupply(ahead int) *supply {
	return &supply{
		ready: make(chan *request, ahead),
		room:  semaphore.NewWeighted(supplyBytes),
		full:  make(chan struct{}),
	}
}

func weight(r *request) int64 { return int64(min(len(r.wire), supplyBytes)) }

func (s *supply) fill(ctx context.Context, head string, bodies []workload.Bodies, schedule workload.Schedule) {
	markFull := sync.OnceFunc(func() { close(s.full) })
	defer markFull()
	defer close(s.ready)
	for spec := range schedule.Requests {
		r := prepare(head, bodies[spec.Class], spec)
		if !s.room.TryAcquire(weight(r)) {
			markFull()
			if err := s.room.Acquire(ctx, weight(r)); err != nil {
				return
			}
		}
		if len(s.ready) == cap(s.ready) {
			markFull()
		}
		select {
		case s.ready <- r:
		case <-ctx.Done():
			return
		}
	}
}

// next returns nil after the last request.
func (s *supply) next() *request {
	r := <-s.ready
	if r != nil {
		s.room.Release(weight(r))
	}
	return r
}
