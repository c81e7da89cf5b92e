package inferencex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An Agent stands in for the GitHub runner that takes one attempt at a job.
type Agent struct {
	Name        string `json:"name"`      // the launcher's name, _, and something that ends in a digit
	Workspace   string `json:"workspace"` // its copy of the checkout
	PythonCache string `json:"python_cache"`
	RunID       string `json:"run_id"`
	Attempt     string `json:"attempt"`
}

// ResultFilename is the stem of the files that the launcher must leave.
func (j *Job) ResultFilename(runner string) string {
	e := &j.Entry
	sizes := func(s *Parallelism) string {
		if s.Sizes == nil {
			return fmt.Sprintf("tp%d-ep%d", s.TP, s.EP)
		}
		return fmt.Sprintf("tp%d-pp%d-dcp%d-pcp%d-ep%d", s.TP, s.PP, s.DCP, s.PCP, s.EP)
	}
	side := func(w *Worker) string { return fmt.Sprintf("%s-dp%t-nw%d", sizes(&w.Parallelism), w.DPAttn, w.Count) }
	var topology string
	if e.Multinode() {
		topology = "prefill-" + side(e.Prefill) + "_decode-" + side(e.Decode)
	} else {
		topology = fmt.Sprintf("%s-dpa%t", sizes(e.Parallelism), e.DPAttn)
	}
	return fmt.Sprintf("%s_%s_%s_%s_disagg-%t_spec-%s_conc%s_%s",
		e.ExpName, e.Precision, e.Framework, topology, e.Disagg.Value, e.SpecDecoding, joinInts(e.Conc.Values, "x"), runner)
}

// An environment is a list of NAME=value in which each name stands once.
type environment []string

