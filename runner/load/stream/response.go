package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Limits on what a server may send.
const (
	maxHead    = 64 << 10 // the status line and headers
	maxEvent   = 16 << 20 // one server-sent event
	maxReply   = 64 << 20 // the text of a reply that is kept for the next turn
	maxMessage = 16 << 10 // an error's body
)

// A StatusError is an answer other than 200.
type StatusError struct {
	Status  int
	Message string
}

func (e *StatusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", e.Status, e.Message), ": ")
}

// Message finds the server's own words in the body of an error.
func Message(body []byte) string {
	for _, path := range []string{"error.message", "message", "detail", "error"} {
		if found := gjson.GetBytes(body, path); found.String() != "" {
			return found.String()
		}
	}
	return strings.TrimSpace(string(body))
}

// ErrNotStream means that the server answered with a document instead of events.
var ErrNotStream = errors.New("the answer is not an event stream, so tokens cannot be timed")

// A state says which part of the HTTP response comes next. Chunks here are those of HTTP's chunked encoding.
type state int

const (
	inHead state = iota
	inChunkSize
	inChunkData
	inTrailer      // the lines after the last chunk
	inSizedBody    // a body with a Content-Length
	inUnframedBody // a body that ends when the connection does
	ended
)

// A response parses an HTTP response incrementally, as its bytes arrive, and passes the body to the parser of server-sent events.
type response struct {
	sent         time.Time
	release      func() // tells the caller that the request's bytes are no longer needed
	gotFirstByte bool
	state        state
	heads        headReader // collects the lines of the head: the status line and headers
	head         head       // what they say, once parsed
	bytesLeft    int64      // in the chunk or the body
	lines        lineJoiner
	errorBody    []byte // the body, if the status is not 200
	err          error
	events       eventParser
}

func (r *response) reset(sent time.Time, release func()) {
	r.events.reset()
	r.heads.reset()
	*r = response{sent: sent, release: release, heads: r.heads, lines: r.lines[:0], events: r.events}
}

// feed takes bytes that arrived at the given time, and reports whether to stop reading.
func (r *response) feed(data []byte, now time.Duration) (over bool) {
	if !r.gotFirstByte {
		r.gotFirstByte = true
		r.release()
	}
	for len(data) > 0 && !r.over() {
		switch r.state {
		case inUnframedBody:
			r.body(data, now)
			data = nil
		case inChunkData, inSizedBody:
			data = r.countedBody(data, now)
		default:
			line, rest, whole := r.lines.next(data)
			data = rest
			if whole {
				r.readFramingLine(line)
			}
			if len(r.lines)+r.heads.size > maxHead {
				r.err = errors.New("the answer is not HTTP, or its headers are over 64 kB")
			}
		}
	}
	return r.over()
}

// countedBody takes what belongs to the present chunk or sized body, and returns the rest.
func (r *response) countedBody(data []byte, now time.Duration) (rest []byte) {
	n := min(int64(len(data)), r.bytesLeft)
	r.body(data[:n], now)
	r.bytesLeft -= n
	switch {
	case r.bytesLeft > 0:
	case r.state == inChunkData:
		r.state = inChunkSize
	default:
		r.state = ended
	}
	return data[n:]
}

func (r *response) over() bool {
	return r.state == ended || r.err != nil || r.events.err != nil || len(r.errorBody) > maxMessage
}

// readFramingLine reads a line of HTTP itself: a header, the size of a chunk, or a trailer.
func (r *response) readFramingLine(line []byte) {
	switch {
	case r.state == inHead && len(line) > 0:
		r.heads.add(line)
	case r.state == inHead:
		r.err = r.endHead()
	case r.state == inTrailer:
		if len(line) == 0 {
			r.state = ended
		}
	case len(line) > 0: // an empty line closes the chunk before
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 63)
		r.state = inChunkData
		r.bytesLeft = int64(size)
		if err != nil {
			r.err = errors.New("the answer's chunked encoding is broken")
		} else if size == 0 {
			r.state = inTrailer
		}
	}
}

func (r *response) endHead() (err error) {
	r.head, err = r.heads.end()
	if err != nil {
		return err
	}
	r.bytesLeft = r.head.length
	switch {
	case r.head.status < http.StatusOK: // a 1xx status: the real answer follows
	case r.head.chunked:
		r.state = inChunkSize
	case r.bytesLeft == 0:
		r.state = ended
	case r.bytesLeft > 0:
		r.state = inSizedBody
	default:
		r.state = inUnframedBody
	}
	return nil
}

func (r *response) body(data []byte, now time.Duration) {
	if r.head.status == http.StatusOK {
		r.events.feed(data, now)
	} else {
		r.errorBody = append(r.errorBody, data...)
	}
}

// result returns the request's timings or error, once reading has stopped with readErr.
func (r *response) result(readErr error) Result {
	endedCleanly := r.state == ended || r.state == inUnframedBody && errors.Is(readErr, io.EOF)
	if endedCleanly {
		r.events.feed([]byte("\n\n"), time.Since(r.sent)) // the last event may lack its line end
	}
	result := r.events.result()
	result.Sent = r.sent
	result.Reusable = r.state == ended && !r.head.closes
	switch {
	case r.state != inHead && r.head.status != http.StatusOK:
		result.Err = &StatusError{r.head.status, Message(r.errorBody)}
	case r.events.err != nil || r.events.done: // the stream ended or failed by itself, so ignore what the connection did afterwards
	case r.err != nil:
		result.Err = r.err
	case !r.gotFirstByte:
		result.Err = fmt.Errorf("no answer: %w", withoutAddresses(readErr))
	case !endedCleanly:
		result.Err = fmt.Errorf("the stream was cut: %w", withoutAddresses(readErr))
	}
	return result
}

// A lineJoiner holds the start of a line until the rest arrives.
type lineJoiner []byte

// next returns the first line of data without its ending, if it is whole. It is valid until the next call.
func (j *lineJoiner) next(data []byte) (line, rest []byte, whole bool) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		*j = append(*j, data...)
		return nil, nil, false
	}
	line = data[:end]
	if len(*j) > 0 {
		line = append(*j, line...)
		*j = line[:0]
	}
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	return line, data[end+1:], true
}
