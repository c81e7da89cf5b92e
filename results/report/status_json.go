package report

import (
	"time"

	"sweeptui/model"
)

// StatusJSON is what `status --json` prints. The caller adds what a run's state cannot tell: Dir, URL, ReadOnly and Supervisor.
type StatusJSON struct {
	Name          string                  `json:"name"`
	Dir           string                  `json:"dir"`
	URL           string                  `json:"url,omitempty"` // of a GitHub Actions run, which has no Dir
	State         model.JobState          `json:"state"`
	Executor      string                  `json:"executor"`
	Revision      int                     `json:"revision"` // of the plan; each applied edit of the sweep raises it
	Simulated     bool                    `json:"simulated"`
	ReadOnly      string                  `json:"read_only,omitempty"`  // why the run cannot be changed
	WhyStale      string                  `json:"stale,omitempty"`      // why the jobs' states may be out of date
	Problem       string                  `json:"problem,omitempty"`    // what went wrong in ending the run, apart from its jobs
	Unreadable    []string                `json:"unreadable,omitempty"` // damaged lines of the journals
	CollectState  model.JobState          `json:"collect,omitempty"`    // of the step that gathers the run's artifacts after its jobs, if there is one
	ETASeconds    model.Optional[float64] `json:"eta_seconds"`
	Supervisor    *SupervisorJSON         `json:"supervisor"`
	Tuning        *Tuning                 `json:"tuning,omitempty"`
	Jobs          []jobJSON               `json:"jobs"`
	RemovedByEdit []jobJSON               `json:"replaced,omitempty"`
	Failures      []failureJSON           `json:"failures"`
}

// SupervisorJSON says where a run's supervisor process is running.
type SupervisorJSON struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
}

type jobJSON struct {
	Name            string                  `json:"name"`
	Title           string                  `json:"title,omitempty"`
	Group           string                  `json:"group"` // such as "single-node" or "eval"
	State           model.JobState          `json:"state"`
	Attempts        int                     `json:"attempts"`
	SchedulerID     string                  `json:"scheduler_id,omitempty"`
	TrialsDone      model.Optional[int]     `json:"trials_done"`
	TrialsPlanned   model.Optional[int]     `json:"trials_planned"`
	RunSeconds      model.Optional[float64] `json:"run_seconds"`
	GPUSeconds      model.Optional[float64] `json:"gpu_seconds"`
	Cause           string                  `json:"cause,omitempty"`
	Error           string                  `json:"error,omitempty"`
	Phase           model.Phase             `json:"phase,omitempty"`
	LastServerReply string                  `json:"answer,omitempty"` // while the server is still starting
	ActionsStep     string                  `json:"step,omitempty"`
	Score           model.Optional[float64] `json:"score,omitzero"` // of an accuracy eval
	Node            *model.Node             `json:"node,omitempty"`

	model.QueueStatus // adds why the job is queued, its expected start and its nodes
}

type failureJSON struct {
	Cause string   `json:"cause"`
	Jobs  []string `json:"jobs"`
}

// NewStatusJSON describes a run and each of its jobs.
func NewStatusJSON(state *model.State, now time.Time) StatusJSON {
	plan := state.Plan
	status := NewStatus(state, now)
	out := StatusJSON{
		Name: plan.Name, State: status.State, Executor: plan.Executor, Revision: plan.Revision,
		Simulated: plan.Simulated, Problem: status.Problem, Unreadable: status.Unreadable, CollectState: status.CollectState, Jobs: []jobJSON{}, Failures: []failureJSON{},
	}
	out.Tuning = status.Tuning
	out.WhyStale, _ = state.Stale()
	if status.ETA.Known {
		out.ETASeconds = model.Known(status.ETA.Value.Round(time.Second).Seconds())
	}
	for _, job := range state.Jobs {
		entry := newJobJSON(job, now)
		if plan.IsActionsRun() { // GitHub does not say how many GPUs a job holds, or how many trials it runs
			entry.GPUSeconds = model.Optional[float64]{}
			entry.TrialsDone = model.Optional[int]{}
			entry.TrialsPlanned = model.Optional[int]{}
		}
		if !job.RemovedByEdit {
			entry.State = status.Tuning.ShownState(job) // a pruned job shows as queued while tuning may still choose it
			out.Jobs = append(out.Jobs, entry)
		} else if !job.Pruned() {
			out.RemovedByEdit = append(out.RemovedByEdit, entry)
		}
	}
	for _, f := range status.Failures {
		out.Failures = append(out.Failures, failureJSON{f.Cause, JobNames(f.Jobs)})
	}
	return out
}

func newJobJSON(job *model.JobWithAttempts, now time.Time) jobJSON {
	attempt := job.LastAttempt()
	out := jobJSON{
		Name: job.Name, Title: job.Title, Group: job.Group, State: job.State(),
		Attempts: countAttempts(job), SchedulerID: attempt.SchedulerID(), QueueStatus: attempt.QueueStatus(),
	}
	done, planned := job.Trials()
	out.TrialsDone = model.Known(done)
	out.TrialsPlanned = model.Known(planned)
	if seconds := job.Seconds(now); seconds > 0 {
		out.RunSeconds = model.Known(seconds)
		out.GPUSeconds = model.Known(job.GPUSeconds(now))
	}
	if outcome := job.EffectiveAttempt().Outcome(); outcome != nil {
		out.Cause = outcome.Cause
		out.Error = outcome.Text
		out.Phase = outcome.Phase
		out.QueueStatus = model.QueueStatus{Nodes: out.Nodes} // why it waited no longer matters
	} else if progress := job.LiveProgress(); progress != nil {
		out.Phase = progress.Phase
		out.LastServerReply = progress.LastServerReply
		out.ActionsStep = progress.ActionsStep
	}
	// Started and Scored are events of the attempt, and nil until they happen.
	if attempt.Started != nil {
		out.Node = attempt.Started.Node
	}
	if attempt.Scored != nil {
		out.Score = attempt.Scored.Score
	}
	return out
}

// countAttempts counts a job's attempts that were submitted or failed, and a retry that is still pending.
func countAttempts(job *model.JobWithAttempts) int {
	n := 0
	for _, a := range job.Attempts {
		isPendingRetry := a.Retry != nil && !a.Over()
		if a.Submitting != nil || a.State() == model.Failed || isPendingRetry {
			n++
		}
	}
	return n
}
