package inferencex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
)

// Values from InferenceX's YAML files and CI matrix.
const (
	fixedSeqLen   = "fixed-seq-len"  // the scenario type whose requests have fixed lengths
	agenticCoding = "agentic-coding" // the scenario type that replays coding agents' traces
	none          = "none"           // no speculative decoding, or no KV offloading
	dram          = "dram"           // the KV cache is offloaded to CPU memory

	agenticSeconds = 3600 // how long a replay lasts by default
)

var scenarioTypes = []string{fixedSeqLen, agenticCoding}

// An Entry is one item of InferenceX's CI matrix: a server setup and its concurrencies. Its JSON is what InferenceX's matrix
// generator prints.
type Entry struct {
	Setup
	*Lengths     // nil for an agentic entry
	*Agentic     // nil for a fixed-length entry
	*Parallelism // nil for a multi-node entry

	Prefill      *Worker    `json:"prefill,omitempty"`
	Decode       *Worker    `json:"decode,omitempty"`
	Conc         Concs      `json:"conc"`
	SpecDecoding string     `json:"spec-decoding"`
	ExpName      string     `json:"exp-name"` // the experiment's name, which begins the names of result files
	Router       *Component `json:"router,omitempty"`
	Transfer     string     `json:"kv-p2p-transfer,omitempty"` // how the KV cache gets from prefill to decode workers

	Disagg       model.Optional[bool] `json:"disagg,omitzero"` // prefill and decode are disaggregated
	RunEval      model.Optional[bool] `json:"run-eval,omitzero"`
	EvalOnly     bool                 `json:"eval-only,omitempty"` // run the eval and skip the benchmark
	EvalConc     int                  `json:"eval-conc,omitempty"`
	EvalAllConcs bool                 `json:"eval-all-concs,omitempty"` // run the eval at every concurrency in Conc

	Extra model.Params `json:"extra,omitempty"` // in a matrix read from JSON, the keys that have no field here

	configKey    string       // the top-level key, in InferenceX's YAML file, that the entry was generated from
	at           Place        // its line in that file, or its position in a matrix read from JSON
	originalJSON model.Params // the original JSON object, if the matrix was read from JSON
}

// A Setup is what runs, and on which kind of machine.
type Setup struct {
	Image       string `json:"image"`
	Model       string `json:"model"`
	ModelPrefix string `json:"model-prefix"` // the model's short name, such as dsr1
	Precision   string `json:"precision"`
	Framework   string `json:"framework"`
	Runner      string `json:"runner"` // a GitHub runner label, or one runner's name
}

// Lengths are the token counts of each request.
type Lengths struct {
	ISL         int `json:"isl"`
	OSL         int `json:"osl"`
	MaxModelLen int `json:"max-model-len"`
}

// Agentic describes a replay of coding agents' traces.
type Agentic struct {
	Scenario   string     `json:"scenario-type"`
	Offloading string     `json:"kv-offloading"`
	Backend    *Component `json:"kv-offload-backend,omitempty"`
	DRAMGB     int        `json:"total-cpu-dram-gb"`
	Duration   int        `json:"duration"`
}

// A Parallelism is how one server spreads over GPUs.
type Parallelism struct {
	TP                int  `json:"tp"`
	EP                int  `json:"ep"`
	DPAttn            bool `json:"dp-attn"`
	*ExtraParallelism      // nil in early versions of InferenceX, which lack these settings
}

// ExtraParallelism holds the degrees of pipeline, decode-context and prefill-context parallelism.
type ExtraParallelism struct {
	PP  int `json:"pp"`
	DCP int `json:"dcp-size"`
	PCP int `json:"pcp-size"`
}

// A Worker is the prefill or decode side of a multi-node server.
type Worker struct {
	Count int `json:"num-worker"`
	Parallelism
	Hardware string   `json:"hardware,omitempty"`
	Settings []string `json:"additional-settings,omitzero"` // NAME=value; an empty list is printed as [], and nil is left out
}

// A Component is a router or a KV offload backend.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

// Concs are an entry's concurrencies: in JSON a list for a multi-node entry, else one number.
type Concs struct {
	Values []int
	Listed bool // written as a JSON list
}

func (c Concs) MarshalJSON() ([]byte, error) {
	if c.Listed {
		return json.Marshal(c.Values)
	}
	return json.Marshal(c.Values[0])
}

func (c *Concs) UnmarshalJSON(data []byte) error {
	c.Listed = data[0] == '['
	if c.Listed {
		return json.Unmarshal(data, &c.Values)
	}
	c.Values = make([]int, 1)
	return json.Unmarshal(data, &c.Values[0])
}

func (c Concs) highest() int { return slices.Max(c.Values) }

func joinInts(values []int, separator string) string {
	words := make([]string, len(values))
	for i, n := range values {
		words[i] = strconv.Itoa(n)
	}
	return strings.Join(words, separator)
}

// distinct returns the values sorted, each once.
func distinct(values []int) []int { return slices.Compact(slices.Sorted(slices.Values(values))) }

// Multinode reports whether the entry has prefill and decode workers.
func (e *Entry) Multinode() bool { return e.Prefill != nil }

// extraOrDefault returns the ExtraParallelism, or all degrees 1 if it is nil.
func (s *Parallelism) extraOrDefault() ExtraParallelism {
	if s.ExtraParallelism == nil {
		return ExtraParallelism{1, 1, 1}
	}
	return *s.ExtraParallelism
}

// GPUs is how many GPUs one server with this parallelism takes.
func (s *Parallelism) GPUs() int { return s.TP * s.extraOrDefault().PP * s.extraOrDefault().PCP }

func lengthName(isl, osl int) string {
	switch {
	case isl == 1024 && osl == 1024:
		return "1k1k"
	case isl == 8192 && osl == 1024:
		return "8k1k"
	}
	return fmt.Sprintf("%d_%d", isl, osl)
}

func (e *Entry) agenticExpName() string {
	conc := e.Conc.Values[0]
	name := fmt.Sprintf("%s_%s_conc%d", e.ModelPrefix, e.topologyTag(), conc)
	if e.Backend != nil {
		name += "_kvdram-" + e.Backend.Name
	}
	if e.Multinode() {
		return name
	}
	if e.Backend == nil {
		name += "_kvnone"
	}
	if e.SpecDecoding != none {
		name += "_spec-" + e.SpecDecoding
	}
	return name
}

// topologyTag describes the entry's GPUs for ExpName: tp8, or p1x4_d2x8 for one prefill worker at TP 4 and two decode
// workers at TP 8.
func (e *Entry) topologyTag() string {
	if e.Multinode() {
		return "p" + e.Prefill.tag() + "_d" + e.Decode.tag()
	}
	return "tp" + strconv.Itoa(e.TP)
}

// tag describes the worker for ExpName: 2x8ep8dpa is two workers at TP 8 and EP 8, with data-parallel attention.
func (w *Worker) tag() string {
	tag := fmt.Sprintf("%dx%d", w.Count, w.TP)
	if w.EP != 1 {
		tag += "ep" + strconv.Itoa(w.EP)
	}
	if w.DPAttn {
		tag += "dpa"
	}
	return tag
}

// speculation names the entry's speculative decoding, and is empty if it has none.
func (e *Entry) speculation() string {
	if e.SpecDecoding == none {
		return ""
	}
	return e.SpecDecoding
}
