// Package slurm runs attempts as Slurm jobs, one allocation each, through
// Slurm's own commands. A Slurm job's name is its attempt's unique name.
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
	cluster      model.Cluster            // the one that the run was started on, with its SLURM_CONF
	since        time.Time                // no job of the run is older
	clusters     string                   // the value of --clusters, to add to every command, if the sweep's slurm.args have it
	nodes        map[string][]nodeKind    // the CPU and GPU counts of each partition's nodes; nil until Slurm has been asked
	refusals     map[string]cachedRefusal // sbatch's recent rejections, by request
	cleanUps     map[string]*cleanUp      // jobs that run server.stop for a killed attempt, by job name
	noAccounting bool                     // sacct has said that accounting is disabled
}

// New returns an executor for a run that was made at the given time.
func New(settings model.Slurm, since time.Time) *Executor {
	return &Executor{
		cluster: settings.Cluster, clusters: clustersOf(settings), since: since,
		refusals: map[string]cachedRefusal{}, cleanUps: map[string]*cleanUp{},
	}
}

// Pace returns the supervisor's polling intervals and timeouts. It polls seldom, as Slurm's manual advises, and allows for the
// delays of a network file system.
func (e *Executor) Pace() executor.Pace {
	return executor.Pace{
		Tick:              500 * time.Millisecond, // between looks at the run directory, which ask nothing of Slurm
		MaxPollGap:        30 * time.Second,
		MinPollGap:        2 * time.Second,
		SubmitFailedAfter: 30 * time.Second,
		LostAfter:         2 * time.Minute,
	}
}

// query runs a command that is about the run's cluster as a whole.
func (e *Executor) query(ctx context.Context, program string, args ...string) (stdout string, err error) {
	if e.clusters != "" {
		args = append(args, "--clusters="+e.clusters)
	}
	return call(ctx, e.environment(), program, args)
}

func (e *Executor) environment() []string { return e.cluster.Environment(os.Environ()) }
