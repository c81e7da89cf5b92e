package load

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load/stream"
	"sweeptui/runner/load/workload"
)

// A server's first request can set off minutes of compiling.
const probeTimeout = 10 * time.Minute

// TestCompletion asks for one small completion. The error is a *Refused if waiting will not help.
func (c *Client) TestCompletion(ctx context.Context, l model.Load) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.explain(c.test(ctx, l))
	return cmp.Or(ctx.Err(), err)
}

// test offers low token ids to a server that refuses the usual ones and does not list the size of its vocabulary.
func (c *Client) test(ctx context.Context, l model.Load) error {
	alphabet, err := c.plainAlphabet(ctx, l)
	if err != nil {
		return err
	}
	seed := c.freshSeed(workload.NewSeed("test"))
	_, err = c.probe(ctx, l, alphabet, seed, 16)
	status, answered := errors.AsType[*stream.StatusError](err)
	badRequest := answered && status.Status == http.StatusBadRequest
	if badRequest && sendsIDs(l) && c.listing.vocabulary == 0 {
		const small = 1000
		if _, lowErr := c.probe(ctx, l, workload.TokenIDs(small), seed, 16); lowErr == nil {
			c.listing.vocabulary = small
			return nil
		}
	}
	return err
}

func sendsIDs(l model.Load) bool { return l.API != model.Chat && l.Prompts == "" }

// plainAlphabet returns what the load's synthetic prompts are made of, before any calibration.
func (c *Client) plainAlphabet(ctx context.Context, l model.Load) (workload.Alphabet, error) {
	if len(c.listing.models) == 0 {
		listed, err := c.list(ctx)
		if err != nil {
			return workload.Alphabet{}, err
		}
		c.listing = listing{listed.models, cmp.Or(listed.vocabulary, c.listing.vocabulary)}
	}
	if names := c.listing.models; len(names) > 1 && l.Model == "" && l.Extra.Get("model") == "" {
		return workload.Alphabet{}, &Refused{http.StatusOK, c.clean("the server lists several models; set model to one of " + strings.Join(names, ", "))}
	}
	if sendsIDs(l) {
		return workload.TokenIDs(cmp.Or(c.listing.vocabulary, workload.WideIDs)), nil
	}
	return workload.Words(), nil
}

// probe sends one prompt of n ids or words, and returns the server's count of its tokens.
func (c *Client) probe(ctx context.Context, l model.Load, alphabet workload.Alphabet, seed workload.Seed, n int) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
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
	return result.Input, result.Err
}

func (c *Client) modelName(l model.Load) string {
	if l.Model == "" && len(c.listing.models) > 0 {
		return c.listing.models[0]
	}
	return l.Model
}
