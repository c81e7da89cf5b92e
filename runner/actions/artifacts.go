package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"sweeptui/model/lazy"
	"sweeptui/runner/github"
)

const (
	maxArtifactBytes = 512 << 20
	// maxRunBytes bounds what a run that also uploads builds or models can put on the disk.
	maxRunBytes = 4 << 30

	// The InferenceX benchmark uploads its result rows twice: in an artifact for each job, and at the end in one aggregate.
	jobRowsPrefix = "bmk_"
	allRowsName   = "results_bmk"

	// clockSlack allows for the times of jobs and of artifacts coming from different clocks.
	clockSlack = 2 * time.Second

	whyExpired = "expired"
)

// neverResults matches InferenceX's artifacts of logs and statistics, which hold no results and are never downloaded.
var neverResults = lazy.Regexp(`^((multinode_)?server_logs|gpu_metrics|power_audit|job_event)_|^run-stats$`)

// An upload is a GitHub artifact that may hold results, with the job that it came from.
type upload struct {
	github.Artifact
	job          *job   // the job that uploaded it; nil if unknown
	attempt      int    // the index of the job's attempt
	jobIsCertain bool   // job is known, not guessed from the artifact's name
	link         string // the name of its symlink in the cache's folder of results
	unavailable  string // why it can never be downloaded; empty if it can
}

// uploads lists the artifacts whose results count, newest first.
func (m *Mirror) uploads() []upload {
	if m.chosenUploads == nil {
		m.chosenUploads = m.chooseUploads()
	}
	return m.chosenUploads
}

// chooseUploads picks the artifacts to read. So that InferenceX's rows count once, it takes either the jobs' artifacts or
// their aggregate. The aggregate is used only if the jobs' artifacts are absent, or some cannot be downloaded.
func (m *Mirror) chooseUploads() []upload {
	artifacts := m.visibleArtifacts()
	jobRows := slices.DeleteFunc(slices.Clone(artifacts), func(a github.Artifact) bool { return !strings.HasPrefix(a.Name, jobRowsPrefix) })
	allRows := slices.IndexFunc(artifacts, func(a github.Artifact) bool { return a.Name == allRowsName })
	if allRows < 0 && len(jobRows) == 0 {
		return m.currentUploads(artifacts)
	}
	ofJobs := m.currentUploads(jobRows)
	if allRows < 0 {
		return ofJobs
	}
	aggregate := m.currentUploads(artifacts[allRows : allRows+1])
	if len(jobRows) == 0 {
		return aggregate
	}
	someUnavailable := slices.ContainsFunc(ofJobs, func(u upload) bool { return u.unavailable != "" })
	aggregateIsNewest := !aggregate[0].Created.Before(jobRows[0].Created)
	if someUnavailable && aggregateIsNewest && aggregate[0].unavailable == "" && m.record.Finished {
		return aggregate
	}
	return ofJobs
}

// currentUploads takes artifacts, newest first, and leaves out those that a newer one has replaced.
func (m *Mirror) currentUploads(artifacts []github.Artifact) []upload {
	var uploads []upload
	var bytes int64
	newer := map[string][]upload{} // by name
	for _, a := range artifacts {
		if neverResults().MatchString(a.Name) {
			continue
		}
		u := upload{Artifact: a}
		if a.Name != allRowsName { // the aggregate belongs to no one job
			u = m.findUploader(a)
		}
		if slices.ContainsFunc(newer[a.Name], u.isReplacedBy) {
			continue
		}
		u.link = linkName(a.Name)
		if len(newer[a.Name]) > 0 { // another job's artifact has the same name
			u.link = linkName(a.Name + "_" + u.job.name)
		}
		newer[a.Name] = append(newer[a.Name], u)
		u.unavailable = m.whyUnavailable(a)
		if u.unavailable == "" && bytes+a.Size > maxRunBytes {
			u.unavailable = fmt.Sprintf("over the limit of %d GiB for one run", maxRunBytes>>30)
		}
		if u.unavailable == "" {
			bytes += max(a.Size, 0)
		}
		uploads = append(uploads, u)
	}
	return withoutEarlierAttempts(uploads)
}

// isReplacedBy reports whether a newer artifact of the same name replaces u. It does, unless they are known to come from different jobs.
func (u upload) isReplacedBy(newer upload) bool {
	return !u.jobIsCertain || !newer.jobIsCertain || u.job == newer.job
}

