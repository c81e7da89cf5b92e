package runner

import (
	"context"
	"fmt"
	"os"
	"slices"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/policy"
)

// chosen returns the plan's jobs with the given ids; for none, all of them.
func chosen(state *model.State, ids []string) []*model.JobTrack {
	if len(ids) == 0 {
		return state.Jobs
	}
	var jobs []*model.JobTrack
	for _, id := range ids {
		if t := state.Job(id); t != nil {
			jobs = append(jobs, t)
		}
	}
	return jobs
}

// loadOwn reads a run that the user may change.
func loadOwn(run *store.Run) (*model.State, error) {
	if err := writable(run); err != nil {
		return nil, err
	}
	state, _, err := run.Load()
	return state, err
}

// Cancel stops jobs, all of them if ids is empty, and returns when their processes and allocations are gone.
func Cancel(ctx context.Context, run *store.Run, ids []string) error {
	if err := writable(run); err != nil {
		return err
	}
	var requestErr error
	asked, first := map[*model.Attempt]bool{}, true
	_, err := Watch(ctx, run, func(state *model.State) bool {
		var events []*model.Event
		waiting := false
		for _, t := range chosen(state, ids) {
			for _, a := range t.Attempts {
				// The supervisor may have added an attempt before it heard of the cancel; another user's retry stands.
				if !a.Over() && !asked[a] && (first || a.Retry != nil && a.Retry.Request == "") {
					if asked[a] = true; a.Cancel == nil && !a.State().Final() {
						events = append(events, &model.Event{Kind: model.CancelRequested, Job: t.ID, Attempt: a.Number})
					}
				}
				waiting = waiting || asked[a] && !a.Over()
			}
		}
		if first = false; len(events) > 0 {
			requestErr = run.Request(events...)
		}
		ending := !state.Over() && state.Idle()
		return requestErr != nil || !waiting && !ending
	})
	if requestErr != nil {
		return requestErr
	}
	return err
}

// Retry gives another attempt to the failed, cancelled and skipped jobs among ids, or among all if ids is empty.
// A job that is named also gets one if it succeeded and new limits leave it more to do. It returns those jobs.
// Unless trials is 0, it also raises their count of trials.
func Retry(run *store.Run, ids []string, trials int) ([]*model.JobTrack, error) {
	state, err := loadOwn(run)
	if err != nil {
		return nil, err
	}
	jobs := slices.DeleteFunc(slices.Clone(chosen(state, ids)), func(t *model.JobTrack) bool { return t.Replaced })
	var raises []*model.Event
	for _, t := range jobs {
		if trials > 0 && t.Eval == nil {
			raises = append(raises, &model.Event{Kind: model.TrialsRequested, Job: t.ID, Trials: trials})
		}
	}
	return again(run, state, jobs, raises, len(ids) > 0 && trials == 0)
}

// AddTrials raises the count of trials of some configs, and runs what is then missing. It returns the jobs that will.
func AddTrials(run *store.Run, trials int, configs []*model.Config) ([]*model.JobTrack, error) {
	state, err := loadOwn(run)
	if err != nil {
		return nil, err
	}
	var jobs []*model.JobTrack
	var raises []*model.Event
	for _, c := range configs {
		if t := state.Job(c.JobID); t != nil && !t.Replaced {
			if raises = append(raises, &model.Event{Kind: model.TrialsRequested, Job: t.ID, Trials: trials, Configs: []string{c.Key}}); !slices.Contains(jobs, t) {
				jobs = append(jobs, t)
			}
		}
	}
	return again(run, state, jobs, raises, false)
}

// again asks for raises, and for new attempts of those jobs that have ended with work left. It returns all that will do more.
func again(run *store.Run, state *model.State, jobs []*model.JobTrack, raises []*model.Event, named bool) (busy []*model.JobTrack, err error) {
	state.Fold(model.Update{Events: raises})
	events := raises
	for _, t := range jobs {
		due := t.State() != model.Succeeded || lacksTrials(state, t)
		if !due && named {
			_, due = policy.Trial(policy.For(state, t, 0, nil))
		}
		if due && t.State().Final() {
			events = append(events, retryEvent(t, "", "asked for"))
		}
		if due && (t.State().Final() || len(raises) > 0) {
			busy = append(busy, t)
		}
	}
	if len(busy) == 0 {
		return nil, Wake(run)
	}
	if err := reachable(run, state.Plan); err != nil {
		return nil, err
	}
	due := model.Plan{Dir: state.Plan.Dir, Trials: state.Plan.Trials}
	for _, raise := range raises {
		due.Trials.Max = max(due.Trials.Max, raise.Trials)
	}
	for _, t := range busy {
		due.Jobs = append(due.Jobs, *t.Job)
	}
	if err := checkFiles(&due); err != nil {
		return nil, err
	}
	var secrets []string
	if len(state.Plan.Secrets) > 0 {
		s, err := parse(state.Plan.File)
		if err != nil {
			return nil, fmt.Errorf("the run keeps no secrets, and its sweep file, which has them, cannot be read: %w", err)
		}
		secrets = s.Secrets
	}
	return busy, ask(run, secrets, events)
}

// ask records a request for work, which will get this command's environment.
func ask(run *store.Run, secrets []string, events []*model.Event) error {
	id, err := run.SaveEnvironment(append(os.Environ(), secrets...))
	if err != nil {
		return err
	}
	for _, e := range events {
		e.Submission = id
	}
	if err := run.Request(events...); err != nil {
		run.ForgetEnvironments(id)
		return err
	}
	return Wake(run)
}
