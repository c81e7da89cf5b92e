package cli

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/results/export"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui"
	"sweeptui/tui/source"
	"sweeptui/tui/source/files"
)

type historyOptions struct {
	gateOptions      // the flags shared by the commands that look for regressions
	baselineRuns int // how many runs before the newest the baseline is taken from
}

func historyCommand() *cobra.Command {
	var o historyOptions
	cmd := &cobra.Command{
		Use:   "history PATH...",
		Short: "Follow configs over many runs, and find steps and drifts",
		Long: "Follow each config over many runs, date its steps and slow drifts, and say what else changed there.\n" +
			"Each PATH is one point in time, and a sweep's name stands for all its runs. A regression is a newest level\n" +
			"that is worse than the baseline by more than the margin, or a config that has broken or gone missing.\n" +
			"On a terminal it opens a screen, unless --format, --json or --fail-on-regression is given.",
		Example:           "  sweeptui history my-sweep\n  sweeptui history nightly/*.json --by tpot.mean --format markdown --fail-on-regression",
		Args:              argCount(1, -1),
		ValidArgsFunction: completePaths,
		RunE:              func(cmd *cobra.Command, paths []string) error { return o.history(cmd.Context(), paths) },
	}
	o.addFlags(cmd)
	usage := fmt.Sprintf("take the baseline from this `number` of runs before the newest (default %d)", rank.DefaultBaselineRuns)
	cmd.Flags().Func("baseline-runs", usage, func(text string) error {
		return model.Whole(&o.baselineRuns, model.ValueOf(text), 1, math.MaxInt32)
	})
	return cmd
}

// read returns the history of the paths, and the warnings from reading them.
func (o *historyOptions) read(ctx context.Context, paths []string) (h *report.History, warnings []string, err error) {
	restore := runGCLessOften()
	defer restore()
	counter := newFileCounter()
	timeline, err := files.Timeline(ctx, paths, o.adjustments, counter.update)
	counter.erase()
	if err != nil {
		return nil, nil, err
	}
	if !o.byChosen {
		o.By = timeline.Newest().Rank // the metric that the newest run ranks by
	}
	if err := o.checkCosts(timeline.Newest()); err != nil {
		return nil, nil, err
	}
	h, err = report.NewHistory(timeline.Runs, rank.HistoryOptions{Options: o.Options, BaselineRuns: o.baselineRuns})
	return h, timeline.Warnings, err
}

func (o *historyOptions) history(ctx context.Context, paths []string) error {
	h, warnings, err := o.read(ctx, paths)
	if err != nil {
		return err
	}
	if onTerminal() && o.format == "" && !o.asJSON && !o.failOnRegression {
		return showTUI(ctx, tui.Options{History: &source.History{History: h, Warnings: warnings}})
	}
	for _, warning := range warnings {
		say("warning: %s", warning)
	}
	switch {
	case o.wantsJSON():
		err = printJSON(h.JSON())
	case o.format == formatMarkdown:
		err = export.WriteHistory(&stdout, h)
	default:
		printHistory(h)
	}
	if err != nil {
		return err
	}
	return o.failIfRegressed(h, "no config of the newest run has this metric in a run before it")
}

func printHistory(h *report.History) {
	if h.Simulated {
		printParagraph(report.SimulatedNote)
	}
	printParagraph(h.Caption())
	line("")
	const narrowest, widest = 10, 60 // of the sparklines, which take the spare room
	room := outputWidth() - historyTable(h, narrowest).widthWithoutOptional()
	table := historyTable(h, min(narrowest+max(room, 0), widest))
	short := table.fitNames(h.RowLabels)
	table.print()
	var events []string
	for _, event := range h.Events() {
		events = append(events, short.ShortenText(event))
	}
	printSentences(events)
	closing := []string{h.Sentence(), h.Note(), short.legend}
	if h.ShowsAveraged() { // some percentile is only a mean of the trials' own
		closing = append(closing, report.AveragedNote)
	}
	printSentences(closing)
}

// historyTable has a line for each config. A level is a figure with the noise between runs smoothed out. The baseline is the
// best level of the earlier runs, and LEVEL says how far the newest level is from it. STANDING is the conclusion, such as
// regressed.
func historyTable(h *report.History, sparklineWidth int) *table {
	out := newTable(nameColumn("CONFIG"), leftColumn(metricColumn(h.By).title), column{title: "BASELINE", right: true, droppedLast: true},
		rightColumn("NEWEST"), rightColumn("LEVEL"), leftColumn("STANDING"), noteColumn(""))
	for _, l := range h.Lines {
		out.addNamed(l.Config.Params, l.Config.Name, h.Sparkline(l, sparklineWidth), orDash(h.Baseline(l)), orDash(h.Newest(l)),
			l.AgainstBaselineText(), string(l.Standing), h.Why(l))
	}
	return out
}
