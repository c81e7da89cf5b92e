package stream

import (
	"bufio"
	"bytes"
	"net/http"
	"slices"
	"sync"
)

// A head is what a response's status line and headers say about how to read it.
type head struct {
	status  int
	closes  bool // the server will close the connection after this response
	chunked bool
	length  int64 // of the body; -1 if it is not stated
}

// framingHeaders are those that say where a body ends, and whether the connection lasts.
var framingHeaders = [][]byte{[]byte("Content-Length"), []byte("Transfer-Encoding"), []byte("Connection")}

// A headReader reads the head of each response on a connection. It keeps only the status line and framingHeaders, which are nearly
// always the same as in the previous response. It then skips net/http's parser, which would cause most of a request's allocations.
type headReader struct {
	size     int    // of all lines of the present head
	text     []byte // the lines that are kept
	lastText []byte // those of the previous head, which was parsed into last
	last     head
}

func (h *headReader) reset() {
	h.size = 0
	h.text = h.text[:0]
}

// add takes the status line or a header.
func (h *headReader) add(line []byte) {
	name, _, _ := bytes.Cut(line, []byte(":"))
	isName := func(header []byte) bool { return bytes.EqualFold(header, name) }
	if h.size == 0 || slices.ContainsFunc(framingHeaders, isName) {
		h.text = append(h.text, line...)
		h.text = append(h.text, '\n')
	}
	h.size += len(line) + 1
}

var bufferedReaders = sync.Pool{New: func() any { return bufio.NewReader(nil) }}

// end takes the empty line after the headers, and returns what they said.
func (h *headReader) end() (head, error) {
	defer h.reset()
	h.text = append(h.text, '\n')
	if bytes.Equal(h.text, h.lastText) {
		return h.last, nil
	}
	reader := bufferedReaders.Get().(*bufio.Reader)
	defer bufferedReaders.Put(reader)
	reader.Reset(bytes.NewReader(h.text))
	parsed, err := http.ReadResponse(reader, nil) //nolint:bodyclose // it is given no body
	if err != nil {
		return head{}, err
	}
	h.lastText = append(h.lastText[:0], h.text...)
	h.last = head{status: parsed.StatusCode, closes: parsed.Close, chunked: len(parsed.TransferEncoding) > 0, length: parsed.ContentLength}
	return h.last, nil
}
