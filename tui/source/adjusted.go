package source

import (
	"context"

	"sweeptui/model"
	"sweeptui/results"
)

// Adjusted wraps a source, and applies a user's adjustments, such as the price of a GPU-hour, to the results that it reads.
// The wrapper can only be read: it is not a [RunSource], even if from is.
func Adjusted(from Source, adjustments results.Adjustments) Source {
	return &adjusted{Source: from, adjustments: adjustments}
}

type adjusted struct {
	Source
	adjustments results.Adjustments

	// The last results, before and after adjusting. Callers rank again whenever the pointer changes, so after is reused if possible.
	before, after *model.Results
}

func (a *adjusted) Read(ctx context.Context) (Contents, error) {
	contents, err := a.Source.Read(ctx)
	if err != nil {
		return Contents{}, err
	}
	if contents.Results != a.before {
		after, err := a.adjustments.Apply(contents.Results)
		if err != nil {
			return Contents{}, err
		}
		a.before = contents.Results
		a.after = after
	}
	contents.Results = a.after
	return contents, nil
}
