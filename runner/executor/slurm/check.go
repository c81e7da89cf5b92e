package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/runner/executor"
)

// Check tries each distinct resource request of a plan with `sbatch --test-only`, and compares its time limit with the
// partition's. If Slurm does not answer, Check stops and returns a note.
func (Driver) Check(ctx context.Context, plan *model.Plan) (notes []string, err error) {
	e := New(plan.Slurm, time.Now())
	causes := map[model.Resources]string{} // empty for a request that Slurm would take
	for _, job := range plan.Jobs {
		if _, tested := causes[job.Resources]; tested {
			continue
		}
		err := e.testSubmit(ctx, plan.Slurm, job.Resources)
		if refused, ok := errors.AsType[*executor.Refused](err); ok {
			causes[job.Resources] = refused.Cause
		} else if err == nil {
			causes[job.Resources] = ""
		} else {
			notes = []string{"the request was not checked with Slurm: " + err.Error()}
			break
		}
	}
	var limit timeCap // the partitions' time limit, which --test-only may not enforce
	if len(notes) == 0 {
		limit = e.findTimeCap(ctx, plan)
	}
	return notes, refusalErrors(plan, func(need model.Resources) string {
		if causes[need] != "" {
			return causes[need]
		}
		return limit.whyNeverStarts(plan.Slurm, need)
	})
}

// testSubmit returns a *executor.Refused if Slurm would not take a job with these resources.
func (e *Executor) testSubmit(ctx context.Context, settings model.Slurm, need model.Resources) error {
	request, err := e.request(ctx, settings, need)
	if err != nil {
		return err
	}
	if _, err := call(ctx, os.Environ(), "sbatch", slices.Concat(request, []string{"--test-only", "--wrap=true"})); err != nil {
		return e.classify(err)
	}
	return nil
}

// refusalErrors returns one error for each cause that causeFor gives, naming the jobs that are refused for it.
func refusalErrors(plan *model.Plan, causeFor func(model.Resources) string) error {
	var causes []string
	jobsOf := map[string][]string{}
	for _, job := range plan.Jobs {
		cause := causeFor(job.Resources)
		if cause == "" {
			continue
		}
		if jobsOf[cause] == nil {
			causes = append(causes, cause)
		}
		jobsOf[cause] = append(jobsOf[cause], job.Name)
	}
	var errs []error
	for _, cause := range causes {
		jobs := jobsOf[cause]
		errs = append(errs, fmt.Errorf("Slurm refuses %s: %s (%s)", display.Plural(len(jobs), "job"), cause, report.NameList(jobs))) //nolint:staticcheck // a proper noun
	}
	return errors.Join(errs...)
}
