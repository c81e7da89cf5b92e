// Package runner is what viewers call to start, cancel, retry and edit runs. Each call only writes into the run
// directory and makes sure that the run has a supervisor, which does the rest.
package runner

import (
	"context"
	"errors"
	"os"

	"sweeptui/model"
	"sweeptui/model/sweep"
	"sweeptui/results/store"
	"sweeptui/runner/executor/registry"
	"sweeptui/runner/supervisor"
)

// Check starts nothing. It returns an error if the executor could never run some of the plan's jobs, and notes for the user.
func Check(ctx context.Context, plan *model.Plan) (notes []string, err error) {
	return registry.For(plan).Check(ctx, plan)
}

// Start makes a run of a sweep, in dir or under the runs directory, and starts its supervisor.
// If that fails, nothing is left of the run.
func Start(s *sweep.Sweep, dir string) (*store.Run, error) {
	if err := registry.For(s.Plan).Admit(s.Plan); err != nil { // the executor refuses a plan that it cannot start from this host
		return nil, err
	}
	store.ForgetOrphanedEnvironments() // deletes the saved environment variables of runs that are gone
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	run, err := store.Create(dir, s.Plan, s.Source, binary, append(os.Environ(), s.Secrets...))
	if err != nil {
		return nil, err
	}
	err = supervisor.Start(run)
	if err == nil {
		return run, nil
	}
	if lease, leaseErr := run.Lease(); leaseErr == nil && lease.Number > 0 {
		return run, err // a supervisor did take charge of the run, so it may have started jobs
	}
	return nil, errors.Join(err, run.Discard())
}
