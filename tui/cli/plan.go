package cli

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/runner"
)

func planCommand() *cobra.Command {
	var asJSON bool
	var executor string
	cmd := &cobra.Command{
		Use:               "plan FILE",
		Short:             "Check a sweep, and show what it would run",
		Long:              "Check a sweep, and show its jobs, their exact commands, the count of trials and the most GPU-hours\nthat it can take. Nothing is started.",
		Example:           "  sweeptui plan sweep.yaml\n  sweeptui plan sweep.yaml --json | jq '.jobs[].command'",
		Args:              argCount(1, 1),
		ValidArgsFunction: completeSweep,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := runner.Prepare(args[0], executor)
			if err != nil {
				return err
			}
			// Check returns warnings, and an error if the executor could never run the plan. The plan is printed even then.
			notes, refusal := runner.Check(cmd.Context(), s.Plan)
			s.Notes = append(s.Notes, notes...)
			p := report.NewPlan(s.Plan, s.Notes)
			if asJSON {
				err = printJSON(p)
			} else {
				printPlan(p)
			}
			sayNotes(s.Notes)
			return errors.Join(err, refusal)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	addExecutorFlag(cmd, &executor)
	return cmd
}

func printPlan(p *report.Plan) {
	printPlannedJobs(p)
	printSentences(p.Summary())
}

// printPlannedJobs does not wrap a command, so that it can be copied.
func printPlannedJobs(p *report.Plan) {
	out := bufio.NewWriter(&stdout)
	defer out.Flush()
	for i := range p.Jobs {
		fmt.Fprintln(out, display.Printable(p.Jobs[i].Heading()))
		for _, field := range p.Jobs[i].Fields() {
			label := field.Label
			for text := range strings.Lines(field.Text) {
				fmt.Fprintf(out, "  %-7s %s\n", label, strings.TrimRight(display.Printable(text), " "))
				label = ""
			}
		}
	}
}
