// Package registry lists the executors. It is the only package that imports them.
package registry

import (
	"context"
	"errors"
	"fmt"
	"io"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/executor"
	"sweeptui/runner/executor/local"
	"sweeptui/runner/executor/slurm"
)

var drivers = []executor.Driver{
	local.Driver{},
	slurm.Driver{},
}

// Names lists what users may choose as an executor.
func Names() []string {
	var names []string
	for _, driver := range drivers {
		names = append(names, driver.Name())
	}
	return names
}

// For returns the driver of a plan's executor. If this version has no such executor, the driver refuses all work.
func For(plan *model.Plan) executor.Driver {
	for _, driver := range drivers {
		if driver.Name() == plan.Executor {
			return driver
		}
	}
	return unknown(plan.Executor)
}

// ReleaseAllocations cancels, in every scheduler, the allocations that a job's own commands have made.
// mine picks them by name and working directory.
func ReleaseAllocations(ctx context.Context, log io.Writer, mine func(name, dir string) bool) error {
	var errs []error
	for _, driver := range drivers {
		if releaser, ok := driver.(executor.Releaser); ok {
			errs = append(errs, releaser.Release(ctx, log, mine))
		}
	}
	return errors.Join(errs...)
}

// unknown is the driver for an executor that only a later version of sweeptui has. Its runs can still be viewed.
type unknown string

func (u unknown) refusal() error {
	return fmt.Errorf("this sweeptui has no executor called %q; upgrade it", string(u))
}

func (u unknown) Name() string { return string(u) }

func (u unknown) Check(context.Context, *model.Plan) ([]string, error) { return nil, u.refusal() }

func (u unknown) Admit(*model.Plan) error { return u.refusal() }

func (u unknown) AdmitEdit(_ *store.Run, _, _ *model.Plan) (bool, error) { return false, u.refusal() }

func (u unknown) Reach(*store.Run, *model.Plan) error { return u.refusal() }

func (u unknown) Open(*store.Run, *model.Plan) (executor.Executor, error) { return nil, u.refusal() }

func (u unknown) Allocation(_ context.Context, plan *model.Plan, job *model.Job) (executor.Allocation, error) {
	return executor.ThisHost(plan, job), u.refusal()
}
