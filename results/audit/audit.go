// Package audit writes and reads audits: exports, as JSON or CSV, from which the results can be ranked again. An audit has
// every config with its trials, its pooled figures (its metrics over all valid trials), and all that its verdict rests on.
//
// JSON files that other programs wrote in the same layout can be read too.
package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// configMetadata is what is saved of a config besides its figures. A new field must also be added to newConfigMetadata,
// savedConfig.config and the CSV's columns (laterColumns).
type configMetadata struct {
	Position      int          `json:"position"` // in the plan, from 1; it orders ties
	Job           string       `json:"job,omitempty"`
	Source        string       `json:"source,omitempty"` // the name of its run, file or folder
	Params        model.Params `json:"params"`
	Command       string       `json:"command,omitempty"`
	Simulated     bool         `json:"simulated,omitempty"`
	Workload      string       `json:"workload"`
	LoadGroup     string       `json:"load_group"`
	Concurrency   int          `json:"concurrency,omitempty"`
	Rate          float64      `json:"rate,omitempty"`
	Trace         bool         `json:"trace,omitempty"`
	PrefillOnly   bool         `json:"prefill_only,omitempty"`
	GPUs          int          `json:"gpus,omitempty"`
	Approximate   bool         `json:"approximate,omitempty"` // its percentiles are means of the trials' percentiles
	RemovedByEdit bool         `json:"replaced,omitempty"`

	SLO               []model.Limit           `json:"slo,omitempty"`
	Search            search                  `json:"search,omitzero"`
	EvalScore         model.Optional[float64] `json:"eval_score,omitzero"`
	EvalMinScore      model.Optional[float64] `json:"eval_min_score,omitzero"`
	EvalFailed        bool                    `json:"eval_failed,omitempty"`
	Flagged           map[string]string       `json:"kept_flags,omitempty"`    // the ranking's flags, such as "overloaded", with their reasons
	WorkloadSpec      model.Workload          `json:"workload_spec,omitzero"`  // the workload as fields; Workload is its name
	PooledWholeTrials *model.Metrics          `json:"whole_metrics,omitempty"` // over whole trials, not their steady windows
	Breakdown         *model.Breakdown        `json:"breakdown,omitempty"`     // by class and by turn

	Setup      string         `json:"setup,omitempty"` // shell code that ran before Command
	Env        model.Params   `json:"env,omitempty"`
	Price      float64        `json:"price,omitempty"`       // of a GPU-hour
	JobOutcome *model.Outcome `json:"job_outcome,omitempty"` // unless it simply succeeded

	model.Provenance // when it was measured, and on what
}

// A search is a load search with a number, so that a reader can group the configs at the loads that it tried.
type search struct {
	Number int `json:"number"`
	model.Search
}

// A rankedConfig is a config that is about to be written, with its row of the ranking.
type rankedConfig struct {
	configMetadata
	row *rank.Row
}

// rankConfigs ranks results and returns each config, ready to be written. Goodput is always computed, because a reader of the export has
// no samples to compute it from.
func rankConfigs(results *model.Results, o rank.Options) (*rank.Ranking, []rankedConfig, error) {
	o.Goodput = true
	ranking, err := rank.Rank(results, o)
	if err != nil {
		return nil, nil, err
	}
	positions := make(map[string]int, len(results.Configs))
	for i := range results.Configs {
		positions[results.Configs[i].Name] = i + 1
	}
	type jobSearch struct {
		job    string
		search *model.Search
	}
	searches := map[jobSearch]int{}
	var all []rankedConfig
	for row := range ranking.Rows() {
		c := row.Config
		f := newConfigMetadata(c)
		f.Position = positions[c.Name]
		if len(o.SLO) > 0 {
			f.SLO = o.SLO
		}
		// Save the flags that a reader could not recompute: it has neither the configs that a filter hid, nor the
		// samples that show slightly truncated prompts.
		if o.Where != "" || row.Has(rank.FlagTokens) { // Where is the filter
			f.Flagged = row.Flagged()
		}
		if c.Search != nil {
			key := jobSearch{c.Job, c.Search}
			searches[key] = cmp.Or(searches[key], len(searches)+1)
			f.Search = search{searches[key], *c.Search}
		}
		all = append(all, rankedConfig{f, row})
	}
	return ranking, all, nil
}

