package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/runner"
)

func cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "cancel RUN [JOB...]",
		Short:             "Stop jobs, and wait until they are gone",
		Long:              "Stop jobs, or the whole run. It returns when their processes and allocations are gone. Finished trials are kept.",
		Example:           "  sweeptui cancel my-sweep\n  sweeptui cancel my-sweep 'tp4_*'",
		Args:              needs(1, -1),
		ValidArgsFunction: completeRun(completeJobs),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, state, ids, err := openJobs(args)
			if err != nil {
				return err
			}
			unfinished := slices.DeleteFunc(slices.Clone(state.Jobs), func(t *model.JobTrack) bool {
				mayBeChosen := t.Pruned() && len(ids) > 0 && state.Choosing()
				return t.State().Final() && !mayBeChosen || len(ids) > 0 && !slices.Contains(ids, t.ID)
			})
			if len(unfinished) > 0 && run.ReadOnly() == "" {
				say("Cancelling %s: %s", model.Plural(len(unfinished), "job"), report.Names(report.JobNames(unfinished)))
			}
			if err := runner.Cancel(cmd.Context(), run, ids); err != nil {
				return err
			}
			if len(unfinished) == 0 && (len(ids) > 0 || !state.Choosing()) {
				say("There is nothing to cancel.")
			} else {
				say("Cancelled. `sweeptui retry %s` runs the trials that are missing.", handle(run))
			}
			return nil
		},
	}
}
