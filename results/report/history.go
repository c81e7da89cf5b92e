package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
	"sweeptui/results/trend"
)

// DefaultBaselineRuns is how many runs before the newest the baseline looks back over.
const DefaultBaselineRuns = 14

// HistoryOptions choose the metric and the configs to follow, and how far back the baseline reaches.
type HistoryOptions struct {
	rank.Options
	BaselineRuns int // 0 for DefaultBaselineRuns
}

// A History follows one metric of each config over a series of runs, such as nightly ones, and checks the newest run for
// regressions. It is immutable.
//
// It compares levels, not raw figures: a level is a config's figure in one run with the run-to-run noise removed by package trend.
type History struct {
	Runs         []model.DatedResults // the oldest first
	Options      HistoryOptions
	By           model.Metric
	Margin       float64 // the largest relative change that counts as no change
	BaselineRuns int
	Simulated    bool
	Lines        []*HistoryLine // the most severe first

	dateLayout string
}

// A HistoryLine is one config over all runs.
type HistoryLine struct {
	Config  *model.Config   // as in the last run that has it
	Track   rank.Track      // its results in each run; nil where the run lacks it
	Values  []float64       // for each run; NaN where it is absent, or its figure cannot be trusted
	Fit     trend.Fit       // the levels fitted to Values
	Changes []HistoryChange // the oldest first

	Standing        HistoryStanding
	Baseline        model.Optional[float64] // the best level of the BaselineRuns runs before the newest
	AgainstBaseline model.Optional[float64] // the newest level's relative change from the baseline
}

// A HistoryStanding is a config's status in the newest run, judged against its baseline.
type HistoryStanding string

const (
	ConfigBroken     HistoryStanding = "broken"  // it has a baseline, but no trustworthy figure now
	ConfigMissing    HistoryStanding = "missing" // it is absent, though it ran regularly until now
	ConfigRegressed  HistoryStanding = "regressed"
	ConfigUnsure     HistoryStanding = "unsure" // its raw figure is worse by more than Margin, but that may be noise
	ConfigImproved   HistoryStanding = "improved"
	ConfigSteady     HistoryStanding = "steady"
	ConfigNew        HistoryStanding = "new"        // it has no baseline
	ConfigUnmeasured HistoryStanding = "unmeasured" // it has neither a figure nor a baseline
	ConfigRetired    HistoryStanding = "retired"    // it is absent, and was not running regularly
)

// standingBadges give each standing its symbol, word and colour (Tone). They are in order of severity, the worst first.
var standingBadges = []Badge{
	{"✗", string(ConfigBroken), Bad},
	{"✗", string(ConfigMissing), Bad},
	{"▾", string(ConfigRegressed), Bad},
	{"?", string(ConfigUnsure), Warning},
	{"▴", string(ConfigImproved), Good},
	{"=", string(ConfigSteady), Plain},
	{"+", string(ConfigNew), Plain},
	{"○", string(ConfigUnmeasured), Faint},
	{"-", string(ConfigRetired), Faint},
}

func (s HistoryStanding) order() int {
	return slices.IndexFunc(standingBadges, func(b Badge) bool { return b.Word == string(s) })
}

// Badge returns the standing's word, symbol and colour.
func (s HistoryStanding) Badge() Badge { return standingBadges[s.order()] }

// Regression reports whether the standing fails --fail-on-regression.
func (s HistoryStanding) Regression() bool { return s.Badge().Tone == Bad }

// NewHistory builds the history of one or more runs. It fails only if the filter o.Where is invalid.
func NewHistory(runs []model.DatedResults, o HistoryOptions) (*History, error) {
	results := make([]*model.Results, len(runs))
	for i, run := range runs {
		results[i] = run.Results
	}
	tracks, err := rank.Follow(results, o.Options) // for each config, its row in each run
	if err != nil {
		return nil, err
	}
	h := &History{
		Runs: runs, Options: o, By: o.By, dateLayout: dateLayoutFor(runs),
		Margin:       cmp.Or(runs[len(runs)-1].Margin, model.DefaultMargin),
		BaselineRuns: cmp.Or(o.BaselineRuns, DefaultBaselineRuns),
	}
	series := make([]trend.Series, len(tracks))
	for i, track := range tracks {
		series[i] = seriesOf(track, o.All)
		h.Simulated = h.Simulated || slices.ContainsFunc(track, func(r *rank.Row) bool { return r != nil && r.Config.Simulated })
	}
	for i, fit := range trend.FitAll(series) {
		line := &HistoryLine{Config: tracks[i].Newest().Config, Track: tracks[i], Values: series[i].Values, Fit: fit}
		line.Changes = h.changesOf(line)
		h.judge(line)
		h.Lines = append(h.Lines, line)
	}
	slices.SortStableFunc(h.Lines, func(a, b *HistoryLine) int { return cmp.Compare(a.Standing.order(), b.Standing.order()) })
	return h, nil
}

