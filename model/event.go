package model

import "time"

// A Kind says what an event reports. The comment on each kind names the fields of Event that it sets.
type Kind string

// User requests, written by the screens and commands.
const (
	CancelRequested Kind = "cancel" // Job, Attempt
	RetryRequested  Kind = "retry"  // Job, Attempt (the new one), Submission, Reason, Configs, Trials. The supervisor writes these too
	TrialsRequested Kind = "trials" // Job, Configs, Trials. The user wants more trials

	CancelTuning Kind = "cancel-tuning" // Revision, UserRequestsSeen. Tuning is to start no more jobs
	ResumeTuning Kind = "resume-tuning" // Revision, UserRequestsSeen, Submission
)

// From the supervisor.
const (
	Submitting     Kind = "submitting" // SubmitTry. From here on, the executor may have the job
	Submitted      Kind = "submitted"  // SubmitTry, ID
	Deferred       Kind = "deferred"   // SubmitTry. This try certainly did not reach the executor
	Waiting        Kind = "waiting"    // QueueStatus
	ResourcesFreed Kind = "released"   // Outcome, ExternalCause, JournalSize. The processes and the allocation are gone
	Health         Kind = "health"     // Why: the reason that polling the executor fails; empty once it works again
	Tuned          Kind = "tuning"     // Tuning, Revision, UserRequestsSeen
	RunEnded       Kind = "run-ended"  // Revision, UserRequestsSeen; Outcome for a GitHub Actions run. All the work seen so far is done
)

// From the job process.
const (
	Started    Kind = "started"    // Node
	Ready      Kind = "ready"      // Fingerprint. The server is up
	Progressed Kind = "progress"   // Progress
	Measured   Kind = "trial"      // Measurement
	Scored     Kind = "score"      // Score, of an accuracy eval
	Finished   Kind = "finished"   // Outcome
	CleanedUp  Kind = "cleaned-up" // No fields. The sweep's server.stop command has run, and the GPUs can be given up
)

// Unreadable is never written. A journal's reader substitutes it for a damaged line; Why names the line and the damage.
const Unreadable Kind = "unreadable"

// An Event is one line of a journal.
type Event struct {
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"` // by its writer's clock
	Job     string    `json:"job,omitempty"`
	Attempt int       `json:"attempt,omitempty"`

	// Submission identifies the user's command behind an attempt, whose environment the attempt gets.
	Submission  string      `json:"ask,omitempty"`
	Why         string      `json:"why,omitempty"`
	Reason      RetryReason `json:"reason,omitempty"`
	RequestFile string      `json:"request,omitempty"` // set on a user request: the file that held it
	Trials      int         `json:"trials,omitempty"`  // how many each of Configs is to get
	Configs     []string    `json:"configs,omitempty"` // the keys of the configs to measure; for TrialsRequested, empty means all of the job's

	SubmitTry        int    `json:"try,omitempty"`          // counts the tries at submitting one attempt
	ID               string `json:"id,omitempty"`           // the executor's id for the attempt
	JournalSize      int64  `json:"journal_size,omitempty"` // bytes in the attempt's journal when the attempt ended
	UserRequestsSeen int    `json:"requests,omitempty"`     // how many cancels, retries and so on the event's writer had read
	Revision         int    `json:"revision,omitempty"`     // the plan's revision that the writer had seen; each edit of the sweep makes a new revision
	ExternalCause    bool   `json:"external,omitempty"`     // the job failed, but not through its own settings

	QueueStatus *QueueStatus      `json:"wait,omitempty"`
	Node        *Node             `json:"node,omitempty"`
	Fingerprint *Fingerprint      `json:"fingerprint,omitempty"`
	Progress    *Progress         `json:"progress,omitempty"`
	Measurement *Measurement      `json:"measurement,omitempty"`
	Score       Optional[float64] `json:"score,omitzero"`
	Outcome     *Outcome          `json:"outcome,omitempty"`
	Tuning      *TuningStatus     `json:"tuning,omitempty"`
}

// A QueueStatus is the executor's report on a job that has not ended, such as why the job is still queued.
type QueueStatus struct {
	Reason      string    `json:"reason,omitempty"`
	Start       time.Time `json:"start,omitzero"` // when the executor expects to start the job
	Nodes       string    `json:"nodes,omitempty"`
	NeverStarts bool      `json:"never,omitempty"` // the job can never start with the resources that it requests
}

// Suspended is the Reason of a job that has started, and that the scheduler has stopped for a while.
const Suspended = "suspended"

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
	Server string            `json:"server,omitempty"` // the version that the server reports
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
	Phase           Phase     `json:"phase"`
	ConfigKey       string    `json:"config,omitempty"`
	PointKey        string    `json:"point,omitempty"`
	ProbedLoad      float64   `json:"probe,omitempty"`  // the load that a search is trying
	TrialNumber     int       `json:"trial,omitempty"`  // the trial's number among those that count for its config, from 1
	FractionDone    float64   `json:"done,omitempty"`   // 0 to 1
	Sparkline       Sparkline `json:"shape,omitzero"`   // latencies of the requests that have ended so far
	LastServerReply string    `json:"answer,omitempty"` // what a starting server last said to a request
	ActionsStep     string    `json:"step,omitempty"`   // the current step of a GitHub Actions job
}

// A Measurement is the result of a finished trial, with its config's pooled figures so far.
type Measurement struct {
	PointKey          string     `json:"point"`
	ProbedLoad        float64    `json:"probe,omitempty"`
	ReportedLoad      Params     `json:"variant,omitempty"`       // load values, such as concurrency, read from the result file of a user's client
	Workload          string     `json:"workload,omitempty"`      // the workload's label, if the client reports one
	WorkloadSpec      *Workload  `json:"workload_spec,omitempty"` // the same workload as structured data
	GPUs              int        `json:"gpus,omitempty"`          // the GPU count, if the result file of an InferenceX job states one
	Trial             Trial      `json:"trial"`
	Pooled            *Metrics   `json:"pooled"`                 // over the config's valid trials of this fingerprint, so far
	PooledWholeTrials *Metrics   `json:"pooled_whole,omitempty"` // set if Pooled covers only the steady windows
	Breakdown         *Breakdown `json:"breakdown,omitempty"`    // Pooled by class, turn and context length
	Approximate       bool       `json:"approximate,omitempty"`  // the percentiles in Pooled are means of the trials' percentiles
}

// An Outcome is how an attempt ended.
type Outcome struct {
	State JobState `json:"state"`
	Cause string   `json:"cause,omitempty"` // short, and the same for jobs that failed alike
	Phase Phase    `json:"phase,omitempty"`
	Text  string   `json:"text,omitempty"` // the line of a log that best explains the failure
	Log   string   `json:"log,omitempty"`  // the name of the log that has that line
	Line  int      `json:"line,omitempty"`
	// Interrupted is set if a signal ended the job, so that only the executor knows the cause.
	Interrupted bool `json:"interrupted,omitempty"`
	// Transient is set for preemption or a failed node, after which the job is retried automatically.
	Transient bool `json:"transient,omitempty"`
}
