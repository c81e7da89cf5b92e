package effects

import (
	"gonum.org/v1/gonum/stat/distuv"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// To find which settings matter, the configs' figures are regressed on their settings; a design is that regression's input.
// Noise is judged by how far the configs scatter around the fit. That scatter includes the differences between server
// starts, which trials on one start cannot show. These standard deviations, as fractions of the figure, bound the scatter.
const (
	// Between server starts of one config.
	usualStartNoise   = 0.01
	largestStartNoise = 0.08

	// For configs with a single trial, whose own noise is unknown.
	usualTrialNoise   = 0.05
	largestTrialNoise = 0.25

	// priorFreedom is the weight of the usual noise in degrees of freedom, for a sweep too small to show its own.
	priorFreedom = 2
)

// A prior is what repeated trials say about the noise in a config's response, its figure as the regression sees it.
type prior struct {
	variance float64
	freedom  int // degrees of freedom; 0 if no config has two trials
}

func newPrior(rows []*rank.Row, by model.Metric, s scale) prior {
	var p prior
	for _, row := range rows {
		spread := stats.TrialSpreadOf(row.Config, by)
		if spread.N < 2 {
			continue
		}
		// The regression takes logarithms, so noise is relative to the config's own figure. On a linear scale it is relative to the mean of all.
		unit := row.Value.Value
		if s.linear {
			unit = s.meanFigure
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

// isSignificant is an F-test: it reports whether the probability that noise alone gives an effect's sum of squares is below alpha.
// unexplained is what the fit leaves over. perJob says that the effect is constant within each job, so only scatter between jobs counts.
func (d *design) isSignificant(explained variation, perJob bool, unexplained residuals, alpha float64) bool {
	if explained.freedom == 0 {
		return false
	}
	scatter := unexplained.all
	configsPerStart := 1.0
	if perJob {
		scatter = unexplained.betweenJobs
		configsPerStart = float64(len(d.rows)) / float64(d.jobs.subsetCount)
	}
	startVariance := configsPerStart * usualStartNoise * usualStartNoise
	pValue := func(variance, freedom float64) float64 {
		return distuv.F{D1: float64(explained.freedom), D2: freedom}.Survival(explained.variance() / variance)
	}

	// Interactions that the fit lacks inflate the scatter. So whatever the scatter, an effect counts if even the largest plausible
	// noise cannot explain it.
	withinJobs := unexplained.all.minus(unexplained.betweenJobs)
	if pValue(d.prior.upperBound(configsPerStart, withinJobs)) < alpha {
		return true
	}
	usual := d.prior.variance + startVariance
	if scatter.freedom >= priorFreedom && scatter.variance() > usual {
		return pValue(scatter.variance(), float64(scatter.freedom)) < alpha
	}
	if scatter.freedom < priorFreedom && d.prior.freedom == 0 {
		usual += usualTrialNoise * usualTrialNoise
	}
	// The scatter is small or poorly known, so blend it with the usual noise.
	freedom := float64(scatter.freedom + priorFreedom)
	blended := (scatter.squares + priorFreedom*usual) / freedom
	return pValue(max(blended, usual), freedom) < alpha
}

// upperBound returns the largest plausible variance of the noise, and its degrees of freedom.
// Without repeated trials, the scatter among the loads of each job stands in for the noise of a trial.
func (p prior) upperBound(configsPerStart float64, withinJobs variation) (variance, freedom float64) {
	const certain = 1000 // degrees of freedom for a variance that is taken as known
	const largestTrialVariance = largestTrialNoise * largestTrialNoise
	variance = configsPerStart * largestStartNoise * largestStartNoise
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
