package cli

import "github.com/spf13/cobra"

func cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel RUN [JOB...]",
		Short: "Stop jobs, and wait until they are gone",
		Long: "Stop jobs, or the whole run. It returns when their processes and allocations are gone. Finished trials are kept.\n" +
			"An Actions run is cancelled whole, and the command returns when GitHub has accepted that.",
		Example:           "  sweeptui cancel my-sweep\n  sweeptui cancel my-sweep 'tp4_*'",
		Args:              argCount(1, -1),
		ValidArgsFunction: completeRun(completeJobs),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := findTarget(args[0])
			if err != nil {
				return err
			}
			return run.Cancel(cmd.Context(), args[1:])
		},
	}
}
