package actions

import (
	"context"
	"errors"
	"net/http"
	"time"

	"sweeptui/runner/github"
)

// A download brings one file into the cache.
type download struct {
	file  string
	fetch func(context.Context) error
}

// maxFailures is how many downloads may fail before the rest wait for the next poll.
const maxFailures = 3

// errNotYet puts a download off until the next poll. It is no failure.
var errNotYet = errors.New("GitHub does not have the file yet")

// download fetches the logs and artifacts that the caller needs and the cache lacks. It returns how many did not fit in the
// time that needs.Within allows, and the first error.
func (m *Mirror) download(ctx context.Context, needs Needs) (left int, firstErr error) {
	if m.pollErr != nil && !m.record.Finished { // the run is live, and the last poll of GitHub failed
		return 0, nil
	}
	var due []download
	if needs.Causes {
		due = m.causeDownloads() // the logs of failed jobs, which show why they failed
	}
	if needs.Results {
		due = append(due, m.artifactDownloads()...)
	}
	began := time.Now()
	failures := 0
	for i, d := range due {
		if failures == maxFailures || ctx.Err() != nil {
			break
		}
		if m.failed[d.file] == nil {
			if needs.Within > 0 && time.Since(began) > needs.Within {
				return len(due) - i, firstErr
			}
			if needs.Progress != nil {
				needs.Progress(i, len(due))
			}
			m.fetch(ctx, d)
		}
		err := m.failed[d.file]
		if err == nil || errors.Is(err, errNotYet) {
			continue
		}
		if firstErr == nil {
			firstErr = err
		}
		if !github.HasStatus(err, http.StatusNotFound) { // a file that was deleted says nothing of the others
			failures++
		}
	}
	return 0, firstErr
}

// fetch runs one download. A failure is remembered until the next poll, and delays that poll.
func (m *Mirror) fetch(ctx context.Context, d download) {
	err := d.fetch(ctx)
	if err == nil {
		return
	}
	m.failed[d.file] = err
	if !errors.Is(err, errNotYet) {
		m.pace.afterFailure(m.now(), err)
	}
}
