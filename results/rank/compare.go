package rank

import (
	"cmp"
	"slices"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// An Outcome is what became of a config between two runs. The margin is the share by which a figure
// may worsen and still count as unchanged.
type Outcome string

const (
	Broken       Outcome = "broken" // it ranked before, and a fault now excludes it
	Regressed    Outcome = "regressed"
	Inconclusive Outcome = "unsure"    // it may be worse by more than the margin
	SingleTrial  Outcome = "single"    // one of the runs has a single trial, and the change is too small to be sure of
	Unchanged    Outcome = "unchanged" // within the margin
	Improved     Outcome = "improved"
	Fixed        Outcome = "fixed"      // it was excluded, and now ranks
	Unmeasured   Outcome = "unmeasured" // one of the runs lacks the figure
)

// outcomes are in order of severity.
var outcomes = []Outcome{Broken, Regressed, Inconclusive, SingleTrial, Unmeasured, Fixed, Improved, Unchanged}

// Regression reports whether the outcome should fail a regression check, as in CI.
func (o Outcome) Regression() bool { return o == Regressed || o == Broken }

// A Change is one config in two runs. Its [Row] in each has figures and flags (faults and warnings), but no rank or verdict.
type Change struct {
	Old, New *Row
	Outcome  Outcome
	Delta    model.Optional[float64]        // new less old, as a share of old
	Interval model.Optional[stats.Interval] // the confidence interval of Delta

	by        model.Metric
	worsening model.Optional[stats.Interval] // how much worse, as a share of old
}

// A Comparison sets two runs side by side.
type Comparison struct {
	Old, New         string
	By               model.Metric
	Margin           float64
	Simulated        bool
	Changes          []Change // the most serious first
	OnlyOld, OnlyNew []*Row
}

// Compare matches configs by workload and params, and searches by their job. It uses the margin of after.
func Compare(before, after *model.Results, o Options) (*Comparison, error) {
	// A track is one config's row in each run, or nil where the run lacks it.
	tracks, rows, err := trackConfigs([]*model.Results{before, after}, o)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Old: before.Name, New: after.Name, By: o.By, Margin: marginOf(after)}
	for i := range rows {
		c.Simulated = c.Simulated || rows[i].Config.Simulated
	}
	for _, track := range tracks {
		was, is := track[0], track[1]
		switch {
		case is == nil:
			c.OnlyOld = append(c.OnlyOld, was)
		case was == nil:
			c.OnlyNew = append(c.OnlyNew, is)
		default:
			c.Changes = append(c.Changes, Change{Old: was, New: is, by: o.By})
		}
	}
	noise := learnNoise(rows, o.By) // how much the metric varies by chance between server starts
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

// measure finds the change and its interval. pairs is how many configs are compared in all.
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
	// A search's answer is known only to within one step of its load, which widens the interval. Over makes it a share of base.
	worsening = widenForSearchSteps(worsening, after, before, c.by).Over(base)
	c.worsening = model.Known(worsening)
	if c.singleTrial() {
		return // the bounds of a single trial rest on assumed noise, so they are not shown as an interval
	}
	c.Interval = c.worsening
	if !c.by.LowerWins() {
		c.Interval.Value = stats.Interval{Low: -worsening.High, High: -worsening.Low}
	}
}

// singleTrial reports whether either run has fewer than two valid trials of the config.
func (c *Change) singleTrial() bool { return c.Old.Spread.N < 2 || c.New.Spread.N < 2 }

// outcome classifies the change. A row is Trustworthy if it has a valid trial and no fault excludes it; a missed limit is no
// such fault. With includeExcluded, the valid trial is enough.
func (c *Change) outcome(margin float64, includeExcluded bool) Outcome {
	worsening := c.worsening.Value
	switch {
	case c.Old.Trustworthy(includeExcluded) && !c.New.Trustworthy(includeExcluded):
		return Broken
	case !c.Old.Trustworthy(includeExcluded) && c.New.Trustworthy(includeExcluded):
		return Fixed
	case !c.Delta.Known:
		return Unmeasured
	case c.worsening.Known && worsening.Low > margin:
		return Regressed
	case c.worsening.Known && worsening.High < -margin:
		return Improved
	case c.singleTrial():
		return SingleTrial
	case worsening.High <= margin:
		return Unchanged
	}
	return Inconclusive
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

// Compared reports whether any config could be compared at all. A regression check must not pass if none could.
func (c *Comparison) Compared() bool { return len(c.Changes) > c.Count(Unmeasured) }
