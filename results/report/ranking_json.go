package report

import (
	"sweeptui/model"
	"sweeptui/results/diagnosis"
	"sweeptui/results/jsonout"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// RankingJSON is what `rank --json` prints. Write it with [jsonout].
type RankingJSON struct {
	By        model.Metric              `json:"by"`
	Margin    float64                   `json:"margin"` // how much worse than the best still counts as close, as a fraction
	Simulated bool                      `json:"simulated,omitempty"`
	Tuning    *model.Coverage           `json:"tuning,omitempty"` // how many of the matrix's rows tuning has tried
	Searches  []searchJSON              `json:"searches,omitempty"`
	Configs   jsonout.LongList[rowJSON] `json:"configs"`
}

type searchJSON struct {
	Job      string                  `json:"job"`
	Workload string                  `json:"workload"`
	Axis     string                  `json:"axis"`        // the load setting that is searched, such as concurrency
	Answer   model.Optional[float64] `json:"answer"`      // the highest load that meets the limits
	Miss     model.Optional[float64] `json:"lowest_miss"` // the lowest load that misses a limit
	Settled  bool                    `json:"settled"`     // the search has finished
	Sentence string                  `json:"explanation"`
}

// A rowJSON is one config in the ranking.
type rowJSON struct {
	Name          string                           `json:"name"`
	Job           string                           `json:"job,omitempty"`
	Source        string                           `json:"source,omitempty"`
	Workload      string                           `json:"workload"`
	Load          string                           `json:"load,omitempty"`
	Params        model.Params                     `json:"params"`
	GPUs          int                              `json:"gpus,omitempty"`
	Rank          model.Optional[int]              `json:"rank"`
	Verdict       rank.Verdict                     `json:"verdict"`
	Sentence      string                           `json:"explanation"`
	Bottleneck    model.Optional[model.Bottleneck] `json:"bottleneck"`
	Diagnosis     string                           `json:"diagnosis,omitempty"`
	Flags         []string                         `json:"flags"` // problems with its results, such as "overloaded"
	Reasons       []rank.Flag                      `json:"reasons,omitempty"`
	Value         model.Optional[float64]          `json:"value"`
	Interval      model.Optional[stats.Interval]   `json:"interval"`
	Shortfall     model.Optional[stats.Interval]   `json:"shortfall"`        // how much worse than the best, in the metric's unit
	Limits        []rank.Headroom                  `json:"limits,omitempty"` // how near the config is to each limit
	Offered       model.Optional[float64]          `json:"offered_rps,omitzero"`
	Served        model.Optional[float64]          `json:"served_rps,omitzero"`
	EvalScore     model.Optional[float64]          `json:"eval_score,omitzero"`
	Starts        int                              `json:"starts"`
	LeadIsReal    model.Optional[bool]             `json:"lead_is_real,omitzero"`  // only for the best config: its lead exceeds the noise
	StartsInWords string                           `json:"server_loads,omitempty"` // Starts as "one" or "several"
	Pooled        bool                             `json:"pooled"`                 // percentiles come from all trials' samples, and are not means of each trial's
	Frontier      bool                             `json:"frontier"`               // it is on the Pareto front
	Command       string                           `json:"command,omitempty"`
	Setup         string                           `json:"setup,omitempty"`
	Env           model.Params                     `json:"env,omitempty"`
	Metrics       model.Metrics                    `json:"metrics"`
	Trials        jsonout.List[TrialJSON]          `json:"trials"`
	Breakdown     *model.Breakdown                 `json:"breakdown,omitempty"`
	Superseded    jsonout.List[TrialJSON]          `json:"superseded,omitzero"` // trials from other hardware, software or inputs; not counted
}

// TrialJSON is a trial as `rank --json` and `bench --json` print it.
type TrialJSON struct {
	Valid bool `json:"valid"`
	model.Trial
}

// JSON returns what `rank --json` prints. top is how many configs of each table to include, or 0 for all.
func (r *Ranking) JSON(top int) RankingJSON {
	out := RankingJSON{By: r.By, Margin: r.Margin, Simulated: r.Simulated(), Tuning: r.Results.Coverage}
	for _, s := range r.Searches {
		out.Searches = append(out.Searches, searchJSON{
			Job: s.Job, Workload: s.Probes[0].Config.Workload, Axis: s.Search.Axis,
			Answer: loadOf(s.HighestPass), Miss: loadOf(s.LowestMiss), Settled: s.Settled, Sentence: s.Sentence(),
		})
	}
	var rows []*rank.Row
	for _, t := range r.Tables {
		rows = append(rows, t.Top(top)...)
	}
	out.Configs = jsonout.LongList[rowJSON]{Len: len(rows), Element: func(i int) rowJSON { return newRowJSON(rows[i]) }}
	return out
}

func loadOf(p *rank.Probe) model.Optional[float64] {
	if p == nil {
		return model.Optional[float64]{}
	}
	return model.Known(p.Load)
}

func newRowJSON(row *rank.Row) rowJSON {
	c := row.Config
	out := rowJSON{
		Name: c.Name, Job: c.Job, Source: c.Source, Workload: c.Workload, Load: c.LoadGroup, Params: c.Params, GPUs: c.GPUs,
		Verdict: row.Verdict, Sentence: row.Sentence(), Flags: row.FlagNames(), Reasons: row.Flags,
		Value: row.Value, Interval: row.Interval, Shortfall: row.Shortfall, Limits: row.Limits,
		Offered: row.Offered, Served: row.Served, Starts: row.Starts, StartsInWords: startsInWords(row),
		Pooled: row.ValidTrials() > 0 && !c.Approximate, Frontier: row.Frontier,
		Command: c.Command, Setup: c.Setup, Env: model.EnvParams(c.Env),
		Metrics: row.Metrics(), Trials: trialsJSON(c.Trials),
	}
	if len(c.Superseded) > 0 {
		out.Superseded = trialsJSON(c.Superseded)
	}
	out.Breakdown = withoutWholeTrial(c.Breakdown)
	if row.Verdict == rank.Best {
		out.LeadIsReal = model.Known(row.LeadIsReal)
	}
	if row.Rank > 0 {
		out.Rank = model.Known(row.Rank)
	}
	if d, ok := diagnosis.Of(c); ok {
		out.Bottleneck = model.Known(d.Bottleneck)
		out.Diagnosis = d.Sentence()
	}
	if c.Eval != nil {
		out.EvalScore = c.Eval.Score
	}
	return out
}

// withoutWholeTrial copies a breakdown (the figures by class, turn and context length). It drops the second set of figures, which
// covers whole trials instead of steady windows.
func withoutWholeTrial(b *model.Breakdown) *model.Breakdown {
	if b == nil {
		return nil
	}
	return &model.Breakdown{Classes: b.Classes, Turns: b.Turns, Contexts: b.Contexts}
}

func trialsJSON(trials []model.Trial) jsonout.List[TrialJSON] {
	return func(yield func(TrialJSON) bool) {
		for i := range trials {
			if !yield(NewTrialJSON(trials[i])) {
				return
			}
		}
	}
}

// NewTrialJSON prepares a trial for printing, without the fields that are only for internal use.
func NewTrialJSON(t model.Trial) TrialJSON {
	t.Sparkline = model.Sparkline{}
	t.GoodputWithin = ""
	t.Breakdown = withoutWholeTrial(t.Breakdown)
	return TrialJSON{Valid: t.Invalid == "", Trial: t}
}

func startsInWords(row *rank.Row) string {
	switch {
	case !row.StartsAreKnown():
		return ""
	case row.Starts == 1:
		return "one"
	}
	return "several"
}
