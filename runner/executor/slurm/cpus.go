package slurm

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/runner/executor"
)

// cpusWithoutGPUs is the default for a job without GPUs: enough that a server and its client need not share a core.
const cpusWithoutGPUs = 4

// defaultCPUs returns the CPUs for each task of a job that states none, or 0 to leave that to Slurm.
// With Slurm's default of one CPU a server would be measured while starved.
func (e *Executor) defaultCPUs(ctx context.Context, settings model.Slurm, gpus int) (int, error) {
	// settings.Args are the user's own options for sbatch, such as --gres=gpu:h100:8.
	match := acceleratorCount().FindStringSubmatch(option(settings.Args, "--gres"))
	if gpus == 0 && match != nil {
		gpus = number(match[1])
	}
	userSetsCPUs := option(settings.Args, "--cpus-per-task", "-c", "--cpus-per-gpu") != ""
	getsWholeNode := gpus == 0 && slices.Contains(settings.Args, "--exclusive")
	if userSetsCPUs || getsWholeNode {
		return 0, nil
	}
	if e.nodes == nil {
		nodes, err := e.listNodes(ctx)
		// A Refused is an error that will not go away, and fails the job. After a Busy, the submit is tried again.
		_, refused := errors.AsType[*executor.Refused](e.classify(err))
		switch {
		case errors.Is(err, exec.ErrNotFound), refused && gpus == 0: // if Slurm is of no use here, sbatch will say so
			return 0, nil
		case refused:
			return 0, &executor.Refused{Cause: err.Error() + "; set resources.cpus, since the nodes' CPUs cannot be counted"}
		case err != nil:
			return 0, &executor.Busy{Reason: err.Error(), After: e.Pace().MaxPollGap}
		}
		e.nodes = nodes
	}
	var kinds []nodeKind
	for _, partition := range partitionsOf(settings) {
		kinds = append(kinds, e.nodes[partition]...)
	}
	tasksPerNode := max(number(option(settings.Args, "--ntasks-per-node")), 1)
	return cpuShare(kinds, gpus) / tasksPerNode, nil
}

// A nodeKind is the shape of some of a partition's nodes.
type nodeKind struct{ cpus, threadsPerCore, gpus int }

// listNodes asks scontrol, since sinfo also counts the cores that a site keeps for the system.
func (e *Executor) listNodes(ctx context.Context) (map[string][]nodeKind, error) {
	partitions, err := e.query(ctx, "scontrol", "--all", "--oneliner", "show", "partitions")
	if err != nil {
		return nil, err
	}
	nodes, err := e.query(ctx, "scontrol", "--all", "--oneliner", "show", "nodes")
	return parseNodes(partitions, nodes), err
}

// parseNodes returns the kinds of node in each partition. The empty name stands for the default one.
func parseNodes(partitions, nodes string) map[string][]nodeKind {
	kinds := map[string][]nodeKind{}
	for line := range strings.Lines(nodes) {
		kind := nodeKind{
			cpus:           number(cmp.Or(field(line, "CPUEfctv"), field(line, "CPUTot"))), // CPUEfctv is new in Slurm 22.05
			threadsPerCore: max(number(field(line, "ThreadsPerCore")), 1),
		}
		for _, match := range acceleratorCount().FindAllStringSubmatch(field(line, "Gres"), -1) {
			kind.gpus += number(match[1])
		}
		for name := range strings.SplitSeq(field(line, "Partitions"), ",") {
			if name != "" && kind.cpus > 0 && !slices.Contains(kinds[name], kind) {
				kinds[name] = append(kinds[name], kind)
			}
		}
	}
	for line := range strings.Lines(partitions) {
		if field(line, "Default") == "YES" {
			kinds[""] = kinds[field(line, "PartitionName")]
		}
	}
	return kinds
}

// field returns the value of a Name=value in a line of scontrol's.
func field(line, name string) string {
	for word := range strings.FieldsSeq(line) {
		if value, ok := strings.CutPrefix(word, name+"="); ok {
			return value
		}
	}
	return ""
}

// cpuShare returns a job's share of a node's CPUs, in proportion to its share of the GPUs and in whole cores. With several kinds
// of node, it returns the smallest share.
func cpuShare(kinds []nodeKind, gpus int) (share int) {
	for _, k := range kinds {
		if k.gpus < gpus {
			continue
		}
		cpus := cpusWithoutGPUs
		if gpus > 0 {
			nodeCores := k.cpus / k.threadsPerCore
			cpus = max(nodeCores*gpus/k.gpus, 1) * k.threadsPerCore
		}
		share = min(cmp.Or(share, cpus), cpus, k.cpus)
	}
	return share
}
