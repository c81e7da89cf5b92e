package policy

import (
	"cmp"
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
	"sweeptui/runner/policy/tune"
)

// This file turns a run's results into the input of package tune, which chooses the next row of the matrix to run. Here "row" always
// means a row of the matrix, which is a job. A [rank.Row] is one config with its place in the ranking, and is called "ranked".

// A comparisonGroup identifies the configs that compete with each other: those of a workload and, for a latency, of one load.
type comparisonGroup struct{ workload, load string }

// A loadSlot matches up the loads of different jobs: it stands for the first, second or later config that each job has in a
// comparisonGroup. Config keys cannot do that, since a load may depend on a job's settings, and each search ends at a different load.
type loadSlot struct {
	comparisonGroup
	position int
}

// A problemBuilder converts ranked configs to [tune.LoadResult] values, and lists in the problem each load that it meets.
type problemBuilder struct {
	problem      *tune.Problem
	objective    model.Metric            // the metric to optimize
	groupNumbers map[comparisonGroup]int // package tune knows a group by its number, as a Workload
	loadIndexes  map[loadSlot]int        // indexes into problem.Loads
}

// maxRunning is the most running rows that tuning takes into account. It keeps choosing the next row fast, even if a user has
// started thousands.
const maxRunning = 200

// observe builds the tuning problem from a run's results, and says which rows are running, have a result, or are to be ignored.
func (m *Matrix) observe(results *model.Results, ranking *rank.Ranking) (*tune.Problem, tune.State) {
	settings := m.Plan.Tune
	b := problemBuilder{
		problem:      &tune.Problem{Space: m.space, Costs: m.costs, Frontier: settings.Goal == model.GoalFrontier, Seed: settings.Seed},
		objective:    m.Plan.Rank,
		groupNumbers: map[comparisonGroup]int{},
		loadIndexes:  map[loadSlot]int{},
	}
	if b.problem.Frontier {
		b.objective = rank.ThroughputMetric(slices.Collect(ranking.Rows()))
	}
	var state tune.State
	var ended []int
	for row, job := range m.rows {
		switch {
		case job.Pruned(): // tuning may choose it
		case job.UnfinishedAttempt() != nil && len(state.Running) >= maxRunning:
			state.Ignored = append(state.Ignored, row)
		case job.UnfinishedAttempt() != nil:
			state.Running = append(state.Running, row)
		case job.State() == model.Succeeded || job.FailedByItself(): // a failure such as running out of memory is a result too
			ended = append(ended, row)
		default:
			state.Ignored = append(state.Ignored, row)
		}
	}
	// Order the rows by when their first attempt ended.
	slices.SortStableFunc(ended, func(a, b int) int {
		return m.rows[a].Attempts[0].ResourcesFreed.Time.Compare(m.rows[b].Attempts[0].ResourcesFreed.Time)
	})
	configs := configsByJob(results, ranking)
	resultsByLoad := make([]map[int]tune.LoadResult, len(ended))
	for i, row := range ended {
		resultsByLoad[i] = b.loadResultsOf(configs[m.rows[row].ID])
	}
	// Only now does the problem list the loads of every row.
	for i, row := range ended {
		state.Results = append(state.Results, tune.Result{Row: row, Loads: b.inLoadOrder(resultsByLoad[i])})
	}
	return b.problem, state
}

// configsByJob lists each job's configs in the plan's order. A search has one: the highest load that passed, else the lowest that missed.
func configsByJob(results *model.Results, ranking *rank.Ranking) map[string][]*rank.Row {
	type identity struct{ job, config string }
	rankedByKey := map[identity]*rank.Row{}
	for ranked := range ranking.Rows() {
		rankedByKey[identity{ranked.Config.JobID, ranked.Config.Key}] = ranked
	}
	byJob := map[string][]*rank.Row{}
	for i := range results.Configs {
		c := &results.Configs[i]
		ranked := rankedByKey[identity{c.JobID, c.Key}]
		standsForSearch := ranked.Search != nil && ranked.Search.ReportedProbe().Config == ranked.Config
		if !c.RemovedByEdit && (c.Search == nil || standsForSearch) {
			byJob[c.JobID] = append(byJob[c.JobID], ranked)
		}
	}
	return byJob
}

// loadResultsOf returns the usable figures of one job, by load, and adds any load that is new to the problem.
func (b *problemBuilder) loadResultsOf(configs []*rank.Row) map[int]tune.LoadResult {
	resultsByLoad := map[int]tune.LoadResult{}
	seen := map[comparisonGroup]int{}
	for _, ranked := range configs {
		slot := loadSlot{comparisonGroup: comparisonGroup{workload: ranked.Group.Workload}}
		if !b.problem.Frontier {
			slot.load = ranked.Group.Load
		}
		slot.position = seen[slot.comparisonGroup]
		seen[slot.comparisonGroup]++
		result, usable := b.loadResultOf(ranked)
		if !usable {
			continue
		}
		load := b.indexOfLoad(slot)
		b.problem.Loads[load].LimitCount = max(b.problem.Loads[load].LimitCount, len(result.LimitRatios))
		resultsByLoad[load] = result
	}
	return resultsByLoad
}

