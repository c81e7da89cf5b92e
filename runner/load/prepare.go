package load

import (
	"context"
	"crypto/sha256"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"sweeptui/runner/load/workload"
)

// A request is written out and ready to send.
type request struct {
	workload.Request
	wire   []byte // head and body
	digest [sha256.Size]byte
	buffer *[]byte
}

var wireBuffers = sync.Pool{New: func() any { return new([]byte) }}

// lengthRoom is left blank for Content-Length, which is known only after the body is written.
const lengthRoom = 12

// prepare writes the body first, and then the head into the room that was left before it.
func prepare(head string, bodies workload.Bodies, spec workload.Request) *request {
	buffer := wireBuffers.Get().(*[]byte)
	bodyAt := len(head) + lengthRoom + len("\r\n\r\n")
	all := append((*buffer)[:0], strings.Repeat(" ", bodyAt)...)
	all = bodies.Append(all, spec)
	*buffer = all

	body := all[bodyAt:]
	head += strconv.Itoa(len(body)) + "\r\n\r\n"
	wire := all[bodyAt-len(head):]
	copy(wire, head)
	return &request{Request: spec, wire: wire, digest: sha256.Sum256(body), buffer: buffer}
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

func (s *supply) fill(ctx context.Context, head string, bodies workload.Bodies, schedule workload.Schedule) {
	markFull := sync.OnceFunc(func() { close(s.full) })
	defer markFull()
	defer close(s.ready)
	for spec := range schedule.Requests {
		r := prepare(head, bodies, spec)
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
