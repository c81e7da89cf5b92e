package model

import (
	"slices"
	"strconv"
	"strings"
)

// A ConfigID is equal for configs that measure the same thing, whatever their names and wherever they come from:
// two runs, a run and its export, or two folders of results. Within one job of a run, use ConfigKey.
type ConfigID struct {
	workload    string
	settings    string
	concurrency int
	rate        float64
	search      string
}

// ID identifies the config by its workload, its settings in any order, and its load.
func (c *Config) ID() ConfigID {
	settings := make([]string, 0, len(c.Params))
	for _, p := range c.Params {
		if p.Value != "" && !strings.HasPrefix(p.Name, MeasuredPrefix) { // measured lengths are results, not settings
			// 4 and "4" count as equal, because an export that went through a spreadsheet loses the difference.
			settings = append(settings, strconv.Quote(p.Name)+strconv.Quote(p.Value.String()))
		}
	}
	slices.Sort(settings)
	return ConfigID{workload: c.Workload, settings: strings.Join(settings, ""), concurrency: c.Concurrency, rate: c.Rate}
}

// IDIgnoringSearchLoad is like ID, except that all the loads that one search tried get the same ID. The search's answer, the highest load
// within the limits, may be a different load in another run.
func (c *Config) IDIgnoringSearchLoad() ConfigID {
	if c.Search == nil {
		return c.ID()
	}
	return ConfigID{workload: c.Workload, settings: c.Job, search: c.Search.Axis}
}
