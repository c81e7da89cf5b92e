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

// A comparisonGroup identifies the configs that compete with each other: those of a workload and, for a latency, of one load.
type comparisonGroup struct{ workload, load string }

// A loadSlot identifies a load across the rows of the matrix: the n-th config that each row has in a comparisonGroup.
// Config keys cannot do that, since a load may depend on a row's settings, and each row's search ends at a different load.
type loadSlot struct {
	comparisonGroup
	n int
}

// A problemBuilder turns a ranking into the input of package tune. In that package a Point is the figures of
// one config, and a row is a job of the matrix, whereas a [rank.Row] is one config.
type problemBuilder struct {
	problem   *tune.Problem
	objective model.Metric            // the metric to optimize
	workloads map[comparisonGroup]int // each group's number in the problem
	loads     map[loadSlot]int        // indexes into problem.Loads
}

// maxRunning is the most running rows that tuning takes into account. It keeps choosing the next row fast, even if a user has
// started thousands.
const maxRunning = 200

// observe builds the tuning problem, and the state of each row, from a run's results.
func (m *Matrix) observe(results *model.Results, ranking *rank.Ranking) (*tune.Problem, tune.State) {
	settings := m.Plan.Tune
	b := problemBuilder{
		problem:   &tune.Problem{Space: m.space, Costs: m.costs, Frontier: settings.Goal == model.GoalFrontier, Seed: settings.Seed},
		objective: m.Plan.Rank,
		workloads: map[comparisonGroup]int{},
		loads:     map[loadSlot]int{},
	}
	if b.problem.Frontier {
		b.objective = rank.ThroughputMetric(slices.Collect(ranking.Rows()))
	}
	var known tune.State
	var ended []int
	for row, job := range m.rows {
		switch {
		case job.Pruned():
		case job.UnfinishedAttempt() != nil && len(known.Running) >= maxRunning: // Pending is an attempt that has not ended
			known.Ignored = append(known.Ignored, row)
		case job.UnfinishedAttempt() != nil:
			known.Running = append(known.Running, row)
		case job.State() == model.Succeeded || job.FailedByItself(): // as by running out of memory, and not by preemption
			ended = append(ended, row)
		default:
			known.Ignored = append(known.Ignored, row)
		}
	}
	// Order the rows by when their first attempt ended.
	slices.SortStableFunc(ended, func(a, b int) int {
		return m.rows[a].Attempts[0].ResourcesFreed.Time.Compare(m.rows[b].Attempts[0].ResourcesFreed.Time)
	})
	configs := configsByJob(results, ranking)
	points := make([]map[int]tune.LoadResult, len(ended))
	for i, row := range ended {
		points[i] = b.pointsOf(configs[m.rows[row].ID])
	}
	// pointsOf adds loads to the problem, so byLoad has to wait until it has seen every row.
	for i, row := range ended {
		known.Results = append(known.Results, tune.Result{Row: row, Loads: b.byLoad(points[i])})
	}
	return b.problem, known
}

// configsByJob lists each job's configs in the plan's order. A search has one: the highest load that passed, else the lowest that missed.
func configsByJob(results *model.Results, ranking *rank.Ranking) map[string][]*rank.Row {
	type identity struct{ job, config string }
	rowOf := map[identity]*rank.Row{}
	for row := range ranking.Rows() {
		rowOf[identity{row.Config.JobID, row.Config.Key}] = row
	}
	byJob := map[string][]*rank.Row{}
	for i := range results.Configs {
		c := &results.Configs[i]
		row := rowOf[identity{c.JobID, c.Key}]
		standsForSearch := row.Search != nil && row.Search.Result().Config == row.Config
		if !c.RemovedByEdit && (c.Search == nil || standsForSearch) {
			byJob[c.JobID] = append(byJob[c.JobID], row)
		}
	}
	return byJob
}

// pointsOf returns the usable figures of one job, by load, and adds any load that is new to the problem.
func (b *problemBuilder) pointsOf(configs []*rank.Row) map[int]tune.LoadResult {
	points := map[int]tune.LoadResult{}
	seen := map[comparisonGroup]int{}
	for _, row := range configs {
		at := loadSlot{comparisonGroup: comparisonGroup{workload: row.Group.Workload}}
		if !b.problem.Frontier {
			at.load = row.Group.Load
		}
		at.n = seen[at.comparisonGroup]
		seen[at.comparisonGroup]++
		point, usable := b.pointOf(row)
		if !usable {
			continue
		}
		load := b.loadAt(at)
		b.problem.Loads[load].Limits = max(b.problem.Loads[load].Limits, len(point.Limits))
		points[load] = point
	}
	return points
}

