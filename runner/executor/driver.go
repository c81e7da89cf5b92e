package executor

import (
	"context"
	"io"

	"sweeptui/model"
	"sweeptui/results/store"
)

// A Driver is one way to run jobs, such as on this host or through Slurm. It holds no state, checks plans, and opens the
// [Executor] that submits the jobs.
type Driver interface {
	// Name is what the sweep file's `executor` and the flag --executor call it.
	Name() string

	// Check starts nothing. It returns an error if jobs of the plan can never run, and notes on what it could not tell.
	Check(ctx context.Context, plan *model.Plan) (notes []string, err error)
	// Admit refuses a plan that cannot be started from this host. It may save in the plan where the jobs will go.
	Admit(plan *model.Plan) error
	// AdmitEdit is Admit for the plan of an edited sweep (next), whose jobs must go to the same host or cluster as current's.
	// It reports whether the executor's own settings have changed, so that jobs in its queue must be submitted anew.
	AdmitEdit(run *store.Run, current, next *model.Plan) (resubmit bool, err error)
	// Reach returns an error if a supervisor on this host could not see the run's jobs. The error says which host to use.
	Reach(run *store.Run, plan *model.Plan) error

	// Open returns the executor for the run's supervisor.
	Open(run *store.Run, plan *model.Plan) (Executor, error)

	// Allocation tells a job's own process where it runs. Even with an error, the result has one host and its address.
	Allocation(ctx context.Context, plan *model.Plan, job *model.Job) (Allocation, error)
}

// A Releaser is a Driver that can also cancel allocations that a job's own commands made, as InferenceX's scripts do with salloc.
type Releaser interface {
	// Release ends this user's allocations whose name and working directory satisfy mine, and returns once they
	// are gone. It does nothing on a host without the scheduler. If the scheduler is down, it notes that in log and waits.
	Release(ctx context.Context, log io.Writer, mine func(name, dir string) bool) error
}
