package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/runner/executor"
)

// unusable matches the options with which sbatch would not submit exactly one plain job and return. A lone ":" starts a
// heterogeneous job, and "--" ends the options.
var unusable = lazy.Regexp(`^(--(array|wait|wrap|test-only)(=|$)|-[aW]|:$|--$)`)

// request returns the options of sbatch that say what a job needs. The sweep's slurm.args come after ours, and so win.
// Only --gres follows them, since it merges theirs with the job's GPUs.
func (e *Executor) request(ctx context.Context, settings model.Slurm, need model.Resources) ([]string, error) {
	if i := slices.IndexFunc(settings.Args, unusable().MatchString); i >= 0 {
		return nil, &executor.Refused{Cause: fmt.Sprintf("slurm.args cannot hold %s: each job is one plain allocation", settings.Args[i])}
	}
	if need.CPUs == 0 {
		cpus, err := e.defaultCPUs(ctx, settings, need.GPUs)
		if err != nil {
			return nil, err
		}
		need.CPUs = cpus
	}
	args := []string{"--nodes=" + strconv.Itoa(max(need.Nodes, 1)), "--ntasks-per-node=1"}
	add := func(name, value string) {
		if value != "" && value != "0" {
			args = append(args, name+"="+value)
		}
	}
	add("--partition", settings.Partition)
	add("--account", settings.Account)
	add("--qos", settings.QOS)
	add("--cpus-per-task", strconv.Itoa(need.CPUs))
	if need.Memory != "" { // not through add, which would drop --mem=0, the request for all of a node's memory
		args = append(args, "--mem="+need.Memory)
	}
	add("--time", strconv.Itoa(wholeMinutes(need.Timeout)))
	args = append(args, settings.Args...)
	add("--gres", gres(settings.Args, need.GPUs))
	return args, nil
}

// acceleratorCount matches the count in a list of generic resources: gpu:8, gpu:h100:8(S:0-1), npu:8.
var acceleratorCount = lazy.Regexp(`\b[gn]pu:(?:[^:,(]+:)?(\d+)\b`)

// gres returns the value of --gres: the job's GPUs, plus any --gres in args. It returns "" if args already ask for accelerators.
func gres(args []string, gpus int) string {
	fromArgs := option(args, "--gres")
	if gpus == 0 || acceleratorCount().MatchString(fromArgs) || option(args, "--gpus", "-G", "--gpus-per-node", "--gpus-per-task") != "" {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("gpu:%d,%s", gpus, fromArgs), ",")
}

// partitionsOf lists the partitions that a job may run in. The empty name stands for the default one.
func partitionsOf(settings model.Slurm) []string {
	return strings.Split(cmp.Or(option(settings.Args, "--partition", "-p"), settings.Partition), ",")
}

// clustersOf returns the clusters that a sweep's args send its jobs to, or "" for the login node's own.
func clustersOf(settings model.Slurm) string {
	return option(settings.Args, "--clusters", "--cluster", "-M")
}

// option returns the last value that args give an option under any of its names.
func option(args []string, names ...string) (value string) {
	for i, arg := range args {
		for _, name := range names {
			joined := name
			if strings.HasPrefix(name, "--") {
				joined += "="
			}
			if arg == name && i+1 < len(args) {
				value = args[i+1]
			} else if rest, ok := strings.CutPrefix(arg, joined); ok {
				value = rest
			}
		}
	}
	return value
}

// number parses a count that Slurm has printed. N/A and the like give 0.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
