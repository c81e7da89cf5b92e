package tui

import (
	"context"

	"sweeptui/tui/action"
	"sweeptui/tui/screen/compare"
	"sweeptui/tui/screen/explain"
	"sweeptui/tui/screen/frontier"
	"sweeptui/tui/screen/history"
	"sweeptui/tui/screen/jobs"
	"sweeptui/tui/screen/ranking"
	"sweeptui/tui/screen/runs"
	"sweeptui/tui/screen/summary"
	"sweeptui/tui/screen/surface"
	"sweeptui/tui/screen/tuning"
	"sweeptui/tui/source"
	"sweeptui/tui/source/actionsrun"
	"sweeptui/tui/source/files"
	"sweeptui/tui/source/rundir"
	"sweeptui/tui/ui"
)

// A tab is one of the numbered screens that show a run or saved results. It gets their data, a *source.Snapshot, before any other
// message, and again after each change.
type tab struct {
	name string
	open func(context.Context, source.Source) ui.Screen
	// disabledReason, if set, says why the tab has nothing to show for a snapshot. It returns "" if the tab is usable.
	disabledReason func(*source.Snapshot) string
	// hideIfDisabled keeps a disabled tab out of the header. Such tabs come last.
	hideIfDisabled bool
}

const rankingTab = "Ranking"

// tabs are in the order of their number keys, from 1. The first tab that has something to show opens first.
var tabs = []tab{
	{name: "Jobs", disabledReason: withoutJobs, open: func(ctx context.Context, s source.Source) ui.Screen { return jobs.New(ctx, s.(source.RunSource)) }},
	{name: rankingTab, open: func(context.Context, source.Source) ui.Screen { return ranking.New() }},
	// Surface is a heat map of a metric over two settings, and Explain says which settings matter.
	{name: "Surface", open: func(context.Context, source.Source) ui.Screen { return surface.New() }},
	{name: "Frontier", open: func(context.Context, source.Source) ui.Screen { return frontier.New() }},
	{name: "Summary", open: func(ctx context.Context, s source.Source) ui.Screen { return summary.New(ctx, s) }},
	{name: "Explain", open: func(context.Context, source.Source) ui.Screen { return explain.New() }},
	{name: "Tuning", disabledReason: notTuned, hideIfDisabled: true, open: func(context.Context, source.Source) ui.Screen { return tuning.New() }},
}

func notTuned(snapshot *source.Snapshot) string {
	if snapshot.Run == nil || snapshot.Run.Status.Tuning == nil {
		return "only a run whose sweep sets tune has this screen"
	}
	return ""
}

func withoutJobs(snapshot *source.Snapshot) string {
	if snapshot.Run == nil {
		return "these are saved results, which have no jobs"
	}
	return ""
}

func (t tab) whyDisabled(snapshot *source.Snapshot) string {
	if t.disabledReason == nil {
		return ""
	}
	return t.disabledReason(snapshot)
}

// firstScreen is what the program opens with.
func firstScreen(ctx context.Context, options Options) ui.Screen {
	if options.History != nil {
		return history.New(func() (*source.History, error) { return options.History, nil })
	}
	if len(options.Paths) == 0 {
		return runs.New(rundir.NewCatalog())
	}
	s := newSourceScreen(ctx, sourceFor(options.Paths))
	s.reader = source.Adjusted(s.source, options.Adjustments) // applies the user's overrides, such as the price of a GPU-hour
	return s
}

// sourceFor chooses the kind of source for what the user named.
func sourceFor(paths []string) source.Source {
	if len(paths) == 1 && actionsrun.IsRun(paths[0]) {
		return actionsrun.New(paths[0])
	}
	if len(paths) == 1 && rundir.IsRun(paths[0]) {
		return rundir.New(paths[0])
	}
	return files.New(paths...)
}

// screenFor returns the screen that an action opens over the whole window, or nil.
func screenFor(ctx context.Context, a ui.Action) ui.Screen {
	switch a := a.(type) {
	case action.OpenRuns:
		if len(a.Locations) == 1 {
			return newSourceScreen(ctx, rundir.New(a.Locations[0]))
		}
		return newSourceScreen(ctx, files.New(a.Locations...))
	case action.OpenHistory:
		return history.New(func() (*source.History, error) { return files.History(ctx, a.Locations) })
	case action.CompareRuns:
		return compare.New(ctx, files.New(a.Old), files.New(a.New))
	}
	return nil
}