// loadAt returns the index of a load in the problem, and adds the load if it is new.
func (b *problemBuilder) loadAt(at loadSlot) int {
	if _, known := b.workloads[at.comparisonGroup]; !known {
		b.workloads[at.comparisonGroup] = len(b.workloads)
	}
	if _, known := b.loads[at]; !known {
		b.loads[at] = len(b.loads)
		b.problem.Loads = append(b.problem.Loads, tune.Load{Workload: b.workloads[at.comparisonGroup]})
	}
	return b.loads[at]
}

// Stand-ins for the ratio of a figure to its limit, used where the real ratio is unknown or misleading.
const (
	wellWithin = 0.5
	justOver   = 1.01
)

// byLoad lists a job's points in the order of the problem's loads. It pads each point's limits to the number that its load has.
func (b *problemBuilder) byLoad(points map[int]tune.LoadResult) []tune.LoadResult {
	list := make([]tune.LoadResult, len(b.problem.Loads))
	for load, point := range points {
		for len(point.Limits) < b.problem.Loads[load].Limits {
			point.Limits = append(point.Limits, wellWithin)
		}
		list[load] = point
	}
	return list
}

// pointOf converts a config that ranks, or that is excluded only for missing its limits. Any other config's figures cannot be trusted.
func (b *problemBuilder) pointOf(row *rank.Row) (point tune.LoadResult, usable bool) {
	figures, breakdown, usable := figuresOf(row)
	value, known := stats.Figure(figures, b.objective)
	if !usable || !known {
		return point, false
	}
	point.Objective = higherIsBetter(b.objective, value)
	// Speed, as one user sees it, is the frontier's other axis. It is the first of these metrics that the config has.
	for _, m := range []model.Metric{model.UserTPS, model.E2E.At(model.Mean), model.TTFT.At(model.Mean)} {
		if speed, known := stats.Figure(figures, m); known {
			point.Speed = cmp.Or(point.Speed, higherIsBetter(m, speed))
		}
	}
	for _, limit := range row.Config.SLO {
		point.Limits = append(point.Limits, limitRatio(row, limit.MetricsToCheck(figures, breakdown), limit))
	}
	// Faults lists the flags that exclude a row, other than those named. The point is usable only if its ratios agree with that.
	misses := slices.ContainsFunc(point.Limits, func(ratio float64) bool { return ratio > 1 })
	excluded := len(row.ExcludingFlags(rank.FlagMissing)) > 0
	return point, point.Objective > 0 && misses == excluded
}

// figuresOf returns a config's figures over its valid trials. If its trial was stopped early for
// missing a limit, it returns those up to the stop. breakdown has the figures of each class of a mix.
func figuresOf(row *rank.Row) (figures *model.Metrics, breakdown *model.Breakdown, usable bool) {
	c := row.Config
	if row.ValidTrials() == 0 && c.ClearMiss() != nil {
		cut := &c.Trials[len(c.Trials)-1]
		return &cut.Metrics, cut.Breakdown, !c.ClearMiss().Overloaded
	}
	// The figures are usable despite a missed limit, being a probe that is not the answer, or lacking the ranked metric.
	return &c.Pooled, c.Breakdown, len(row.ExcludingFlags(rank.FlagSLO, rank.FlagProbe, rank.FlagMissing)) == 0
}

func higherIsBetter(m model.Metric, value float64) float64 {
	if m.LowerWins() {
		return 1 / max(value, 1e-6) // a count, such as of preemptions, may be 0
	}
	return value
}

// limitRatio is the ratio of a figure to its limit, inverted for a floor. It is adjusted to be above 1
// exactly if the ranking counts the limit as missed.
func limitRatio(row *rank.Row, figures *model.Metrics, limit model.Limit) float64 {
	// Every search ends near its latency limits, so the real ratio would say nothing about the job's settings.
	if row.Search != nil && row.Search.HighestPass != nil && rank.BoundsLoad(limit) {
		return wellWithin
	}
	judged := slices.IndexFunc(row.Limits, func(h rank.Headroom) bool { return h.Limit == limit })
	missed := judged >= 0 && !row.Limits[judged].Met
	value, known := stats.Figure(figures, limit.Metric)
	ratio := value / limit.BoundWithTolerance() // Edge is the bound, loosened by any tolerance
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
