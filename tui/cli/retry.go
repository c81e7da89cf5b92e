package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"sweeptui/model"
)

type retryOptions struct {
	trials int  // the count of trials to reach; 0 leaves it as it is
	unsure bool // remeasure the best config, and the configs that noise keeps from being told apart from it
}

func retryCommand() *cobra.Command {
	var o retryOptions
	cmd := &cobra.Command{
		Use:               "retry RUN [JOB...]",
		Short:             "Run the missing trials of failed and cancelled jobs",
		Long:              "Run the missing trials of failed, cancelled and skipped jobs, and pruned rows that are named.\nIt returns without waiting. On an Actions run that has ended, it re-runs one job, or all that failed.",
		Example:           "  sweeptui retry my-sweep\n  sweeptui retry my-sweep tp1_mns32 tp4_mns32 --trials 6\n  sweeptui retry my-sweep --unsure",
		Args:              argCount(1, -1),
		ValidArgsFunction: completeRun(completeJobs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.unsure && len(args) > 1 {
				return usageError(cmd, errors.New("--unsure chooses the jobs itself"))
			}
			run, err := findTarget(args[0])
			if err != nil {
				return err
			}
			return run.Retry(cmd.Context(), args[1:], o)
		},
	}
	cmd.Flags().Func("trials", "raise the count of trials to this `number`, also for jobs that succeeded", func(text string) error {
		return model.Whole(&o.trials, model.Value(text), 1, model.MaxTrials)
	})
	cmd.Flags().BoolVar(&o.unsure, "unsure", false, "measure the best config and those that may be as good again, on fresh server starts")
	return cmd
}
