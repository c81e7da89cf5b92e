package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load/stream"
	"sweeptui/runner/load/workload"
)

// This file learns by a test request how to talk to a server. c.apiPaths are the one or two URL paths where its API may be, and the
// first is in use. c.files.withRequiredAPI switches a load to the chat API if its trace needs that.

// A server's first request can set off minutes of compiling.
const testRequestTimeout = 10 * time.Minute

const testPromptLength = 16

// ErrNoModel is part of the error of a test request to a server that lists no model, as a router does while its workers start.
var ErrNoModel = errors.New("the server lists no model yet")

// TestCompletion asks for one small completion, and so learns the server's API path and whether it takes token ids.
// The error wraps a *Refused if the server rejected the request, and also ErrNoModel if the server may still be starting.
func (c *Client) TestCompletion(ctx context.Context, l model.Load) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.testEitherPath(ctx, c.files.withRequiredAPI(l))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil && c.modelList.awaitsModel {
		return fmt.Errorf("%w; %w", c.safeError(err), ErrNoModel)
	}
	return c.safeError(err)
}

// Adapt sends a test request if the API path, or whether the server takes token ids, is still unknown. It reports whether
// the answer changed how requests will be sent. It returns no error, since any fault shows again when the load is sent.
func (c *Client) Adapt(ctx context.Context, l model.Load) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l = c.files.withRequiredAPI(l)
	formUndecided := wantsIDs(l) && c.promptForm == formUnknown
	if !formUndecided && len(c.apiPaths) == 1 {
		return false
	}
	path := c.apiPaths[0]
	vocabulary := c.modelList.vocabulary
	if err := c.testEitherPath(ctx, l); err != nil {
		return false
	}
	fellBackToText := formUndecided && c.promptForm == formText
	return c.apiPaths[0] != path || c.modelList.vocabulary != vocabulary || fellBackToText
}

// Workload describes the requests that this server is really sent for a load. They differ from what the load states
// if its trace holds conversations ("sessions"), or if the server has refused token ids.
func (c *Client) Workload(l model.Load) model.Workload {
	c.mu.Lock()
	defer c.mu.Unlock()
	l = c.files.withRequiredAPI(l)
	w := l.WorkloadSpec()
	if c.files.sessionsOf(l) != nil {
		w.Detail = strings.TrimPrefix(w.Detail+", as sessions", ", ")
	}
	if wantsIDs(l) && c.promptForm == formText {
		w.Detail = strings.TrimPrefix(w.Detail+", sent as text", ", ")
	}
	return w
}

// A promptForm is how the synthetic prompts of the completions API are sent.
type promptForm int

const (
	formUnknown promptForm = iota
	formIDs
	formText
)

// wantsIDs reports whether the load's prompts are sent as random token ids, provided that the server takes those.
func wantsIDs(l model.Load) bool { return l.API != model.Chat && l.Prompts == "" }

func hasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*stream.StatusError](err)
	return ok && slices.Contains(statuses, answer.Status)
}

// testEitherPath sends a test request. After a 404 it tries the other possible API path, if the URL allows one.
func (c *Client) testEitherPath(ctx context.Context, l model.Load) error {
	err := c.testCurrentPath(ctx, l)
	if err == nil {
		c.apiPaths = c.apiPaths[:1]
	}
	if len(c.apiPaths) == 1 || !hasStatus(err, http.StatusNotFound) {
		return err
	}
	firstModelList := c.modelList
	c.modelList = modelList{}
	slices.Reverse(c.apiPaths)
	if c.testCurrentPath(ctx, l) == nil {
		c.apiPaths = c.apiPaths[:1]
		return nil
	}
	c.modelList = firstModelList
	slices.Reverse(c.apiPaths)
	return err
}

