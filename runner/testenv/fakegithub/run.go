package fakegithub

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	queued     = "queued"
	inProgress = "in_progress"
	completed  = "completed"

	// MainStep is the step that a started job is at, and that decides how it ends.
	MainStep = "Launch job script"
)

// A Run is a workflow run. Set its exported fields before a client requests the run.
type Run struct {
	Commit  string
	Created time.Time
	// Order arranges the list of artifacts, which is otherwise oldest first.
	Order func([]*Artifact)

	server    *Server
	id        int64
	number    int
	attempts  []*attempt
	jobs      []*Job // of all attempts
	artifacts []*Artifact
}

// An attempt is the first execution of a run, or a re-run. GitHub counts attempts for the whole run, not for each job.
type attempt struct {
	status, conclusion string
	started, updated   time.Time
	cancelled          bool
}

// A Job is a job in one attempt of a run.
type Job struct {
	Name string

	run                     *Run
	id                      int64
	attempt                 int
	label, runner           string
	status, conclusion, log string
	created, started, ended time.Time
}

// An Artifact is a zip that was uploaded to a run.
type Artifact struct {
	run     *Run
	id      int64
	name    string
	zip     []byte
	created time.Time
	expired bool
}

// NewRun queues a run that has no jobs yet.
func (s *Server) NewRun(number int) *Run {
	defer s.lock()()
	now := s.now()
	run := &Run{
		Commit: fmt.Sprintf("%040x", number), Created: now, server: s, id: s.newID(), number: number,
		attempts: []*attempt{{status: queued, started: now, updated: now}},
	}
	s.runs = append(s.runs, run)
	return run
}

// URL is the address of the run's page, as a user would paste it.
func (r *Run) URL() string {
	return fmt.Sprintf("https://github.com/%s/actions/runs/%d", Repository, r.id)
}

func (r *Run) newest() *attempt { return r.attempts[len(r.attempts)-1] }

func (r *Run) newestJobs() []*Job {
	return slices.DeleteFunc(slices.Clone(r.jobs), func(job *Job) bool { return job.attempt != len(r.attempts) })
}

// Queue adds a job that waits for a runner with a label.
func (r *Run) Queue(name, label string) *Job {
	defer r.server.lock()()
	return r.queue(name, label)
}

func (r *Run) queue(name, label string) *Job {
	now := r.server.now()
	job := &Job{Name: name, run: r, id: r.server.newID(), attempt: len(r.attempts), label: label, status: queued, created: now, started: now}
	r.jobs = append(r.jobs, job)
	return job
}

// Queued lists the jobs that wait for a runner.
func (r *Run) Queued() []*Job {
	defer r.server.lock()()
	return slices.DeleteFunc(r.newestJobs(), func(job *Job) bool { return job.status != queued })
}

// Finish ends the run, and cancels the jobs that have not ended.
func (r *Run) Finish() {
	defer r.server.lock()()
	a := r.newest()
	a.status = completed
	a.updated = r.server.now()
	a.conclusion = "success"
	for _, job := range r.newestJobs() {
		if job.status != completed {
			job.end("cancelled", "##[error]The operation was canceled.\n")
		}
		if job.conclusion == "failure" {
			a.conclusion = "failure"
		}
	}
	if a.cancelled {
		a.conclusion = "cancelled"
	}
}

// Rerun starts an attempt that runs some jobs again, as the button on the run's page does.
func (r *Run) Rerun(again func(*Job) bool) {
	defer r.server.lock()()
	r.rerun(again)
}

// rerun queues the chosen jobs. As GitHub does, it copies the others into the new attempt, with new ids and their old times.
func (r *Run) rerun(again func(*Job) bool) {
	jobs := r.newestJobs()
	now := r.server.now()
	r.attempts = append(r.attempts, &attempt{status: queued, started: now, updated: now})
	for _, job := range jobs {
		if again(job) {
			r.queue(job.Name, job.label)
			continue
		}
		carried := *job
		carried.id = r.server.newID()
		carried.attempt = len(r.attempts)
		carried.created = now
		r.jobs = append(r.jobs, &carried)
	}
}

// Upload adds an artifact with some files, given by their names.
func (r *Run) Upload(name string, files map[string]string) *Artifact {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, file := range slices.Sorted(maps.Keys(files)) {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: file}) // writing to memory cannot fail
		_, _ = w.Write([]byte(files[file]))
	}
	_ = archive.Close()
	return r.UploadZip(name, data.Bytes())
}

// UploadZip adds an artifact with any contents.
func (r *Run) UploadZip(name string, data []byte) *Artifact {
	defer r.server.lock()()
	artifact := &Artifact{run: r, id: r.server.newID(), name: name, zip: data, created: r.server.now()}
	r.artifacts = append(r.artifacts, artifact)
	return artifact
}

// Expire ends the time for which the artifact is kept.
func (a *Artifact) Expire() {
	defer a.run.server.lock()()
	a.expired = true
}

// Start gives the job to a runner.
func (j *Job) Start(runner string) *Job {
	defer j.run.server.lock()()
	j.status = inProgress
	j.runner = runner
	j.started = j.run.server.now()
	j.run.newest().status = inProgress
	j.run.newest().updated = j.started
	return j
}

// End ends the job with a conclusion, such as success, failure or skipped, and what its main step printed.
func (j *Job) End(conclusion, output string) {
	defer j.run.server.lock()()
	j.end(conclusion, output)
}

func (j *Job) end(conclusion, output string) {
	j.status = completed
	j.conclusion = conclusion
	j.ended = j.run.server.now()
	j.run.newest().updated = j.ended
	if j.runner == "" {
		return
	}
	if conclusion == "failure" {
		output += "##[error]Process completed with exit code 1.\n"
	}
	// The runner prints each step's script before its output, so a log can quote error messages that never occurred.
	text := "Current runner version: '2.329.0'\n" +
		"##[group]Run bash ./runners/launch.sh\n\x1b[36;1mbash ./runners/launch.sh || echo \"Error: no result file\"\x1b[0m\n##[endgroup]\n" +
		output +
		"##[group]Run scancel --name=$RUNNER_NAME\n##[endgroup]\nscancel: error: Invalid job id\nCleaning up orphan processes\n"
	j.log = "\uFEFF"
	for line := range strings.Lines(text) {
		j.log += j.ended.Format("2006-01-02T15:04:05.0000000Z ") + line
	}
}
