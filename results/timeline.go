package results

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/parallel"
	"sweeptui/results/store"
)

// A Timeline is a series of results, such as a sweep's nightly runs, oldest first.
type Timeline struct {
	Runs     []model.DatedResults
	Warnings []string
}

// Newest is the last of the runs.
func (t *Timeline) Newest() *model.Results { return t.Runs[len(t.Runs)-1].Results }

// A NoResultsError says that a run of a known time has no result to read, as when a GitHub Actions run's artifacts have expired.
type NoResultsError struct {
	Time    time.Time
	Reasons []string
}

func (e *NoResultsError) Error() string { return strings.Join(e.Reasons, "\n") }

// LoadTimeline reads each path as one point in time, with read. A sweep's name stands for all its runs.
// A [NoResultsError] is only a warning if a later run has results.
// If progress is not nil, it is told how many have been read, one call at a time.
func LoadTimeline(paths []string, read func(path string) (*model.Results, error), progress func(done, total int)) (*Timeline, error) {
	paths = expandSweepNames(paths)
	runs := make([]model.DatedResults, len(paths))
	empty := make([]*NoResultsError, len(paths))
	var readers errgroup.Group
	readers.SetLimit(parallel.Workers())
	var reporting sync.Mutex
	done := 0
	for i, path := range paths {
		readers.Go(func() (err error) {
			runs[i].Results, err = read(path)
			reporting.Lock()
			defer reporting.Unlock()
			done++
			if progress != nil {
				progress(done, len(paths))
			}
			if none, ok := errors.AsType[*NoResultsError](err); ok {
				empty[i] = none
				return nil
			}
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	timeline := &Timeline{}
	var undated []string
	for i, run := range runs {
		if empty[i] != nil {
			continue
		}
		timeline.Warnings = append(timeline.Warnings, run.Problems...)
		run.Time = run.Date()
		if run.Time.IsZero() {
			run.Time = createdOrModified(paths[i], run.Files)
			if run.Time.IsZero() && len(run.Configs) == 0 { // a GitHub Actions run that has just begun
				return nil, fmt.Errorf("%s has no results yet; wait for it, or leave it out", paths[i])
			}
			undated = append(undated, run.Name)
		} else if original := timeline.copyOf(run); original != "" {
			timeline.Warnings = append(timeline.Warnings, fmt.Sprintf("%s has the same results as %s, and is left out", run.Name, original))
			continue
		}
		timeline.Runs = append(timeline.Runs, run)
	}
	if len(undated) > 0 {
		timeline.Warnings = append(timeline.Warnings, fmt.Sprintf("%s without a date, such as %s, went by the time of the files, which copying changes; "+
			"put a date such as 2026-11-27 in the path", display.Plural(len(undated), "run"), undated[0]))
	}
	slices.SortStableFunc(timeline.Runs, func(a, b model.DatedResults) int { return a.Time.Compare(b.Time) })
	if err := timeline.reportEmptyRuns(empty); err != nil {
		return nil, err
	}
	return timeline, nil
}

// reportEmptyRuns adds a warning for each run without results; nil entries are skipped. If the newest run has no results, it
// returns an error, because a regression gate would otherwise pass on an older run.
func (t *Timeline) reportEmptyRuns(empty []*NoResultsError) error {
	for _, none := range empty {
		if none == nil {
			continue
		}
		if len(t.Runs) == 0 || !none.Time.Before(t.Runs[len(t.Runs)-1].Time) {
			return none
		}
		t.Warnings = append(t.Warnings, fmt.Sprintf("the run of %s is left out: %s", none.Time.UTC().Format(time.DateOnly), strings.Join(none.Reasons, "; ")))
	}
	return nil
}

// expandSweepNames replaces each name of a sweep with the paths of its runs, and drops repeated paths.
func expandSweepNames(paths []string) (all []string) {
	seen := map[string]bool{}
	add := func(path string) {
		if !seen[filepath.Clean(path)] {
			seen[filepath.Clean(path)] = true
			all = append(all, path)
		}
	}
	for _, path := range paths {
		var runs []*store.Run
		if _, err := os.Stat(path); err != nil {
			runs = store.RunsOf(path)
		}
		if len(runs) == 0 {
			add(path)
		}
		for _, run := range slices.Backward(runs) { // oldest first
			add(filepath.Join(store.Root(), run.Name()))
		}
	}
	return all
}

// copyOf returns the name of an earlier run with the same time and figures, or "". A run and its export are such a pair, and
// counting both would understate the noise.
func (t *Timeline) copyOf(run model.DatedResults) string {
	sameFigure := func(a, b model.Config) bool {
		x, _ := a.Pooled.Get(run.Rank) // Rank is the metric that the run ranks by
		y, _ := b.Pooled.Get(run.Rank)
		return a.Name == b.Name && x == y
	}
	for _, other := range t.Runs {
		if other.Time.Equal(run.Time) && slices.EqualFunc(other.Configs, run.Configs, sameFigure) {
			return other.Name
		}
	}
	return ""
}

// createdOrModified returns a time for results that state no date: when their run was created, or else when their oldest
// file was modified.
func createdOrModified(path string, files []string) (oldest time.Time) {
	if run, err := store.Open(path); err == nil {
		return run.Created.UTC()
	}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && (oldest.IsZero() || info.ModTime().Before(oldest)) {
			oldest = info.ModTime()
		}
	}
	if info, err := os.Stat(path); err == nil && oldest.IsZero() { // the files lie in a zip
		oldest = info.ModTime()
	}
	return oldest.UTC().Truncate(time.Second)
}
