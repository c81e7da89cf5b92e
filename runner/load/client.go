// Package load is the built-in client: it puts a load on an OpenAI-compatible server and records each request.
//
// Package workload says what to send, package stream sends one request and times its answer,
// and this package schedules the requests, and makes the control requests (readiness, reset) between trials.
package load

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/load/stream"
	"sweeptui/runner/load/workload"
)

// A Target is a server to send load to.
type Target struct {
	URL    string // with or without a scheme, /v1 or the path of an endpoint
	APIKey string
	Own    bool   // we started it, so it is never reached through a proxy
	Salt   string // if set, it is mixed into every prompt, so that a server which earlier jobs have used cannot hit its prefix cache

	HangTimeout time.Duration // how long the server may be silent under load; with 0, the limit grows with its slowest reply
}

// A Client sends load to one server, from that server's launch to its stop. It remembers which prompts the server has seen.
type Client struct {
	target        Target
	base          *url.URL // where pages such as /health are
	apiPaths      []string // where the API may be; the first is in use
	authorization string
	secrets       []string // to mask in the server's messages
	proxy         func(*http.Request) (*url.URL, error)
	http          *http.Client

	mu         sync.Mutex                   // one load at a time
	modelList  modelList                    // the answer of /v1/models
	promptForm promptForm                   // whether the server takes prompts as token ids
	calibrated map[string]workload.Alphabet // random words with their measured cost in tokens, by API, model, input length and extra fields
	seedUses   map[workload.Seed]int        // how often each seed has been used, so that a repeat gets new prompts
	lastWarmup warmupTiming                 // tells a trial how long its first replies may take
	files      *inputFiles                  // the traces and prompt files read so far
}

// New checks the target. It does not connect.
func New(t Target) (*Client, error) {
	base, apiPaths, err := parseBase(t.URL)
	if err != nil {
		return nil, err
	}
	c := &Client{
		target:     t,
		base:       base,
		apiPaths:   apiPaths,
		proxy:      http.ProxyFromEnvironment,
		calibrated: map[string]workload.Alphabet{},
		seedUses:   map[workload.Seed]int{},
		files:      newInputFiles(),
	}
	key := strings.TrimSpace(t.APIKey)
	switch {
	case strings.ContainsFunc(key, unicode.IsControl):
		return nil, errors.New("the API key holds a line break or another control character")
	case base.User != nil:
		password, _ := base.User.Password()
		c.authorization = stream.BasicAuthorization(base.User)
		c.secrets = []string{strings.TrimPrefix(c.authorization, "Basic "), password}
	case key != "":
		c.authorization = "Bearer " + key
		c.secrets = []string{key}
	}
	base.User = nil
	c.http = &http.Client{
		Transport:     &http.Transport{Proxy: c.proxyFor, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

// proxyFor follows HTTP_PROXY and the like, except for our own server and for addresses such as 0.0.0.0, which mean this machine.
func (c *Client) proxyFor(r *http.Request) (*url.URL, error) {
	if c.target.Own || net.ParseIP(r.URL.Hostname()).IsUnspecified() {
		return nil, nil
	}
	return c.proxy(r)
}

// resolve turns a path on the server, or a whole URL, into a URL.
func (c *Client) resolve(pathOrURL string) (*url.URL, error) {
	given, err := url.Parse(pathOrURL)
	if err != nil || given.Host != "" {
		return given, err
	}
	u := *c.base
	u.Path += "/" + strings.TrimPrefix(given.Path, "/")
	u.RawQuery = strings.Trim(u.RawQuery+"&"+given.RawQuery, "&")
	return &u, nil
}

func (c *Client) endpoint(api model.API) (stream.Endpoint, error) {
	path := "/completions"
	if api == model.Chat {
		path = "/chat/completions"
	}
	u := c.apiURL(path)
	proxy, err := c.proxyFor(&http.Request{URL: u})
	return stream.Endpoint{URL: u, Proxy: proxy, Authorization: c.authorization}, err
}

// A Refused is an error from a running server that a retry would not cure.
type Refused struct {
	Status  int // 200 if the server answered, but in a way that cannot be measured
	Message string
}

func (e *Refused) Error() string {
	if e.Status == http.StatusOK {
		return e.Message
	}
	return (&stream.StatusError{Status: e.Status, Message: e.Message}).Error()
}

// safeError turns a failure into an error that is safe to show and to save. It returns a *Refused if a retry would not help.
func (c *Client) safeError(err error) error {
	status, answered := errors.AsType[*stream.StatusError](err)
	_, refused := errors.AsType[*Refused](err)
	switch {
	case err == nil || refused:
		return err
	case errors.Is(err, stream.ErrNoTokens) || errors.Is(err, ErrNoAnswer) || errors.Is(err, syscall.ECONNREFUSED):
		return err
	case answered && isPermanent(status.Status):
		return &Refused{status.Status, c.sanitize(status.Message)}
	case errors.Is(err, stream.ErrNoUsage) || errors.Is(err, stream.ErrNotStream):
		return &Refused{http.StatusOK, c.sanitize(err.Error())}
	}
	return errors.New(c.sanitize(err.Error()))
}

// isPermanent reports whether the same request would get this status again.
func isPermanent(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	}
	return status >= 300 && status < 500
}

// sanitize makes a server's message one short line, and masks the API key, which some servers repeat.
func (c *Client) sanitize(text string) string {
	for _, secret := range c.secrets {
		if len(secret) > 3 { // a shorter secret is a placeholder, and masking it would garble the text
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return display.Printable(fmt.Sprintf("%.400s", text))
}
