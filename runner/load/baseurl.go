package load

import (
	"errors"
	"net/url"
	"strings"

	"sweeptui/model/lazy"
)

var (
	endpointSuffix = lazy.Regexp(`/((chat/)?completions|models)$`)
	versionSegment = lazy.Regexp(`/v\d[^/]*(/|$)`)
)

// parseBase reads a server's URL as a user has typed it. base is the root for pages such as /health.
// apiPaths are the one or two paths, such as /v1, under which the OpenAI API may be, the likelier first.
func parseBase(typed string) (base *url.URL, apiPaths []string, err error) {
	typed = strings.TrimSpace(typed)
	if !strings.Contains(typed, "://") {
		typed = "http://" + typed
	}
	base, err = url.Parse(typed)
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, nil, errors.New("the server's URL must look like http://HOST:PORT or https://HOST")
	}
	given := strings.TrimRight(base.Path, "/")
	path := endpointSuffix().ReplaceAllString(given, "")
	base.Path = strings.TrimSuffix(path, "/v1")
	base.RawPath = ""
	base.Fragment = ""
	base.RawQuery = strings.ReplaceAll(base.RawQuery, " ", "%20")
	withV1 := base.Path + "/v1"
	endedInEndpoint := path != given && path != ""
	switch {
	case given == "" || path == withV1:
		return base, []string{withV1}, nil
	case versionSegment().MatchString(path) || endedInEndpoint: // the typed path is then probably the API's
		return base, []string{path, withV1}, nil
	default:
		return base, []string{withV1, path}, nil
	}
}

// apiURL returns the URL of a part of the API, such as /models.
func (c *Client) apiURL(part string) *url.URL {
	u := *c.base
	u.Path = c.apiPaths[0] + part
	return &u
}
