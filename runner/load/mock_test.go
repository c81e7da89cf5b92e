package load

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sweeptui/model"
)

// A call is a completion request as the server saw it.
type call struct {
	Number       int // from 0, by arrival
	Header       http.Header
	Fields       map[string]json.RawMessage
	IDs          []int  // the prompt, if it was sent as token ids
	Text         string // the prompt if it was sent as text, or a chat's first message
	MaxTokens    int
	Disconnected <-chan struct{} // closed when the client hangs up
}

// prompt returns the prompt's token ids or words.
func (c call) prompt() []string {
	return strings.Fields(strings.Trim(fmt.Sprint(c.IDs), "[]") + c.Text)
}

// A mock is a fake OpenAI-compatible server. It records each completion request, and the test supplies the answer.
type mock struct {
	*httptest.Server
	mux *http.ServeMux

	mu    sync.Mutex
	calls []call
}

func unstartedMock(t *testing.T, answer func(http.ResponseWriter, call)) *mock {
	m := &mock{mux: http.NewServeMux()}
	complete := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c := call{Header: r.Header, Disconnected: r.Context().Done()}
		if err := json.Unmarshal(body, &c.Fields); err != nil {
			t.Errorf("the body is not JSON: %s", body)
		}
		var messages []struct{ Content string }
		_ = json.Unmarshal(c.Fields["prompt"], &c.IDs) // each request has one of these three
		_ = json.Unmarshal(c.Fields["prompt"], &c.Text)
		_ = json.Unmarshal(c.Fields["messages"], &messages)
		if len(messages) > 0 {
			c.Text = messages[0].Content
		}
		_ = json.Unmarshal(c.Fields["max_tokens"], &c.MaxTokens)
		m.mu.Lock()
		c.Number = len(m.calls)
		m.calls = append(m.calls, c)
		m.mu.Unlock()
		answer(w, c)
	}
	m.mux.HandleFunc("POST /v1/completions", complete)
	m.mux.HandleFunc("POST /v1/chat/completions", complete)
	m.Server = httptest.NewUnstartedServer(m.mux)
	t.Cleanup(m.Close)
	return m
}

func newMock(t *testing.T, answer func(http.ResponseWriter, call)) *mock {
	m := unstartedMock(t, answer)
	m.Start()
	return m
}

// servePage adds a route with a fixed body.
func (m *mock) servePage(pattern, body string) {
	m.mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
}

// takeCalls returns the calls so far and forgets them.
func (m *mock) takeCalls() []call {
	m.mu.Lock()
	defer m.mu.Unlock()
	calls := m.calls
	m.calls = nil
	return calls
}

func (m *mock) count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.calls)
}

// sendEvent writes and flushes one server-sent event.
func sendEvent(w http.ResponseWriter, data string) {
	fmt.Fprintf(w, "data: %s\n\n", data)
	w.(http.Flusher).Flush()
}

const tokenChunk = `{"choices":[{"text":" a"}]}`

// finishStream sends a last token with the given usage, and then [DONE].
func finishStream(w http.ResponseWriter, input, output int) {
	sendEvent(w, fmt.Sprintf(`{"choices":[{"text":" z","finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, input, output))
	sendEvent(w, "[DONE]")
}

// answerAtOnce sends a single chunk, whose usage claims all the tokens that were asked for.
func answerAtOnce(w http.ResponseWriter, c call) {
	finishStream(w, len(c.prompt()), max(c.MaxTokens, 1))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func clientFor(url string) *Client { return must(New(Target{URL: url})) }

// loadOf parses a load from the members of a JSON object, without its braces. isl defaults to 32 and osl to 4.
func loadOf(format string, args ...any) model.Load {
	values := model.Value("{" + fmt.Sprintf(format, args...) + "}").Fields()
	if values.Get("trace") == "" && values.Get("osl") == "" {
		values = values.With("osl", "4")
	}
	if values.Get("trace") == "" && values.Get("prompts") == "" && values.Get("isl") == "" {
		values = values.With("isl", "32")
	}
	return must(model.ParseLoad(values))
}

// runTrial measures a load once. number says which of the load's trials this is.
func runTrial(t *testing.T, c *Client, l model.Load, number int) model.Recording {
	t.Helper()
	recording, err := c.Trial(t.Context(), l, number, nil)
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

// runWithoutFailures runs a trial in which no request may fail.
func runWithoutFailures(t *testing.T, c *Client, l model.Load, number int) model.Recording {
	t.Helper()
	recording := runTrial(t, c, l, number)
	if failed := failures(recording); len(failed) > 0 || len(recording.Samples) == 0 {
		t.Fatalf("%d of %d requests failed: %q", len(failed), len(recording.Samples), slices.Compact(failed))
	}
	return recording
}

// failures returns the error of each failed request.
func failures(r model.Recording) (errors []string) {
	for _, s := range r.Samples {
		if !s.OK() {
			errors = append(errors, s.Error)
		}
	}
	return errors
}

// wantError checks that err contains the wanted text, or is nil if that text is empty.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func wantNoError(t *testing.T, err error) {
	t.Helper()
	wantError(t, err, "")
}

func writeTempFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	wantNoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}
