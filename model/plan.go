package model

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"
)

// Executors.
const (
	ExecutorLocal = "local"
	ExecutorSlurm = "slurm"

	// ExecutorActions stands for GitHub Actions, whose runs can be viewed but not started. No sweep can name it.
	ExecutorActions = "actions"
)

// Groups that a sweep's jobs fall into.
const (
	SingleNode = "single-node"
	MultiNode  = "multi-node"
	EvalGroup  = "eval"
)

// A Plan is a sweep expanded into jobs. It holds no secret.
type Plan struct {
	Name       string `json:"name"`
	Revision   int    `json:"revision"`       // 1 at first; each applied edit of the sweep adds 1
	Submission string `json:"ask,omitempty"`  // the submission that made this revision; see Event.Submission
	File       string `json:"file,omitempty"` // the sweep file
	Dir        string `json:"dir"`            // where commands run
	Commit     string `json:"commit,omitempty"`
	Simulated  bool   `json:"simulated,omitempty"`

	Trials      TrialCount `json:"trials"`
	Rank        Metric     `json:"rank"`
	Margin      float64    `json:"margin"`            // a config within this fraction of the best counts as close to it
	Confirm     bool       `json:"confirm,omitempty"` // if the lead is narrow, restart and remeasure the best config and the runner-up
	Tune        *Tune      `json:"tune,omitempty"`
	StopEarly   bool       `json:"stop_early,omitempty"` // skip further trials and heavier loads once a load clearly misses a limit
	Executor    string     `json:"executor"`
	Slurm       Slurm      `json:"slurm,omitzero"`
	Local       Local      `json:"local,omitzero"`
	MaxParallel int        `json:"max_parallel,omitempty"` // 0: the executor decides
	FailFast    int        `json:"fail_fast,omitempty"`    // start no more jobs after this many have failed; 0: never stop
	Canary      bool       `json:"canary,omitempty"`       // hold back the other jobs until the first has a valid trial
	Retries     int        `json:"retries"`                // automatic attempts after preemption or node failure
	Secrets     []string   `json:"secrets,omitempty"`      // the names, not the values, of the secrets written in the sweep file
	Collect     Template   `json:"collect,omitempty"`      // a command that runs each time the run ends, and writes artifacts into ${{ out }}

	Jobs []Job `json:"jobs"`
}

// HasScheduler reports whether a scheduler places the jobs on nodes, and gives them ids that users know.
// Otherwise they are processes of one host.
func (p *Plan) HasScheduler() bool { return p.Executor != ExecutorLocal }

// IsActionsRun reports whether the plan is a read-only copy of a GitHub Actions run. Its jobs have steps, and no planned trials.
func (p *Plan) IsActionsRun() bool { return p.Executor == ExecutorActions }

// Slurm says how to ask Slurm for allocations.
type Slurm struct {
	Partition string   `json:"partition,omitempty"`
	Account   string   `json:"account,omitempty"`
	QOS       string   `json:"qos,omitempty"`
	Args      []string `json:"args,omitempty"`
	Binary    string   `json:"binary,omitempty"`
	Cluster   Cluster  `json:"cluster,omitzero"`
}

// A Cluster is the Slurm cluster that a run was started on. All of the run's later commands go to the same cluster.
type Cluster struct {
	Name string `json:"name,omitempty"` // empty if its controller did not say
	Conf string `json:"conf,omitempty"` // SLURM_CONF, if that was set
}

// Environment adds the cluster's SLURM_CONF, so that Slurm's commands reach it from a shell where that is unset or different.
func (c Cluster) Environment(environment []string) []string {
	if c.Conf == "" {
		return environment
	}
	return append(slices.Clip(environment), "SLURM_CONF="+c.Conf)
}

// DefaultDeviceVariable is the environment variable that lists a job's GPUs, unless the sweep names another.
const DefaultDeviceVariable = "CUDA_VISIBLE_DEVICES"

// Local says which devices are divided among local jobs, and which environment variable lists a job's devices.
type Local struct {
	Devices  []string `json:"devices,omitempty"` // empty: the devices that Variable already lists, else all that are found
	Variable string   `json:"variable,omitempty"`
}

