package model

import "time"

// DefaultMargin is the fraction of the best value within which another config counts as close to the best.
const DefaultMargin = 0.05

// Results are configs with their trials, from a run or from other tools' files.
type Results struct {
	Name     string
	Configs  []Config
	Rank     Metric // what to rank by unless the user says otherwise
	Margin   float64
	Files    []string // the result files that were read
	Problems []string // files and journal lines that could not be read, each with the cause

	Coverage *Coverage // how many rows tuning tried; nil unless the run is tuned. Pruned rows have no configs
}

// A Config is a job at one load point: the thing that is ranked. The sweep's stop-early setting, which some fields mention, ends
// a trial that clearly misses a limit, and skips the job's heavier loads.
type Config struct {
	Name      string // unique within its results
	Key       string // set for a run's own configs
	JobID     string // set for a run's own configs
	PointKey  string // the key of its point; set for a run's own configs
	Job       string // configs with the same Source and Job ran on the same server setup
	Source    string // the name of its run, file or folder
	Params    Params // matrix and load values
	Command   string // the server's command, if known
	Simulated bool

	Setup string   // what ran before Command, if known
	Env   []EnvVar // the variables that the sweep set for Setup and Command
	Price float64  // of a GPU-hour; 0 if unknown
	Ended *Outcome // how its job last ended, or Pruned if stop-early skipped this load; nil while the job runs, and for another tool's results

	Provenance Provenance // when it was measured, and on what

	Workload     string   // the label of its workload; only configs with the same label are compared
	WorkloadSpec Workload // the same workload as structured data; zero where only the label was saved
	LoadGroup    string   // the load's intensity, as in "concurrency 8"; latencies are ranked only within one group
	Concurrency  int      // 0 if there is no cap
	Rate         float64  // offered requests/s; 0 for a closed loop or a trace
	Trace        bool
	PrefillOnly  bool // one output token, so there is no TPOT and limits on it are skipped
	GPUs         int  // 0 if unknown

	Trials            []Trial    // valid and invalid, by number
	Superseded        []Trial    // kept but never pooled: they have another fingerprint, or stopped early for a limit since loosened
	Pooled            Metrics    // over the valid trials
	PooledWholeTrials *Metrics   // the same over whole trials, if Pooled is over steady windows
	Breakdown         *Breakdown // Pooled by class, turn and context length; nil unless it has classes or conversations
	Approximate       bool       // the percentiles in Pooled are means of the trials' percentiles

	SLO           []Limit
	Search        *Search // set on each probe; the probes of one search share the pointer
	Eval          *EvalResult
	RemovedByEdit bool

	// Flagged holds the warnings that ranking raised (such as "overloaded"), each with its reason, as read from a filtered export.
	// They cannot be recomputed, since the export may lack the configs that this config was compared with.
	Flagged map[string]string
}

// SameJob reports whether two configs are known to have run on the same server setup.
func (c *Config) SameJob(other *Config) bool {
	return c.Job != "" && c.Job == other.Job && c.Source == other.Source
}

// Valid returns the trials that count.
func (c *Config) Valid() []*Trial {
	valid := make([]*Trial, 0, len(c.Trials))
	for i := range c.Trials {
		if c.Trials[i].Invalid == "" {
			valid = append(valid, &c.Trials[i])
		}
	}
	return valid
}

// An EvalResult is the accuracy of a config's server setup.
type EvalResult struct {
	Score    Optional[float64] // the lowest over its tasks; unknown until the eval has run
	MinScore Optional[float64] // the score that it must reach
	Failed   bool              // the eval job ended without a score
}

