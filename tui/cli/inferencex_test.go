package cli_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests run the CI matrix of the InferenceX benchmark from a small checkout. Each job runs a stand-in for InferenceX's
// launcher script. A hook is shell code that the launcher runs "before" its work, or at each "point", which is a concurrency.
// A point hook may change the figures that the launcher makes up: score, completed and tpot. $STAGE (c.stage) is a folder outside
// the checkout, through which a test and its hooks exchange files. An agentic job replays a coding agent's requests.
// full-sweep and test-config are InferenceX's commands that select all its configs, or some by name.

// tinyRunners is the checkout's runners.yaml: the CI machines that have each label.
const tinyRunners = "labels:\n  cluster:rack: [rack-a_0, rack-a_1]\n  cluster:idle: [idle_0]\n  rack: [rack-a_0, rack-a_1]\n"

// tinyMatrixYAML is InferenceX's file of configs. FLAGS is full of shell syntax, which must reach the launcher as plain text.
const tinyMatrixYAML = `tiny-single:
  {image: server, model: lab/Tiny, model-prefix: tiny, precision: fp8, framework: sglang, runner: rack, multinode: false,
   scenarios: {fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{tp: 4, conc-list: [4, 16, 32]}]}]}}
tiny-agents:
  {image: server, model: lab/Tiny, model-prefix: tiny, precision: fp8, framework: vllm, runner: "cluster:rack", multinode: false,
   scenarios: {agentic-coding: [{search-space: [{tp: 2, kv-offloading: none, conc-list: [2]}]}]}}
tiny-multi:
  image: server
  model: lab/Tiny
  model-prefix: tiny
  precision: fp8
  framework: sglang-disagg
  runner: rack
  multinode: true
  disagg: true
  kv-p2p-transfer: mori
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space:
      - conc-list: [16, 8, 4]
        prefill: {num-worker: 1, tp: 8, ep: 1, dp-attn: false, additional-settings: ["REGISTRY_PASSWORD=spelledOutInTheConfig"]}
        decode:
          num-worker: 1
          tp: 8
          ep: 1
          dp-attn: false
          additional-settings:
          - FLAGS=a b; touch "$STAGE/ran" $(touch $STAGE/ran) 'c' * ${{ port }}
`

const configFilesFlag = " --config-files configs/master.yaml "

func tinyCheckout(t *testing.T, u *testenv.User) *checkout {
	return newCheckout(t, u, "rack-a", map[string]string{"configs/master.yaml": tinyMatrixYAML, "configs/runners.yaml": tinyRunners, ".gitignore": "venv\n"})
}

func TestInferenceXMatrixAndDryRun(t *testing.T) {
	t.Parallel()
	c := tinyCheckout(t, testenv.NewUser(t))
	var entries []row
	c.JSON(&entries, strings.Fields("inferencex matrix full-sweep"+configFilesFlag+"--multi")...)
	if len(entries) != 1 || entries[0]["exp-name"] != "tiny_1k1k" {
		t.Errorf("entries: %v", entries)
	}
	c.Write("bad.yaml", strings.Replace(tinyMatrixYAML, "num-worker: 1\n", "workers: 1\n", 1))
	for _, test := range []struct {
		args string
		code int
		want string
	}{
		{"matrix full-sweep --config-files bad.yaml", 1, `bad.yaml:25: unknown key "workers"`},
		{"matrix full-sweep --config-files gone.yaml", 1, "gone.yaml: no such file"},
		{"matrix full-sweep" + configFilesFlag + "--runner rack", 2, "--runner is ambiguous"},
		{"matrix full-sweep --help", 0, "--config-keys KEY"},
		{"run full-sweep --config-files bad.yaml", 2, "bad.yaml:25"},
		{"run full-sweep" + configFilesFlag + "--precision fp4", 2, "nothing to run"},
		{"run full-sweep" + configFilesFlag + "--dry-run", 2, "goes before full-sweep"},
		{"run --launcher other full-sweep" + configFilesFlag, 2, "no runners/launch_other.sh"},
		{"run --dry-run full-sweep" + configFilesFlag, 0, "6 jobs, 2 at a time"},
		// Four jobs of 4 GPUs and one of 2 for 500 minutes, and one of 16 GPUs for 480.
		{"run --dry-run full-sweep" + configFilesFlag, 0, "At worst 278 GPU-hours, if every time limit is reached.\nThe agentic replays alone take 2"},
		{"run full-sweep --config-files bad.yaml", 2, "run that with `sweeptui inferencex run --matrix FILE`"},
		{"run --matrix m.json full-sweep", 2, "leave out full-sweep"},
		{"run --dry-run --verbose --max-parallel 1 full-sweep" + configFilesFlag, 0, "bash ./runners/launch_rack-a.sh"},
		{"run --dry-run --verbose full-sweep" + configFilesFlag, 0, "CONC_LIST='16 8 4'"},
	} {
		result := c.Expect(test.code, strings.Fields("inferencex "+test.args)...)
		if said := result.Stdout + result.Stderr; !strings.Contains(said, test.want) || strings.Contains(said, hubToken) || strings.Contains(said, "spelledOut") {
			t.Errorf("%s: want %q and no secret in\n%s", test.args, test.want, said)
		}
	}
	if _, err := os.Stat(c.Runs); err == nil || len(c.launches()) > 0 {
		t.Error("something was started")
	}
}

