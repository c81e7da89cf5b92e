package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/results/export"
	"sweeptui/results/report"
)

type exportOptions struct {
	rankOptions    // the flags that it shares with `sweeptui rank`
	format, output string
	frontier       report.FrontierOptions // for charts of the Pareto frontier: the configs that no other beats on both axes
}

func exportCommand() *cobra.Command {
	var o exportOptions
	help := "Write results for other people and programs. The formats are:"
	for _, f := range export.Formats {
		help += "\n  " + f.Name + ": " + f.Help
	}
	cmd := &cobra.Command{
		Use:   "export PATH... --format FORMAT",
		Short: "Write results for other people and programs",
		Long:  help,
		Example: "  sweeptui export my-sweep --format markdown --top 5 --price 2.5\n" +
			"  sweeptui export results/ --format html -o report.html\n" +
			"  sweeptui export results/ --format svg --x ttft.p90 --y output_tps --series tp -o frontier.svg",
		Args:              argCount(1, -1),
		ValidArgsFunction: completePaths,
		RunE:              func(_ *cobra.Command, paths []string) error { return o.export(paths) },
	}
	o.addFlags(cmd)
	o.addTopFlag(cmd)
	cmd.Flags().StringVar(&o.format, "format", "", "one of "+strings.Join(export.Names(), ", "))
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "the `file` to write (default: stdout)")
	addAxisFlag(cmd, "x", "the `metric` on a frontier's x axis (default: user_tps)", &o.frontier.X)
	addAxisFlag(cmd, "y", "the `metric` on a frontier's y axis (default: the throughput, per GPU if that is known)", &o.frontier.Y)
	cmd.Flags().Func("series", "draw a frontier for each value of this `setting`; '"+report.BySource+"' gives one for each run or file, '' one for all", func(name string) error {
		o.frontier.SeriesBy = model.Known(name)
		return nil
	})
	cobra.CheckErr(cmd.MarkFlagRequired("format"))
	completeFlag(cmd, "format", export.Names()...)
	return cmd
}

// addAxisFlag adds a flag that names the metric on one axis of a chart.
func addAxisFlag(cmd *cobra.Command, flag, usage string, axis *model.Optional[model.Metric]) {
	cmd.Flags().Func(flag, usage, func(name string) error {
		m, err := model.ParseMetric(name)
		*axis = model.Known(m)
		return err
	})
	completeFlag(cmd, flag, model.MetricNames...)
}

func (o *exportOptions) export(paths []string) error {
	format, err := export.Lookup(o.format)
	if err != nil {
		return err
	}
	found, err := o.load(paths)
	if err != nil {
		return err
	}
	runGCAfterReading(found)
	options := export.Options{Options: o.Options, Top: o.top, Frontier: o.frontier}
	if o.output == "" || o.output == "-" {
		return format.Write(os.Stdout, found, options)
	}
	return format.Save(o.output, found, options)
}
