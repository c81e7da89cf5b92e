package rank

import (
	"cmp"
	"slices"

	"sweeptui/model"
)

// BySource, in place of a param's name, makes a series of each run, file or folder.
const BySource = "(source)"

// A Frontier plots one workload's throughput against the speed that each user sees.
type Frontier struct {
	Workload string
	X, Y     model.Metric // Y is per GPU where the counts are known
	Series   []Series
}

// A Series is the points that share a value of one param.
type Series struct {
	Name   string
	Points []Point // by falling X
}

// A Point is a config on a frontier.
type Point struct {
	Row      *Row
	X, Y     float64
	Excluded bool // it is drawn, but takes no part in the front
	Front    bool // no other point of its series is at least as good on both axes and better on one
}

// Frontiers returns a frontier for each workload that has the figures. Series is a param's name, [BySource], or empty for one series.
func (r *Ranking) Frontiers(series string) (frontiers []Frontier) {
	for _, rows := range r.byWorkload() {
		f := Frontier{Workload: rows[0].Config.Workload, X: model.UserTPS, Y: throughputAxis(rows)}
		index := map[string]int{}
		for _, p := range r.points(rows, f.Y) {
			name := p.Row.Config.Params.Get(series).String()
			if series == BySource {
				name = p.Row.Config.Source
			}
			if _, ok := index[name]; !ok {
				index[name] = len(f.Series)
				f.Series = append(f.Series, Series{Name: name})
			}
			f.Series[index[name]].Points = append(f.Series[index[name]].Points, p)
		}
		for _, s := range f.Series {
			markFront(s.Points)
		}
		slices.SortFunc(f.Series, func(a, b Series) int { return compareValues(model.Value(a.Name), model.Value(b.Name)) })
		if len(f.Series) > 0 {
			frontiers = append(frontiers, f)
		}
	}
	return frontiers
}

func (r *Ranking) markFrontier() {
	for _, rows := range r.byWorkload() {
		points := r.points(rows, throughputAxis(rows))
		markFront(points)
		for _, p := range points {
			p.Row.Frontier = p.Front
		}
	}
}

// byWorkload relies on the groups of a workload standing together.
func (r *Ranking) byWorkload() (workloads [][]*Row) {
	for i, g := range r.Groups {
		if i == 0 || g.Workload != r.Groups[i-1].Workload {
			workloads = append(workloads, nil)
		}
		workloads[len(workloads)-1] = append(workloads[len(workloads)-1], g.Rows...)
	}
	return workloads
}

// throughputAxis picks the best kind of throughput that at least half of the measured configs have.
func throughputAxis(rows []*Row) model.Metric {
	for _, m := range []model.Metric{model.OutputTPSPerGPU, model.TotalTPSPerGPU, model.OutputTPS} {
		have, measured := 0, 0
		for _, r := range rows {
			if r.tally.valid > 0 {
				measured++
			}
			if r.Pooled(m).Known {
				have++
			}
		}
		if 2*have >= measured {
			return m
		}
	}
	return model.TotalTPS
}

func (r *Ranking) points(rows []*Row, throughput model.Metric) []Point {
	points := make([]Point, 0, len(rows))
	for _, row := range rows {
		x, y := row.Pooled(model.UserTPS), row.Pooled(throughput)
		if !x.Known || !y.Known || row.Config.Replaced {
			continue
		}
		counts := r.All || row.eligible(FlagMissing) && !row.Has(FlagQueueing)
		points = append(points, Point{Row: row, X: x.Value, Y: y.Value, Excluded: !counts})
	}
	return points
}

func markFront(points []Point) {
	slices.SortFunc(points, func(a, b Point) int {
		if a.X != b.X {
			return cmp.Compare(b.X, a.X)
		}
		return cmp.Compare(b.Y, a.Y)
	})
	var last *Point // of the front, which then has the highest Y so far
	for i := range points {
		p := &points[i]
		if p.Excluded {
			continue
		}
		if last == nil || p.Y > last.Y || p.Y == last.Y && p.X == last.X {
			p.Front = true
			last = p
		}
	}
}