func TestInferenceXSingleNodeEvalAndAgenticJobs(t *testing.T) {
	t.Parallel()
	c := tinyCheckout(t, testenv.NewUser(t))
	c.Write("runners/edit", "first\n")
	c.Write("venv/large", "")
	c.Write("results_old.json", `{"lm_eval_version": "0.4", "results": {"gsm8k": {"exact_match,strict-match": 0.1}}}`)
	// Each launcher waits until the test has edited the checkout. It fails unless it is in a fresh copy of its own, without the
	// ignored venv. It then records which edit its copy has, and changes the copy, which must not affect the checkout.
	c.setHook("before", `until [[ -e $STAGE/go ]]; do sleep 0.1; done
		[[ -e venv || -e taken || $PWD != "$GITHUB_WORKSPACE" ]] && exit 9
		cat runners/edit >>"$STAGE/edits"; touch taken; echo changed >>configs/runners.yaml; git checkout -qb elsewhere || exit 8`)
	// The eval, which runs at concurrency 32, scores too low. At concurrency 4, only 30 of 40 requests complete.
	c.setHook("point", `[[ $conc == 32 ]] && score=0.5; [[ $conc == 4 ]] && completed=30`)
	run := c.startRun("full-sweep" + configFilesFlag + "--single-node")
	c.Write("runners/edit", "second\n")
	before := c.gitState()
	c.Write(c.stage+"/go", "")
	c.Expect(1, "wait", run)

	var outcomes []string
	for _, job := range c.Status(run).Jobs {
		outcomes = append(outcomes, strings.TrimSpace(fmt.Sprintf("%s/%s %s %.32s", job.Group, job.Name, job.State, job.Cause)))
	}
	if want := []string{
		"single-node/c4 failed invalid trial: 10 of 40 requests", "single-node/c16 succeeded", "single-node/c32 succeeded",
		"eval/eval_tiny_8k1k failed gsm8k scored below its threshold", "agentic/tiny_tp2_conc2_kvnone succeeded",
	}; !slices.Equal(outcomes, want) {
		t.Errorf("jobs:\n%s", strings.Join(outcomes, "\n"))
	}
	ranking := c.Rank(run)
	// The launcher reports 48 tokens/s for each stream, and 48 * 16 / 4 GPUs is 192.
	if got := ranking.Config("c16"); got.Rank != 1 || got.Metrics["output_tps_per_gpu"] != 192 || !slices.Contains(ranking.Config("c32").Flags, "eval") {
		t.Errorf("ranking: %+v", ranking)
	}
	if evals := readArtifact[[]row](t, run, "agg_eval_all.json"); len(evals) != 1 || evals[0]["score"] != 0.5 || evals[0]["hw"] != "RACK" {
		t.Errorf("agg_eval_all.json: %v", evals)
	}
	if stats := fmt.Sprint(readArtifact[row](t, run, "run_stats.json")); stats != "map[idle:map[n_success:0 total:0] rack:map[n_success:3 total:5]]" {
		t.Errorf("run_stats.json: %s", stats)
	}

	// A retry takes the checkout as it is now: the five jobs saw the first edit, and the two that are retried see the second.
	c.setHook("point", "")
	c.Expect(0, "retry", run)
	c.Expect(0, "wait", run)
	if edits := readFile(t, c.stage, "edits"); edits != strings.Repeat("first\n", 5)+strings.Repeat("second\n", 2) {
		t.Errorf("the launchers saw the edits %q", edits)
	}
	var exported []row
	c.JSON(&exported, "export", run, "--format", "inferencex")
	if rows := readArtifact[[]row](t, run, "agg_bmk.json"); len(rows) != 4 || !reflect.DeepEqual(rows, exported) {
		t.Errorf("agg_bmk.json: %v\nexported: %v", rows, exported)
	}
	if after := c.gitState(); after != before {
		t.Errorf("the checkout went from\n%s\nto\n%s", before, after)
	}
	c.checkLeftClean(run, hubToken)
}

