package rank

import (
	"fmt"
	"slices"

	"sweeptui/model"
)

// A windowKind says what a config's figures describe.
type windowKind int

const (
	noFigures windowKind = iota
	steadyWindows
	tooShort    // whole trials, because some had no steady window
	wholeTrials // because its load asks for them, or its source has nothing else
)

func windowKindOf(c *model.Config) windowKind {
	kind := noFigures
	for i := range c.Trials {
		t := &c.Trials[i]
		switch {
		case t.Invalid != "":
		case t.Window == "" && !t.TooShort:
			return wholeTrials // of an older run or another tool
		case t.TooShort:
			return tooShort
		case t.Window != model.Steady:
			kind = wholeTrials
		case kind == noFigures:
			kind = steadyWindows
		}
	}
	return kind
}

// wholeWorkloads returns the workloads in which some config has only the figures of whole trials.
func wholeWorkloads(sources ...*model.Results) map[string]bool {
	whole := map[string]bool{}
	for _, results := range sources {
		for i := range results.Configs {
			c := &results.Configs[i]
			if !c.Replaced && !whole[c.Workload] && windowKindOf(c) == wholeTrials {
				whole[c.Workload] = true
			}
		}
	}
	return whole
}

// withWholeTrials returns results in which every config of those workloads has the figures of whole trials,
// so that like is set against like. The given results are not changed.
func withWholeTrials(results *model.Results, workloads map[string]bool) *model.Results {
	needsChange := func(c *model.Config) bool {
		kind := windowKindOf(c)
		return workloads[c.Workload] && (kind == steadyWindows || kind == tooShort)
	}
	aligned := results
	for i := range results.Configs {
		if len(workloads) == 0 || !needsChange(&results.Configs[i]) {
			continue
		}
		if aligned == results {
			aligned = new(*results)
			aligned.Configs = slices.Clone(results.Configs)
		}
		aligned.Configs[i].UseWhole()
	}
	return aligned
}

// findNotes says what holds for all of the group's figures and is not in its workload's label.
func (g *Group) findNotes() (notes []string) {
	var measured, short, unsteady, whole, input, output int
	for _, r := range g.Rows {
		if r.tally.valid == 0 || r.Config.Replaced {
			continue
		}
		measured++
		if r.tally.repliesAreShort() {
			short++
			meanInput, meanOutput := r.tally.tokens.MeanLengths()
			input += meanInput
			output += meanOutput
		}
		if r.tally.tooShort {
			unsteady++
		}
		if r.tally.setToWhole {
			whole++
		}
	}
	if short > 0 && short == measured {
		notes = append(notes, fmt.Sprintf("measured %d in, %d out", input/short, output/short))
	}
	if unsteady > 0 && unsteady == measured {
		notes = append(notes, "too short for a steady window")
	} else if whole > 0 {
		notes = append(notes, "whole trials")
	}
	return notes
}

// warnOfUnsteadyRows marks the rows that have no steady window where their rivals have one.
// If none has, the group's title says so.
func (g *Group) warnOfUnsteadyRows() {
	isSteady := func(r *Row) bool { return r.tally.valid > 0 && !r.tally.tooShort && !r.Config.Replaced }
	if !slices.ContainsFunc(g.Rows, isSteady) {
		return
	}
	for _, r := range g.Rows {
		if r.tally.tooShort {
			r.warn(FlagUnsteady, "its trials are too short for a steady window, so its figures include ramp-up and drain")
		}
	}
}
