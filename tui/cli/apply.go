package cli

import (
	"github.com/spf13/cobra"

	"sweeptui/results/report"
	"sweeptui/runner"
)

func applyCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "apply RUN FILE",
		Short: "Change a run to match an edited sweep",
		Long: "Change a run to match an edited sweep. Unchanged jobs are not disturbed, changed ones run anew, and a new load\n" +
			"point or a higher count of trials runs only what is missing. It returns without waiting.",
		Example:           "  sweeptui apply my-sweep sweep.yaml --dry-run\n  sweeptui apply my-sweep sweep.yaml",
		Args:              argCount(2, 2),
		ValidArgsFunction: completeRun(completeSweep),
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := openRunDir(args[0])
			if err != nil {
				return err
			}
			edit, err := runner.Preview(run, args[1])
			if err != nil {
				return err
			}
			sayNotes(edit.Notes)
			for _, part := range edit.Parts() {
				line("%s: %s", part.Heading.Text, report.NameList(part.Jobs))
			}
			if dryRun {
				return nil
			}
			return edit.Apply()
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would be kept, run anew and cancelled")
	return cmd
}
