package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"

	"sweeptui/runner/load/stream"
)

// This file asks a server whether it is ready, and what it is. safeError and sanitize mask the API key in what it answers.

const (
	readyTimeout = 5 * time.Second
	fetchTimeout = 10 * time.Second
	maxDocument  = 8 << 20
)

// ErrNoAnswer means that a page did not come in time.
var ErrNoAnswer = errors.New("no answer")

// fetch makes one non-streaming request. A status other than 2xx is returned as a *stream.StatusError too.
func (c *Client) fetch(ctx context.Context, method, pathOrURL string, timeout time.Duration) (status int, body []byte, err error) {
	u, err := c.resolve(pathOrURL)
	if err != nil {
		return 0, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, u.String(), nil)
	if err != nil {
		return 0, nil, err
	}
	// Send the API key to another host only if we started the server, in which case that host is one of its workers.
	if c.authorization != "" && (c.target.Own || u.Host == c.base.Host) {
		request.Header.Set("Authorization", c.authorization)
	}
	answer, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if failure.Timeout() {
			return 0, nil, fmt.Errorf("%w: %w", ErrNoAnswer, failure.Err)
		}
		return 0, nil, failure.Err
	}
	defer func() { _ = answer.Body.Close() }()
	body, err = io.ReadAll(io.LimitReader(answer.Body, maxDocument))
	if answer.StatusCode/100 != 2 {
		err = &stream.StatusError{Status: answer.StatusCode, Message: stream.Message(body)}
	}
	return answer.StatusCode, body, err
}

// Ready fetches a page once, and returns nil only if its status is 200.
func (c *Client) Ready(ctx context.Context, pathOrURL string) error {
	status, _, err := c.fetch(ctx, http.MethodGet, pathOrURL, readyTimeout)
	if err == nil && status != http.StatusOK {
		err = &stream.StatusError{Status: status}
	}
	return cmp.Or(ctx.Err(), c.safeError(err))
}

// An Identity is what a server says about itself. A field that the server does not report is zero.
type Identity struct {
	Model      string
	Vocabulary int // its size, in tokens
	Version    string
}

// versionPages are where engines state their version.
var versionPages = []struct{ path, field string }{
	{"/version", "version"},
	{"/get_server_info", "version"},
	{"/server_info", "version"},
	{"/props", "build_info"},
	{"/api/version", "version"},
}

// Identify asks the server for its model and its version.
func (c *Client) Identify(ctx context.Context) Identity {
	var id Identity
	if listed, err := c.listModels(ctx); err == nil && len(listed.models) > 0 {
		id.Model = c.sanitize(listed.models[0])
		id.Vocabulary = listed.vocabulary
	}
	for _, page := range versionPages {
		_, body, err := c.fetch(ctx, http.MethodGet, page.path, fetchTimeout)
		if err != nil {
			continue
		}
		id.Version = c.sanitize(gjson.GetBytes(body, page.field).String())
		if id.Version != "" {
			break
		}
	}
	return id
}

// A modelList is the answer of /v1/models.
type modelList struct {
	models      []string // without LoRA adapters and other names of the same model
	vocabulary  int      // the model's vocabulary size, or 0 if unknown
	awaitsModel bool     // the page is empty or unavailable, as while a router's workers start
}

// listModels reads /v1/models. A server that has no such page gives an empty list and no error.
func (c *Client) listModels(ctx context.Context) (modelList, error) {
	status, body, err := c.fetch(ctx, http.MethodGet, c.apiURL("/models").String(), fetchTimeout)
	if err != nil && !isPermanent(status) && status != http.StatusNotImplemented {
		return modelList{awaitsModel: status >= http.StatusBadGateway}, err
	}
	listed := modelList{vocabulary: int(gjson.GetBytes(body, "data.0.meta.n_vocab").Int())}
	roots := map[string]bool{} // an entry's root is the model that it is a name for
	for _, entry := range gjson.GetBytes(body, "data").Array() {
		id := entry.Get("id").String()
		root := cmp.Or(entry.Get("root").String(), id)
		isAdapter := entry.Get("parent").String() != ""
		if id == "" || isAdapter || roots[root] {
			continue
		}
		roots[root] = true
		listed.models = append(listed.models, id)
	}
	listed.awaitsModel = err == nil && len(listed.models) == 0 && gjson.GetBytes(body, "data").Exists()
	return listed, nil
}
