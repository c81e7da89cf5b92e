// Package local runs jobs as processes of this host.
package local

import (
	"context"
	"fmt"
	"os"
	"slices"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/devices"
	"sweeptui/runner/executor"
)

// Driver is the [executor.Driver] for this host.
type Driver struct{}

func (Driver) Name() string { return model.ExecutorLocal }

// Check returns an error for a job that is too large to run. If this host merely has too few of the GPUs that were detected, it
// returns a note instead, since the plan may be meant for another host.
func (Driver) Check(_ context.Context, plan *model.Plan) ([]string, error) {
	maySuitAnotherHost, err := checkFit(plan)
	if err != nil && maySuitAnotherHost {
		return []string{"it cannot run here: " + err.Error()}, nil
	}
	return nil, err
}

// Admit refuses a plan with a job that this host could never run.
func (Driver) Admit(plan *model.Plan) error {
	_, err := checkFit(plan)
	return err
}

// AdmitEdit is Admit for an edited sweep. On another host than the run's it accepts any plan, since it cannot count the GPUs.
// The bool, which asks for queued jobs to be submitted anew, is always false.
func (d Driver) AdmitEdit(run *store.Run, _, next *model.Plan) (bool, error) {
	if !isThisHost(run.Host) {
		return false, nil
	}
	return false, d.Admit(next)
}

// Reach returns an error unless this is the run's own host, the only one from which a supervisor can see its jobs.
func (Driver) Reach(run *store.Run, _ *model.Plan) error {
	if !isThisHost(run.Host) {
		return fmt.Errorf("%s runs on %s, and its supervisor can start only on that host; log in there to go on with it", run.Name(), run.Host)
	}
	return nil
}

func (Driver) Open(*store.Run, *model.Plan) (executor.Executor, error) { return New(), nil }

func (Driver) Allocation(_ context.Context, plan *model.Plan, job *model.Job) (executor.Allocation, error) {
	return executor.ThisHost(plan, job), nil
}

func isThisHost(name string) bool {
	host, _ := os.Hostname() // after an error the name is empty, and matches no run
	return host == name
}

// checkFit returns an error for the first job that is too large for this host.
func checkFit(plan *model.Plan) (maySuitAnotherHost bool, err error) {
	mayNotFit := func(j model.Job) bool { return j.Resources.GPUs > 0 || j.Resources.Nodes > 1 }
	if !slices.ContainsFunc(plan.Jobs, mayNotFit) {
		return false, nil // finding devices is slow
	}
	gpus := devices.NewPool(plan, os.Environ())
	for i := range plan.Jobs {
		job := &plan.Jobs[i]
		if err := gpus.Fits(job); err != nil {
			return gpus.Detected && job.Resources.Nodes == 1, fmt.Errorf("job %s %w", job.Name, err)
		}
	}
	return false, nil
}
