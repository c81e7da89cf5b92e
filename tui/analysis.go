package tui

import (
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/tui/chart"
)

// An analysis is all that the screens need to know of some results under one query. It never changes.
type analysis struct {
	results *model.Results
	query   rank.Options
	ranking *rank.Ranking
	axes    map[*rank.Group][]string
	unsure  []*model.Config
	unmet   []string
	byJob   map[string][]*rank.Row // by job id, in the plan's order, whatever the query leaves out

	known     model.Metrics // has each metric that some config has
	trials    int
	simulated bool
	limited   bool // some config has a limit

	plotted model.Metric // the latency that charts show
	scale   chart.Scale  // holds every sparkline
}

func analyze(results *model.Results, query rank.Options) (*analysis, error) {
	ranking, err := rank.Rank(results, query)
	if err != nil {
		return nil, err
	}
	a := &analysis{results: results, query: query, ranking: ranking, unsure: ranking.Unsure(), unmet: ranking.Unmet(), axes: map[*rank.Group][]string{}}
	for _, g := range ranking.Groups {
		a.axes[g] = g.Axes()
	}
	limits := query.SLO
	for i := range results.Configs {
		c := &results.Configs[i]
		if a.trials, a.simulated = a.trials+len(c.Trials), a.simulated || c.Simulated; len(limits) == 0 {
			limits = c.SLO
		}
	}
	a.known, a.limited, a.plotted = knownMetrics(results), len(limits) > 0, plottedMetric(query.By, limits)
	if query.Where != "" {
		query.Where = ""
		ranking, _ = rank.Rank(results, query) // only Where can fail
	}
	a.indexJobs(ranking)
	return a, nil
}

func knownMetrics(results *model.Results) (known model.Metrics) {
	for i := range results.Configs {
		for m, v := range results.Configs[i].Pooled.All() {
			known.Set(m, v)
		}
	}
	return known
}

// plottedMetric is the ranked metric if that is a latency, else the first latency with a limit.
func plottedMetric(by model.Metric, limits []model.Limit) model.Metric {
	switch i := slices.IndexFunc(limits, func(l model.Limit) bool { return l.Metric.LowerWins() }); {
	case by.LowerWins():
		return by
	case by == model.UserTPS:
		return model.TPOT.At(model.Mean)
	case i >= 0:
		return limits[i].Metric
	}
	return model.TTFT.At(model.Mean)
}

// latency is what charts by arrival show. Requests keep no ITL of their own, so TPOT stands in for it.
func (a *analysis) latency() model.Latency {
	if l, _, _ := a.plotted.Latency(); l != model.ITL {
		return l
	}
	return model.TPOT
}

func (a *analysis) indexJobs(ranking *rank.Ranking) {
	type key struct{ source, job, config string }
	rows := make(map[key]*rank.Row, len(a.results.Configs))
	for row := range ranking.Rows() {
		rows[key{row.Config.Source, row.Config.JobID, row.Config.Name}] = row
	}
	a.byJob = map[string][]*rank.Row{}
	for i := range a.results.Configs {
		c := &a.results.Configs[i]
		if c.JobID != "" {
			a.byJob[c.JobID] = append(a.byJob[c.JobID], rows[key{c.Source, c.JobID, c.Name}])
		}
		if v, ok := c.Pooled.Get(a.plotted); ok {
			a.scale.Include(v)
		}
		for j := range c.Trials {
			includeShape(&a.scale, c.Trials[j].Sparkline.Of(a.latency()))
		}
	}
}

func includeShape(scale *chart.Scale, shape []float32) {
	for _, v := range shape {
		if v > 0 {
			scale.Include(float64(v))
		}
	}
}
