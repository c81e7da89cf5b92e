package stream

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"sweeptui/runner/testenv"
	_ "sweeptui/runner/testenv/seeded"
)

const (
	chunkedHead  = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	unframedHead = "HTTP/1.0 200 OK\r\n\r\n" // its body ends when the connection closes

	// The data of typical server-sent events.
	wordEvent      = `{"choices":[{"text":" the","finish_reason":null}],"usage":null}`
	blankEvent     = `{"choices":[{"text":"","finish_reason":null}],"usage":null}`
	roleEvent      = `{"choices":[{"delta":{"role":"assistant","content":""}}]}`
	reasoningEvent = `{"choices":[{"delta":{"content":null,"reasoning_content":"hm"}}]}`
	finishEvent    = `{"choices":[{"text":"","finish_reason":"length"}]}`
	usageEvent     = `{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":9,"completion_tokens_details":{"completion_tokens":1}}}`
	doneEvent      = "[DONE]"

	endOfChunks = "0\r\n\r\n" // ends a body in chunked encoding
)

// httpChunk wraps text in HTTP's chunked encoding.
func httpChunk(text string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(text), text) }

// event returns one server-sent event as an HTTP chunk.
func event(data string) string { return httpChunk("data: " + data + "\n\n") }

// receive feeds each piece a millisecond after the one before, and then closes the connection.
func receive(pieces ...string) Result {
	var r response
	r.reset(time.Time{}, func() {})
	for i, piece := range pieces {
		if piece != "" && r.feed([]byte(piece), time.Duration(i)*time.Millisecond) {
			return r.result(nil)
		}
	}
	return r.result(io.EOF)
}

// streamOf returns the pieces of a whole HTTP response with these events. With receive, event n arrives at n ms, counted from 1.
func streamOf(events ...string) []string {
	pieces := []string{chunkedHead}
	for _, data := range events {
		pieces = append(pieces, event(data))
	}
	return append(pieces, endOfChunks)
}

// A silent token is one whose chunk has no text (blankEvent). The output ends with the finish event, if there is one. The 7 input and
// 9 output tokens are those of usageEvent.
func TestWhichChunksAreTimed(t *testing.T) {
	for name, c := range map[string]struct {
		events           []string
		first, end, gaps int // when the output starts and ends, in ms, and how many gaps lie between its chunks
	}{
		"text":                     {[]string{wordEvent, wordEvent, wordEvent, finishEvent, usageEvent, doneEvent}, 1, 4, 2},
		"a role is no token":       {[]string{roleEvent, wordEvent, wordEvent, usageEvent, doneEvent}, 2, 3, 1},
		"nor is an empty opening":  {[]string{blankEvent, wordEvent, usageEvent, doneEvent}, 2, 2, 0},
		"reasoning is output":      {[]string{roleEvent, reasoningEvent, reasoningEvent, wordEvent, usageEvent, doneEvent}, 2, 4, 2},
		"so is a tool call":        {[]string{roleEvent, `{"choices":[{"delta":{"tool_calls":[{"index":0}]}}]}`, usageEvent, doneEvent}, 2, 2, 0},
		"silent tokens at the end": {[]string{wordEvent, wordEvent, blankEvent, blankEvent, finishEvent, usageEvent, doneEvent}, 1, 5, 1},
		"only silent tokens":       {[]string{blankEvent, blankEvent, finishEvent, usageEvent, doneEvent}, 1, 3, 0},
		"a finish without [DONE]":  {[]string{wordEvent, finishEvent, usageEvent}, 1, 2, 0},
		"a choice beside usage":    {[]string{wordEvent, finishEvent, strings.Replace(usageEvent, "[]", `[{"delta":{}}]`, 1), doneEvent}, 1, 2, 0},
		"error as text or null":    {[]string{`{"error":null,"choices":[{"text":"\"error\":{}"}]}`, usageEvent, doneEvent}, 1, 1, 0},
	} {
		got := receive(streamOf(c.events...)...)
		if got.Err != nil || got.First.Milliseconds() != int64(c.first) || got.End.Milliseconds() != int64(c.end) ||
			len(got.Gaps) != c.gaps || got.Input != 7 || got.Output != 9 || !got.Reusable {
			t.Errorf("%s: got %+v, want %+v", name, got, c)
		}
	}
}

