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

// Parts of sweep files: the command of a simulated server that runs 50 times faster than real time, and a load that it
// serves in a moment.
const (
	quickServer = "${{ sweeptui }} simulate --port ${{ port }} --load-time 0 --speed 50"
	smallLoad   = "load: {isl: 16, osl: 4, concurrency: 2, requests: 6, warmup: 1}\n"
)

// newUser makes the test parallel, and returns a user with an empty home and working directory.
func newUser(t *testing.T) *testenv.User {
	t.Helper()
	t.Parallel()
	return testenv.NewUser(t)
}

// writeSweep writes r.yaml, whose run is named "r". Unless the sweep mentions confirm, it turns off the extra server starts
// that confirm a narrow win, because timing alone would decide whether they happen.
func writeSweep(u *testenv.User, sweep string) {
	if !strings.Contains(sweep, "confirm") {
		sweep += "\nconfirm: false\n"
	}
	u.Write("r.yaml", sweep)
}

// startSweep writes a sweep and starts it as the run "r".
func startSweep(u *testenv.User, sweep string) {
	writeSweep(u, sweep)
	u.Expect(0, "run", "r.yaml", "--detach")
}

// runSweep runs a sweep to its end as the run "r", and requires the given exit code.
func runSweep(u *testenv.User, code int, sweep string) testenv.Result {
	writeSweep(u, sweep)
	return u.Expect(code, "run", "r.yaml")
}

// privateDeviceVariable returns a name to use in place of CUDA_VISIBLE_DEVICES. Jobs lock a device for the whole host by its
// variable and id, so parallel tests with the same variable would wait for each other.
func privateDeviceVariable(u *testenv.User) string {
	return "TEST_" + strings.ToUpper(filepath.Base(filepath.Dir(u.Dir))) // the test's temporary directory is unique
}

// awaitState waits until a job of the run "r" is in the given state.
func awaitState(u *testenv.User, job, state string) {
	u.Await("r", job+" "+state, func(s testenv.Status) bool { return s.Job(job).State == state })
}

// awaitFile waits until a file ends in a newline, and returns its trimmed text.
func awaitFile(t *testing.T, u *testenv.User, name string) string {
	t.Helper()
	testenv.Eventually(t, name+" is written", func() bool { return strings.HasSuffix(u.Read(name), "\n") })
	return strings.TrimSpace(u.Read(name))
}

func lineCount(u *testenv.User, name string) int { return strings.Count(u.Read(name), "\n") }

// processesWithArg lists the user's processes that have arg on their command line.
func processesWithArg(u *testenv.User, arg string) []testenv.Descendant {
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

// A mockServer is an OpenAI-compatible server whose behaviour a test scripts. It records the completion requests.
type mockServer struct {
	*httptest.Server
	mu       sync.Mutex
	requests []request
}

// A request is a completion request that a mockServer received.
type request struct {
	Prompt    json.RawMessage
	Model     string
	MaxTokens int `json:"max_tokens"`
	number    int // in order of arrival, from 1
}

// newMockServer answers completions with complete, and whatever else mux has a route for.
func newMockServer(t testing.TB, mux *http.ServeMux, complete func(http.ResponseWriter, *http.Request, request)) *mockServer {
	m := &mockServer{}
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
		m.requests = append(m.requests, req)
		req.number = len(m.requests)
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

func (m *mockServer) received() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// answerInFull streams all the tokens that a request asks for.
func answerInFull(w http.ResponseWriter, _ *http.Request, req request) {
	streamTokens(w, req.MaxTokens)
}

func streamTokens(w http.ResponseWriter, tokens int) {
	w.Header().Set("Content-Type", "text/event-stream")
	for range tokens {
		fmt.Fprint(w, "data: {\"choices\":[{\"text\":\" a\"}]}\n\n")
		w.(http.Flusher).Flush()
	}
	fmt.Fprintf(w, "data: {\"choices\":[{\"text\":\"\",\"finish_reason\":\"length\"}],\"usage\":{\"prompt_tokens\":16,\"completion_tokens\":%d}}\n\ndata: [DONE]\n\n", tokens)
}
