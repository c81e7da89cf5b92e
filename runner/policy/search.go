package policy

import (
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// nextProbe returns the next trial of a search, given its probes so far. A search looks for its answer: the highest load that meets
// the limits, on a grid of loads numbered by step. The bracket is the lowest probe that misses and the highest that passes below it.
// The type Step is unrelated to those steps: it is one trial to run.
func (in Input) nextProbe(point *model.LoadPoint, probes []model.Config) (NextTrial, bool) {
	search := point.Search
	states := rank.Searches(probes, in.Plan.Margin)
	if len(states) == 0 { // the first probe is at a quarter of the highest load
		return NextTrial{Point: point, ProbedLoad: search.LoadAt(search.GridIndexOf(search.High / 4))}, true
	}
	s := states[0]
	switch {
	case s.Repeat != nil: // the ends of the bracket are neighbours, and one of them needs another trial
		return NextTrial{Point: point, ProbedLoad: s.Repeat.Load}, true
	case !s.Settled:
		return NextTrial{Point: point, ProbedLoad: search.LoadAt(nextGridIndex(s))}, true
	case s.HighestPass != nil && len(s.HighestPass.Config.Trials) < in.TrialsUserRequested(s.HighestPass.Config.Key): // the user asked for more trials
		return NextTrial{Point: point, ProbedLoad: s.HighestPass.Load}, true
	}
	if repeated := in.probeToRepeatForDrift(s); repeated != nil {
		// Requests names the earlier trial whose requests are sent again.
		return NextTrial{Point: point, ProbedLoad: repeated.Load, RepeatOf: repeated.Config.Trials[0].Number}, true
	}
	return NextTrial{}, false
}

// probeToRepeatForDrift returns the probe that a finished search repeats, to check that the server has not changed speed (drifted):
// the first probe on this server start. It returns nil if that check was done, or drift has been found already.
func (in Input) probeToRepeatForDrift(s *rank.SearchState) *rank.Probe {
	if s.Drift != nil {
		return nil
	}
	firstTrial := func(p *rank.Probe) *model.Trial { return &p.Config.Trials[0] }
	inOrder := slices.SortedFunc(slices.Values(s.Probes), func(a, b *rank.Probe) int {
		return firstTrial(a).Ended.Compare(firstTrial(b).Ended)
	})
	newest := firstTrial(inOrder[len(inOrder)-1])
	if newest.Attempt != in.Attempt { // the server that was probed is gone
		return nil
	}
	for _, p := range inOrder {
		if !stats.SameStart(firstTrial(p), newest) || !p.KeepsUp() { // an overloaded probe is too erratic to compare
			continue
		}
		trials := p.Config.Trials
		// A probe that has as many trials as an answer needs, or whose last trial is no older than the newest probe, is not repeated.
		if len(trials) >= rank.AnswerTrials || !trials[len(trials)-1].Ended.Before(newest.Ended) {
			return nil
		}
		return p
	}
	return nil
}

// nextGridIndex picks the step of a load that has not been probed.
func nextGridIndex(s *rank.SearchState) int {
	pass, miss := s.Bracket() // as steps
	answerAt := slices.Index(s.Probes, s.HighestPass)
	inside := func(load float64) int { return min(max(s.Search.GridIndexOf(load), pass+1), miss-1) }
	switch {
	// The answer may pass only because its requests queue, which a probe at a lower load would show.
	case s.MayQueue && answerAt == 0:
		return (pass - 1) / 2
	case s.MayQueue:
		return (s.Probes[answerAt-1].GridIndex + pass) / 2
	case s.LowestMiss == nil:
		return inside(climb(s))
	case s.HighestPass == nil:
		return inside(descend(s))
	}
	load, ok := crossing(s.HighestPass, s.LowestMiss)
	if !ok {
		return (pass + miss) / 2
	}
	// On a bent curve, interpolation keeps landing on one side of the answer, in short strides.
	// So move at least as far as the last two strides on that side together, which crosses any distance in few probes.
	next := inside(load)
	if answerAt >= 2 {
		stride := pass - s.Probes[answerAt-2].GridIndex
		if 2*stride < miss-pass {
			next = max(next, pass+stride)
		}
	}
	if answerAt+3 < len(s.Probes) { // the miss is at answerAt+1, so this is two probes beyond it
		stride := s.Probes[answerAt+3].GridIndex - miss
		if 2*stride < miss-pass {
			next = min(next, miss-stride)
		}
	}
	return next
}

// climb picks the next load while every probe has passed. It tries the highest load late, as that trial is the slowest and may crash the server.
// It doubles the first load, extrapolates from the second and third probes, and then goes to the highest load.
func climb(s *rank.SearchState) float64 {
	if len(s.Probes) == 1 {
		return 2 * s.HighestPass.Load
	}
	if load, ok := crossing(s.Probes[0], s.HighestPass); ok && len(s.Probes) <= 3 {
		return min(load, s.Search.High)
	}
	return s.Search.High
}

// descend picks the next load while the lowest probe misses. It extrapolates while there are two to four probes, and
// otherwise takes a quarter of the lowest load tried.
func descend(s *rank.SearchState) float64 {
	if len(s.Probes) > 1 && len(s.Probes) <= 4 {
		if load, ok := crossing(s.LowestMiss, s.Probes[1]); ok {
			return max(load, 0)
		}
	}
	return s.LowestMiss.Load / 4
}

// crossing is the load at which the line through two probes' headroom (their distance from the limit) reaches zero.
// It reports false if headroom does not fall from low to high, or if a probe missed for another reason than a limit.
func crossing(low, high *rank.Probe) (load float64, ok bool) {
	onLine := func(p *rank.Probe) bool { return p.Headroom.Known && (p.Pass || p.Headroom.Value < 0) }
	a, b := low.Headroom.Value, high.Headroom.Value
	if !onLine(low) || !onLine(high) || a <= b {
		return 0, false
	}
	return low.Load + (high.Load-low.Load)*a/(a-b), true
}
