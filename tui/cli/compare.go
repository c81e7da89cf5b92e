package cli

import (
	"github.com/spf13/cobra"

	"sweeptui/results/export"
	"sweeptui/results/report"
)

// compareOptions has only the flags that all commands which look for regressions share (gateOptions).
type compareOptions struct{ gateOptions }

func compareCommand() *cobra.Command {
	var o compareOptions
	cmd := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Compare two runs or sets of results",
		Long: "Compare two runs or sets of results, config by config. A regression is a change for the worse whose\n" +
			"whole 95% interval lies past the margin, or a config that ranked and now does not.",
		Example:           "  sweeptui compare last-week/ today/\n  sweeptui compare baseline.json my-sweep --by tpot.mean --fail-on-regression",
		Args:              argCount(2, 2),
		ValidArgsFunction: completePaths,
		RunE:              func(_ *cobra.Command, args []string) error { return o.compare(args[0], args[1]) },
	}
	o.addFlags(cmd)
	return cmd
}

func (o *compareOptions) compare(oldPath, newPath string) error {
	// NEW is read first, because without --by the first results that are loaded choose the metric.
	after, err := o.load([]string{newPath})
	if err != nil {
		return err
	}
	runGCAfterReading(after)
	before, err := o.load([]string{oldPath})
	if err != nil {
		return err
	}
	comparison, err := report.NewComparison(before, after, o.Options)
	if err != nil {
		return err
	}
	switch {
	case o.wantsJSON():
		err = printJSON(comparison.JSON())
	case o.format == formatMarkdown:
		err = export.WriteComparison(&stdout, comparison, before, after)
	default:
		printComparison(comparison)
	}
	if err != nil {
		return err
	}
	return o.failIfRegressed(comparison, "no config is on both sides with this metric")
}

func printComparison(c *report.Comparison) {
	if c.Simulated {
		printParagraph(report.SimulatedNote)
	}
	out := newTable(nameColumn("CONFIG"), rightColumn("OLD "+metricColumn(c.By).title), rightColumn("NEW"),
		leftColumn("OUTCOME"), noteColumn("CHANGE (95% INTERVAL)"))
	for _, l := range c.Lines {
		out.addNamed(l.Config().Params, l.Name, orDash(report.Figure(l.Old, c.By)), orDash(report.Figure(l.New, c.By)), l.Outcome.Text, l.Sentence)
	}
	short := out.fitNames(c.RowLabels)
	out.print()
	printParagraph(c.Sentence())
	printParagraph(short.legend)
	if c.ShowsAveraged() { // some percentile is a mean of the trials' percentiles, which needs a footnote
		printParagraph(report.AveragedNote)
	}
}
