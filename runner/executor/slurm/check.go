package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/runner/executor"
)

// Check puts each different request of a plan to `sbatch --test-only`. It stops at the first that gets no answer.
func (Driver) Check(ctx context.Context, plan *model.Plan) (notes []string, err error) {
	e := New(plan.Slurm, time.Now())
	causeOf := map[model.Resources]string{} // empty for a request that Slurm would take
	var causes []string
	jobsOf := map[string][]string{}
	for _, job := range plan.Jobs {
		cause, tested := causeOf[job.Resources]
		if !tested {
			err := e.test(ctx, plan.Slurm, job.Resources)
			if refused, ok := errors.AsType[*executor.Refused](err); ok {
				cause = refused.Cause
			} else if err != nil {
				notes = append(notes, "the request was not checked with Slurm: "+err.Error())
				break
			}
			causeOf[job.Resources] = cause
		}
		if cause == "" {
			continue
		}
		if jobsOf[cause] == nil {
			causes = append(causes, cause)
		}
		jobsOf[cause] = append(jobsOf[cause], job.Name)
	}
	var refusals []error
	for _, cause := range causes {
		jobs := jobsOf[cause]
		refusals = append(refusals, fmt.Errorf("Slurm refuses %s: %s (%s)", model.Plural(len(jobs), "job"), cause, report.Names(jobs))) //nolint:staticcheck // a proper noun
	}
	return notes, errors.Join(refusals...)
}

// test returns a *executor.Refused if Slurm would never run a job with these resources.
func (e *Executor) test(ctx context.Context, site model.Slurm, need model.Resources) error {
	request, err := e.request(ctx, site, need)
	if err != nil {
		return err
	}
	if _, err := call(ctx, os.Environ(), "sbatch", slices.Concat(request, []string{"--test-only", "--wrap=true"})); err != nil {
		return e.classify(err)
	}
	return nil
}
