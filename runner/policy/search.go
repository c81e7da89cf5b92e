package policy

import (
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// probe returns the load at which a search is due a trial.
func (in Input) probe(search *model.Search, probes []model.Config) (float64, bool) {
	standings := rank.Searches(probes, in.Plan.Margin)
	if len(standings) == 0 {
		return search.Value(search.StepOf(search.High / 4)), true
	}
	s := standings[0]
	switch {
	case s.Confirm != nil:
		return s.Confirm.Load, true
	case !s.Settled:
		return search.Value(newStep(s)), true
	case s.Answer != nil && len(s.Answer.Config.Trials) < in.Raised(s.Answer.Config.Key):
		return s.Answer.Load, true
	}
	return 0, false
}

// newStep picks a grid point that has not been probed.
func newStep(s *rank.SearchState) int {
	pass, miss := s.Bracket()
	at := slices.Index(s.Probes, s.Answer)
	inside := func(load float64) int { return min(max(s.Search.StepOf(load), pass+1), miss-1) }
	switch {
	case s.MayQueue && at == 0:
		return (pass - 1) / 2
	case s.MayQueue:
		return (s.Probes[at-1].Step + pass) / 2
	case s.Miss == nil:
		return inside(climb(s))
	case s.Answer == nil:
		return inside(descend(s))
	}
	load, ok := crossing(s.Answer, s.Miss)
	if !ok {
		return (pass + miss) / 2
	}
	// On a bent curve, lines creep up on the edge from one side. A stride as long as that
	// side's last two together crosses any distance in few probes.
	step := inside(load)
	if at >= 2 {
		if crept := pass - s.Probes[at-2].Step; 2*crept < miss-pass {
			step = max(step, pass+crept)
		}
	}
	if at+3 < len(s.Probes) {
		if crept := s.Probes[at+3].Step - miss; 2*crept < miss-pass {
			step = min(step, miss-crept)
		}
	}
	return step
}

// climb looks for a first miss. It tries the top late, as the heaviest load is the slowest trial and may bring the server down.
func climb(s *rank.SearchState) float64 {
	if len(s.Probes) == 1 {
		return 2 * s.Answer.Load
	}
	if load, ok := crossing(s.Probes[0], s.Answer); ok && len(s.Probes) <= 3 {
		return min(load, s.Search.High)
	}
	return s.Search.High
}

// descend looks for a first pass.
func descend(s *rank.SearchState) float64 {
	if len(s.Probes) > 1 && len(s.Probes) <= 4 {
		if load, ok := crossing(s.Miss, s.Probes[1]); ok {
			return max(load, 0)
		}
	}
	return s.Miss.Load / 4
}

// crossing is where the line through two probes meets the limit. There is none unless
// headroom falls from one to the other, and accounts for any miss.
func crossing(low, high *rank.Probe) (load float64, ok bool) {
	telling := func(p *rank.Probe) bool { return p.Headroom.Known && (p.Pass || p.Headroom.Value < 0) }
	a, b := low.Headroom.Value, high.Headroom.Value
	if !telling(low) || !telling(high) || a <= b {
		return 0, false
	}
	return low.Load + (high.Load-low.Load)*a/(a-b), true
}
