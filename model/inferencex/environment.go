package inferencex

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
)

// This file builds the environment variables that InferenceX's CI gives a launcher, the script that starts a server and measures
// it. They depend on the job's item of the CI matrix (j.Entry) and on the version of InferenceX (j.Dialect), whose
// traits say which features that version has. "Conc" is InferenceX's word for concurrency.

// A CIRunner stands in for the GitHub Actions runner that takes one attempt at a job.
type CIRunner struct {
	Name        string `json:"name"`      // the launcher's name, "_" and a suffix that ends in a digit, as in a real runner's name
	Workspace   string `json:"workspace"` // the project's directory in Checkout
	Checkout    string `json:"checkout"`  // the attempt's own copy of the InferenceX checkout
	PythonCache string `json:"python_cache"`
	RunID       string `json:"run_id"`
	Attempt     string `json:"attempt"`
}

// ResultFilename is the start of the names of the result files that the launcher must write.
func (j *Job) ResultFilename(runner string) string {
	e := &j.Entry
	// The name follows InferenceX's: dcp and pcp are decode and prefill context parallelism, dp and dpa say whether
	// attention is data-parallel, and nw is the number of workers.
	degrees := func(s *Parallelism) string {
		if s.ExtraParallelism == nil {
			return fmt.Sprintf("tp%d-ep%d", s.TP, s.EP)
		}
		return fmt.Sprintf("tp%d-pp%d-dcp%d-pcp%d-ep%d", s.TP, s.PP, s.DCP, s.PCP, s.EP)
	}
	side := func(w *Worker) string { return fmt.Sprintf("%s-dp%t-nw%d", degrees(&w.Parallelism), w.DPAttn, w.Count) }
	var topology string
	if e.Multinode() {
		topology = "prefill-" + side(e.Prefill) + "_decode-" + side(e.Decode)
	} else {
		topology = fmt.Sprintf("%s-dpa%t", degrees(e.Parallelism), e.DPAttn)
	}
	stem := fmt.Sprintf("%s_%s_%s_%s_disagg-%t_spec-%s_conc%s_%s",
		e.ExpName, e.Precision, e.Framework, topology, e.Disagg.Value, e.SpecDecoding, joinInts(e.Conc.Values, "x"), runner)
	if fingerprint := e.recipeFingerprint(); fingerprint != "" { // InferenceX's own hash of the server's configuration
		stem += "_recipe-" + fingerprint
	}
	return shorten(stem, j.Dialect.traits().maxFilename)
}

// shorten truncates a name to limit bytes and ends it with a hash of the full name, as InferenceX does.
func shorten(name string, limit int) string {
	if limit == 0 || len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:10])
	return strings.ToValidUTF8(name[:limit-len(suffix)], "") + suffix
}

// An environment is a list of NAME=value in which each name occurs once.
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

// defaultToEmpty sets variables to "", unless the user has exported them.
func (env *environment) defaultToEmpty(names ...string) {
	for _, name := range names {
		if !slices.ContainsFunc(*env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			env.set(name, "")
		}
	}
}

// Environment returns the launcher's environment: the inherited variables, with the job's variables set on top.
func (j *Job) Environment(runner CIRunner, inherited []string) []string {
	e := &j.Entry
	env := environment(slices.Clone(inherited))
	env.unset("IS_MULTINODE")
	env.unset("BENCHMARK_LOGS_DIR") // a launcher removes that directory with sudo
	traits := j.Dialect.traits()
	if !traits.pythonPackage {
		for _, p := range e.Extra { // the keys of the matrix item that Entry has no field for
			env.set(variableFor(p.Name), p.Value.String())
		}
	}
	lengths := Lengths{}
	if e.Lengths != nil {
		lengths = *e.Lengths
	}
	env.set(
		"GITHUB_WORKSPACE", runner.Workspace, "GITHUB_ACTIONS", "true", "GITHUB_RUN_ID", runner.RunID, "GITHUB_RUN_ATTEMPT", runner.Attempt,
		"RUNNER_NAME", runner.Name, "RUNNER_TYPE", e.Runner, "RESULT_FILENAME", j.ResultFilename(runner.Name),
		"EXP_NAME", e.ExpName, "IMAGE", e.Image, "MODEL", e.Model, "MODEL_PREFIX", e.ModelPrefix, "FRAMEWORK", e.Framework, "PRECISION", e.Precision,
		"ISL", strconv.Itoa(lengths.ISL), "OSL", strconv.Itoa(lengths.OSL), "MAX_MODEL_LEN", strconv.Itoa(lengths.MaxModelLen),
		"SPEC_DECODING", e.SpecDecoding, "DISAGG", strconv.FormatBool(e.Disagg.Value), "RANDOM_RANGE_RATIO", fmt.Sprint(rangeRatio),
		"PYTHONDONTWRITEBYTECODE", "1", "PYTHONPYCACHEPREFIX", runner.PythonCache,
	)
	if traits.multiNodeEvals || !e.Multinode() {
		env.set("RUN_EVAL", strconv.FormatBool(j.Eval), "EVAL_ONLY", strconv.FormatBool(j.Eval))
		env.defaultToEmpty("HF_TOKEN")
	}
	if traits.hasScenarios {
		j.setScenario(&env)
	}
	if e.Multinode() {
		j.setMultiNode(&env)
	} else {
		j.setSingleNode(&env)
	}
	if traits.pythonPackage {
		j.setFromWorkflow(&env, runner)
	}
	j.setAdditionalSettings(&env)
	return env
}

