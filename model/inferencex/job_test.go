package inferencex

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
)

// A job is one call of a launcher, the InferenceX script that starts a server and measures it. aprilMaster and augustMaster are
// InferenceX config files in the formats of April and August 2026, and checkoutWith puts one into a fake InferenceX checkout.
// They describe a model named tiny on made-up machines named box and rack. aprilMaster gives jobs at concurrency 4, 8, 16 and 24,
// and an eval at 16. augustMaster gives a multi-node job, its eval, and two "agentic" jobs, which replay traces of coding agents.
// sweepArgs are the arguments that select every config in the file.

// mustJobs returns the jobs that InferenceX's matrix generator would make with these arguments.
func mustJobs(t *testing.T, read ReadFile, args ...string) []*Job {
	t.Helper()
	jobs, err := mustGenerate(t, read, args...).Jobs(read, nil)
	if err != nil {
		t.Fatal(err)
	}
	return jobs
}

// linePerJob describes each job on a line of its own.
func linePerJob(jobs []*Job, describe func(*Job) string) string {
	var lines []string
	for _, j := range jobs {
		lines = append(lines, describe(j))
	}
	return strings.Join(lines, "\n")
}

// A title begins with the job's priority: 1 + 2 for an agentic job, and 1 + 0.25 + 0.5 for a multi-node one on vllm-disagg.
// Only the first framework prefix that matches whole words counts, so neither 9 does. The durations are InferenceX's time limits.
func TestJobsStartByPriorityUnderUpstreamsTitles(t *testing.T) {
	files := checkoutWith(augustMaster).with(prioritiesFile, "base-score: 1\nadjustments:\n  agentic: 2.0\n  multi-node: 0.25\n  framework-prefix: {vll: 9, vllm: 0.5, vllm-disagg: 9}\n")
	jobs := mustJobs(t, files.read, sweepArgs()...)
	got := linePerJob(jobs, func(j *Job) string { return fmt.Sprint(j.Group(), ", ", j.Name, ", ", j.Timeout(), ", ", j.Title) })
	want := `agentic, c2, 8h20m0s, p3.000 | tiny fp4 cluster:rack sgl TP2/PP2 dram KV offload cache c2
agentic, c6, 8h20m0s, p3.000 | tiny fp4 cluster:rack sgl TP2/PP2 dram KV offload cache c6
multi-node, tiny_8k1k, 8h0m0s, p1.750 | tiny fp4 cluster:rack vllm-disagg 1P (TP4) x 2D (TP8/EP8/DPA) c32x8
multi-node eval, eval_tiny_8k1k, 8h0m0s, p1.750 | tiny fp4 cluster:rack vllm-disagg 1P (TP4) x 2D (TP8/EP8/DPA) c32x8 | eval-only`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestNamesShowWhatDiffersAndAreDistinct(t *testing.T) {
	base := strings.Replace(aprilMaster, "conc-end: 24", "conc-end: 4", 1)
	nightly := strings.NewReplacer("box-sglang", "box-sglang-nightly", "server:2", "server:9").Replace(base) // differs only in its image
	master := base + "    - {tp: 8, spec-decoding: mtp, conc-list: [4, 4]}\n" + nightly
	got := linePerJob(mustJobs(t, checkoutWith(master).read, sweepArgs("--no-evals")...), func(j *Job) string { return j.Name })
	if want := "tp4ep4\ntp8_mtp\ntp8_mtp_2\ntp4ep4_nightly"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// A runner is a GitHub Actions machine, and a job asks for one by a label.
// In the fake checkout, the runner label box has two runners, both with the launcher box-a. The label box-big has one runner
// with box-a and one with box-b. "Slots" are how many jobs may run at once.
func TestChoosingLaunchers(t *testing.T) {
	// on returns a config file with one job for each runner label.
	on := func(labels ...string) (master string) {
		for _, label := range labels {
			master += strings.NewReplacer("runner: box", "runner: "+label, "tiny-fp8", label, "end: 24", "end: 4").Replace(aprilMaster)
		}
		return master
	}
	// choices are the values of --launcher. want is each job's launcher with the slots, or a part of the error.
	for _, c := range []struct{ master, choices, want string }{
		{on("box"), "", "box-a, 2 slots"},
		{on("box"), "runners/launch_rack-x.sh", "rack-x, 1 slots"},
		{on("box-big"), "", "--launcher box-big=NAME  (1 job) one of box-a, box-b"},
		{on("box", "box-big"), "box-a_0", "box-a box-a, 2 slots"},
		{on("box", "box-big"), "box-b", "box-a box-b, 1 slots"},
		{on("box-big", "box", "new"), "", "for 2 runner labels, or leave their jobs out with the generator's filters:\n  --launcher box-big=NAME  (1 job) one of box-a, box-b\n  --launcher new=NAME"},
		{on("box", "new"), "", "lists no runner for new"},
		{on("box", "new"), "rack-x", "box-a rack-x, 2 slots"},
		{on("box", "new"), "box=rack-x new=box-a", "rack-x box-a, 1 slots"},
		{on("box"), "nope", "this checkout has no runners/launch_nope.sh"},
		{on("box"), "bx=box-a", "no job has the runner bx"},
		{on("box"), "../x", "takes NAME or LABEL=NAME"},
	} {
		read := checkoutWith(c.master).read
		m := mustGenerate(t, read, sweepArgs("--no-evals")...)
		jobs, err := m.Jobs(read, strings.Fields(c.choices))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s, %d slots", strings.ReplaceAll(linePerJob(jobs, func(j *Job) string { return j.Launcher }), "\n", " "), m.Slots(jobs, read))
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("--launcher %s: got %q, want %q", c.choices, got, c.want)
		}
	}
}

// The label "plain" has the same runner as "cluster:rack", so InferenceX's statistics count its jobs under rack.
func TestAJobOnAPlainLabelCountsForItsCluster(t *testing.T) {
	master, _, _ := strings.Cut(strings.Replace(augustMaster, "cluster:rack", "plain", 1), "tiny-fp4-rack-sglang")
	if j := mustJobs(t, checkoutWith(master).read, sweepArgs()...)[0]; j.MachineKind != "rack" {
		t.Errorf("bucket %q", j.MachineKind)
	}
}

// The numbers that are not in the config files:
//   - MAX_MODEL_LEN is 8192 in + 1024 out + a margin of 200.
//   - TOTAL_CPU_DRAM_GB=600 is InferenceX's value for a multi-node job. 367 is 0.7 of a node's 1,049 GB, for 4 of its 8 GPUs.
//
// NODES and ISL=7 come from augustMaster's additional-settings, where the last value wins and no shell expands it.
func TestEnvironments(t *testing.T) {
	april := mustJobs(t, checkoutWith(aprilMaster).read, sweepArgs()...)
	august := mustJobs(t, checkoutWith(augustMaster).read, sweepArgs()...)
	inherited := []string{"HOME=/home/a", "HF_TOKEN=mine", "IS_MULTINODE=true", "BENCHMARK_LOGS_DIR=/home/a/results", "TP=99"}
	for _, c := range []struct {
		job        *Job
		has, lacks string // variables that must be set, separated by ";"; prefixes of variables that must not, separated by spaces
	}{
		{april[2], "HOME=/home/a;HF_TOKEN=mine;TP=4;EP_SIZE=4;CONC=16;RUN_EVAL=false;MAX_MODEL_LEN=9416;RUNNER_TYPE=box;RANDOM_RANGE_RATIO=0.8;" +
			"RESULT_FILENAME=tiny_8k1k_fp8_sglang_tp4-ep4-dpafalse_disagg-false_spec-none_conc16_r_1", "IS_MULTINODE TP=99 BENCHMARK_LOGS_DIR PP_SIZE SCENARIO"},
		{april[4], "CONC=16;RUN_EVAL=true;EVAL_ONLY=true", "IS_MULTINODE"},
		{august[0], "CONC_LIST=32 8;NODES=a=$(b);ISL=7;IS_MULTINODE=true;DECODE_DP_ATTN=true;PREFILL_PP_SIZE=1;EVAL_CONC=;CONC=;TOTAL_CPU_DRAM_GB=600;KV_P2P_TRANSFER=nixl;KEEP_LOGS=1",
			"NODES=1 ISL=8192 BENCHMARK_LOGS_DIR GPU_COUNT"},
		{august[1], "EVAL_CONC=32;EVAL_ONLY=true", "EVAL_ONLY=false"},
		{august[2], `ISL=0;DISAGG=false;IS_AGENTIC=1;GPU_COUNT=4;TOTAL_CPU_DRAM_GB=367;KV_OFFLOAD_BACKEND_METADATA={"name":"cache"};ROUTER_METADATA={"name":"gate","version":"1.2"}`, "CONC_LIST"},
	} {
		env := c.job.Environment(CIRunner{Name: "r_1"}, inherited)
		for want := range strings.SplitSeq(c.has, ";") {
			if !slices.Contains(env, want) {
				t.Errorf("%s lacks %s", c.job.Title, want)
			}
		}
		for _, unwanted := range strings.Fields(c.lacks) {
			if slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, unwanted) }) {
				t.Errorf("%s has %s", c.job.Title, unwanted)
			}
		}
	}
}

