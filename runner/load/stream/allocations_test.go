//go:build !race

// The race detector makes a sync.Pool drop what it is given, so parsers would be allocated anew.

package stream

import (
	"testing"
	"time"
)

func TestReadingAnEventAllocatesNothing(t *testing.T) {
	var r response
	r.reset(time.Time{}, func() {})
	r.feed([]byte(chunkedHead), 0)
	r.events.gaps = make([]uint16, 0, 1000)
	escaped := `{"choices":[{"text":"\n\u00e9\""}],"usage":{"prompt_tokens":3,"completion_tokens":4}}`
	wire := []byte(event(wordEvent) + event(wordEvent) + httpChunk(": ping\r\n") + event(escaped) + event(reasoningEvent))
	allocations := testing.AllocsPerRun(100, func() {
		r.feed(wire[:20], time.Second)
		r.feed(wire[20:], time.Second)
	})
	// wire has 4 output chunks, and AllocsPerRun makes one warm-up call before its 100.
	if allocations != 0 || r.events.outputChunks != 404 {
		t.Errorf("%v allocations a round, %d chunks seen", allocations, r.events.outputChunks)
	}
}
