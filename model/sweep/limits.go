package sweep

import (
	"go.yaml.in/yaml/v3"

	"sweeptui/model/yamltree"
)

// Size limits on a sweep, set far above what people write.
const (
	MaxBytes   = 4 << 20
	MaxJobs    = 100_000
	MaxConfigs = 200_000 // load points, over all jobs

	maxValues      = 1_000_000  // YAML nodes, after aliases are expanded
	maxKeys        = 500        // in one mapping, and in the matrix with the keys that matrix.include adds
	maxComparisons = 20_000_000 // matrix combinations times entries of matrix.include and matrix.exclude
	maxBrackets    = 1000       // nesting depth of brackets in a shell command
	maxPlanBytes   = 512 << 20
)

// checkSize refuses a sweep whose plan, at bytesEach for each matrix row, would be too large for memory.
func (x *expander) checkSize(at *yaml.Node, rows, bytesEach int) {
	if rows*bytesEach > maxPlanBytes {
		x.fail(at, "%d jobs of this size make a plan of more than %d MiB; split the sweep, or move long commands into a script", rows, maxPlanBytes>>20)
	}
}

// checkConfigs refuses too many configs before any is built, by multiplying the lengths of the lists in each
// entry of load.
func (x *expander) checkConfigs(rows int) {
	total := 0
	for _, b := range x.loadBlocks {
		count := rows
		for _, k := range b.keys {
			count = min(count*max(len(yamltree.Items(k.value)), 1), MaxConfigs+1)
		}
		total += count
		x.checkConfigCount(b, total)
	}
}

func (x *expander) checkConfigCount(b *loadBlock, count int) {
	if count > MaxConfigs {
		x.fail(b.node, "the sweep has more than %d configs; split it", MaxConfigs)
	}
}
