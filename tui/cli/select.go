package cli

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/results/store"
)

// This file names runs and jobs: it matches the user's patterns to jobs, and offers names for shell completion.

// shortestRunArg returns the shortest argument that names the run from the current directory, quoted for a shell.
func shortestRunArg(run *store.Run) string {
	name := run.Dir
	if named, err := store.Open(run.Name()); err == nil && named.Dir == run.Dir {
		name = run.Name()
	} else if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, run.Dir); err == nil && filepath.IsLocal(relative) {
			name = relative
		}
	}
	quoted, _ := model.Words.Quote(model.ValueOf(name)) // quoting fails only on a NUL byte, which no path has
	return quoted
}

// matchJobs returns the jobs that names, abbreviated names or globs pick. A pattern that matches no job is an error.
func matchJobs(state *model.State, patterns []string) (jobs []*model.JobWithAttempts, err error) {
	taken := map[*model.JobWithAttempts]bool{}
	short := shortJobNames(state)
	for _, pattern := range patterns {
		found := false
		for _, job := range state.JobsInLatestPlan() {
			matchesGlob, _ := path.Match(pattern, job.Name) // a bad glob matches nothing
			matches := matchesGlob || pattern == job.Name || pattern == short.ShortenIfLong(job.Name) || isActionsName(state, job, pattern)
			if !matches {
				continue
			}
			found = true
			if !taken[job] {
				taken[job] = true
				jobs = append(jobs, job)
			}
		}
		if !found {
			return nil, fmt.Errorf("no job matches %q%s", pattern, display.Suggest(pattern, report.JobNames(state.JobsInLatestPlan())))
		}
	}
	return jobs, nil
}

func shortJobNames(state *model.State) report.ShortNames {
	return report.RowLabelsForJobs(state.JobsInLatestPlan()).Short
}

// isActionsName reports whether text is the full name or the id of a job of a GitHub Actions run, as GitHub shows them.
func isActionsName(state *model.State, job *model.JobWithAttempts, text string) bool {
	text = strings.Join(strings.Fields(text), " ")
	isTitle := text == job.Title || strings.HasSuffix(text, " / "+job.Title)
	isActionsRun := state.Plan.IsActionsRun()
	return isActionsRun && (isTitle || text == job.LastAttempt().SchedulerID())
}

func runNames() (all []string) {
	runs, _ := store.List(store.Root()) // shell completion must print no errors
	for _, run := range runs {
		all = append(all, run.Name())
	}
	return all
}

// completePaths offers runs by name, and the shell adds files if none fits.
func completePaths(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return runNames(), cobra.ShellCompDirectiveDefault
}

// completeRun completes the first argument as a run, and the rest as rest does.
func completeRun(rest cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return completePaths(cmd, args, typed)
		}
		return rest(cmd, args, typed)
	}
}

// completeJobs offers the jobs of the run in args[0], less those that are on the command line already.
func completeJobs(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	run, err := findTarget(args[0])
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	state, err := run.State(cmd.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.DeleteFunc(report.JobNames(state.JobsInLatestPlan()), func(name string) bool { return slices.Contains(args[1:], name) }), cobra.ShellCompDirectiveNoFileComp
}

var completeSweep = cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)

func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
