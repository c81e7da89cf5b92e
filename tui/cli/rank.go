package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
)

func rankCommand() *cobra.Command {
	var o rankOptions
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "rank PATH...",
		Short: "Rank the configs of runs and result files",
		Long:  "Rank configs by their pooled trials. A PATH is a run, a result file, a folder of them, or a zip.\n\n" + metricsHelp(),
		Example: "  sweeptui rank my-sweep --by ttft.p90\n" +
			"  sweeptui rank results/ --where 'tp >= 2' --slo 'tpot.mean <= 50ms' --by output_tps",
		Args:              argCount(1, -1),
		ValidArgsFunction: completePaths,
		RunE:              func(_ *cobra.Command, paths []string) error { return o.print(paths, asJSON) },
	}
	o.addFlags(cmd)
	o.addTopFlag(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func metricsHelp() string {
	var latencies, others []string
	for _, m := range model.AllMetrics {
		latency, stat, isLatency := m.Latency()
		if !isLatency {
			others = append(others, m.String())
		} else if stat == model.Mean {
			latencies = append(latencies, latency.String())
		}
	}
	text := "Metrics: " + strings.Join(latencies, ", ") + ", each with .mean, .p50, .p90, .p95 or .p99; " + strings.Join(others, ", ") + "."
	return strings.Join(report.Wrap(text, 100), "\n")
}

func (o *rankOptions) print(paths []string, asJSON bool) error {
	o.Goodput = asJSON // goodput is computed only on request, and JSON has every metric
	ranking, err := o.ranking(paths)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(ranking.JSON(o.top))
	}
	printRanking(ranking, o.top)
	return nil
}

// printRanking prints each table with its notes. With top above 0, a table shows only that many rows.
func printRanking(r *report.Ranking, top int) {
	if r.Simulated() {
		printParagraph(report.SimulatedNote)
	}
	if len(r.Tables) == 0 {
		say("There is no config to rank.")
	}
	// A percentile that is only the mean of the trials' percentiles needs a footnote.
	showsAveraged := false
	for i, t := range r.Tables {
		if i > 0 {
			line("")
		}
		printParagraph(t.Title())
		table := rankingTable(t, t.Top(top))
		short := table.fitNames(t.RowLabels)
		table.print()
		printParagraph(t.Beyond(top))                            // how many rows --top left out
		printRankingBreakdowns(t, t.Top(top))                    // figures by class, by turn and by context length
		for _, diagnosis := range report.Diagnoses(t.Top(top)) { // the configs' bottlenecks
			printParagraph(short.ShortenText(diagnosis))
		}
		if len(t.Ranked()) > 1 {
			printParagraph(headline(t, short))
		}
		printParagraph(short.legend)
		showsAveraged = showsAveraged || t.ShowsAveraged(t.Metrics)
	}
	for _, search := range r.Searches {
		printParagraph(report.SearchSentence(search))
	}
	printParagraph(r.CoverageNote()) // warns if tuning left rows of the matrix untried
	if showsAveraged {
		printParagraph(report.AveragedNote)
	}
}

// headline says how the best config stands against the rest. That config's name stays whole, to be copied.
func headline(t *report.Table, short shortening) string {
	best := t.Best()
	return best.Config.Name + ": " + short.ShortenText(best.Sentence())
}

func rankingTable(t *report.Table, rows []*rank.Row) *table {
	columns := []column{rightColumn("#"), nameColumn("CONFIG")}
	// "95%" is the confidence interval. In a narrow table, optional columns are left out first, and droppedLast ones after them.
	columns = append(columns, metricColumn(t.By), column{title: "95%", right: true, droppedLast: true})
	for i, m := range t.Metrics {
		c := metricColumn(m)
		c.optional = i >= t.LimitedMetrics // the metrics with a limit come first, and are always shown
		columns = append(columns, c)
	}
	out := newTable(append(columns, column{title: "TRIALS", right: true, droppedLast: true}, leftColumn("VERDICT"), noteColumn(""))...)
	for _, row := range rows {
		figures := []string{orDash(report.Figure(row, t.By)), report.PlusMinus(row)}
		for _, m := range t.Metrics {
			figures = append(figures, report.Figure(row, m))
		}
		verdict := []string{report.TrialCount(row), string(row.Verdict), row.Reasons()}
		out.addNamed(row.Config.Params, slices.Concat([]string{orDash(report.RankText(row)), row.Config.Name}, figures, verdict)...)
	}
	return out
}

// metricColumn is titled with the metric's name, or with a shorter title on a narrow terminal.
func metricColumn(m model.Metric) column {
	const narrow = 100
	if outputWidth() < narrow {
		return rightColumn(strings.ToUpper(report.MetricTitle(m)))
	}
	return rightColumn(strings.ToUpper(m.String()))
}
