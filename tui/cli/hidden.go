package cli

import (
	"github.com/spf13/cobra"

	"sweeptui/results/store"
	"sweeptui/runner/executor"
	"sweeptui/runner/inferencex"
	"sweeptui/runner/job"
	"sweeptui/runner/supervisor"
)

// The commands here are the ones that sweeptui starts itself.

func superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use: "supervise RUN", Hidden: true, Args: needs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := store.Open(args[0])
			if err != nil {
				return err
			}
			return supervisor.Run(cmd.Context(), run)
		},
	}
}

func jobCommand() *cobra.Command {
	return &cobra.Command{
		Use: "job", Hidden: true, DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			code, err := job.Main(args, inferencex.NewClient)
			if err != nil {
				code = executor.ExitFault
			}
			return exitError{code, err}
		},
	}
}
