package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"sweeptui/model"
)

const (
	journalFile = "journal.jsonl"

	// The reserve is a filler file that is deleted when the disk fills, so that the run can still record the failure.
	reserveFile  = "reserve"
	reserveBytes = 256 << 10
)

// A Journal is a file of events that one process appends to.
type Journal struct {
	run  *Run
	mu   sync.Mutex
	file *os.File
	torn bool // the last write may have left half a line
}

func (r *Run) openJournal(path string) (*Journal, error) {
	var file *os.File
	err := r.withReserve(func() (err error) {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		return err
	})
	if err != nil {
		return nil, err
	}
	// The process that wrote last may have been killed in mid-line.
	size, err := file.Seek(0, io.SeekEnd)
	return &Journal{run: r, file: file, torn: size > 0}, err
}

// Append stamps events with the time and writes them. It syncs them to disk, unless they are progress events.
func (j *Journal) Append(events ...*model.Event) error {
	if len(events) == 0 {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	var lines bytes.Buffer
	const share = true // many events that differ only in their job may be written as one line
	if err := encodeEvents(&lines, events, share); err != nil {
		return err
	}
	return j.run.withReserve(func() error {
		text := lines.Bytes()
		if j.torn {
			text = append([]byte{'\n'}, text...)
		}
		_, err := j.file.Write(text)
		if err == nil && slices.ContainsFunc(events, mustBeDurable) {
			err = j.file.Sync()
		}
		j.torn = err != nil
		return err
	})
}

// mustBeDurable is false for a report of progress, which the next one replaces.
func mustBeDurable(e *model.Event) bool { return e.Kind != model.Progressed }

// Close closes the file.
func (j *Journal) Close() error { return j.file.Close() }

// Full reports whether err is a full disk or quota.
func Full(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// withReserve calls write. If the disk is full, it deletes the run's reserve file to free space and tries once more.
func (r *Run) withReserve(write func() error) error {
	err := write()
	if Full(err) {
		_ = os.Remove(r.path(reserveFile)) // another process may have freed it just now
		return write()
	}
	return err
}

// Request records, all or none, the events by which a user asks the supervisor for something, such as a cancel or a retry.
func (r *Run) Request(events ...*model.Event) error {
	name := time.Now().UTC().Format("20060102T150405") + "-" + NewID()
	for _, e := range events {
		e.RequestFile = name
	}
	// Many events that differ only in their job can share one line. The supervisor runs the run's own copy of sweeptui, so
	// that is safe only if the copy is this version: an older one may not understand such a line.
	share := len(events) >= minJobsPerSharedLine && r.hasThisBinary()
	return r.withReserve(func() error {
		return writeAtomically(r.path("requests", name+".jsonl"), 0o666, func(w io.Writer) error { return encodeEvents(w, events, share) })
	})
}
