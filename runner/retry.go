package runner

import (
	"fmt"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/policy"
)

// Retry gives another attempt to the failed, cancelled and skipped jobs among ids, or among all if ids is empty.
// A job that is named also gets one if it succeeded and new limits leave it more to do. It returns those jobs.
// A pruned row runs only if it is named. Without ids, tuning that was interrupted goes on.
// Unless trials is 0, it also raises their count of trials. It takes a state that has just been read, and changes it.
func Retry(run *store.Run, state *model.State, ids []string, trials int) ([]*model.JobTrack, error) {
	if err := run.Writable(); err != nil {
		return nil, err
	}
	r := retry{run: run, state: state, followLimits: len(ids) > 0 && trials == 0}
	r.resumeTuning = len(ids) == 0 && state.TuningStatus().Stop.Interrupted()
	for _, job := range chosenJobs(state, ids) {
		if job.Replaced || job.Pruned() && len(ids) == 0 {
			continue
		}
		r.jobs = append(r.jobs, job)
		if trials > 0 && job.Eval == nil {
			r.raises = append(r.raises, &model.Event{Kind: model.TrialsRequested, Job: job.ID, Trials: trials})
		}
	}
	r.jobs = append(r.jobs, prunedEvals(state, r.jobs)...)
	return r.submit()
}

// prunedEvals returns the accuracy jobs to start along with the pruned rows (those that tuning has not chosen) among jobs.
// A row cannot win without its eval. Evals that are already among jobs are left out.
func prunedEvals(state *model.State, jobs []*model.JobTrack) (evals []*model.JobTrack) {
	needed := map[string]bool{} // by the key of the row
	listed := map[*model.JobTrack]bool{}
	for _, job := range jobs {
		needed[job.Key] = needed[job.Key] || job.Pruned()
		listed[job] = true
	}
	for _, job := range state.Current() {
		if job.Eval != nil && job.Pruned() && needed[job.Eval.For] && !listed[job] {
			evals = append(evals, job)
		}
	}
	return evals
}

// AddTrials measures some configs again on a fresh start of their servers, since more trials on the same start
// cannot show the variation between starts. Unless trials is 0, it also raises their count of trials.
// A job that is still running only gets the higher count. It returns the jobs that will do more.
func AddTrials(run *store.Run, state *model.State, trials int, configs []*model.Config) ([]*model.JobTrack, error) {
	if err := run.Writable(); err != nil {
		return nil, err
	}
	r := retry{run: run, state: state, remeasure: map[*model.JobTrack][]string{}}
	for _, config := range configs {
		job := state.Job(config.JobID)
		if job == nil || job.Replaced {
			continue
		}
		if trials > 0 {
			r.raises = append(r.raises, &model.Event{Kind: model.TrialsRequested, Job: job.ID, Trials: trials, Configs: []string{config.Key}})
		}
		if r.remeasure[job] == nil {
			r.jobs = append(r.jobs, job)
		}
		r.remeasure[job] = append(r.remeasure[job], config.Key)
	}
	return r.submit()
}

// A retry is a user's request for more work from some of a run's jobs.
type retry struct {
	run          *store.Run
	state        *model.State
	jobs         []*model.JobTrack
	raises       []*model.Event               // requests that raise a job's count of trials
	remeasure    map[*model.JobTrack][]string // the keys of the configs that get a fresh start
	followLimits bool                         // a job that has succeeded goes on if the limits now ask for more
	resumeTuning bool
}

// submit records the raises, and a new attempt for each job that has ended with work left. It returns all that will do more.
func (r retry) submit() ([]*model.JobTrack, error) {
	r.state.Fold(model.Update{Events: r.raises})
	requests := r.raises
	var working []*model.JobTrack
	for _, job := range r.jobs {
		ended := job.State().Final()
		switch {
		case ended && len(r.remeasure[job]) > 0:
			requests = append(requests, r.freshStart(job))
		case ended && r.hasWorkLeft(job):
			requests = append(requests, job.RetryEvent("", model.RetryByUser))
		case ended || len(r.raises) == 0:
			continue
		}
		working = append(working, job)
	}
	if r.resumeTuning {
		requests = append(requests, r.state.TuningEvent(model.ResumeTuning))
	}
	if len(working) == 0 && !r.resumeTuning {
		if r.state.Over() {
			return nil, nil
		}
		return nil, Wake(r.run)
	}
	if err := checkReachable(r.run, r.state.Plan); err != nil {
		return nil, err
	}
	if err := r.checkFiles(working); err != nil {
		return nil, err
	}
	secrets, err := secretsOf(r.state.Plan)
	if err != nil {
		return nil, err
	}
	if err := upgrade(r.run, r.state.Plan); err != nil {
		return nil, err
	}
	return working, submit(r.run, secrets, requests)
}

// freshStart returns the request to measure the job's configs again on a new start of its server.
// If r.raises already set the count of trials, it asks for a minimum of just one trial on that start.
func (r retry) freshStart(job *model.JobTrack) *model.Event {
	trials := 0
	if len(r.raises) > 0 {
		trials = 1
	}
	return job.FreshStartEvent("", model.RetryOpenVerdict, r.remeasure[job], trials)
}

// hasWorkLeft reports whether a job that has ended would do anything in another attempt.
func (r retry) hasWorkLeft(job *model.JobTrack) bool {
	if job.State() != model.Succeeded || policy.LacksTrials(r.state, job) {
		return true
	}
	if !r.followLimits {
		return false
	}
	_, due := policy.Trial(policy.For(r.state, job, 0, nil))
	return due
}

// checkFiles checks the files of these jobs alone, at the raised count of trials.
func (r retry) checkFiles(jobs []*model.JobTrack) error {
	plan := model.Plan{Dir: r.state.Plan.Dir, Trials: r.state.Plan.Trials}
	for _, raise := range r.raises {
		plan.Trials.Max = max(plan.Trials.Max, raise.Trials)
	}
	for _, job := range jobs {
		plan.Jobs = append(plan.Jobs, *job.Job)
	}
	return checkFiles(&plan)
}

// secretsOf reads the secrets that a plan's sweep file spells out.
func secretsOf(plan *model.Plan) ([]string, error) {
	if len(plan.Secrets) == 0 {
		return nil, nil
	}
	s, err := parse(plan.File)
	if err != nil {
		return nil, fmt.Errorf("the run keeps no secrets, and its sweep file, which has them, cannot be read: %w", err)
	}
	return s.Secrets, nil
}
