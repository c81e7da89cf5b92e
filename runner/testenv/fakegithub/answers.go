package fakegithub

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// This file builds the JSON bodies that GitHub's API returns for a run, a job and an artifact.

const apiBase = "https://api.github.com/repos/" + Repository

type object map[string]any

// withLinks adds a NAME_url field for each of the space-separated names. GitHub's OpenAPI description requires these fields,
// though our client reads none of them.
func (o object) withLinks(base, names string) object {
	for name := range strings.FieldsSeq(names) {
		o[name+"_url"] = base + "/" + name
	}
	return o
}

// orNull gives null for an empty text.
func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// timestamp formats a time to the second. The zero time gives null.
func timestamp(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return orNull(t.UTC().Format(time.RFC3339))
}

func repository() object {
	login, name, _ := strings.Cut(Repository, "/")
	user := "https://api.github.com/users/" + login
	owner := object{"login": login, "id": 1, "node_id": "O_1", "gravatar_id": "", "type": "Organization", "site_admin": false, "url": user}.
		withLinks(user, "avatar events followers following gists html organizations received_events repos starred subscriptions")
	return object{"id": 2, "node_id": "R_2", "name": name, "full_name": Repository, "owner": owner, "private": false, "fork": false, "description": nil, "url": apiBase}.
		withLinks(apiBase, `archive assignees blobs branches collaborators comments commits compare contents contributors deployments downloads
			events forks git_commits git_refs git_tags hooks html issue_comment issue_events issues keys labels languages merges milestones
			notifications pulls releases stargazers statuses subscribers subscription tags teams trees`)
}

// answer describes the run as of the attempt with this number.
func (r *Run) answer(number int) object {
	a := r.attempts[number-1]
	url := fmt.Sprintf("%s/actions/runs/%d", apiBase, r.id)
	return object{
		"id": r.id, "node_id": "WFR_1", "name": "Run Sweep", "display_title": "Run Sweep", "path": ".github/workflows/run-sweep.yml",
		"run_number": r.number, "run_attempt": number, "event": "workflow_dispatch", "workflow_id": 3, "pull_requests": []object{},
		"status": a.status, "conclusion": orNull(a.conclusion), "head_branch": "main", "head_sha": r.Commit, "head_commit": nil,
		"created_at": timestamp(r.Created), "run_started_at": timestamp(a.started), "updated_at": timestamp(a.updated),
		"url": url, "html_url": r.URL(), "repository": repository(), "head_repository": repository(),
	}.withLinks(url, "jobs logs check_suite artifacts cancel rerun workflow")
}

type jobAnswer struct {
	ID              int64        `json:"id"`
	RunID           int64        `json:"run_id"`
	RunURL          string       `json:"run_url"`
	RunAttempt      int          `json:"run_attempt"`
	NodeID          string       `json:"node_id"`
	HeadSHA         string       `json:"head_sha"`
	HeadBranch      string       `json:"head_branch"`
	WorkflowName    string       `json:"workflow_name"`
	URL             string       `json:"url"`
	HTMLURL         *string      `json:"html_url"`
	CheckRunURL     string       `json:"check_run_url"`
	Name            string       `json:"name"`
	Status          string       `json:"status"`
	Conclusion      *string      `json:"conclusion"`
	CreatedAt       *string      `json:"created_at"`
	StartedAt       *string      `json:"started_at"`
	CompletedAt     *string      `json:"completed_at"`
	Steps           []stepAnswer `json:"steps"`
	Labels          []string     `json:"labels"`
	RunnerID        *int         `json:"runner_id"`
	RunnerName      *string      `json:"runner_name"`
	RunnerGroupID   *int         `json:"runner_group_id"`
	RunnerGroupName *string      `json:"runner_group_name"`
}

type stepAnswer struct {
	Number     int     `json:"number"`
	Name       string  `json:"name"`
	Status     string  `json:"status"`
	Conclusion *string `json:"conclusion"`
}

func (j *Job) answer() jobAnswer {
	a := jobAnswer{
		ID: j.id, RunID: j.run.id, RunURL: apiBase, RunAttempt: j.attempt, NodeID: "CR_1", HeadSHA: j.run.Commit, HeadBranch: "main",
		WorkflowName: "Run Sweep", URL: apiBase, CheckRunURL: apiBase, Name: j.Name, Status: j.status, Conclusion: orNull(j.conclusion),
		CreatedAt: timestamp(j.created), StartedAt: timestamp(j.started), CompletedAt: timestamp(j.ended),
		Steps: []stepAnswer{}, Labels: []string{j.label}, RunnerName: orNull(j.runner),
	}
	if j.runner != "" {
		a.Steps = []stepAnswer{{1, "Set up job", completed, orNull("success")}, {2, MainStep, j.status, a.Conclusion}}
	}
	return a
}

type artifactAnswer struct {
	ID          int64   `json:"id"`
	NodeID      string  `json:"node_id"`
	Name        string  `json:"name"`
	Size        int     `json:"size_in_bytes"`
	Digest      string  `json:"digest"`
	URL         string  `json:"url"`
	DownloadURL string  `json:"archive_download_url"`
	Expired     bool    `json:"expired"`
	CreatedAt   *string `json:"created_at"`
	UpdatedAt   *string `json:"updated_at"`
	ExpiresAt   *string `json:"expires_at"`
}

func (a *Artifact) answer() artifactAnswer {
	url := fmt.Sprintf("%s/actions/artifacts/%d", apiBase, a.id)
	return artifactAnswer{
		ID: a.id, NodeID: "A_1", Name: a.name, Size: len(a.zip), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(a.zip)), URL: url, DownloadURL: url + "/zip",
		Expired: a.expired, CreatedAt: timestamp(a.created), UpdatedAt: timestamp(a.created), ExpiresAt: timestamp(a.created.AddDate(0, 0, 90)),
	}
}
