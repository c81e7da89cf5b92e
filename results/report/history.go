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
)

// A History is a [rank.History], laid out with a line for each config. It is immutable.
type History struct {
	*rank.History
	Options rank.HistoryOptions
	Lines   []HistoryLine // the most severe first

	dateLayout   string
	newestByName map[string]*model.Config // the configs of the newest run
}

// A HistoryLine shows one config over all runs. Track and Values have an entry for each run: the config's results, or nil, and its
// figure, or NaN. Standing is its status in the newest run.
type HistoryLine struct{ *rank.ConfigHistory }

var standingBadges = map[rank.Standing]Badge{
	rank.ConfigBroken:     {Glyph: "✗", Tone: Bad},
	rank.ConfigMissing:    {Glyph: "✗", Tone: Bad},
	rank.ConfigRegressed:  {Glyph: "▾", Tone: Bad},
	rank.ConfigUnsure:     {Glyph: "?", Tone: Warning},
	rank.ConfigImproved:   {Glyph: "▴", Tone: Good},
	rank.ConfigSteady:     {Glyph: "=", Tone: Plain},
	rank.ConfigNew:        {Glyph: "+", Tone: Plain},
	rank.ConfigUnmeasured: {Glyph: "○", Tone: Faint},
	rank.ConfigRetired:    {Glyph: "-", Tone: Faint},
}

// Badge returns the word, symbol and colour of the line's standing.
func (l HistoryLine) Badge() Badge { return standingBadges[l.Standing].With(string(l.Standing)) }

// NewHistory builds the history of one or more runs. It fails only if the filter o.Where is invalid.
func NewHistory(runs []model.DatedResults, o rank.HistoryOptions) (*History, error) {
	judged, err := rank.NewHistory(runs, o)
	if err != nil {
		return nil, err
	}
	h := &History{History: judged, Options: o, dateLayout: dateLayoutFor(runs), newestByName: map[string]*model.Config{}}
	for _, c := range judged.Configs {
		h.Lines = append(h.Lines, HistoryLine{c})
		if c.Track[len(runs)-1] != nil {
			h.newestByName[c.Config.Name] = c.Config
		}
	}
	return h, nil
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

// RowLabels returns what is needed to label the lines.
func (h *History) RowLabels() RowLabels {
	configs := make([]*model.Config, len(h.Lines))
	for i, line := range h.Lines {
		configs[i] = line.Config
	}
	return RowLabelsForConfigs(configs)
}

// Caption names the metric, and gives the counts of configs and runs and the dates that they span.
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
	for _, standing := range rank.Standings {
		if count := h.Count(standing); count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, standing))
		}
	}
	newest := len(h.Runs) - 1
	sentence := fmt.Sprintf("In the newest run (%s): %s.", h.Runs[newest].Name, cmp.Or(strings.Join(parts, ", "), "no config"))
	if slices.ContainsFunc(h.Lines, func(l HistoryLine) bool { return l.Standing == rank.ConfigBroken && awaitsTrial(l.Track[newest]) }) {
		sentence += " It is unfinished, and what it has yet to measure counts as broken."
	}
	return sentence
}

// Note says how to read a history.
func (h *History) Note() string {
	return fmt.Sprintf("A level is the figure without its noise. The baseline is the best level of the %d runs before the newest, "+
		"and a level over %s worse has regressed. In a sparkline, · is a run without the config, and ✗ one without a figure to trust.",
		h.BaselineRuns, rank.Percent(h.Margin))
}

// Newest formats a line's figure in the newest run. It is empty if that is missing or unreliable.
func (h *History) Newest(line HistoryLine) string {
	newest := len(h.Runs) - 1
	if math.IsNaN(line.Values[newest]) {
		return ""
	}
	return Figure(line.Track[newest], h.By)
}

// Baseline writes a line's baseline. It is empty if there is none.
func (h *History) Baseline(line HistoryLine) string {
	if !line.Baseline.Known {
		return ""
	}
	return h.By.Format(line.Baseline.Value)
}

// AgainstBaselineText formats the change against the baseline as a percentage. It is empty if that is unknown, or under 0.1%.
func (l HistoryLine) AgainstBaselineText() string {
	if math.Abs(l.AgainstBaseline.Value) < 0.001 {
		return ""
	}
	return Signed(l.AgainstBaseline.Value)
}

// Why gives the reason for a standing that the figures alone do not explain. It is empty for the other standings.
func (h *History) Why(line HistoryLine) string {
	newest := len(h.Runs) - 1
	switch line.Standing {
	case rank.ConfigBroken, rank.ConfigUnmeasured:
		return line.Track[newest].Reasons()
	case rank.ConfigMissing, rank.ConfigRetired:
		return "it last ran on " + h.Date(slices.Index(line.Track, line.Track.Newest())) + h.sameNameNote(line.Config)
	case rank.ConfigUnsure:
		return fmt.Sprintf("%s is within its noise of %s from run to run",
			Signed(line.Values[newest]/line.Baseline.Value-1), rank.Percent(line.Noise))
	}
	return ""
}

// sameNameNote says how c differs from the config of the same name in the newest run. It is empty if there is no such config.
func (h *History) sameNameNote(c *model.Config) string {
	newer := h.newestByName[c.Name]
	if newer == nil {
		return ""
	}
	if changed := differences(newer, c); changed != "" {
		return "; the config of that name now has " + changed
	}
	if newer.Workload != c.Workload {
		return fmt.Sprintf("; the config of that name now has the workload %q (not %q)", newer.Workload, c.Workload)
	}
	return ""
}

// ShowsAveraged reports whether some line shows a mean of the trials' percentiles, and so needs the footnote [AveragedNote].
func (h *History) ShowsAveraged() bool {
	return slices.ContainsFunc(h.Lines, func(l HistoryLine) bool { return h.Newest(l) != "" && IsAveragedPercentile(l.Track.Newest(), h.By) })
}
