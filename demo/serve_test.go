package demo

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sweeptui/runner/testenv"
)

// startServer starts a simulated server at 100 times its normal speed. It returns the URL, and a channel for the error that
// it ends with.
func startServer(t *testing.T, args ...string) (string, <-chan error) {
	t.Helper()
	o := mustParse(t, append([]string{"--speed", "100"}, args...)...)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- serve(t.Context(), o, listener, log.New(io.Discard, "", 0)) }()
	return "http://" + listener.Addr().String(), ended
}

func startReady(t *testing.T, args ...string) (string, <-chan error) {
	t.Helper()
	url, ended := startServer(t, args...)
	testenv.Eventually(t, "the server is ready", func() bool { return testenv.Answers(url + "/health") })
	return url, ended
}

// post returns status 0 if the connection breaks.
func post(ctx context.Context, url, body string) (status int, reply string) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

func TestStreamsCarryTokensThenUsage(t *testing.T) {
	t.Parallel()
	standalone, _ := startReady(t)
	prefill, _ := startReady(t, "--role", "prefill")
	decode, _ := startReady(t, "--role", "decode")
	routed, _ := startReady(t, "--role", "router", "--prefill", prefill, "--decode", decode)
	for _, server := range []string{standalone, routed} {
		// text is where a chunk's JSON holds the generated text.
		for _, c := range []struct{ path, input, text string }{
			{"/v1/completions", `"prompt":[1,2,3,4]`, "choices.0.text"},
			{"/v1/completions", `"prompt":"one two three four"`, "choices.0.text"},
			// The chat template adds two tokens, so this prompt has four too.
			{"/v1/chat/completions", `"messages":[{"role":"user","content":"one two"}]`, "choices.0.delta.content"},
		} {
			_, reply := post(t.Context(), server+c.path, `{"max_tokens":5,"stream":true,"stream_options":{"include_usage":true},`+c.input+`}`)
			events, done := strings.CutSuffix(reply, "\n\ndata: [DONE]\n\n")
			var text string
			var usage gjson.Result
			for event := range strings.SplitSeq(events, "\n\n") {
				event = strings.TrimPrefix(event, "data: ")
				done = done && gjson.Valid(event)
				text += gjson.Get(event, c.text).Str
				usage = gjson.Get(event, "usage")
			}
			if !done || text != strings.Repeat(tokenText, 5) || usage.Get("prompt_tokens").Int() != 4 || usage.Get("completion_tokens").Int() != 5 {
				t.Errorf("%s with %s:\n%s", c.path, c.input, reply)
			}
		}
	}
}

func TestRepeatedPromptsHitTheCacheUntilItIsReset(t *testing.T) {
	t.Parallel()
	url, _ := startReady(t)
	cached := func() int64 {
		_, reply := post(t.Context(), url+"/v1/completions", `{"prompt":"`+strings.Repeat("a ", 70)+`"}`)
		return gjson.Get(reply, "usage.prompt_tokens_details.cached_tokens").Int()
	}
	first, second := cached(), cached()
	_, reset := post(t.Context(), url+"/reset_prefix_cache", "")
	third := cached()
	if first != 0 || second != 64 || third != 0 { // only whole blocks of 16 tokens are cached
		t.Errorf("cached %d, then %d, and %d after a reset that gave %s", first, second, third, reset)
	}
}

func TestBadRequestsAndFlagsAreRefused(t *testing.T) {
	t.Parallel()
	url, _ := startReady(t)
	for _, body := range []string{``, `{}`, `{"prompt":{}}`, `{"prompt":"a","max_tokens":-1}`, `{"prompt":"a","max_tokens":9223372036854775807}`} {
		status, reply := post(t.Context(), url+"/v1/completions", body)
		if status != http.StatusBadRequest || !gjson.Get(reply, "error.message").Exists() {
			t.Errorf("%s: %d %s", body, status, reply)
		}
	}
	for _, flag := range []string{"--tp=0", "--speed=NaN", "--fault=x", "--role=x", "--role=router", "--decode=x", "--tpp=2", "stray"} {
		if _, err := parseOptions([]string{flag}, io.Discard); err == nil {
			t.Errorf("%s was accepted", flag)
		}
	}
}

func TestOutOfMemoryEndsTheServerAsItStarts(t *testing.T) {
	t.Parallel()
	_, ended := startServer(t, "--fault", "oom")
	if !errors.Is(<-ended, errOutOfMemory) {
		t.Error("the server did not run out of memory")
	}
}

// The first server creates the marker file as it crashes, and a server that finds the file does not crash.
func TestCrashOnceSparesTheSecondServer(t *testing.T) {
	t.Parallel()
	args := []string{"--fault", "crash-once", "--fault-after", "1", "--marker", filepath.Join(t.TempDir(), "crashed")}
	for _, want := range []int{0, http.StatusOK} { // the second request's status on each server; 0 is a broken connection
		url, ended := startReady(t, args...)
		first, _ := post(t.Context(), url+"/v1/completions", `{"prompt":"a"}`)
		second, _ := post(t.Context(), url+"/v1/completions", `{"prompt":"a"}`)
		if first != http.StatusOK || second != want {
			t.Fatalf("statuses %d and %d, want 200 and %d", first, second, want)
		}
		if want == 0 && !errors.Is(<-ended, errCrash) {
			t.Error("the server did not crash")
		}
	}
}

func TestAHungServerStaysHealthyAndHoldsItsRequests(t *testing.T) {
	t.Parallel()
	url, _ := startReady(t, "--fault", "hang")
	go post(t.Context(), url+"/v1/completions", `{"prompt":"a"}`)
	// The server refuses to reset its cache while it holds a request.
	testenv.Eventually(t, "a held request makes the reset fail", func() bool {
		_, reply := post(t.Context(), url+"/reset_prefix_cache", "")
		return reply == `{"success":false}`
	})
	if !testenv.Answers(url + "/health") {
		t.Error("the server is not healthy")
	}
}