// seriesOf collects a config's figure from each run. A figure distorted by a problem such as overload becomes NaN, unless
// includeExcluded is set. The series' TrialNoise is the median of the runs' relative standard errors.
func seriesOf(track rank.Track, includeExcluded bool) trend.Series {
	series := trend.Series{Values: make([]float64, len(track))}
	var standardErrors []float64
	for run, row := range track {
		series.Values[run] = math.NaN()
		if row == nil || !row.Sound(includeExcluded) || !row.Value.Known {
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

// judge sets a line's baseline, its change against that, and its standing.
func (h *History) judge(line *HistoryLine) {
	newest := len(line.Values) - 1
	baseline, hasBaseline := line.Fit.Baseline(h.BaselineRuns, h.By.LowerWins())
	if hasBaseline {
		line.Baseline = model.Known(baseline)
	}
	worsening := func(v float64) float64 { return stats.WorseBy(h.By, v, baseline) / baseline }
	level := line.Fit.Levels[newest]
	if hasBaseline && !math.IsNaN(level) {
		line.AgainstBaseline = model.Known(level/baseline - 1)
	}
	switch {
	case line.Track[newest] == nil && h.ranRegularly(line):
		line.Standing = ConfigMissing
	case line.Track[newest] == nil:
		line.Standing = ConfigRetired
	case math.IsNaN(level) && hasBaseline:
		line.Standing = ConfigBroken
	case math.IsNaN(level):
		line.Standing = ConfigUnmeasured
	case !hasBaseline:
		line.Standing = ConfigNew
	case worsening(level) > h.Margin:
		line.Standing = ConfigRegressed
	case worsening(line.Values[newest]) > h.Margin:
		line.Standing = ConfigUnsure
	case worsening(level) < -h.Margin:
		line.Standing = ConfigImproved
	default:
		line.Standing = ConfigSteady
	}
}

// ranRegularly reports whether a config had a figure in the run before the newest, or in most of the baseline's runs.
func (h *History) ranRegularly(line *HistoryLine) bool {
	newest := len(line.Values) - 1
	window := line.Values[max(newest-h.BaselineRuns, 0):newest]
	measured := 0
	for _, v := range window {
		if !math.IsNaN(v) {
			measured++
		}
	}
	return measured > 0 && (!math.IsNaN(window[len(window)-1]) || 2*measured > len(window))
}

// Regression reports whether some config has regressed, broken or gone missing.
func (h *History) Regression() bool { return len(h.Lines) > 0 && h.Lines[0].Standing.Regression() }

// Compared reports whether any config could be compared with a baseline. If none could, a regression check must not pass.
func (h *History) Compared() bool {
	return slices.ContainsFunc(h.Lines, func(l *HistoryLine) bool { return l.AgainstBaseline.Known })
}

// dateLayoutFor adds the time of day only as far as it takes to tell the runs apart.
func dateLayoutFor(runs []model.DatedResults) string {
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04"} {
		sameText := func(a, b model.DatedResults) bool { return a.Time.UTC().Format(layout) == b.Time.UTC().Format(layout) }
		if len(slices.CompactFunc(slices.Clone(runs), sameText)) == len(runs) {
			return layout
		}
	}
	return time.DateTime
}

// Date writes the time of a run, in UTC.
func (h *History) Date(run int) string { return h.Runs[run].Time.UTC().Format(h.dateLayout) }

// Caption says what was followed, and over which time.
func (h *History) Caption() string {
	configs := display.Plural(len(h.Lines), "config")
	if len(h.Runs) == 1 {
		return fmt.Sprintf("%s of %s in one run, of %s (UTC). Each path is one point in time: for a folder of runs, give FOLDER/*.", h.By, configs, h.Date(0))
	}
	return fmt.Sprintf("%s (%s) of %s over %d runs, from %s to %s (UTC).", h.By, Direction(h.By), configs, len(h.Runs), h.Date(0), h.Date(len(h.Runs)-1))
}

// Sentence sums up the newest run.
func (h *History) Sentence() string {
	var parts []string
	for _, standing := range standingBadges {
		count := 0
		for _, line := range h.Lines {
			if string(line.Standing) == standing.Word {
				count++
			}
		}
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, standing.Word))
		}
	}
	return fmt.Sprintf("In the newest run (%s): %s.", h.Runs[len(h.Runs)-1].Name, cmp.Or(strings.Join(parts, ", "), "no config"))
}

// Note says how to read a history.
func (h *History) Note() string {
	return fmt.Sprintf("A level is the figure without its noise. The baseline is the best level of the %d runs before the newest, "+
		"and a level over %s worse has regressed. In a sparkline, · is a run without the config, and ✗ one without a figure to trust.",
		h.BaselineRuns, rank.Percent(h.Margin))
}

// Newest writes a line's figure in the newest run. It is empty if there is none to trust.
func (h *History) Newest(line *HistoryLine) string {
	newest := len(h.Runs) - 1
	if math.IsNaN(line.Values[newest]) {
		return ""
	}
	return Figure(line.Track[newest], h.By)
}

// Baseline writes a line's baseline. It is empty if there is none.
func (h *History) Baseline(line *HistoryLine) string {
	if !line.Baseline.Known {
		return ""
	}
	return h.By.Format(line.Baseline.Value)
}

// AgainstBaselineText formats the change against the baseline as a percentage. It is empty if that is unknown, or under 0.1%.
func (l *HistoryLine) AgainstBaselineText() string {
	if math.Abs(l.AgainstBaseline.Value) < 0.001 {
		return ""
	}
	return Signed(l.AgainstBaseline.Value)
}

// Why gives the reason for a standing that the figures alone do not explain. It is empty for the other standings.
func (h *History) Why(line *HistoryLine) string {
	newest := len(h.Runs) - 1
	switch line.Standing {
	case ConfigBroken, ConfigUnmeasured:
		return line.Track[newest].Reasons()
	case ConfigMissing, ConfigRetired:
		return "it last ran on " + h.Date(slices.Index(line.Track, line.Track.Newest()))
	case ConfigUnsure:
		return fmt.Sprintf("%s is within its noise of %s from run to run",
			Signed(line.Values[newest]/line.Baseline.Value-1), rank.Percent(line.Fit.Noise))
	}
	return ""
}

// ShowsAveraged reports whether some line shows a mean of the trials' percentiles, and so needs the footnote [AveragedNote].
func (h *History) ShowsAveraged() bool {
	return slices.ContainsFunc(h.Lines, func(l *HistoryLine) bool { return h.Newest(l) != "" && Averaged(l.Track.Newest(), h.By) })
}
