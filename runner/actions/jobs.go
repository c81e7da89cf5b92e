package actions

import (
	"cmp"
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/github"
)

// A job is a job of the workflow, through all attempts of the run. GitHub starts a new attempt of the whole run for each
// re-run, and lists every job again under a new id, even a job whose earlier result it only carries over.
type job struct {
	id          string       // the same at every poll
	name, group string       // a short name for commands, and the matrix that the job belongs to
	title       string       // its name on GitHub, without the part that repeats the group
	inferenceX  bool         // its name on GitHub has one of the forms that the InferenceX benchmark uses
	attempts    []github.Job // each time it was queued, without the results that a re-run only carried over
	newestEntry github.Job   // its entry in the newest attempt of the run that lists it
}

func (j *job) lastAttempt() *github.Job { return &j.attempts[len(j.attempts)-1] }

// groupIntoJobs joins GitHub's entries from all attempts into jobs. Only the name connects a job's entries, and several jobs
// may have the same name.
func groupIntoJobs(listed []github.Job) (jobs []*job) {
	slices.SortFunc(listed, func(a, b github.Job) int { return cmp.Or(a.Attempt-b.Attempt, cmp.Compare(a.ID, b.ID)) })
	// A job that moves to another page during a poll is listed twice.
	listed = slices.CompactFunc(listed, func(a, b github.Job) bool { return a.ID == b.ID && a.Attempt == b.Attempt })
	byName := map[string][]*job{}
	for len(listed) > 0 {
		end := 1
		for end < len(listed) && listed[end].Attempt == listed[0].Attempt {
			end++
		}
		var queued []github.Job
		for _, entry := range listed[:end] {
			if j := carriedOver(byName[entry.Name], entry); j != nil {
				j.newestEntry = entry
			} else {
				queued = append(queued, entry)
			}
		}
		for _, entry := range queued {
			j := rerunOf(byName[entry.Name], entry)
			if j == nil {
				j = &job{id: fmt.Sprintf("%s-%d", model.Hash(entry.Name), len(byName[entry.Name]))}
				byName[entry.Name] = append(byName[entry.Name], j)
				jobs = append(jobs, j)
			}
			j.attempts = append(j.attempts, entry)
			j.newestEntry = entry
		}
		listed = listed[end:]
	}
	return jobs
}

// carriedOver returns the job whose earlier result an entry repeats, or nil. In a re-run, GitHub also lists the jobs that it did not run again.
func carriedOver(sameName []*job, entry github.Job) *job {
	for _, j := range sameName {
		last := j.lastAttempt()
		sameRun := entry.Started.Equal(last.Started) && entry.Ended.Equal(last.Ended) && entry.Conclusion == last.Conclusion
		if j.newestEntry.Attempt < entry.Attempt && entry.Status == github.Completed && sameRun {
			return j
		}
	}
	return nil
}

// rerunOf returns the job that an entry runs again, or nil. Among jobs of the same name it prefers one that did not succeed.
func rerunOf(sameName []*job, entry github.Job) (found *job) {
	for _, j := range sameName {
		if j.newestEntry.Attempt >= entry.Attempt {
			continue
		}
		if stateOf(j.lastAttempt().Conclusion) != model.Succeeded {
			return j
		}
		found = cmp.Or(found, j)
	}
	return found
}

// stateOf converts GitHub's conclusion. An unknown conclusion counts as a failure.
func stateOf(conclusion string) model.JobState {
	switch conclusion {
	case github.Success, github.Neutral:
		return model.Succeeded
	case github.Cancelled:
		return model.Cancelled
	case github.Skipped:
		return model.Skipped
	}
	return model.Failed
}

func hasFailed(j *github.Job) bool {
	return j.Status == github.Completed && stateOf(j.Conclusion) == model.Failed
}

// hasStarted reports whether a runner took the job. GitHub gives queued jobs a start time too, so that cannot be used.
func hasStarted(j *github.Job) bool {
	if j.Status != github.Completed {
		return j.Status == github.InProgress
	}
	state := stateOf(j.Conclusion)
	return state == model.Succeeded || state == model.Failed || state == model.Cancelled && (j.Runner != "" || len(j.Steps) > 0)
}

// currentStep names the step that a job is at, or is empty between steps.
func currentStep(j *github.Job) string {
	for _, step := range j.Steps {
		if step.Status == github.InProgress {
			return display.Printable(step.Name)
		}
	}
	return ""
}
