package rank

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// loadShift is the least half-width of a change between runs: the same config moves about this
// much from one server load to the next, which the trials of one load cannot see.
const loadShift = 0.03

// An Outcome is what became of a config between two runs.
type Outcome string

const (
	Broken     Outcome = "broken" // it ranked, and is now excluded
	Regressed  Outcome = "regressed"
	Open       Outcome = "unsure"    // it may be past the margin
	Undecided  Outcome = "single"    // fewer than two trials on either side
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

	by model.Metric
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
	// A filter on a figure must not hide the config that has just crossed it, so either side will do.
	for _, p := range match(entrants(rows[:len(before.Configs)]), entrants(rows[len(before.Configs):])) {
		switch {
		case !wanted[p.Old] && !wanted[p.New]:
		case p.New == nil:
			c.OnlyOld = append(c.OnlyOld, p.Old)
		case p.Old == nil:
			c.OnlyNew = append(c.OnlyNew, p.New)
		default:
			p.by = o.By
			p.decide(c.Margin, o.All)
			c.Changes = append(c.Changes, p)
		}
	}
	slices.SortStableFunc(c.Changes, func(a, b Change) int {
		return slices.Index(outcomes, a.Outcome) - slices.Index(outcomes, b.Outcome)
	})
	return c, nil
}

// entrants leaves out replaced configs, and lets one probe stand for each search: its answer, else its lowest miss.
func entrants(rows []Row) (kept []*Row) {
	for i := range rows {
		r := &rows[i]
		stands := r.Search == nil || cmp.Or(r.Search.Answer, r.Search.Miss).Config == r.Config
		if stands && !r.Config.Replaced {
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

// decide leaves a missed limit to the figures: a config at the edge would fail a gate on noise alone.
func (c *Change) decide(margin float64, all bool) {
	before, after := c.Old, c.New
	base := before.Value.Value
	if before.Value.Known && after.Value.Known && base > 0 {
		c.Delta = model.Known(after.Value.Value/base - 1)
	}
	var worse stats.Interval
	if c.Delta.Known && before.Spread.N > 1 && after.Spread.N > 1 {
		worse = after.Spread.Shortfall(before.Spread, c.by).Over(base)
		worse = stats.Around(worse.Middle(), max(worse.High-worse.Middle(), loadShift))
		if c.Interval = model.Known(worse); !c.by.LowerWins() {
			c.Interval.Value = stats.Interval{Low: -worse.High, High: -worse.Low}
		}
	}
	ranks := func(r *Row) bool { return r.tally.valid > 0 && (all || r.eligible(FlagSLO, FlagMissing)) }
	switch {
	case ranks(before) && !ranks(after):
		c.Outcome = Broken
	case !ranks(before) && ranks(after):
		c.Outcome = Fixed
	case !c.Delta.Known:
		c.Outcome = Unmeasured
	case !c.Interval.Known:
		c.Outcome = Undecided
	case worse.Low > margin:
		c.Outcome = Regressed
	case worse.High < -margin:
		c.Outcome = Improved
	case worse.High <= margin:
		c.Outcome = Unchanged
	default:
		c.Outcome = Open
	}
}

// Sentence gives the outcome in plain words.
func (c *Change) Sentence() string {
	switch c.Outcome {
	case Broken:
		return "It ranked before and is now excluded: " + reasons(c.New.Faults(FlagMissing)) + "."
	case Fixed:
		return "It ranks now and was excluded before: " + reasons(c.Old.Faults(FlagMissing)) + "."
	case Unmeasured:
		return fmt.Sprintf("There is no %s on both sides to compare.", c.by)
	}
	text := Signed(c.Delta.Value)
	if c.Interval.Known {
		text += fmt.Sprintf(" (%s to %s)", Signed(c.Interval.Value.Low), Signed(c.Interval.Value.High))
	}
	text += map[Outcome]string{
		Undecided: ", but single trials cannot decide whether that is noise.",
		Regressed: ": worse by more than noise and the margin.",
		Improved:  ": better by more than noise and the margin.",
		Unchanged: ": not worse by more than the margin.",
		Open:      ": the trials cannot tell whether it is worse by more than the margin.",
	}[c.Outcome]
	if faults := c.New.Faults(); len(faults) > 0 {
		text += " Now: " + reasons(faults) + "."
	}
	return text
}

// Signed is [Percent] with a plus sign for a rise.
func Signed(share float64) string {
	if share > 0 {
		return "+" + Percent(share)
	}
	return Percent(share)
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

// Sentence sums the comparison up.
func (c *Comparison) Sentence() string {
	var parts []string
	for _, o := range outcomes {
		if n := c.Count(o); n > 0 && o != Undecided {
			parts = append(parts, fmt.Sprintf("%d %s", n, o))
		} else if n > 0 {
			parts = append(parts, fmt.Sprintf("%d that single trials cannot decide", n))
		}
	}
	text := fmt.Sprintf("%s on both sides, by %s: %s.", model.Plural(len(c.Changes), "config"), c.By, strings.Join(parts, ", "))
	if len(c.Changes) == 0 {
		text = "No config has the same workload and parameters on both sides."
	}
	if len(c.OnlyOld)+len(c.OnlyNew) > 0 {
		text += fmt.Sprintf(" %d only in the old, %d only in the new.", len(c.OnlyOld), len(c.OnlyNew))
	}
	return text
}