// testCurrentPath sends a test request to the API path in use, and settles c.promptForm if that is still unknown.
func (c *Client) testCurrentPath(ctx context.Context, l model.Load) error {
	alphabet, err := c.uncalibratedAlphabet(ctx, l)
	if err != nil {
		return err
	}
	seed := c.freshSeed(workload.NewSeed("test"))
	send := func(a workload.Alphabet) error {
		_, err := c.sendTestPrompt(ctx, l, a, seed, testPromptLength)
		return err
	}
	err = send(alphabet)
	if !wantsIDs(l) || c.promptForm != formUnknown {
		return err
	}
	if hasStatus(err, http.StatusBadRequest, http.StatusUnprocessableEntity) {
		return c.tryOtherPromptForms(alphabet, send)
	}
	if err == nil {
		c.promptForm = formIDs
	}
	return err
}

// tryOtherPromptForms is for a server that has refused the usual token ids. It tries ids below 1000, and then text.
func (c *Client) tryOtherPromptForms(usual workload.Alphabet, send func(workload.Alphabet) error) error {
	const smallVocabulary = 1000
	if c.modelList.vocabulary == 0 && send(workload.TokenIDs(smallVocabulary)) == nil {
		c.modelList.vocabulary = smallVocabulary
		c.promptForm = formIDs
		return nil
	}
	if err := send(workload.Words()); err != nil {
		return err
	}
	// Try ids once more, as the server may only now have become ready. Trials sent as text
	// count as another workload, and would not be compared with the other jobs'.
	c.promptForm = formText
	if send(usual) == nil {
		c.promptForm = formIDs
	}
	return nil
}

// uncalibratedAlphabet returns the token ids or words that the load's random prompts are drawn from.
// Each word is assumed to be one token, as none has been calibrated against the server's tokenizer.
// It first reads the server's list of models, if that is still unknown.
func (c *Client) uncalibratedAlphabet(ctx context.Context, l model.Load) (workload.Alphabet, error) {
	if len(c.modelList.models) == 0 {
		listed, err := c.listModels(ctx)
		listed.vocabulary = cmp.Or(listed.vocabulary, c.modelList.vocabulary)
		c.modelList = listed
		if err != nil {
			return workload.Alphabet{}, err
		}
	}
	if names := c.modelList.models; len(names) > 1 && l.Model == "" && l.Extra.Get("model") == "" {
		return workload.Alphabet{}, &Refused{http.StatusOK, c.sanitize("the server lists several models; set model to one of " + strings.Join(names, ", "))}
	}
	if c.sendsIDs(l) {
		// An unknown vocabulary is assumed to hold the usual ids, 1000 to 9999.
		return workload.TokenIDs(cmp.Or(c.modelList.vocabulary, workload.LargeVocabulary)), nil
	}
	return workload.Words(), nil
}

func (c *Client) sendsIDs(l model.Load) bool { return wantsIDs(l) && c.promptForm != formText }

// sendTestPrompt sends one prompt of n ids or words, and returns the server's count of its tokens.
func (c *Client) sendTestPrompt(ctx context.Context, l model.Load, alphabet workload.Alphabet, seed workload.Seed, n int) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, testRequestTimeout)
	defer cancel()
	endpoint, err := c.endpoint(l.API)
	if err != nil {
		return 0, err
	}
	conn, err := endpoint.Dial(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	// The load's min_tokens could be above this request's max_tokens, which servers refuse.
	if l.Extra.Get("min_tokens") != "" {
		l.Extra = l.Extra.With("min_tokens", "")
	}
	bodies := workload.NewBodies(l, c.modelName(l), alphabet, seed, "")
	// Ask for two tokens, or one if that is all that the load asks for. wire is the request's bytes, and release frees them.
	request := prepare(endpoint.Head(), bodies, workload.Request{Input: n, Output: min(cmp.Or(l.OSL, 2), 2)})
	result := conn.Do(request.wire, request.release)
	if errors.Is(result.Err, stream.ErrNoTokens) && result.Output > 0 {
		return result.Input, nil // a reasoning model may open with control tokens, which have no text
	}
	return result.Input, result.Err
}

func (c *Client) modelName(l model.Load) string {
	if l.Model == "" && len(c.modelList.models) > 0 {
		return c.modelList.models[0]
	}
	return l.Model
}