func TestFailures(t *testing.T) {
	sized := func(status, body string) []string {
		return []string{fmt.Sprintf("HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s", status, len(body), body)}
	}
	for _, c := range []struct {
		want   string
		pieces []string
	}{
		{"error in the stream: engine died", streamOf(wordEvent, `{"error":{"message":"engine died"}}`, usageEvent, doneEvent)},
		{"error in the stream: bad", streamOf(wordEvent, `{"object":"error","message":"bad"}`, doneEvent)},
		{"error in the stream: busy", []string{unframedHead, "event: error\ndata: busy\n\n"}},
		{"error in the stream: full", []string{unframedHead, "error: {\"message\":\"full\"}\n\ndata: [DONE]\n\n"}},
		{"abort", streamOf(wordEvent, `{"choices":[{"text":"","finish_reason":"abort"}]}`, usageEvent, doneEvent)},
		{"ended early", streamOf(wordEvent, wordEvent, usageEvent)},
		{"ended early", []string{unframedHead, "data: " + wordEvent + "\n\n"}},
		{"was cut", []string{chunkedHead, event(wordEvent), event(finishEvent)}},
		{"no usage", streamOf(wordEvent, finishEvent, doneEvent)},
		{"no tokens", streamOf(doneEvent)},
		{"no tokens", streamOf(finishEvent, `{"usage":{"completion_tokens":0}}`, doneEvent)},
		{"no tokens", streamOf(roleEvent, finishEvent, usageEvent, doneEvent)},
		{"not JSON", streamOf(wordEvent, `{"choices":[`, usageEvent, doneEvent)},
		{"not an event stream", sized("200 OK", `{"choices":[{"text":"a"}]}`)},
		{"HTTP 400: too long", sized("400 Bad Request", `{"error":{"message":"too long"}}`)},
		{"HTTP 502: <h1>", sized("502 Bad Gateway", "<h1>")},
		{"HTTP 503", append([]string{"HTTP/1.1 100 Continue\r\n\r\n"}, sized("503 Busy", "")...)},
		{"no answer", nil},
		{"malformed HTTP", []string{"SSH-2.0-OpenSSH\r\n\r\n"}},
		{"chunked encoding", []string{chunkedHead, "zz\r\n"}},
		{"over 64 kB", []string{strings.Repeat("x", maxHead+1)}},
		{"over 16 MB", []string{unframedHead, "data: " + strings.Repeat("x", maxEvent)}},
	} {
		if err := receive(c.pieces...).Err; err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestTheResultIsTheSameForAnySSESyntaxAndAnySplitOfTheBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := []string{roleEvent}
		for _, text := range rapid.SliceOfN(rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune(`"\}a`)))), 0, 8).Draw(t, "texts") {
			quoted, _ := json.Marshal(text)
			events = append(events, `{"choices":[{"text":`+string(quoted)+`,"finish_reason":null}],"usage":null}`)
		}
		events = append(events, wordEvent, finishEvent, usageEvent, doneEvent)
		want := receive(streamOf(events...)...)
		texts := 0
		for _, data := range events {
			if gjson.Get(data, "choices.0.text").Str != "" {
				texts++
			}
		}
		if want.Err != nil || len(want.Gaps) != texts-1 {
			t.Fatalf("%d chunks have text, but got %+v", texts, want)
		}

		var r response
		r.reset(time.Time{}, func() {})
		split := func(text string, use func(string)) {
			for text != "" {
				n := rapid.IntRange(1, len(text)).Draw(t, "cut")
				use(text[:n])
				text = text[n:]
			}
		}
		var now time.Duration
		arrive := func(piece string) { r.feed([]byte(piece), now) }
		split(chunkedHead, arrive)
		for _, data := range events {
			now += time.Millisecond
			if rapid.Bool().Draw(t, "several lines") {
				data = strings.Replace(data, `{"choices":`, "{\ndata: \"choices\":", 1)
			}
			text := rapid.SampledFrom([]string{"data: ", "data:", ": ping\n\ndata: ", "id: 1\nevent: message\ndata: "}).Draw(t, "opening") + data + "\n\n"
			text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
			split(text, func(piece string) { split(httpChunk(piece), arrive) })
		}
		split(endOfChunks, arrive)
		if got := r.result(nil); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

// A chunk that differs from the previous one only in its text is not parsed. This one has the same start and end, and an error between them.
func TestAChunkThatOnlyLooksLikeTheLastIsParsed(t *testing.T) {
	disguised := strings.Replace(wordEvent, ` the`, `a"}],"error":"late","more":[{"text":"b`, 1)
	if err := receive(streamOf(wordEvent, disguised, usageEvent, doneEvent)...).Err; err == nil {
		t.Error("the error went unseen")
	}
}

