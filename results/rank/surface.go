package rank

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sweeptui/model"
)

// A Surface lays one group's rows out over two params.
type Surface struct {
	Group     *Group
	X, Y      string
	Xs, Ys    []model.Value // ascending; null for configs that lack the param
	Low, High float64       // the range of the ranked cells' values; both 0 if there are none

	cells map[[2]model.Value]Cell
}

// A Cell is the best of the configs that share both values.
type Cell struct {
	Row     *Row // nil if there is none
	Configs int
}

// At returns the cell for Xs[x] and Ys[y].
func (s *Surface) At(x, y int) Cell { return s.cells[[2]model.Value{s.Xs[x], s.Ys[y]}] }

// Surface lays the group out over two params. With an empty y it is a single line.
func (g *Group) Surface(x, y string) *Surface {
	s := &Surface{Group: g, X: x, Y: y, cells: map[[2]model.Value]Cell{}}
	xs, ys := map[model.Value]bool{}, map[model.Value]bool{}
	var ranked []float64
	for _, r := range g.Rows {
		if r.Config.Replaced {
			continue
		}
		at := [2]model.Value{r.Config.Params.Get(x), r.Config.Params.Get(y)}
		cell := s.cells[at]
		if cell.Row == nil && r.Rank > 0 {
			ranked = append(ranked, r.Value.Value)
		}
		s.cells[at] = Cell{Row: cmp.Or(cell.Row, r), Configs: cell.Configs + 1}
		xs[at[0]] = true
		ys[at[1]] = true
	}
	s.Xs = slices.SortedFunc(maps.Keys(xs), compareValues)
	s.Ys = slices.SortedFunc(maps.Keys(ys), compareValues)
	if len(ranked) > 0 {
		s.Low, s.High = slices.Min(ranked), slices.Max(ranked)
	}
	return s
}

// Axes lists the params that vary within the group. First come the two with the most values, in their
// author's order, and last those that only follow an earlier one, as a rate computed from tp does.
func (g *Group) Axes() []string {
	var names []string
	values := map[string]map[model.Value]bool{}
	for _, r := range g.Rows {
		for _, p := range r.Config.Params {
			if values[p.Name] == nil {
				values[p.Name] = map[model.Value]bool{}
				names = append(names, p.Name)
			}
			values[p.Name][p.Value] = true
		}
	}
	var free, tied []string
	for _, name := range names {
		switch {
		case g.follows(name, ""): // it has one value throughout
		case slices.ContainsFunc(free, func(other string) bool { return g.follows(name, other) }):
			tied = append(tied, name)
		default:
			free = append(free, name)
		}
	}
	slices.SortStableFunc(free, func(a, b string) int { return len(values[b]) - len(values[a]) })
	slices.SortFunc(free[:min(len(free), 2)], func(a, b string) int { return slices.Index(names, a) - slices.Index(names, b) })
	return append(free, tied...)
}

// follows reports whether one param's value is fixed by another's.
func (g *Group) follows(name, other string) bool {
	values := map[model.Value]model.Value{}
	for _, r := range g.Rows {
		from, to := r.Config.Params.Get(other), r.Config.Params.Get(name)
		if before, ok := values[from]; ok && before != to {
			return false
		}
		values[from] = to
	}
	return true
}

// compareValues puts numbers first, by size, and the rest in the order of their text.
func compareValues(a, b model.Value) int {
	x, aIsNumber := a.Number()
	y, bIsNumber := b.Number()
	switch {
	case aIsNumber && bIsNumber && x != y:
		return cmp.Compare(x, y)
	case aIsNumber && !bIsNumber:
		return -1
	case bIsNumber && !aIsNumber:
		return 1
	}
	return strings.Compare(string(a), string(b))
}

// BySource, in place of a param's name, makes a series of each run, file or folder.
const BySource = "(source)"

// A Frontier plots one workload's throughput against the speed that each user sees.
type Frontier struct {
	Workload string
	X, Y     model.Metric
	Series   []Series
}

// A Series is the points that share a value of one param.
type Series struct {
	Name   string
	Points []Point
}

// Frontiers returns a frontier for each workload that has the figures.
func (r *Ranking) Frontiers(series string) (frontiers []Frontier) {
	for _, rows := range r.ByWorkload() {
		f := Frontier{Workload: rows[0].Config.Workload, X: model.UserTPS, Y: ThroughputMetric(rows)}
		members := map[model.Value][]*Row{}
		for _, row := range rows {
			name := row.Config.Params.Get(series).String()
			if series == BySource {
				name = row.Config.Source
			}
			members[model.Value(name)] = append(members[model.Value(name)], row)
		}
		for _, name := range slices.SortedFunc(maps.Keys(members), compareValues) {
			if points := r.Front(members[name], f.X, f.Y); len(points) > 0 {
				f.Series = append(f.Series, Series{string(name), points})
			}
		}
		if len(f.Series) > 0 {
			frontiers = append(frontiers, f)
		}
	}
	return frontiers
}
