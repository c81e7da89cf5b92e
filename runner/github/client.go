package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"
)

const (
	apiVersion = "2022-11-28"

	responseTimeout  = 30 * time.Second
	downloadTimeout  = 10 * time.Minute
	maxResponseBytes = 32 << 20
	maxRedirects     = 5

	// maxLimitWait is the longest that a request waits for a rate limit to end. If it would take longer, the request fails.
	maxLimitWait = 10 * time.Second
)

// retryPauses are the waits before the further tries of a GET that met an outage.
var retryPauses = []time.Duration{250 * time.Millisecond, time.Second}

// A Client calls GitHub's API about one workflow run. Its methods may be called from several goroutines, and take turns.
// In this file, a token is the user's GitHub access token.
type Client struct {
	address      Address                  // the repository and the run
	findEndpoint func() (Endpoint, error) // returns the API's URL and the token
	now          func() time.Time
	http         *http.Client

	mu       sync.Mutex
	endpoint Endpoint    // looked up only at the first request, as getting the token may run the gh program
	limited  *LimitError // the last rate limit that was hit; nothing is sent until it ends
	usage    Usage
}

// Usage counts what a client has asked for, apart from downloads.
type Usage struct {
	Requests int
	Charged  int // those that count against the rate limit
	Limit    int // requests allowed in an hour, as GitHub last stated it; 0 until it has
}

// NewClient returns a client that has sent nothing yet.
func NewClient(address Address, findEndpoint func() (Endpoint, error), now func() time.Time) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = responseTimeout
	return &Client{address: address, findEndpoint: findEndpoint, now: now, http: &http.Client{Transport: transport, CheckRedirect: checkRedirect}}
}

// checkRedirect keeps the token only on a redirect within the API, as for a repository that has moved. A download's redirect never gets it.
func checkRedirect(next *http.Request, via []*http.Request) error {
	previous := via[len(via)-1]
	switch {
	case len(via) > maxRedirects:
		return errors.New("too many redirects")
	case next.URL.Scheme != "https" && (previous.URL.Scheme == "https" || !isSecure(next.URL)):
		return errors.New("a redirect leads to an address without encryption")
	case next.Method != previous.Method:
		return http.ErrUseLastResponse // a POST that went on as a GET would seem to have worked
	}
	code := next.Response.StatusCode
	moved := code == http.StatusMovedPermanently || code == http.StatusTemporaryRedirect || code == http.StatusPermanentRedirect
	sameAPI := next.URL.Scheme == previous.URL.Scheme && next.URL.Host == previous.URL.Host
	if !moved || !sameAPI || previous.Header.Get("Authorization") == "" {
		next.Header.Del("Authorization")
	}
	return nil
}

// Usage returns the counts so far.
func (c *Client) Usage() Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usage
}

// A request is for a path below the repository's /actions/.
type request struct {
	method, path string
	etag         string
	download     bool
	// read takes an answer of 2xx or 304. It is called again if the answer is cut short.
	read func(*http.Response) error
}

// do sends a request. It retries a GET after a brief outage or rate limit.
func (c *Client) do(ctx context.Context, r request) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.send(ctx, r)
	for _, pause := range retryPauses {
		if limit, ok := errors.AsType[*LimitError](err); ok {
			pause = limit.Until.Sub(c.now())
		}
		if r.method != http.MethodGet || !IsTemporary(err) || pause > maxLimitWait || errors.Is(err, context.DeadlineExceeded) {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
			err = c.send(ctx, r)
		}
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (c *Client) send(ctx context.Context, r request) error {
	if c.limited != nil && c.now().Before(c.limited.Until) {
		return c.limited
	}
	timeout := responseTimeout
	if r.download {
		timeout = downloadTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	outgoing, err := c.newHTTPRequest(ctx, r)
	if err != nil {
		return err
	}
	response, err := c.http.Do(outgoing)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return &networkError{withURL.Err} // the address of a download is signed, and so a secret
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !r.download {
		c.countUsage(response)
	}
	if response.StatusCode >= http.StatusMultipleChoices && response.StatusCode != http.StatusNotModified {
		return c.errorFromResponse(response)
	}
	if r.read == nil {
		return nil
	}
	response.Body = networkBody{response.Body}
	return r.read(response)
}

func (c *Client) newHTTPRequest(ctx context.Context, r request) (*http.Request, error) {
	if c.endpoint.URL == "" {
		endpoint, err := c.findEndpoint()
		if err != nil {
			return nil, err
		}
		c.endpoint = endpoint
	}
	target := fmt.Sprintf("%s/repos/%s/%s/actions/%s", c.endpoint.URL, c.address.Owner, c.address.Repo, r.path)
	outgoing, err := http.NewRequestWithContext(ctx, r.method, target, nil)
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Accept", "application/vnd.github+json")
	outgoing.Header.Set("X-GitHub-Api-Version", apiVersion)
	outgoing.Header.Set("User-Agent", "sweeptui")
	if c.endpoint.Token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.endpoint.Token)
	}
	if r.etag != "" {
		outgoing.Header.Set("If-None-Match", r.etag)
	}
	return outgoing, nil
}

func (c *Client) countUsage(response *http.Response) {
	c.usage.Requests++
	free := response.StatusCode == http.StatusNotModified && c.endpoint.Token != "" // GitHub does not charge an authorized 304
	if !free {
		c.usage.Charged++
	}
	if limit, err := strconv.Atoi(response.Header.Get("X-RateLimit-Limit")); err == nil && limit > 0 {
		c.usage.Limit = limit
	}
}

// A networkBody marks read errors as networkErrors, so that a broken connection is retried and a full disk is not.
type networkBody struct{ io.ReadCloser }

func (b networkBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &networkError{err}
	}
	return n, err
}
