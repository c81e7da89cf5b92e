package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
)

// A Status sums a run up at one moment.
type Status struct {
	model.RunProgress
	Now   time.Time
	State model.JobState

	Stages       []Stage        // each group of jobs in the plan's order, then the collect step if the run has one
	All          JobCounts      // of the plan's jobs, except the pruned ones, which tuning has not chosen
	Runners      []JobCounts    // of the same jobs, by the kind of machine (CI runner) or else the executor
	CollectState model.JobState // of the collect step; empty if the run has none
	Tuning       *Tuning        // nil unless the run is tuned, and so tries only the promising matrix rows

	Failures []model.Failure
	Stuck    []model.Failure          // queued jobs that can never start
	Active   []*model.JobWithAttempts // the running jobs

	// Problem says what went wrong in ending the run, apart from its jobs, such as why collecting failed.
	Problem string
	// Unreadable lists the lines of the run's journals that are damaged, and so are missing from its state.
	Unreadable []string
	// WhyStale says for how long, and why, the states of the jobs have been out of date. It is empty if they are not.
	WhyStale string

	Seconds, GPUSeconds float64 // over all attempts of all jobs

	isActionsRun bool // a run on GitHub Actions
}

// A Stage is a step of a run, shown as in a CI pipeline: a group of jobs, or the collect step.
type Stage struct {
	Name     string
	State    model.JobState
	Progress string // "3/8" for a group of jobs, and empty for the collect step
}

// CollectStage names the step that gathers a run's artifacts after its jobs.
const CollectStage = "collect"

// JobCounts counts a set of jobs by state.
type JobCounts struct {
	Name                                   string
	Jobs, Ended, Succeeded, Failed, Active int
}

// NewStatus sums up a run.
func NewStatus(state *model.State, now time.Time) *Status {
	s := &Status{
		RunProgress: state.Progress(now), Now: now, State: state.RunState(),
		Failures: state.Failures(), Problem: state.EndProblem(), Unreadable: state.Unreadable(),
	}
	if why, since := state.Stale(); why != "" {
		s.WhyStale = "stale for " + display.Span(now.Sub(since).Seconds()) + ": " + why
	}
	s.Tuning = newTuning(state, now)
	s.isActionsRun = state.Plan.IsActionsRun()
	for _, job := range state.Jobs {
		if job.Pruned() {
			continue
		}
		s.Seconds += job.Seconds(now)
		s.GPUSeconds += job.GPUSeconds(now)
		if job.LiveProgress() != nil {
			s.Active = append(s.Active, job)
		}
	}
	var groups []JobCounts
	for _, job := range state.JobsInLatestPlan() {
		jobState := job.State()
		if jobState == model.Pruned {
			continue
		}
		s.All.add(jobState)
		// Neither a job that a workflow skips, nor a row that tuning tried and found to fail, counts against its stage.
		skippedByWorkflow := s.isActionsRun && jobState == model.Skipped
		if skippedByWorkflow || (s.State != model.Failed && state.IsExpectedTuningFailure(job)) {
			groups = countUnder(groups, job.Group, model.Succeeded)
		} else {
			groups = countUnder(groups, job.Group, jobState)
		}
		if !skippedByWorkflow {
			s.Runners = countUnder(s.Runners, cmp.Or(job.Runner, state.Plan.Executor), jobState)
		}
		if NeverStarts(job) {
			s.addStuck(job)
		}
	}
	for _, g := range groups {
		s.Stages = append(s.Stages, Stage{g.Name, g.state(), fmt.Sprintf("%d/%d", g.Ended, g.Jobs)})
	}
	if len(state.Plan.Collect) > 0 {
		s.CollectState = collectState(state)
		s.Stages = append(s.Stages, Stage{Name: CollectStage, State: s.CollectState})
	}
	return s
}

func collectState(state *model.State) model.JobState {
	switch {
	case state.EndProblem() != "":
		return model.Failed
	case state.Over():
		return model.Succeeded
	case state.Idle(): // every attempt has ended, but the run has not
		return model.Running
	}
	return model.Queued
}

