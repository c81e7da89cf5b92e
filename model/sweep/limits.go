package sweep

import (
	"go.yaml.in/yaml/v3"

	"sweeptui/model/yamltree"
)

// Limits on a sweep, set far above what people write.
const (
	MaxBytes   = 4 << 20
	MaxJobs    = 100_000
	MaxConfigs = 200_000 // load points, over all jobs

	maxValues      = 1_000_000  // after aliases are followed
	maxKeys        = 500        // of a mapping, and of the matrix with all that include adds
	maxComparisons = 20_000_000 // combinations times entries of include and exclude
	maxBrackets    = 1000       // open at once in a command
	maxPlanBytes   = 512 << 20
)

// checkSize refuses a plan that so many rows of this size would make too large for memory.
func (x *expander) checkSize(at *yaml.Node, rows, bytesEach int) {
	if rows*bytesEach > maxPlanBytes {
		x.fail(at, "%d jobs of this size make a plan of more than %d MiB; split the sweep, or move long commands into a script", rows, maxPlanBytes>>20)
	}
}

// checkConfigs refuses too many configs before any is built, by counting the values in the load's literal lists.
func (x *expander) checkConfigs(rows int) {
	total := 0
	for _, b := range x.blocks {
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
