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

// A server's first request can set off minutes of compiling.
const testRequestTimeout = 10 * time.Minute

const testPromptLength = 16

// ErrNoModel is part of the error of a test request to a server that lists no model, as a router does while its workers start.
var ErrNoModel = errors.New("the server lists no model yet")

// TestCompletion asks for one small completion, and so learns the server's API path and whether it takes token ids.
// The error holds a *Refused if the server said no, and also ErrNoModel if that may only mean "not yet".
func (c *Client) TestCompletion(ctx context.Context, l model.Load) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.testEitherPath(ctx, c.files.asSent(l))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil && c.listing.awaitsModel {
		return fmt.Errorf("%w; %w", c.explain(err), ErrNoModel)
	}
	return c.explain(err)
}

// Adapt sends a test request, unless earlier ones have shown how the server takes this load. It reports whether
// requests will differ from now on. Anything else that is wrong shows when the load is sent.
func (c *Client) Adapt(ctx context.Context, l model.Load) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l = c.files.asSent(l)
	formUndecided := wantsIDs(l) && c.promptForm == formUnknown
	if !formUndecided && len(c.apiPaths) == 1 {
		return false
	}
	path := c.apiPaths[0]
	vocabulary := c.listing.vocabulary
	if err := c.testEitherPath(ctx, l); err != nil {
		return false
	}
	return c.apiPaths[0] != path || c.listing.vocabulary != vocabulary || formUndecided && c.promptForm == formText
}

// Workload describes the requests that this server is really sent for a load.
func (c *Client) Workload(l model.Load) model.Workload {
	c.mu.Lock()
	defer c.mu.Unlock()
	l = c.files.asSent(l)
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

func wantsIDs(l model.Load) bool { return l.API != model.Chat && l.Prompts == "" }

func hasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*stream.StatusError](err)
	return ok && slices.Contains(statuses, answer.Status)
}

// testEitherPath sends a test request. After a 404 it tries the other possible API path, if the URL allows one.
func (c *Client) testEitherPath(ctx context.Context, l model.Load) error {
	err := c.test(ctx, l)
	if err == nil {
		c.apiPaths = c.apiPaths[:1]
	}
	if len(c.apiPaths) == 1 || !hasStatus(err, http.StatusNotFound) {
		return err
	}
	firstListing := c.listing
	c.listing = listing{}
	slices.Reverse(c.apiPaths)
	if c.test(ctx, l) == nil {
		c.apiPaths = c.apiPaths[:1]
		return nil
	}
	c.listing = firstListing
	slices.Reverse(c.apiPaths)
	return err
}

func (c *Client) test(ctx context.Context, l model.Load) error {
	alphabet, err := c.plainAlphabet(ctx, l)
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
		return c.replaceIDs(alphabet, send)
	}
	if err == nil {
		c.promptForm = formIDs
	}
	return err
}

// replaceIDs looks for prompts that a server takes after it has refused the usual token ids: low ids, or else text.
func (c *Client) replaceIDs(usual workload.Alphabet, send func(workload.Alphabet) error) error {
	const smallVocabulary = 1000
	if c.listing.vocabulary == 0 && send(workload.TokenIDs(smallVocabulary)) == nil {
		c.listing.vocabulary = smallVocabulary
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

// plainAlphabet returns what the load's synthetic prompts are made of, before any calibration.
func (c *Client) plainAlphabet(ctx context.Context, l model.Load) (workload.Alphabet, error) {
	if len(c.listing.models) == 0 {
		listed, err := c.list(ctx)
		listed.vocabulary = cmp.Or(listed.vocabulary, c.listing.vocabulary)
		c.listing = listed
		if err != nil {
			return workload.Alphabet{}, err
		}
	}
	if names := c.listing.models; len(names) > 1 && l.Model == "" && l.Extra.Get("model") == "" {
		return workload.Alphabet{}, &Refused{http.StatusOK, c.clean("the server lists several models; set model to one of " + strings.Join(names, ", "))}
	}
	if c.sendsIDs(l) {
		return workload.TokenIDs(cmp.Or(c.listing.vocabulary, workload.WideIDs)), nil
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
	request := prepare(endpoint.Head(), bodies, workload.Request{Input: n, Output: min(cmp.Or(l.OSL, 2), 2)})
	result := conn.Do(request.wire, request.release)
	if errors.Is(result.Err, stream.ErrNoTokens) && result.Output > 0 {
		return result.Input, nil // a reasoning model may open with control tokens, which have no text
	}
	return result.Input, result.Err
}

func (c *Client) modelName(l model.Load) string {
	if l.Model == "" && len(c.listing.models) > 0 {
		return c.listing.models[0]
	}
	return l.Model
}
