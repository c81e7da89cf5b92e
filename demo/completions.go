package demo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
)

// This file is the OpenAI-style HTTP API of the simulated server. The engine behind it decides when each token is ready.

const (
	maxModelLen = 1 << 18
	maxBody     = 16 << 20
	tokenText   = " la" // the text of every generated token
)

// An api holds the JSON fragments of one endpoint's replies. choice and chunkChoice are format strings for the reply's text.
type api struct {
	path, object, chunkObject string
	choice, chunkChoice       string
	opening                   string // the choice in a stream's first chunk, before any text; empty if there is no such chunk
}

var apis = []api{
	{
		path:        "/v1/completions",
		object:      "text_completion",
		chunkObject: "text_completion",
		choice:      `"text":%q`,
		chunkChoice: `"text":%q`,
	},
	{
		path:        "/v1/chat/completions",
		object:      "chat.completion",
		chunkObject: "chat.completion.chunk",
		choice:      `"message":{"role":"assistant","content":%q}`,
		chunkChoice: `"delta":{"content":%q}`,
		opening:     `"delta":{"role":"assistant","content":""}`,
	},
}

type request struct {
	Prompt   prompt
	Messages []struct {
		Role    string
		Content prompt
	}
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
	Stream              bool
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

// A prompt arrives as token ids, or as text in which each word is a token.
type prompt []uint32

func (p *prompt) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]uint32)(p))
	}
	*p = tokenize(text)
	return nil
}

func tokenize(text string) (tokens []uint32) {
	for word := range strings.FieldsSeq(text) {
		tokens = append(tokens, crc32.ChecksumIEEE([]byte(word)))
	}
	return tokens
}

// tokens returns the prompt's tokens and how many to generate. Together they may not exceed limit.
func (r request) tokens(limit int) (input []uint32, output int, err error) {
	input = r.Prompt
	output = cmp.Or(r.MaxCompletionTokens, r.MaxTokens, 16) // 16 is the default of OpenAI's completions API
	for _, m := range r.Messages {
		input = append(input, turnOpening(m.Role)...) // the chat template's tokens
		input = append(input, m.Content...)
	}
	switch {
	case len(input) == 0:
		err = errors.New("the prompt is empty")
	case output < 1:
		err = errors.New("max_tokens must be at least 1")
	case output > limit-len(input):
		err = fmt.Errorf("this model's maximum context length is %d tokens", limit)
	}
	return input, output, err
}

func (e *engine) route(mux *http.ServeMux) {
	for _, a := range apis {
		mux.HandleFunc("POST "+a.path, func(w http.ResponseWriter, r *http.Request) { e.complete(w, r, a) })
	}
	mux.HandleFunc("GET /metrics", e.serveMetrics)
	mux.HandleFunc("POST /reset_prefix_cache", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"success":%t}`, e.resetCache())
	})
}

// complete submits a request to the simulated engine, where it becomes a sequence, and sends the reply.
func (e *engine) complete(w http.ResponseWriter, r *http.Request, a api) {
	var req request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&req); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	input, output, err := req.tokens(min(maxModelLen, e.kvCapacity()))
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	if e.role == rolePrefill { // a prefill worker makes only the first token
		output = 1
		req.Stream = false
	}
	s := e.submit(r.Context(), input, output)
	if req.Stream {
		a.stream(w, r, s, output, req.StreamOptions.IncludeUsage)
		return
	}
	if s.await(r, output) {
		choice := fmt.Sprintf(a.choice, strings.Repeat(tokenText, output))
		fmt.Fprintf(w, `{"object":%q,"model":%q,"choices":[{"index":0,%s,"finish_reason":"length"}],%s}`,
			a.object, modelName, choice, s.usage(output))
	}
}

// usage returns the JSON member that counts a finished sequence's tokens.
func (s *sequence) usage(output int) string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		len(s.prompt), output, len(s.prompt)+output, s.cached)
}

// stream sends each token of a sequence as an event, as soon as the engine has made it.
func (a api) stream(w http.ResponseWriter, r *http.Request, s *sequence, output int, includeUsage bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	head := fmt.Sprintf(`data: {"object":%q,"model":%q,"choices":`, a.chunkObject, modelName)
	chunk := func(choice, finish string) []byte {
		return fmt.Appendf(nil, "%s[{\"index\":0,%s,\"finish_reason\":%s}]}\n\n", head, choice, finish)
	}
	flusher := http.NewResponseController(w)
	send := func(event []byte) bool {
		_, err := w.Write(event)
		return err == nil && flusher.Flush() == nil
	}
	if a.opening != "" && !send(chunk(a.opening, "null")) {
		return
	}
	text := fmt.Sprintf(a.chunkChoice, tokenText)
	token := chunk(text, "null")
	for left := output; left > 0; left-- {
		if left == 1 {
			token = chunk(text, `"length"`)
		}
		if !s.await(r, 1) || !send(token) {
			return
		}
	}
	if includeUsage {
		fmt.Fprintf(w, "%s[],%s}\n\n", head, s.usage(output))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// await waits for more tokens, and reports false if the client leaves first.
func (s *sequence) await(r *http.Request, tokens int) bool {
	for range tokens {
		select {
		case <-s.tokens:
		case <-r.Context().Done():
			return false
		}
	}
	return true
}
