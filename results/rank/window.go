package rank

import (
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// A windowKind says which part of its trials a config's figures describe: the steady windows, or the whole trials
// with ramp-up and drain. Comparing one kind with the other is unfair, which this file guards against.
// A Row is a config in a ranking, and Row.totals sums up facts about its trials.
type windowKind int

const (
	noFigures windowKind = iota
	steadyWindows
	tooShort    // whole trials, because some had no steady window
	wholeTrials // whole trials, because the load asks for them or the source has nothing else
)

func windowKindOf(c *model.Config) windowKind {
	kind := noFigures
	for i := range c.Trials {
		t := &c.Trials[i]
		switch {
		case t.Invalid != "": // an invalid trial does not count
		case t.Window == "" && !t.TooShort:
			return wholeTrials // recorded by an older version or another tool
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
			if !c.RemovedByEdit && !whole[c.Workload] && windowKindOf(c) == wholeTrials {
				whole[c.Workload] = true
			}
		}
	}
	return whole
}

// inWorkloads selects the configs of some workloads. It is nil if there are none.
func inWorkloads(workloads map[string]bool) func(*model.Config) bool {
	if len(workloads) == 0 {
		return nil
	}
	return func(c *model.Config) bool { return workloads[c.Workload] }
}

// tooShortIn selects the configs that are too short for a steady window in any of the sources.
func tooShortIn(sources ...*model.Results) func(*model.Config) bool {
	ids := map[model.ConfigID]bool{}
	for _, results := range sources {
		for i := range results.Configs {
			if c := &results.Configs[i]; !c.RemovedByEdit && c.Search == nil && windowKindOf(c) == tooShort {
				ids[c.IDAcrossVersions()] = true
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return func(c *model.Config) bool { return ids[c.IDAcrossVersions()] }
}

// withWholeTrials returns results in which the selected configs have the figures of whole trials,
// so that like is set against like. The given results are not changed.
func withWholeTrials(results *model.Results, selected func(*model.Config) bool) *model.Results {
	if selected == nil {
		return results
	}
	needsChange := func(c *model.Config) bool {
		kind := windowKindOf(c)
		return (kind == steadyWindows || kind == tooShort) && selected(c)
	}
	aligned := results
	for i := range results.Configs {
		if !needsChange(&results.Configs[i]) {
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

// wholeValue is the row's figure over whole trials.
func (r *Row) wholeValue(by model.Metric) float64 {
	if r.Config.PooledWholeTrials == nil {
		return r.Value.Value
	}
	whole := *r.Config
	whole.UseWhole()
	if v, ok := stats.Figure(&whole.Pooled, by); ok {
		return v
	}
	return r.Value.Value
}

// decidedByMixedWindows returns the workloads in which a config that is too short for a steady window wins or loses
// only because its whole-trial figures are compared with other configs' steady figures.
// Searches are left alone, since whole-trial figures would change the loads that they end on.
func decidedByMixedWindows(rows []Row, by model.Metric) map[string]bool {
	competes := func(r *Row) bool { return r.Value.Known && r.Search == nil && r.eligible() }
	mixed := map[groupKey][]*Row{}
	for i := range rows {
		if r := &rows[i]; r.totals.lacksSteadyWindow && competes(r) {
			mixed[r.groupKey(by)] = nil
		}
	}
	if len(mixed) == 0 {
		return nil
	}
	for i := range rows {
		r := &rows[i]
		if group, ok := mixed[r.groupKey(by)]; ok && competes(r) {
			mixed[r.groupKey(by)] = append(group, r)
		}
	}
	workloads := map[string]bool{}
	for key, group := range mixed {
		asStated := bestOf(group, by, func(r *Row) float64 { return r.Value.Value })
		asWhole := bestOf(group, by, func(r *Row) float64 { return r.wholeValue(by) })
		if asStated.totals.lacksSteadyWindow != asWhole.totals.lacksSteadyWindow {
			workloads[key.workload] = true
		}
	}
	return workloads
}

func bestOf(rows []*Row, by model.Metric, value func(*Row) float64) *Row {
	best, bestValue := rows[0], value(rows[0])
	for _, r := range rows[1:] {
		if v := value(r); stats.WorseBy(by, v, bestValue) < 0 {
			best, bestValue = r, v
		}
	}
	return best
}

// widenForMixedWindows widens shortfall, the interval of how much worse r is than best, if only one of the two has a steady window.
// The result also covers the difference between their whole trials.
func widenForMixedWindows(shortfall stats.Interval, r, best *Row, by model.Metric) stats.Interval {
	if r.totals.lacksSteadyWindow == best.totals.lacksSteadyWindow {
		return shortfall
	}
	change := stats.WorseBy(by, r.wholeValue(by), best.wholeValue(by)) - stats.WorseBy(by, r.Value.Value, best.Value.Value)
	return stats.Interval{Low: shortfall.Low + min(change, 0), High: shortfall.High + max(change, 0)}
}

// findNotes returns notes for the group's title: facts about all of its figures that the workload's label does not give.
func (g *Group) findNotes() (notes []string) {
	var measured, withShortReplies, unsteady, steadyWindowUnused, input, output int
	for _, r := range g.Rows {
		if r.totals.validTrials == 0 || r.Config.RemovedByEdit {
			continue
		}
		measured++
		if r.totals.repliesAreShort() { // shorter than the load asked for
			withShortReplies++
			meanInput, meanOutput := r.totals.tokens.MeanLengths()
			input += meanInput
			output += meanOutput
		}
		if r.totals.lacksSteadyWindow {
			unsteady++
		}
		if r.totals.steadyWindowUnused {
			steadyWindowUnused++
		}
	}
	if withShortReplies > 0 && withShortReplies == measured {
		notes = append(notes, fmt.Sprintf("measured %d in, %d out", input/withShortReplies, output/withShortReplies))
	}
	if unsteady > 0 && unsteady == measured {
		notes = append(notes, "too short for a steady window")
	} else if steadyWindowUnused > 0 {
		notes = append(notes, "whole trials")
	}
	return notes
}

// warnOfUnsteadyRows warns of each row that has no steady window, if another row of the group has one.
// If no row has, the group's title says so instead.
func (g *Group) warnOfUnsteadyRows() {
	isSteady := func(r *Row) bool {
		return r.totals.validTrials > 0 && !r.totals.lacksSteadyWindow && !r.Config.RemovedByEdit
	}
	if !slices.ContainsFunc(g.Rows, isSteady) {
		return
	}
	for _, r := range g.Rows {
		if r.totals.lacksSteadyWindow {
			r.warn(FlagUnsteady, "its trials are too short for a steady window, so its figures include ramp-up and drain")
		}
	}
}
