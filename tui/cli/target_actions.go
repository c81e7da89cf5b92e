package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/results/store"
	"sweeptui/runner/actions"
)

// An actionsTarget is a command's RUN argument when that is a GitHub Actions run. It implements target through a mirror: the
// cached copy of the run, which polls GitHub.
type actionsTarget struct {
	mirror *actions.Mirror
	name   string // known after the first read
}

func openActionsTarget(url string) (target, error) {
	mirror, err := actions.Open(url)
	if err != nil {
		return nil, err
	}
	return &actionsTarget{mirror: mirror}, nil
}

func (t *actionsTarget) Name() string     { return t.name }
func (t *actionsTarget) Handle() string   { return t.mirror.URL() } // what to type as RUN
func (t *actionsTarget) ReadOnly() string { return t.mirror.ReadOnly() }

// read returns the mirror's view of the run. needs says what to download besides the jobs' states.
func (t *actionsTarget) read(ctx context.Context, needs actions.Needs) (actions.Snapshot, error) {
	snapshot, err := t.mirror.Read(ctx, needs)
	t.name = snapshot.Name
	return snapshot, err
}

func (t *actionsTarget) State(ctx context.Context) (*model.State, error) {
	snapshot, err := t.read(ctx, actions.Needs{})
	if err != nil {
		return nil, err
	}
	return snapshot.State, t.mirror.PermanentError() // nil if the last poll's error is only temporary
}

// Inspect is State for the status command: it also reads the causes of failures from the jobs' logs.
func (t *actionsTarget) Inspect(ctx context.Context, refresh bool) (*model.State, error) {
	began := time.Now()
	snapshot, err := t.read(ctx, actions.Needs{Causes: true, Fresh: refresh})
	if err != nil {
		return nil, err
	}
	warnOfReadError(snapshot)
	if snapshot.Err == nil && snapshot.AsOf.Before(began) && snapshot.State.RunState() != model.Succeeded {
		say("This is the run as it ended, from the cache. If it has been re-run on GitHub since, add --refresh.")
	}
	return snapshot.State, nil
}

// warnOfReadError prints the error from reading GitHub. A failed poll is left out: the state records that as Stale, and the
// commands print it from there.
func warnOfReadError(snapshot actions.Snapshot) {
	if stale, _ := snapshot.State.Stale(); snapshot.Err != nil && stale == "" {
		say("warning: %v", snapshot.Err)
	}
}

func (t *actionsTarget) Describe(status *report.StatusJSON) {
	status.URL = t.mirror.URL()
	status.ReadOnly = t.ReadOnly()
}

func (t *actionsTarget) Watch(ctx context.Context, changed func(*model.State)) (*model.State, *model.Results, error) {
	snapshot, err := t.mirror.Watch(ctx, func(s actions.Snapshot) { changed(s.State) })
	if err != nil {
		return nil, nil, err
	}
	warnOfReadError(snapshot)
	for _, problem := range snapshot.Results.Problems {
		say("warning: %s", problem)
	}
	return snapshot.State, snapshot.Results, nil
}

func (t *actionsTarget) Logs(ctx context.Context, _ *model.JobWithAttempts, attempt *model.Attempt) ([]store.Log, error) {
	path, err := t.mirror.Log(ctx, attempt)
	if notYet, ok := errors.AsType[*actions.NoLogYetError](err); ok {
		return nil, logNotReady{notYet}
	}
	if path == "" {
		return nil, err
	}
	return []store.Log{{Name: actions.LogName, Path: path}}, nil
}

// MayLog reports whether a job's logs may still grow.
func (t *actionsTarget) MayLog(job *model.JobWithAttempts) bool {
	return job.UnfinishedAttempt() != nil
}

func (t *actionsTarget) Cancel(ctx context.Context, patterns []string) error {
	if len(patterns) > 0 {
		return fmt.Errorf("%w: sweeptui cancel %s", actions.ErrCancelJob, t.Handle())
	}
	jobs, err := t.mirror.Cancel(ctx)
	switch {
	case errors.Is(err, actions.ErrEnded):
		say("There is nothing to cancel.")
		return nil
	case err != nil:
		return err
	case len(jobs) == 0:
		say("GitHub is cancelling the run.")
	default:
		say("GitHub is cancelling %s: %s", display.Plural(len(jobs), "job"), report.NameList(report.JobNames(jobs)))
	}
	say("Their clean-up steps can take five minutes. Wait for them with: sweeptui wait %s", t.Handle())
	return nil
}

func (t *actionsTarget) Retry(ctx context.Context, patterns []string, options retryOptions) error {
	if options != (retryOptions{}) {
		return actions.ErrTrials // the options ask for more trials, which GitHub cannot add
	}
	_, ids, err := pickJobs(ctx, t, patterns)
	if err != nil {
		return err
	}
	jobs, err := t.mirror.Retry(ctx, ids)
	if err != nil {
		return err
	}
	if len(jobs) == 0 {
		say("There is nothing to retry.")
		return nil
	}
	say("GitHub is re-running %s: %s", display.Plural(len(jobs), "job"), report.NameList(report.JobNames(jobs)))
	say("Watch with: sweeptui open %s", t.Handle())
	return nil
}
