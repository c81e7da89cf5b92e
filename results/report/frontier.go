package report

import (
	"cmp"
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/grid"
	"sweeptui/results/rank"
)

// BySource, given in place of a setting's name, makes one series for each source: the run, file or folder that a config came from.
const BySource = "(source)"

// MostSeries is how many series can be told apart by colour.
const MostSeries = 8

// FrontierOptions say how to plot frontiers. An option that is unset gets a default that suits the results.
type FrontierOptions struct {
	X, Y     model.Optional[model.Metric]
	SeriesBy model.Optional[string] // a setting, [BySource], or empty for one series
}

// Uses reports whether m was chosen for an axis.
func (o FrontierOptions) Uses(m model.Metric) bool {
	return o.X == model.Known(m) || o.Y == model.Known(m)
}

// CheckFrontier says what is wrong with options that a user has typed.
func (r *Ranking) CheckFrontier(o FrontierOptions) error {
	for _, axis := range []model.Optional[model.Metric]{o.X, o.Y} {
		if axis.Known && !r.anyRow(func(row *rank.Row) bool { return row.Pooled(axis.Value).Known }) {
			return fmt.Errorf("no config has %s to plot%s", axis.Value, howToGet(axis.Value))
		}
	}
	if by := o.SeriesBy.Value; by != "" && !slices.Contains(r.SeriesChoices(), by) {
		return fmt.Errorf("no setting %q varies among these configs%s", by, display.Suggest(by, r.SeriesChoices()))
	}
	return nil
}

// howToGet returns advice to append to an error about a metric that no config has. It is empty if there is none.
func howToGet(m model.Metric) string {
	if m.IsCost() {
		return "; it needs a count of GPUs, and --price or the sweep's price"
	}
	return ""
}

// A Frontier is a Pareto plot of one workload's configs on two metrics: usually throughput against the tokens/s that each user sees.
type Frontier struct {
	Workload string
	X, Y     model.Metric
	SeriesBy string
	Series   []Series

	// Note explains a plot that shows no trade-off. It is usually empty.
	Note string
}

// A Series is the configs that share a value of one setting.
type Series struct {
	Label  string
	Points []rank.Point // from the best X to the worst
}

// Frontiers returns a frontier for each workload whose configs have both metrics.
func (r *Ranking) Frontiers(o FrontierOptions) []Frontier {
	var frontiers []Frontier
	seriesBy := o.SeriesBy.Value
	if !o.SeriesBy.Known {
		seriesBy = r.defaultSeries()
	}
	for _, rows := range r.ByWorkload() {
		f := Frontier{Workload: rows[0].Config.Workload, X: o.X.Or(model.UserTPS), Y: o.Y.Or(rank.ThroughputMetric(rows)), SeriesBy: seriesBy}
		values, members := splitSeries(rows, seriesBy)
		for i, v := range values {
			if points := r.Front(members[i], f.X, f.Y); len(points) > 0 {
				f.Series = append(f.Series, Series{seriesLabel(seriesBy, v), points})
			}
		}
		if len(f.Series) == 0 {
			continue
		}
		if r.ThroughputIsOffered(rows, f.X) || r.ThroughputIsOffered(rows, f.Y) {
			f.Note = "These configs were offered the same rate, so their throughput differs only by noise. Vary the load to see a trade-off."
		}
		frontiers = append(frontiers, f)
	}
	return frontiers
}

// splitSeries groups rows by their value of a setting, or by source. members[i] are the rows with values[i].
func splitSeries(rows []*rank.Row, by string) (values []model.Value, members [][]*rank.Row) {
	perRow := make([]model.Value, len(rows))
	for i, row := range rows {
		if by == BySource {
			perRow[i] = model.ValueOf(row.Config.Source)
		} else {
			perRow[i] = row.Config.Params.Get(by)
		}
	}
	axis := grid.NewAxis(by, perRow)
	members = make([][]*rank.Row, len(axis.Values))
	for i, row := range rows {
		members[axis.Index[i]] = append(members[axis.Index[i]], row)
	}
	return axis.Values, members
}

func seriesLabel(by string, v model.Value) string {
	switch {
	case by == "":
		return "Pareto front"
	case v.IsString() || v.IsMapping():
		return ValueLabel(v)
	}
	// A number, a boolean or "unset" says nothing without the setting's name.
	return by + " " + ValueLabel(v)
}

// SeriesChoices lists what a frontier can be split by: the source if there are several, and each setting that varies.
func (r *Ranking) SeriesChoices() []string {
	var choices []string
	if r.countSources() > 1 {
		choices = append(choices, BySource)
	}
	for _, axis := range r.axes() {
		choices = append(choices, axis.Name)
	}
	return choices
}

func (r *Ranking) countSources() int {
	sources := map[string]bool{}
	for row := range r.Rows() {
		sources[row.Config.Source] = true
	}
	return len(sources)
}

// defaultSeries chooses what to split a frontier by: source, hardware or engine. Failing those, and if the load varies, it takes a
// server setting, so that each of its values gets a curve over the loads.
func (r *Ranking) defaultSeries() string {
	if n := r.countSources(); n > 1 && n <= MostSeries {
		return BySource
	}
	var settings []string
	loadVaries := false
	for _, axis := range r.axes() {
		if isLoadKey(axis.Name) {
			loadVaries = loadVaries || axis.DeterminedBy == "" // a load that is computed from another setting does not count
		} else if len(axis.Values) <= MostSeries {
			settings = append(settings, axis.Name)
		}
	}
	for _, name := range []string{"hw", "framework"} { // InferenceX's names for the hardware and the engine
		if slices.Contains(settings, name) {
			return name
		}
	}
	if loadVaries {
		return cmp.Or(settings...)
	}
	return ""
}

func isLoadKey(name string) bool {
	return slices.ContainsFunc(model.LoadKeys, func(k model.LoadKey) bool { return k.Name == name })
}

// Title says what the frontier plots.
func (f *Frontier) Title() string { return f.Y.String() + " against " + f.X.String() }

// Legend says how to read a drawing of the frontier.
func (f *Frontier) Legend() string {
	legend := "A line joins the configs of a colour that no other beats on both axes."
	for _, s := range f.Series {
		if slices.ContainsFunc(s.Points, func(p rank.Point) bool { return p.Excluded }) {
			return legend + " A hollow dot is excluded."
		}
	}
	return legend
}

// AxisTitle names a metric with its unit.
func AxisTitle(m model.Metric) string {
	switch m.Unit() {
	case model.Unitless, model.Share:
		return m.String()
	}
	return fmt.Sprintf("%s (%s)", m, m.Unit())
}

// Points counts the configs on the plot.
func (f *Frontier) Points() int {
	n := 0
	for _, s := range f.Series {
		n += len(s.Points)
	}
	return n
}

// ParetoStatus says whether a plotted config is on the Pareto front, behind it, or excluded from it for a problem such as overload.
func ParetoStatus(p rank.Point) string {
	switch {
	case p.Front:
		return "on the front"
	case p.Excluded:
		return "excluded: " + p.Row.Reasons()
	}
	return "behind the front"
}