func (s *Status) addStuck(job *model.JobWithAttempts) {
	reason := job.LastAttempt().QueueStatus().Reason
	for i := range s.Stuck {
		if s.Stuck[i].Cause == reason {
			s.Stuck[i].Jobs = append(s.Stuck[i].Jobs, job)
			return
		}
	}
	s.Stuck = append(s.Stuck, model.Failure{Cause: reason, Jobs: []*model.JobWithAttempts{job}})
}

// Trials writes how far the run has come: "12/36 trials". A GitHub Actions run has no planned trials, and counts its jobs.
func (s *Status) Trials() string {
	unit := "trials"
	if s.isActionsRun {
		unit = "jobs"
	}
	done, total := s.Progress()
	return fmt.Sprintf("%d/%d %s", done, total, unit)
}

// Progress gives the counts that Trials writes.
func (s *Status) Progress() (done, total int) {
	if s.isActionsRun {
		return s.All.Ended, s.All.Jobs
	}
	return s.TrialsDone, s.TrialsPlanned
}

// TimeLeft writes the ETA. It is empty while that is unknown.
func (s *Status) TimeLeft() string {
	if !s.ETA.Known {
		return ""
	}
	return "ETA " + display.Span(s.ETA.Value.Seconds())
}

// Usage says what the run has used so far.
func (s *Status) Usage() string {
	jobTime := display.Span(s.Seconds) + " of job time"
	if s.GPUSeconds == 0 {
		return jobTime
	}
	return Join(GPUHours(s.GPUSeconds)+" GPU-hours", jobTime)
}

// GPUHours writes GPU-seconds as hours, without the unit.
func GPUHours(gpuSeconds float64) string { return model.Figure(gpuSeconds / time.Hour.Seconds()) }

// FailureLines gives a line for each cause of failure, with the jobs that it hit and the place in the first job's log that shows it.
// The run's Problem comes last.
func (s *Status) FailureLines() []string {
	var lines []string
	for _, f := range s.Failures {
		first := f.Jobs[0].EffectiveAttempt().Outcome()
		summary := display.Plural(len(f.Jobs), "job") + " failed"
		if first.Phase != "" {
			summary += " while " + phaseText(first.Phase)
		}
		where := NameList(JobNames(f.Jobs))
		if first.Log != "" {
			where += "; " + placeInLog(first)
		}
		lines = append(lines, fmt.Sprintf("%s: %s (%s)", summary, cmp.Or(f.Cause, "no cause is known"), where))
		if !strings.Contains(f.Cause, first.Text) {
			lines = append(lines, fmt.Sprintf("  %.200s", first.Text))
		}
	}
	if s.Problem != "" {
		lines = append(lines, s.Problem)
	}
	return lines
}

// countUnder counts a job's state in the set with that name, and adds the set if it is new.
func countUnder(sets []JobCounts, name string, state model.JobState) []JobCounts {
	i := slices.IndexFunc(sets, func(o JobCounts) bool { return o.Name == name })
	if i < 0 {
		i = len(sets)
		sets = append(sets, JobCounts{Name: name})
	}
	sets[i].add(state)
	return sets
}

func (o *JobCounts) add(state model.JobState) {
	o.Jobs++
	if state.Final() {
		o.Ended++
	} else if state != model.Queued {
		o.Active++
	}
	switch state {
	case model.Succeeded:
		o.Succeeded++
	case model.Failed:
		o.Failed++
	}
}

// SuccessRate is the share of the jobs that succeeded among those that succeeded or failed, such as "87%".
// It is rounded down, so that it is 100% only if none failed. It is empty while there are no such jobs.
func (o JobCounts) SuccessRate() string {
	if o.Succeeded+o.Failed == 0 {
		return ""
	}
	return fmt.Sprintf("%d%%", 100*o.Succeeded/(o.Succeeded+o.Failed))
}

// state reduces the jobs' states to one.
func (o JobCounts) state() model.JobState {
	switch {
	case o.Active > 0:
		return model.Running
	case o.Ended < o.Jobs:
		return model.Queued
	case o.Failed > 0:
		return model.Failed
	case o.Succeeded < o.Jobs:
		return model.Cancelled
	}
	return model.Succeeded
}
