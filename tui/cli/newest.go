package cli

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"sweeptui/results/store"
)

// The runs of a sweep named nightly are the directories nightly, nightly-2, nightly-3 and so on.

// resolveRunArg wraps a command so that its first argument may be a sweep's name, which means that sweep's newest run.
func resolveRunArg(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !store.IsRun(args[0]) {
			args[0] = chooseRun(args[0], nil)
		}
		return run(cmd, args)
	}
	return cmd
}

// resolvePathArgs is resolveRunArg for every argument that is not an existing file or folder.
func resolvePathArgs(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		paths := slices.Clone(args)
		for i, arg := range args {
			if _, err := os.Stat(arg); err != nil {
				paths[i] = chooseRun(arg, args)
			}
		}
		return run(cmd, paths)
	}
	return cmd
}

// chooseRun returns the directory of a sweep's newest run, and prints which run that is. Any other name is returned unchanged. If
// another of args already names the newest run, the sweep's name means its first run.
func chooseRun(name string, args []string) string {
	runs := store.RunsOf(name)
	if len(runs) == 0 || len(runs) == 1 && runs[0].Name() == name {
		return name
	}
	newest := runs[0]
	first := filepath.Join(store.Root(), name)
	if slices.Contains(args, newest.Name()) && newest.Name() != name && store.IsRun(first) {
		return first // as in `compare nightly nightly-2`
	}
	dir := filepath.Join(store.Root(), newest.Name())
	say("Using %s, the newest run of %s (%s). Give a run's directory for another.", dir, name, newest.Created.Local().Format("2006-01-02 15:04"))
	return dir
}
