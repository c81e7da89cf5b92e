package report

import (
	"cmp"
	"math"
	"slices"

	"sweeptui/model"
)

// PlannedTuning says how many of the matrix's rows may be started by tuning, which runs only the promising rows.
type PlannedTuning struct {
	Rows      int `json:"rows"`
	MaxStarts int `json:"max_starts"` // not counting accuracy evals, or starts that remeasure a winner
}

func newPlannedTuning(plan *model.Plan) *PlannedTuning {
	if plan.Tune == nil {
		return nil
	}
	t := &PlannedTuning{}
	for i := range plan.Jobs {
		if plan.Jobs[i].Eval == nil {
			t.Rows++
		}
	}
	t.MaxStarts = min(cmp.Or(plan.Tune.Budget, t.Rows), t.Rows)
	return t
}

func (t *PlannedTuning) summary() string {
	return "tuning starts at most " + Count(t.MaxStarts) + " of " + Count(t.Rows) + " rows"
}

// jobsToRun lists all of a plan's jobs. If tuning has a budget of n starts, it assumes the worst case, and lists only the n
// costliest benchmark jobs and the n costliest accuracy evals.
func jobsToRun(plan *model.Plan) []*model.Job {
	var benchmarks, evals []*model.Job
	for i := range plan.Jobs {
		if job := &plan.Jobs[i]; job.Eval == nil {
			benchmarks = append(benchmarks, job)
		} else {
			evals = append(evals, job)
		}
	}
	if plan.Tune == nil || plan.Tune.Budget == 0 {
		return append(benchmarks, evals...)
	}
	return append(costliest(plan, benchmarks, plan.Tune.Budget), costliest(plan, evals, plan.Tune.Budget)...)
}

// costliest sorts jobs in place by their worst-case GPU-hours, and returns the n highest. A job without a deadline counts as infinite.
func costliest(plan *model.Plan, jobs []*model.Job, n int) []*model.Job {
	costs := make(map[*model.Job]float64, len(jobs))
	for _, job := range jobs {
		costs[job] = math.Inf(1)
		if hours := attemptGPUHours(plan, job); hours.Known {
			costs[job] = hours.Value
		}
	}
	slices.SortStableFunc(jobs, func(a, b *model.Job) int { return cmp.Compare(costs[b], costs[a]) })
	return jobs[:min(len(jobs), n)]
}

// confirmingJobs lists a job for each extra server start that plan.Confirm may add. Confirming remeasures a workload's winner and
// runner-up if the lead is narrow. The list assumes the worst case: the costliest jobs of each workload in which at least two
// compete.
func confirmingJobs(plan *model.Plan) (jobs []*model.Job) {
	if !plan.Confirm {
		return nil
	}
	byWorkload := map[string][]*model.Job{}
	for i := range plan.Jobs {
		job := &plan.Jobs[i]
		for _, point := range job.LoadPoints {
			competing := byWorkload[point.Workload]
			if len(competing) == 0 || competing[len(competing)-1] != job {
				byWorkload[point.Workload] = append(competing, job)
			}
		}
	}
	for _, competing := range byWorkload {
		if len(competing) < 2 {
			continue
		}
		// A job that restarts its server for each trial has several starts already.
		competing = slices.DeleteFunc(competing, func(job *model.Job) bool {
			return job.Server != nil && job.Server.Restart && plan.Trials.Min > 1
		})
		jobs = append(jobs, costliest(plan, competing, model.ConfirmStarts)...)
	}
	return jobs
}

// worstGPUHours adds up one attempt of every job that may run, the confirming starts, and a second attempt to check each search's
// answer. It is unknown if some job with GPUs has no deadline.
func worstGPUHours(plan *model.Plan) model.Optional[float64] {
	attempts := confirmingJobs(plan)
	for _, job := range jobsToRun(plan) {
		attempts = append(attempts, job)
		if job.Searches() {
			attempts = append(attempts, job)
		}
	}
	total := 0.0
	for _, job := range attempts {
		hours := attemptGPUHours(plan, job)
		if !hours.Known {
			return hours
		}
		total += hours.Value
	}
	return model.Known(total)
}

// attemptGPUHours is the most GPU-hours that one attempt of a job can take. It is unknown if the job has GPUs and no deadline.
func attemptGPUHours(plan *model.Plan, job *model.Job) model.Optional[float64] {
	gpus := job.Resources.GPUs * job.Resources.Nodes
	if gpus == 0 {
		return model.Known(0.0)
	}
	longest, bounded := job.Longest(plan.Trials)
	if !bounded {
		return model.Optional[float64]{}
	}
	return model.Known(float64(gpus) * longest.Hours())
}
