package readings

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/url"
	"slices"
	"sync"
	"time"

	"sweeptui/runner/load"
)

// usualPaths are where engines serve their Prometheus page. Some redirect to the form with a trailing slash, and we follow no redirects.
var usualPaths = []string{"/metrics", "/prometheus/metrics", "/metrics/", "/prometheus/metrics/"}

// A Page lists the paths or URLs at which one worker's Prometheus page may be.
type Page []string

// UsualPages returns where to look for Prometheus pages: on the server, and on every other host and port among the
// readiness URLs in ready, each of which is taken to be a worker. selfHosts are the names of the server's own host.
func UsualPages(serverURL string, ready, selfHosts []string) []Page {
	pages := []Page{usualPaths}
	address := func(u *url.URL) string {
		if slices.Contains(selfHosts, u.Hostname()) {
			return ":" + u.Port()
		}
		return u.Host
	}
	seen := map[string]bool{}
	if server, err := url.Parse(serverURL); err == nil {
		seen[address(server)] = true
	}
	for _, text := range ready {
		worker, err := url.Parse(text)
		if err != nil || worker.Host == "" || seen[address(worker)] {
			continue
		}
		seen[address(worker)] = true
		var page Page
		for _, path := range usualPaths {
			page = append(page, worker.Scheme+"://"+worker.Host+path)
		}
		pages = append(pages, page)
	}
	return pages
}

const (
	// The first seconds are scraped more often, so that a short trial gets enough readings.
	quickInterval  = 250 * time.Millisecond
	quickFor       = 10 * time.Second
	pageInterval   = time.Second
	noPageInterval = 10 * time.Second // while no page has been found
	// pageBytesPerSecond spaces out the scrapes of huge pages.
	pageBytesPerSecond = 2 << 20
	// scrapeTimeout is how long a trial waits for the scrape before it, and for the scrape after it.
	scrapeTimeout = 3 * time.Second
)

// A poller scrapes all of a server's Prometheus pages in parallel.
type poller struct {
	fetch func(ctx context.Context, pathOrURL string) ([]byte, error)
	note  func(format string, args ...any) // writes a line to the attempt's log
	log   *snapshotLog                     // gathers each scrape's values, with their time

	lock    chan struct{} // held during a scrape, and guards workers
	workers []*worker
}

// A worker is one of the server's processes, which may have a Prometheus page.
type worker struct {
	number     int
	candidates Page // the paths or URLs not ruled out yet; once the page is found, only its own
	found      bool
	failed     bool // the last scrape failed
	size       int  // of the last page, in bytes
}

func newPoller(o Options, log *snapshotLog) *poller {
	p := &poller{fetch: o.Fetch, note: o.Note, log: log, lock: make(chan struct{}, 1)}
	for i, page := range o.Pages {
		p.workers = append(p.workers, &worker{number: i, candidates: page})
	}
	return p
}

// run scrapes until ctx ends. The intervals are jittered by ±20%, so as not to fall into step with the load.
func (p *poller) run(ctx context.Context) {
	began := time.Now()
	var least time.Duration
	for {
		pause := pageInterval
		if time.Since(began) < quickFor {
			pause = quickInterval
		}
		pause = max(pause, least)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause*4/5 + rand.N(pause*2/5)):
		}
		select {
		case <-ctx.Done():
			return
		case p.lock <- struct{}{}:
		}
		p.scrape(ctx)
		least = p.minPause()
		<-p.lock
	}
}

// minPause is the shortest time between scrapes. It is longer for huge pages, and while no page has been found.
func (p *poller) minPause() (pause time.Duration) {
	for _, w := range p.workers {
		pause += time.Duration(w.size) * time.Second / pageBytesPerSecond
	}
	if !slices.ContainsFunc(p.workers, func(w *worker) bool { return w.found }) {
		return max(pause, noPageInterval)
	}
	return pause
}

// scrapeNow scrapes while a trial waits. To keep that wait short, it does nothing if any page failed last time.
func (p *poller) scrapeNow(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	select {
	case <-ctx.Done():
		return
	case p.lock <- struct{}{}:
	}
	if !slices.ContainsFunc(p.workers, func(w *worker) bool { return w.failed }) {
		p.scrape(ctx)
	}
	<-p.lock
}

// scrape adds every worker's values to p.log. If no page has failed, it also adds the total for the whole server.
func (p *poller) scrape(ctx context.Context) {
	read := make([]values, len(p.workers))
	var scraping sync.WaitGroup
	for i, w := range p.workers {
		scraping.Go(func() { read[i] = p.read(ctx, w) })
	}
	scraping.Wait()

	total := noValues()
	complete := true
	for i, w := range p.workers {
		if read[i].empty() {
			hasNoPage := len(w.candidates) == 0 // as opposed to a page that failed
			complete = complete && hasNoPage
			continue
		}
		// Counts of requests are summed. KV cache usage and the accepted length of speculative decoding take the highest.
		for _, q := range []quantity{running, waiting, kvUsage, specLength} {
			if q.takesMax() {
				total.keepMax(q, read[i][q])
			} else {
				total.add(q, read[i][q])
			}
		}
	}
	if complete && !total.empty() {
		p.log.addServer(total)
	}
}

var errNoFigures = errors.New("it has no figure that sweeptui knows")

// read scrapes one worker. It drops each candidate URL that turns out to have no usable page.
func (p *poller) read(ctx context.Context, w *worker) values {
	for len(w.candidates) > 0 {
		page, err := p.fetch(ctx, w.candidates[0])
		w.size = len(page)
		v := parsePage(page)
		if err == nil && v.empty() {
			err = errNoFigures
		}
		_, refused := errors.AsType[*load.Refused](err) // an answer that a retry would not change
		wrongURL := refused || errors.Is(err, errNoFigures)
		switch {
		case err == nil:
			w.candidates = w.candidates[:1]
			w.found = true
			w.failed = false
			p.log.addWorker(w.number, v)
			return v
		case errors.Is(ctx.Err(), context.Canceled):
			return noValues()
		case w.found || !wrongURL: // it may work next time, so the URL stays
			if !w.failed {
				p.note("readings: %s could not be read: %v", w.candidates[0], err)
			}
			w.failed = true
			return noValues()
		}
		p.note("readings: no page at %s: %v", w.candidates[0], err)
		w.candidates = w.candidates[1:]
	}
	w.failed = false
	return noValues()
}
