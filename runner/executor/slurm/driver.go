package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/results/store"
	"sweeptui/runner/executor"
)

// Driver is the [executor.Driver] for Slurm.
type Driver struct{}

func (Driver) Name() string { return model.ExecutorSlurm }

// Admit checks that a new run can be submitted from this host, and records in its plan which cluster the host talks to.
func (Driver) Admit(plan *model.Plan) error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("the sweep is for Slurm, and sbatch is not on the PATH; run it on a login node, or with --executor local")
	}
	plan.Slurm.Cluster = model.Cluster{Name: clusterName(os.Environ()), Conf: os.Getenv("SLURM_CONF")}
	return nil
}

// AdmitEdit keeps an edited run on its cluster, and refuses a time limit over the partition's, with which a job would never
// start. It reports whether the sweep's Slurm settings have changed.
func (Driver) AdmitEdit(run *store.Run, current, next *model.Plan) (bool, error) {
	if clustersOf(next.Slurm) != clustersOf(current.Slurm) { // some jobs would then be out of reach of squeue and scancel
		return false, errors.New("an edit cannot change --clusters in slurm.args, since a run stays with its cluster; start a new run")
	}
	next.Slurm.Cluster = current.Slurm.Cluster
	ctx, cancel := context.WithTimeout(context.Background(), optionalQueryTimeout)
	defer cancel()
	limit := New(next.Slurm, run.Created).findTimeCap(ctx, next)
	err := refusalErrors(next, func(need model.Resources) string { return limit.whyNeverStarts(next.Slurm, need) })
	return model.Hash(next.Slurm) != model.Hash(current.Slurm), err
}

// Reach returns an error unless this host talks to the run's cluster. Another cluster may share the file system,
// but a supervisor there would find none of the run's jobs, and give them up as lost.
func (Driver) Reach(run *store.Run, plan *model.Plan) error {
	if err := checkCluster(plan.Slurm.Cluster); err != nil {
		return fmt.Errorf("%s runs on Slurm, and %w; go on with it from one of its login nodes", run.Name(), err)
	}
	return nil
}

func (Driver) Open(run *store.Run, plan *model.Plan) (executor.Executor, error) {
	return New(plan.Slurm, run.Created), nil
}

// checkCluster returns an error unless Slurm's commands on this host talk to the given cluster.
func checkCluster(cluster model.Cluster) error {
	if _, err := exec.LookPath("squeue"); err != nil {
		return errors.New("squeue is not on the PATH here")
	}
	if _, err := os.Stat(cluster.Conf); cluster.Conf != "" && err != nil {
		return fmt.Errorf("its SLURM_CONF is not here (%w)", err)
	}
	here := clusterName(cluster.Environment(os.Environ()))
	if here != "" && cluster.Name != "" && here != cluster.Name {
		return fmt.Errorf("this is the cluster %s, not %s", here, cluster.Name)
	}
	return nil
}

var clusterSetting = lazy.Regexp(`(?m)^ClusterName\s*= (\S+)`)

// optionalQueryTimeout bounds a query that a user waits for but can do without, so that an outage of Slurm does not block them.
const optionalQueryTimeout = 3 * time.Second

// clusterName is empty if the controller does not answer soon.
func clusterName(environment []string) string {
	ctx, cancel := context.WithTimeout(context.Background(), optionalQueryTimeout)
	defer cancel()
	config, _ := call(ctx, environment, "scontrol", []string{"show", "config"})
	if match := clusterSetting().FindStringSubmatch(config); match != nil {
		return match[1]
	}
	return ""
}
