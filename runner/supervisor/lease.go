package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"sweeptui/results/store"
	"sweeptui/runner/proc"
)

const (
	heartbeat = 2 * time.Second
	// A heartbeat can take a minute to be seen from another host.
	leaseTimeout = 90 * time.Second
	// abandonedAfter is how long a run may go without a supervisor before its queued jobs are skipped, not submitted.
	abandonedAfter = 48 * time.Hour
)

// CurrentLease returns the newest lease of a run, and whether its holder is alive. A lease is the file by which one supervisor
// holds the run, and which it renews with heartbeats.
func CurrentLease(run *store.Run) (lease store.Lease, alive bool, err error) {
	lease, err = run.Lease()
	if err != nil || lease.Number == 0 || lease.Released { // 0: the run has never had a lease
		return lease, false, err
	}
	holder, here := processOf(lease)
	if here && !holder.Alive() {
		return lease, false, nil
	}
	if time.Since(lease.Beat).Abs() < 5*heartbeat {
		return lease, true, nil
	}
	// The heartbeat's time comes from the file server's clock, which may be far from ours.
	now := time.Now()
	if run.ReadOnly() == "" { // reading that clock takes a write to the run
		now, err = run.Now()
		if err != nil {
			return lease, false, err
		}
	}
	return lease, now.Sub(lease.Beat) < shortenedInTests(leaseTimeout), nil
}

// processOf returns the process that holds a lease, and whether that process is on this host.
func processOf(lease store.Lease) (holder proc.ID, here bool) {
	host, _ := os.Hostname() // a host without a name holds no lease
	return proc.ID{PID: lease.PID, Started: lease.Started}, host == lease.Host
}

// A heldLease is a lease that this process has taken, and keeps alive.
type heldLease struct {
	store.Lease
	run          *store.Run
	journal      *store.Journal
	afterLongGap bool // the run had been without a supervisor for abandonedAfter, or never had one

	superseded atomic.Bool // another supervisor has taken over
	vanished   atomic.Bool // the lease's file is gone
	closed     chan struct{}
}

// takeLease makes this process the run's supervisor. It returns nil if the run already has one.
func takeLease(run *store.Run) (*heldLease, error) {
	last, alive, err := CurrentLease(run)
	if alive || err != nil {
		return nil, err
	}
	lease, err := leaseAfter(last)
	if err != nil {
		return nil, err
	}
	journal, err := run.TakeLease(lease)
	if errors.Is(err, fs.ErrExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	held := &heldLease{
		Lease:        lease,
		run:          run,
		journal:      journal,
		afterLongGap: last.Number == 0 || time.Since(last.Beat) > abandonedAfter,
		closed:       make(chan struct{}),
	}
	go held.keepAlive()
	return held, nil
}

// leaseAfter returns a lease for this process, numbered one higher than last. The highest number is the one that counts.
func leaseAfter(last store.Lease) (store.Lease, error) {
	host, hostErr := os.Hostname()
	self, err := proc.Find(os.Getpid())
	return store.Lease{Number: last.Number + 1, Host: host, PID: self.PID, Started: self.Started}, errors.Join(hostErr, err)
}

// keepAlive renews the lease in the background, so that a slow executor cannot make it expire.
func (h *heldLease) keepAlive() {
	ticks := time.Tick(heartbeat)
	for {
		select {
		case <-h.closed:
			return
		case <-ticks:
		}
		if errors.Is(h.run.Heartbeat(h.Lease), fs.ErrNotExist) {
			h.vanished.Store(true)
			return
		}
		if newest, err := h.run.Lease(); err == nil && newest.Number > h.Number {
			h.superseded.Store(true)
			return
		}
	}
}

// runIsGone reports whether the run has been deleted or moved.
func (h *heldLease) runIsGone() bool { return h.vanished.Load() || h.run.Gone() }

func (h *heldLease) close() {
	close(h.closed)
	h.journal.Close()
}
