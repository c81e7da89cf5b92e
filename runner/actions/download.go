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

// maxDownloadFailures is how many downloads may fail before the rest wait for the next poll.
const maxDownloadFailures = 3

// errNotYet puts a download off until the next poll. It is no failure.
var errNotYet = errors.New("GitHub does not have the file yet")

// download fetches the logs and artifacts that the caller needs and the cache lacks. It returns how many did not fit in the
// time that needs.Within allows, and the first error.
func (m *Mirror) download(ctx context.Context, needs Needs) (left int, firstErr error) {
	if m.pollErr != nil && !m.record.Finished { // the run is live, and the last poll of GitHub failed
		return 0, nil
	}
	var pending []download
	if needs.Causes {
		pending = m.failedJobLogDownloads()
	}
	if needs.Results {
		pending = append(pending, m.artifactDownloads()...)
	}
	began := time.Now()
	failures := 0
	for i, d := range pending {
		if failures == maxDownloadFailures || ctx.Err() != nil {
			break
		}
		if m.downloadErrors[d.file] == nil {
			if needs.Within > 0 && time.Since(began) > needs.Within {
				return len(pending) - i, firstErr
			}
			if needs.Progress != nil {
				needs.Progress(i, len(pending))
			}
			m.fetch(ctx, d)
		}
		err := m.downloadErrors[d.file]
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
	m.downloadErrors[d.file] = err
	if !errors.Is(err, errNotYet) {
		m.pace.afterFailure(m.now(), err)
	}
}