// indexOfLoad returns the index of a load in the problem, and adds the load if it is new.
func (b *problemBuilder) indexOfLoad(slot loadSlot) int {
	if _, known := b.groupNumbers[slot.comparisonGroup]; !known {
		b.groupNumbers[slot.comparisonGroup] = len(b.groupNumbers)
	}
	if _, known := b.loadIndexes[slot]; !known {
		b.loadIndexes[slot] = len(b.loadIndexes)
		b.problem.Loads = append(b.problem.Loads, tune.Load{Workload: b.groupNumbers[slot.comparisonGroup]})
	}
	return b.loadIndexes[slot]
}

// Package tune takes each limit as the ratio of a figure to its bound, so that above 1 is a miss. These stand in for a ratio that
// is unknown or misleading.
const (
	wellWithin = 0.5
	justOver   = 1.01
)

// inLoadOrder lists a job's results in the order of the problem's loads. If other jobs have more limits at a load, this
// job counts as meeting those.
func (b *problemBuilder) inLoadOrder(resultsByLoad map[int]tune.LoadResult) []tune.LoadResult {
	list := make([]tune.LoadResult, len(b.problem.Loads))
	for load, result := range resultsByLoad {
		for len(result.LimitRatios) < b.problem.Loads[load].LimitCount {
			result.LimitRatios = append(result.LimitRatios, wellWithin)
		}
		list[load] = result
	}
	return list
}

// loadResultOf converts a config that ranks, or that is excluded only for missing its limits. Any other config's figures cannot
// be trusted.
func (b *problemBuilder) loadResultOf(ranked *rank.Row) (result tune.LoadResult, usable bool) {
	figures, breakdown, usable := figuresOf(ranked)
	value, known := stats.Figure(figures, b.objective)
	if !usable || !known {
		return result, false
	}
	result.Objective = higherIsBetter(b.objective, value)
	// Speed is the first of these metrics that the config has. The frontier trades it off against the objective.
	for _, m := range []model.Metric{model.UserTPS, model.E2E.At(model.Mean), model.TTFT.At(model.Mean)} {
		if speed, known := stats.Figure(figures, m); known {
			result.Speed = cmp.Or(result.Speed, higherIsBetter(m, speed))
		}
	}
	for _, limit := range ranked.Config.SLO {
		result.LimitRatios = append(result.LimitRatios, limitRatio(ranked, limit.MetricsToCheck(figures, breakdown), limit))
	}
	// Tuning sees only the ratios, so they must give the same verdict as the ranking. Lacking the ranked metric does not count.
	misses := slices.ContainsFunc(result.LimitRatios, func(ratio float64) bool { return ratio > 1 })
	excluded := len(ranked.ExcludingFlags(rank.FlagMissing)) > 0
	return result, result.Objective > 0 && misses == excluded
}

// figuresOf returns a config's figures over its valid trials. If its trial was stopped early for
// missing a limit, it returns those up to the stop. breakdown has the figures of each class of a mix.
func figuresOf(ranked *rank.Row) (figures *model.Metrics, breakdown *model.Breakdown, usable bool) {
	c := ranked.Config
	if ranked.ValidTrials() == 0 && c.ClearMiss() != nil {
		stopped := &c.Trials[len(c.Trials)-1]
		return &stopped.Metrics, stopped.Breakdown, !c.ClearMiss().Overloaded
	}
	// These exclude a config from the ranking, but cast no doubt on its figures: it misses a limit, it is not its search's answer,
	// or it lacks the ranked metric.
	harmless := []rank.FlagName{rank.FlagSLO, rank.FlagProbe, rank.FlagMissing}
	return &c.Pooled, c.Breakdown, len(ranked.ExcludingFlags(harmless...)) == 0
}

func higherIsBetter(m model.Metric, value float64) float64 {
	if m.LowerWins() {
		return 1 / max(value, 1e-6) // a count, such as of preemptions, may be 0
	}
	return value
}

// limitRatio is the ratio of a figure to its limit, inverted for a lower bound. It is adjusted to be above 1
// exactly if the ranking counts the limit as missed.
func limitRatio(ranked *rank.Row, figures *model.Metrics, limit model.Limit) float64 {
	// Every search ends near its latency limits, so the real ratio would say nothing about the job's settings.
	if ranked.Search != nil && ranked.Search.HighestPass != nil && rank.BoundsLoad(limit) {
		return wellWithin
	}
	judged := slices.IndexFunc(ranked.Limits, func(h rank.Headroom) bool { return h.Limit == limit })
	missed := judged >= 0 && !ranked.Limits[judged].Met
	value, known := stats.Figure(figures, limit.Metric)
	ratio := value / limit.BoundWithTolerance()
	if !limit.Upper() {
		ratio = limit.BoundWithTolerance() / value
	}
	if !known || math.IsNaN(ratio) {
		ratio = wellWithin
	}
	switch {
	case missed:
		return max(ratio, justOver)
	case judged >= 0:
		return min(ratio, 1)
	}
	return ratio
}
