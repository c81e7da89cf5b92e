// Package effects finds which settings move a metric, by how much, and which pairs of them interact.
//
// [Analyze] fits the logarithm of each config's figure as a sum: a term for each value of each setting,
// and a term for each pair of values of the settings that interact. That is the classical analysis of a
// factorial experiment, done by least squares so that it also holds when combinations are missing.
//
// design.go chooses the configs and settings, fit.go fits the terms, and noise.go decides what chance can explain.
package effects

import (
	"cmp"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// An Analysis says how the settings of a ranking's configs move its metric.
type Analysis struct {
	By           model.Metric
	Configs      int           // how many configs the analysis rests on
	LeftOut      []*rank.Row   // the configs without a figure that can be trusted
	Effects      []Effect      // the largest first
	Interactions []Interaction // the largest first; only those that noise cannot explain
	Skipped      []Skipped
}

// An Effect is what one setting does.
type Effect struct {
	Param  string
	Values []Level // ascending
	Size   float64 // how far the highest value's figure lies above the lowest's, as a share of the latter

	// Matters says that the setting moves the metric by more than noise, alone or together with another.
	Matters       bool
	HasMainEffect bool // it does so even without an interaction

	// Best is the index of the best value among those that some ranked config has. It is unknown for a setting of the
	// workload or the load, which is a condition and not a choice, and for a metric in which neither higher nor lower is better.
	Best model.Optional[int]

	// PartlyConfounded says that some values were never tried under the same other settings, so not all can be compared.
	PartlyConfounded bool
}

// A Level is one value of a setting.
type Level struct {
	Value   model.Value
	Figure  float64 // the metric at this value, averaged over all combinations of the other settings
	Configs int
	Ranked  int // how many of those rank; the others miss a limit
}

// An Interaction is a pair of settings, each of which changes what the other does.
type Interaction struct {
	A, B    string
	AValues []model.Value
	BValues []model.Value
	Figures [][]model.Optional[float64] // by the values of A and then of B; unknown for a combination that was not measured
	Size    float64                     // the most that the pair departs from the sum of its two separate effects, as a share
}

// A Skipped is a setting that varies, but whose effect cannot be estimated.
type Skipped struct {
	Param     string
	MovesWith []string // the settings that fix its value; none if it has too many values
}

// Analyze explains the ranked metric by the configs' settings.
func Analyze(r *rank.Ranking) *Analysis {
	rows, leftOut := usableRows(r)
	a := &Analysis{By: r.By, Configs: len(rows), LeftOut: leftOut}
	if len(rows) < 2 {
		return a
	}
	d := newDesign(rows, r.By) // the regression's input; its factors are the settings that it can tell apart
	a.Skipped = d.skipped
	pairs := d.findInteractions()
	full := d.fitAll(pairs)
	for i := range d.factors {
		a.Effects = append(a.Effects, d.effect(i, full))
	}
	for i := range pairs {
		a.Interactions = append(a.Interactions, d.interaction(i, full))
	}
	slices.SortStableFunc(a.Effects, func(x, y Effect) int { return cmp.Compare(y.Size, x.Size) })
	slices.SortStableFunc(a.Interactions, func(x, y Interaction) int { return cmp.Compare(y.Size, x.Size) })
	return a
}

// effect describes the factor at index. The fitted terms are logarithms; d.scale turns them back into figures and shares.
func (d *design) effect(index int, full *fullFit) Effect {
	f := d.factors[index]
	e := Effect{Param: f.Name, Values: make([]Level, len(f.Values)), PartlyConfounded: f.partlyConfounded}
	terms := full.terms[index]
	others := full.average() - mean(terms) // what all other settings add, on average
	for i, v := range f.Values {
		e.Values[i] = Level{Value: v, Figure: d.scale.figure(others + terms[i])}
	}
	for config, row := range d.rows {
		level := &e.Values[f.Index[config]]
		level.Configs++
		if row.Rank > 0 {
			level.Ranked++
		}
	}
	e.Size = d.scale.relativeChange(slices.Max(terms) - slices.Min(terms))
	e.HasMainEffect = e.Size >= minEffectSize && d.hasMainEffect(index, full)
	e.Matters = e.HasMainEffect || slices.ContainsFunc(full.pairs, func(p pair) bool { return p.a == index || p.b == index })
	if !f.constantInGroup && d.by.Direction() != model.NoDirection {
		e.Best = bestLevel(e.Values, d.by)
	}
	return e
}

func bestLevel(levels []Level, by model.Metric) model.Optional[int] {
	var best model.Optional[int]
	for i, level := range levels {
		if level.Ranked == 0 {
			continue
		}
		if !best.Known || Better(by, level.Figure, levels[best.Value].Figure) {
			best = model.Known(i)
		}
	}
	return best
}

// Better reports whether one figure of a metric beats another.
func Better(by model.Metric, figure, other float64) bool {
	if by.LowerWins() {
		return figure < other
	}
	return figure > other
}

func (d *design) interaction(index int, full *fullFit) Interaction {
	p := full.pairs[index]
	a, b := d.factors[p.a], d.factors[p.b]
	termsA, termsB, termsAB := full.terms[p.a], full.terms[p.b], full.terms[len(d.factors)+index]
	others := full.average() - mean(termsA) - mean(termsB)
	figures := make([][]model.Optional[float64], len(a.Values))
	for i := range figures {
		figures[i] = make([]model.Optional[float64], len(b.Values))
	}
	for config, cell := range p.cells.subsetOf { // a cell is one combination of the two settings' values
		i, j := a.Index[config], b.Index[config]
		figures[i][j] = model.Known(d.scale.figure(others + termsA[i] + termsB[j] + termsAB[cell]))
	}
	size := d.scale.relativeChange(slices.Max(termsAB) - slices.Min(termsAB))
	return Interaction{A: a.Name, B: b.Name, AValues: a.Values, BValues: b.Values, Figures: figures, Size: size}
}
