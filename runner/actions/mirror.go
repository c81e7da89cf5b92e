// Package actions mirrors a GitHub Actions run: its jobs as a [model.State], and its artifacts as [model.Results].
//
// A [Mirror] polls the API within a budget (pace.go) and keeps what it learns in a cache (cache.go, prune.go). It
// follows each job through the run's attempts (jobs.go), names it (names.go), and turns it into events
// (state.go). It fetches (download.go) the artifacts that may hold results (artifacts.go, reruns.go, results.go), and the logs that
// say why jobs failed (logs.go, cause.go). docs/actions.md gives the rules.
//
// Run, job and attempt are GitHub's words here: a workflow run, one of its jobs, and the first run or a re-run.
package actions

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"sweeptui/model"
	"sweeptui/runner/github"
)

// IsURL reports whether an argument is meant as the address of a run, and not as a path.
func IsURL(arg string) bool { return github.IsURL(arg) }

// maxAPILag is how long GitHub's answers may disagree with each other, or lag behind a re-run.
const maxAPILag = time.Minute

// A Mirror is a local copy of one Actions run, which it keeps up to date by polling. Its methods may be called from several
// goroutines.
type Mirror struct {
	address github.Address
	client  *github.Client
	cache   cache
	now     func() time.Time

	mu      sync.Mutex
	record  record // GitHub's answers so far, as the cache saves them
	jobs    []*job // made from the record
	unsaved bool
	pace    pace  // when the next poll is due
	pollErr error // of the last poll
	// downloadErrors is keyed by file. Those downloads are tried again when the next poll is due.
	downloadErrors map[string]error

	state         *model.State // nil when it has to be made again
	chosenUploads []upload     // the artifacts whose results count; nil when they have to be chosen again
	results       loadedResults
}

// Open returns the mirror of the run at a URL, with what the cache holds of it. It sends nothing yet.
func Open(url string) (*Mirror, error) {
	address, err := github.ParseAddress(url)
	if err != nil {
		return nil, err
	}
	root, err := cacheRoot()
	if err != nil {
		return nil, err
	}
	return newMirror(address, func() (github.Endpoint, error) { return github.FindEndpoint(address.Host) }, root, time.Now), nil
}

func newMirror(address github.Address, find func() (github.Endpoint, error), root string, now func() time.Time) *Mirror {
	m := &Mirror{address: address, client: github.NewClient(address, find, now), cache: cacheOf(root, address), now: now, downloadErrors: map[string]error{}}
	m.cache.markUsed(now())
	m.record = m.cache.load()
	m.listJobs()
	return m
}

// URL is the address of the run's page.
func (m *Mirror) URL() string { return m.address.String() }

// Host is the host in the run's URL, such as github.com.
func (m *Mirror) Host() string { return m.address.Host }

// Needs say what a reader wants besides the jobs' states. Each costs downloads.
type Needs struct {
	Causes  bool // of failures, from the jobs' logs
	Results bool
	// Fresh asks GitHub now, even about a run that has finished, which somebody may have re-run since.
	Fresh bool
	// Within, if set, is about how long to download for. The rest is left for the next Read.
	Within time.Duration
	// Progress, if set, is called with how many of the downloads are done.
	Progress func(done, total int)
}

// A Snapshot is the run at one moment. Nothing in it ever changes.
type Snapshot struct {
	Name    string
	Run     github.Run
	State   *model.State   // the same pointer as before unless it has changed
	Results *model.Results // likewise; nil unless they were needed

	AsOf      time.Time     // when GitHub last answered
	Err       error         // why it has not answered since, or why a download failed
	Downloads int           // how many are left for the next Read
	Pause     time.Duration // until the next Read has something to do; 0 if it never will
}

// Read polls if that is due, downloads what is needed, and returns what is known then.
// If the cache has the run, a failed request to GitHub is reported in Snapshot.Err, not returned.
func (m *Mirror) Read(ctx context.Context, needs Needs) (Snapshot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if needs.Fresh || !m.now().Before(m.pace.next) {
		clear(m.downloadErrors)
		if needs.Fresh || !m.record.Finished {
			m.poll(ctx)
		}
	}
	if m.record.Run.Value.ID == 0 {
		return Snapshot{}, m.errorWithURL(m.pollErr)
	}
	left, downloadErr := m.download(ctx, needs)
	if err := errors.Join(ctx.Err(), m.save()); err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{Name: m.name(), Run: m.record.Run.Value, AsOf: m.record.AsOf, Err: m.pollErr, Downloads: left}
	if s.Err == nil {
		s.Err = downloadErr
	}
	if m.state == nil {
		m.state = m.newState()
	}
	s.State = m.state
	if needs.Results {
		results, err := m.loadResults()
		if err != nil {
			return Snapshot{}, err
		}
		s.Results = results
	}
	const soon = 50 * time.Millisecond
	switch {
	case left > 0:
		s.Pause = soon
	case !m.record.Finished || github.IsTemporary(downloadErr):
		s.Pause = max(m.pace.next.Sub(m.now()), soon)
	}
	return s, nil
}

func (m *Mirror) errorWithURL(err error) error {
	if github.HasStatus(err, http.StatusNotFound) {
		return fmt.Errorf("%s does not exist, or is private: %w", m.address, err)
	}
	return fmt.Errorf("%s: %w", m.address, err)
}

