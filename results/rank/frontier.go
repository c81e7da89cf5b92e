package rank

import (
	"cmp"
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// A Point is a config on a plot of two metrics.
type Point struct {
	Row      *Row
	X, Y     float64
	Excluded bool // it is drawn, but cannot be on the Pareto front
	Front    bool // no other point is at least as good on both axes and better on one

	// X and Y as the front compares them: higher is better, and servers that keep up with the same offered rate tie on throughput.
	scoreX, scoreY float64
}

// Front returns a point for each row (a config in a ranking) that has both figures, from the best X to
// the worst, and marks the Pareto front.
func (r *Ranking) Front(rows []*Row, x, y model.Metric) []Point {
	points := make([]Point, 0, len(rows))
	anyOfferedLoad := false
	for _, row := range rows {
		valueX, valueY := row.Pooled(x), row.Pooled(y)
		if !valueX.Known || !valueY.Known || row.Config.RemovedByEdit {
			continue
		}
		anyOfferedLoad = anyOfferedLoad || row.Config.Rate > 0 || row.Config.Trace
		points = append(points, Point{
			Row: row, X: valueX.Value, Y: valueY.Value, Excluded: !r.competes(row),
			scoreX: score(x, valueX.Value), scoreY: score(y, valueY.Value),
		})
	}
	if anyOfferedLoad {
		rows = r.plottable(rows, x, y)
		scoresX, scoresY := r.scores(rows, x), r.scores(rows, y)
		for i := range points {
			points[i].scoreX = scoresX[i]
			points[i].scoreY = scoresY[i]
		}
	}
	slices.SortFunc(points, func(a, b Point) int {
		if a.scoreX != b.scoreX {
			return cmp.Compare(b.scoreX, a.scoreX)
		}
		return cmp.Compare(b.scoreY, a.scoreY)
	})
	var last *Point // the latest point on the front
	for i := range points {
		p := &points[i]
		if p.Excluded {
			continue
		}
		tiesWithLast := last != nil && p.scoreX == last.scoreX && p.scoreY == last.scoreY
		if last == nil || p.scoreY > last.scoreY || tiesWithLast {
			p.Front = true
			last = p
		}
	}
	return points
}

func (r *Ranking) plottable(rows []*Row, x, y model.Metric) []*Row {
	return slices.DeleteFunc(slices.Clone(rows), func(row *Row) bool {
		return !row.Pooled(x).Known || !row.Pooled(y).Known || row.Config.RemovedByEdit
	})
}

// competes reports whether a row may be on a front: no flag excludes it, except for lacking the ranked metric, and its
// requests did not mostly wait in the server's queue. If r.All is set, excluded rows compete too.
func (r *Ranking) competes(row *Row) bool {
	return r.All || row.eligibleDespite(FlagMissing) && !row.Has(FlagQueueing)
}

// score returns a figure, negated if lower is better.
func score(m model.Metric, v float64) float64 { return stats.WorseBy(m, 0, v) }

// scores returns the score of each row's figure. Servers that keep up with the same offered
// rate have the same throughput, and so the same cost, but for noise. So each gets the best score
// among them, if it is within twice the ranking's margin of that.
func (r *Ranking) scores(rows []*Row, m model.Metric) []float64 {
	scores := make([]float64, len(rows))
	best := map[offeredLoad]float64{}
	for i, row := range rows {
		scores[i] = score(m, row.Pooled(m).Value)
		if o, ok := offeredLoadOf(row.Config, m); ok && r.competes(row) {
			if before, seen := best[o]; !seen || scores[i] > before {
				best[o] = scores[i]
			}
		}
	}
	for i, row := range rows {
		o, ok := offeredLoadOf(row.Config, m)
		if !ok || !r.competes(row) {
			continue
		}
		keepsUp := best[o]-scores[i] <= 2*r.Margin*math.Abs(best[o])
		if keepsUp {
			scores[i] = best[o]
		}
	}
	return scores
}

// An offeredLoad is an arrival rate or a trace. Every server that keeps up with it has the same throughput.
type offeredLoad struct {
	microRate float64 // requests per million seconds, rounded; for a metric per GPU or of cost, divided by the GPUs or their price
	trace     string  // the load group of a trace, whose rate counts as 1
}

// offeredLoadOf reports false if the offered load does not determine m, as for a closed loop or a latency.
func offeredLoadOf(c *model.Config, m model.Metric) (offeredLoad, bool) {
	var o offeredLoad
	rate := c.Rate
	if c.Trace && c.Concurrency == 0 {
		o.trace = c.LoadGroup
		rate = 1
	}
	gpus := float64(max(c.GPUs, 1))
	switch m {
	case model.OutputTPS, model.TotalTPS, model.RPS:
	case model.OutputTPSPerGPU, model.TotalTPSPerGPU:
		rate /= gpus
	case model.CostPerMOutput, model.CostPerMTotal:
		rate /= gpus * c.Price
	default:
		return offeredLoad{}, false
	}
	o.microRate = math.Round(rate * 1e6)
	return o, rate > 0
}

// ThroughputIsOffered reports whether several rows compete, and m tells none apart because all keep up with one offered rate.
func (r *Ranking) ThroughputIsOffered(rows []*Row, m model.Metric) bool {
	rows = slices.DeleteFunc(r.plottable(rows, m, m), func(row *Row) bool { return !r.competes(row) })
	if len(rows) < 2 {
		return false
	}
	_, offered := offeredLoadOf(rows[0].Config, m)
	scores := r.scores(rows, m)
	return offered && slices.Min(scores) == slices.Max(scores)
}

// markFrontier sets Row.Frontier for each workload's front of tokens/s per user against throughput.
func (r *Ranking) markFrontier() {
	for _, rows := range r.ByWorkload() {
		throughput := ThroughputMetric(rows)
		rows = slices.DeleteFunc(rows, func(row *Row) bool { return !r.competes(row) })
		for _, p := range r.Front(rows, model.UserTPS, throughput) {
			p.Row.Frontier = p.Front
		}
	}
}

// ByWorkload returns the rows of each workload, over all its loads.
func (r *Ranking) ByWorkload() [][]*Row {
	var workloads [][]*Row
	// The groups of a workload stand together.
	for i, g := range r.Groups {
		if i == 0 || g.Workload != r.Groups[i-1].Workload {
			workloads = append(workloads, nil)
		}
		last := len(workloads) - 1
		workloads[last] = append(workloads[last], g.Rows...)
	}
	return workloads
}

// ThroughputMetric picks the first throughput metric, in order of preference, that at least half of the measured configs have.
func ThroughputMetric(rows []*Row) model.Metric {
	preferred := [...]model.Metric{model.OutputTPSPerGPU, model.TotalTPSPerGPU, model.OutputTPS}
	var have [len(preferred)]int
	measured := 0
	for _, row := range rows {
		if row.ValidTrials() > 0 {
			measured++
		}
		for i, m := range preferred {
			if row.Pooled(m).Known {
				have[i]++
			}
		}
	}
	for i, m := range preferred {
		if 2*have[i] >= measured {
			return m
		}
	}
	return model.TotalTPS
}
