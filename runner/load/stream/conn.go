package stream

import (
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"sweeptui/model"
)

const (
	// After its last event, a response has this long to end before its connection is given up.
	endGrace = 20 * time.Millisecond
	// A connection that the server had already closed fails within a round trip, and its request is resent.
	// A later failure means that the server held the request, and resending it would hide that wait.
	staleWithin = time.Second
)

// A Conn carries one request at a time.
type Conn struct {
	socket    net.Conn    // the TCP connection
	link      net.Conn    // the same, or TLS over it
	unwatch   func() bool // cancels the closing of the socket when its context ends
	idleSince time.Time
	used      bool
	buffer    []byte
	response  response
	events    atomic.Int64 // server-sent events received for the present request
}

// A Result is what came of one request. Its times count from Sent.
type Result struct {
	Sent          time.Time
	First, End    time.Duration       // the first output, and the end of the output
	Input, Output int                 // tokens, as the server counted them
	Cached        model.Optional[int] // the tokens of Input that hit the prefix cache
	Gaps          []uint16            // each time between chunks, as a bucket of the ITL histogram; valid until the connection's next request
	GapSum        time.Duration
	Timing        Timing // how chunks relate to tokens, such as how many tokens were already generated at First
	Text          []byte // reasoning and answer, as one JSON string, if it was asked for
	Err           error
	Stale         bool // the server had closed the connection before this request
	Reusable      bool // the connection can carry another request
}

// Close closes the connection.
func (c *Conn) Close() {
	c.unwatch()
	_ = c.socket.Close() // nothing is left to flush
}

// Interrupt makes a Do that is under way return. Any goroutine may call it.
func (c *Conn) Interrupt() { _ = c.socket.Close() }

// Events counts the events that the present request has received, not counting SSE comment lines. Any goroutine may call it.
func (c *Conn) Events() int64 { return c.events.Load() }

// feed gives the response's parser bytes that arrived at now, counted from the send. It reports whether to stop reading.
func (c *Conn) feed(data []byte, now time.Duration) (over bool) {
	over = c.response.feed(data, now)
	c.events.Store(int64(c.response.events.dataLines))
	return over
}

// Idle returns how long the connection has had nothing to carry.
func (c *Conn) Idle() time.Duration { return time.Since(c.idleSince) }

// Used reports whether the connection has carried a whole request.
func (c *Conn) Used() bool { return c.used }

// ReserveGaps makes room for the timing of a reply of about this many tokens, so that none has to be made while it arrives.
func (c *Conn) ReserveGaps(tokens int) {
	const mostReserved = 4096 // a reply often ends long before its limit
	gaps := &c.response.events.gaps
	*gaps = slices.Grow((*gaps)[:0], min(tokens, mostReserved))
}

// Do sends a whole HTTP request and reads the answer. release tells the caller that it may free the request's bytes. It is called
// when the first byte of the answer arrives: until then the connection may prove stale, and the request be sent again.
func (c *Conn) Do(request []byte, release func()) Result {
	c.response.reset(time.Now(), release)
	writeErr := c.write(request)
	return c.receive(writeErr)
}

// DoTurn is Do for a turn of a conversation. The caller can rebuild such a request, so release is called as soon as it is sent.
// With keepText, the result has the reply's text.
func (c *Conn) DoTurn(request []byte, release func(), keepText bool) Result {
	r := &c.response
	r.reset(time.Now(), func() {})
	r.events.keepText = keepText
	writeErr := c.write(request)
	release()
	result := c.receive(writeErr)
	if keepText && result.Err == nil {
		result.Text = r.events.reply()
	}
	return result
}

func (c *Conn) receive(writeErr error) Result {
	r := &c.response
	// A server may refuse a request before it has read all of it, and that answer says more than a failed write.
	err := c.read()
	if writeErr != nil && !r.gotFirstByte {
		err = writeErr
	}
	c.events.Store(0)
	result := r.result(err)
	// The server can have closed the connection beforehand only if it was used or sat idle.
	couldHaveClosed := c.used || r.sent.Sub(c.idleSince) > staleWithin
	result.Stale = !r.gotFirstByte && couldHaveClosed && time.Since(r.sent) < staleWithin
	result.Reusable = result.Reusable && writeErr == nil
	if result.Reusable {
		c.used = true
		c.idleSince = time.Now()
	}
	return result
}

// writeLink is the portable way to write. On Linux, write has a faster one for plain TCP.
func (c *Conn) writeLink(data []byte) error {
	_, err := c.link.Write(data)
	return err
}

// readLink is the portable way to read a response. On Linux, read has a faster one for plain TCP.
func (c *Conn) readLink() error {
	if c.buffer == nil {
		c.buffer = make([]byte, 4<<10)
	}
	_ = c.link.SetReadDeadline(time.Time{}) // the read reports a closed connection
	r := &c.response
	for {
		n, err := c.link.Read(c.buffer)
		if n > 0 && c.feed(c.buffer[:n], time.Since(r.sent)) {
			return nil
		}
		if err != nil {
			return err
		}
		if r.events.done {
			_ = c.link.SetReadDeadline(r.sent.Add(r.events.doneAt + endGrace))
		}
	}
}

// withoutAddresses strips the addresses from a network error, so that equal failures read alike.
func withoutAddresses(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the server closed the connection")
	}
	return err
}