func (m *Mirror) name() string {
	name := fmt.Sprintf("%s-%d", m.address.Repo, m.record.Run.Value.Number)
	if m.address.Attempt > 0 {
		name += fmt.Sprintf("-attempt-%d", m.address.Attempt)
	}
	return name
}

// poll brings the record up to date, and sets the time of the next poll.
func (m *Mirror) poll(ctx context.Context) {
	before := m.client.Usage()
	err := m.update(ctx)
	m.pace.afterPoll(m.now(), before, m.client.Usage())
	if err != nil {
		m.pace.afterFailure(m.now(), err)
	} else {
		m.pace.failures = 0
	}
	if err != nil || m.pollErr != nil {
		m.state = nil
	}
	m.pollErr = err
}

// update changes the record only if every request succeeds. It asks about the run first: once that has
// ended, the lists that follow are complete.
func (m *Mirror) update(ctx context.Context) error {
	next := m.record
	run, runChanged, err := m.client.Run(ctx, next.Run)
	if err != nil {
		return err
	}
	if next.Finished && !runChanged {
		m.record.AsOf = m.now()
		return nil
	}
	pages, jobsChanged, err := m.client.Jobs(ctx, next.JobPages)
	if err != nil {
		return err
	}
	next.Run = run
	next.JobPages = pages
	next.AsOf = m.now()
	next.Finished = m.hasFinished(&next)
	if next.Finished {
		next.Artifacts = github.WithETag[github.ArtifactList]{} // fetch the final list from scratch, as an update misses deletions
	}
	artifacts, artifactsChanged, err := m.client.Artifacts(ctx, next.Artifacts)
	if err != nil {
		return err
	}
	next.Artifacts = artifacts
	m.record = next
	if runChanged || jobsChanged || artifactsChanged {
		m.listJobs()
		m.markRecordChanged()
	}
	return nil
}

// hasFinished reports whether nothing more will happen, unless somebody re-runs the run.
func (m *Mirror) hasFinished(r *record) bool {
	run := r.Run.Value
	if run.Status != github.Completed {
		return false
	}
	// We have just asked for a re-run, which GitHub does not show yet.
	if run.Attempt <= r.Rerun.Attempt && m.now().Sub(r.Rerun.Time) < maxAPILag {
		return false
	}
	unfinished := func(j github.Job) bool { return j.Status != github.Completed }
	return !slices.ContainsFunc(m.visibleJobs(r), unfinished) || m.now().Sub(run.Updated) > maxAPILag
}

func (m *Mirror) listJobs() {
	m.jobs = groupIntoJobs(m.visibleJobs(&m.record))
	nameJobs(m.jobs)
}

// visibleJobs returns the jobs of every attempt. If the run's URL names an attempt, later ones are left out.
func (m *Mirror) visibleJobs(r *record) (jobs []github.Job) {
	for _, page := range r.JobPages {
		for _, j := range page.Value.Jobs {
			if m.address.Attempt == 0 || j.Attempt <= m.address.Attempt {
				jobs = append(jobs, j)
			}
		}
	}
	return jobs
}

// markRecordChanged drops what was derived from the record, and marks it unsaved. Call it after each change of the record.
func (m *Mirror) markRecordChanged() {
	m.state = nil
	m.chosenUploads = nil
	m.unsaved = true
}

func (m *Mirror) save() error {
	if !m.unsaved {
		return nil
	}
	err := m.cache.save(m.record)
	m.unsaved = err != nil
	m.cache.markUsed(m.now())
	prune(m.cache.root, maxCacheBytes, m.now())
	return err
}

// Watch calls changed with each snapshot that has a new state, until the run is over and all is fetched.
// It waits through outages and rate limits. A cached run that had failed is polled again, as it may have been re-run.
func (m *Mirror) Watch(ctx context.Context, changed func(Snapshot)) (Snapshot, error) {
	const reportEvery = 5 * time.Second
	needs := Needs{Causes: true, Results: true, Fresh: m.endedBadly(), Within: reportEvery}
	var last *model.State
	downloadTries := 0
	for {
		s, err := m.Read(ctx, needs)
		if err != nil {
			return s, err
		}
		needs.Fresh = false
		if s.State != last {
			last = s.State
			changed(s)
		}
		if s.State.Over() && s.Downloads == 0 {
			downloadTries++
		}
		// Once the run is over, downloads that keep failing are given up after maxDownloadFailures tries.
		if s.Pause == 0 || downloadTries == maxDownloadFailures {
			return s, nil
		}
		if err := m.PermanentError(); err != nil {
			return s, err
		}
		select {
		case <-ctx.Done():
			return s, ctx.Err()
		case <-time.After(s.Pause):
		}
	}
}

func (m *Mirror) endedBadly() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.record.Finished && stateOf(m.record.Run.Value.Conclusion) != model.Succeeded
}

// PermanentError is the error of the last poll, if waiting will not mend it.
func (m *Mirror) PermanentError() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pollErr == nil || github.IsTemporary(m.pollErr) {
		return nil
	}
	return m.errorWithURL(m.pollErr)
}
