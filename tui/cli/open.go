package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sweeptui/results/store"
	"sweeptui/tui"
)

func openCommand() *cobra.Command {
	var o rankOptions // open has flags only for o.adjustments: --price and --same-model
	cmd := &cobra.Command{
		Use:   "open PATH...",
		Short: "Attach to a live run, or browse results",
		Long: "Attach to a live run, or browse results. A PATH is a run, a result file, a folder of them, a zip,\n" +
			"or the URL of a GitHub Actions run. Without a terminal it prints the ranking.",
		Example:           "  sweeptui open my-sweep\n  sweeptui open results/ last-week.zip",
		Args:              argCount(1, -1), // one or more
		ValidArgsFunction: completePaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if onTerminal() {
				return showTUI(cmd.Context(), tui.Options{Paths: paths, Adjustments: o.adjustments})
			}
			for _, path := range paths {
				if run, err := store.Open(path); err == nil {
					ensureSupervisor(run)
				}
			}
			const asJSON = false
			return o.print(paths, asJSON)
		},
	}
	addAdjustmentFlags(cmd, &o.adjustments)
	return cmd
}

// sayStillRunning tells the user how to return to a run, or stop it. A target is a run in a directory or in GitHub Actions,
// and its Handle is the shortest argument that names it.
func sayStillRunning(run target) {
	say("The run goes on. Get back with: sweeptui open %s", run.Handle())
	say("Stop it with: sweeptui cancel %s", run.Handle())
}

// showTUI opens the TUI. If the user quits while a run is live, it says how to get back to that run.
func showTUI(ctx context.Context, options tui.Options) error {
	result, err := tui.Show(ctx, options)
	if err != nil || result.LiveRun == "" {
		return err
	}
	run, err := findTarget(result.LiveRun)
	if err != nil {
		return err
	}
	sayStillRunning(run)
	return nil
}
