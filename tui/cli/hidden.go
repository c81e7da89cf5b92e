package cli

import (
	"time"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner"
	"sweeptui/runner/executor/local"
	"sweeptui/runner/executor/slurm"
	"sweeptui/runner/inferencex"
	"sweeptui/runner/job"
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
			return runner.Supervise(cmd.Context(), run, func(plan *model.Plan) runner.Executor { return executor(plan, run.Created) })
		},
	}
}

func executor(plan *model.Plan, created time.Time) runner.Executor {
	if plan.Executor == model.ExecutorSlurm {
		return slurm.New(plan.Slurm, created)
	}
	return local.New()
}

func jobCommand() *cobra.Command {
	return &cobra.Command{
		Use: "job", Hidden: true, DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			code, err := job.Main(args, inferencex.NewClient)
			if err != nil {
				code = job.ExitFault
			}
			return exitError{code, err}
		},
	}
}
