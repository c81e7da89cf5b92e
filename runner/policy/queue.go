package policy

import (
	"fmt"

	"sweeptui/model"
	"sweeptui/model/display"
)

// An ActiveAttempt is an attempt that is not over, with its job.
type ActiveAttempt struct {
	Job *model.JobWithAttempts
	*model.Attempt

	// Choice is set only for a pruned row that tuning offers to start. It is the event that would choose the row,
	// and is recorded only if the row can start at once.
	Choice *model.Event
}

// Unwanted reports whether the attempt is to be stopped.
func (a ActiveAttempt) Unwanted() bool { return a.Cancel != nil || a.Job.RemovedByEdit }

// Submission identifies the user's command whose environment the attempt gets.
func (a ActiveAttempt) Submission() string {
	if a.Choice != nil {
		return a.Choice.Submission
	}
	return a.Job.Submission(a.Attempt)
}

// WithExecutor lists the attempts that the executor has, or may have, in the plan's order.
func WithExecutor(state *model.State) []ActiveAttempt { return active(state, true) }

// Queued lists the attempts that wait to be handed to the executor, in the order in which they should be.
func Queued(state *model.State) []ActiveAttempt { return active(state, false) }

func active(state *model.State, withExecutor bool) []ActiveAttempt {
	var found []ActiveAttempt
	for _, job := range state.Jobs {
		if attempt := job.UnfinishedAttempt(); attempt != nil && attempt.Outstanding() == withExecutor { // Outstanding: the executor has it, or may
			found = append(found, ActiveAttempt{Job: job, Attempt: attempt})
		}
	}
	return found
}

// A Gate applies the sweep's rules on which jobs may start: max-parallel, one job at a time for each server URL,
// canary (one job runs alone until it has a valid trial) and fail-fast (skip the rest after some failures).
type Gate struct {
	plan           *model.Plan
	started        int             // attempts that are with the executor
	withoutDevices int             // how many of them hold no GPU
	busyURLs       map[string]bool // the server.url of each of them that has one
	failures       map[string]int  // by submission, so that a retry starts with a clean slate
	awaitsCanary   bool            // the sweep has a canary, and no job has a valid trial yet
}

// NewGate returns the gate for the run as it is now.
func NewGate(state *model.State) *Gate {
	g := &Gate{plan: state.Plan, busyURLs: map[string]bool{}, failures: map[string]int{}, awaitsCanary: state.Plan.Canary}
	for _, attempt := range WithExecutor(state) {
		g.Started(attempt)
	}
	if !g.plan.Canary && g.plan.FailFast == 0 {
		return g
	}
	for _, job := range state.JobsInLatestPlan() { // the jobs that no edit has replaced
		if job.State() == model.Failed {
			g.failures[job.Submission(job.LastAttempt())]++
		}
		if g.awaitsCanary {
			trials, _ := job.Trials() // the valid ones
			g.awaitsCanary = trials == 0 && job.State() != model.Succeeded
		}
	}
	return g
}

// Started counts an attempt that has been handed to the executor.
func (g *Gate) Started(a ActiveAttempt) {
	g.started++
	if a.Job.Resources.GPUs == 0 {
		g.withoutDevices++
	}
	if url := serverURL(a.Job.Job); url != "" {
		g.busyURLs[url] = true
	}
}

func serverURL(job *model.Job) string {
	if job.Server == nil {
		return ""
	}
	return job.Server.URL.String()
}

// WhySkip says why an attempt must not start at all. It returns "" if the attempt may start, now or later.
func (g *Gate) WhySkip(a ActiveAttempt) string {
	failures := g.failures[a.Submission()]
	if g.awaitsCanary && failures > 0 {
		return "the canary failed"
	}
	if g.plan.FailFast > 0 && failures >= g.plan.FailFast {
		return fmt.Sprintf("fail-fast: %s failed", display.Plural(g.plan.FailFast, "job"))
	}
	return ""
}

// MayStart reports whether an attempt may start now.
func (g *Gate) MayStart(a ActiveAttempt) bool {
	if g.awaitsCanary && g.started > 0 {
		return false
	}
	if g.busyURLs[serverURL(a.Job.Job)] {
		return false
	}
	if g.plan.MaxParallel > 0 {
		return g.started < g.plan.MaxParallel
	}
	// Without a scheduler, jobs that hold no GPU would compete for the host's CPUs and spoil each other's figures.
	return g.plan.HasScheduler() || a.Job.Resources.GPUs > 0 || g.withoutDevices == 0
}
