package rank

import (
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// A Verdict says what the trials can tell about a config, set against the best of its group.
// The margin is how much worse than the best a config may be, and still count as equally good.
type Verdict string

const (
	Best     Verdict = "best"
	Close    Verdict = "close"  // worse than the best by at most the margin
	Unsure   Verdict = "unsure" // may be as good as the best, or worse by more than the margin
	Behind   Verdict = "behind" // worse than the best by more than noise
	Single   Verdict = "single" // it or the best has fewer than two trials
	Excluded Verdict = "excluded"
)

const (
	// luckyLead is the lead that one lucky server start can give, however well its trials agree.
	// Identical servers have been seen 20% apart.
	luckyLead = 0.25
	// luckyTrial is the lead that one lucky trial can give.
	luckyTrial = 0.5
)

// VerdictOf judges a shortfall, the interval of how much worse a config is than the best, against a margin in the same unit.
func VerdictOf(shortfall stats.Interval, margin float64) Verdict {
	switch {
	case shortfall.High <= margin:
		return Close
	case shortfall.Low > 0:
		return Behind
	}
	return Unsure
}

// learnNoise returns the noise between server starts that the rows show together, and sets each row's confidence Interval.
// A row is a config in the ranking. Its estimate is what its trials say of the ranked metric, and Spread.N is how many they are.
func learnNoise(rows []Row, by model.Metric) *stats.Noise {
	trusted := make([]*stats.Estimate, 0, len(rows))
	for i := range rows {
		if r := &rows[i]; r.Value.Known && r.eligibleDespite(FlagSLO) {
			trusted = append(trusted, r.estimate)
		}
	}
	noise := stats.LearnNoise(by, trusted)
	for i := range rows {
		if r := &rows[i]; r.Spread.N > 1 {
			r.Interval = model.Known(stats.Around(r.Value.Value, noise.HalfWidth(r.estimate)))
		}
	}
	return noise
}

// hiddenByFilter returns the estimates of the rows that would rank but for the filter, by their group.
func hiddenByFilter(rows []Row, by model.Metric) map[groupKey][]*stats.Estimate {
	hidden := map[groupKey][]*stats.Estimate{}
	for i := range rows {
		if r := &rows[i]; r.Group == nil && r.Value.Known && r.eligible() {
			key := r.groupKey(by)
			hidden[key] = append(hidden[key], r.estimate)
		}
	}
	return hidden
}

// decide gives the ranked rows their verdicts. hidden are the rows that a filter left out, which still count as evidence of noise.
func (g *Group) decide(noise *stats.Noise, hidden []*stats.Estimate) {
	ranked := g.Ranked()
	if len(ranked) == 0 {
		return
	}
	best := ranked[0]
	best.Verdict = Best
	contenders := make([]*stats.Estimate, len(ranked))
	for i, r := range ranked {
		contenders[i] = r.estimate
	}
	contest := noise.Contest(contenders, hidden, best.Value.Value) // compares each contender with the best
	for _, r := range ranked[1:] {
		if r.Spread.N < 2 || best.Spread.N < 2 {
			r.Verdict = Single
			continue
		}
		// The interval is widened where a search tried loads in coarse steps, and where only one of the two rows has a steady window.
		shortfall := widenForSearchSteps(contest.Shortfall(r.estimate), r, best, g.by)
		shortfall = widenForMixedWindows(shortfall, r, best, g.by)
		r.Shortfall = model.Known(shortfall)
		r.Verdict = VerdictOf(shortfall, g.margin*best.Value.Value)
	}
	g.doubt, g.doubtRival = g.findDoubt(contest)
	best.LeadIsReal = g.doubt == noDoubt
}

// A doubt is a reason not to call the best's lead real. The best's rivals are the other ranked rows of its group.
type doubt int

const (
	noDoubt doubt = iota
	noRival
	faultyBest  // the best has a fault, and ranks only because the user asked to rank all rows
	withinNoise // a rival may be as good
	unconfirmed // the lead is narrow, and the best or all of its rivals have had one server start
	fewStarts   // the lead is narrow, and the starts differ too much for so few of them to prove it
)

// findDoubt returns the strongest reason to doubt the best's lead, and the rival behind that reason, if any.
func (g *Group) findDoubt(contest *stats.Contest) (doubt, *Row) {
	if g.ranked < 2 {
		return noRival, nil
	}
	if rival := g.unbeaten(); rival != nil {
		return withinNoise, rival
	}
	if !g.Rows[0].eligibleDespite(FlagSLO, FlagEval, FlagProbe) {
		return faultyBest, nil
	}
	rivals := g.CloseRivals()
	if len(rivals) > 0 && !g.restarted() {
		return unconfirmed, rivals[0]
	}
	for _, rival := range rivals {
		if !contest.RestartsConfirm(rival.estimate) {
			return fewStarts, rival
		}
	}
	return noDoubt, nil
}

// lead is how far the best is ahead of a rival: the larger figure over the smaller, less 1.
func (g *Group) lead(over *Row) float64 {
	a, b := g.Rows[0].Value.Value, over.Value.Value
	switch {
	case a == b:
		return 0
	case min(a, b) <= 0:
		return math.Inf(1)
	}
	return max(a, b)/min(a, b) - 1
}

// unbeaten returns the first rival that may be as good as the best, or nil.
func (g *Group) unbeaten() *Row {
	for _, r := range g.Ranked()[1:] {
		if r.Shortfall.Known && r.Shortfall.Value.Low > 0 {
			continue
		}
		// Without a second trial, a rival still counts as beaten if it is too far behind for luck. The runner-up never does.
		if r.Verdict == Single && r.Rank > 2 && g.lead(r) > luckyTrial {
			continue
		}
		return r
	}
	return nil
}

// restarted reports whether the best and a rival have each had a second server start.
func (g *Group) restarted() bool {
	restarted := func(r *Row) bool { return r.Starts > 1 }
	return restarted(g.Rows[0]) && slices.ContainsFunc(g.Ranked()[1:], func(r *Row) bool { return restarted(r) && !g.sharesStartWithBest(r) })
}

// CloseRivals returns, best first, the rows so near the best that one lucky server start could explain its lead.
func (g *Group) CloseRivals() []*Row {
	var rivals []*Row
	for _, r := range g.Ranked() {
		if r.Verdict == Best || g.sharesStartWithBest(r) {
			continue
		}
		// A search may be unsure only because it tries loads in coarse steps, which no further start changes.
		unsureFromNoise := r.Verdict == Unsure && r.Search == nil
		if g.lead(r) < luckyLead || unsureFromNoise {
			rivals = append(rivals, r)
		}
	}
	return rivals
}

// sharesStartWithBest reports whether r is another load on one of the best's server starts, so that a lucky start helped both.
func (g *Group) sharesStartWithBest(r *Row) bool {
	return r.estimate.SharedStarts(g.Rows[0].estimate) > 0
}

// Unsure returns the configs that a fresh server start would help to settle. In each group that has any, the best is listed first.
func (r *Ranking) Unsure() (configs []*model.Config) {
	for _, g := range r.Groups {
		var unsettled []*model.Config
		for _, row := range g.Rows {
			if row.Verdict == Unsure || row.Verdict == Single {
				unsettled = append(unsettled, row.Config)
			}
		}
		if len(unsettled) == 0 && (g.doubt == unconfirmed || g.doubt == fewStarts) {
			unsettled = append(unsettled, g.doubtRival.Config)
		}
		if len(unsettled) > 0 {
			configs = append(configs, g.Best().Config)
			configs = append(configs, unsettled...)
		}
	}
	return configs
}
