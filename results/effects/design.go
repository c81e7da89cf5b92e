package effects

import (
	"math"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/grid"
	"sweeptui/results/rank"
)

// These bounds keep the regression quick to solve.
const (
	maxValues = 200 // of one setting
	maxTerms  = 600 // coefficients, over all settings and pairs
	maxPairs  = 30  // of settings that interact
)

const (
	// The names of pseudo-settings, for differences of workload or load that no real setting describes.
	workloadFactor = "(workload)"
	loadFactor     = "(load)"
)

// A design is the input of the regression: the configs to analyze (its rows), and the settings whose effects can be
// told apart among them. A setting is a param of the configs, and a [grid.Axis] holds each row's value of one.
type design struct {
	by       model.Metric
	rows     []*rank.Row
	scale    scale
	response []float64 // each row's figure, transformed by scale
	factors  []factor
	skipped  []Skipped // the settings that are not factors, each with the settings that determine it
	jobs     partition // the rows of each job, which share a server start
	prior    prior     // the noise of a response, as estimated from repeated trials
}

// A factor is a setting that takes part in the fit.
type factor struct {
	grid.Axis
	constantInGroup  bool // configs that are ranked together share its value, as with a workload or load, so it cannot be tuned
	partlyConfounded bool // some of its values differ only where earlier factors differ too
	perJob           bool // all configs of a job have the same value, so it can be mistaken for a lucky server start
}

// A partition splits the rows into subsets, such as one for each value of a setting.
type partition struct {
	subsetOf    []int // by row
	subsetCount int
}

func (f factor) partition() partition { return partition{f.Index, len(f.Values)} }

func partitionBy[K comparable](rows int, key func(row int) K) partition {
	p := partition{subsetOf: make([]int, rows)}
	subsets := map[K]int{}
	for row := range rows {
		k := key(row)
		subset, seen := subsets[k]
		if !seen {
			subset = len(subsets)
			subsets[k] = subset
		}
		p.subsetOf[row] = subset
	}
	p.subsetCount = len(subsets)
	return p
}

// cross has a subset for each pair of a's and b's subsets that occurs.
func cross(a, b partition) partition {
	return partitionBy(len(a.subsetOf), func(row int) int { return a.subsetOf[row]*b.subsetCount + b.subsetOf[row] })
}

// determines reports whether all rows of a subset have the same value on an axis.
func (p partition) determines(axis grid.Axis) bool {
	return axis.IsDeterminedBy(grid.Axis{Values: make([]model.Value, p.subsetCount), Index: p.subsetOf})
}

// usableRows keeps the configs that rank, and those that are excluded only for missing a limit. The figures
// of the latter are true, and leaving them out would hide exactly the settings that do harm.
func usableRows(r *rank.Ranking) (usable, leftOut []*rank.Row) {
	for row := range r.Rows() {
		switch {
		case row.Config.RemovedByEdit || row.Has(rank.FlagProbe):
			// Skip a config that an edit of the sweep removed, and a probe: a load that a search tried on the way to its answer.
		case row.Value.Known && (row.Rank > 0 || len(row.ExcludingFlags(rank.FlagSLO)) == 0): // no flag but FlagSLO excludes it
			usable = append(usable, row)
		default:
			leftOut = append(leftOut, row)
		}
	}
	return usable, leftOut
}

func newDesign(rows []*rank.Row, by model.Metric) *design {
	d := &design{by: by, rows: rows, scale: newScale(rows)}
	for _, row := range rows {
		d.response = append(d.response, d.scale.response(row.Value.Value))
	}
	d.jobs = partitionBy(len(rows), func(row int) [3]string {
		c := rows[row].Config
		if c.Job == "" { // a config of no known job counts as a job of its own
			return [3]string{c.Source, "", c.Name}
		}
		return [3]string{c.Source, c.Job}
	})
	d.prior = newPrior(rows, by, d.scale)
	axes := d.settings()
	axes = d.withGroupAxis(axes, workloadFactor, func(g *rank.Group) string { return g.Workload })
	axes = d.withGroupAxis(axes, loadFactor, func(g *rank.Group) string { return g.Load })
	d.chooseFactors(axes)
	return d
}