// A Trial is one measurement of a config.
type Trial struct {
	Number      int    `json:"number"`
	Attempt     int    `json:"attempt,omitempty"`
	ClientRun   int    `json:"client_run,omitempty"`  // within an attempt, equal for the trials that one call of the sweep's client.command wrote
	ServerStart string `json:"server_load,omitempty"` // equal for trials in one life of a server; empty if unknown
	Fingerprint string `json:"fingerprint,omitempty"`
	Invalid     string `json:"invalid,omitempty"` // why it cannot be ranked

	// Miss is set, if the sweep has stop-early, when the trial misses a limit by more than noise could explain. The trial may be
	// stopped early for that, and is then Invalid too.
	Miss         *ClearMiss `json:"clear_miss,omitempty"`
	StoppedEarly bool       `json:"cut,omitempty"`

	// Ended is when the trial was over, or zero if that is unknown. In a run, it is the time of the trial's event.
	Ended time.Time `json:"ended,omitzero"`

	Completed    Optional[int] `json:"completed"`
	Failed       Optional[int] `json:"failed"`
	FirstError   string        `json:"first_error,omitempty"`
	Seconds      float64       `json:"seconds,omitempty"`
	InputTokens  int           `json:"input_tokens,omitempty"`  // of completed requests, as are the next two
	OutputTokens int           `json:"output_tokens,omitempty"` // 0 if unknown
	AskedTokens  int           `json:"asked_tokens,omitempty"`  // output tokens asked for
	Metrics      Metrics       `json:"metrics"`

	// SentTokens is how many prompt tokens were sent, if the server's count in InputTokens disagrees.
	SentTokens int `json:"sent_tokens,omitempty"`

	Breakdown *Breakdown `json:"breakdown,omitempty"` // Metrics by class, turn and context length; nil unless it has classes or conversations
	Outgrown  int        `json:"outgrown,omitempty"`  // conversations that ended early, at the server's maximum context length
	Users     int        `json:"users,omitempty"`     // those who sent a request, in a closed loop of conversations

	Window       Window     `json:"window,omitempty"`        // whether Metrics covers the steady window or the whole trial
	Steady       SteadySpan `json:"steady,omitzero"`         // the extent of the steady window
	WholeMetrics *Metrics   `json:"whole_metrics,omitempty"` // over the whole trial, if Metrics covers the steady window

	TooShort         bool              `json:"too_short,omitempty"` // too short to have a steady window
	HasSamples       bool              `json:"has_samples,omitempty"`
	QueueKeptGrowing Optional[bool]    `json:"grows,omitzero"`         // in the server; unknown without samples
	ClientBound      string            `json:"client_bound,omitempty"` // why the client was the bottleneck
	LateP99          Optional[float64] `json:"late_p99_ms,omitzero"`   // how long after their scheduled time requests were sent
	Sparkline        Sparkline         `json:"shape,omitzero"`
	RequestsHash     string            `json:"manifest,omitempty"` // SHA-256 of the requests sent
	File             string            `json:"file,omitempty"`     // its samples or summary

	Readings *Readings `json:"readings,omitempty"` // nil if none was taken

	// GoodputWithin names the limits that the goodput in Metrics was counted against. It does not apply under other limits.
	GoodputWithin string `json:"goodput_within,omitempty"`
	// InferenceXRow is the trial's original row from an InferenceX result file, kept so that an export can write it back unchanged.
	InferenceXRow Value `json:"stated,omitempty"`

	// Recording reads the samples. It is nil for a trial that has only a summary.
	Recording func() (Recording, error) `json:"-"`
}

// SparklinePoints is how many equal groups of requests a Sparkline has, at most.
const SparklinePoints = 16

// A Sparkline is a small chart of a trial: the median latencies of groups of requests, by order of arrival. 0 is a gap.
type Sparkline struct {
	TTFT []float32 `json:"ttft,omitempty"`
	TPOT []float32 `json:"tpot,omitempty"`
	E2E  []float32 `json:"e2e,omitempty"`

	// How many values at the start and at the end of each line lie outside the steady window.
	RampUp int `json:"ramp_up,omitempty"`
	Drain  int `json:"drain,omitempty"`

	Readings *ReadingLines `json:"readings,omitempty"`
}

// Of returns the line for a latency; TPOT stands in for ITL.
func (s Sparkline) Of(l Latency) []float32 {
	switch l {
	case TTFT, FirstTTFT, LaterTTFT:
		return s.TTFT
	case TPOT, ITL:
		return s.TPOT
	case E2E:
		return s.E2E
	}
	return nil
}
