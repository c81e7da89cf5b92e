package store

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const leaseFile = "lease.json"

// A Lease says which process supervises a run. Each new supervisor takes the next number, and the highest number is in
// charge.
type Lease struct {
	Host     string `json:"host"`
	PID      int    `json:"pid"`
	Started  int64  `json:"started"` // the process's start time, which tells it from a later process with the same PID
	Released bool   `json:"released,omitempty"`

	Number int       `json:"-"` // 0 if there has never been a lease
	Beat   time.Time `json:"-"` // the last heartbeat, by the file system's clock
}

func (r *Run) supervisorPath(number int, names ...string) string {
	return r.path("supervisors", strconv.Itoa(number), filepath.Join(names...))
}

// highestNumber returns the highest number among the entries of dir, which are named 1, 2 and so on. The result is at least
// known. It lists the directory instead of trying the next name, because a network file system remembers for a while that a
// name was missing.
func (r *Run) highestNumber(dir string, known int) (int, error) {
	entries, err := r.list(dir)
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil && n <= len(entries) { // a higher number cannot belong to the sequence
			known = max(known, n)
		}
	}
	return known, err
}

// Lease returns the newest lease.
func (r *Run) Lease() (lease Lease, err error) {
	lease.Number, err = r.highestNumber("supervisors", 0)
	if lease.Number == 0 || err != nil {
		return lease, err
	}
	path := r.supervisorPath(lease.Number, leaseFile)
	if err := readJSON(r, path, &lease); err != nil {
		return lease, err
	}
	info, err := os.Stat(path)
	if err == nil {
		lease.Beat = info.ModTime()
	}
	return lease, err
}

// TakeLease records a new supervisor and opens its journal. The error is fs.ErrExist if another was quicker.
func (r *Run) TakeLease(lease Lease) (*Journal, error) {
	// If the disk is full, withReserve frees some space that the run has set aside, and tries again.
	// publishDir makes the directory appear atomically, with its contents.
	err := r.withReserve(func() error {
		return publishDir(r.supervisorPath(lease.Number), func(dir string) error { return writeJSON(filepath.Join(dir, leaseFile), lease) })
	})
	if err != nil {
		return nil, err
	}
	return r.openJournal(r.supervisorPath(lease.Number, journalFile))
}

// Heartbeat touches the lease's file, to show that its holder is alive.
func (r *Run) Heartbeat(lease Lease) error {
	return unix.Utimes(r.supervisorPath(lease.Number, leaseFile), nil)
}

// ReleaseLease shows that the lease's holder has nothing left to do.
func (r *Run) ReleaseLease(lease Lease) error {
	lease.Released = true
	return writeJSON(r.supervisorPath(lease.Number, leaseFile), lease)
}

// Now reads the file system's clock, the only one that all hosts share, by touching a directory of the run.
func (r *Run) Now() (time.Time, error) {
	if err := unix.Utimes(r.path("bin"), nil); err != nil {
		return time.Time{}, err
	}
	info, err := os.Stat(r.path("bin"))
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}
