package report

import (
	"cmp"
	"math"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// A Comparison is a [rank.Comparison] of an old and a new run, laid out with a line for each config.
type Comparison struct {
	*rank.Comparison
	Lines []ComparisonLine // the most severe first, then the configs that only one side has
	Bars  Scale            // of the relative changes, centred on zero

	// Unfinished says that some config has the outcome "broken" only because the new run has not measured it yet.
	Unfinished bool
}

// A ComparisonLine shows how one config changed between the two runs.
type ComparisonLine struct {
	Name, Workload string
	Old, New       *rank.Row // the config's results in each run; nil if that run lacks it
	Outcome        Badge     // a symbol, a word such as "regressed", and a colour
	Change         string    // such as "+4.2%"; empty if it is not known
	Bar            Bar       // the relative change and its confidence interval; set only if Change is not empty
	Sentence       string
}

var outcomeBadges = map[rank.Outcome]Badge{
	rank.Broken:       {Glyph: "✗", Tone: Bad},
	rank.Regressed:    {Glyph: "▾", Tone: Bad},
	rank.Inconclusive: {Glyph: "?", Tone: Warning}, // it may be worse by more than the margin
	rank.SingleTrial:  {Glyph: "·", Tone: Plain},   // one run has a single trial, too few to be sure of the change
	rank.Unchanged:    {Glyph: "=", Tone: Plain},
	rank.Improved:     {Glyph: "▴", Tone: Good},
	rank.Fixed:        {Glyph: "✓", Tone: Good},
	rank.Unmeasured:   {Glyph: "○", Tone: Faint},
}

// widestChange caps the bars' scale at ±50%, so that one large change does not squeeze all other bars into the middle.
const widestChange = 0.5

// scalePadding makes the bars' scale reach a little beyond the largest change.
const scalePadding = 1.25

// NewComparison compares two sets of results. It fails only if the filter o.Where is invalid.
func NewComparison(before, after *model.Results, o rank.Options) (*Comparison, error) {
	compared, err := rank.Compare(before, after, o)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Comparison: compared}
	halfRange := 2 * c.Margin // Margin is the largest relative change that counts as no change
	for i := range c.Changes {
		change := &c.Changes[i]
		c.Lines = append(c.Lines, changeLine(change))
		if change.Outcome == rank.Broken && awaitsTrial(change.New) {
			c.Unfinished = true
		}
		halfRange = max(halfRange, scalePadding*math.Abs(change.Delta.Value))
	}
	for _, row := range c.OnlyOld {
		c.Lines = append(c.Lines, newComparisonLine(row, nil, Badge{"-", "only old", Faint}, "only in "+c.Old))
	}
	for _, row := range c.OnlyNew {
		c.Lines = append(c.Lines, newComparisonLine(nil, row, Badge{"+", "only new", Faint}, "only in "+c.New))
	}
	halfRange = min(halfRange, widestChange)
	c.Bars = Scale{Min: -halfRange, Max: halfRange}
	return c, nil
}

// awaitsTrial reports whether a config has no trial only because its job has not got to it yet.
func awaitsTrial(row *rank.Row) bool { return row.Has(rank.FlagPending) && row.Config.Ended == nil }

func newComparisonLine(before, after *rank.Row, outcome Badge, sentence string) ComparisonLine {
	config := cmp.Or(after, before).Config
	return ComparisonLine{Name: config.Name, Workload: config.Workload, Old: before, New: after, Outcome: outcome, Sentence: sentence}
}

func changeLine(change *rank.Change) ComparisonLine {
	outcome := outcomeBadges[change.Outcome].With(string(change.Outcome))
	line := newComparisonLine(change.Old, change.New, outcome, change.Sentence())
	if delta := change.Delta.Value; change.Delta.Known {
		line.Change = Signed(delta)
		line.Bar = Bar{delta, delta, delta}
	}
	if change.Interval.Known {
		line.Bar.Low, line.Bar.High = change.Interval.Value.Low, change.Interval.Value.High
	}
	return line
}

// Config is the line's config, from the new run, or from the old run if the new one lacks it.
func (line ComparisonLine) Config() *model.Config { return cmp.Or(line.New, line.Old).Config }

// RowLabels returns what is needed to label the lines.
func (c *Comparison) RowLabels() RowLabels {
	configs := make([]*model.Config, len(c.Lines))
	for i, line := range c.Lines {
		configs[i] = line.Config()
	}
	names := RowLabelsForConfigs(configs)
	// If no config is on both sides, the sweeps may be unrelated. Columns of settings would then be half empty, so use names.
	if len(c.Changes) == 0 {
		names.Settings = Settings{}
	}
	return names
}

// ShowsAveraged reports whether some line shows a mean of the trials' percentiles, and so needs the footnote [AveragedNote].
func (c *Comparison) ShowsAveraged() bool {
	for _, line := range c.Lines {
		if line.Old != nil && IsAveragedPercentile(line.Old, c.By) || line.New != nil && IsAveragedPercentile(line.New, c.By) {
			return true
		}
	}
	return false
}
