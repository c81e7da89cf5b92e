package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// This file has the reading half of sourceScreen, which holds the tabs of one run or of saved results. Reads run in the
// background, one at a time.

const (
	// Polling is fastPollFactor times as fast for a while after the screen opens, and after a task such as a cancel starts or ends.
	fastPollFactor = 4
	fastPollFor    = 4 * time.Second

	progressInterval = 250 * time.Millisecond
)

// progressDue is the timer message that refreshes the progress of the first read.
type progressDue struct{}

// readEnded is the result of reading the source (a run or saved results) and ranking it by the query, the user's ranking options.
type readEnded struct {
	snapshot *source.Snapshot // nil only if the first read has failed
	readErr  error
	whereErr error // the query's filter expression failed, so the snapshot is ranked without it
}

func (s *sourceScreen) open() []ui.Action {
	s.opened = time.Now()
	s.fastPollUntil = s.opened.Add(fastPollFor)
	return append(s.read(), ui.Timer{Delay: progressInterval, Msg: progressDue{}})
}

// showProgress says how far a slow first read has come.
func (s *sourceScreen) showProgress() []ui.Action {
	if s.snapshot != nil {
		return ui.Actions(ui.Unchanged{})
	}
	s.progress = fmt.Sprintf("%.0f s", time.Since(s.opened).Seconds())
	if done, total := s.source.Progress(); total > 1 {
		s.progress = fmt.Sprintf("%d of %d files", done, total)
	}
	return ui.Actions(ui.Timer{Delay: progressInterval, Msg: progressDue{}})
}

func (s *sourceScreen) read() []ui.Action {
	if !s.poller.Begin() { // a read is under way, and another will follow it
		return nil
	}
	ctx, from := s.ctx, s.reader
	last, query := s.snapshot, s.query
	return ui.Actions(ui.Background{Work: func() tea.Msg { return readAndRank(ctx, from, last, query) }})
}

// rerank starts a read with the changed query, and marks the current snapshot as Reranking until that ends.
func (s *sourceScreen) rerank() []ui.Action {
	waiting := *s.snapshot
	waiting.Reranking = true
	s.snapshot = &waiting
	return s.read()
}

// readAndRank makes a new snapshot. last is the previous snapshot, or nil on the first read. Its ranking is reused if neither
// the results nor the query have changed.
func readAndRank(ctx context.Context, from source.Source, last *source.Snapshot, query rank.Options) (result readEnded) {
	contents, err := from.Read(ctx)
	result.readErr = err
	switch {
	case last == nil && err != nil:
		return result
	case err != nil:
		contents = last.Contents
	case last == nil || query.By == last.Results.Rank:
		// The user has not chosen another metric, so rank by the sweep's own, which an edit may have changed.
		query.By = contents.Results.Rank
	}
	result.snapshot = &source.Snapshot{Contents: contents}
	if last != nil && last.Results == contents.Results && last.MadeFor(query) {
		result.snapshot.Analysis = last.Analysis
		return result
	}
	result.snapshot.Analysis, result.whereErr = source.Analyze(contents, query)
	if result.whereErr != nil {
		result.snapshot.Analysis = rankWithLastWhere(contents, query, last.Ranking.Options.Where)
	}
	return result
}

// rankWithLastWhere ranks with the previous Where expression, or without any if that fails on the new results too.
func rankWithLastWhere(contents source.Contents, query rank.Options, where string) *source.Analysis {
	query.Where = where
	analysis, err := source.Analyze(contents, query)
	if err != nil {
		query.Where = ""
		analysis, _ = source.Analyze(contents, query) // only Where can fail
	}
	return analysis
}

// endRead adopts the result of a read, and starts or schedules the next read.
func (s *sourceScreen) endRead(result readEnded) (actions []ui.Action) {
	readAgain := s.poller.End() // another read was asked for during this one
	last, next := s.snapshot, result.snapshot
	if next == nil {
		return ui.Actions(action.CloseWithError{Title: "Cannot open " + s.source.Name(), Err: result.readErr})
	}
	s.snapshot = next
	s.readErr = result.readErr
	if last == nil {
		s.showTab(slices.IndexFunc(tabs, func(t tab) bool { return t.whyDisabled(next) == "" })) // the first tab that has something to show
	} else if shouldRingBell(last.Run, next.Run) {
		actions = append(actions, ui.Bell{})
	}
	if result.whereErr != nil {
		actions = append(actions, ui.Error("Cannot filter", result.whereErr))
	}
	if readAgain && last != nil && last.Reranking { // the query may have changed since this read began
		next.Reranking = true
	} else {
		s.query = next.Ranking.Options
	}
	if readAgain {
		return append(actions, s.read()...)
	}
	return append(actions, s.scheduleRead()...)
}

// shouldRingBell reports whether a job has failed, or the run has ended.
func shouldRingBell(before, after *source.Run) bool {
	if before == nil || after == nil {
		return false
	}
	return after.Status.Jobs[model.Failed] > before.Status.Jobs[model.Failed] || before.Live() && !after.Live()
}

func (s *sourceScreen) scheduleRead() []ui.Action {
	pause := s.snapshot.PollInterval
	if time.Now().Before(s.fastPollUntil) {
		return s.poller.Wait(pause / fastPollFactor)
	}
	actions := s.poller.Wait(pause)
	if pause > 0 && s.noticeFromTask { // fast polling has just ended; a pause of 0 means no polling at all
		s.noticeFromTask = false
		actions = append(actions, ui.Notice{}) // clears the last task's notice from the footer
	}
	return actions
}
