package load

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestURLsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"http://n1:8000":                                "http://n1:8000/v1/completions",
		" n1:8000/ ":                                    "http://n1:8000/v1/completions",
		"HTTPS://n1/v1/":                                "https://n1/v1/completions",
		"http://[::1]:80/v1/chat/completions":           "http://[::1]:80/v1/completions",
		"https://n1/api/paas/v4/":                       "https://n1/api/paas/v4/completions",
		"https://n1/v1beta/openai":                      "https://n1/v1beta/openai/completions",
		"https://n1/deployments/a/chat/completions?v=1": "https://n1/deployments/a/completions?v=1",
		"https://n1/team":                               "https://n1/team/v1/completions",
		"https://u:p@n1/team/v1?version=2":              "https://n1/team/v1/completions?version=2",
	} {
		c := must(New(Target{URL: typed, Own: true}))
		if got := must(c.endpoint("completions")).URL.String(); got != want {
			t.Errorf("%q gives %s", typed, got)
		}
	}
	for _, typed := range []string{"", "ftp://n1", "http://n1:port", "http://"} {
		_, err := New(Target{URL: typed})
		wantError(t, err, "http://HOST:PORT")
	}
}

func TestOnlyA200IsReady(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	m.mux.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		var code int
		_, _ = fmt.Sscan(r.PathValue("code"), &code)
		w.Header().Set("Location", "/status/200")
		w.WriteHeader(code)
	})
	m.mux.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	// Each path or URL maps to a part of the error, or to "" if the server counts as ready.
	for path, want := range map[string]string{"/status/200": "", m.URL + "/status/200": "", "status/503": "503", "/status/204": "204", "/status/302": "302", "/silent": "deadline"} {
		wantError(t, clientFor(m.URL).Ready(t.Context(), path), want)
	}
}

// vLLM, SGLang and llama.cpp each state their version on a page of their own.
func TestIdentify(t *testing.T) {
	t.Parallel()
	for path, body := range map[string]string{
		"/version":         `{"version":"1.2"}`,
		"/get_server_info": `{"random_seed":7,"version":"1.2"}`,
		"/props":           `{"build_info":"1.2"}`,
	} {
		m := newMock(t, answerAtOnce)
		m.servePage("/v1/models", `{"data":[{"id":"qwen","created":17}]}`)
		m.servePage(path, body)
		if got := clientFor(m.URL).Identify(t.Context()); got != (Identity{Model: "qwen", Version: "1.2"}) {
			t.Errorf("%s: %+v", path, got)
		}
	}
}

// TestCompletion sends one small request. A stream that ends without token counts (usage) is refused for good, like a 400.
func TestOnlyPermanentErrorsAreRefusals(t *testing.T) {
	t.Parallel()
	status := func(code int) func(http.ResponseWriter, call) {
		return func(w http.ResponseWriter, _ call) { http.Error(w, `{"message":"no"}`, code) }
	}
	for _, c := range []struct {
		answer  func(http.ResponseWriter, call)
		want    string
		refused bool
	}{
		{status(400), "HTTP 400: no", true},
		{status(429), "HTTP 429: no", false},
		{status(503), "HTTP 503: no", false},
		{func(w http.ResponseWriter, _ call) {
			sendEvent(w, tokenChunk)
			sendEvent(w, "[DONE]")
		}, "no usage", true},
	} {
		err := clientFor(newMock(t, c.answer).URL).TestCompletion(t.Context(), loadOf(`"concurrency":1`))
		if _, refused := errors.AsType[*Refused](err); refused != c.refused {
			t.Errorf("%v: refused is %v", err, refused)
		}
		wantError(t, err, c.want)
	}
}

func TestOneOfSeveralModelsMustBeNamed(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	m.servePage("/v1/models", `{"data":[{"id":"small"},{"id":"large"}]}`)
	wantError(t, clientFor(m.URL).TestCompletion(t.Context(), loadOf(`"concurrency":1`)), "one of small, large")
	wantNoError(t, clientFor(m.URL).TestCompletion(t.Context(), loadOf(`"concurrency":1,"model":"large"`)))
}