func (env *environment) unset(name string) {
	*env = slices.DeleteFunc(*env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// set takes names and values in turn.
func (env *environment) set(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		env.unset(pair[0])
		*env = append(*env, pair[0]+"="+pair[1])
	}
}

// declare sets variables to nothing, unless the user has exported them.
func (env *environment) declare(names ...string) {
	for _, name := range names {
		if !slices.ContainsFunc(*env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			env.set(name, "")
		}
	}
}

// Environment returns what the launcher gets, on top of what it inherits.
func (j *Job) Environment(agent Agent, inherited []string) []string {
	e := &j.Entry
	env := environment(slices.Clone(inherited))
	env.unset("IS_MULTINODE")
	env.unset("BENCHMARK_LOGS_DIR") // a launcher removes that directory with sudo
	lengths := Lengths{}
	if e.Lengths != nil {
		lengths = *e.Lengths
	}
	env.set(
		"GITHUB_WORKSPACE", agent.Workspace, "GITHUB_ACTIONS", "true", "GITHUB_RUN_ID", agent.RunID, "GITHUB_RUN_ATTEMPT", agent.Attempt,
		"RUNNER_NAME", agent.Name, "RUNNER_TYPE", e.Runner, "RESULT_FILENAME", j.ResultFilename(agent.Name),
		"EXP_NAME", e.ExpName, "IMAGE", e.Image, "MODEL", e.Model, "MODEL_PREFIX", e.ModelPrefix, "FRAMEWORK", e.Framework, "PRECISION", e.Precision,
		"ISL", strconv.Itoa(lengths.ISL), "OSL", strconv.Itoa(lengths.OSL), "MAX_MODEL_LEN", strconv.Itoa(lengths.MaxModelLen),
		"SPEC_DECODING", e.SpecDecoding, "DISAGG", strconv.FormatBool(e.Disagg.Value), "RANDOM_RANGE_RATIO", fmt.Sprint(rangeRatio),
		"PYTHONDONTWRITEBYTECODE", "1", "PYTHONPYCACHEPREFIX", agent.PythonCache,
	)
	if j.Dialect == August || !e.Multinode() {
		env.set("RUN_EVAL", strconv.FormatBool(j.Eval), "EVAL_ONLY", strconv.FormatBool(j.Eval))
		env.declare("HF_TOKEN")
	}
	if j.Dialect == August {
		j.setScenario(&env)
	}
	if e.Multinode() {
		j.setMultiNode(&env)
	} else {
		j.setSingleNode(&env)
	}
	return env
}

// rangeRatio is the shortest request's share of the nominal lengths.
const rangeRatio = 0.8

func (j *Job) setScenario(env *environment) {
	e := &j.Entry
	dramGB := "0"
	if e.Multinode() {
		dramGB = "600"
	}
	env.set(
		"SCENARIO_TYPE", fixedSeqLen, "SCENARIO_SUBDIR", "fixed_seq_len/", "IS_AGENTIC", "0", "DURATION", strconv.Itoa(agenticSeconds),
		"TOTAL_CPU_DRAM_GB", dramGB, "KV_OFFLOADING", "", "KV_OFFLOAD_BACKEND", "", "KV_OFFLOAD_BACKEND_METADATA", "",
		"ROUTER_METADATA", e.Router.metadata(), "KV_P2P_TRANSFER", e.Transfer, "RECIPE_FINGERPRINT", "",
		"REQUIRE_POWER", "0", "AIPERF_EXPERIMENTAL_FAST", "0", "SWEBENCH_USE_MODAL", "true",
	)
	env.declare("EVAL_LIMIT", "SWEBENCH_GEN_MODE", "MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET")
	if e.Agentic == nil {
		return
	}
	env.set("SCENARIO_TYPE", agenticCoding, "SCENARIO_SUBDIR", "agentic/", "IS_AGENTIC", "1", "TOTAL_CPU_DRAM_GB", strconv.Itoa(e.DRAMGB), "KV_OFFLOADING", e.Offloading)
	if e.Backend != nil {
		env.set("KV_OFFLOAD_BACKEND", e.Backend.Name, "KV_OFFLOAD_BACKEND_METADATA", e.Backend.metadata())
	}
}

func (c *Component) metadata() string {
	if c == nil {
		return ""
	}
	text, _ := json.Marshal(c) // two strings
	return string(text)
}

// FailedShare is how many of an agentic job's requests may fail.
const FailedShare = "0.10"

func (j *Job) setSingleNode(env *environment) {
	e := &j.Entry
	env.set(
		"TP", strconv.Itoa(e.TP), "EP_SIZE", strconv.Itoa(e.EP), "DP_ATTENTION", strconv.FormatBool(e.DPAttn), "CONC", strconv.Itoa(e.Conc.Values[0]),
		"HF_HUB_CACHE", "/mnt/hf_hub_cache/", "GITHUB_STEP_SUMMARY", "",
	)
	if j.Dialect == August {
		env.setSizes("", e.Sizes)
		env.set("GPU_COUNT", strconv.Itoa(e.GPUs()), "RESULT_DIR", "/workspace/results", "AIPERF_FAILED_REQUEST_THRESHOLD", FailedShare)
	}
}

func (env *environment) setSizes(prefix string, s *Sizes) {
	env.set(prefix+"PP_SIZE", strconv.Itoa(s.PP), prefix+"DCP_SIZE", strconv.Itoa(s.DCP), prefix+"PCP_SIZE", strconv.Itoa(s.PCP))
}

func (j *Job) setMultiNode(env *environment) {
	e := &j.Entry
	env.set("CONC_LIST", joinInts(e.Conc.Values, " "))
	for i, w := range []*Worker{e.Prefill, e.Decode} {
		prefix := []string{"PREFILL_", "DECODE_"}[i]
		env.set(prefix+"NUM_WORKERS", strconv.Itoa(w.Count), prefix+"TP", strconv.Itoa(w.TP), prefix+"EP", strconv.Itoa(w.EP), prefix+"DP_ATTN", strconv.FormatBool(w.DPAttn))
		if j.Dialect == August {
			env.setSizes(prefix, w.Sizes)
			env.set(prefix+"HARDWARE", w.Hardware)
		}
	}
	if j.Dialect == April {
		env.unset("RUNNER_TYPE")
	} else {
		conc := e.Conc.Values[0]
		env.set("EVAL_CONC", "", "CONC", "", "POWER_PRODUCER_SHA", "")
		if j.Eval {
			conc = e.EvalConc
			env.set("EVAL_CONC", joinInts(j.evalConcs(), " "))
		}
		if e.Agentic != nil {
			env.set("CONC", strconv.Itoa(conc))
		}
		env.set("KEEP_LOGS", "1") // or a launcher that fails deletes its finished points before they are read
	}
	for _, setting := range e.settings() {
		if name, text, found := strings.Cut(setting, "="); found && name != "" {
			env.set(name, text)
		}
	}
	env.set("IS_MULTINODE", "true")
}

// evalConcs are the concurrencies that a multi-node eval is asked for.
func (j *Job) evalConcs() []int {
	if j.Entry.EvalAllConcs {
		return j.Entry.Conc.Values
	}
	return []int{j.Entry.EvalConc}
}