// Each stream was saved from a real llama-server, and maps to a part of its error, or to "" for none.
// The good ones have one token in each chunk.
func TestRecordedLlamaStreams(t *testing.T) {
	for name, want := range map[string]string{
		"chat": "", "completions": "", "completions-token-ids": "", "completions-context-full": "",
		"chat-no-usage-option": "no usage", "raw-chat": "Failed to parse", "raw-completions": "Failed to parse",
	} {
		body, err := os.ReadFile(testenv.Shared(t, "data", "llama-streams", name+".sse"))
		if err != nil {
			t.Fatal(err)
		}
		got := receive(unframedHead, string(body))
		good := got.Err == nil && got.Output == len(got.Gaps)+1
		if want == "" && !good || !strings.Contains(fmt.Sprint(got.Err), want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func FuzzResponse(f *testing.F) {
	f.Add(strings.Join(streamOf(roleEvent, wordEvent, wordEvent, finishEvent, usageEvent, doneEvent), ""), 50)
	f.Add(unframedHead+"data: "+wordEvent+"\n\ndata: "+usageEvent+"\n\ndata: [DONE]", 30)
	f.Fuzz(func(t *testing.T, wire string, cut int) {
		cut = int(uint(cut) % uint(len(wire)+1))
		whole := receive(wire)
		split := receive(wire[:cut], wire[cut:])
		if (whole.Err == nil) != (split.Err == nil) || whole.Output != split.Output || whole.Err == nil && whole.Output < 1 {
			t.Errorf("whole %+v, split %+v", whole, split)
		}
	})
}

func BenchmarkEvent(b *testing.B) {
	const chunk = `{"id":"cmpl-6f1c0b","object":"text_completion","created":%d,"model":"m","choices":[{"index":0,"text":" the","logprobs":null,"finish_reason":null,"stop_reason":null}],"usage":null}`
	for name, second := range map[string]int{"like-the-last": 1, "unlike-the-last": 2} {
		b.Run(name, func(b *testing.B) {
			wire := []byte(event(fmt.Sprintf(chunk, 1)) + event(fmt.Sprintf(chunk, second)))
			var r response
			r.reset(time.Time{}, func() {})
			r.feed([]byte(chunkedHead), 0)
			for b.Loop() {
				r.events.outputChunks = 1
				r.events.gaps = r.events.gaps[:0]
				r.feed(wire, time.Second)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(2*b.N), "ns/event")
		})
	}
}

// The parser reuses its result when a response's headers match the previous one's. It must notice every change that matters.
func TestChangedHeadersOnAConnectionAreParsedAgain(t *testing.T) {
	whole := strings.Join(streamOf(wordEvent, usageEvent, doneEvent)[1:], "")
	var r response
	for _, c := range []struct {
		answer            string
		refused, reusable bool
	}{
		{"HTTP/1.1 200 OK\r\nX-Request-Id: 1\r\ntransfer-encoding: chunked\r\n\r\n" + whole, false, true},
		{"HTTP/1.1 200 OK\r\nX-Request-Id: 2\r\ntransfer-encoding: chunked\r\n\r\n" + whole, false, true},
		{"HTTP/1.1 429 Busy\r\nX-Request-Id: 3\r\ntransfer-encoding: chunked\r\n\r\n" + whole, true, true},
		{"HTTP/1.1 429 Busy\r\nCONTENT-LENGTH: 2\r\n\r\nno", true, true},
		{"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\nconnection: close\r\n\r\n" + whole, false, false},
	} {
		r.reset(time.Time{}, func() {})
		over := r.feed([]byte(c.answer), time.Millisecond)
		if got := r.result(nil); !over || (got.Err != nil) != c.refused || got.Reusable != c.reusable {
			t.Errorf("%.60q gives over %v, reusable %v, and the error %v", c.answer, over, got.Reusable, got.Err)
		}
	}
}

// A chunk may end the reasoning and begin the answer. vLLM has sent reasoning under two names at once.
func TestAReplyKeepsBothTheReasoningAndTheAnswerOfOneChunk(t *testing.T) {
	const both = `{"choices":[{"delta":{"content":" so","reasoning":" hm","reasoning_content":" hm"}}]}`
	var r response
	r.reset(time.Time{}, func() {})
	r.events.keepText = true
	for _, piece := range streamOf(reasoningEvent, both, both, wordEvent, usageEvent, doneEvent) {
		r.feed([]byte(piece), 0)
	}
	if got, want := string(r.events.reply()), `"hm hm so hm so the"`; got != want {
		t.Errorf("the reply is %s, want %s", got, want)
	}
}
