package rank

import (
	"sweeptui/model"
	"sweeptui/results/stats"
)

// widenForSearchSteps widens shortfall, the interval of how much worse r is than other. Both rows (configs in a ranking) are
// answers of searches.
// A search tries loads in fixed steps, and its answer is the highest that meets the limits. The true capacity lies somewhere
// short of the next step, so equal servers can answer a whole step apart. Answers at the same load need no allowance.
func widenForSearchSteps(shortfall stats.Interval, r, other *Row, by model.Metric) stats.Interval {
	if sameLoad(r, other) {
		return shortfall
	}
	own, others := r.stepError(by), other.stepError(by)
	shortfall.Low += own.Low - others.High
	shortfall.High += own.High - others.Low
	return shortfall
}

func sameLoad(a, b *Row) bool {
	return a.Config.Concurrency == b.Config.Concurrency && a.Config.Rate == b.Config.Rate
}

// stepError bounds how much worse the figure of a search's answer would be at the true capacity, in the metric's unit.
// That capacity may be any load up to the lowest probe that missed. It may even reach a higher probe, if that one missed
// a limit (Headroom < 0) by no more than noise, or passed in one of its trials.
// The result is zero for a row that is not a search's answer.
func (r *Row) stepError(by model.Metric) stats.Interval {
	var stepError stats.Interval
	s := r.Search
	if s == nil || s.HighestPass == nil || s.HighestPass.Config != r.Config {
		return stepError
	}
	for _, p := range s.probesAboveHighestPass() {
		narrowly := p.Headroom.Value < 0 && p.missesNarrowly()
		if p != s.LowestMiss && !narrowly && !p.everPassed() {
			continue
		}
		worse := stats.WorseBy(by, s.figureAt(p, by), r.Value.Value)
		stepError.Low = min(stepError.Low, worse)
		stepError.High = max(stepError.High, worse)
	}
	return stepError
}

// figureAt is a probe's figure. A probe without a valid trial has none, so the answer's stands in, scaled by load if it is a throughput.
func (s *SearchState) figureAt(p *Probe, by model.Metric) float64 {
	answer := s.HighestPass.row.Value.Value
	switch {
	case p.row.Value.Known:
		return p.row.Value.Value
	case by.LowerWins() || stats.PerRequest(by): // not a throughput
		return answer
	}
	return answer * p.Load / s.HighestPass.Load
}
