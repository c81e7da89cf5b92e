package runner

import (
	"cmp"
	"context"
	"slices"

	"sweeptui/model"
	"sweeptui/results"
	"sweeptui/runner/actions"
)

// LoadResults reads whatever a user can name: all that [results.Load] takes, and the URLs of GitHub Actions runs.
// If progress is not nil, it is told how many files have been fetched or read.
func LoadResults(ctx context.Context, args []string, progress func(done, total int)) (*model.Results, error) {
	var paths []string
	var sets []*model.Results
	for _, arg := range args {
		if !actions.IsURL(arg) {
			paths = append(paths, arg)
			continue
		}
		run, err := actions.Load(ctx, arg, progress)
		if err != nil {
			return nil, err
		}
		sets = append(sets, withProvenance(run))
	}
	if len(paths) > 0 || len(sets) == 0 {
		found, err := results.Load(paths, progress)
		if err != nil {
			return nil, err
		}
		sets = append(sets, found)
	}
	return results.Join(sets), nil
}

// withProvenance gives each config the date of its Actions run, since artifacts often state none. A config that names no commit
// gets the run's commit too.
func withProvenance(run *actions.Loaded) *model.Results {
	found := *run.Results
	found.Configs = slices.Clone(found.Configs)
	for i := range found.Configs {
		p := &found.Configs[i].Provenance
		p.Date = run.Time.UTC()
		p.Commit = cmp.Or(p.Commit, run.Commit)
	}
	return &found
}
