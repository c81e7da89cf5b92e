package model

import "time"

// A Kind says what an event reports, and so which of its fields are set.
type Kind string

// Requests, from viewers.
const (
	// Each comment lists the fields of Event that the kind sets.
	CancelRequested Kind = "cancel" // Job, Attempt
	RetryRequested  Kind = "retry"  // Job, the new Attempt, Submission, Reason, Configs to measure again, Trials of each; also from the supervisor
	TrialsRequested Kind = "trials" // Job, Trials, Configs

	CancelTuning Kind = "cancel-tuning" // Revision, Requests: choose no more rows
	ResumeTuning Kind = "resume-tuning" // Revision, Requests, Submission
)

// From the supervisor.
const (
	Submitting Kind = "submitting" // Try: from here on the executor may have the job
	Submitted  Kind = "submitted"  // Try, ID
	Deferred   Kind = "deferred"   // Try: it is known not to have been submitted
	Waiting    Kind = "waiting"    // Wait
	Released   Kind = "released"   // Outcome, External, JournalSize: the processes and the allocation are gone
	Health     Kind = "health"     // Why: what keeps the supervisor from polling; empty when that is over
	Tuned      Kind = "tuning"     // Tuning, Revision, Requests
	RunEnded   Kind = "run-ended"  // Requests, Revision: all work up to these is done; Outcome, for a GitHub Actions run
)

// From the job process.
const (
	Started    Kind = "started"    // Node
	Ready      Kind = "ready"      // Fingerprint
	Progressed Kind = "progress"   // Progress
	Measured   Kind = "trial"      // Measurement
	Scored     Kind = "score"      // Score
	Finished   Kind = "finished"   // Outcome
	CleanedUp  Kind = "cleaned-up" // the stop command has run, and the devices were held until then
)

// Unreadable is never written. A reader puts it in the place of a line that is no event; Why says which, and why.
const Unreadable Kind = "unreadable"

// An Event is one line of a journal.
type Event struct {
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"` // by its writer's clock
	Job     string    `json:"job,omitempty"`
	Attempt int       `json:"attempt,omitempty"`

	// Submission identifies the user's command behind an attempt, whose environment the attempt gets.
	Submission string      `json:"ask,omitempty"`
	Why        string      `json:"why,omitempty"`
	Reason     RetryReason `json:"reason,omitempty"`
	Request    string      `json:"request,omitempty"` // set on a viewer's events: the file that held them
	Trials     int         `json:"trials,omitempty"`
	Configs    []string    `json:"configs,omitempty"` // keys; in a request for trials, empty for all of the job's

	Try         int    `json:"try,omitempty"` // counts the tries at submitting one attempt
	ID          string `json:"id,omitempty"`
	JournalSize int64  `json:"journal_size,omitempty"`
	Requests    int    `json:"requests,omitempty"` // how many requests from viewers the writer had seen
	Revision    int    `json:"revision,omitempty"` // the revision of the plan that the writer had seen
	External    bool   `json:"external,omitempty"` // the failure says nothing about the job's settings

	Wait        *Wait             `json:"wait,omitempty"`
	Node        *Node             `json:"node,omitempty"`
	Fingerprint *Fingerprint      `json:"fingerprint,omitempty"`
	Progress    *Progress         `json:"progress,omitempty"`
	Measurement *Measurement      `json:"measurement,omitempty"`
	Score       Optional[float64] `json:"score,omitzero"`
	Outcome     *Outcome          `json:"outcome,omitempty"`
	Tuning      *TuningStatus     `json:"tuning,omitempty"`
}

// A Wait is what the executor says of a job that it has not finished with.
type Wait struct {
	Reason string    `json:"reason,omitempty"`
	Start  time.Time `json:"start,omitzero"` // expected
	Nodes  string    `json:"nodes,omitempty"`
	Never  bool      `json:"never,omitempty"` // the job can never start with the resources that it requests
}

// A Node is where an attempt runs.
type Node struct {
	Host    string   `json:"host"`
	PID     int      `json:"pid"`
	CPUs    int      `json:"cpus"`
	Devices []string `json:"devices,omitempty"`
	Port    int      `json:"port,omitempty"`
}

// A Fingerprint is the hardware, server version, model and files that an attempt really ran with. Trials are pooled only if
// their fingerprints are equal.
type Fingerprint struct {
	GPU    string            `json:"gpu,omitempty"`
	Server string            `json:"server,omitempty"` // the version that it reports
	Model  string            `json:"model,omitempty"`
	Files  map[string]string `json:"files,omitempty"` // a hash by path
}

// A Phase is what an attempt is doing.
type Phase string

const (
	PhaseSubmit   Phase = "submitting"
	PhaseSetup    Phase = "setting up"
	PhaseStarting Phase = "loading"
	PhaseWarmup   Phase = "warming up"
	PhaseTrial    Phase = "measuring"
	PhaseEval     Phase = "evaluating"
	PhaseSteps    Phase = "running" // the steps of a GitHub Actions job
)

// Progress is how far the current phase has come.
type Progress struct {
	Phase     Phase     `json:"phase"`
	Config    string    `json:"config,omitempty"` // key
	Point     string    `json:"point,omitempty"`  // key
	Probe     float64   `json:"probe,omitempty"`  // the load that a search is trying
	Trial     int       `json:"trial,omitempty"`  // which of the config's counted trials this will be, from 1
	Done      float64   `json:"done,omitempty"`   // 0 to 1
	Sparkline Sparkline `json:"shape,omitzero"`   // of the requests that have ended, so shorter than a whole trial's
	Answer    string    `json:"answer,omitempty"` // what a starting server last said to a request
	Step      string    `json:"step,omitempty"`   // the current step of a GitHub Actions job
}

// A Measurement is the result of a finished trial, with its config's pooled figures so far.
type Measurement struct {
	Point        string     `json:"point"`
	Probe        float64    `json:"probe,omitempty"`
	Variant      Params     `json:"variant,omitempty"`       // load values that only a user's client's result states
	Workload     string     `json:"workload,omitempty"`      // the workload's label, if the client reports one
	WorkloadSpec *Workload  `json:"workload_spec,omitempty"` // what that label says, as data
	GPUs         int        `json:"gpus,omitempty"`          // those that a launcher's result says it ran on
	Trial        Trial      `json:"trial"`
	Pooled       *Metrics   `json:"pooled"`                 // over the config's valid trials of this fingerprint, so far
	PooledWhole  *Metrics   `json:"pooled_whole,omitempty"` // the same over whole trials, if Pooled is over steady windows
	Breakdown    *Breakdown `json:"breakdown,omitempty"`    // of Pooled
	Approximate  bool       `json:"approximate,omitempty"`
}

// An Outcome is how an attempt ended.
type Outcome struct {
	State JobState `json:"state"`
	Cause string   `json:"cause,omitempty"` // short, and the same for jobs that failed alike
	Phase Phase    `json:"phase,omitempty"`
	Text  string   `json:"text,omitempty"` // the first real error line
	Log   string   `json:"log,omitempty"`  // the name of the log that has it
	Line  int      `json:"line,omitempty"`
	// Interrupted: the job was signalled, so only the executor knows the cause.
	Interrupted bool `json:"interrupted,omitempty"`
	// Transient: preemption or node failure, after which the job is retried automatically.
	Transient bool `json:"transient,omitempty"`
}
