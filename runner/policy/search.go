package policy

import (
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// A search looks for the highest load that meets the limits. The loads that it may try form a grid, and each load that it has
// tried is a probe. The bracket is the lowest probe that misses a limit, and the highest that passes below it. The search narrows
// the bracket until its ends are neighbours on the grid. A probe's headroom is its distance from the tightest limit.

// nextProbe returns the next trial of a search, given its probes so far.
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
	case s.HighestPass != nil && len(s.HighestPass.Config.Trials) < in.TrialsUserRequested(s.HighestPass.Config.Key):
		return NextTrial{Point: point, ProbedLoad: s.HighestPass.Load}, true
	}
	if repeated := in.probeToRepeatForDrift(s); repeated != nil {
		return NextTrial{Point: point, ProbedLoad: repeated.Load, RepeatOf: repeated.Config.Trials[0].Number}, true
	}
	return NextTrial{}, false
}

// probeToRepeatForDrift returns the probe that a finished search measures again, to check that the server has not changed speed
// (drifted): the first probe on this server start. It returns nil if that check was done, or drift has been found already.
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
		hasAllTrials := len(trials) >= rank.AnswerTrials
		wasMeasuredLast := !trials[len(trials)-1].Ended.Before(newest.Ended)
		if hasAllTrials || wasMeasuredLast {
			return nil
		}
		return p
	}
	return nil
}

// nextGridIndex picks a load that has not been probed, and returns its index on the grid.
func nextGridIndex(s *rank.SearchState) int {
	pass, miss := s.Bracket()                       // as indexes on the grid
	passAt := slices.Index(s.Probes, s.HighestPass) // s.Probes is in order of load
	insideBracket := func(load float64) int { return min(max(s.Search.GridIndexOf(load), pass+1), miss-1) }
	switch {
	// The highest pass may meet its TPOT limit only because the server queues requests. A probe at a lower load would show that.
	case s.MayQueue && passAt == 0:
		return (pass - 1) / 2
	case s.MayQueue:
		return (s.Probes[passAt-1].GridIndex + pass) / 2
	case s.LowestMiss == nil:
		return insideBracket(climb(s))
	case s.HighestPass == nil:
		return insideBracket(descend(s))
	}
	load, ok := loadAtZeroHeadroom(s.HighestPass, s.LowestMiss)
	if !ok {
		return (pass + miss) / 2
	}
	// Headroom is seldom a straight line. The estimates then keep landing on one side of the answer, and creep towards it. So if
	// the bracket is still wide, move each end at least as far as its last two moves together.
	next := insideBracket(load)
	if passAt >= 2 {
		lastTwoMoves := pass - s.Probes[passAt-2].GridIndex
		if 2*lastTwoMoves < miss-pass {
			next = max(next, pass+lastTwoMoves)
		}
	}
	missAt := passAt + 1
	if missAt+2 < len(s.Probes) {
		lastTwoMoves := s.Probes[missAt+2].GridIndex - miss
		if 2*lastTwoMoves < miss-pass {
			next = min(next, miss-lastTwoMoves)
		}
	}
	return next
}

// climb picks the next load while every probe has passed. It doubles the first load, extrapolates after the second and third
// probes, and only then goes to the highest load, as that trial is the slowest and may crash the server.
func climb(s *rank.SearchState) float64 {
	if len(s.Probes) == 1 {
		return 2 * s.HighestPass.Load
	}
	if load, ok := loadAtZeroHeadroom(s.Probes[0], s.HighestPass); ok && len(s.Probes) <= 3 {
		return min(load, s.Search.High)
	}
	return s.Search.High
}

// descend picks the next load while the lowest probe misses. It extrapolates while there are two to four probes, and
// otherwise takes a quarter of the lowest load tried.
func descend(s *rank.SearchState) float64 {
	if len(s.Probes) > 1 && len(s.Probes) <= 4 {
		if load, ok := loadAtZeroHeadroom(s.LowestMiss, s.Probes[1]); ok {
			return max(load, 0)
		}
	}
	return s.LowestMiss.Load / 4
}

// loadAtZeroHeadroom is the load at which the straight line through two probes' headroom reaches zero.
// It reports false if headroom does not fall from low to high, or if a probe missed for another reason than a limit.
func loadAtZeroHeadroom(low, high *rank.Probe) (load float64, ok bool) {
	followsHeadroom := func(p *rank.Probe) bool { return p.Headroom.Known && (p.Pass || p.Headroom.Value < 0) }
	a, b := low.Headroom.Value, high.Headroom.Value
	if !followsHeadroom(low) || !followsHeadroom(high) || a <= b {
		return 0, false
	}
	return low.Load + (high.Load-low.Load)*a/(a-b), true
}
