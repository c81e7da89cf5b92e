package load

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const resetTimeout = time.Minute

// Reset empties the server's prefix cache. A busy server refuses, so it is asked again for up to a minute.
func (c *Client) Reset(ctx context.Context, path string) error {
	return c.reset(ctx, path, resetTimeout)
}

func (c *Client) reset(ctx context.Context, path string, retryFor time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	giveUp := time.Now().Add(retryFor)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		status, body, err := c.fetch(ctx, http.MethodPost, path, resetTimeout)
		if err == nil && declined(body) {
			err = fmt.Errorf("the server answered %s", body)
		}
		if err == nil {
			c.files.forgetUsedPrompts() // prompts from files may now be sent again without hitting the cache
			return nil
		}
		if status == http.StatusNotFound && strings.Contains(path, "reset_prefix_cache") {
			return fmt.Errorf("the cache was not reset: %w; vLLM has this path only with VLLM_SERVER_DEV_MODE=1 in env", c.safeError(err))
		}
		if resetImpossible(status) || time.Now().After(giveUp) || !sleep(ctx, pause) {
			return cmp.Or(ctx.Err(), fmt.Errorf("the cache was not reset: %w", c.safeError(err)))
		}
	}
}

// resetImpossible reports whether a status means a wrong path or API key, so that retrying is useless. 400 does not: a busy server may answer it.
func resetImpossible(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed:
		return true
	}
	return false
}

// declined reports whether the body of a 200 says that the reset did not happen.
func declined(body []byte) bool {
	if !gjson.ValidBytes(body) {
		text := strings.ToLower(string(body))
		return strings.Contains(text, "failed") || strings.HasPrefix(text, "error")
	}
	answer := gjson.ParseBytes(body)
	failure := answer.Get("error")
	status := strings.ToLower(answer.Get("status").String())

	saysFalse := answer.Type == gjson.False || answer.Get("success").Type == gjson.False || answer.Get("ok").Type == gjson.False
	hasError := failure.Type != gjson.False && failure.String() != ""
	badStatus := status == "error" || strings.HasPrefix(status, "fail")
	workersFailed := answer.Get("failed_workers.#").Int() > 0 // as NVIDIA Dynamo answers; # is gjson's length of an array
	return saysFalse || hasError || badStatus || workersFailed
}
