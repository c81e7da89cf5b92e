package runner

import (
	"os"
	"slices"

	"sweeptui/model"
	"sweeptui/model/sweep"
	"sweeptui/results/report"
	"sweeptui/results/store"
)

// An Edit is a changed sweep that is ready to be applied to a run.
type Edit struct {
	report.Edit // what it would do
	Notes       []string

	run     *store.Run
	sweep   *sweep.Sweep
	retries []*model.Event
}

// Preview works out an edit. It changes nothing.
func Preview(run *store.Run, file string) (*Edit, error) {
	state, err := loadOwn(run)
	if err != nil {
		return nil, err
	}
	// A run stays with its executor: the other could not find its jobs.
	s, err := Prepare(file, state.Plan.Executor)
	if err != nil {
		return nil, err
	}
	if err := reachable(run, state.Plan); err != nil {
		return nil, err
	}
	if host, _ := os.Hostname(); host == run.Host {
		if _, err := CheckHost(s.Plan); err != nil {
			return nil, err
		}
	}
	edit := &Edit{Notes: s.Notes, run: run, sweep: s}
	s.Plan.Revision, s.Plan.Slurm.Cluster = state.Plan.Revision+1, state.Plan.Slurm.Cluster
	carryIDs(state, s.Plan)
	known, current := map[string]bool{}, map[string]bool{}
	for _, t := range state.Jobs {
		known[t.ID], current[t.ID] = true, !t.Replaced
	}
	before, was := map[string]int{}, map[string]*model.Job{}
	for _, t := range state.Current() {
		_, before[t.ID] = t.Trials()
		was[t.ID] = t.Job
	}
	state.Fold(model.Update{Plans: []*model.Plan{s.Plan}})
	for _, t := range state.Jobs {
		_, planned := t.Trials()
		// A job that an earlier edit stopped goes on when it is back.
		resumes := t.State() == model.Skipped || t.State() == model.Succeeded && lacksTrials(state, t) ||
			!current[t.ID] && t.State() != model.Succeeded || current[t.ID] && t.State() == model.Failed && worthAnotherGo(was[t.ID], t)
		switch {
		case t.Replaced && !current[t.ID]:
		case t.Replaced && t.State().Final():
			edit.Dropped = append(edit.Dropped, t.Name)
		case t.Replaced:
			edit.Cancelled = append(edit.Cancelled, t.Name)
		case !known[t.ID]:
			edit.Anew = append(edit.Anew, t.Name)
		case resumes:
			edit.Extended, edit.retries = append(edit.Extended, t.Name), append(edit.retries, retryEvent(t, "", "the sweep was edited"))
		case !t.State().Final() && planned > before[t.ID]:
			edit.Extended = append(edit.Extended, t.Name)
		default:
			edit.Kept = append(edit.Kept, t.Name)
		}
	}
	return edit, nil
}

// worthAnotherGo reports whether an edit that leaves a failed job's key alone may have cured it, or
// has brought load that its server can take. Otherwise it would only fail again.
func worthAnotherGo(was *model.Job, t *model.JobTrack) bool {
	lacks := func(a, b *model.Job) bool {
		return slices.ContainsFunc(b.Points, func(p model.Point) bool {
			return !slices.ContainsFunc(a.Points, func(q model.Point) bool { return q.Key == p.Key })
		})
	}
	if t.Last().Ready != nil {
		return lacks(t.Job, was) || lacks(was, t.Job)
	}
	return lacks(t.Job, was) || t.Server != nil && model.Hash(t.Server.Ready) != model.Hash(was.Server.Ready)
}

// carryIDs gives each job that runs the same thing as an earlier one that job's id, whatever it is called now.
func carryIDs(state *model.State, plan *model.Plan) {
	earlier := map[string][]*model.JobTrack{}
	for _, t := range state.Jobs {
		earlier[t.Key] = append(earlier[t.Key], t)
	}
	carried := make([]bool, len(plan.Jobs))
	// Jobs that differ only in load share a key, so the closest matches are made first.
	for _, same := range []func(*model.Job, *model.JobTrack) bool{
		func(j *model.Job, t *model.JobTrack) bool { return j.ID == t.ID },
		func(j *model.Job, t *model.JobTrack) bool { return j.Name == t.Name },
		func(j *model.Job, t *model.JobTrack) bool {
			return len(j.Points) == 0 || slices.ContainsFunc(t.Points, func(p model.Point) bool { return p.Key == j.Points[0].Key })
		},
	} {
		for i := range plan.Jobs {
			j := &plan.Jobs[i]
			if k := slices.IndexFunc(earlier[j.Key], func(t *model.JobTrack) bool { return same(j, t) }); k >= 0 && !carried[i] {
				j.ID, carried[i] = earlier[j.Key][k].ID, true
				earlier[j.Key] = slices.Delete(earlier[j.Key], k, k+1)
			}
		}
	}
}

// Apply makes the edit the run's newest revision, and returns without waiting for what it starts.
func (e *Edit) Apply() (err error) {
	plan := e.sweep.Plan
	if plan.Submission, err = e.run.SaveEnvironment(append(os.Environ(), e.sweep.Secrets...)); err != nil {
		return err
	}
	if err := e.run.AddPlan(plan, e.sweep.Source); err != nil {
		e.run.ForgetEnvironments(plan.Submission)
		return err
	}
	if len(e.retries) > 0 {
		return ask(e.run, e.sweep.Secrets, e.retries)
	}
	return Wake(e.run)
}
