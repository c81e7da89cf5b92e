package github

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"sweeptui/runner/testenv"
)

// clientOf returns a client for run 1 of the repository o/r, whose API is the handler serve.
func clientOf(t *testing.T, now func() time.Time, serve http.HandlerFunc) *Client {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	find := func() (Endpoint, error) { return Endpoint{server.URL, "the-token"}, nil }
	return NewClient(Address{Host: publicHost, Owner: "o", Repo: "r", Run: 1}, find, now)
}

// The files run.json, jobs.json and artifacts.json are saved responses of GitHub's API, from which the expected values come.
// A value without an ETag makes a request unconditional.
func TestRecordedAnswersAreRead(t *testing.T) {
	dir := testenv.Shared(t, "data", "github")
	c := clientOf(t, time.Now, func(w http.ResponseWriter, r *http.Request) {
		name := strings.Replace(path.Base(r.URL.Path), "1", "run", 1) // the path of the run itself ends in its id
		http.ServeFile(w, r, dir+"/"+name+".json")
	})
	run, _, err := c.Run(t.Context(), WithETag[Run]{})
	if got := run.Value; err != nil || got.Number != 16 || got.Conclusion != Cancelled || !strings.HasPrefix(got.Commit, "f6a5c19") || got.Created.Year() != 2021 {
		t.Errorf("run: %+v, %v", got, err)
	}
	pages, _, err := c.Jobs(t.Context(), nil)
	if err != nil || len(pages[0].Value.Jobs) != 2 || len(pages[0].Value.Jobs[0].Steps) == 0 || pages[0].Value.Jobs[0].Ended.IsZero() {
		t.Errorf("jobs: %+v, %v", pages, err)
	}
	list, _, err := c.Artifacts(t.Context(), WithETag[ArtifactList]{})
	if got := list.Value.Artifacts; err != nil || len(got) != 2 || got[0].Name != "artifact2" || got[0].Size != 152 {
		t.Errorf("artifacts: %+v, %v", got, err)
	}
}

func TestTheTokenFollowsAMovedRepositoryButNoDownload(t *testing.T) {
	tokens := make(chan string, 4)
	c := clientOf(t, time.Now, func(w http.ResponseWriter, r *http.Request) {
		tokens <- r.Header.Get("Authorization")
		switch r.URL.Path {
		case "/repositories/7/zip":
			http.Redirect(w, r, "/store", http.StatusFound) // on the API's own host, where Go would send the token on
		case "/store":
			http.Redirect(w, r, "/store2", http.StatusTemporaryRedirect)
		case "/store2":
			fmt.Fprint(w, "eleven byte")
		default:
			http.Redirect(w, r, "/repositories/7/zip", http.StatusMovedPermanently)
		}
	})
	err := c.DownloadArtifact(t.Context(), 1, 10, func(r io.Reader) error {
		_, err := io.ReadAll(r)
		return err
	})
	if !errors.Is(err, ErrTooLarge) {
		t.Errorf("11 bytes passed a limit of 10: %v", err)
	}
	// The first two requests are to the API, and the last two to the storage that holds the download.
	for i, want := range []string{"Bearer the-token", "Bearer the-token", "", ""} {
		if got := <-tokens; got != want {
			t.Errorf("request %d had %q, want %q", i+1, got, want)
		}
	}
	if err := c.Cancel(t.Context()); err == nil {
		t.Error("a cancel that was redirected to a GET counts as done")
	}
}

func TestARateLimitIsObeyed(t *testing.T) {
	start := time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)
	serverTime := start.Add(3 * time.Hour) // our clock is wrong
	for _, c := range []struct {
		code    int
		headers map[string]string
		message string
		want    time.Duration // how long the client must send nothing; 0 if the answer is no rate limit
	}{
		{403, map[string]string{"Retry-After": "90"}, "slow down", 90 * time.Second},
		{403, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": fmt.Sprint(serverTime.Unix() + 600)}, "no", 601 * time.Second}, // until a second after the reset
		{403, nil, "You have exceeded a secondary rate limit", time.Minute},
		{429, nil, "", time.Minute},
		{403, map[string]string{"X-RateLimit-Remaining": "12"}, "Resource not accessible with the-token", 0},
	} {
		now := start
		client := clientOf(t, func() time.Time { return now }, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", serverTime.Format(http.TimeFormat))
			for name, value := range c.headers {
				w.Header().Set(name, value)
			}
			w.WriteHeader(c.code)
			fmt.Fprintf(w, `{"message": %q}`, c.message)
		})
		// requestsAt calls the client this long after the start, and returns how many requests it has sent in all.
		requestsAt := func(after time.Duration) int {
			now = start.Add(after)
			_, _, err := client.Run(t.Context(), WithETag[Run]{})
			if err == nil || IsTemporary(err) != (c.want > 0) || strings.Contains(err.Error(), "the-token") {
				t.Errorf("%+v: the error is %v", c, err)
			}
			return client.Usage().Requests
		}
		requestsAt(0)
		// A call within maxLimitWait of the limit's end would sleep and then send, so the early call is made before that.
		if c.want > 0 && requestsAt(c.want-maxLimitWait-time.Second) != 1 || requestsAt(c.want) != 2 {
			t.Errorf("%+v: the client was not silent for just that long", c)
		}
	}
}
