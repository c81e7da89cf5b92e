package rank

import (
	"cmp"
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/results/trend"
)

// DefaultBaselineRuns is how many runs before the newest the baseline looks back over.
const DefaultBaselineRuns = 14

// HistoryOptions choose the metric and the configs to follow, and how far back the baseline reaches.
type HistoryOptions struct {
	Options
	BaselineRuns int // 0 for DefaultBaselineRuns
}

// A History follows one metric of each config over a series of runs, such as nightly ones, and checks the newest run for
// regressions.
//
// It compares levels, not raw figures: a level is a config's figure in one run with the run-to-run noise removed by package trend.
type History struct {
	Runs         []model.DatedResults // the oldest first
	By           model.Metric
	Margin       float64 // the largest relative change that counts as no change
	BaselineRuns int
	Simulated    bool
	Configs      []*ConfigHistory // the most severe first
}

// A ConfigHistory is one config over all runs.
type ConfigHistory struct {
	Config  *model.Config // as in the last run that has it
	Track   Track         // its results in each run; nil where the run lacks it
	Values  []float64     // for each run; NaN where it is absent, or its figure cannot be trusted
	Noise   float64       // the relative standard deviation from run to run
	Changes []LevelChange // the oldest first

	Standing        Standing
	Baseline        model.Optional[float64] // the best level of the BaselineRuns runs before the newest
	AgainstBaseline model.Optional[float64] // the newest level's relative change from the baseline
}

// A Standing is a config's status in the newest run, judged against its baseline.
type Standing string

const (
	ConfigBroken     Standing = "broken"  // it has a baseline, but no trustworthy figure now
	ConfigMissing    Standing = "missing" // it is absent, though it ran regularly until now
	ConfigRegressed  Standing = "regressed"
	ConfigUnsure     Standing = "unsure" // its raw figure is worse by more than the margin, but that may be noise
	ConfigImproved   Standing = "improved"
	ConfigSteady     Standing = "steady"
	ConfigNew        Standing = "new"        // it has no baseline
	ConfigUnmeasured Standing = "unmeasured" // it has neither a figure nor a baseline
	ConfigRetired    Standing = "retired"    // it is absent, and was not running regularly
)

// Standings are in order of severity, the worst first.
var Standings = []Standing{
	ConfigBroken, ConfigMissing, ConfigRegressed, ConfigUnsure, ConfigImproved, ConfigSteady, ConfigNew, ConfigUnmeasured, ConfigRetired,
}

// Regression reports whether the standing should fail a regression check, as in CI.
func (s Standing) Regression() bool {
	return s == ConfigBroken || s == ConfigMissing || s == ConfigRegressed
}

// NewHistory matches the configs of one or more runs as [Compare] does for two, and judges each in the newest run. It uses that
// run's margin. It fails only if the filter o.Where is invalid.
func NewHistory(runs []model.DatedResults, o HistoryOptions) (*History, error) {
	results := make([]*model.Results, len(runs))
	for i, run := range runs {
		results[i] = run.Results
	}
	tracks, _, err := trackConfigs(results, o.Options)
	if err != nil {
		return nil, err
	}
	h := &History{Runs: runs, By: o.By, Margin: marginOf(results[len(results)-1]), BaselineRuns: cmp.Or(o.BaselineRuns, DefaultBaselineRuns)}
	series := make([]trend.Series, len(tracks))
	for i, track := range tracks {
		series[i] = seriesOf(track, o.All)
		h.Simulated = h.Simulated || slices.ContainsFunc(track, func(r *Row) bool { return r != nil && r.Config.Simulated })
	}
	for i, fit := range trend.FitAll(series) {
		c := &ConfigHistory{Config: tracks[i].Newest().Config, Track: tracks[i], Values: series[i].Values, Noise: fit.Noise}
		c.Changes = h.changesOf(c.Track, fit)
		c.Baseline = h.baselineOf(fit.Levels)
		level := fit.Levels[len(runs)-1]
		if c.Baseline.Known && !math.IsNaN(level) {
			c.AgainstBaseline = model.Known(level/c.Baseline.Value - 1)
		}
		c.Standing = h.standingOf(c, level)
		h.Configs = append(h.Configs, c)
	}
	slices.SortStableFunc(h.Configs, func(a, b *ConfigHistory) int {
		return cmp.Compare(slices.Index(Standings, a.Standing), slices.Index(Standings, b.Standing))
	})
	return h, nil
}