// settings returns the axes that the user chose. It drops measured lengths and the load that a search found, which are outcomes.
func (d *design) settings() []grid.Axis {
	configs := make([]*model.Config, len(d.rows))
	searched := map[string]bool{}
	for i, row := range d.rows {
		configs[i] = row.Config
		if search := row.Config.Search; search != nil {
			searched[search.Axis] = true
		}
	}
	axes := grid.Axes(configs)
	for _, axis := range axes {
		// A load key that a searched one determines is an outcome too.
		if searched[axis.DeterminedBy] && isLoadKey(axis.Name) {
			searched[axis.Name] = true
		}
	}
	return slices.DeleteFunc(axes, func(a grid.Axis) bool { return searched[a.Name] || strings.HasPrefix(a.Name, model.MeasuredPrefix) })
}

func isLoadKey(name string) bool {
	return slices.ContainsFunc(model.LoadKeys, func(k model.LoadKey) bool { return k.Name == name })
}

// describesRequests reports whether a setting is part of the workload or the load, as opposed to the server.
func describesRequests(name string) bool {
	return isLoadKey(name) || name == "model" || name == workloadFactor || name == loadFactor
}

// withGroupAxis adds an axis for the workload or the load of the ranking's groups, unless the settings already distinguish those groups.
// Otherwise a setting would be credited with the effect of an easier workload.
func (d *design) withGroupAxis(axes []grid.Axis, name string, label func(*rank.Group) string) []grid.Axis {
	values := make([]model.Value, len(d.rows))
	labels := map[*rank.Group]model.Value{}
	for i, row := range d.rows {
		if labels[row.Group] == "" {
			labels[row.Group] = model.ValueOf(label(row.Group))
		}
		values[i] = labels[row.Group]
	}
	groups := grid.NewAxis(name, values)
	if isCombinationOf(groups, slices.DeleteFunc(slices.Clone(axes), func(a grid.Axis) bool { return !describesRequests(a.Name) })) {
		return axes
	}
	return append([]grid.Axis{groups}, axes...)
}

// isCombinationOf reports whether whole is just a combination of other axes: it determines each of them, and together they determine it.
func isCombinationOf(whole grid.Axis, axes []grid.Axis) bool {
	parts := partition{make([]int, len(whole.Index)), 1}
	for _, axis := range axes {
		if axis.Name != whole.Name && axis.IsDeterminedBy(whole) {
			parts = cross(parts, factor{Axis: axis}.partition())
		}
	}
	return parts.determines(whole)
}

// chooseFactors keeps each axis that is not determined by the axes before it. Workload and load axes go first, so that
// no server setting is credited with their effect. Then come the axes with the fewest values, so that an effect
// is credited to the engine rather than to the image, which implies the engine.
func (d *design) chooseFactors(axes []grid.Axis) {
	groups := partitionBy(len(d.rows), func(row int) *rank.Group { return d.rows[row].Group })
	slices.SortStableFunc(axes, func(a, b grid.Axis) int { return len(a.Values) - len(b.Values) })
	var conditions, choices []grid.Axis
	for _, axis := range axes {
		if describesRequests(axis.Name) && groups.determines(axis) {
			conditions = append(conditions, axis)
		} else {
			choices = append(choices, axis)
		}
	}
	terms := 0
	var candidates []factor
	for i, axis := range append(conditions, choices...) {
		// An axis with a different value for every config is only a label. It is kept only if all axes are like that.
		isLabel := i >= len(conditions) && len(axis.Values) == len(d.rows) && len(axes[0].Values) < len(d.rows)
		if isLabel || len(axis.Values) > maxValues || terms+len(axis.Values) > maxTerms {
			d.skipped = append(d.skipped, Skipped{Param: axis.Name})
			continue
		}
		if inputs := computedFrom(axis, candidates); inputs != nil {
			d.skipped = append(d.skipped, Skipped{axis.Name, inputs})
			continue
		}
		if finer, found := determiningNumericAxis(axis, axes); found {
			d.skipped = append(d.skipped, Skipped{axis.Name, []string{finer}})
			continue
		}
		terms += len(axis.Values)
		candidates = append(candidates, factor{Axis: axis, constantInGroup: groups.determines(axis), perJob: d.jobs.determines(axis)})
	}
	// added is how many of a candidate's coefficients are linearly independent of the earlier candidates'.
	for i, added := range newEquations(partitionsOf(candidates), d.response).independentTerms() {
		f := candidates[i]
		if added == 0 {
			d.skipped = append(d.skipped, Skipped{f.Name, d.determiningFactors(f.Axis)})
			continue
		}
		f.partlyConfounded = added < len(f.Values)-1
		d.factors = append(d.factors, f)
	}
}

