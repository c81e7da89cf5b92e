package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/runner/testenv"
)

// Unless a test says otherwise, loadOf gives prompts of 32 tokens and replies of 4, and a closed loop sends 10 requests for
// each stream. The last argument of runTrial is the trial's number. finishStream sends the usage: prompt and reply tokens.

func TestTokensComeFromUsageNotFromChunks(t *testing.T) {
	t.Parallel()
	const pause = 30 * time.Millisecond
	m := newMock(t, func(w http.ResponseWriter, _ call) {
		sendEvent(w, `{"choices":[{"delta":{"role":"assistant"}}]}`)
		time.Sleep(pause)
		for range 24 {
			sendEvent(w, `{"choices":[{"delta":{"reasoning_content":"a b c d"}}]}`)
			time.Sleep(10 * time.Millisecond)
		}
		finishStream(w, 33, 100)
	})
	r := runWithoutFailures(t, clientFor(m.URL), loadOf(`"osl":100,"concurrency":1,"requests":1`), 1)
	s := r.Samples[0]
	var gaps int64
	for _, n := range r.ITL.Counts {
		gaps += n
	}
	tpot, _ := s.Latency(model.TPOT)
	// Early counts the tokens in the first chunk, about 100/24 here. TPOT covers the others, so it must add up to the same time as ITL.
	itlMinusTPOT := r.ITL.Sum - float64(100-s.Early)*tpot
	if s.Input != 33 || s.Output != 100 || s.TTFT < millis(pause) || gaps != 24 || s.Early < 4 ||
		math.Abs(itlMinusTPOT) > 0.01 || r.Seconds*1000 < s.E2E {
		t.Errorf("sample %+v, %d gaps that add up to %v ms, %v s", s, gaps, r.ITL.Sum, r.Seconds)
	}
}

func TestFailedRequestsLeaveNoLatencies(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(w http.ResponseWriter, c call) {
		sendEvent(w, tokenChunk)
		switch c.Number {
		case 0:
			time.Sleep(300 * time.Millisecond)
			finishStream(w, 32, 2)
		case 1:
			sendEvent(w, tokenChunk)
			sendEvent(w, `{"error":{"message":"engine\u001b[2J\ndied"}}`)
		case 2:
			sendEvent(w, tokenChunk)
		case 3:
			panic(http.ErrAbortHandler)
		}
	})
	r := runTrial(t, clientFor(m.URL), loadOf(`"concurrency":1,"requests":4`), 1)
	want := []string{"error in the stream: engine died", "the stream ended early, with no finish reason", "the stream was cut: the server closed the connection"}
	if got := failures(r); !slices.Equal(got, want) || len(r.ITL.Counts) != 1 || math.Abs(r.ITL.Sum-(r.Samples[0].E2E-r.Samples[0].TTFT)) > 0.01 {
		t.Errorf("failures %q, gaps %v", got, r.ITL.Counts)
	}
	if short := r.Samples[0]; short.Output != 2 || short.Asked != 4 {
		t.Errorf("the short reply is not on record: %+v", short)
	}
}

func TestADeadEngineGivesAnInvalidTrial(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(w http.ResponseWriter, _ call) { sendEvent(w, "[DONE]") })
	c := clientFor(m.URL)
	l := loadOf(`"concurrency":2`)
	wantError(t, c.Warmup(t.Context(), l), "no tokens")
	if summary := stats.Summarize(runTrial(t, c, l, 1)); summary.Invalid == "" {
		t.Errorf("valid: %+v", summary)
	}
	m.servePage("/v1/models", `{"data":[{"id":"m"}]}`)
	wantError(t, c.Warmup(t.Context(), l), "no tokens")
	m.Close()
	if failed := failures(runTrial(t, c, l, 2)); len(failed) != 20 || !strings.Contains(failed[0], "cannot connect") {
		t.Errorf("with the server gone: %q", failed)
	}
}

