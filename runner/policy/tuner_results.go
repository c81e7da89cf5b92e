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

// A loadSlot identifies a load across rows: the n-th config that each row has in a comparisonGroup.
// Config keys cannot do that, since a load may depend on a row's settings, and each row's search ends at a different load.
type loadSlot struct {
	comparisonGroup
	n int
}

// A problemBuilder turns a ranking into the input of package tune.
type problemBuilder struct {
	problem   *tune.Problem
	objective model.Metric
	workloads map[comparisonGroup]int
	loads     map[loadSlot]int
}

// maxRunning bounds the time that a choice takes, should a user start thousands of rows by name.
const maxRunning = 200

// observe builds the tuning problem, and the state of each row, from a run's results.
func (m *Matrix) observe(results *model.Results, ranking *rank.Ranking) (*tune.Problem, tune.State) {
	settings := m.Plan.Tune
	o := problemBuilder{
		problem:   &tune.Problem{Space: m.space, Costs: m.costs, Frontier: settings.Goal == model.GoalFrontier, Seed: settings.Seed},
		objective: m.Plan.Rank,
		workloads: map[comparisonGroup]int{},
		loads:     map[loadSlot]int{},
	}
	if o.problem.Frontier {
		o.objective = rank.ThroughputMetric(slices.Collect(ranking.Rows()))
	}
	var known tune.State
	var ended []int
	for row, job := range m.rows {
		switch {
		case job.Pruned():
		case job.Pending() != nil && len(known.Running) >= maxRunning:
			known.Ignored = append(known.Ignored, row)
		case job.Pending() != nil:
			known.Running = append(known.Running, row)
		case job.State() == model.Succeeded || job.FailedByItself():
			ended = append(ended, row)
		default:
			known.Ignored = append(known.Ignored, row)
		}
	}
	slices.SortStableFunc(ended, func(a, b int) int {
		return m.rows[a].Attempts[0].Released.Time.Compare(m.rows[b].Attempts[0].Released.Time)
	})
	configs := configsByJob(results, ranking)
	points := make([]map[int]tune.Point, len(ended))
	for i, row := range ended {
		points[i] = o.pointsOf(configs[m.rows[row].ID])
	}
	// Only now are all loads known.
	for i, row := range ended {
		known.Results = append(known.Results, tune.Result{Row: row, Points: o.byLoad(points[i])})
	}
	return o.problem, known
}

// configsByJob lists each job's configs in the plan's order. A search has one: the probe that stands for it.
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
		if !c.Replaced && (c.Search == nil || standsForSearch) {
			byJob[c.JobID] = append(byJob[c.JobID], row)
		}
	}
	return byJob
}

// pointsOf returns the usable figures of one job, by load, and adds any load that is new to the problem.
func (o *problemBuilder) pointsOf(configs []*rank.Row) map[int]tune.Point {
	points := map[int]tune.Point{}
	seen := map[comparisonGroup]int{}
	for _, row := range configs {
		at := loadSlot{comparisonGroup: comparisonGroup{workload: row.Group.Workload}}
		if !o.problem.Frontier {
			at.load = row.Group.Load
		}
		at.n = seen[at.comparisonGroup]
		seen[at.comparisonGroup]++
		point, usable := o.pointOf(row)
		if !usable {
			continue
		}
		load := o.loadAt(at)
		o.problem.Loads[load].Limits = max(o.problem.Loads[load].Limits, len(point.Limits))
		points[load] = point
	}
	return points
}

func (o *problemBuilder) loadAt(at loadSlot) int {
	if _, known := o.workloads[at.comparisonGroup]; !known {
		o.workloads[at.comparisonGroup] = len(o.workloads)
	}
	if _, known := o.loads[at]; !known {
		o.loads[at] = len(o.loads)
		o.problem.Loads = append(o.problem.Loads, tune.Load{Workload: o.workloads[at.comparisonGroup]})
	}
	return o.loads[at]
}

// Stand-ins for the ratio of a figure to its limit, used where the real ratio is unknown or misleading.
const (
	wellWithin = 0.5
	justOver   = 1.01
)

func (o *problemBuilder) byLoad(points map[int]tune.Point) []tune.Point {
	list := make([]tune.Point, len(o.problem.Loads))
	for load, point := range points {
		for len(point.Limits) < o.problem.Loads[load].Limits {
			point.Limits = append(point.Limits, wellWithin)
		}
		list[load] = point
	}
	return list
}

// pointOf reads a config that ranks, or that only misses its limits. Any other config's figures cannot be trusted.
func (o *problemBuilder) pointOf(row *rank.Row) (point tune.Point, usable bool) {
	figures, breakdown, usable := figuresOf(row)
	value, known := stats.Figure(figures, o.objective)
	if !usable || !known {
		return point, false
	}
	point.Objective = higherIsBetter(o.objective, value)
	for _, m := range []model.Metric{model.UserTPS, model.E2E.At(model.Mean), model.TTFT.At(model.Mean)} {
		if speed, known := stats.Figure(figures, m); known {
			point.Speed = cmp.Or(point.Speed, higherIsBetter(m, speed))
		}
	}
	for _, limit := range row.Config.SLO {
		point.Limits = append(point.Limits, limitRatio(row, limit.MetricsToCheck(figures, breakdown), limit))
	}
	misses := slices.ContainsFunc(point.Limits, func(ratio float64) bool { return ratio > 1 })
	excluded := len(row.Faults(rank.FlagMissing)) > 0
	return point, point.Objective > 0 && misses == excluded
}

// figuresOf returns a config's pooled figures or, if its trial was cut at a limit, those up to the cut.
func figuresOf(row *rank.Row) (figures *model.Metrics, breakdown *model.Breakdown, usable bool) {
	c := row.Config
	if row.ValidTrials() == 0 && c.ClearMiss() != nil {
		cut := &c.Trials[len(c.Trials)-1]
		return &cut.Metrics, cut.Breakdown, !c.ClearMiss().Overloaded
	}
	return &c.Pooled, c.Breakdown, len(row.Faults(rank.FlagSLO, rank.FlagProbe, rank.FlagMissing)) == 0
}

func higherIsBetter(m model.Metric, value float64) float64 {
	if m.LowerWins() {
		return 1 / max(value, 1e-6) // a count, such as of preemptions, may be 0
	}
	return value
}

// limitRatio is above 1 exactly if the ranking holds the limit against the config.
func limitRatio(row *rank.Row, figures *model.Metrics, limit model.Limit) float64 {
	// Every search ends near its latency limits, so how near says nothing about a row.
	if row.Search != nil && row.Search.Answer != nil && stats.BoundsLoad(limit) {
		return wellWithin
	}
	judged := slices.IndexFunc(row.Limits, func(h rank.Headroom) bool { return h.Limit == limit })
	missed := judged >= 0 && !row.Limits[judged].Met
	value, known := stats.Figure(figures, limit.Metric)
	ratio := value / limit.Edge()
	if !limit.Upper() {
		ratio = limit.Edge() / value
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
