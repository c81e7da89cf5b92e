package runner

import (
	"fmt"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/policy"
)

// Retry gives another attempt to the failed, cancelled and skipped jobs among ids, or among all jobs if ids is empty, and returns
// the jobs that will do more. A job in ids also gets an attempt if it succeeded but new limits leave it more to measure, or if
// tuning has not chosen it (it is pruned). Without ids, tuning that was interrupted goes on. Unless trials is 0, Retry also raises the
// jobs' count of trials. The caller must have just read state, which Retry changes.
func Retry(run *store.Run, state *model.State, ids []string, trials int) ([]*model.JobWithAttempts, error) {
	if err := run.Writable(); err != nil {
		return nil, err
	}
	r := retry{run: run, state: state, rerunForNewLimits: len(ids) > 0 && trials == 0}
	r.resumeTuning = len(ids) == 0 && state.TuningStatus().Stop.Interrupted() // Stop is why tuning stopped
	for _, job := range chosenJobs(state, ids) {
		if job.RemovedByEdit || job.Pruned() && len(ids) == 0 {
			continue
		}
		r.jobs = append(r.jobs, job)
		if trials > 0 && job.Eval == nil {
			r.trialIncreases = append(r.trialIncreases, &model.Event{Kind: model.TrialsRequested, Job: job.ID, Trials: trials})
		}
	}
	r.jobs = append(r.jobs, prunedEvals(state, r.jobs)...)
	return r.submit()
}

// prunedEvals returns the eval jobs (accuracy tests) that belong to the pruned rows among jobs, since a row cannot rank first
// without its eval. Evals that are already among jobs are left out.
func prunedEvals(state *model.State, jobs []*model.JobWithAttempts) (evals []*model.JobWithAttempts) {
	needed := map[string]bool{} // by the key of the row
	listed := map[*model.JobWithAttempts]bool{}
	for _, job := range jobs {
		needed[job.Key] = needed[job.Key] || job.Pruned()
		listed[job] = true
	}
	for _, job := range state.JobsInLatestPlan() {
		if job.Eval != nil && job.Pruned() && needed[job.Eval.For] && !listed[job] {
			evals = append(evals, job)
		}
	}
	return evals
}

// AddTrials measures some configs again on a fresh start of their servers, since more trials on the same start
// cannot show the variation between starts. Unless trials is 0, it also raises their count of trials.
// A job that is still running only gets the higher count. It returns the jobs that will do more.
func AddTrials(run *store.Run, state *model.State, trials int, configs []*model.Config) ([]*model.JobWithAttempts, error) {
	if err := run.Writable(); err != nil {
		return nil, err
	}
	r := retry{run: run, state: state, remeasure: map[*model.JobWithAttempts][]string{}}
	for _, config := range configs {
		job := state.Job(config.JobID)
		if job == nil || job.RemovedByEdit {
			continue
		}
		if trials > 0 {
			r.trialIncreases = append(r.trialIncreases, &model.Event{Kind: model.TrialsRequested, Job: job.ID, Trials: trials, Configs: []string{config.Key}})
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
	run               *store.Run
	state             *model.State
	jobs              []*model.JobWithAttempts
	trialIncreases    []*model.Event                      // requests that raise a job's count of trials
	remeasure         map[*model.JobWithAttempts][]string // the keys of the configs that get a fresh start
	rerunForNewLimits bool                                // a job that has succeeded runs again if changed limits call for more trials
	resumeTuning      bool
}

// submit requests the higher counts of trials, and a new attempt for each job that has ended with work left. It returns the jobs
// that will do more.
func (r retry) submit() ([]*model.JobWithAttempts, error) {
	r.state.Fold(model.Update{Events: r.trialIncreases})
	requests := r.trialIncreases
	var working []*model.JobWithAttempts
	for _, job := range r.jobs {
		ended := job.State().Final()
		switch {
		case ended && len(r.remeasure[job]) > 0:
			requests = append(requests, r.freshStart(job))
		case ended && r.hasWorkLeft(job):
			requests = append(requests, job.RetryEvent("", model.RetryByUser))
		case ended || len(r.trialIncreases) == 0:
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
		return nil, Wake(r.run) // starts a supervisor, if the run has none
	}
	// If a supervisor has to start on this host, it must be able to see the run's jobs.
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
	// The run's copy of sweeptui is replaced with this program, if this one is newer.
	if err := upgrade(r.run, r.state.Plan); err != nil {
		return nil, err
	}
	return working, submit(r.run, secrets, requests)
}

// freshStart returns the request to measure the job's configs again on a new start of its server.
// The reason RetryOpenVerdict means that the user wants to settle the job's rank.
func (r retry) freshStart(job *model.JobWithAttempts) *model.Event {
	trials := 0 // stands for the plan's count
	if len(r.trialIncreases) > 0 {
		trials = 1 // a minimum: the start runs all that is missing from the raised count
	}
	return job.FreshStartEvent("", model.RetryOpenVerdict, r.remeasure[job], trials)
}

// hasWorkLeft reports whether a job that has ended would do anything in another attempt.
func (r retry) hasWorkLeft(job *model.JobWithAttempts) bool {
	if job.State() != model.Succeeded || policy.LacksTrials(r.state, job) {
		return true
	}
	if !r.rerunForNewLimits {
		return false
	}
	const nextAttempt = 0 // stands for an attempt that is yet to be made
	_, needsTrial := policy.Trial(policy.For(r.state, job, nextAttempt, nil))
	return needsTrial
}

// checkFiles checks that the files which these jobs read, such as traces and prompts, suffice for the raised count of trials.
func (r retry) checkFiles(jobs []*model.JobWithAttempts) error {
	plan := model.Plan{Dir: r.state.Plan.Dir, Trials: r.state.Plan.Trials}
	for _, increase := range r.trialIncreases {
		plan.Trials.Max = max(plan.Trials.Max, increase.Trials)
	}
	for _, job := range jobs {
		plan.Jobs = append(plan.Jobs, *job.Job)
	}
	return checkFiles(&plan)
}

// secretsOf reads the secrets that are written in a plan's sweep file. The run directory never stores them.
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