func TestAClosedLoopKeepsItsStreamsOnConnectionsOpenedBeforehand(t *testing.T) {
	t.Parallel()
	const streams = 8
	// The server holds its answers until every stream has a request in flight.
	var inFlight, overCap, connections atomic.Int32
	full := make(chan struct{})
	m := unstartedMock(t, func(w http.ResponseWriter, c call) {
		if inFlight.Add(1) > streams {
			overCap.Add(1)
		}
		if c.Number == streams-1 {
			close(full)
		}
		<-full
		inFlight.Add(-1)
		answerAtOnce(w, c)
	})
	m.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	m.Start()
	r := runWithoutFailures(t, clientFor(m.URL), loadOf(`"concurrency":%d`, streams), 1)
	if len(r.Samples) != 80 || overCap.Load() > 0 || connections.Load() > 40 { // far fewer connections than requests
		t.Errorf("%d samples, %d times over the cap, %d connections", len(r.Samples), overCap.Load(), connections.Load())
	}
}

func TestAnOpenLoopDoesNotWaitForTheServer(t *testing.T) {
	t.Parallel()
	const n = 30
	all := make(chan struct{})
	m := newMock(t, func(w http.ResponseWriter, c call) {
		if c.Number == n-1 {
			close(all)
		}
		<-all
		answerAtOnce(w, c)
	})
	r := runWithoutFailures(t, clientFor(m.URL), loadOf(`"rate":50,"arrival":"uniform","requests":%d`, n), 1)
	var due []float64
	for _, s := range r.Samples {
		due = append(due, s.Start-s.Late)
	}
	slices.Sort(due)
	for i := range n {
		if math.Abs(due[i]-float64(20*i)) > 0.01 { // 50 requests a second are 20 ms apart
			t.Errorf("request %d was due at %v ms", i, due[i])
		}
	}
}

// A request that waits for the cap on concurrency is sent late, but ClientBound must not blame the client for that.
func TestWaitingForACapIsLatenessButNotTheClientsFault(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(w http.ResponseWriter, c call) {
		time.Sleep(300 * time.Millisecond)
		answerAtOnce(w, c)
	})
	// On a busy host the client may really be late, but one that blamed itself for the cap would do so in every trial.
	testenv.Eventually(t, "a trial does not blame the client", func() bool {
		r := runWithoutFailures(t, clientFor(m.URL), loadOf(`"rate":1000,"concurrency":1,"requests":4`), 1)
		if last := r.Samples[3]; last.Late < 890 {
			t.Fatalf("the last request waited for three others of 300 ms each, but is %+v", last)
		}
		return !strings.Contains(r.ClientBound, "late")
	})
}

func TestATrialByDuration(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(w http.ResponseWriter, c call) {
		time.Sleep(20 * time.Millisecond)
		answerAtOnce(w, c)
	})
	// Two streams have time for at most 15 requests each. At 40 a second, 12 requests are due.
	// On a busy host, the client may miss its last chance to send.
	testenv.Eventually(t, "a closed loop sends until its time is up", func() bool {
		r := runWithoutFailures(t, clientFor(m.URL), loadOf(`"concurrency":2,"duration":"300ms"`), 1)
		if len(r.Samples) > 30 {
			t.Fatalf("closed loop: %d requests in %v s", len(r.Samples), r.Seconds)
		}
		return r.Seconds >= 0.29
	})
	if r := runWithoutFailures(t, clientFor(m.URL), loadOf(`"rate":40,"duration":"300ms"`), 1); len(r.Samples) != 12 {
		t.Errorf("open loop: %d requests", len(r.Samples))
	}
}

// hangAfter answers the first n requests. Each later one gets a token and then silence.
func hangAfter(n int) func(http.ResponseWriter, call) {
	return func(w http.ResponseWriter, c call) {
		sendEvent(w, tokenChunk)
		if c.Number >= n {
			<-c.Disconnected
			return
		}
		answerAtOnce(w, c)
	}
}

