package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sweeptui/runner/testenv"
)

// simulate is a quick simulated server, and light is a load that it serves in a moment.
const (
	simulate = "${{ sweeptui }} simulate --port ${{ port }} --load-time 0 --speed 50"
	light    = "load: {isl: 16, osl: 4, concurrency: 2, requests: 6, warmup: 1}\n"
)

func newUser(t *testing.T) *testenv.User {
	t.Helper()
	t.Parallel()
	return testenv.NewUser(t)
}

// writeSweep writes the sweep of the run "r". Whether quick servers come out near enough to be confirmed
// is down to timing, so that is turned off unless the sweep speaks of it.
func writeSweep(u *testenv.User, sweep string) {
	if !strings.Contains(sweep, "confirm") {
		sweep += "\nconfirm: false\n"
	}
	u.Write("r.yaml", sweep)
}

// start writes a sweep and starts it as the run "r".
func start(u *testenv.User, sweep string) {
	writeSweep(u, sweep)
	u.Expect(0, "run", "r.yaml", "--detach")
}

// finish runs a sweep as the run "r" to its end.
func finish(u *testenv.User, code int, sweep string) testenv.Result {
	writeSweep(u, sweep)
	return u.Expect(code, "run", "r.yaml")
}

// ownDevices gives a test a variable of its own, because claims on devices hold for the whole host.
func ownDevices(u *testenv.User) string {
	return "TEST_" + strings.ToUpper(filepath.Base(filepath.Dir(u.Dir)))
}

func awaitState(u *testenv.User, job, state string) {
	u.Await("r", job+" "+state, func(s testenv.Status) bool { return s.Job(job).State == state })
}

func awaitFile(t *testing.T, u *testenv.User, name string) string {
	t.Helper()
	testenv.Eventually(t, name+" is written", func() bool { return strings.HasSuffix(u.Read(name), "\n") })
	return strings.TrimSpace(u.Read(name))
}

func lineCount(u *testenv.User, name string) int { return strings.Count(u.Read(name), "\n") }

// running lists the user's processes that have an argument.
func running(u *testenv.User, arg string) []testenv.Descendant {
	return slices.DeleteFunc(u.Processes(), func(d testenv.Descendant) bool { return !slices.Contains(d.Args, arg) })
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

// A mock is a server whose behaviour a test scripts.
type mock struct {
	*httptest.Server
	mu       sync.Mutex
	requests []request
}

type request struct {
	Prompt    json.RawMessage
	Model     string
	MaxTokens int `json:"max_tokens"`
	n         int // from 1
}

// newMock answers completions with complete, and whatever else mux has a route for.
func newMock(t testing.TB, mux *http.ServeMux, complete func(http.ResponseWriter, *http.Request, request)) *mock {
	m := &mock{}
	if mux == nil {
		mux = http.NewServeMux()
	}
	mux.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":[{"id":"mock"}]}`) })
	mux.HandleFunc("/v1/completions", func(w http.ResponseWriter, r *http.Request) {
		var req request
		if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &req) != nil {
			return
		}
		m.mu.Lock()
		req.n, m.requests = len(m.requests)+1, append(m.requests, req)
		m.mu.Unlock()
		complete(w, r, req)
	})
	m.Server = httptest.NewServer(mux)
	t.Cleanup(func() {
		m.CloseClientConnections()
		m.Close()
	})
	return m
}

func (m *mock) seen() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func answer(w http.ResponseWriter, _ *http.Request, req request) { stream(w, req.MaxTokens) }

func stream(w http.ResponseWriter, tokens int) {
	w.Header().Set("Content-Type", "text/event-stream")
	for range tokens {
		fmt.Fprint(w, "data: {\"choices\":[{\"text\":\" a\"}]}\n\n")
		w.(http.Flusher).Flush()
	}
	fmt.Fprintf(w, "data: {\"choices\":[{\"text\":\"\",\"finish_reason\":\"length\"}],\"usage\":{\"prompt_tokens\":16,\"completion_tokens\":%d}}\n\ndata: [DONE]\n\n", tokens)
}
