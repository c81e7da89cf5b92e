package cli

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
)

// A progressLog prints a line to stderr (see say) whenever something about a run changes.
type progressLog struct {
	started  bool              // the first update has been printed
	jobLines map[string]string // the last line for each job, by its id
	refusals map[string]int    // by cause: how many jobs have been reported as refused by the executor
	whyStale string            // why the executor could not be polled for job states at the last update; empty if it could
}

func newProgressLog() *progressLog {
	return &progressLog{jobLines: map[string]string{}, refusals: map[string]int{}}
}

func (p *progressLog) update(state *model.State) {
	if !p.started && state.Plan.Simulated {
		say(report.SimulatedNote)
	}
	p.sayJobs(state)
	p.sayRefusals(state)
	why, _ := state.Stale()
	if why != "" && why != p.whyStale {
		say("warning: job states are stale: %s", why)
	}
	p.whyStale = why
	p.started = true
}

func (p *progressLog) sayJobs(state *model.State) {
	now := time.Now()
	// This takes a pass over all jobs, so it is done only if a line is printed.
	runProgress := sync.OnceValues(func() (done, total int) { return report.NewStatus(state, now).Progress() })
	for _, job := range state.JobsInLatestPlan() {
		if job.Pruned() || refused(job) {
			continue
		}
		text := jobLine(job, state.Plan, now)
		changed := p.jobLines[job.ID] != text
		p.jobLines[job.ID] = text
		// The first update prints only the active jobs.
		active := !job.State().Final() && job.State() != model.Queued
		if changed && (p.started || active) {
			done, total := runProgress()
			say("%s [%d/%d] %s", now.Format(time.TimeOnly), done, total, text)
		}
	}
}

// jobLine leaves out a running job's progress, which would make a new line every second.
func jobLine(job *model.JobWithAttempts, plan *model.Plan, now time.Time) string {
	text := fmt.Sprintf("%s: %s", job.Name, job.State())
	if !plan.IsActionsRun() { // GitHub does not say how many trials a job runs
		done, planned := job.Trials()
		text += fmt.Sprintf(", %d/%d trials", done, planned)
	}
	progress := job.LiveProgress()
	changesOften := progress != nil && progress.ActionsStep == "" // the steps of a GitHub Actions job last long
	if detail := report.JobDetail(job, now); detail != "" && !changesOften {
		text += " (" + detail + ")"
	}
	return text
}

// sayRefusals prints one line for each cause for which the executor refused jobs, since one mistake can get every job refused.
// If no other job is queued or running, it prints nothing: the run is about to end, and will list its failures.
func (p *progressLog) sayRefusals(state *model.State) {
	isQueuedOrRunning := func(job *model.JobWithAttempts) bool {
		return job.LastAttempt().Submitted != nil && !job.State().Final()
	}
	if !slices.ContainsFunc(state.Jobs, isQueuedOrRunning) {
		return
	}
	for _, f := range state.Failures() {
		if refused(f.Jobs[0]) && p.refusals[f.Cause] != len(f.Jobs) {
			p.refusals[f.Cause] = len(f.Jobs)
			say("%s refused: %s", display.Plural(len(f.Jobs), "job"), f.Cause)
		}
	}
}

// refused reports whether a job's last attempt ended while it was being submitted.
func refused(job *model.JobWithAttempts) bool {
	outcome := job.LastAttempt().Outcome()
	return outcome != nil && outcome.Phase == model.PhaseSubmit
}
