package rank

import (
	"cmp"
	"slices"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// An Outcome is what became of a config between two runs.
type Outcome string

const (
	Broken     Outcome = "broken" // it ranked, and is now excluded
	Regressed  Outcome = "regressed"
	Open       Outcome = "unsure"    // it may be past the margin
	Undecided  Outcome = "single"    // a side has one trial, and the change is not beyond doubt
	Unchanged  Outcome = "unchanged" // within the margin
	Improved   Outcome = "improved"
	Fixed      Outcome = "fixed"      // it was excluded, and now ranks
	Unmeasured Outcome = "unmeasured" // a side lacks the figure
)

var outcomes = []Outcome{Broken, Regressed, Open, Undecided, Unmeasured, Fixed, Improved, Unchanged}

// Regression reports whether the outcome fails a gate.
func (o Outcome) Regression() bool { return o == Regressed || o == Broken }

// A Change is one config in two runs. Its rows have flags and figures, but no rank or verdict.
type Change struct {
	Old, New *Row
	Outcome  Outcome
	Delta    model.Optional[float64]        // new less old, as a share of old
	Interval model.Optional[stats.Interval] // of the same, from the trials

	by        model.Metric
	worsening model.Optional[stats.Interval] // how much worse, as a share of old
}

// A Comparison sets two runs side by side.
type Comparison struct {
	Old, New         string
	By               model.Metric
	Margin           float64
	Simulated        bool
	Changes          []Change // the gravest first
	OnlyOld, OnlyNew []*Row
}

// Compare matches configs by workload and params, and a search by its job. The margin is that of after.
func Compare(before, after *model.Results, o Options) (*Comparison, error) {
	where, err := parseWhere(o.Where, before, after)
	if err != nil {
		return nil, err
	}
	after = alignMeasured(before, after)
	whole, tooShort := inWorkloads(wholeWorkloads(before, after)), tooShortIn(before, after)
	before = withWholeTrials(withWholeTrials(before, whole), tooShort)
	after = withWholeTrials(withWholeTrials(after, whole), tooShort)
	c := &Comparison{Old: before.Name, New: after.Name, By: o.By, Margin: marginOf(after)}
	rows := slices.Concat(assess(before, o, where), assess(after, o, where))
	// Each run is a rival to the other: short replies throughout one of them would not show within it.
	demandStatedLengths(rows)
	rivals := findRivals(rows)
	for i := range rows {
		rows[i].finish(rivals, o.By)
		c.Simulated = c.Simulated || rows[i].Config.Simulated
	}
	matching, err := where.filter(rows)
	if err != nil {
		return nil, err
	}
	wanted := make(map[*Row]bool, len(matching))
	for _, r := range matching {
		wanted[r] = true
	}
	olds, news := rows[:len(before.Configs)], rows[len(before.Configs):]
	for _, pair := range match(entrants(olds), entrants(news)) {
		switch {
		// A filter on a figure must not hide the config that has just crossed it, so either side will do.
		case !wanted[pair.Old] && !wanted[pair.New]:
		case pair.New == nil:
			c.OnlyOld = append(c.OnlyOld, pair.Old)
		case pair.Old == nil:
			c.OnlyNew = append(c.OnlyNew, pair.New)
		default:
			pair.by = o.By
			c.Changes = append(c.Changes, pair)
		}
	}
	noise := learnNoise(rows, o.By)
	for i := range c.Changes {
		change := &c.Changes[i]
		change.measure(noise, len(c.Changes))
		change.Outcome = change.outcome(c.Margin, o.All)
	}
	slices.SortStableFunc(c.Changes, func(a, b Change) int {
		return cmp.Compare(slices.Index(outcomes, a.Outcome), slices.Index(outcomes, b.Outcome))
	})
	return c, nil
}

// entrants leaves out replaced configs, and lets one probe stand for each search.
func entrants(rows []Row) (kept []*Row) {
	for i := range rows {
		r := &rows[i]
		if !r.Config.Replaced && (r.Search == nil || r.Search.Result().Config == r.Config) {
			kept = append(kept, r)
		}
	}
	return kept
}

// match pairs rows of one identity. Where a side has several, the name must agree as well.
func match(before, after []*Row) (pairs []Change) {
	identities := map[*Row]model.ConfigID{}
	crowded := map[model.ConfigID]bool{}
	for _, side := range [][]*Row{before, after} {
		seen := map[model.ConfigID]bool{}
		for _, r := range side {
			id := r.Config.AnswerID()
			identities[r] = id
			crowded[id] = crowded[id] || seen[id]
			seen[id] = true
		}
	}
	type pairKey struct {
		id   model.ConfigID
		name string
	}
	key := func(r *Row) pairKey {
		if crowded[identities[r]] {
			return pairKey{identities[r], r.Config.Name}
		}
		return pairKey{id: identities[r]}
	}
	waiting := map[pairKey]int{}
	for i, r := range before {
		waiting[key(r)] = i
		pairs = append(pairs, Change{Old: r})
	}
	for _, r := range after {
		if i, ok := waiting[key(r)]; ok && pairs[i].New == nil {
			pairs[i].New = r
		} else {
			pairs = append(pairs, Change{New: r})
		}
	}
	return pairs
}

// measure finds the change and its interval. Pairs is how many configs are compared in all.
func (c *Change) measure(noise *stats.Noise, pairs int) {
	before, after := c.Old, c.New
	base := before.Value.Value
	if !before.Value.Known || !after.Value.Known || base <= 0 {
		return
	}
	c.Delta = model.Known(after.Value.Value/base - 1)
	worsening, ok := noise.Worsening(after.estimate, before.estimate, base, pairs)
	if !ok {
		return
	}
	worsening = allowForSteps(worsening, after, before, c.by).Over(base)
	c.worsening = model.Known(worsening)
	if c.singleTrial() {
		return // those bounds are an assumption, and no measured interval
	}
	c.Interval = c.worsening
	if !c.by.LowerWins() {
		c.Interval.Value = stats.Interval{Low: -worsening.High, High: -worsening.Low}
	}
}

func (c *Change) singleTrial() bool { return c.Old.Spread.N < 2 || c.New.Spread.N < 2 }

// outcome leaves a missed limit to the figures: a config at the edge would fail a gate on noise alone.
func (c *Change) outcome(margin float64, all bool) Outcome {
	ranks := func(r *Row) bool { return r.tally.valid > 0 && (all || r.eligible(FlagSLO, FlagMissing)) }
	worsening := c.worsening.Value
	switch {
	case ranks(c.Old) && !ranks(c.New):
		return Broken
	case !ranks(c.Old) && ranks(c.New):
		return Fixed
	case !c.Delta.Known:
		return Unmeasured
	case c.worsening.Known && worsening.Low > margin:
		return Regressed
	case c.worsening.Known && worsening.High < -margin:
		return Improved
	case c.singleTrial():
		return Undecided
	case worsening.High <= margin:
		return Unchanged
	}
	return Open
}

// Count says how many configs had an outcome.
func (c *Comparison) Count(o Outcome) (n int) {
	for i := range c.Changes {
		if c.Changes[i].Outcome == o {
			n++
		}
	}
	return n
}

// Regression reports whether some config regressed or broke.
func (c *Comparison) Regression() bool { return c.Count(Regressed)+c.Count(Broken) > 0 }

// Compared reports whether any config could be compared at all. A gate must not pass without that.
func (c *Comparison) Compared() bool { return len(c.Changes) > c.Count(Unmeasured) }
