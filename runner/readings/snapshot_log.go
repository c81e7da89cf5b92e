package readings

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// A snapshotLog gathers the readings of a job as they come. A snapshot is the values read from one
// server, worker or node at one moment, and a series is a list of those in order of time.
// It timestamps them itself, since the clocks of nodes may differ.
type snapshotLog struct {
	epoch time.Time

	mu      sync.Mutex
	server  series
	workers map[int]series
	nodes   map[string]series
}

// jobSeries holds every time series of a job. A worker is one of the server's processes.
type jobSeries struct {
	server  series   // the gauges of all workers together
	workers []series // one for each of the server's workers that has a metrics page
	nodes   []series // one for the GPUs of each node that has reported

	lacksNodes bool // some node has not reported, so GPU figures would be partial and are left out
}

func newSnapshotLog() *snapshotLog {
	return &snapshotLog{epoch: time.Now(), workers: map[int]series{}, nodes: map[string]series{}}
}

func (l *snapshotLog) timeOf(t time.Time) float64 { return t.Sub(l.epoch).Seconds() }

func (l *snapshotLog) now() float64 { return l.timeOf(time.Now()) }

func (l *snapshotLog) addServer(v values) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.server = append(l.server, snapshot{at: l.now(), values: v})
}

func (l *snapshotLog) addWorker(number int, v values) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.workers[number] = append(l.workers[number], snapshot{at: l.now(), values: v})
}

// addNode adds the readings of a node's GPUs. otherProgram names a program outside the job that uses one of them, if any.
func (l *snapshotLog) addNode(name string, v values, otherProgram string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.nodes[name] = append(l.nodes[name], snapshot{at: l.now(), values: v, otherProgram: otherProgram})
}

// dropOld drops the snapshots that the next trial does not need. It keeps each node's last few seconds, to interpolate power at the trial's start.
func (l *snapshotLog) dropOld() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.server = nil
	clear(l.workers)
	for name, s := range l.nodes {
		l.nodes[name] = slices.Clone(s[s.firstAt(l.now()-maxPowerGap):])
	}
}

// forgetNodes makes every node count as not having reported, for when the processes that read their GPUs are started again.
func (l *snapshotLog) forgetNodes() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.nodes)
}

// series returns every series so far. Later snapshots do not change the result.
func (l *snapshotLog) series() jobSeries {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := jobSeries{server: l.server}
	for _, number := range slices.Sorted(maps.Keys(l.workers)) {
		all.workers = append(all.workers, l.workers[number])
	}
	for _, name := range slices.Sorted(maps.Keys(l.nodes)) {
		all.nodes = append(all.nodes, l.nodes[name])
	}
	return all
}
