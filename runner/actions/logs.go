package actions

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/runner/github"
)

// LogName is the name of a job's only log.
const LogName = "job"

const maxLogBytes = 256 << 20

var (
	// fullTime begins each line that GitHub serves. Only the time of day is kept, so that the text fits a pane.
	fullTime  = lazy.Regexp(`^\d{4}-\d\d-\d\dT(\d\d:\d\d:\d\d)(?:\.\d+)?Z `)
	timeOfDay = lazy.Regexp(`^\d\d:\d\d:\d\d `)
)

func withoutTime(line string) string { return line[len(timeOfDay().FindString(line)):] }

// A NoLogYetError says that a job is still running, and where its log can be seen.
type NoLogYetError struct{ page string }

func (e *NoLogYetError) Error() string {
	return "GitHub serves a log only when its job has ended. Until then, see " + e.page
}

// Log returns the file with an attempt's log, which it fetches if need be. The path is empty for an attempt
// that has not started.
func (m *Mirror) Log(ctx context.Context, attempt *model.Attempt) (path string, err error) {
	if attempt.Started == nil {
		return "", nil
	}
	id, err := strconv.ParseInt(attempt.SchedulerID(), 10, 64)
	if err != nil {
		return "", err
	}
	if !attempt.Over() {
		return "", &NoLogYetError{m.address.JobPage(id)}
	}
	path, err = m.fetchLog(ctx, id)
	switch {
	case github.HasStatus(err, http.StatusGone):
		return "", errors.New("GitHub has deleted this log, as it has expired")
	case err != nil:
		return "", fmt.Errorf("the log was not fetched: %w", err)
	}
	return path, nil
}

func (m *Mirror) fetchLog(ctx context.Context, job int64) (string, error) {
	path := m.cache.logFile(job)
	if exists(path) {
		return path, nil
	}
	return path, m.client.DownloadLog(ctx, job, maxLogBytes, func(log io.Reader) error {
		return writeFile(path, func(w io.Writer) error { return copyLog(w, log) })
	})
}

// copyLog copies a log without its byte order mark, and shortens each line's timestamp to the time of day.
func copyLog(w io.Writer, log io.Reader) error {
	in := bufio.NewReader(log)
	out := bufio.NewWriter(w)
	for {
		line, readErr := in.ReadBytes('\n')
		line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		if _, err := out.Write(fullTime().ReplaceAll(line, []byte("$1 "))); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return out.Flush()
		}
		if readErr != nil {
			return readErr
		}
	}
}

// failedJobLogDownloads lists the logs to fetch: those of jobs whose last attempt failed for a cause that is not known yet.
// m.record is what the mirror has saved of the run.
func (m *Mirror) failedJobLogDownloads() (pending []download) {
	for _, j := range m.jobs {
		failed := j.lastAttempt()
		if _, known := m.record.Causes[failed.ID]; hasFailed(failed) && !known {
			pending = append(pending, download{m.cache.logFile(failed.ID), func(ctx context.Context) error { return m.learnCause(ctx, failed) }})
		}
	}
	return pending
}

// learnCause fetches a failed job's log, and records the cause that it shows.
func (m *Mirror) learnCause(ctx context.Context, j *github.Job) error {
	path, err := m.fetchLog(ctx, j.ID)
	missing := github.HasStatus(err, http.StatusNotFound)
	switch {
	// GitHub may need a moment after a job's end to serve its log.
	case missing && !m.record.Finished && m.now().Sub(j.Ended) < maxAPILag:
		return errNotYet
	case missing || github.HasStatus(err, http.StatusGone) || errors.Is(err, github.ErrTooLarge):
		m.record.Causes[j.ID] = causeWithoutLog(j)
	case err != nil:
		return err
	default:
		log, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		m.record.Causes[j.ID] = findCause(j, string(log))
	}
	m.markRecordChanged()
	return nil
}
