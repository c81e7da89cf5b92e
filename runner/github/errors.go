package github

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sweeptui/model/display"
)

// A StatusError is an answer that refuses a request.
type StatusError struct {
	Code    int
	Message string // GitHub's own
	advice  string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("GitHub answered %d: %s", e.Code, e.Message)
	if e.advice != "" {
		text += "; " + e.advice
	}
	return text
}

// A LimitError says that GitHub wants no request before a time.
type LimitError struct {
	Until     time.Time
	anonymous bool
}

func (e *LimitError) Error() string {
	text := "GitHub's rate limit is reached until " + e.Until.Local().Format(time.TimeOnly)
	if e.anonymous {
		text += "; a token has a higher one: " + howToLogIn
	}
	return text
}

// A networkError says that no whole answer came.
type networkError struct{ cause error }

func (e *networkError) Error() string { return "GitHub cannot be reached: " + e.cause.Error() }
func (e *networkError) Unwrap() error { return e.cause }

// ErrTooLarge is the error of a download that passes its limit.
var ErrTooLarge = errors.New("over the limit of size")

// IsTemporary reports whether the same request may succeed later.
func IsTemporary(err error) bool {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code >= http.StatusInternalServerError
	}
	_, limited := errors.AsType[*LimitError](err)
	_, unreachable := errors.AsType[*networkError](err)
	return limited || unreachable
}

// HasStatus reports whether GitHub refused a request with this code.
func HasStatus(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}

const howToLogIn = "run `gh auth login` or set GH_TOKEN"

// errorFromResponse turns a response with an error status into an error. If that is a rate limit, the client remembers it.
func (c *Client) errorFromResponse(response *http.Response) error {
	var body struct {
		Message string `json:"message"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body) != nil || body.Message == "" {
		body.Message = http.StatusText(response.StatusCode)
	}
	if wait, limited := c.rateLimitWait(response, body.Message); limited {
		c.limited = &LimitError{Until: c.now().Add(wait), anonymous: c.endpoint.Token == ""}
		return c.limited
	}
	if token := c.endpoint.Token; token != "" {
		body.Message = strings.ReplaceAll(body.Message, token, "***") // a proxy may quote the request
	}
	return &StatusError{
		Code:    response.StatusCode,
		Message: fmt.Sprintf("%.200s", display.Printable(body.Message)),
		advice:  c.advice(response.StatusCode),
	}
}

func (c *Client) advice(code int) string {
	mayNeedToken := code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusNotFound
	switch {
	case mayNeedToken && c.endpoint.Token == "":
		return "there is no token, so " + howToLogIn
	case code == http.StatusUnauthorized:
		return "the token is wrong or has expired, so " + howToLogIn
	}
	return ""
}

// rateLimitWait reports whether a response is a rate limit, and how long to wait, by the rules of GitHub's best practices.
func (c *Client) rateLimitWait(response *http.Response, message string) (wait time.Duration, limited bool) {
	const longest = 3600 // seconds; no limit lasts longer
	header := response.Header
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Duration(min(max(seconds, 1), longest)) * time.Second, true
	}
	if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		return 0, false
	}
	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		serverNow, err := http.ParseTime(header.Get("Date")) // our own clock may be off
		if err != nil {
			serverNow = c.now()
		}
		return time.Duration(min(max(reset-serverNow.Unix(), 0), longest)+1) * time.Second, true
	}
	return time.Minute, response.StatusCode == http.StatusTooManyRequests || strings.Contains(strings.ToLower(message), "rate limit")
}
