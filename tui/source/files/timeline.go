package files

import (
	"context"
	"sync"

	"sweeptui/model"
	"sweeptui/results"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/runner"
	"sweeptui/runner/actions"
	"sweeptui/tui/source"
)

// Timeline reads the runs at paths, keeps their results apart, and orders them by time: see [results.LoadTimeline].
// The adjustments, such as the price of a GPU-hour, apply to every run.
func Timeline(ctx context.Context, paths []string, adjustments results.Adjustments, progress func(done, total int)) (*results.Timeline, error) {
	var fetching sync.Mutex // GitHub asks that requests come one at a time
	load := func(path string) (*model.Results, error) {
		if actions.IsURL(path) {
			fetching.Lock()
			defer fetching.Unlock()
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		found, err := runner.LoadResults(ctx, []string{path}, nil)
		if err != nil {
			return nil, err
		}
		return adjustments.Apply(found)
	}
	return results.LoadTimeline(paths, load, progress)
}

// History reads the runs at some paths, and builds each config's trend in the metric that the newest run ranks by.
func History(ctx context.Context, paths []string) (*source.History, error) {
	timeline, err := Timeline(ctx, paths, results.Adjustments{}, nil)
	if err != nil {
		return nil, err
	}
	query := rank.Options{By: timeline.Newest().Rank}
	history, err := report.NewHistory(timeline.Runs, rank.HistoryOptions{Options: query})
	return &source.History{History: history, Warnings: timeline.Warnings}, err
}
