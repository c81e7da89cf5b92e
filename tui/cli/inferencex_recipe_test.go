package cli_test

import (
	"fmt"
	"slices"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests run `sweeptui inferencex` on a fake checkout of the InferenceX benchmark. Some of InferenceX's launchers hand a
// "recipe", a file that describes a multi-node job, to another tool, and delete that tool's outputs at the end. The fake
// launcher imitates those. $STAGE (c.stage in Go) is a folder outside the checkout, where a test writes files to signal to it.

// recipeMatrixYAML is InferenceX's file of configs, with one multi-node server under two loads: fixed lengths,
// and a replay of coding agents' traces (agentic). A conc-list is a list of concurrencies.
const recipeMatrixYAML = `tiny:
  image: server
  model: lab/Tiny
  model-prefix: tiny
  precision: fp8
  framework: dynamo-trt
  runner: cluster:rack
  multinode: true
  scenarios:
    fixed-seq-len:
    - {isl: 8192, osl: 1024, search-space: [{conc-list: [4, 8], prefill: &side {num-worker: 1, tp: 8, ep: 1, dp-attn: false}, decode: *side}]}
    agentic-coding:
    - search-space: [{conc-list: [2, 3], prefill: *side, decode: *side}]
`

// recipeCheckout's launcher waits for the file $STAGE/go, and then sources benchmarks/point.sh at each concurrency.
// That script sets pace, which scales the made-up throughput. At first it fails at any concurrency but 4.
func recipeCheckout(t *testing.T) *checkout {
	return newCheckout(t, testenv.NewUser(t), "rack-a", map[string]string{
		"configs/master.yaml": recipeMatrixYAML, "configs/runners.yaml": tinyRunners,
		"runners/launch_rack-a.sh": readFile(t, "testdata/inferencex/recipe_launcher.sh"), "benchmarks/point.sh": "pace=1; ((conc == 4)) || exit 1",
	})
}

func TestInferenceXNeverMixesPointsOfAnEditedScript(t *testing.T) {
	t.Parallel()
	c := recipeCheckout(t)
	// The second job starts after the edit, but on the checkout as it was.
	c.Write("configs/twin.yaml", "twin"+recipeMatrixYAML[len("tiny"):])
	run := c.startRun("--max-parallel 1 full-sweep --config-files configs/master.yaml configs/twin.yaml --scenario-type fixed-seq-len --no-evals")
	c.Await(run, "a running job", func(s testenv.Status) bool { return s.Count("running") == 1 })
	// The edited script sets pace 2, and still fails at concurrency 8. Once $STAGE/allow-all exists, it succeeds with pace 3.
	c.Write("benchmarks/point.sh", "pace=2; ((conc == 4)) || [[ -e $STAGE/allow-all ]] || exit 1; [[ -e $STAGE/allow-all ]] && pace=3")
	c.Write(c.stage+"/go", "")
	// paces reads each result's pace back, which shows the version of point.sh that measured it.
	// agg_bmk.json is InferenceX's list of all results.
	paces := func() (all []float64) {
		for _, r := range readArtifact[[]row](t, run, "agg_bmk.json") {
			all = append(all, r["output_tput_per_gpu"].(float64)/2) // 16*pace tokens/s on 8 decode GPUs
		}
		return slices.Sorted(slices.Values(all))
	}
	// In attempt 1, both jobs measure concurrency 4 with the old script. Attempt 2 measures it again, since the script has changed.
	// Attempt 3 has the same script as attempt 2, so it keeps that result and measures only concurrency 8.
	for i, step := range []struct {
		code int // the exit code of `wait`
		want string
	}{{1, "[1 1]"}, {1, "[2 2]"}, {0, "[2 2 3 3]"}} {
		if step.code == 0 {
			c.Write(c.stage+"/allow-all", "")
		}
		if i > 0 {
			c.Expect(0, "retry", run)
		}
		c.Expect(step.code, "wait", run)
		if fmt.Sprint(paces()) != step.want {
			t.Fatalf("attempt %d leaves the paces %v, want %s", i+1, paces(), step.want)
		}
	}
}

func TestInferenceXMultiNodeEvalAndAgenticJobs(t *testing.T) {
	t.Parallel()
	c := recipeCheckout(t)
	c.Write(c.stage+"/go", "")
	agentic := c.startRun("full-sweep" + configFilesFlag + "--scenario-type agentic-coding")
	evals := c.startRun("full-sweep" + configFilesFlag + "--all-evals") // accuracy checks
	// The fake launcher's agentic requests succeed at concurrency 2, and all fail at 3.
	c.Expect(1, "wait", agentic)
	if jobs := c.Status(agentic).Jobs; jobs[0].State != "succeeded" || jobs[1].Cause != "no request succeeded" {
		t.Errorf("jobs: %+v", jobs)
	}
	if got := c.Rank(agentic).Config("c2"); got.Metrics["output_tps_per_gpu"] != 20 {
		t.Errorf("320 tokens/s on 16 GPUs: %+v", got)
	}
	c.Expect(0, "wait", evals)
	// The fixed-length eval runs at each of its concurrencies (4 and 8), and the agentic one only at its highest (3).
	if concs := concurrenciesIn(readArtifact[[]row](t, evals, "agg_eval_all.json")); !slices.Equal(concs, []float64{3, 4, 8}) {
		t.Errorf("agg_eval_all.json has %v", concs)
	}
}
