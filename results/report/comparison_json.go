package report

import (
	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// ComparisonJSON is what `compare --json` prints.
type ComparisonJSON struct {
	Old        string       `json:"old"`
	New        string       `json:"new"`
	By         model.Metric `json:"by"`     // the metric that is compared
	Margin     float64      `json:"margin"` // the largest relative change that counts as no change
	Simulated  bool         `json:"simulated,omitempty"`
	Regression bool         `json:"regression"`
	Sentence   string       `json:"explanation"`
	Configs    []changeJSON `json:"configs"`
	OnlyOld    []sideJSON   `json:"only_old"`
	OnlyNew    []sideJSON   `json:"only_new"`
}

// A changeJSON is a config that both runs have, and how its value changed.
type changeJSON struct {
	Name       string                         `json:"name"`
	Outcome    rank.Outcome                   `json:"outcome"` // such as improved, regressed or unchanged
	Regression bool                           `json:"regression"`
	Change     model.Optional[float64]        `json:"change"`   // as a share of the old value
	Interval   model.Optional[stats.Interval] `json:"interval"` // the 95% confidence interval of Change
	Sentence   string                         `json:"explanation"`
	Old        sideJSON                       `json:"old"`
	New        sideJSON                       `json:"new"`
}

// A sideJSON is a config as one of the two runs measured it.
type sideJSON struct {
	Name     string                  `json:"name"`
	Workload string                  `json:"workload"`
	Params   model.Params            `json:"params"`
	Value    model.Optional[float64] `json:"value"`
	Trials   int                     `json:"trials"` // counts only valid trials
	Flags    []string                `json:"flags"`  // problems with its results, such as "overloaded"
}

// JSON returns what `compare --json` prints.
func (c *Comparison) JSON() ComparisonJSON {
	out := ComparisonJSON{
		Old: c.Old, New: c.New, By: c.By, Margin: c.Margin, Simulated: c.Simulated, Regression: c.Regression(), Sentence: c.Sentence(),
		Configs: make([]changeJSON, len(c.Changes)), OnlyOld: sidesJSON(c.OnlyOld), OnlyNew: sidesJSON(c.OnlyNew),
	}
	for i, change := range c.Changes {
		out.Configs[i] = changeJSON{
			Name: change.New.Config.Name, Outcome: change.Outcome, Regression: change.Outcome.Regression(),
			Change: change.Delta, Interval: change.Interval, Sentence: change.Sentence(),
			Old: newSideJSON(change.Old), New: newSideJSON(change.New),
		}
	}
	return out
}

func sidesJSON(rows []*rank.Row) []sideJSON {
	out := make([]sideJSON, len(rows))
	for i, row := range rows {
		out[i] = newSideJSON(row)
	}
	return out
}

func newSideJSON(row *rank.Row) sideJSON {
	c := row.Config
	return sideJSON{Name: c.Name, Workload: c.Workload, Params: c.Params, Value: row.Value, Trials: row.ValidTrials(), Flags: row.FlagNames()}
}
