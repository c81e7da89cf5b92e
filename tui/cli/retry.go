package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/runner"
)

func retryCommand() *cobra.Command {
	var trials int
	var unsure bool
	cmd := &cobra.Command{
		Use:               "retry RUN [JOB...]",
		Short:             "Run the missing trials of failed and cancelled jobs",
		Long:              "Run the missing trials of failed, cancelled and skipped jobs, and pruned rows that are named.\nIt returns without waiting for them.",
		Example:           "  sweeptui retry my-sweep\n  sweeptui retry my-sweep tp1_mns32 tp4_mns32 --trials 6\n  sweeptui retry my-sweep --unsure",
		Args:              needs(1, -1),
		ValidArgsFunction: completeRun(completeJobs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if unsure && len(args) > 1 {
				return usageError(cmd, errors.New("--unsure chooses the jobs itself"))
			}
			run, state, ids, err := openJobs(args)
			if err != nil {
				return err
			}
			var jobs []*model.JobTrack
			if unsure {
				ranking, _ := rank.Rank(state.Results(run.Name()), rank.Options{By: state.Plan.Rank}) // only a filter can fail
				jobs, err = runner.AddTrials(run, trials, ranking.Unsure())
			} else {
				jobs, err = runner.Retry(run, ids, trials)
			}
			switch {
			case err != nil:
				return err
			case len(jobs) == 0 && len(ids) == 0 && !unsure && state.TuningStatus().Stop.Interrupted():
				say("Tuning goes on. Watch with: sweeptui open %s", handle(run))
			case len(jobs) == 0:
				say("There is nothing to retry.")
			case unsure:
				say("Starting the servers of %s again: %s", model.Plural(len(jobs), "job"), report.Names(report.JobNames(jobs)))
				say("Watch with: sweeptui open %s", handle(run))
			default:
				say("Running the missing trials of %s: %s", model.Plural(len(jobs), "job"), report.Names(report.JobNames(jobs)))
				say("Watch with: sweeptui open %s", handle(run))
			}
			return nil
		},
	}
	cmd.Flags().Func("trials", "raise the count of trials to this `number`, also for jobs that succeeded", func(text string) error {
		return model.Whole(&trials, model.Value(text), 1, model.MaxTrials)
	})
	cmd.Flags().BoolVar(&unsure, "unsure", false, "measure the configs whose verdict is open, and their leader, on a fresh server start")
	return cmd
}
