package report

import (
	"cmp"
	"slices"

	"sweeptui/model"
)

// confirmingJobs lists a job for each server start that confirming the winners can take, at worst:
// for each workload that has rivals, its costliest jobs.
func confirmingJobs(plan *model.Plan) (jobs []*model.Job) {
	if !plan.Confirm {
		return nil
	}
	byWorkload := map[string][]*model.Job{}
	for i := range plan.Jobs {
		job := &plan.Jobs[i]
		for _, point := range job.Points {
			rivals := byWorkload[point.Workload]
			if len(rivals) == 0 || rivals[len(rivals)-1] != job {
				byWorkload[point.Workload] = append(rivals, job)
			}
		}
	}
	for _, rivals := range byWorkload {
		if len(rivals) < 2 {
			continue
		}
		// A job that restarts its server for each trial has several starts already.
		rivals = slices.DeleteFunc(rivals, func(job *model.Job) bool {
			return job.Server != nil && job.Server.Restart && plan.Trials.Min > 1
		})
		slices.SortFunc(rivals, func(a, b *model.Job) int {
			return cmp.Compare(attemptGPUHours(plan, b).Value, attemptGPUHours(plan, a).Value)
		})
		jobs = append(jobs, rivals[:min(len(rivals), model.ConfirmStarts)]...)
	}
	return jobs
}

// worstGPUHours covers one attempt of every job, the confirming starts, and a check of
// every job that searches. It is unknown if some job with GPUs has no deadline.
func worstGPUHours(plan *model.Plan) model.Optional[float64] {
	attempts := confirmingJobs(plan)
	for i := range plan.Jobs {
		job := &plan.Jobs[i]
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