// Collecting is a run's last step, which writes its artifacts. Here a directory is in the way of one.
func TestInferenceXShowsAFailedCollectWithItsReason(t *testing.T) {
	t.Parallel()
	c := tinyCheckout(t, testenv.NewUser(t))
	c.setHook("before", `until [[ -e $STAGE/go ]]; do sleep 0.1; done`)
	run := c.startRun("test-config" + configFilesFlag + "--config-keys tiny-single --no-evals --conc 16")
	c.Write(run+"/artifacts/agg_bmk.json/in-the-way", "")
	c.Write(c.stage+"/go", "")
	c.Expect(1, "wait", run)

	var status struct{ State, Collect, Problem string }
	c.JSON(&status, "status", run, "--json")
	if status.State != "failed" || status.Collect != "failed" || !strings.Contains(status.Problem, "agg_bmk.json") {
		t.Errorf("status: %+v", status)
	}
	shown := c.Expect(0, "status", run)
	if said := shown.Stdout + shown.Stderr; !strings.Contains(said, "collect failed") || !strings.Contains(said, "artifacts/agg_bmk.json") {
		t.Errorf("status shows:\n%s", said)
	}
	if job := c.Status(run).Jobs[0]; job.State != "succeeded" || job.TrialsDone != 1 {
		t.Errorf("job: %+v", job)
	}
}

// Each script fails both jobs in some way, and its key is the cause that must be reported. Numbers and names that differ between
// the jobs are replaced in the cause, so that the two count as one failure. The last script installs a point hook.
func TestInferenceXFindsTheCauseBehindAMissingResult(t *testing.T) {
	t.Parallel()
	for want, script := range map[string]string{
		"out of GPU memory":                   `echo "Error: result file not found"; echo "torch.OutOfMemoryError: HIP out of memory." >server.log; exit 1`,
		"ValueError: no such dtype":           `echo "ERROR: Job 17 failed before creating log file"; mkdir LOGS; echo "ValueError: no such dtype" >LOGS/decode.log; exit 1`,
		"ERROR: job N has no ./weights":       `echo "ERROR: job $RANDOM has no ./weights"; exit 1`,
		"a.sh: No such file or directory":     `bash "$GITHUB_WORKSPACE/a.sh"; exit`,
		"exit status 3: $RUNNER_NAME gave up": `echo "$RUNNER_NAME gave up"; exit 3`,
		"mean_tpot_ms is 0":                   `echo tpot=0 >"$STAGE/point.sh"`,
	} {
		c := tinyCheckout(t, testenv.NewUser(t))
		c.setHook("before", script)
		run := c.startRun("test-config" + configFilesFlag + "--config-keys tiny-single --no-evals --conc 4 16")
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			c.Run("wait", run)
			if failures := c.Status(run).Failures; len(failures) != 1 || len(failures[0].Jobs) != 2 || !strings.Contains(failures[0].Cause, strings.TrimPrefix(want, "ERROR: ")) {
				t.Errorf("failures: %+v", failures)
			}
		})
	}
}
