package cli

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"sweeptui/results/store"
)

// takesRun lets a command's first argument be the name of a sweep that has run several times.
func takesRun(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !store.IsRun(args[0]) {
			args[0] = chooseRun(args[0], nil)
		}
		return run(cmd, args)
	}
	return cmd
}

// takesPaths does the same for every argument that is no file or folder.
func takesPaths(cmd *cobra.Command) *cobra.Command {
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

// chooseRun returns the directory of a sweep's newest run, and says which that is. Any other name stays as it is.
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
