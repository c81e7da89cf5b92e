package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/grid"
	"sweeptui/results/rank"
)

const (
	longestLabel = 24 // characters; a longer name is replaced by the settings that distinguish its config
	fewPoints    = 16 // up to this many, every point is labelled
)

// A PointLabel is the short text to put beside a config on a plot.
type PointLabel struct {
	Row  *rank.Row
	Text string

	meanings []string // of the abbreviations in Text

	// Essential marks a config on a Pareto front or among the top ranks. Other labels are drawn only where there is room to spare.
	Essential bool
}

// Labels returns the labels worth drawing, the most important first. If top is above 0, the configs ranked 1 to top are labelled.
// Otherwise the configs on a Pareto front are, or all configs if the plot has few.
func (f *Frontier) Labels(top int) []PointLabel {
	abbreviations := f.abbreviations()
	crowded := f.Points() > fewPoints
	var labels []PointLabel
	for _, s := range f.Series {
		points := slices.DeleteFunc(slices.Clone(s.Points), func(p rank.Point) bool {
			if top > 0 {
				return p.Row.Rank == 0 || p.Row.Rank > top
			}
			return !p.Front && crowded
		})
		labels = append(labels, labelSeries(points, top > 0, abbreviations)...)
	}
	slices.SortStableFunc(labels, func(a, b PointLabel) int {
		switch {
		case a.Essential && !b.Essential:
			return -1
		case b.Essential && !a.Essential:
			return 1
		}
		// A rank of 0 means unranked, and sorts last.
		return cmp.Compare(cmp.Or(a.Row.Rank, math.MaxInt), cmp.Or(b.Row.Rank, math.MaxInt))
	})
	return labels
}

// LabelsNote spells out the abbreviations in some labels. It is empty if there are none.
func LabelsNote(labels []PointLabel) string {
	var meanings []string
	for _, label := range labels {
		meanings = appendUnique(meanings, label.meanings...)
	}
	return abbreviationsNote(meanings)
}

func (f *Frontier) abbreviations() abbreviations {
	var configs []*model.Config
	for _, s := range f.Series {
		for _, p := range s.Points {
			configs = append(configs, p.Row.Config)
		}
	}
	return abbreviationsOf(configs...)
}

// labelSeries labels points with their configs' names or, if any name is too long, with the settings that distinguish them.
func labelSeries(points []rank.Point, essential bool, abbreviations abbreviations) []PointLabel {
	labels := make([]PointLabel, len(points))
	configs := make([]*model.Config, len(points))
	for i, p := range points {
		configs[i] = p.Row.Config
		labels[i] = PointLabel{Row: p.Row, Text: p.Row.Config.Name, Essential: essential || p.Front}
	}
	if !slices.ContainsFunc(labels, func(l PointLabel) bool { return len(l.Text) > longestLabel }) {
		return labels
	}
	// An axis is a setting that varies. Taking the axes with the most values first tells the configs apart with the fewest settings.
	axes := grid.Axes(configs)
	slices.SortStableFunc(axes, func(a, b grid.Axis) int { return len(b.Values) - len(a.Values) })
	settings := settingsOf(axes, configs) // its Columns are the axes that are needed to tell the configs apart
	if !settings.TellApart {              // as with a single point
		for i, c := range configs {
			short, abbreviated := abbreviations.shorten(c.Name, c.Params)
			labels[i].Text = short
			labels[i].meanings = abbreviations.meanings(abbreviated)
		}
		return labels
	}
	shown := namesOfSettings(settings.Columns)
	// Always show the load: it moves a point along a front, and without it another setting would seem to be the cause.
	for _, axis := range axes {
		if axis.Name == "concurrency" || axis.Name == "rate" {
			shown = append(shown, axis.Name)
		}
	}
	for i := range labels {
		var parts []string
		for _, p := range labels[i].Row.Config.Params {
			if slices.Contains(shown, p.Name) {
				part, abbreviated := abbreviations.shorten(model.NameOf(p.Name, p.Value), model.Params{p}) // "tp4", "conc64" or "fp8"
				parts = append(parts, part)
				labels[i].meanings = append(labels[i].meanings, abbreviations.meanings(abbreviated)...)
			}
		}
		labels[i].Text = cmp.Or(strings.Join(parts, " "), labels[i].Text)
	}
	return labels
}