// A result file's name gives the GPUs for prefill (_ctx_8) and decode (_gen_16). intvty is interactivity, 1/TPOT.
func TestConvertDividesByTheGPUsInTheFileName(t *testing.T) {
	j := mustJobs(t, checkoutWith(augustMaster).read, sweepArgs()...)[0]
	raw := decode[model.Params](t, []byte(`{"model_id": "m", "max_concurrency": 8, "total_token_throughput": 2400, "output_throughput": 800, "mean_tpot_ms": 20, "std_tpot_ms": 0}`))
	row, err := j.Convert("x_gpus_1_gpus_24_ctx_8_gen_16.json", raw)
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]model.Value{"tput_per_gpu": "100", "output_tput_per_gpu": "50", "input_tput_per_gpu": "200", "mean_tpot": "0.02", "mean_intvty": "50", "std_intvty": ""} {
		if got := row.Get(key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if _, err := j.Convert("x.json", raw); err == nil {
		t.Error("a name without a GPU count was accepted")
	}
}

func TestEvalChecks(t *testing.T) {
	files := checkoutWith(augustMaster).with("utils/evals/thresholds.yaml", "default: {gsm8k: 0.9, easy: 0.5}\nmodels:\n  tiny: {gsm8k: 0.7}\n")
	one := mustJobs(t, files.read, sweepArgs()...)[1]                // an eval at concurrency 32
	batch := mustJobs(t, files.read, sweepArgs("--all-evals")...)[0] // an eval at concurrencies 8 and 32
	thresholds, err := one.Thresholds(files.read)
	if err != nil {
		t.Fatal(err)
	}
	result := func(name, task string, score float64) EvalFile {
		return EvalFile{name, decode[model.Params](t, fmt.Appendf(nil, `{"results": {%q: {"exact_match,strict": %g, "exact_match_stderr,strict": 0.01}}}`, task, score))}
	}
	both := []EvalFile{result("results_conc8.json", "easy", 0.6), result("results_conc32_2.json", "easy", 0.6)}
	for _, c := range []struct {
		job        *Job
		meta, want string // the eval's own record of its concurrencies, and a part of the error
		files      []EvalFile
	}{
		{one, `{"conc": "32"}`, "<nil>", []EvalFile{result("results.json", "gsm8k", 0.7)}},
		{one, `{"conc": 32}`, "gsm8k scored 0.69 on exact_match,strict, below its threshold of 0.7", []EvalFile{result("results.json", "gsm8k", 0.69)}},
		{one, `{"conc": 32}`, "threshold of 0.85", []EvalFile{result("results.json", "unlisted", 0.8)}},
		{one, `{"conc": 32}`, "no exact_match score", []EvalFile{{Path: "results.json"}}},
		{one, `{"conc": 8}`, "asked for concurrency [32]", both[:1]},
		{batch, `{"eval_concs": [8, 32], "completed_eval_concs": [32, 8]}`, "<nil>", both},
		{batch, `{"eval_concs": [8, 32], "completed_eval_concs": [32, 8]}`, "but has [8]", both[:1]},
		{batch, `{"eval_concs": [8, 32], "completed_eval_concs": [32, 8], "failed_eval_concs": [8]}`, "failed at", both},
	} {
		if got := fmt.Sprint(c.job.CheckEval(EvalDir{decode[model.Params](t, []byte(c.meta)), c.files}, thresholds)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.meta, got, c.want)
		}
	}
}
