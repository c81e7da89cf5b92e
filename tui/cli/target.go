package cli

import (
	"context"
	"errors"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/results/store"
	"sweeptui/runner/actions"
)

// A target is the run that a command's RUN argument names, wherever it lives: in a directory, or in GitHub Actions.
type target interface {
	Name() string
	// Handle is the shortest argument that names the run from the current directory.
	Handle() string
	// ReadOnly says why the run cannot be changed. It is empty if it can be.
	ReadOnly() string

	// State returns the run as it is now. Calling it again is cheap, and may change the state that it returned before.
	State(ctx context.Context) (*model.State, error)
	// Inspect is State for the status command: it also fetches the causes of failures, or restarts a lost supervisor.
	// With refresh, it bypasses any cache.
	Inspect(ctx context.Context, refresh bool) (*model.State, error)
	// Describe fills in the fields that are not in the run's state, such as its directory or URL.
	Describe(status *report.StatusJSON)
	// Watch calls changed with each new state until the run is over. It returns the last one, if any, even with an error.
	Watch(ctx context.Context, changed func(*model.State)) (*model.State, *model.Results, error)

	// Logs lists the files with an attempt's output.
	Logs(ctx context.Context, job *model.JobWithAttempts, attempt *model.Attempt) ([]store.Log, error)
	// MayLog reports whether a job's logs may still grow.
	MayLog(job *model.JobWithAttempts) bool

	// Cancel and Retry act on the jobs that patterns pick, or else on the whole run, and say what they have done.
	Cancel(ctx context.Context, patterns []string) error
	Retry(ctx context.Context, patterns []string, options retryOptions) error
}

// findTarget opens a command's RUN argument, which is the URL of an Actions run or else names a run directory.
func findTarget(arg string) (target, error) {
	if actions.IsURL(arg) {
		return openActionsTarget(arg)
	}
	run, err := store.Open(arg)
	if err != nil {
		return nil, err
	}
	return newDirTarget(run), nil
}

// openRunDir opens a RUN argument that must be a directory, for the commands that change a run's files.
func openRunDir(arg string) (*store.Run, error) {
	if actions.IsURL(arg) {
		return nil, errors.New("this command takes a run directory; an Actions run is edited and shared on GitHub")
	}
	return store.Open(arg)
}

// pickJobs returns the run's state, and the ids of the jobs that patterns pick.
func pickJobs(ctx context.Context, run target, patterns []string) (*model.State, []string, error) {
	state, err := run.State(ctx)
	if err != nil {
		return nil, nil, err
	}
	jobs, err := matchJobs(state, patterns)
	return state, report.JobIDs(jobs), err
}