// protectedVariables are never taken from a workflow: sweeptui sets them for each attempt, and a retry may run fewer concurrencies.
var protectedVariables = []string{"PYTHONPYCACHEPREFIX", "KEEP_LOGS", "CONC_LIST", "EVAL_CONC"}

// userVariables are optional inputs of a workflow. Where it leaves one empty, the value that the user exported is kept.
var userVariables = []string{"EVAL_LIMIT", "SWEBENCH_GEN_MODE"}

// PythonVariable names the interpreter for infx, the Python package through which newer versions of InferenceX launch jobs.
const PythonVariable = "INFERENCEX_LAUNCH_PYTHON"

// Python returns the interpreter that an environment asks for.
func Python(environment []string) string {
	python, _ := model.Getenv(environment, PythonVariable)
	return cmp.Or(python, "python3")
}

// setFromWorkflow sets the variables that the checkout's GitHub Actions workflow declares.
func (j *Job) setFromWorkflow(env *environment, runner CIRunner) {
	for _, variable := range j.Variables {
		name, text, _ := strings.Cut(variable, "=")
		if slices.Contains(protectedVariables, name) || text == "" && slices.Contains(userVariables, name) {
			continue
		}
		env.set(name, strings.ReplaceAll(text, checkoutPlaceholder, runner.Checkout))
	}
	// The rest is what the workflow's steps do before they launch.
	python := Python(*env)
	env.set("INFERENCEX_E2E_ROOT", runner.Workspace, "PYTHONPATH", runner.Workspace, PythonVariable, python, "INFERENCEX_RESULTS_PYTHON", python)
	if j.Entry.Multinode() {
		env.set("EVAL_CONC", joinInts(j.evalConcs(), " "))
	}
	if j.Entry.Multinode() && j.Entry.Agentic != nil {
		env.set("CONC_LIST", strconv.Itoa(j.agenticConc()))
	}
}

// settingPrefix is put before the name of each variable from a worker's additional-settings list. [Job.Command] strips the
// prefix after sourcing the checkout's own settings scripts, so that the scripts cannot overwrite the variable.
const settingPrefix = "SWEEPTUI_SETTING_"

func (j *Job) setAdditionalSettings(env *environment) {
	prefix := ""
	if j.Dialect.HasPythonPackage() {
		prefix = settingPrefix
	}
	for _, setting := range j.Entry.settings() {
		if name, text, found := strings.Cut(setting, "="); found && name != "" && name != "IS_MULTINODE" {
			env.set(prefix+name, text)
		}
	}
}

// rangeRatio is the shortest request's length, as a fraction of the nominal length.
const rangeRatio = 0.8

// setScenario sets the variables for the kind of load: fixed lengths, or an agentic replay of coding agents' traces.
func (j *Job) setScenario(env *environment) {
	e := &j.Entry
	dramGB := "0" // host memory in GB; 0 and 600 are what InferenceX's CI sets for fixed lengths
	if e.Multinode() {
		dramGB = "600"
	}
	env.set(
		"SCENARIO_TYPE", fixedSeqLen, "SCENARIO_SUBDIR", "fixed_seq_len/", "IS_AGENTIC", "0", "DURATION", strconv.Itoa(agenticSeconds),
		"TOTAL_CPU_DRAM_GB", dramGB, "KV_OFFLOADING", "", "KV_OFFLOAD_BACKEND", "", "KV_OFFLOAD_BACKEND_METADATA", "",
		"ROUTER_METADATA", e.Router.metadata(), "KV_P2P_TRANSFER", e.Transfer, "RECIPE_FINGERPRINT", "",
		"REQUIRE_POWER", "0", "AIPERF_EXPERIMENTAL_FAST", "0", "SWEBENCH_USE_MODAL", "true",
	)
	env.defaultToEmpty(userVariables...)
	env.defaultToEmpty("MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET")
	if e.Agentic == nil {
		return
	}
	env.set("SCENARIO_TYPE", agenticCoding, "SCENARIO_SUBDIR", "agentic/", "IS_AGENTIC", "1", "TOTAL_CPU_DRAM_GB", strconv.Itoa(e.DRAMGB), "KV_OFFLOADING", e.Offloading)
	env.set("DURATION", strconv.Itoa(e.Duration))
	if e.Backend != nil {
		env.set("KV_OFFLOAD_BACKEND", e.Backend.Name, "KV_OFFLOAD_BACKEND_METADATA", e.Backend.metadata())
	}
}

