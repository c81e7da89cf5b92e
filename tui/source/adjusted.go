package source

import (
	"context"

	"sweeptui/model"
	"sweeptui/results"
)

// Adjusted returns a source whose readings have a user's adjustments, such as a price.
// It is only for reading: it is not a [RunSource], even if from is.
func Adjusted(from Source, adjustments results.Adjustments) Source {
	return &adjusted{Source: from, adjustments: adjustments}
}

type adjusted struct {
	Source
	adjustments results.Adjustments

	// Unchanged results must keep their pointer, so the last ones are remembered.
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
