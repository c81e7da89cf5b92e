package load

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sweeptui/runner/load/stream"
)

// maxIdle is how long a used connection may idle and still be reused. Servers close one after 5 s or so.
const maxIdle = 3 * time.Second

// A connPool holds the open connections of one trial.
type connPool struct {
	endpoint stream.Endpoint

	mu        sync.Mutex
	idle      []*stream.Conn
	singleUse bool // the server closes a connection after a stream, whatever its headers say
}

// open makes n connections ready. It opens few at a time, since a full accept queue costs a second's delay.
func (p *connPool) open(ctx context.Context, n int) error {
	var group errgroup.Group
	group.SetLimit(32)
	opening, stop := context.WithCancel(ctx)
	defer stop()
	for range n {
		if opening.Err() != nil {
			break
		}
		group.Go(func() error {
			conn, err := p.endpoint.Dial(ctx)
			if err != nil {
				stop()
				return err
			}
			p.put(conn, true)
			return nil
		})
	}
	err := group.Wait()
	slices.Reverse(p.idle) // use the oldest first: a server with few threads serves connections in that order
	return err
}

// take returns the most recently used idle connection, or nil.
func (p *connPool) take() *stream.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		conn := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		stillOpen := !p.singleUse && conn.Idle() < maxIdle
		if !conn.Used() || stillOpen {
			return conn
		}
		conn.Close()
	}
	return nil
}

func (p *connPool) put(conn *stream.Conn, reusable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !reusable || p.singleUse && conn.Used() {
		conn.Close()
	} else {
		p.idle = append(p.idle, conn)
	}
}

// discardStale closes a connection that the server had already closed.
// If the connection had carried a request, the server does not honour keep-alive, so none is reused from now on.
func (p *connPool) discardStale(conn *stream.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.singleUse = p.singleUse || conn.Used()
	conn.Close()
}

func (p *connPool) close() {
	for _, conn := range p.idle {
		conn.Close()
	}
}