// Reset empties the server's prefix cache. A busy server may decline with status 200, and say so only in the body.
func TestADeclinedResetIsRetriedAndNeverTakenForSuccess(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	var tries atomic.Int32
	m.mux.HandleFunc("POST /busy", func(w http.ResponseWriter, _ *http.Request) {
		switch tries.Add(1) {
		case 1:
			fmt.Fprint(w, `{"success": false}`)
		case 2:
			http.Error(w, "requests are running", http.StatusBadRequest)
		default:
			fmt.Fprint(w, "Cache flushed.")
		}
	})
	c := clientFor(m.URL)
	if err := c.Reset(t.Context(), "/busy"); err != nil || tries.Load() != 3 {
		t.Errorf("%v after %d tries", err, tries.Load())
	}
	for i, body := range []string{`{"success":false}`, "false", `{"error":"busy"}`, `{"status":"failed"}`, `{"cleared_workers":[],"failed_workers":["w0"]}`, "Flush cache failed."} {
		m.servePage(fmt.Sprint("POST /", i), body)
		wantError(t, c.reset(t.Context(), fmt.Sprint("/", i), 20*time.Millisecond), body)
	}
	m.servePage("POST /yes", `{"success":true,"error":null,"failed_workers":[]}`)
	wantNoError(t, c.Reset(t.Context(), "/yes"))
	wantError(t, c.Reset(t.Context(), "/absent"), "404")
}

func TestTheAPIKeyIsSentAndNeverShown(t *testing.T) {
	t.Parallel()
	const key = "sk-not-a-real-key"
	m := newMock(t, func(w http.ResponseWriter, c call) {
		http.Error(w, "rejected "+c.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	echo := func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "rejected "+r.Header.Get("Authorization")+".", http.StatusUnauthorized)
	}
	m.mux.HandleFunc("/", echo)
	c := must(New(Target{URL: m.URL, APIKey: key + "\n"}))
	l := loadOf(`"concurrency":1`)
	for _, err := range []error{
		c.Ready(t.Context(), "/health"), c.Reset(t.Context(), "/reset"), c.TestCompletion(t.Context(), l), c.Warmup(t.Context(), l),
		errors.New(runTrial(t, c, l, 1).Samples[0].Error),
	} {
		wantError(t, err, "rejected Bearer ***")
	}
	if got := m.takeCalls()[0].Header.Get("Authorization"); got != "Bearer "+key {
		t.Errorf("sent %q", got)
	}
	elsewhere := httptest.NewServer(http.HandlerFunc(echo))
	defer elsewhere.Close()
	wantError(t, c.Ready(t.Context(), elsewhere.URL), "rejected .") // another server is sent no key, and so echoes none
	_, err := New(Target{URL: m.URL, APIKey: "a\r\nX-More: b"})
	wantError(t, err, "line break")
}

// newProxy starts an HTTP proxy that needs the credentials u:p, and sends everything to the mock, whichever host is asked for.
// carried counts the requests and tunnels that reach it.
func newProxy(t *testing.T, m *mock) (proxy *url.URL, carried *atomic.Int32) {
	carried = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		carried.Add(1)
		if r.Header.Get("Proxy-Authorization") != "Basic dTpw" || !r.URL.IsAbs() && r.Method != http.MethodConnect { // dTpw is u:p in base64
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if r.Method != http.MethodConnect {
			m.mux.ServeHTTP(w, r)
			return
		}
		toMock := must(net.Dial("tcp", m.Listener.Addr().String()))
		toClient, _, _ := w.(http.Hijacker).Hijack()
		fmt.Fprint(toClient, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(toMock, toClient)
			toMock.Close()
		}()
		_, _ = io.Copy(toClient, toMock)
		toClient.Close()
	}))
	t.Cleanup(server.Close)
	return must(url.Parse(strings.Replace(server.URL, "//", "//u:p@", 1))), carried
}

func TestOurOwnServerIsNeverReachedThroughAProxy(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	m.servePage("/health", "")
	// Own says that sweeptui started the server. Otherwise the proxy carries /health, /v1/models and the trial's 10 requests.
	for own, want := range map[bool]int32{true: 0, false: 1 + 1 + 10} {
		proxy, carried := newProxy(t, m)
		c := must(New(Target{URL: m.URL, Own: own}))
		c.proxy = http.ProxyURL(proxy) // set directly, since the proxy variables never apply to localhost
		wantNoError(t, c.Ready(t.Context(), "/health"))
		runWithoutFailures(t, c, loadOf(`"concurrency":1`), 1)
		if carried.Load() != want {
			t.Errorf("own %v: the proxy carried %d requests, want %d", own, carried.Load(), want)
		}
	}
}
