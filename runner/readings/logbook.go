package readings

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// A logbook gathers samples as they come. It stamps them itself, since the clocks of nodes may differ.
type logbook struct {
	epoch time.Time

	mu      sync.Mutex
	server  series
	workers map[int]series
	nodes   map[string]series
}

// sources are all the series of a job.
type sources struct {
	server  series   // the gauges of all workers together
	workers []series // those that have a page
	nodes   []series // the GPUs of each that has reported

	lacksNodes bool // some have not, so the GPUs have no figures
}

func newLogbook() *logbook {
	return &logbook{epoch: time.Now(), workers: map[int]series{}, nodes: map[string]series{}}
}

func (l *logbook) timeOf(t time.Time) float64 { return t.Sub(l.epoch).Seconds() }

func (l *logbook) now() float64 { return l.timeOf(time.Now()) }

func (l *logbook) addServer(v values) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.server = append(l.server, sample{at: l.now(), values: v})
}

func (l *logbook) addWorker(number int, v values) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.workers[number] = append(l.workers[number], sample{at: l.now(), values: v})
}

func (l *logbook) addNode(name string, v values, otherProgram string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.nodes[name] = append(l.nodes[name], sample{at: l.now(), values: v, otherProgram: otherProgram})
}

// forget drops what the next trial does not need.
func (l *logbook) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.server = nil
	clear(l.workers)
	for name, s := range l.nodes {
		l.nodes[name] = slices.Clone(s[s.firstAt(l.now()-maxPowerGap):])
	}
}

func (l *logbook) forgetNodes() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.nodes)
}

// sources returns the series so far. Later samples do not change them.
func (l *logbook) sources() sources {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := sources{server: l.server}
	for _, number := range slices.Sorted(maps.Keys(l.workers)) {
		all.workers = append(all.workers, l.workers[number])
	}
	for _, name := range slices.Sorted(maps.Keys(l.nodes)) {
		all.nodes = append(all.nodes, l.nodes[name])
	}
	return all
}
