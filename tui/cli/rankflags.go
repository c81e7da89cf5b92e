package cli

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/results"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/runner"
)

// rankOptions are the command-line flags of every command that ranks.
type rankOptions struct {
	rank.Options
	adjustments results.Adjustments // --price and --same-model: what the results' files do not state
	top         int                 // only for the commands that call addTopFlag
	byChosen    bool                // By has been set, by --by or from the first results that were loaded
}

func (o *rankOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().Func("by", "the `metric`, such as ttft.p90 or output_tps (default: the sweep's)", func(name string) (err error) {
		o.By, err = model.ParseMetric(name)
		o.byChosen = true
		return err
	})
	cmd.Flags().StringVar(&o.Where, "where", "", "keep the configs for which this `expression` over params and metrics is true")
	cmd.Flags().Func("slo", "a `limit` such as 'tpot.mean <= 50ms', in place of the sweep's; may be repeated", func(text string) error {
		limit, err := model.ParseLimit(text)
		o.SLO = append(o.SLO, limit)
		return err
	})
	cmd.Flags().BoolVar(&o.All, "all", false, "rank excluded configs too, where they have the figure")
	addAdjustmentFlags(cmd, &o.adjustments)
	completeFlag(cmd, "by", model.MetricNames...)
	completeFlag(cmd, "slo", model.MetricNames...)
}

func addAdjustmentFlags(cmd *cobra.Command, a *results.Adjustments) {
	cmd.Flags().StringVar(&a.Price, "price", "", "the price of a GPU-hour: a `number`, or an expression over params (default: the sweep's)")
	cmd.Flags().BoolVar(&a.SameModel, "same-model", false, "rank different model names together, as checkpoints of one model")
}

func (o *rankOptions) addTopFlag(cmd *cobra.Command) {
	cmd.Flags().Func("top", "show only this `number` of the best configs of each table", func(text string) error {
		return model.Whole(&o.top, model.ValueOf(text), 1, math.MaxInt32)
	})
}

// load reads results and warns of the files that it could not read. If no metric to rank by has been chosen yet, it takes
// the one that the results name.
func (o *rankOptions) load(paths []string) (*model.Results, error) {
	postponeFirstGC()
	counter := newFileCounter() // shows how many files have been read
	found, err := runner.LoadResults(context.Background(), paths, counter.update)
	counter.erase()
	if err != nil {
		return nil, err
	}
	for _, problem := range found.Problems {
		say("warning: %s", problem)
	}
	if !o.byChosen {
		o.By = found.Rank
		o.byChosen = true
	}
	found, err = o.adjustments.Apply(found)
	if err != nil {
		return nil, err
	}
	hasCost := func(c model.Config) bool {
		_, output := c.Pooled.Get(model.CostPerMOutput)
		_, total := c.Pooled.Get(model.CostPerMTotal)
		return output || total
	}
	if o.adjustments.Price != "" && !slices.ContainsFunc(found.Configs, hasCost) {
		say("warning: --price gives no cost, as no config has a price, a throughput and a count of GPUs")
	}
	return found, o.checkCosts(found)
}

// checkCosts returns an error if --by or --slo names a cost, and no config has a price.
func (o *rankOptions) checkCosts(found *model.Results) error {
	if slices.ContainsFunc(found.Configs, func(c model.Config) bool { return c.Price > 0 }) {
		return nil
	}
	used := []model.Metric{o.By}
	for _, limit := range o.SLO {
		used = append(used, limit.Metric)
	}
	for _, m := range used {
		if m.IsCost() {
			return fmt.Errorf("%s needs the price of a GPU-hour; give it with --price, or as price in the sweep", m)
		}
	}
	return nil
}

// ranking reads results and ranks them.
func (o *rankOptions) ranking(paths []string) (*report.Ranking, error) {
	found, err := o.load(paths)
	if err != nil {
		return nil, err
	}
	return report.NewRanking(found, o.Options)
}
