package load

import (
	"context"
	"errors"
	"net/http"
)

// Page fetches one of the server's pages, such as /metrics, with the API key. An error of type *[Refused] means that there is no such page.
func (c *Client) Page(ctx context.Context, pathOrURL string) ([]byte, error) {
	status, body, err := c.fetch(ctx, http.MethodGet, pathOrURL, fetchTimeout)
	switch {
	case status == http.StatusNotImplemented:
		return nil, &Refused{Status: status}
	case err != nil:
		return nil, c.safeError(err)
	case len(body) == maxDocument:
		return nil, errors.New("the page is over 8 MB")
	}
	return body, nil
}
