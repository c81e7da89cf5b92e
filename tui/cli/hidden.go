package cli

import (
	"os"

	"github.com/spf13/cobra"

	"sweeptui/results/store"
	"sweeptui/runner/executor"
	"sweeptui/runner/inferencex"
	"sweeptui/runner/job"
	"sweeptui/runner/readings"
	"sweeptui/runner/supervisor"
)

// The commands here are the ones that sweeptui starts itself.

func superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use: "supervise RUN", Hidden: true, Args: argCount(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := store.Open(args[0])
			if err != nil {
				return err
			}
			return supervisor.Run(cmd.Context(), run)
		},
	}
}

// readGPUsCommand samples the GPUs of the node that it runs on, and prints the readings for the job that started it.
func readGPUsCommand() *cobra.Command {
	return &cobra.Command{
		Use: readings.AgentCommand, Hidden: true, Args: argCount(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return readings.Agent(cmd.Context(), args[0], os.Stdout)
		},
	}
}

// jobCommand runs one attempt. It is what an executor launches.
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
