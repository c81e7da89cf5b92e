package inferencex

import (
	"slices"
	"strings"
	"time"
)

// A Cost is the GPUs and GPU time that a set of jobs needs.
type Cost struct {
	Runner, Launcher string // the GitHub runner label, and the script that launches jobs there; empty in a total
	Jobs, Evals      int    // Jobs includes the accuracy evals
	MostGPUs         int    // of one job

	GPUHours       float64 // if every job reaches its time limit
	ReplayGPUHours float64 // spent replaying coding agents' traces, which takes a fixed time
}

// Costs adds up jobs by their runner label, and in all.
func Costs(jobs []*Job) (byRunner []Cost, total Cost) {
	for _, jobs := range groupJobs(jobs, func(j *Job) string { return j.Entry.Runner }) {
		cost := Cost{Runner: jobs[0].Entry.Runner, Launcher: jobs[0].Launcher}
		for _, j := range jobs {
			cost.add(j)
			total.add(j)
		}
		byRunner = append(byRunner, cost)
	}
	slices.SortFunc(byRunner, func(a, b Cost) int { return strings.Compare(a.Runner, b.Runner) })
	return byRunner, total
}

func (c *Cost) add(j *Job) {
	gpus := j.GPUs()
	c.Jobs++
	c.MostGPUs = max(c.MostGPUs, gpus)
	c.GPUHours += float64(gpus) * j.Timeout().Hours()
	switch {
	case j.Eval:
		c.Evals++
	case j.Entry.Agentic != nil: // the job's entry in InferenceX's matrix is a replay of agents' traces
		replay := time.Duration(j.Entry.Duration) * time.Second
		c.ReplayGPUHours += float64(gpus) * replay.Hours()
	}
}
