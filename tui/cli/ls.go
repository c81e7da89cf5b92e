package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/results/store"
)

func lsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "ls",
		Short:             "List runs, newest first",
		Example:           "  sweeptui ls\n  SWEEPTUI_RUNS=/scratch/runs sweeptui ls --json",
		Args:              argCount(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return listRuns(asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// A listedRun is one run in the output of `ls --json`.
type listedRun struct {
	Name          string         `json:"name"`
	Dir           string         `json:"dir"`
	State         model.JobState `json:"state"`
	Created       time.Time      `json:"created"`
	Executor      string         `json:"executor"`
	Simulated     bool           `json:"simulated"`
	Jobs          int            `json:"jobs"`
	JobsFailed    int            `json:"jobs_failed"`
	TrialsDone    int            `json:"trials_done"`
	TrialsPlanned int            `json:"trials_planned"`
}

func listRuns(asJSON bool) error {
	runs, err := store.List(store.Root())
	if err != nil {
		say("warning: %v", err)
	}
	listed := []listedRun{}
	rows := newTable(leftColumn("RUN"), leftColumn("STATE"), leftColumn("STARTED"), column{title: "EXECUTOR", optional: true},
		column{title: "JOBS", right: true, droppedLast: true}, rightColumn("FAILED"), rightColumn("TRIALS"), leftColumn("NOTE"))
	for _, run := range runs {
		state, _, err := run.Load()
		if err != nil {
			say("warning: %v", err)
			continue
		}
		counts := state.Progress(time.Now())
		r := listedRun{
			Name: run.Name(), Dir: run.Dir, State: state.RunState(), Created: run.Created, Executor: state.Plan.Executor, Simulated: state.Plan.Simulated,
			Jobs: len(state.JobsInLatestPlan()), JobsFailed: counts.Jobs[model.Failed], TrialsDone: counts.TrialsDone, TrialsPlanned: counts.TrialsPlanned,
		}
		note := ""
		if r.Simulated {
			note = "simulated"
		} else if run.ReadOnly() != "" {
			note = "read-only"
		}
		listed = append(listed, r)
		rows.add(shortestRunArg(run), string(r.State), r.Created.Local().Format("2006-01-02 15:04"), r.Executor, fmt.Sprint(r.Jobs), fmt.Sprint(r.JobsFailed),
			fmt.Sprintf("%d/%d", r.TrialsDone, r.TrialsPlanned), note)
	}
	switch {
	case asJSON:
		return printJSON(listed)
	case len(listed) == 0:
		say("There are no runs in %s/. Try `sweeptui demo`, or `sweeptui --help`.", store.Root())
	default:
		rows.print()
	}
	return nil
}
