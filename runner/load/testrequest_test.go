package load

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// Before a trial, the client sends small test requests (TestCompletion, Adapt) to learn the server's API path, whether it takes
// token ids as a prompt, and if not, how many tokens a word makes.

func TestTextIsSentWhereTokenIDsAreRefused(t *testing.T) {
	t.Parallel()
	// Ollama answers 400, and SGLang's router 422.
	for _, status := range []int{http.StatusBadRequest, http.StatusUnprocessableEntity} {
		m := newMock(t, func(w http.ResponseWriter, c call) {
			if c.Text == "" {
				http.Error(w, "prompt must be a string", status)
				return
			}
			finishStream(w, 5+2*len(c.prompt()), c.MaxTokens) // the mock counts 5 tokens, plus 2 for each word
		})
		client := clientFor(m.URL)
		l := loadOf(`"isl":201,"concurrency":1,"requests":3`)
		// Chat always sends text, so this leaves it to Adapt to find out that token ids are refused.
		wantNoError(t, client.TestCompletion(t.Context(), loadOf(`"api":"chat","concurrency":1`)))
		if !client.Adapt(t.Context(), l) {
			t.Error("it did not turn to text")
		}
		for _, sample := range must(client.Trial(t.Context(), l, 1, nil)).Samples {
			if !sample.OK() || sample.Input != 201 {
				t.Errorf("after a %d: %+v", status, sample)
			}
		}
		if got := client.Workload(l).String(); got != l.Workload()+", sent as text" {
			t.Errorf("the workload is %q", got)
		}
	}
}

// The server refuses the first two test requests only because it is still starting. The client must not conclude that it refuses token ids.
func TestAServerThatBecomesReadyMeanwhileStillGetsTokenIDs(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(w http.ResponseWriter, c call) {
		if c.Number < 2 {
			http.Error(w, "not yet", http.StatusBadRequest)
			return
		}
		answerAtOnce(w, c)
	})
	client := clientFor(m.URL)
	l := loadOf(`"concurrency":1`)
	wantNoError(t, client.TestCompletion(t.Context(), l))
	if got := client.Workload(l).String(); got != l.Workload() {
		t.Errorf("the workload is %q", got)
	}
}

// The first three tokens of each reply have no text, so the short test requests that measure tokens per word get no text at all.
func TestAModelThatOpensWithControlTokensIsCalibrated(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(w http.ResponseWriter, c call) {
		sendEvent(w, `{"choices":[{"delta":{"role":"assistant","content":""}}]}`)
		for range c.MaxTokens - 3 {
			sendEvent(w, `{"choices":[{"delta":{"reasoning":" a"}}]}`)
		}
		sendEvent(w, `{"choices":[{"delta":{},"finish_reason":"length"}]}`)
		// The mock's chat template adds 70 tokens, which the client must allow for to reach an isl of 200.
		sendEvent(w, fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, 70+len(c.prompt()), c.MaxTokens))
		sendEvent(w, "[DONE]")
	})
	client := clientFor(m.URL)
	l := loadOf(`"api":"chat","isl":200,"osl":16,"concurrency":1,"requests":2`)
	wantNoError(t, client.TestCompletion(t.Context(), l))
	for _, sample := range must(client.Trial(t.Context(), l, 1, nil)).Samples {
		if !sample.OK() || sample.Input != 200 {
			t.Errorf("%+v", sample)
		}
	}
}

func TestARefusalMayBeTemporaryWhileNoModelIsListed(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(w http.ResponseWriter, _ call) { http.Error(w, "Model not found", http.StatusNotFound) })
	var list atomic.Value
	m.mux.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"data":%s}`, list.Load()) })
	// Each content of /v1/models maps to whether the error is ErrNoModel.
	for listed, want := range map[string]bool{`[]`: true, `null`: true, `[{"id":"other"}]`: false} {
		list.Store(listed)
		err := clientFor(m.URL).TestCompletion(t.Context(), loadOf(`"concurrency":1`))
		wantError(t, err, "Model not found")
		if errors.Is(err, ErrNoModel) != want {
			t.Errorf("with the list %s: %v", listed, err)
		}
	}
}

func TestTheAPIIsFoundBelowAnyBasePath(t *testing.T) {
	t.Parallel()
	// Each path as the user typed it maps to the path under which the gateway really serves the API.
	for typed, real := range map[string]string{"/api/paas/v4": "/api/paas/v4", "/inference": "/inference", "/v2/pod": "/v2/pod/v1", "/team": "/team/v1"} {
		m := newMock(t, answerAtOnce)
		m.servePage("/v1/models", `{"data":[{"id":"glm"}]}`)
		gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.URL.Path = "/v1" + strings.TrimPrefix(r.URL.Path, real)
			m.mux.ServeHTTP(w, r)
		}))
		defer gateway.Close()
		wantNoError(t, clientFor(gateway.URL+typed).TestCompletion(t.Context(), loadOf(`"concurrency":1`)))
		if calls := m.takeCalls(); len(calls) != 1 || string(calls[0].Fields["model"]) != `"glm"` {
			t.Errorf("%s: %+v", typed, calls)
		}
	}
}

// vLLM serves the path that empties its prefix cache only if this variable is set.
func TestAMissingResetPathOfVLLMNamesItsVariable(t *testing.T) {
	t.Parallel()
	wantError(t, clientFor(newMock(t, answerAtOnce).URL).Reset(t.Context(), "/reset_prefix_cache"), "VLLM_SERVER_DEV_MODE=1")
}
