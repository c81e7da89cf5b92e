package effects

import (
	"gonum.org/v1/gonum/stat/distuv"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// Noise is judged by how far the configs scatter around the regression. That scatter includes the shift: the chance variation
// from one server start to the next, which trials on one start cannot show. These standard deviations, as shares, bound the scatter.
const (
	usualStartShift   = 0.01
	largestStartShift = 0.08

	// For configs with a single trial, whose own noise is unknown.
	usualTrialNoise   = 0.05
	largestTrialNoise = 0.25

	// priorFreedom is the weight of the usual noise in degrees of freedom, for a sweep too small to show its own.
	priorFreedom = 2
)

// A prior is what repeated trials say about the noise in a config's response, its figure as the regression sees it.
type prior struct {
	variance float64
	freedom  int // 0 if no config has two trials
}

func newPrior(rows []*rank.Row, by model.Metric, s scale) prior {
	var p prior
	for _, row := range rows {
		spread := stats.SpreadOf(row.Config, by)
		if spread.N < 2 {
			continue
		}
		unit := row.Value.Value
		if s.linear {
			unit = s.unit
		}
		share := spread.SD / unit
		p.variance += share * share * float64(spread.N-1)
		p.freedom += spread.N - 1
	}
	if p.freedom == 0 {
		return p
	}
	// So far this is the variance of one trial. A config's variance is that divided by its number of trials.
	perTrial := p.variance / float64(p.freedom)
	p.variance = 0
	for _, row := range rows {
		p.variance += perTrial / float64(max(row.ValidTrials(), 1)) / float64(len(rows))
	}
	return p
}

// beyondNoise is an F-test: it reports whether the probability that noise alone explains the sum of squares gain is below risk.
// left is what the fit leaves unexplained. perJob says that the effect is constant within each job, so only scatter between jobs counts.
func (d *design) beyondNoise(gain variation, perJob bool, left residuals, risk float64) bool {
	if gain.freedom == 0 {
		return false
	}
	scatter := left.all
	sharedBy := 1.0 // how many configs one start's shift moves
	if perJob {
		scatter = left.betweenJobs
		sharedBy = float64(len(d.rows)) / float64(d.jobs.subsets)
	}
	startVariance := sharedBy * usualStartShift * usualStartShift
	chance := func(variance, freedom float64) float64 {
		return distuv.F{D1: float64(gain.freedom), D2: freedom}.Survival(gain.variance() / variance)
	}

	// Scatter can also be real: interactions that the fit lacks. So an effect counts if even the largest noise cannot explain it.
	if chance(d.prior.largest(sharedBy, left.all.minus(left.betweenJobs))) < risk {
		return true
	}
	usual := d.prior.variance + startVariance
	if scatter.freedom >= priorFreedom && scatter.variance() > usual {
		return chance(scatter.variance(), float64(scatter.freedom)) < risk
	}
	if scatter.freedom < priorFreedom && d.prior.freedom == 0 {
		usual += usualTrialNoise * usualTrialNoise
	}
	freedom := float64(scatter.freedom + priorFreedom)
	pooled := (scatter.squares + priorFreedom*usual) / freedom
	return chance(max(pooled, usual), freedom) < risk
}

// largest is the most noise that is plausible, with the degrees of freedom behind that figure.
// Without repeated trials, the scatter among the loads of each job bounds the noise of one.
func (p prior) largest(sharedBy float64, withinJobs variation) (variance, freedom float64) {
	const certain = 1000 // degrees of freedom for a variance that is taken as known
	const largestTrialVariance = largestTrialNoise * largestTrialNoise
	variance = sharedBy * largestStartShift * largestStartShift
	if p.freedom == 0 {
		if withinJobs.freedom == 0 || withinJobs.variance() > largestTrialVariance {
			return variance + largestTrialVariance, certain
		}
		p = prior{withinJobs.variance(), withinJobs.freedom}
	}
	variance += p.variance
	// Satterthwaite's rule: only the trials' part is an estimate.
	ratio := variance / p.variance
	return variance, min(float64(p.freedom)*ratio*ratio, certain)
}