// seriesOf collects a config's figure from each run. A figure distorted by a problem such as overload becomes NaN, unless
// includeExcluded is set. The series' TrialNoise is the median of the runs' relative standard errors.
func seriesOf(track Track, includeExcluded bool) trend.Series {
	series := trend.Series{Values: make([]float64, len(track))}
	var standardErrors []float64
	for run, row := range track {
		series.Values[run] = math.NaN()
		if row == nil || !row.Trustworthy(includeExcluded) || !row.Value.Known {
			continue
		}
		series.Values[run] = row.Value.Value
		if spread := row.Spread; spread.N > 1 && spread.Mean > 0 {
			standardErrors = append(standardErrors, spread.SD/spread.Mean/math.Sqrt(float64(spread.N)))
		}
	}
	if len(standardErrors) > 0 {
		slices.Sort(standardErrors)
		series.TrialNoise = standardErrors[(len(standardErrors)-1)/2]
	}
	return series
}

// baselineWindow takes a number for each run, and returns those of the BaselineRuns runs before the newest.
func (h *History) baselineWindow(byRun []float64) []float64 {
	newest := len(byRun) - 1
	return byRun[max(newest-h.BaselineRuns, 0):newest]
}

func withoutNaN(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), math.IsNaN)
}

// baselineOf returns the best level of the baseline's runs, if one of them has a level. Levels differ only where a change is
// beyond noise, so one lucky run cannot set the baseline.
func (h *History) baselineOf(levels []float64) model.Optional[float64] {
	recent := withoutNaN(h.baselineWindow(levels))
	switch {
	case len(recent) == 0:
		return model.Optional[float64]{}
	case h.By.LowerWins():
		return model.Known(slices.Min(recent))
	}
	return model.Known(slices.Max(recent))
}

// standingOf judges a config by its level in the newest run, which is NaN if it has none.
func (h *History) standingOf(c *ConfigHistory, level float64) Standing {
	newest := len(h.Runs) - 1
	worsening := func(v float64) float64 { return stats.WorseBy(h.By, v, c.Baseline.Value) / c.Baseline.Value }
	switch {
	case c.Track[newest] == nil && h.ranRegularly(c):
		return ConfigMissing
	case c.Track[newest] == nil:
		return ConfigRetired
	case math.IsNaN(level) && c.Baseline.Known:
		return ConfigBroken
	case math.IsNaN(level):
		return ConfigUnmeasured
	case !c.Baseline.Known:
		return ConfigNew
	case worsening(level) > h.Margin:
		return ConfigRegressed
	case worsening(c.Values[newest]) > h.Margin:
		return ConfigUnsure
	case worsening(level) < -h.Margin:
		return ConfigImproved
	}
	return ConfigSteady
}

// ranRegularly reports whether a config had a figure in the run before the newest, or in most of the baseline's runs.
func (h *History) ranRegularly(c *ConfigHistory) bool {
	window := h.baselineWindow(c.Values)
	measured := len(withoutNaN(window))
	return measured > 0 && (!math.IsNaN(window[len(window)-1]) || 2*measured > len(window))
}

// Count says how many configs have a standing.
func (h *History) Count(s Standing) (n int) {
	for _, c := range h.Configs {
		if c.Standing == s {
			n++
		}
	}
	return n
}

// Regression reports whether some config has regressed, broken or gone missing.
func (h *History) Regression() bool {
	return slices.ContainsFunc(h.Configs, func(c *ConfigHistory) bool { return c.Standing.Regression() })
}

// Compared reports whether any config could be compared with a baseline. If none could, a regression check must not pass.
func (h *History) Compared() bool {
	return slices.ContainsFunc(h.Configs, func(c *ConfigHistory) bool { return c.AgainstBaseline.Known })
}
