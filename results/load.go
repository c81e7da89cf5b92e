// Package results loads runs and result files into one set of configs.
package results

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/duplicate"
	"sweeptui/results/formats"
	"sweeptui/results/store"
)

// Load reads runs, result files, folders and zips, mixed freely. A run can also be given by its name.
// If progress is not nil, it is told how many of the files have been read, one call at a time.
func Load(paths []string, progress func(done, total int)) (*model.Results, error) {
	if len(paths) == 0 {
		return nil, errors.New("name a run, a result file, a folder or a zip")
	}
	paths = slices.Clone(paths)
	for i, path := range paths {
		if _, err := os.Stat(path); err != nil {
			paths[i] = store.Resolve(path)
		}
		paths[i] = filepath.Clean(paths[i])
	}
	var runs []string
	archives := map[string]fs.FS{}
	// formats.Read offers each folder and zip to claimRun, and skips those that it claims. These are loaded from their
	// journals below.
	claimRun := func(dir string, archive fs.FS) bool {
		isRun := archive == nil && store.IsRun(dir) || archive != nil && store.HoldsRun(archive)
		if isRun {
			runs = append(runs, dir)
			archives[dir] = archive
		}
		return isRun
	}
	found, err := formats.Read(paths, formats.Options{Progress: progress, Claim: claimRun})
	if err != nil {
		return nil, err
	}
	all := &model.Results{Name: title(paths), Files: found.Files, Problems: found.Problems}
	var sets []*model.Results
	dirByName := map[string]string{} // of the runs loaded so far
	for _, dir := range runs {
		set, err := loadRun(dir, archives[dir], dirByName)
		switch {
		case err != nil && slices.Contains(paths, dir): // the user named this run, and it was not just found in a folder
			return nil, err
		case err != nil:
			all.Problems = append(all.Problems, display.Printable(err.Error()))
		case set != nil:
			sets = append(sets, set)
			all.Problems = append(all.Problems, set.Problems...)
		}
	}
	sets = append(sets, found.Sets...)
	if len(sets) == 0 {
		return nil, fmt.Errorf("%s has no result that can be read: %s", all.Name, all.Problems[0])
	}
	merge(all, sets)
	return all, nil
}

// loadRun reads a run's results, from archive unless that is nil. It returns nil for a run that is already in dirByName.
// If another run has taken its name, it is named after its folder.
func loadRun(dir string, archive fs.FS, dirByName map[string]string) (_ *model.Results, err error) {
	var run *store.Run
	if archive == nil {
		run, err = store.Open(dir)
	} else {
		run, err = store.OpenArchived(dir, archive)
	}
	if err != nil {
		return nil, err
	}
	name := run.Name()
	if other, ok := dirByName[name]; ok && other != run.Dir {
		name = run.Dir
	}
	if dirByName[name] != "" {
		return nil, nil
	}
	dirByName[name] = run.Dir
	state, _, err := run.Load()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return state.Results(name), nil
}

// title names a set of results after its paths.
func title(paths []string) string {
	if len(paths) > 3 {
		return fmt.Sprintf("%s and %d more", title(paths[:1]), len(paths)-1)
	}
	names := make([]string, len(paths))
	for i, path := range paths {
		absolute, _ := filepath.Abs(path) // so that "." has a name
		names[i] = display.Printable(filepath.Base(cmp.Or(absolute, path)))
	}
	return strings.Join(names, " + ")
}

// Join merges result sets that were loaded separately. It may modify their configs, so the caller must not use the sets
// again.
func Join(sets []*model.Results) *model.Results {
	if len(sets) == 1 {
		return sets[0]
	}
	all := &model.Results{}
	var names []string
	for _, set := range sets {
		names = append(names, set.Name)
		all.Files = append(all.Files, set.Files...)
		all.Problems = append(all.Problems, set.Problems...)
	}
	all.Name = strings.Join(names, " + ")
	merge(all, sets)
	return all
}

// merge puts the configs of all sets into all, under unique names. If the sets disagree on the metric to rank by, or on the
// margin within which a config counts as close to the best, the default is used.
func merge(all *model.Results, sets []*model.Results) {
	all.Rank = sets[0].Rank
	all.Margin = sets[0].Margin
	if len(sets) == 1 {
		all.Configs = sets[0].Configs
		all.Coverage = sets[0].Coverage
		return
	}
	duplicate.DropConfigs(sets)
	all.Coverage = jointCoverage(sets)
	agreed := true
	for _, set := range sets {
		all.Configs = append(all.Configs, set.Configs...)
		agreed = agreed && set.Rank == all.Rank
		if set.Margin != all.Margin {
			all.Margin = model.DefaultMargin
		}
	}
	if !agreed {
		all.Rank = formats.DefaultMetric(all.Configs)
	}
	uses := make(map[string]int, len(all.Configs))
	for i := range all.Configs {
		uses[all.Configs[i].Name]++
	}
	for i := range all.Configs {
		if c := &all.Configs[i]; uses[c.Name] > 1 {
			c.Name = c.Source + "/" + c.Name
		}
	}
	formats.MakeUnique(all.Configs)
}

// jointCoverage sums how many matrix rows the sets have and how many of those were tried. It is nil unless a set comes from
// a tuned sweep, the only kind that leaves rows untried. A set whose configs were all dropped as duplicates adds nothing.
func jointCoverage(sets []*model.Results) *model.Coverage {
	if !slices.ContainsFunc(sets, func(set *model.Results) bool { return set.Coverage != nil }) {
		return nil
	}
	var joint model.Coverage
	for _, set := range sets {
		jobs := map[string]bool{}
		for i := range set.Configs {
			jobs[set.Configs[i].Job] = true
		}
		own := model.Coverage{Tried: len(jobs), Rows: len(jobs)}
		if set.Coverage != nil && len(jobs) > 0 {
			own = *set.Coverage
		}
		joint.Tried += own.Tried
		joint.Rows += own.Rows
	}
	return &joint
}
