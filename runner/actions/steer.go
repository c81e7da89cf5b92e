package actions

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/runner/github"
)

// Errors for the cancels and retries that GitHub Actions does not offer.
var (
	ErrCancelJob  = errors.New("GitHub cannot cancel single jobs, only the whole run")
	ErrEnded      = errors.New("the run has ended already")
	ErrStillGoing = errors.New("GitHub re-runs jobs only when the whole run has ended")
	ErrTrials     = errors.New("GitHub cannot add trials: the workflow decides what is measured")

	errSeveralJobs = errors.New("GitHub re-runs one job, or all that failed, but no other choice of them")
)

// A Mirror is the local copy of one Actions workflow run. An attempt here is GitHub's: each re-run is a new attempt of the run.

// ReadOnly says why the run cannot be cancelled or retried through the URL that it was opened with. It is empty if it can be.
func (m *Mirror) ReadOnly() string {
	if m.address.Attempt > 0 {
		return "the address names one attempt; leave out /attempts/N to cancel or retry"
	}
	return ""
}

// Cancel asks GitHub to cancel the run, and returns the jobs that had not ended. It does not wait for them.
func (m *Mirror) Cancel(ctx context.Context) ([]*model.JobWithAttempts, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.prepareRequest(ctx); err != nil {
		return nil, err
	}
	if m.record.Finished {
		return nil, ErrEnded
	}
	err := m.client.Cancel(ctx)
	if github.HasStatus(err, http.StatusConflict) { // it may have ended just now
		m.poll(ctx)
		if m.record.Run.Value.Status == github.Completed {
			return nil, ErrEnded
		}
	}
	if err != nil {
		return nil, requestError("cancelled", err)
	}
	m.record.Cancel = request{m.record.Run.Value.Attempt, m.now()}
	unfinished := m.jobsWithAttempts(func(j *job) bool { return j.lastAttempt().Status != github.Completed })
	return unfinished, m.afterRequest()
}

// Retry re-runs one job by its id or, given none, those that failed or were cancelled. It returns these jobs.
func (m *Mirror) Retry(ctx context.Context, ids []string) ([]*model.JobWithAttempts, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.prepareRequest(ctx); err != nil {
		return nil, err
	}
	if !m.record.Finished {
		return nil, ErrStillGoing
	}
	unsuccessful := func(j *job) bool { return hasFailed(j.lastAttempt()) || j.lastAttempt().Conclusion == github.Cancelled }
	chosen := func(j *job) bool { return slices.Contains(ids, j.id) }
	if len(ids) == 0 {
		chosen = unsuccessful
	}
	jobs := m.jobsWithAttempts(chosen)
	var err error
	switch {
	case len(jobs) == 0:
		return nil, nil
	case !slices.ContainsFunc(m.jobs, func(j *job) bool { return chosen(j) != unsuccessful(j) }): // exactly the unsuccessful jobs
		err = m.client.RerunFailed(ctx)
	case len(jobs) == 1:
		err = m.client.RerunJob(ctx, m.jobs[slices.IndexFunc(m.jobs, chosen)].newestEntry.ID)
	default:
		return nil, errSeveralJobs
	}
	if err != nil {
		return nil, requestError("re-run", err)
	}
	m.record.Rerun = request{m.record.Run.Value.Attempt, m.now()}
	m.record.Finished = false
	return jobs, m.afterRequest()
}

// prepareRequest polls GitHub, so that a cancel or re-run acts on the run as it is now.
func (m *Mirror) prepareRequest(ctx context.Context) error {
	if why := m.ReadOnly(); why != "" {
		return errors.New(why)
	}
	m.poll(ctx)
	if m.pollErr != nil {
		return m.errorWithURL(m.pollErr)
	}
	return m.save()
}

// afterRequest saves the accepted request to the cache, and makes the next poll due at once.
func (m *Mirror) afterRequest() error {
	m.pace.next = time.Time{}
	m.markRecordChanged()
	return m.save()
}

// requestError describes a failed request. done is "cancelled" or "re-run".
func requestError(done string, err error) error {
	if github.HasStatus(err, http.StatusForbidden) {
		return fmt.Errorf("the run was not %s, which takes a token that may write to Actions: %w", done, err)
	}
	if github.IsTemporary(err) {
		return fmt.Errorf("the run may not have been %s: %w", done, err)
	}
	return fmt.Errorf("the run was not %s: %w", done, err)
}

// jobsWithAttempts returns the wanted jobs in the form that viewers use.
func (m *Mirror) jobsWithAttempts(wanted func(*job) bool) (found []*model.JobWithAttempts) {
	state := m.newState()
	for _, j := range m.jobs {
		if wanted(j) {
			found = append(found, state.Job(j.id))
		}
	}
	return found
}
