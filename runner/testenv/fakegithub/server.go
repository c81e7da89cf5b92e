// Package fakegithub serves the part of GitHub's REST API that describes and steers workflow runs, on loopback.
//
// A test plays the runners: it queues, starts and ends jobs, and uploads their artifacts (run.go). The
// answers (answers.go) are checked against GitHub's OpenAPI description; see openapi_test.go.
package fakegithub

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// Token is the only token that the API accepts.
	Token = "ghp_thisTokenIsOnlyForTheFakeAPI"
	// Repository is the only repository that the API has.
	Repository = "example/InferenceX"
	// HourlyLimit is the rate limit that the API states.
	HourlyLimit = 5000
)

// A Server is the fake API, and the file store that it redirects downloads to.
type Server struct {
	URL string // for GITHUB_API_URL

	api, store *httptest.Server

	mu        sync.Mutex
	ahead     time.Duration // how far Advance has moved the API's clock
	stoppedAt time.Time     // if set, it is used in place of the real time
	lastID    int64
	runs      []*Run
	counts    Counts
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Counts say what the API has been asked.
type Counts struct {
	Requests  int
	Charged   int // the requests that count against the rate limit, apart from downloads
	Downloads int
	Posts     []string // the last path element of each POST, such as "cancel"
}

// Start serves until the test ends. The test fails if the token reaches the store.
func Start(t testing.TB) *Server {
	s := &Server{lastID: 70_000_000_000} // beyond 32 bits, as GitHub's ids are
	s.api = httptest.NewServer(s.locked(s.apiHandler()))
	s.store = httptest.NewServer(s.locked(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("the token followed the redirect to %s", r.URL)
		}
		s.serveStored(w, r)
	})))
	s.URL = s.api.URL
	t.Cleanup(s.Close)
	return s
}

// Close takes the API offline.
func (s *Server) Close() {
	s.api.Close()
	s.store.Close()
}

// Now is the API's clock.
func (s *Server) Now() time.Time {
	defer s.lock()()
	return s.now()
}

func (s *Server) now() time.Time { return cmp.Or(s.stoppedAt, time.Now()).Add(s.ahead).UTC() }

// StopClock freezes the API's clock, so that only Advance moves it.
func (s *Server) StopClock() {
	defer s.lock()()
	s.stoppedAt = time.Now().Truncate(time.Second)
}

// Advance moves the API's clock.
func (s *Server) Advance(by time.Duration) {
	defer s.lock()()
	s.ahead += by
}

// Counts returns the counts of requests so far.
func (s *Server) Counts() Counts {
	defer s.lock()()
	counts := s.counts
	counts.Posts = slices.Clone(counts.Posts)
	return counts
}

// Intercept shows each request to answer first. If answer returns true, it has replied in place of the API. Nil removes it.
func (s *Server) Intercept(answer func(http.ResponseWriter, *http.Request) bool) {
	defer s.lock()()
	s.intercept = answer
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) locked(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer s.lock()()
		handler.ServeHTTP(w, r)
	})
}

func (s *Server) newID() int64 {
	s.lastID++
	return s.lastID
}

func (s *Server) apiHandler() http.Handler {
	const base = " /repos/" + Repository + "/actions/"
	mux := http.NewServeMux()
	mux.HandleFunc("GET"+base+"runs/{id}", s.onRun(s.serveRun))
	mux.HandleFunc("GET"+base+"runs/{id}/attempts/{attempt}", s.onRun(s.serveRun))
	mux.HandleFunc("GET"+base+"runs/{id}/jobs", s.onRun(s.serveJobs))
	mux.HandleFunc("GET"+base+"runs/{id}/artifacts", s.onRun(s.serveArtifacts))
	mux.HandleFunc("POST"+base+"runs/{id}/cancel", s.onRun(serveCancel))
	mux.HandleFunc("POST"+base+"runs/{id}/rerun-failed-jobs", s.onRun(serveRerunFailed))
	mux.HandleFunc("POST"+base+"jobs/{id}/rerun", s.serveRerunJob)
	mux.HandleFunc("GET"+base+"jobs/{id}/logs", s.serveLog)
	mux.HandleFunc("GET"+base+"artifacts/{id}/zip", s.serveZip)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { Refuse(w, http.StatusNotFound, "Not Found") })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.counts.Requests++
		if r.Method == http.MethodPost {
			s.counts.Posts = append(s.counts.Posts, r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:])
		}
		w.Header().Set("Date", s.now().Format(http.TimeFormat))
		w.Header().Set("X-RateLimit-Limit", strconv.Itoa(HourlyLimit))
		switch {
		case s.intercept != nil && s.intercept(w, r):
		case r.Header.Get("Authorization") != "Bearer "+Token:
			Refuse(w, http.StatusUnauthorized, "Bad credentials")
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// Refuse writes an error as GitHub does.
func Refuse(w http.ResponseWriter, code int, message string) {
	send(w, code, object{"message": message, "documentation_url": "https://docs.github.com/rest", "status": strconv.Itoa(code)})
}

func send(w http.ResponseWriter, code int, body object) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

// sendTagged sends a body with an ETag. If the client has that body already, it answers 304, which the rate limit does not count.
func (s *Server) sendTagged(w http.ResponseWriter, r *http.Request, body object) {
	data, _ := json.Marshal(body) // it holds nothing that JSON refuses
	etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(data))
	w.Header().Set("ETag", etag)
	w.Header().Set("Cache-Control", "private, max-age=60, s-maxage=60")
	if r.Header.Get("If-None-Match") == etag {
		w.Header().Del("Link")
		w.WriteHeader(http.StatusNotModified)
		return
	}
	s.counts.Charged++
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	_, _ = w.Write(data) // the client may have gone
}

// pageOf returns the items that a request asks for, and links to the other pages. The default and largest sizes are GitHub's.
func pageOf[T any](w http.ResponseWriter, r *http.Request, items []T) []T {
	query := r.URL.Query()
	size, err := strconv.Atoi(query.Get("per_page"))
	if err != nil {
		size = 30
	}
	size = min(size, 100)
	page, err := strconv.Atoi(query.Get("page"))
	if err != nil {
		page = 1
	}
	link := func(page int, rel string) string {
		query.Set("page", strconv.Itoa(page))
		return fmt.Sprintf(`<http://%s%s?%s>; rel="%s"`, r.Host, r.URL.Path, query.Encode(), rel)
	}
	var links []string
	if page > 1 {
		links = append(links, link(page-1, "prev"), link(1, "first"))
	}
	if last := (len(items) + size - 1) / size; page < last {
		links = append(links, link(page+1, "next"), link(last, "last"))
	}
	if len(links) > 0 {
		w.Header().Set("Link", strings.Join(links, ", "))
	}
	return items[min((page-1)*size, len(items)):min(page*size, len(items))]
}