func TestATimeoutFailsWhatIsUnfinished(t *testing.T) {
	t.Parallel()
	r := runTrial(t, clientFor(newMock(t, hangAfter(3)).URL), loadOf(`"concurrency":2,"requests":10,"timeout":"2s"`), 1)
	if failed := failures(r); len(r.Samples) != 10 || !slices.Equal(failed, slices.Repeat([]string{"timed out"}, 7)) {
		t.Errorf("%d samples, failures %q", len(r.Samples), failed)
	}
}

func TestProgressAndCancel(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last Progress
	_, err := clientFor(newMock(t, hangAfter(5)).URL).Trial(ctx, loadOf(`"concurrency":2`), 1, func(p Progress) {
		last = p
		if len(p.Samples) == 5 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || last.FractionDone != 0.25 { // 5 of 20 requests
		t.Errorf("error %v, progress %+v", err, last)
	}
}

// rawServer writes the given bytes as the HTTP response to each request, calls after, and closes the connection.
func rawServer(t *testing.T, answer string, after func(net.Conn)) (url string, answered *atomic.Int32) {
	answered = new(atomic.Int32)
	return newMock(t, func(w http.ResponseWriter, _ call) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		answered.Add(1)
		defer conn.Close()
		fmt.Fprint(conn, answer)
		after(conn)
	}).URL, answered
}

const (
	wholeAnswer = `data: {"choices":[{"text":"a","finish_reason":"length"}],"usage":{"completion_tokens":4}}` + "\n\ndata: [DONE]\n\n"
	keptAlive   = "HTTP/1.1 200 OK\r\nKeep-Alive: timeout=5\r\nTransfer-Encoding: chunked\r\n\r\n" // the head of a response that promises keep-alive
)

func TestNoRequestFailsHoweverTheServerEndsAConnection(t *testing.T) {
	t.Parallel()
	chunk := fmt.Sprintf("%x\r\n%s\r\n", len(wholeAnswer), wholeAnswer)
	hold := func(conn net.Conn) { _, _ = conn.Read(make([]byte, 1)) } // until the client sends more, or hangs up
	for name, c := range map[string]struct {
		answer string
		after  func(net.Conn)
	}{
		"closed at once, though kept alive": {keptAlive + chunk + "0\r\n\r\n", func(net.Conn) {}},
		"closed when the next one arrives":  {keptAlive + chunk + "0\r\n\r\n", hold},
		"never ended after [DONE]":          {keptAlive + chunk, hold},
		"ended by closing":                  {"HTTP/1.0 200 OK\r\n\r\n" + strings.TrimSuffix(wholeAnswer, "\n\ndata: [DONE]\n\n"), func(net.Conn) {}},
	} {
		t.Run(name, func(t *testing.T) {
			url, answered := rawServer(t, c.answer, c.after)
			if r := runWithoutFailures(t, clientFor(url), loadOf(`"concurrency":2,"requests":12`), 1); answered.Load() != 12 || r.Samples[0].Input != 32 {
				t.Errorf("%d answers, first sample %+v", answered.Load(), r.Samples[0])
			}
		})
	}
}

func TestRequestsThatTheServerDropsCountAsFailed(t *testing.T) {
	t.Parallel()
	url, _ := rawServer(t, "", func(net.Conn) {})
	if failed := failures(runTrial(t, clientFor(url), loadOf(`"concurrency":1,"requests":5`), 1)); len(failed) != 5 {
		t.Errorf("failures %q", failed)
	}

	m := newMock(t, func(w http.ResponseWriter, c call) {
		if c.Number == 1 {
			// A connection that closes within a second counts as stale, and its request is sent again. This one lasts longer.
			time.Sleep(1100 * time.Millisecond)
			panic(http.ErrAbortHandler)
		}
		answerAtOnce(w, c)
	})
	if failed := failures(runTrial(t, clientFor(m.URL), loadOf(`"concurrency":1,"requests":3`), 1)); len(failed) != 1 || m.count() != 3 {
		t.Errorf("a request that was held and then dropped: failures %q after %d calls", failed, m.count())
	}
}

// An overhead describes the client's own delays in a trial, in ms: lag is how late it notices events, and sendDelay how late it
// sends requests.
func TestWhenTheClientIsTheBottleneck(t *testing.T) {
	for want, s := range map[string]overhead{
		"the client used 97% of its CPU":                  {seconds: 5, cpu: 0.97, ttft: 100, e2e: 900},
		"the client stalled for 400 ms or more":           {seconds: 5, cpu: 0.3, meanLag: 9, p99Lag: 400, ttft: 200, e2e: 900},
		"the client ran 60 ms behind on average":          {seconds: 5, cpu: 0.3, meanLag: 60, ttft: 200, e2e: 900},
		"the client sent requests 150 ms late on average": {seconds: 5, cpu: 0.3, sendDelay: 150, ttft: 200, e2e: 900},
	} {
		if got := s.bottleneck(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for name, s := range map[string]overhead{
		"a busy machine":         {seconds: 5, cpu: 0.5, meanLag: 8, p99Lag: 80, sendDelay: 8, ttft: 5, e2e: 30},
		"small beside the times": {seconds: 60, cpu: 0.5, meanLag: 40, sendDelay: 40, ttft: 2000, e2e: 9000},
		"too short to tell":      {seconds: 0.05, cpu: 1, ttft: 1, e2e: 2},
	} {
		if got := s.bottleneck(); got != "" {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestLlamaServer(t *testing.T) {
	t.Parallel()
	url := testenv.Llama(t)
	c := clientFor(url)
	if id := c.Identify(t.Context()); id.Model != "tiny" || id.Vocabulary != 1056 || id.Version == "" { // the model that testenv generates
		t.Errorf("identity %+v", id)
	}
	// counted returns the server's own running totals of tokens.
	counted := func() (input, output int) {
		_, page, err := c.fetch(t.Context(), http.MethodGet, "/metrics", testenv.Patience)
		wantNoError(t, err)
		for line := range strings.Lines(string(page)) {
			_, _ = fmt.Sscanf(line, "llamacpp:prompt_tokens_total %d", &input)
			_, _ = fmt.Sscanf(line, "llamacpp:tokens_predicted_total %d", &output)
		}
		return input, output
	}
	for _, keys := range []string{`"concurrency":4`, `"rate":100`, `"concurrency":2,"api":"chat"`} {
		l := loadOf(`"isl":128,"osl":8,"requests":16,%s`, keys)
		wantNoError(t, errors.Join(c.TestCompletion(t.Context(), l), c.Warmup(t.Context(), l)))
		inputBefore, outputBefore := counted()
		got := stats.Summarize(runWithoutFailures(t, c, l, 1))
		input, output := counted()
		if got.InputTokens != input-inputBefore || got.OutputTokens != output-outputBefore || got.OutputTokens != 16*8 {
			t.Errorf("%s: %d tokens in and %d out, but the server counted %d and %d", keys, got.InputTokens, got.OutputTokens, input-inputBefore, output-outputBefore)
		}
		if off := math.Abs(float64(got.InputTokens)/(16*128) - 1); off > 0.05 || off > 0 && l.API != model.Chat {
			t.Errorf("%s: %d input tokens for 16 prompts of 128", keys, got.InputTokens)
		}
	}
	if failed := failures(runTrial(t, c, loadOf(`"isl":3000,"concurrency":1,"requests":2`), 1)); len(failed) != 2 || !strings.Contains(failed[0], "context size") {
		t.Errorf("prompts beyond the context: %q", failed)
	}
}

func TestLlamaServerFailingInMidStream(t *testing.T) {
	t.Parallel()
	// RawModel may emit any token, and so generates invalid UTF-8, on which llama-server fails in mid-stream.
	r := runTrial(t, clientFor(testenv.Llama(t, "-m", testenv.RawModel(t))), loadOf(`"osl":64,"concurrency":2,"requests":6`), 1)
	if failed := failures(r); len(failed) == 0 || !strings.Contains(failed[0], "Failed to parse") {
		t.Errorf("failures %q", failed)
	}
}
