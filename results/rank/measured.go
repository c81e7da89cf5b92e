package rank

import (
	"math"
	"slices"

	"sweeptui/model"
)

// lengthTolerance is how far apart, as the logarithm of their ratio, chance and rounding can put two measured lengths.
const lengthTolerance = 0.15

// relabelNearWorkloads returns after with some workloads relabelled, so that their configs match those of before.
// Where a source states no prompt or reply lengths, a workload's label holds the measured mean lengths, which vary by chance.
// So a workload takes the label of one in before that is otherwise the same and has nearly the same lengths,
// provided that neither of the two is also near a third.
func relabelNearWorkloads(before, after *model.Results) *model.Results {
	olds, news := workloadsByLabel(before), workloadsByLabel(after)
	onlyOld, onlyNew := measuredOnlyIn(olds, news), measuredOnlyIn(news, olds)
	renamed := map[string]string{}
	for label, w := range onlyNew {
		candidates := labelsNear(w, onlyOld)
		if len(candidates) == 1 && len(labelsNear(olds[candidates[0]], onlyNew)) == 1 {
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

// measuredOnlyIn returns the workloads with measured lengths whose labels are not among others.
func measuredOnlyIn(workloads, others map[string]model.Workload) map[string]model.Workload {
	only := map[string]model.Workload{}
	for label, w := range workloads {
		if _, shared := others[label]; w.IsMeasured() && !shared {
			only[label] = w
		}
	}
	return only
}

// labelsNear returns the labels of the workloads that differ from w only in their measured lengths, and in those only by chance.
func labelsNear(w model.Workload, workloads map[string]model.Workload) (labels []string) {
	for label, other := range workloads {
		if w.Stated() == other.Stated() && nearLengths(w.Measured.Input, other.Measured.Input) && nearLengths(w.Measured.Output, other.Measured.Output) {
			labels = append(labels, label)
		}
	}
	return labels
}

// nearLengths reports whether chance can explain the difference. It allows half as much if either length is the same in every request.
func nearLengths(a, b model.MeanLength) bool {
	slack := lengthTolerance
	if !a.Varies || !b.Varies {
		slack /= 2
	}
	return math.Abs(math.Log((a.Tokens+1)/(b.Tokens+1))) <= slack
}
