package readings

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// A sampleLog gathers samples as they come. It timestamps them itself, since the clocks of nodes may differ.
type sampleLog struct {
	epoch time.Time

	mu      sync.Mutex
	server  series
	workers map[int]series
	nodes   map[string]series
}

// sources are all the series of a job.
type sources struct {
	server  series   // the gauges of all workers together
	workers []series // one for each of the server's workers that has a metrics page
	nodes   []series // one for the GPUs of each node that has reported

	lacksNodes bool // some node has not reported, so GPU figures would be partial and are left out
}

func newSampleLog() *sampleLog {
	return &sampleLog{epoch: time.Now(), workers: map[int]series{}, nodes: map[string]series{}}
}

func (l *sampleLog) timeOf(t time.Time) float64 { return t.Sub(l.epoch).Seconds() }

func (l *sampleLog) now() float64 { return l.timeOf(time.Now()) }

func (l *sampleLog) addServer(v values) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.server = append(l.server, sample{at: l.now(), values: v})
}

func (l *sampleLog) addWorker(number int, v values) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.workers[number] = append(l.workers[number], sample{at: l.now(), values: v})
}

func (l *sampleLog) addNode(name string, v values, otherProgram string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.nodes[name] = append(l.nodes[name], sample{at: l.now(), values: v, otherProgram: otherProgram})
}

// forget drops what the next trial does not need.
func (l *sampleLog) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.server = nil
	clear(l.workers)
	for name, s := range l.nodes {
		l.nodes[name] = slices.Clone(s[s.firstAt(l.now()-maxPowerGap):])
	}
}

func (l *sampleLog) forgetNodes() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.nodes)
}

// sources returns the series so far. Later samples do not change them.
func (l *sampleLog) sources() sources {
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