// A Job is one matrix row: one allocation and one server start.
type Job struct {
	ID     string `json:"id"` // its folder in the run; it stays the same across revisions
	Name   string `json:"name"`
	Key    string `json:"key"`              // equal for jobs that would run the same thing
	Group  string `json:"group"`            // such as SingleNode
	Title  string `json:"title,omitempty"`  // a longer name, for the detail pane
	Runner string `json:"runner,omitempty"` // the kind of machine (a GitHub runner label), by which success rates are counted
	Params Params `json:"params"`

	Resources  Resources   `json:"resources"`
	GPUs       int         `json:"gpus,omitempty"`  // the divisor of per-GPU figures
	Price      float64     `json:"price,omitempty"` // of a GPU-hour; it is no part of Key
	Env        []EnvVar    `json:"env,omitempty"`
	Setup      Template    `json:"setup,omitempty"`
	Server     *Server     `json:"server,omitempty"`
	Stop       Template    `json:"stop,omitempty"`   // a command that runs however the job ends
	Client     Template    `json:"client,omitempty"` // replaces the built-in client
	Eval       *Eval       `json:"eval,omitempty"`   // set in place of LoadPoints
	Inputs     []string    `json:"inputs,omitempty"` // files whose contents are part of the fingerprint
	LoadPoints []LoadPoint `json:"points,omitempty"`

	Launcher
}

// Launcher holds the settings of a job that runs an InferenceX launcher: a script that starts a server and measures it.
// It is zero for any other job.
type Launcher struct {
	Batch       bool          `json:"batch,omitempty"`           // one call of the launcher measures all the remaining points; false for an eval
	StopTimeout time.Duration `json:"stop_timeout_ns,omitempty"` // for the job's Stop
	Snapshot    string        `json:"snapshot,omitempty"`        // a copy of the InferenceX checkout, from which the first attempt takes its Inputs
}

// Resources are what a job asks for, on each of its nodes.
type Resources struct {
	GPUs    int           `json:"gpus,omitempty"`
	Nodes   int           `json:"nodes"`
	CPUs    int           `json:"cpus,omitempty"`
	Memory  string        `json:"memory,omitempty"` // as sbatch takes it
	Timeout time.Duration `json:"timeout_ns,omitempty"`
}

// An EnvVar sets or unsets a variable for a job's commands.
type EnvVar struct {
	Name  string   `json:"name"`
	Value Template `json:"value,omitempty"`
	Unset bool     `json:"unset,omitempty"`
}

// A Server is started by Commands, or is already up at URL.
type Server struct {
	Commands     []Command     `json:"commands,omitempty"`
	URL          Template      `json:"url,omitempty"`
	Ready        []Template    `json:"ready,omitempty"` // paths or URLs that answer once the server is up
	StartTimeout time.Duration `json:"start_timeout_ns"`
	HangTimeout  time.Duration `json:"hang_timeout_ns,omitempty"` // 0: the default
	Reset        Template      `json:"reset,omitempty"`           // a path that empties the prefix cache before each trial
	Restart      bool          `json:"restart,omitempty"`         // before each trial

	Metrics   []Template `json:"metrics,omitempty"`    // paths or URLs of Prometheus pages; if empty, the job looks for them
	NoMetrics bool       `json:"no_metrics,omitempty"` // read no page
}

// DefaultHangTimeout is how long a server may be stuck before its job fails.
const DefaultHangTimeout = 3 * time.Minute

// A Command is one process of a server. Name also names its log file.
type Command struct {
	Name string   `json:"name"`
	Text Template `json:"text"`
}

// An Eval measures the accuracy of another job's server setup.
type Eval struct {
	Command  Template          `json:"command"`
	MinScore Optional[float64] `json:"min_score,omitzero"`
	For      string            `json:"for,omitempty"` // that job's key
}

// A LoadPoint is one load that a job's server is put under, or a search over such loads.
type LoadPoint struct {
	Key           string         `json:"key"`            // within its job
	Name          string         `json:"name,omitempty"` // made of the load values that differ among the job's points; empty for a job's only point
	Values        Params         `json:"values"`
	Load          Load           `json:"load"`
	Workload      string         `json:"workload"`
	LoadGroup     string         `json:"load_group"` // the load's intensity, as in "concurrency 8"; latencies are compared only within one group
	SLO           []Limit        `json:"slo,omitempty"`
	Search        *Search        `json:"search,omitempty"`
	PerProbe      []ProbeFormula `json:"per_probe,omitempty"` // recomputed for each load that Search tries
	ForUserClient bool           `json:"free_form,omitempty"` // the sweep has its own client command: Values may hold any keys, and Load has only those in LoadKeys

	// LeastRequests is how many requests a trial's steady window needs for the percentiles in SLO. See [LoadPoint.RaiseRequests].
	LeastRequests int `json:"least_requests,omitempty"`
}

// A ProbeFormula is a load value that is computed from the concurrency or rate that a search is trying.
type ProbeFormula struct {
	Key  string `json:"key"`
	Expr string `json:"expr"`
	With Params `json:"with,omitempty"` // the matrix values that Expr reads
}

// Hash gives a short key for anything that JSON can hold.
func Hash[T any](v T) string {
	text, _ := json.Marshal(v)               // plans hold nothing that JSON refuses
	sum := sha256.Sum256(append(text, '\n')) // saved keys were made with the line end
	return hex.EncodeToString(sum[:6])
}