// computedFrom names the factors whose combination an axis merely restates, as a rate computed from tp and max-num-seqs would.
// It is nil if there are none.
func computedFrom(axis grid.Axis, factors []factor) []string {
	var names []string
	var inputs []grid.Axis
	for _, f := range factors {
		if f.IsDeterminedBy(axis) {
			names = append(names, f.Name)
			inputs = append(inputs, f.Axis)
		}
	}
	if !isCombinationOf(axis, inputs) {
		return nil
	}
	return names
}

// determiningNumericAxis finds a numeric setting that has more values than axis, and determines it. For example, if a switch
// was on only at the highest concurrency, then what that concurrency gained must not be credited to the switch.
func determiningNumericAxis(axis grid.Axis, axes []grid.Axis) (name string, found bool) {
	notNumber := func(v model.Value) bool {
		_, ok := v.Number()
		return !ok
	}
	for _, other := range axes {
		isFiner := len(other.Values) > len(axis.Values) && len(other.Values) < len(other.Index) && len(other.Values) <= maxValues
		if isFiner && !slices.ContainsFunc(other.Values, notNumber) && axis.IsDeterminedBy(other) && !isCombinationOf(other, axes) {
			return other.Name, true
		}
	}
	return "", false
}

// determiningFactors names a factor that determines an axis or, if no single factor does, all of the factors.
func (d *design) determiningFactors(axis grid.Axis) []string {
	var all []string
	for _, f := range d.factors {
		if axis.IsDeterminedBy(f.Axis) {
			return []string{f.Name}
		}
		all = append(all, f.Name)
	}
	return all
}

func partitionsOf(factors []factor) []partition {
	partitions := make([]partition, len(factors))
	for i, f := range factors {
		partitions[i] = f.partition()
	}
	return partitions
}

// A scale turns figures into responses, whose differences are relative changes. It takes logarithms, since settings
// tend to multiply a figure. If some figure is 0, as a goodput can be, it only divides by the mean.
type scale struct {
	linear     bool
	meanFigure float64
}

func newScale(rows []*rank.Row) scale {
	var s scale
	for _, row := range rows {
		s.linear = s.linear || row.Value.Value <= 0
		s.meanFigure += math.Abs(row.Value.Value) / float64(len(rows))
	}
	if s.meanFigure == 0 {
		s.meanFigure = 1
	}
	return s
}

func (s scale) response(figure float64) float64 {
	if s.linear {
		return figure / s.meanFigure
	}
	return math.Log(figure / s.meanFigure)
}

func (s scale) figure(response float64) float64 {
	if s.linear {
		return max(response*s.meanFigure, 0)
	}
	return math.Exp(response) * s.meanFigure
}

// relativeChange turns a difference between responses into a share of the lower figure. On a linear scale, it is a share of the mean.
func (s scale) relativeChange(difference float64) float64 {
	if s.linear {
		return difference
	}
	return math.Expm1(difference)
}
