package effects

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// This file fits the regression that tells which settings matter. A design is its input: the configs (rows), each one's
// figure, usually as a logarithm (response), and the settings (factors). A partition splits the rows into subsets, such as one for
// each value of a factor, and each subset gets a coefficient (term). equations are the normal equations of a least-squares
// fit, and a variation is a sum of squares with its degrees of freedom.

const (
	// Significance levels: the accepted probability that pure noise makes any setting, or any pair of settings, seem to matter.
	settingsAlpha = 0.02
	pairsAlpha    = 0.01

	// minEffectSize is the smallest effect that matters, as a share, however significant it is.
	minEffectSize = 0.01
)

// These ridge penalties are too small to change a fit. They only decide which term gets an effect that several
// could equally explain: a plain setting first, then a partly confounded one, then a pair.
const (
	settingPenalty    = 1e-7
	confoundedPenalty = 1e-5
	pairPenalty       = 1e-3
)

// A pair is two factors (settings in the regression) that interact.
type pair struct {
	a, b   int       // indexes into design.factors
	cells  partition // groups the configs by their values of both factors
	gain   variation // the sum of squares that the pair explains beyond the two factors alone
	perJob bool      // both factors are constant within each job, so a lucky server start can mimic their effect
}

// A fullFit has a term for every value of every factor, and then for every cell of every pair.
type fullFit struct {
	pairs    []pair
	constant float64
	terms    [][]float64

	// The remaining fields describe the response after the pairs' terms are subtracted.
	withoutPairs []float64
	residuals    residuals
	mainResidual variation // residuals.all, before the pairs' degrees of freedom are subtracted
}

// residuals are what a fit leaves unexplained: in all, and the part of it that lies between jobs.
type residuals struct{ all, betweenJobs variation }

func (d *design) residualsOf(e *equations) residuals {
	all := e.residual()
	if d.jobs.subsetCount == len(d.rows) { // each job has one config
		return residuals{all, all}
	}
	return residuals{all, all.minus(e.residualWith(d.jobs))}
}

// after returns the residuals that remain once a pair has explained gain.
func (r residuals) after(gain variation, perJob bool) residuals {
	r.all = r.all.minus(gain)
	if perJob {
		r.betweenJobs = r.betweenJobs.minus(gain)
	}
	return r
}

// findInteractions returns the pairs that explain more than noise would, the strongest first.
// Each must pass an F-test against the residuals that are left.
func (d *design) findInteractions() []pair {
	main := newEquations(partitionsOf(d.factors), d.response)
	remaining := d.residualsOf(main)
	var candidates []pair
	for b := range d.factors {
		for a := range b {
			p := pair{a: a, b: b, cells: cross(d.factors[a].partition(), d.factors[b].partition())}
			p.perJob = d.factors[a].perJob && d.factors[b].perJob
			p.gain = remaining.all.minus(main.residualWith(p.cells))
			if p.gain.freedom > 0 {
				candidates = append(candidates, p)
			}
		}
	}
	slices.SortStableFunc(candidates, func(x, y pair) int { return cmp.Compare(y.gain.variance(), x.gain.variance()) })

	alpha := pairsAlpha / float64(len(candidates)) // Bonferroni's correction
	chosen := partitionsOf(d.factors)
	terms := len(main.sums)
	mainResidual := remaining.all
	var pairs []pair
	for _, p := range candidates {
		if len(pairs) == maxPairs {
			break
		}
		// Skip a pair whose typical effect on a cell is under half of minEffectSize, and so too small to report.
		tiny := p.gain.squares/float64(len(d.rows)) < minEffectSize*minEffectSize/4
		if tiny || terms+p.cells.subsetCount > maxTerms || !d.isSignificant(p.gain, p.perJob, remaining.after(p.gain, p.perJob), alpha) {
			continue
		}
		// If combinations are missing, a pair can seem to explain what a stronger pair already has.
		if remaining.all != mainResidual { // some pair has been chosen
			p.gain = remaining.all.minus(newEquations(chosen, d.response).residualWith(p.cells))
			if !d.isSignificant(p.gain, p.perJob, remaining.after(p.gain, p.perJob), alpha) {
				continue
			}
		}
		remaining = remaining.after(p.gain, p.perJob)
		chosen = append(chosen, p.cells)
		terms += p.cells.subsetCount
		pairs = append(pairs, p)
	}
	return pairs
}

// fitAll fits all factors and the given pairs together.
func (d *design) fitAll(pairs []pair) *fullFit {
	partitions := partitionsOf(d.factors)
	var penalties []float64
	for _, f := range d.factors {
		if f.partlyConfounded {
			penalties = append(penalties, confoundedPenalty)
		} else {
			penalties = append(penalties, settingPenalty)
		}
	}
	for _, p := range pairs {
		partitions = append(partitions, p.cells)
		penalties = append(penalties, pairPenalty)
	}
	full := &fullFit{pairs: pairs, withoutPairs: slices.Clone(d.response)}
	full.constant, full.terms = newEquations(partitions, d.response).solve(penalties)
	for i, p := range pairs {
		for row, cell := range p.cells.subsetOf {
			full.withoutPairs[row] -= full.terms[len(d.factors)+i][cell]
		}
	}
	full.residuals = d.residualsOf(newEquations(partitionsOf(d.factors), full.withoutPairs))
	full.mainResidual = full.residuals.all
	for _, p := range pairs {
		full.residuals = full.residuals.after(variation{freedom: p.gain.freedom}, p.perJob)
	}
	return full
}

// average is the mean response over all combinations of values. It skips the pairs' terms, which sum to zero.
func (f *fullFit) average() float64 {
	sum := f.constant
	for _, terms := range f.terms[:len(f.terms)-len(f.pairs)] {
		sum += mean(terms)
	}
	return sum
}

func mean(values []float64) float64 { return stat.Mean(values, nil) }

// hasMainEffect reports whether the fit is worse without a factor's own terms, by more than noise.
func (d *design) hasMainEffect(index int, full *fullFit) bool {
	f := d.factors[index]
	// Also drop the factors that determine f, since they would take over its effect.
	rest := slices.DeleteFunc(slices.Clone(d.factors), func(other factor) bool { return f.IsDeterminedBy(other.Axis) })
	without := newEquations(partitionsOf(rest), full.withoutPairs)
	gain := without.residual().minus(without.residualWith(f.partition()))
	// The pairs' terms were fitted to the same figures, which makes this factor's terms less certain.
	if left := full.residuals.all.freedom; left > 0 {
		gain.squares *= float64(left) / float64(full.mainResidual.freedom)
	}
	return d.isSignificant(gain, f.perJob, full.residuals, settingsAlpha/float64(len(d.factors)))
}
