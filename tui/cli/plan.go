package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/runner"
	"sweeptui/runner/executor/slurm"
)

func planCommand() *cobra.Command {
	var asJSON bool
	var executor string
	cmd := &cobra.Command{
		Use:               "plan FILE",
		Short:             "Check a sweep, and show what it would run",
		Long:              "Check a sweep, and show its jobs, their exact commands, the count of trials and the most GPU-hours\nthat it can take. Nothing is started.",
		Example:           "  sweeptui plan sweep.yaml\n  sweeptui plan sweep.yaml --json | jq '.jobs[].command'",
		Args:              needs(1, 1),
		ValidArgsFunction: completeSweep,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := runner.Prepare(args[0], executor)
			if err != nil {
				return err
			}
			if found, err := runner.CheckHost(s.Plan); err != nil && !found {
				return err
			} else if err != nil {
				s.Notes = append(s.Notes, "it cannot run here: "+err.Error())
			}
			p := report.NewPlan(s.Plan, s.Notes)
			if asJSON {
				err = printJSON(p)
			} else {
				printPlan(p)
			}
			sayNotes(s.Notes)
			return errors.Join(err, checkSlurm(cmd.Context(), s.Plan))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	addExecutorFlag(cmd, &executor)
	return cmd
}

// checkSlurm asks Slurm, where it is there, whether it would take the jobs.
func checkSlurm(ctx context.Context, plan *model.Plan) (err error) {
	if plan.Executor != model.ExecutorSlurm {
		return nil
	}
	var causes []string
	refused := map[string][]string{}
	for _, v := range slurm.Check(ctx, plan) {
		if refusal, ok := errors.AsType[*runner.Refused](v.Err); ok {
			if refused[refusal.Cause] == nil {
				causes = append(causes, refusal.Cause)
			}
			refused[refusal.Cause] = append(refused[refusal.Cause], v.Jobs...)
		} else if v.Err != nil {
			say("note: the request was not checked with Slurm: %v", v.Err)
		}
	}
	for _, cause := range causes {
		err = errors.Join(err, fmt.Errorf("Slurm refuses %s: %s (%s)", model.Plural(len(refused[cause]), "job"), cause, report.Names(refused[cause]))) //nolint:staticcheck // a proper noun
	}
	return err
}

func printPlan(p *report.Plan) {
	out := bufio.NewWriter(&stdout)
	defer out.Flush()
	for i := range p.Jobs {
		fmt.Fprintln(out, model.Printable(p.Jobs[i].Heading()))
		for _, field := range p.Jobs[i].Fields() {
			label := field.Label
			for text := range strings.Lines(field.Text) {
				fmt.Fprintf(out, "  %-7s %s\n", label, strings.TrimRight(model.Printable(text), " "))
				label = ""
			}
		}
	}
	fmt.Fprintln(out, "\n"+model.Printable(p.Summary()))
}
