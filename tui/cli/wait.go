package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
)

func waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "wait RUN",
		Short: "Wait for a run to end, and print its ranking",
		Long: "Wait for a run to end, and print its ranking. The exit code is 0 if all went well, 1 if a job failed or\n" +
			"was cancelled, and 3 if in some workload no config met its limits.",
		Example:           "  sweeptui wait my-sweep && echo passed",
		Args:              argCount(1, 1),
		ValidArgsFunction: completeRun(cobra.NoFileCompletions),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := findTarget(args[0])
			if err != nil {
				return err
			}
			return waitAndReport(cmd.Context(), run)
		},
	}
}

// waitAndReport prints a line for each change until the run ends, then the ranking, and returns the run's exit code.
// A target is a run in a directory or in GitHub Actions.
func waitAndReport(ctx context.Context, run target) error {
	progress := newProgressLog()
	state, results, watchErr := run.Watch(ctx, progress.update)
	if errors.Is(watchErr, context.Canceled) {
		sayStillRunning(run)
		return watchErr
	}
	if state == nil {
		return watchErr
	}
	ranking, err := report.NewRanking(results, rank.Options{By: results.Rank})
	if err != nil {
		return err
	}
	// Skip the ranking if nothing was measured: its rows would only repeat the failures that are printed below.
	if slices.ContainsFunc(results.Configs, func(c model.Config) bool { return len(c.Trials) > 0 }) {
		printRanking(ranking, 0) // 0 shows all rows
	}
	status := report.NewStatus(state, time.Now())
	for _, text := range slices.Concat(status.FailureLines(), status.Tuning.Lines()) {
		say("%s", text)
	}
	switch {
	case watchErr != nil:
		return exitError{exitFailed, watchErr}
	case status.State != model.Succeeded:
		sayHowToRetry(run, status)
		return exitError{code: exitFailed}
	case ranking.MissedSLO():
		return exitError{exitGate, fmt.Errorf("no config met the limits for: %s", report.NameList(ranking.Unmet()))}
	}
	return nil
}

func sayHowToRetry(run target, status *report.Status) {
	if status.All.Succeeded == status.All.Jobs {
		return // no job needs a retry: writing the artifacts failed, or tuning was cancelled, and waitAndReport has printed that
	}
	ending := "cancelled"
	if status.All.Failed > 0 {
		ending = "failed"
	}
	say("The run has %s jobs. See why with `sweeptui logs %[2]s JOB`, and run what is missing with `sweeptui retry %[2]s`.", ending, run.Handle())
}
