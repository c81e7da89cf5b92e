package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/model/display"
	"sweeptui/model/inferencex"
	launchers "sweeptui/runner/inferencex"
)

// These commands run the CI matrix of InferenceX, a public LLM benchmark ("upstream"), without GitHub Actions. Its generator
// expands config files into the matrix, and a launcher is its script that runs one job on one cluster.

const generatorHelp = `ARGS are those of InferenceX's own generator. A flag may be cut to any unique prefix.
  full-sweep          [--model-prefix P...] [--precision P...] [--framework F...] [--runner-type L...]
                      [--seq-lens 1k1k|8k1k...] [--single-node] [--multi-node] [--step-size N]
                      [--min-conc N] [--max-conc N] [--max-tp N] [--max-ep N]
  test-config         --config-keys KEY... [--conc N...]
  runner-model-sweep  --runner-type L [--model-prefix P...] [--precision P...] [--framework F...]
                      [--conc N] [--single-node] [--multi-node]
Each takes --config-files F... [--runner-config F] [--runner-node-filter S] [--no-evals | --evals-only].
Configs that have scenarios add --all-evals, --scenario-type T... and test-config's --seq-lens,
and have no runner-model-sweep.
A checkout that has inferencex-e2e/infx runs its own generator, with $INFERENCEX_LAUNCH_PYTHON or python3,
and takes that generator's flags.`

func inferencexCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inferencex",
		Short: "Print or run InferenceX's CI matrix, from the root of its checkout",
		Args:  argCount(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(matrixCommand(), inferencexRunCommand())
	cmd.AddCommand(inferencexSteps()...)
	return cmd
}

func matrixCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "matrix ARGS...",
		Short:              "Print the matrix as JSON",
		Long:               "Print the matrix as JSON. As upstream, it exits 2 for bad arguments and 1 for bad files.\n\n" + generatorHelp,
		Example:            "  sweeptui inferencex matrix full-sweep --config-files configs/amd-master.yaml --model-prefix dsr1",
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			printed, notes, err := launchers.PrintMatrix(cmd.Context(), args)
			_, misuse := errors.AsType[inferencex.UsageError](err)
			switch {
			case errors.Is(err, inferencex.ErrHelp):
				return cmd.Help()
			case misuse:
				return err
			case err != nil:
				return exitError{exitFailed, err}
			}
			sayNotes(notes)
			_, err = os.Stdout.Write(printed)
			return err
		},
	}
}

func inferencexRunCommand() *cobra.Command {
	var o runOptions
	var launchOptions launchers.Options
	var dryRun, verbose bool
	cmd := &cobra.Command{
		Use:   "run [flags] {ARGS... | --matrix FILE}",
		Short: "Run the matrix through the checkout's own launchers",
		Long:  "Run the matrix through the checkout's own launchers, each job in a copy of the checkout.\n\n" + generatorHelp,
		Example: "  sweeptui inferencex run --dry-run test-config --config-files configs/amd-master.yaml --config-keys 'dsr1-*'\n" +
			"  sweeptui inferencex run --launcher h200-dgxc-slurm full-sweep --config-files configs/nvidia-master.yaml --runner-type h200\n" +
			"  sweeptui inferencex run --matrix matrix.json",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			// Flag parsing stops at the generator's subcommand, so a flag of ours after it would go to the generator.
			for _, arg := range args {
				if name, _, _ := strings.Cut(arg, "="); name != "--help" && strings.HasPrefix(name, "--") && cmd.Flags().Lookup(name[2:]) != nil {
					return usageError(cmd, fmt.Errorf("%s is a flag of sweeptui's, so it goes before %s", name, args[0]))
				}
			}
			if launchOptions.Matrix != "" && len(args) > 0 {
				return usageError(cmd, fmt.Errorf("--matrix takes the place of the generator's arguments, so leave out %s", args[0]))
			}
			if verbose && !dryRun {
				return usageError(cmd, errors.New("--verbose goes with --dry-run"))
			}
			s, err := launchers.Prepare(cmd.Context(), args, launchOptions)
			if errors.Is(err, inferencex.ErrHelp) {
				return cmd.Help()
			} else if err != nil {
				return err
			}
			sayNotes(s.Matrix.Warnings)
			if dryRun {
				printDryRun(s, verbose)
				return nil
			}
			run, err := s.Start(cmd.Context(), o.dir)
			if err != nil {
				return err
			}
			return o.watch(cmd.Context(), run, display.Plural(len(s.Jobs), "job"))
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	o.addFlags(cmd)
	flags.BoolVar(&dryRun, "dry-run", false, "print the jobs, their launchers and their GPU-hours, and start nothing")
	flags.BoolVar(&verbose, "verbose", false, "with --dry-run, print each job's command and variables")
	flags.StringVar(&launchOptions.Matrix, "matrix", "", "run the JSON `file` that upstream's generator printed; - is the standard input")
	flags.StringArrayVar(&launchOptions.Launchers, "launcher", nil, "use runners/launch_NAME.sh where a label has several or none (`[LABEL=]NAME`, repeatable)")
	flags.Func("max-parallel", "run at most `N` jobs at once (default: the number of runners listed)", func(text string) (err error) {
		launchOptions.MaxParallel, err = strconv.Atoi(text)
		if err != nil || launchOptions.MaxParallel < 1 {
			return errors.New("must be a whole number from 1 up")
		}
		return nil
	})
	flags.StringVar(&launchOptions.CheckoutCopiesDir, "copies", "", "a `directory` that compute nodes see, for the copies of the checkout (default: beside the run)")
	return cmd
}

// inferencexSteps are the hidden commands that an InferenceX run calls: launch runs a job's launcher, stop releases what the
// launcher allocated, and collect writes the run's artifacts at its end.
func inferencexSteps() []*cobra.Command {
	launch := &cobra.Command{
		Use: "launch OUT [CONCURRENCY...]", Hidden: true, Args: argCount(1, -1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			concs := make([]int, len(args)-1)
			for i, arg := range args[1:] {
				concs[i], err = strconv.Atoi(arg)
				if err != nil {
					return err
				}
			}
			return launchers.Launch(cmd.Context(), args[0], concs, os.Stdout)
		},
	}
	stop := &cobra.Command{
		Use: "stop", Hidden: true, Args: argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return launchers.Stop(cmd.Context(), os.Stdout) },
	}
	// A BUCKET is a kind of machine that the run's statistics list even if it had no job.
	collect := &cobra.Command{
		Use: "collect RUN OUT [BUCKET...]", Hidden: true, Args: argCount(2, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return launchers.Collect(cmd.Context(), args[0], args[1], args[2:], os.Stderr)
		},
	}
	return []*cobra.Command{launch, stop, collect}
}
