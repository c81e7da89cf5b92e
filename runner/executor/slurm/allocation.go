package slurm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/runner/executor"
)

// Allocation reads the job's nodes from what Slurm has put in its environment.
func (Driver) Allocation(ctx context.Context, plan *model.Plan, job *model.Job) (executor.Allocation, error) {
	allocation := executor.ThisHost(plan, job)
	// Slurm signals all of a job's processes in no set order, so sweeptui may get a signal this much later than the server.
	allocation.SignalLag = 2 * time.Second
	allocation.Host = cmp.Or(os.Getenv("SLURMD_NODENAME"), allocation.Host)
	nodeList := cmp.Or(os.Getenv("SLURM_JOB_NODELIST"), allocation.Host)
	if !strings.ContainsAny(nodeList, "[,") {
		allocation.Hosts = []string{nodeList}
		return allocation, nil
	}
	out, err := call(ctx, os.Environ(), "scontrol", []string{"show", "hostnames", nodeList})
	hosts := strings.Fields(out)
	if len(hosts) == 0 {
		allocation.Hosts = []string{allocation.Host}
		return allocation, fmt.Errorf("scontrol could not list the job's nodes: %w", err)
	}
	allocation.Hosts = hosts
	allocation.Addresses = addressesOf(ctx, hosts)
	allocation.OnOtherNodes = srunPrefix(hosts[1:])
	return allocation, nil
}

// srunPrefix returns the start of a command line that runs one task on each host, sharing the resources of the job's other steps.
// --kill-on-bad-exit=0 and --wait=0 let the other tasks go on when one ends. SLURM_GPUS, which sbatch --gpus sets, counts the GPUs of
// all the job's nodes, and srun would ask for that many on these.
func srunPrefix(hosts []string) []string {
	if len(hosts) == 0 {
		return nil
	}
	count := strconv.Itoa(len(hosts))
	return []string{
		"env", "-u", "SLURM_GPUS",
		"srun", "--overlap", "--nodes=" + count, "--ntasks=" + count, "--nodelist=" + strings.Join(hosts, ","),
		"--mpi=none", "--cpu-bind=none", "--input=none", "--kill-on-bad-exit=0", "--wait=0", "--quiet",
	}
}

// addressesOf returns where each node can be reached from the others, since its name need not be in DNS.
func addressesOf(ctx context.Context, hosts []string) []string {
	// If sinfo fails, the host names serve as addresses, which is also Slurm's default.
	out, _ := call(ctx, os.Environ(), "sinfo", []string{"--noheader", "--all", "--Node", "--nodes=" + strings.Join(hosts, ","), "--format=%N|%o"})
	addresses := slices.Clone(hosts)
	for _, row := range rows(out, 2) { // name|address
		if i := slices.Index(hosts, row[0]); i >= 0 {
			addresses[i] = row[1]
		}
	}
	return addresses
}