// metadata returns the name and version of a router or a KV offload backend as JSON, or "" if there is none.
func (c *Component) metadata() string {
	if c == nil {
		return ""
	}
	text, _ := json.Marshal(c) // cannot fail: c holds only strings
	return string(text)
}

// FailedShare is the fraction of an agentic job's requests that may fail.
const FailedShare = "0.10"

func (j *Job) setSingleNode(env *environment) {
	e := &j.Entry
	env.set(
		"TP", strconv.Itoa(e.TP), "EP_SIZE", strconv.Itoa(e.EP), "DP_ATTENTION", strconv.FormatBool(e.DPAttn), "CONC", strconv.Itoa(e.Conc.Values[0]),
		"HF_HUB_CACHE", "/mnt/hf_hub_cache/", "GITHUB_STEP_SUMMARY", "",
	)
	if j.Dialect.traits().hasExtraParallelism {
		env.setExtraParallelism("", e.ExtraParallelism)
		env.set("GPU_COUNT", strconv.Itoa(e.GPUs()), "RESULT_DIR", "/workspace/results", "AIPERF_FAILED_REQUEST_THRESHOLD", FailedShare)
	}
}

func (env *environment) setExtraParallelism(prefix string, s *ExtraParallelism) {
	env.set(prefix+"PP_SIZE", strconv.Itoa(s.PP), prefix+"DCP_SIZE", strconv.Itoa(s.DCP), prefix+"PCP_SIZE", strconv.Itoa(s.PCP))
}

func (j *Job) setMultiNode(env *environment) {
	e := &j.Entry
	env.set("CONC_LIST", joinInts(e.Conc.Values, " "))
	for i, w := range []*Worker{e.Prefill, e.Decode} {
		prefix := []string{"PREFILL_", "DECODE_"}[i]
		env.set(prefix+"NUM_WORKERS", strconv.Itoa(w.Count), prefix+"TP", strconv.Itoa(w.TP), prefix+"EP", strconv.Itoa(w.EP), prefix+"DP_ATTN", strconv.FormatBool(w.DPAttn))
		if j.Dialect.traits().hasExtraParallelism {
			env.setExtraParallelism(prefix, w.ExtraParallelism)
			env.set(prefix+"HARDWARE", w.Hardware)
		}
	}
	if !j.Dialect.traits().multiNodeEvals {
		env.unset("RUNNER_TYPE")
	} else {
		env.set("EVAL_CONC", "", "CONC", "", "POWER_PRODUCER_SHA", "")
		if j.Eval {
			env.set("EVAL_CONC", joinInts(j.evalConcs(), " "))
		}
		if e.Agentic != nil {
			env.set("CONC", strconv.Itoa(j.agenticConc()))
		}
		env.set("KEEP_LOGS", "1") // otherwise a launcher that fails deletes the results that it has so far
	}
	env.set("IS_MULTINODE", "true")
}

// agenticConc is the one concurrency of an agentic job.
func (j *Job) agenticConc() int {
	if j.Eval && j.Entry.EvalConc > 0 {
		return j.Entry.EvalConc
	}
	return j.Entry.Conc.Values[0]
}

// evalConcs are the concurrencies that a multi-node eval is asked for. Only lm-eval takes several.
func (j *Job) evalConcs() []int {
	e := &j.Entry
	framework := cmp.Or(e.Extra.Get("eval-framework").String(), "lm-eval")
	switch {
	case j.Eval && e.EvalAllConcs && framework == "lm-eval":
		return e.Conc.Values
	case j.Eval && e.EvalConc > 0:
		return []int{e.EvalConc}
	}
	return []int{e.Conc.highest()}
}
