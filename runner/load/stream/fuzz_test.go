package stream

import (
	"strings"
	"testing"
)

// FuzzEvents checks that whatever a server streams gives an error or times that can be true, however the bytes are cut.
// FuzzResponse covers the HTTP around the events.
func FuzzEvents(f *testing.F) {
	data := func(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }
	// The seeds are made of the sample events in response_test.go.
	f.Add(data(roleEvent, wordEvent, wordEvent, wordEvent, finishEvent, usageEvent, doneEvent), uint8(40))
	f.Add(data(blankEvent, reasoningEvent, `{"choices":[{"delta":{"tool_calls":[{"index":0}]}}]}`, blankEvent, finishEvent, usageEvent), uint8(7))
	f.Add(": comment\r\nevent: error\r\ndata: {\"message\":\r\ndata: \"no\"}\r\n\r\n", uint8(1))
	f.Fuzz(func(t *testing.T, body string, size uint8) {
		// The head has no Content-Length and no chunked encoding, so the body may be cut anywhere.
		pieces := []string{unframedHead}
		for rest := body; rest != ""; {
			n := min(int(size)+1, len(rest))
			pieces = append(pieces, rest[:n])
			rest = rest[n:]
		}
		whole := receive(unframedHead, body)
		cut := receive(pieces...)
		if (whole.Err == nil) != (cut.Err == nil) {
			t.Fatalf("whole: %v; in pieces: %v", whole.Err, cut.Err)
		}
		if cut.Err != nil {
			return
		}
		if whole.Input != cut.Input || whole.Output != cut.Output || len(whole.Gaps) != len(cut.Gaps) {
			t.Fatalf("whole %+v, in pieces %+v", whole, cut)
		}
		if cut.Output < 1 || cut.Input < 0 || cut.First <= 0 || cut.End < cut.First || cut.GapSum < 0 {
			t.Fatalf("these cannot be true: %+v", cut)
		}
	})
}
