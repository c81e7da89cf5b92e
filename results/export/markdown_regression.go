package export

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
)

const (
	// maxTableRows keeps a table well within the 65,536 characters of a GitHub comment. Rows are sorted by severity, so the least severe
	// are cut.
	maxTableRows   = 150
	sparklineWidth = 30
)

// WriteComparison writes a comparison of two sets of results as markdown, for a pull request or a CI job's summary.
func WriteComparison(w io.Writer, c *report.Comparison, before, after *model.Results) error {
	out := markdown{Writer: bufio.NewWriter(w)}
	fmt.Fprintf(out, "## %s against %s\n", escape(c.New), escape(c.Old))
	out.conclusion(c.Simulated, c.Sentence())
	type line = report.ComparisonLine
	writeCappedTable(out, c.Lines, []markdownColumn[line]{
		{"Config", false, func(l line) string { return l.Name }},
		{"Old " + c.By.String(), true, func(l line) string { return report.Figure(l.Old, c.By) }},
		{"New", true, func(l line) string { return report.Figure(l.New, c.By) }},
		{"Outcome", false, func(l line) string { return l.Outcome.String() }},
		{"Change (95% interval)", false, func(l line) string { return l.Sentence }},
	})
	out.paragraph("**Old:** ", report.MeasuredOn(before))
	out.paragraph("**New:** ", report.MeasuredOn(after))
	out.problems(slices.Concat(before.Problems, after.Problems))
	if c.ShowsAveraged() { // some percentile is only a mean of the trials' own, and needs a footnote
		out.paragraph("", report.AveragedNote)
	}
	return out.Flush()
}

// WriteHistory writes, as markdown, how each config's figure moved over a series of runs and whether the newest run regressed. It is
// for a pull request or a CI job's summary.
func WriteHistory(w io.Writer, h *report.History) error {
	out := markdown{Writer: bufio.NewWriter(w)}
	fmt.Fprintf(out, "## History of %s\n", escape(h.By.String()))
	out.conclusion(h.Simulated, h.Sentence())
	out.paragraph("", h.Caption())
	type line = report.HistoryLine
	writeCappedTable(out, h.Lines, []markdownColumn[line]{
		{"Config", false, func(l line) string { return l.Config.Name }},
		{"History", false, func(l line) string { return h.Sparkline(l, sparklineWidth) }},
		{"Baseline", true, h.Baseline},
		{"Newest", true, h.Newest},
		{"Level", true, line.AgainstBaselineText},                              // how far the newest figure, with noise smoothed out, is from the baseline
		{"Standing", false, func(l line) string { return l.Badge().String() }}, // the conclusion, such as "regressed", with its symbol
		{"Notes", false, h.Why},
	})
	if events := h.Events(); len(events) > 0 {
		fmt.Fprint(out, "\n### Changes\n\n")
		for _, event := range events {
			fmt.Fprintf(out, "- %s\n", escape(event))
		}
	}
	newest := h.Runs[len(h.Runs)-1]
	out.paragraph("**Newest run:** ", report.MeasuredOn(newest.Results))
	out.problems(newest.Problems)
	out.paragraph("", h.Note())
	if h.ShowsAveraged() {
		out.paragraph("", report.AveragedNote)
	}
	return out.Flush()
}

// conclusion writes the overall result in bold, after a warning if the figures are simulated.
func (out markdown) conclusion(simulated bool, sentence string) {
	if simulated {
		out.paragraph("> **Note:** ", report.SimulatedNote)
	}
	fmt.Fprintf(out, "\n**%s**\n", escape(sentence))
}

func (out markdown) problems(problems []string) {
	out.paragraph("> **Not everything could be read:** ", report.SomeOf(problems, 1))
}

// writeCappedTable writes the first maxTableRows rows, and says how many more there are.
func writeCappedTable[T any](out markdown, rows []T, columns []markdownColumn[T]) {
	writeTable(out, rows[:min(len(rows), maxTableRows)], columns)
	if len(rows) > maxTableRows {
		out.paragraph("", "And "+display.Plural(len(rows)-maxTableRows, "more config")+", which --json lists.")
	}
}
