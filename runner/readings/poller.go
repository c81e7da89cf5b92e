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

// usualPaths are where engines have their page. With a slash is where a mounted page redirects to.
var usualPaths = []string{"/metrics", "/prometheus/metrics", "/metrics/", "/prometheus/metrics/"}

// A Page is one worker's Prometheus page, as the paths or URLs at which it may be.
type Page []string

// UsualPages returns where to look for the pages of a server, and of each worker that one of the ready URLs is on.
// selfHosts are the names of the server's own host.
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
	// A trial's start is sampled more often, since it may be all that a short one has.
	quickInterval  = 250 * time.Millisecond
	quickFor       = 10 * time.Second
	pageInterval   = time.Second
	searchInterval = 10 * time.Second // while no page has been found
	// pageBytesPerSecond spaces out the looks at huge pages.
	pageBytesPerSecond = 2 << 20
	// pagePatience is how long a trial waits for the look before it, and for that after it.
	pagePatience = 3 * time.Second
)

// A poller looks at all of a server's pages at once.
type poller struct {
	fetch func(ctx context.Context, pathOrURL string) ([]byte, error)
	note  func(format string, args ...any)
	log   *logbook

	turn    chan struct{} // held during a look, and guards the rest
	workers []*worker
}

// A worker is a process that may have a page.
type worker struct {
	number int
	places Page // those not ruled out yet; once the page is found, only that
	found  bool
	failed bool // the last look did
	size   int
}

func newPoller(o Options, log *logbook) *poller {
	p := &poller{fetch: o.Fetch, note: o.Note, log: log, turn: make(chan struct{}, 1)}
	for i, page := range o.Pages {
		p.workers = append(p.workers, &worker{number: i, places: page})
	}
	return p
}

// run looks at intervals until ctx ends. They vary, so as not to fall into step with the load.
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
		case p.turn <- struct{}{}:
		}
		p.look(ctx)
		least = p.leastPause()
		<-p.turn
	}
}

// leastPause spares a server whose pages are huge, or that has never given one.
func (p *poller) leastPause() (pause time.Duration) {
	for _, w := range p.workers {
		pause += time.Duration(w.size) * time.Second / pageBytesPerSecond
	}
	if !slices.ContainsFunc(p.workers, func(w *worker) bool { return w.found }) {
		return max(pause, searchInterval)
	}
	return pause
}

// lookNow takes a sample that a trial waits for, so it does not try pages that are failing.
func (p *poller) lookNow(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pagePatience)
	defer cancel()
	select {
	case <-ctx.Done():
		return
	case p.turn <- struct{}{}:
	}
	if !slices.ContainsFunc(p.workers, func(w *worker) bool { return w.failed }) {
		p.look(ctx)
	}
	<-p.turn
}

// look samples every worker, and the server as a whole if none fails.
func (p *poller) look(ctx context.Context) {
	read := make([]values, len(p.workers))
	var looking sync.WaitGroup
	for i, w := range p.workers {
		looking.Go(func() { read[i] = p.read(ctx, w) })
	}
	looking.Wait()

	total := noValues()
	complete := true
	for i, w := range p.workers {
		if read[i].empty() {
			complete = complete && len(w.places) == 0
			continue
		}
		for _, q := range []quantity{running, waiting, kvUsage, specLength} {
			if q.isLevel() {
				total.raise(q, read[i][q])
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

// read samples one worker. It gives up each place that turns out to have no page.
func (p *poller) read(ctx context.Context, w *worker) values {
	for len(w.places) > 0 {
		page, err := p.fetch(ctx, w.places[0])
		w.size = len(page)
		v := parsePage(page)
		if err == nil && v.empty() {
			err = errNoFigures
		}
		_, refused := errors.AsType[*load.Refused](err)
		switch {
		case err == nil:
			w.places = w.places[:1]
			w.found = true
			w.failed = false
			p.log.addWorker(w.number, v)
			return v
		case errors.Is(ctx.Err(), context.Canceled):
			return noValues()
		case w.found || !refused && !errors.Is(err, errNoFigures):
			if !w.failed {
				p.note("readings: %s could not be read: %v", w.places[0], err)
			}
			w.failed = true
			return noValues()
		}
		p.note("readings: no page at %s: %v", w.places[0], err)
		w.places = w.places[1:]
	}
	w.failed = false
	return noValues()
}
