package inferencex

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// clusterPrefix begins the GitHub runner labels that name one cluster.
const clusterPrefix = "cluster:"

// runners is InferenceX's runners file: which GitHub runners carry which labels, and the memory and GPUs of their nodes.
type runners struct {
	file     string
	labels   []string
	names    map[string][]string // by label
	hardware map[string]hardware // by label
}

type hardware struct{ dramMiB, gpus int }

// readRunners reads the runners file, whose layout depends on the version of InferenceX (d).
// doc is the parsed YAML. Reading a missing or wrong value from it gives a zero value, and keeps the first error in doc.err.
func (d Dialect) readRunners(doc *document) (*runners, error) {
	rs, _ := d.readLabels(doc)
	if d.traits().hasClusterLabels {
		for _, v := range doc.root.record().allowOnly([]string{"labels", "hardware"}).optional("hardware").entries() {
			node := v.record().allowOnly([]string{"available-cpu-dram-mib", "gpus-per-node"})
			rs.hardware[v.name] = hardware{node.required("available-cpu-dram-mib").positiveOrOne(), node.required("gpus-per-node").positiveOrOne()}
		}
	}
	return rs, doc.err
}

// readLabels reads only the labels of the runners file. The rest is needed only to generate a matrix.
func (d Dialect) readLabels(doc *document) (*runners, error) {
	rs := &runners{file: doc.file, names: map[string][]string{}, hardware: map[string]hardware{}}
	labels := doc.root
	if d.traits().hasClusterLabels {
		labels = doc.root.record().required("labels")
	}
	for _, v := range labels.entries() {
		rs.labels = append(rs.labels, v.name)
		rs.names[v.name] = listOf(v, value.text)
		v.failUnless(len(rs.names[v.name]) > 0, "%s needs at least one runner name", v.name)
	}
	return rs, doc.err
}

// matching returns the label's runner names that contain part.
func (rs *runners) matching(label, part string) []string {
	return filtered(rs.names[label], func(name string) bool { return strings.Contains(name, part) })
}

// filtered returns a new list of the items that pass.
func filtered[T any](items []T, pass func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !pass(item) })
}

// maxDRAMMiB is the 3 TB at which InferenceX caps a node's memory.
const maxDRAMMiB = 2_861_022

// dramGB is how many GB of a node's memory a server may offload its KV cache to: the memory, times dram-utilization, times the
// server's share of the node's GPUs. The arguments are nested parts of InferenceX's config file: c is a model on a kind of machine,
// b one of its workloads, and r one server layout for that workload.
func (rs *runners) dramGB(c *masterConfig, b *block, r *row) (int, error) {
	if r.offloading != dram {
		return 0, nil
	}
	node, listed := rs.hardware[c.Runner]
	if !listed {
		return 0, r.at.errorf("kv-offloading: dram needs %s under hardware in %s", c.Runner, rs.file)
	}
	parallelism := r.parallelism
	if c.multinode {
		parallelism = &r.prefill.Parallelism
	}
	gpus := parallelism.GPUs()
	switch {
	case gpus <= 0 || !c.multinode && gpus > node.gpus:
		return 0, r.at.errorf("tp x pp x pcp-size is %d, but a node of %s has %d GPUs", gpus, c.Runner, node.gpus)
	case c.multinode && gpus%node.gpus != 0 && node.gpus%gpus != 0:
		return 0, r.at.errorf("a prefill worker of %d GPUs neither fills nor evenly shares the %d-GPU nodes of %s", gpus, node.gpus, c.Runner)
	}
	// In binary floating point, 0.7 of a round number can fall just short of a whole gigabyte.
	gb, _ := new(big.Rat).SetString(strconv.FormatFloat(b.dramUtilization, 'g', -1, 64))
	gb.Mul(gb, big.NewRat(int64(min(node.dramMiB, maxDRAMMiB))<<20, 1e9))
	gb.Mul(gb, big.NewRat(int64(min(gpus, node.gpus)), int64(node.gpus)))
	return int(new(big.Int).Quo(gb.Num(), gb.Denom()).Int64()), nil
}
