package runner

import (
	"os"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/model/sweep"
	"sweeptui/results/report"
	"sweeptui/results/store"
	"sweeptui/runner/executor/registry"
	"sweeptui/runner/policy"
)

// An Edit is a changed sweep file that is ready to be applied to a run. The embedded report.Edit lists, for the user, the jobs
// that it keeps, extends, starts anew, cancels and drops.
type Edit struct {
	report.Edit
	Notes []string
	Jobs  []*model.JobWithAttempts // every job after the edit, including those that the new plan no longer lists

	run      *store.Run
	sweep    *sweep.Sweep
	requests []*model.Event // the cancels and retries to send to the supervisor
}

// Preview works out what applying a sweep file to a run would do. It changes nothing.
func Preview(run *store.Run, file string) (*Edit, error) {
	if err := run.Writable(); err != nil {
		return nil, err
	}
	state, _, err := run.Load()
	if err != nil {
		return nil, err
	}
	// A run keeps its executor, since a different one could not find the run's jobs.
	s, err := Prepare(file, state.Plan.Executor)
	if err != nil {
		return nil, err
	}
	if err := checkReachable(run, state.Plan); err != nil {
		return nil, err
	}
	resubmit, err := registry.For(state.Plan).AdmitEdit(run, state.Plan, s.Plan) // whether queued jobs must be submitted again
	if err != nil {
		return nil, err
	}
	upgradedAt, err := upgradeTime(run)
	if err != nil {
		return nil, err
	}
	s.Plan.Revision = state.Plan.Revision + 1
	reuseJobIDs(state, s)
	r := editRules{state: state, before: snapshotJobs(state), resubmit: resubmit, upgradedAt: upgradedAt}
	previous := state.Plan
	state.Fold(model.Update{Plans: []*model.Plan{s.Plan}})
	r.reopened = policy.ReopenedLeaders(state)
	edit := &Edit{Notes: s.Notes, run: run, sweep: s}
	if policy.RenewTuning(previous, state) {
		edit.Notes = append(edit.Notes, "tuning goes on from the results so far, and will start more rows")
	} else if tune := s.Plan.Tune; tune != nil && tune.Budget > 0 && state.Coverage().Tried >= tune.Budget {
		edit.Notes = append(edit.Notes, "the budget of tune is spent, so no new row will start; raise it to go on")
	}
	for _, job := range state.Jobs {
		edit.add(job, r)
	}
	return edit, nil
}

// upgradeTime returns when the run's own copy of sweeptui was last replaced by a newer one: now if this edit will replace it, and
// the zero time if it never has been.
func upgradeTime(run *store.Run) (time.Time, error) {
	binary, err := newerBinary(run)
	if binary == "" || err != nil {
		return run.BinaryReplacedAt(), err
	}
	return run.Now()
}

// add sorts a job into one of the edit's lists, and notes the requests that it needs.
func (e *Edit) add(job *model.JobWithAttempts, r editRules) {
	e.Jobs = append(e.Jobs, job)
	before, known := r.before[job.ID]
	switch {
	case job.RemovedByEdit && before.removedByEdit:
		// An earlier edit has already removed this job.
	case job.Pruned():
		// Tuning has not chosen this row, and the edit does not start it.
	case job.RemovedByEdit && job.State().Final():
		e.Dropped = append(e.Dropped, job.Name)
	case job.RemovedByEdit:
		e.Cancelled = append(e.Cancelled, job.Name)
	case !known || before.pruned:
		e.Anew = append(e.Anew, job.Name)
	case r.resumes(job):
		e.Extended = append(e.Extended, job.Name)
		e.requests = append(e.requests, job.RetryEvent("", model.RetryEdited))
	case r.restarts(job):
		e.Anew = append(e.Anew, job.Name)
		e.requests = append(e.requests, cancelEvent(job, job.LastAttempt()), job.RetryEvent("", model.RetryEdited))
	case !job.State().Final() && plannedTrials(job) > before.plannedTrials:
		e.Extended = append(e.Extended, job.Name)
	default:
		e.Kept = append(e.Kept, job.Name)
	}
}

// Apply makes the edit the run's newest revision, and returns without waiting for what it starts.
func (e *Edit) Apply() error {
	plan := e.sweep.Plan
	if err := upgrade(e.run, plan); err != nil {
		return err
	}
	environmentID, err := e.run.SaveEnvironment(append(os.Environ(), e.sweep.Secrets...))
	if err != nil {
		return err
	}
	plan.Submission = environmentID
	if err := e.run.AddPlan(plan, e.sweep.Source); err != nil {
		e.run.ForgetEnvironments(environmentID)
		return err
	}
	if len(e.requests) > 0 {
		return submit(e.run, e.sweep.Secrets, e.requests)
	}
	return Wake(e.run) // starts a supervisor if there is work and none is alive
}

