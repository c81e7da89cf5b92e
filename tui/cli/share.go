package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func shareCommand() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:   "share RUN",
		Short: "Let colleagues read a run's logs",
		Long: "Let whoever can read a run read its logs and its commands' output files too, now and in future.\n" +
			"They are private by default, since they may hold a secret that was not recognized. Results follow your umask.",
		Example:           "  sweeptui share my-sweep\n  sweeptui share my-sweep --undo",
		Args:              argCount(1, 1),
		ValidArgsFunction: completeRun(cobra.NoFileCompletions),
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := openRunDir(args[0])
			if err != nil {
				return err
			}
			if err := run.ShareLogs(!undo); err != nil {
				return fmt.Errorf("only the owner of %s can change who reads its logs: %w", run.Name(), err)
			}
			if undo {
				say("Only you can read the logs of %s.", run.Name())
			} else {
				say("Whoever can read %s can now read its logs.", run.Dir)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "make them private again")
	return cmd
}
