package load

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/runner/load/stream"
	"sweeptui/runner/testenv"
)

// newMock starts a server that passes each request, a call, to a handler. loadOf parses a load from JSON members, with 32 prompt
// tokens and 4 output tokens by default. The last argument of runTrial and runWithoutFailures is the trial's number.

// tokenMismatch returns the complaint about a trial whose token counts, as the server reported them, contradict what was sent.
// It returns "" if they agree.
func tokenMismatch(r model.Recording) string {
	var counts stats.TokenCounts
	counts.Add(new(stats.Summarize(r)))
	return counts.Mismatch()
}

func TestTheServersTokenCountsAreCheckedAgainstWhatWasSent(t *testing.T) {
	t.Parallel()
	story := writeTempFile(t, `{"prompt": "`+strings.Repeat("once upon a time ", 500)+`"}`)
	// A prompt is sent as token ids, as synthetic words (to the chat API) or as real text. An honest server may add a BOS token.
	honest := func(c call) (int, int) { return len(c.prompt()) + 1, c.MaxTokens }
	cut := func(c call) (int, int) { return min(len(c.prompt()), 512), c.MaxTokens }
	for name, c := range map[string]struct {
		keys  string                         // of the load
		count func(call) (input, output int) // the usage that the server reports
		want  string
	}{
		"ids, with an added token": {`"isl":2000`, honest, ""},
		"words":                    {`"isl":2000,"api":"chat"`, honest, ""},
		"real text":                {`"prompts":"` + story + `"`, honest, ""},
		"ids, cut":                 {`"isl":2000`, cut, "cut its prompts: it counted 512 tokens where 2000 were sent"},
		"ids, cut a little":        {`"isl":540`, cut, "cut its prompts"},
		"words, cut":               {`"isl":2000,"api":"chat"`, cut, "cut its prompts"},
		"real text, cut":           {`"prompts":"` + story + `"`, cut, "cut its prompts"},
		"prompts counted twice":    {`"isl":100`, func(c call) (int, int) { return 200, c.MaxTokens }, "counted 200 prompt tokens where 100"},
		"replies counted twice":    {`"osl":50`, func(c call) (int, int) { return 32, 2 * c.MaxTokens }, "counted 100 output tokens where at most 50"},
		"two choices":              {`"osl":50,"extra":{"n":2}`, func(c call) (int, int) { return 32, 2 * c.MaxTokens }, ""},
	} {
		m := newMock(t, func(w http.ResponseWriter, call call) {
			input, output := c.count(call)
			finishStream(w, input, output)
		})
		got := tokenMismatch(runWithoutFailures(t, clientFor(m.URL), loadOf(`"concurrency":1,"requests":1,%s`, c.keys), 1))
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAWaitForTheConcurrencyCapIsPartOfTTFT(t *testing.T) {
	t.Parallel()
	const reply = 50 * time.Millisecond
	m := newMock(t, func(w http.ResponseWriter, c call) {
		sendEvent(w, tokenChunk)
		time.Sleep(reply)
		answerAtOnce(w, c)
	})
	trace := "arrived_at,num_prefill_tokens,num_decode_tokens\n" + strings.Repeat("0,5,2\n", 9) + "0.001,5,2\n"
	r := runWithoutFailures(t, clientFor(m.URL), loadOf(`"trace":%q,"concurrency":1`, writeTempFile(t, trace)), 1)
	summary := stats.Summarize(r)
	if ttft, _ := summary.Metrics.Get(model.TTFT.At(model.P90)); ttft < 8*millis(reply) {
		t.Errorf("TTFT p90 is %v ms, though the last two requests waited for eight others", ttft)
	}
}

// The server holds the second request and then drops its connection. The client sends it again, and TTFT must include the wait.
func TestARequestThatIsHeldAndThenSentAgainKeepsItsWait(t *testing.T) {
	t.Parallel()
	const held = 300 * time.Millisecond
	var second model.Sample
	// A request that was held for over a second fails instead, which can happen on a busy host.
	testenv.Eventually(t, "the held request is sent again", func() bool {
		m := newMock(t, func(w http.ResponseWriter, c call) {
			if c.Number == 1 {
				time.Sleep(held)
				panic(http.ErrAbortHandler)
			}
			answerAtOnce(w, c)
		})
		second = runTrial(t, clientFor(m.URL), loadOf(`"concurrency":1,"requests":2`), 1).Samples[1]
		return second.OK()
	})
	if ttft, _ := second.Latency(model.TTFT); ttft < millis(held) {
		t.Errorf("the wait is hidden: %+v", second)
	}
}

// The server never answers one request. The client gives it up as lost after 3 s, long after all others have ended.
func TestALostRequestDoesNotSetTheTrialsLength(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(w http.ResponseWriter, c call) {
		if c.Number == 150 {
			<-c.Disconnected
			return
		}
		answerAtOnce(w, c)
	})
	r := runTrial(t, clientFor(m.URL), loadOf(`"concurrency":4,"requests":200,"lost-after":"3s"`), 1)
	lost := r.Samples[slices.IndexFunc(r.Samples, func(s model.Sample) bool { return !s.OK() })]
	if len(failures(r)) != 1 || lost.Lost < 3000 || 1000*r.Seconds >= lost.Start+lost.Lost || r.Hung {
		t.Errorf("failures %q, the lost one %+v, in a trial of %v s", failures(r), lost, r.Seconds)
	}
}

func TestAHungServerEndsTheTrial(t *testing.T) {
	t.Parallel()
	c := must(New(Target{URL: newMock(t, hangAfter(3)).URL, HangTimeout: 2 * time.Second}))
	l := loadOf(`"concurrency":2,"requests":10`)
	r := runTrial(t, c, l, 1)
	// The server answers 3 of the 10 requests, so 7 fail.
	if !r.Hung || !slices.Equal(failures(r), slices.Repeat([]string{ErrHung.Error()}, 7)) {
		t.Errorf("hung is %v, failures %q", r.Hung, failures(r))
	}
	if err := c.Warmup(t.Context(), l); !errors.Is(err, ErrHung) {
		t.Errorf("the warm-up returns %v", err)
	}
}

// A reply has more tokens than chunks if the server hides its first tokens (such as reasoning), or bundles several in each chunk.
// Sample.Early, the tokens generated up to the first chunk, is here 91 in the first case and 10 in the second.
// The client assumes hidden tokens, unless at least 5% of the replies are certainly bundled.
func TestExtraTokensCountAsHiddenUnlessOtherRepliesAreBundled(t *testing.T) {
	for bundled, want := range map[int]int{0: 91, 2: 10} {
		var log sampleLog
		for i := range 20 {
			timing := stream.Timing{EarlyIfHidden: 91}
			if i < bundled {
				timing = stream.Timing{Bundled: true}
			}
			log.add(outcome{index: i, sample: model.Sample{Output: 100, Early: 10}, result: stream.Result{Timing: timing}})
		}
		if got := log.recording().Samples[19].Early; got != want {
			t.Errorf("with %d bundled replies, %d tokens are early, want %d", bundled, got, want)
		}
	}
}
