// Package slurm runs attempts as Slurm jobs, one allocation each, through
// Slurm's own commands. A job's name is its attempt's token.
package slurm

import (
	"context"
	"os"
	"time"

	"sweeptui/model"
	"sweeptui/runner/executor"
)

// An Executor is a [executor.Executor] on the cluster that this host's Slurm commands reach.
type Executor struct {
	cluster      model.Cluster
	since        time.Time             // no job of the run is older
	clusters     []string              // the flag that leads every command to another cluster, if the sweep has one
	nodes        map[string][]nodeKind // by partition; nil until asked for
	refusals     map[string]refusal
	cleanUps     map[string]*cleanUp // by job name
	noAccounting bool
}

// New returns an executor for a run that was made at the given time.
func New(site model.Slurm, since time.Time) *Executor {
	e := &Executor{cluster: site.Cluster, since: since, refusals: map[string]refusal{}, cleanUps: map[string]*cleanUp{}}
	if name := option(site.Args, "--clusters", "-M"); name != "" {
		e.clusters = []string{"--clusters=" + name}
	}
	return e
}

// Pace keeps to Slurm's advice to ask it seldom, and allows for a network file system.
func (e *Executor) Pace() executor.Pace {
	return executor.Pace{
		Tick: 500 * time.Millisecond, Quiet: 30 * time.Second, Eager: 2 * time.Second,
		Settle: 30 * time.Second, Lost: 2 * time.Minute,
	}
}

// query runs a command that is about the run's cluster as a whole.
func (e *Executor) query(ctx context.Context, program string, args ...string) (stdout string, err error) {
	return call(ctx, e.environment(), program, append(args, e.clusters...))
}

func (e *Executor) environment() []string { return e.cluster.Environment(os.Environ()) }
