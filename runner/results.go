package runner

import (
	"context"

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
		found, err := actions.Load(ctx, arg, progress)
		if err != nil {
			return nil, err
		}
		sets = append(sets, found)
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
