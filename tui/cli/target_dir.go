package cli

import (
	"context"
	"slices"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/results/store"
	"sweeptui/runner"
)

// A dirTarget is a command's RUN argument when that is a run directory. It implements target, the interface through which
// commands read, cancel and retry a run wherever it lives.
type dirTarget struct {
	run    *store.Run
	state  *model.State // nil until it has been read
	reader *store.Reader
}

func newDirTarget(run *store.Run) *dirTarget { return &dirTarget{run: run} }

func (t *dirTarget) Name() string { return t.run.Name() }

// Handle is the shortest argument that names the run, for the commands that messages suggest.
func (t *dirTarget) Handle() string { return shortestRunArg(t.run) }

func (t *dirTarget) ReadOnly() string { return t.run.ReadOnly() }

func (t *dirTarget) State(context.Context) (_ *model.State, err error) {
	if t.state == nil {
		t.state, t.reader, err = t.run.Load()
		return t.state, err
	}
	update, err := t.reader.Read()
	t.state.Fold(update)
	return t.state, err
}

// Inspect is State for the status command. It also restarts the supervisor of an unfinished run.
func (t *dirTarget) Inspect(ctx context.Context, _ bool) (*model.State, error) {
	state, err := t.State(ctx)
	if err == nil && !state.Over() {
		ensureSupervisor(t.run)
	}
	return state, err
}

// ensureSupervisor restarts the run's supervisor if it has gone. Failure is only a warning, since the command works without one.
func ensureSupervisor(run *store.Run) {
	if err := runner.Wake(run); err != nil {
		say("warning: %v", err)
	}
}

func (t *dirTarget) Describe(status *report.StatusJSON) {
	status.Dir = t.run.Dir
	status.ReadOnly = t.ReadOnly()
	lease, alive, _ := runner.Supervisor(t.run) // Inspect has warned of any error
	if alive && status.ReadOnly == "" {
		status.Supervisor = &report.SupervisorJSON{Host: lease.Host, PID: lease.PID}
	}
}

func (t *dirTarget) Watch(ctx context.Context, changed func(*model.State)) (*model.State, *model.Results, error) {
	state, err := runner.Watch(ctx, t.run, func(state *model.State) bool {
		changed(state)
		return state.Over()
	})
	if state == nil {
		return nil, nil, err
	}
	return state, state.Results(t.Name()), err
}

func (t *dirTarget) Logs(_ context.Context, job *model.JobWithAttempts, attempt *model.Attempt) ([]store.Log, error) {
	return t.run.Logs(job.ID, attempt.Number), nil
}

// MayLog reports whether the job's logs may still grow. A job that has ended counts only while
// a supervisor is alive to confirm the ending, or `logs -f` would wait for ever.
func (t *dirTarget) MayLog(job *model.JobWithAttempts) bool {
	if job.UnfinishedAttempt() == nil { // every attempt's processes are known to be gone
		return false
	}
	if !job.State().Final() {
		return true
	}
	_, alive, _ := runner.Supervisor(t.run) // a supervisor whose lease cannot be read counts as dead
	return alive
}

// Cancel cancels the jobs whose names match patterns or, given none, the whole run.
func (t *dirTarget) Cancel(ctx context.Context, patterns []string) error {
	if err := t.run.Writable(); err != nil {
		return err
	}
	state, ids, err := pickJobs(ctx, t, patterns)
	if err != nil {
		return err
	}
	wholeRun := len(ids) == 0
	var unfinished []*model.JobWithAttempts
	for _, job := range state.Jobs {
		picked := wholeRun || slices.Contains(ids, job.ID)
		// A pruned job is a row that tuning has not chosen. While tuning may still choose it, the user can cancel it by name.
		mayBeChosen := job.Pruned() && !wholeRun && state.TuningMayChooseMore()
		if picked && (!job.State().Final() || mayBeChosen) {
			unfinished = append(unfinished, job)
		}
	}
	if len(unfinished) > 0 {
		names := shortJobNames(state).ShortenText(report.NameList(report.JobNames(unfinished)))
		say("Cancelling %s: %s", display.Plural(len(unfinished), "job"), names)
	}
	if !state.Over() {
		if err := runner.Cancel(ctx, t.run, ids); err != nil {
			return err
		}
	}
	stoppedTuning := wholeRun && state.TuningMayChooseMore()
	if len(unfinished) == 0 && !stoppedTuning {
		say("There is nothing to cancel.")
	} else {
		say("Cancelled. `sweeptui retry %s` runs the trials that are missing.", t.Handle())
	}
	return nil
}

func (t *dirTarget) Retry(ctx context.Context, patterns []string, options retryOptions) error {
	state, ids, err := pickJobs(ctx, t, patterns)
	if err != nil {
		return err
	}
	var jobs []*model.JobWithAttempts
	if options.unsure { // remeasure the configs whose verdict is still within the noise
		ranking, _ := rank.Rank(state.Results(t.Name()), rank.Options{By: state.Plan.Rank}) // only a filter can fail
		jobs, err = runner.AddTrials(t.run, state, options.trials, ranking.Unsure())
	} else {
		jobs, err = runner.Retry(t.run, state, ids, options.trials)
	}
	switch {
	case err != nil:
		return err
	case len(jobs) == 0 && len(ids) == 0 && !options.unsure && state.TuningStatus().Stop.Interrupted():
		say("Tuning goes on. Watch with: sweeptui open %s", t.Handle())
	case len(jobs) == 0:
		say("There is nothing to retry.")
	case options.unsure:
		say("Starting the servers of %s again: %s", display.Plural(len(jobs), "job"), report.NameList(report.JobNames(jobs)))
		say("Watch with: sweeptui open %s", t.Handle())
	default:
		say("Running the missing trials of %s: %s", display.Plural(len(jobs), "job"), report.NameList(report.JobNames(jobs)))
		say("Watch with: sweeptui open %s", t.Handle())
	}
	return nil
}
