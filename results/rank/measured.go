package rank

import (
	"math"
	"slices"

	"sweeptui/model"
)

// lengthTolerance is how far apart, as the logarithm of their ratio, chance and rounding can put two measured lengths.
const lengthTolerance = 0.15

// alignMeasured returns after with some workloads relabelled, so that their configs match those of before.
// Where a source states no prompt or reply lengths, a workload's label holds the measured mean lengths, which vary by chance.
// So a workload takes the label of the one workload in before that is otherwise the same and has nearly the same lengths.
func alignMeasured(before, after *model.Results) *model.Results {
	olds, news := workloadsByLabel(before), workloadsByLabel(after)
	unmatched := map[model.Workload][]string{} // before's labels that after lacks, by Stated(): the workload without its measured lengths
	for label, old := range olds {
		if _, matched := news[label]; old.IsMeasured() && !matched {
			unmatched[old.Stated()] = append(unmatched[old.Stated()], label)
		}
	}
	renamed := map[string]string{}
	for label, w := range news {
		if _, matched := olds[label]; matched || !w.IsMeasured() {
			continue
		}
		candidates := slices.DeleteFunc(slices.Clone(unmatched[w.Stated()]), func(old string) bool {
			was := olds[old].Measured
			return !nearLengths(was.Input, w.Measured.Input) || !nearLengths(was.Output, w.Measured.Output)
		})
		if len(candidates) == 1 {
			renamed[label] = candidates[0]
		}
	}
	if len(renamed) == 0 {
		return after
	}
	aligned := *after
	aligned.Configs = slices.Clone(after.Configs)
	for i := range aligned.Configs {
		c := &aligned.Configs[i]
		if label, ok := renamed[c.Workload]; ok {
			c.Workload = label
			c.WorkloadSpec = olds[label]
		}
	}
	return &aligned
}

func workloadsByLabel(results *model.Results) map[string]model.Workload {
	workloads := map[string]model.Workload{}
	for i := range results.Configs {
		workloads[results.Configs[i].Workload] = results.Configs[i].WorkloadSpec
	}
	return workloads
}

// nearLengths reports whether chance can explain the difference. It allows half as much if either length is the same in every request.
func nearLengths(a, b model.MeanLength) bool {
	slack := lengthTolerance
	if !a.Varies || !b.Varies {
		slack /= 2
	}
	return math.Abs(math.Log((a.Tokens+1)/(b.Tokens+1))) <= slack
}