// editRules decide whether a job that the edit keeps needs another attempt.
type editRules struct {
	state      *model.State         // with the new plan
	before     map[string]jobBefore // by id
	resubmit   bool                 // the executor's settings have changed
	reopened   []string             // ids of tuning's best jobs whose searches must continue, for example because a limit changed
	upgradedAt time.Time            // see upgradeTime
}

// A jobBefore is a job as it was before the edit.
type jobBefore struct {
	*model.Job
	removedByEdit bool
	pruned        bool
	plannedTrials int
}

func snapshotJobs(state *model.State) map[string]jobBefore {
	jobs := map[string]jobBefore{}
	for _, job := range state.Jobs {
		jobs[job.ID] = jobBefore{Job: job.Job, removedByEdit: job.RemovedByEdit, pruned: job.Pruned(), plannedTrials: plannedTrials(job)}
	}
	return jobs
}

func plannedTrials(job *model.JobWithAttempts) int {
	_, planned := job.Trials()
	return planned
}

// resumes reports whether a job that has ended, or that an earlier edit has stopped, gets another attempt.
func (r editRules) resumes(job *model.JobWithAttempts) bool {
	before := r.before[job.ID]
	switch {
	case job.State() == model.Succeeded:
		return policy.LacksTrials(r.state, job) || slices.Contains(r.reopened, job.ID)
	case job.State() == model.Skipped || before.removedByEdit:
		return true
	case job.State() == model.Failed:
		return mayNowSucceed(before.Job, job)
	}
	return false
}

// restarts reports whether the job's submitted attempt cannot carry out the edit, and so must be cancelled and retried.
func (r editRules) restarts(job *model.JobWithAttempts) bool {
	before := r.before[job.ID]
	attempt := job.LastAttempt()
	// Outstanding means that the executor may have the attempt. Cancel, Finished and Started are events, nil until they happen.
	if !attempt.Outstanding() || attempt.Cancel != nil || attempt.Finished != nil {
		return false
	}
	if attempt.Started == nil {
		// The attempt is queued with scheduler options or resources that the edit has changed, and might never start.
		return r.state.Plan.HasScheduler() && (r.resubmit || job.Resources != before.Resources)
	}
	// An older binary would measure a new load without the settings that it does not know.
	return attempt.Started.Time.Before(r.upgradedAt) && hasNewPoints(before.Job, job.Job)
}

// mayNowSucceed reports whether an edit that leaves a failed job's command unchanged may still have fixed it. Removing a load point
// always may. If the server had become ready, so may adding one; if it had not, so may a change of server.ready.
func mayNowSucceed(before *model.Job, job *model.JobWithAttempts) bool {
	pointsRemoved := hasNewPoints(job.Job, before)
	if job.EffectiveAttempt().Ready != nil {
		return pointsRemoved || hasNewPoints(before, job.Job)
	}
	return pointsRemoved || job.Server != nil && model.Hash(job.Server.Ready) != model.Hash(before.Server.Ready)
}

// hasNewPoints reports whether after has a load point that before lacks.
func hasNewPoints(before, after *model.Job) bool {
	return slices.ContainsFunc(after.LoadPoints, func(p model.LoadPoint) bool { return !hasPoint(before, p.Key) })
}

func hasPoint(job *model.Job, key string) bool {
	return slices.ContainsFunc(job.LoadPoints, func(p model.LoadPoint) bool { return p.Key == key })
}

// reuseJobIDs gives each job of the new plan the id of an earlier job that ran the same thing, so that a job keeps its results
// even if the edit renames it. Jobs that run the same thing have the same Key.
func reuseJobIDs(state *model.State, s *sweep.Sweep) {
	plan := s.Plan
	planned := map[string]bool{}
	for i := range plan.Jobs {
		planned[plan.Jobs[i].Key] = true
	}
	unmatched := map[string][]*model.Job{} // by key
	for _, job := range state.Jobs {
		key := job.Key
		if !planned[key] && len(s.Secrets) > 0 {
			key = s.KeyOf(job.Job) // the key changes when a value turns out to be a secret
		}
		unmatched[key] = append(unmatched[key], job.Job)
	}
	// Jobs that differ only in load share a key, so the closest matches are made first.
	criteria := []func(job, earlier *model.Job) bool{
		func(job, earlier *model.Job) bool { return job.ID == earlier.ID },
		func(job, earlier *model.Job) bool { return job.Name == earlier.Name },
		func(job, earlier *model.Job) bool {
			return len(job.LoadPoints) == 0 || hasPoint(earlier, job.LoadPoints[0].Key)
		},
	}
	matched := make([]bool, len(plan.Jobs))
	for _, same := range criteria {
		for i := range plan.Jobs {
			job := &plan.Jobs[i]
			candidates := unmatched[job.Key]
			k := slices.IndexFunc(candidates, func(earlier *model.Job) bool { return same(job, earlier) })
			if matched[i] || k < 0 {
				continue
			}
			job.ID = candidates[k].ID
			matched[i] = true
			unmatched[job.Key] = slices.Delete(candidates, k, k+1)
		}
	}
}
