package github

import "time"

// Values of Status and Conclusion. GitHub has more, and may add others.
const (
	InProgress = "in_progress"
	Completed  = "completed"

	Success   = "success"
	Neutral   = "neutral"
	Failure   = "failure"
	Cancelled = "cancelled"
	Skipped   = "skipped"
	TimedOut  = "timed_out"
)

// A Run is a workflow run, as of one attempt. GitHub starts a new attempt of the whole run for each re-run.
type Run struct {
	ID         int64     `json:"id"`
	Number     int       `json:"run_number"`
	Attempt    int       `json:"run_attempt"`
	Status     string    `json:"status"`
	Conclusion string    `json:"conclusion"`
	Commit     string    `json:"head_sha"`
	Created    time.Time `json:"created_at"`
	Updated    time.Time `json:"updated_at"`
}

// A Job is a job in one attempt of its run. A re-run lists every job under a new id, even those that it does not run again.
type Job struct {
	ID         int64     `json:"id"`
	Name       string    `json:"name"`
	Attempt    int       `json:"run_attempt"`
	Status     string    `json:"status"`
	Conclusion string    `json:"conclusion"`
	Created    time.Time `json:"created_at"`
	Started    time.Time `json:"started_at"` // a queued job may have it too
	Ended      time.Time `json:"completed_at"`
	Labels     []string  `json:"labels"`
	Runner     string    `json:"runner_name"`
	Steps      []Step    `json:"steps"`
}

// A Step is a step of a job.
type Step struct {
	Name       string `json:"name"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
}

// An Artifact is a zip that some job of the run has uploaded. It does not say which.
type Artifact struct {
	ID      int64     `json:"id"`
	Name    string    `json:"name"`
	Size    int64     `json:"size_in_bytes"`
	Expired bool      `json:"expired"`
	Created time.Time `json:"created_at"`
}

// A WithETag value has the ETag of the response that held it. A request with that ETag costs nothing of the rate limit while the
// value is unchanged.
type WithETag[T any] struct {
	Value    T      `json:"value"`
	ETag     string `json:"etag"`
	LastPage int    `json:"last_page,omitempty"` // the highest page number in the response's Link header
}

// A JobPage is a page of a run's jobs.
type JobPage struct {
	Jobs []Job `json:"jobs"`
}

// An ArtifactList is a run's artifacts, or a page of them.
type ArtifactList struct {
	Total     int        `json:"total_count"`
	Artifacts []Artifact `json:"artifacts"`
}
