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

// unusable are the options of sbatch under which one call is no longer one job that we can follow.
var unusable = lazy.Regexp(`^(--(array|wait|wrap|test-only)(=|$)|-[aW]|:$|--$)`)

// request returns the options of sbatch that say what a job needs. The user's come last, and so win.
func (e *Executor) request(ctx context.Context, site model.Slurm, need model.Resources) ([]string, error) {
	if i := slices.IndexFunc(site.Args, unusable().MatchString); i >= 0 {
		return nil, &executor.Refused{Cause: fmt.Sprintf("slurm.args cannot hold %s: each job is one plain allocation", site.Args[i])}
	}
	if need.CPUs == 0 {
		cpus, err := e.defaultCPUs(ctx, site, need.GPUs)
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
	add("--partition", site.Partition)
	add("--account", site.Account)
	add("--qos", site.QOS)
	add("--cpus-per-task", strconv.Itoa(need.CPUs))
	if need.Memory != "" { // 0 asks for all of it
		args = append(args, "--mem="+need.Memory)
	}
	add("--time", strconv.Itoa(wholeMinutes(need.Timeout)))
	args = append(args, site.Args...)
	add("--gres", gres(site.Args, need.GPUs))
	return args, nil
}

// accelerator matches the count in a list of generic resources: gpu:8, gpu:h100:8(S:0-1), npu:8.
var accelerator = lazy.Regexp(`\b[gn]pu:(?:[^:,(]+:)?(\d+)\b`)

// gres adds a job's GPUs to the user's generic resources, unless they ask for accelerators in their own way.
func gres(args []string, gpus int) string {
	own := option(args, "--gres")
	if gpus == 0 || accelerator().MatchString(own) || option(args, "--gpus", "-G", "--gpus-per-node", "--gpus-per-task") != "" {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("gpu:%d,%s", gpus, own), ",")
}

// partitionsOf lists the partitions that a job may run in. The empty name stands for the default one.
func partitionsOf(site model.Slurm) []string {
	return strings.Split(cmp.Or(option(site.Args, "--partition", "-p"), site.Partition), ",")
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

// number reads a count of Slurm's, which prints N/A and the like for none.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
