package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
)

func statusCommand() *cobra.Command {
	var asJSON, refresh bool
	cmd := &cobra.Command{
		Use:               "status RUN",
		Short:             "Show a run's jobs and failures",
		Example:           "  sweeptui status my-sweep\n  sweeptui status my-sweep --json | jq .failures",
		Args:              argCount(1, 1),
		ValidArgsFunction: completeRun(cobra.NoFileCompletions),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := findTarget(args[0]) // a run directory, or a run in GitHub Actions
			if err != nil {
				return err
			}
			state, err := run.Inspect(cmd.Context(), refresh)
			if err != nil {
				return err
			}
			if asJSON {
				return printStatusJSON(run, state)
			}
			printStatus(run, state)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&refresh, "refresh", false, "ask GitHub about an Actions run that had finished, in case it was re-run")
	return cmd
}

func printStatusJSON(run target, state *model.State) error {
	status := report.NewStatusJSON(state, time.Now())
	run.Describe(&status)
	return printJSON(status)
}

func printStatus(run target, state *model.State) {
	status := report.NewStatus(state, time.Now())
	line("%s: %s", run.Name(), strings.Join(statusHeading(run, state, status), ", "))
	if status.Stale != "" { // the executor cannot be polled
		line("The jobs' states are %s", status.Stale)
	}
	jobs := newTable(nameColumn("JOB"), column{title: "GROUP", droppedLast: true}, leftColumn("STATE"), rightColumn("TRIALS"), rightColumn("TIME"),
		leftColumn(strings.ToUpper(state.Plan.Executor)+" ID"), noteColumn("DETAIL"))
	for _, job := range state.JobsInLatestPlan() {
		if job.Pruned() {
			continue
		}
		var trials, spent, id string
		if done, planned := job.Trials(); !state.Plan.IsActionsRun() { // a GitHub Actions run plans no trials
			trials = fmt.Sprintf("%d/%d", done, planned)
		}
		if seconds := job.Seconds(status.Now); seconds > 0 {
			spent = display.Span(seconds)
		}
		if state.Plan.HasScheduler() { // local jobs have no id worth showing
			id = job.LastAttempt().SchedulerID()
		}
		jobs.addNamed(job.Params, job.Name, job.Group, string(job.State()), trials, spent, id, report.JobDetail(job, status.Now))
	}
	// No columns of settings stand in for the names, since a job's name is what the other commands take.
	short := jobs.fitNames(func() report.RowLabels { return report.RowLabels{Short: shortJobNames(state)} })
	jobs.print()
	for _, text := range slices.Concat(status.FailureLines(), status.Tuning.Lines()) {
		printParagraph(short.ShortenText(text))
	}
	printParagraph(short.legend)
	for _, text := range status.Unreadable {
		say("warning: %s", text)
	}
}

func statusHeading(run target, state *model.State, status *report.Status) []string {
	parts := []string{string(status.State), status.Trials()}
	if status.CollectState != "" { // the state of the step that writes the run's artifacts at its end
		parts = append(parts, report.CollectStage+" "+string(status.CollectState))
	}
	if eta := status.TimeLeft(); eta != "" {
		parts = append(parts, eta)
	}
	if state.Plan.Simulated {
		parts = append(parts, "simulated")
	}
	if why := run.ReadOnly(); why != "" {
		parts = append(parts, "read-only: "+why)
	}
	return parts
}