// visibleArtifacts lists the run's artifacts, newest first. If the run's URL names an attempt, later uploads are left out.
func (m *Mirror) visibleArtifacts() []github.Artifact {
	artifacts := slices.Clone(m.record.Artifacts.Value.Artifacts)
	if m.address.Attempt > 0 && m.record.Finished {
		var ended time.Time
		for _, j := range m.jobs {
			if j.lastAttempt().Ended.After(ended) {
				ended = j.lastAttempt().Ended
			}
		}
		artifacts = slices.DeleteFunc(artifacts, func(a github.Artifact) bool { return a.Created.After(ended.Add(clockSlack)) })
	}
	slices.SortFunc(artifacts, func(a, b github.Artifact) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID)) })
	return artifacts
}

// whyUnavailable says why an artifact can never be downloaded. It is empty if it can be, or is in the cache.
func (m *Mirror) whyUnavailable(a github.Artifact) string {
	why := m.record.Unavailable[a.ID] // as an earlier download found
	if a.Expired {
		why = whyExpired
	} else if a.Size > maxArtifactBytes {
		why = fmt.Sprintf("over the limit of %d MiB", maxArtifactBytes>>20)
	}
	if why != "" && exists(m.cache.artifactFile(a.ID)) {
		return ""
	}
	return why
}

// findUploader works out which job uploaded an artifact, as GitHub does not say. Of the jobs running at the time, it takes
// the one whose runner the artifact is named after, or the only one, or else the one whose name shares the most words with it.
func (m *Mirror) findUploader(a github.Artifact) upload {
	var running, onRunner []upload
	for _, j := range m.jobs {
		for i := range j.attempts {
			attempt := &j.attempts[i]
			endedBefore := attempt.Status == github.Completed && attempt.Ended.Add(clockSlack).Before(a.Created)
			if !hasStarted(attempt) || attempt.Started.After(a.Created) || endedBefore {
				continue
			}
			u := upload{Artifact: a, job: j, attempt: i, jobIsCertain: true}
			running = append(running, u)
			if attempt.Runner != "" && strings.HasSuffix(a.Name, "_"+attempt.Runner) {
				onRunner = append(onRunner, u)
			}
		}
	}
	switch {
	case len(onRunner) > 0: // if two jobs match, the later one has only just taken over the runner
		started := func(u upload) time.Time { return u.job.attempts[u.attempt].Started }
		return slices.MinFunc(onRunner, func(x, y upload) int { return started(x).Compare(started(y)) })
	case len(running) == 1:
		return running[0]
	}
	return bestGuess(a, running)
}

// bestGuess credits the artifact to the running job whose name shares the most words with the artifact's. A tie gives no job.
func bestGuess(a github.Artifact, running []upload) upload {
	words := splitWords(strings.ReplaceAll(strings.ToLower(a.Name), "-", " "))
	best, most := upload{Artifact: a}, 0
	for _, u := range running {
		shared := 0
		for _, word := range splitWords(strings.ReplaceAll(strings.ToLower(u.job.name), "-", " ")) {
			if slices.Contains(words, word) {
				shared++
			}
		}
		if shared > most {
			best.job = u.job
			best.attempt = u.attempt
			most = shared
		} else if shared == most {
			best.job = nil
		}
	}
	return best
}

func (m *Mirror) artifactDownloads() (pending []download) {
	for _, u := range m.uploads() {
		if file := m.cache.artifactFile(u.ID); u.unavailable == "" && !exists(file) {
			pending = append(pending, download{file, func(ctx context.Context) error { return m.fetchArtifact(ctx, u.ID) }})
		}
	}
	return pending
}

func (m *Mirror) fetchArtifact(ctx context.Context, id int64) error {
	err := m.client.DownloadArtifact(ctx, id, maxArtifactBytes, func(zip io.Reader) error {
		return writeFile(m.cache.artifactFile(id), func(w io.Writer) error {
			_, err := io.Copy(w, zip)
			return err
		})
	})
	switch {
	case github.HasStatus(err, http.StatusGone):
		m.record.Unavailable[id] = whyExpired
	case errors.Is(err, github.ErrTooLarge):
		m.record.Unavailable[id] = err.Error()
	default:
		return err
	}
	m.markRecordChanged()
	return nil
}
