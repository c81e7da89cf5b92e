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
	if status.WhyStale != "" { // the executor cannot be polled, so the states may be out of date
		line("The jobs' states are %s", status.WhyStale)
	}
	jobs := jobsTable(state, status.Now)
	// Long names may be abbreviated. They are never replaced by columns of settings, since other commands take a job's name.
	short := jobs.fitNames(func() report.RowLabels { return report.RowLabels{Short: shortJobNames(state)} })
	jobs.print()
	for _, text := range slices.Concat(status.FailureLines(), status.Tuning.Lines()) {
		printParagraph(short.ShortenText(text))
	}
	printParagraph(short.legend)
	for _, text := range status.Unreadable { // damaged lines of the journals
		say("warning: %s", text)
	}
}

func jobsTable(state *model.State, now time.Time) *table {
	plan := state.Plan
	jobs := newTable(
		nameColumn("JOB"),
		column{title: "GROUP", droppedLast: true}, // such as "eval"; left out if the table is too wide
		leftColumn("STATE"),
		rightColumn("TRIALS"),
		rightColumn("TIME"),
		leftColumn(strings.ToUpper(plan.Executor)+" ID"),
		noteColumn("DETAIL"),
	)
	for _, job := range state.JobsInLatestPlan() {
		if job.Pruned() {
			continue
		}
		var trials, spent, id string
		if !plan.IsActionsRun() { // GitHub does not say how many trials a job runs
			done, planned := job.Trials()
			trials = fmt.Sprintf("%d/%d", done, planned)
		}
		if seconds := job.Seconds(now); seconds > 0 {
			spent = display.Span(seconds)
		}
		if plan.HasScheduler() { // local jobs have no id worth showing
			id = job.LastAttempt().SchedulerID()
		}
		jobs.addNamed(job.Params, job.Name, job.Group, string(job.State()), trials, spent, id, report.JobDetail(job, now))
	}
	return jobs
}

func statusHeading(run target, state *model.State, status *report.Status) []string {
	parts := []string{string(status.State), status.Trials()}
	if status.CollectState != "" { // the run has a last step, which gathers its artifacts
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