func newConfigMetadata(c *model.Config) configMetadata {
	f := configMetadata{
		Job: c.Job, Source: c.Source, Params: c.Params, Command: c.Command, Setup: c.Setup, Env: model.EnvParams(c.Env), Price: c.Price,
		Workload: c.Workload, LoadGroup: c.LoadGroup, Concurrency: c.Concurrency, Rate: c.Rate, Trace: c.Trace, PrefillOnly: c.PrefillOnly,
		GPUs: c.GPUs, Simulated: c.Simulated, Approximate: c.Approximate, PooledWholeTrials: c.PooledWholeTrials,
		RemovedByEdit: c.RemovedByEdit, SLO: c.SLO, Flagged: c.Flagged, Provenance: c.Provenance, Breakdown: c.Breakdown,
	}
	// The workload's name is usually enough. But `sweeptui compare` needs measured lengths as numbers, and the
	// option --same-model needs the model's name as a field.
	if c.WorkloadSpec.IsMeasured() || c.WorkloadSpec.Model != "" {
		f.WorkloadSpec = c.WorkloadSpec
	}
	if c.Ended != nil && (c.Ended.State != model.Succeeded || len(c.Trials) == 0) {
		f.JobOutcome = c.Ended
	}
	if c.Eval != nil {
		f.EvalScore = c.Eval.Score
		f.EvalMinScore = c.Eval.MinScore
		f.EvalFailed = c.Eval.Failed
	}
	return f
}

// A savedConfig is a config as it was read from a file.
type savedConfig struct {
	configMetadata
	name               string
	pooled             model.Metrics
	trials, superseded []model.Trial // superseded trials are kept, but no longer count
}

// restore validates the configs read from a JSON or CSV audit, and turns them into results in their original order.
// by is the metric to rank by. coverage says how many rows of the matrix tuning tried, and is nil without tuning.
func restore(all []*savedConfig, by model.Metric, margin float64, coverage *model.Coverage) (*model.Results, error) {
	if len(all) == 0 {
		return nil, errors.New("the file lists no config")
	}
	if margin < 0 || margin > 1 {
		return nil, fmt.Errorf("the margin must be a share from 0 to 1, not %g", margin)
	}
	if coverage != nil && (coverage.Tried < 0 || coverage.Tried > coverage.Rows) {
		return nil, fmt.Errorf("tuning cannot have tried %d of %d rows", coverage.Tried, coverage.Rows)
	}
	slices.SortFunc(all, func(a, b *savedConfig) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.name, b.name))
	})
	results := &model.Results{Rank: by, Margin: cmp.Or(margin, model.DefaultMargin), Coverage: coverage, Configs: make([]model.Config, len(all))}
	// The configs of one search must share a pointer to it, and other configs have none.
	searches := map[search]*model.Search{{}: nil}
	for i, s := range all {
		if _, seen := searches[s.Search]; !seen {
			if s.Search.Step <= 0 || s.Search.High < s.Search.Low {
				return nil, fmt.Errorf("config %q: its search needs a step above 0, and a high that is not below its low", s.name)
			}
			searches[s.Search] = &s.Search.Search
		}
		results.Configs[i] = s.config()
		results.Configs[i].Search = searches[s.Search]
	}
	return results, nil
}

func (s *savedConfig) config() model.Config {
	for _, trials := range [][]model.Trial{s.trials, s.superseded} {
		slices.SortStableFunc(trials, func(a, b model.Trial) int { return cmp.Compare(a.Number, b.Number) })
		for i := range trials {
			trials[i].HasSamples = false
			trials[i].Metrics.Derive(s.GPUs)
		}
	}
	s.pooled.Derive(s.GPUs) // computes user_tps and the throughputs per GPU
	c := model.Config{
		Name: s.name, Job: s.Job, Source: s.Source, Params: s.Params, Command: s.Command, Setup: s.Setup, Env: model.EnvFromParams(s.Env),
		Workload: s.Workload, WorkloadSpec: s.WorkloadSpec, LoadGroup: s.LoadGroup, Concurrency: s.Concurrency, Rate: s.Rate, Trace: s.Trace,
		PrefillOnly: s.PrefillOnly, GPUs: s.GPUs, Simulated: s.Simulated, Ended: s.JobOutcome,
		Trials: s.trials, Superseded: s.superseded, Pooled: s.pooled, PooledWholeTrials: s.PooledWholeTrials, Approximate: s.Approximate,
		SLO: s.SLO, RemovedByEdit: s.RemovedByEdit, Flagged: s.Flagged, Provenance: s.Provenance, Breakdown: s.Breakdown,
	}
	c.SetPrice(s.Price)
	eval := model.EvalResult{Score: s.EvalScore, MinScore: s.EvalMinScore, Failed: s.EvalFailed}
	if eval != (model.EvalResult{}) {
		c.Eval = &eval
	}
	return c
}
