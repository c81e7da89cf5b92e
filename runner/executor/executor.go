// Package executor is the boundary between sweeptui and whatever starts its jobs: this host, or a scheduler.
//
// Each way to run jobs is a package below this one with a [Driver], and a line in package registry.
// No code outside an executor's own package checks for its name or runs its programs.
package executor

import (
	"context"
	"time"

	"sweeptui/model"
	"sweeptui/results/store"
)

// An Executor runs attempts that outlive this process. An attempt's unique name is enough to find it again.
// The supervisor makes one call at a time.
type Executor interface {
	// Submit starts an attempt, or queues it, and returns the executor's id for it. After a *Busy or
	// *Refused error nothing was submitted; after any other, that is not known.
	Submit(ctx context.Context, launch Launch) (id string, err error)
	// Poll returns, by unique name, what the executor knows of attempts. Those that it does not know are left out.
	// An error means that nothing is known, never that they have ended.
	Poll(ctx context.Context, handles []Handle) (map[string]Status, error)
	// Cancel asks attempts to stop, and touches nothing that lacks their unique name. Only Poll confirms that they have stopped.
	Cancel(ctx context.Context, handles []Handle) error
	// CleanUp runs the launch again on the node of an attempt that ended without cleaning up. It sets the environment
	// variable CleanUpVariable, with which the job only cleans up. node is zero if the attempt is not known to have started.
	// It does not wait: the supervisor calls it again after each poll, until it is done or fails.
	CleanUp(ctx context.Context, launch Launch, node model.Node) (done bool, err error)
	// Pace says how often the executor may be asked.
	Pace() Pace
}

// A Launch is an attempt that is ready to go.
type Launch struct {
	Plan        *model.Plan
	Job         *model.Job
	Attempt     store.Attempt // gives the unique name, and the path of the log (store.OwnLog) for the command's output
	Args        []string      // for the run's copy of sweeptui
	Environment []string
	// Commit lets the supervisor record that the attempt may be submitted. Submit must call it just before the step that
	// cannot be undone, such as sbatch, and give up if it fails.
	Commit func() error
}

// A Handle finds a submitted attempt.
type Handle struct {
	UniqueName string
	ID         string // empty if Submit never returned
}

// A Status is what an executor knows of an attempt.
type Status struct {
	ID          string
	QueueStatus model.QueueStatus // why it is pending, or the nodes that it runs on
	// Ended is set once the attempt's processes and allocation are gone. Its Cause is empty if the job ended by itself
	// and has recorded how. Its Interrupted is set if its Cause should override any failure that the job has recorded.
	Ended *model.Outcome
}

// A Pace says how often an executor may be polled, and how long a change may take to become visible.
type Pace struct {
	Tick              time.Duration // between looks at the run directory
	MaxPollGap        time.Duration // between polls while nothing is expected to change
	MinPollGap        time.Duration // before the first poll after a submit, a cancel or an ending; it doubles up to MaxPollGap
	SubmitFailedAfter time.Duration // after which a submit that left no trace is known to have failed
	LostAfter         time.Duration // after which a job that has ended without recording how is declared lost

	Exits <-chan struct{} // signals that a job has exited, where the executor learns that without polling; may be nil
}

// Busy is the error of a submit for which there is no room now, and which can be tried again later.
type Busy struct {
	Reason string
	After  time.Duration // before the next try
	// OnlyThisJob means that later jobs in the queue may still fit, and can be tried.
	OnlyThisJob bool
}

func (b *Busy) Error() string { return b.Reason }

// Refused is the error of a submit that can never succeed unless the job is changed.
type Refused struct{ Cause string }

func (r *Refused) Error() string { return r.Cause }
