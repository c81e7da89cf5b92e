// Package cli is sweeptui's command line, a file for each subcommand. Data goes to stdout, messages to stderr.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"sweeptui/model/display"
	"sweeptui/tui"
)

// Exit codes.
const (
	exitFailed      = 1   // a job failed or was cancelled
	exitUsage       = 2   // bad usage or input
	exitGate        = 3   // no config met its limits, or there is a regression
	exitInterrupted = 130 // 128 + SIGINT, as in a shell
)

// An exitError ends the program with a code other than exitUsage. Without a cause, the command has already printed why.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }
func (e exitError) Unwrap() error { return e.cause }

// Version is set when a release is built.
var Version string

func version() string {
	if info, ok := debug.ReadBuildInfo(); Version == "" && ok {
		return info.Main.Version
	}
	return Version
}

// Main runs a command line and returns the exit code. demo has the functions of package demo, which only main may import.
func Main(args []string, demo Demo) int {
	root := &cobra.Command{
		Use:   "sweeptui",
		Short: "Run LLM-serving benchmark sweeps, watch them live, and rank the results",
		Long: "Run LLM-serving benchmark sweeps, watch them live, and rank the results.\n" +
			"Without a command, browse the runs in ./runs (or $SWEEPTUI_RUNS).",
		Example:       "  sweeptui demo\n  sweeptui init vllm && sweeptui run sweep.yaml\n  sweeptui open results/",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !onTerminal() {
				return listRuns(false)
			}
			return showTUI(cmd.Context(), tui.Options{})
		},
	}
	// resolveRunArg and resolvePathArgs let a sweep's name stand for its newest run.
	addGroup(root, "Run a sweep:", demoCommand(demo), initCommand(demo), planCommand(), runCommand())
	addGroup(root, "Follow and steer a run:", resolvePathArgs(openCommand()), lsCommand(), resolveRunArg(statusCommand()), resolveRunArg(logsCommand()),
		resolveRunArg(waitCommand()), resolveRunArg(cancelCommand()), resolveRunArg(retryCommand()), resolveRunArg(applyCommand()), resolveRunArg(shareCommand()))
	addGroup(root, "Read results:", resolvePathArgs(rankCommand()), resolvePathArgs(explainCommand()), resolvePathArgs(compareCommand()),
		historyCommand(), resolvePathArgs(exportCommand()))
	addGroup(root, "Other tools:", benchCommand(), schemaCommand(), inferencexCommand())
	root.AddCommand(superviseCommand(), jobCommand(), readGPUsCommand(), simulateCommand(demo))
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err) })
	root.SetArgs(args)

	ctx := context.Background()
	if cmd, _, _ := root.Find(args); !slices.Contains(commandsWithoutCleanup, cmd.Name()) {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
	}
	err := root.ExecuteContext(ctx)
	return exitCode(cmp.Or(err, stdout.err)) // a failed write to stdout fails the command too
}

// commandsWithoutCleanup have nothing to clean up, so they catch no signal and an interrupt ends them at once.
var commandsWithoutCleanup = []string{"plan", "ls", "status", "rank", "explain", "compare", "export"}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	cobra.EnableCommandSorting = false
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// exitCode prints a command's error, if it has one to print, and returns the exit code for it.
func exitCode(err error) int {
	exit, hasCode := errors.AsType[exitError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case !hasCode:
		exit = exitError{exitUsage, err}
	}
	if exit.cause != nil {
		prefix := "sweeptui: "
		for line := range strings.Lines(strings.TrimSpace(exit.cause.Error())) {
			fmt.Fprintln(os.Stderr, prefix+strings.TrimRight(display.Printable(line), " "))
			prefix = ""
		}
	}
	return exit.code
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s (see --help)", err, cmd.UseLine())
}

// argCount checks the count of arguments; most is -1 for no limit.
func argCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			argumentNames := strings.Fields(cmd.Use)[1:]
			return usageError(cmd, fmt.Errorf("%s is missing", strings.Trim(argumentNames[len(args)], ".")))
		}
		if most >= 0 && len(args) > most {
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}
