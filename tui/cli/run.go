package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/sweep"
	"sweeptui/results/store"
	"sweeptui/runner"
	"sweeptui/runner/executor/registry"
	"sweeptui/tui"
)

// runOptions are the command-line flags of every command that starts a run.
type runOptions struct {
	dir, executor string
	detach, noTUI bool
	cancelOnExit  bool
}

func (o *runOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.dir, "dir", "", "the run's `directory` (default: a new one under ./runs)")
	cmd.Flags().BoolVar(&o.detach, "detach", false, "print the run's directory and return at once")
	cmd.Flags().BoolVar(&o.noTUI, "no-tui", false, "print progress lines, then the ranking")
	cmd.Flags().BoolVar(&o.cancelOnExit, "cancel-on-exit", false, "like --no-tui, and cancel the run on INT, TERM or HUP; for CI")
	cmd.MarkFlagsMutuallyExclusive("detach", "no-tui")
	cmd.MarkFlagsMutuallyExclusive("detach", "cancel-on-exit")
	cobra.CheckErr(cmd.MarkFlagDirname("dir"))
}

func addExecutorFlag(cmd *cobra.Command, to *string) {
	cmd.Flags().Func("executor", "`"+strings.Join(registry.Names(), " or ")+"`, in place of the file's choice", func(text string) error {
		return model.OneOf(to, model.ValueOf(text), registry.Names()...)
	})
	completeFlag(cmd, "executor", registry.Names()...)
}

func runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a sweep and watch it",
		Long: "Run a sweep and watch it. The run goes on if you leave or the terminal closes,\n" +
			"unless you give --cancel-on-exit.\n\n" +
			"Without a terminal, or with --no-tui, the exit code is 0 if all went well, 1 if a job failed or was\n" +
			"cancelled, 2 for bad input, and 3 if in some workload no config met its limits.",
		Example:           "  sweeptui run sweep.yaml\n  sweeptui run sweep.yaml --executor slurm --detach",
		Args:              argCount(1, 1),
		ValidArgsFunction: completeSweep,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.runFile(cmd.Context(), args[0]) },
	}
	o.addFlags(cmd)
	addExecutorFlag(cmd, &o.executor)
	return cmd
}

func (o *runOptions) runFile(ctx context.Context, file string) error {
	s, err := runner.Prepare(file, o.executor)
	if err != nil {
		return err
	}
	return o.start(ctx, s)
}

// start makes a run, and follows it in the way that the flags ask.
func (o *runOptions) start(ctx context.Context, s *sweep.Sweep) error {
	sayNotes(s.Notes)
	if ctx.Err() != nil { // interrupted while the sweep was being read
		return ctx.Err()
	}
	run, err := runner.Start(s, o.dir)
	if err != nil {
		return err
	}
	work := display.Plural(len(s.Plan.Jobs), "job")
	if s.Plan.Tune != nil {
		work = "tuning " + work
	}
	return o.watch(ctx, run, work)
}

// watch detaches from a new run, prints its progress or opens the TUI, as the flags say. work says what was started, such as "8 jobs".
func (o *runOptions) watch(ctx context.Context, run *store.Run, work string) error {
	switch {
	case o.detach:
		say("Started %s. Watch it with: sweeptui open %s", work, shortestRunArg(run))
		fmt.Fprintln(&stdout, run.Dir)
		return nil
	case o.cancelOnExit:
		say("Started %s in %s", work, run.Dir)
		return waitOrCancelOnSignal(ctx, run)
	case o.noTUI || !onTerminal():
		say("Started %s in %s", work, run.Dir)
		return waitAndReport(ctx, newDirTarget(run))
	}
	return showTUI(ctx, tui.Options{Paths: []string{run.Dir}})
}

func sayNotes(notes []string) {
	for _, note := range notes {
		say("note: %s", note)
	}
}
