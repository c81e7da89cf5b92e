package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests run `sweeptui inferencex` on a checkout of the InferenceX benchmark as of October 2026, when its Python package
// infx generates the matrix and launches the jobs. Earlier checkouts launch each job with a shell script.

// printedMatrix is a matrix as InferenceX's generator prints it. sweeptui does not know the keys srt-recipe and turbo.
const printedMatrix = `[
{"image": "server", "model": "lab/Tiny", "model-prefix": "tiny", "precision": "fp8", "framework": "sglang", "runner": "rack",
 "isl": 8192, "osl": 1024, "max-model-len": 9472, "tp": 4, "pp": 1, "dcp-size": 1, "pcp-size": 1, "ep": 1, "dp-attn": false,
 "spec-decoding": "none", "conc": 16, "exp-name": "tiny_8k1k", "disagg": false, "run-eval": true, "srt-recipe": "one.yaml", "turbo": true},
{"image": "server", "model": "lab/Tiny", "model-prefix": "tiny", "precision": "fp8", "framework": "sglang-disagg", "runner": "rack",
 "isl": 1024, "osl": 1024, "max-model-len": 2304, "spec-decoding": "none", "conc": [8, 4], "exp-name": "tiny_1k1k", "disagg": true,
 "run-eval": false, "srt-recipe": "two.yaml:base",
 "prefill": {"num-worker": 1, "tp": 8, "ep": 1, "dp-attn": false,
             "additional-settings": ["REGISTRY_PASSWORD=spelledOutInTheConfig", "SHARED=the row's $(own)"]},
 "decode": {"num-worker": 2, "tp": 8, "ep": 1, "dp-attn": false}}
]`

// packageWorkflow is the checkout's GitHub workflow, whose env turns a matrix entry into the launcher's variables.
const packageWorkflow = `on:
  workflow_call:
    inputs: {config: {type: string}}
env:
  HF_TOKEN: ${{ secrets.HUB }}
  SRT_RECIPE: ${{ fromJSON(inputs.config).srt-recipe }}
  TURBO: ${{ fromJSON(inputs.config).turbo && '1' || '0' }}
`

// standInLauncher replaces infx.launch, and needs no Slurm. Like the real one, it refuses a runner that runners.yaml does not
// list. It saves its environment for c.launches in $STAGE, a scratch folder of the test. Then it runs
// testdata/inferencex/work.sh, which makes up the results.
const standInLauncher = `import os, sys
if sys.argv[1] == "--help":
    sys.exit()
if os.environ["RUNNER_NAME"] not in open("configs/runners.yaml").read():
    sys.exit("ERROR: the runner is in no cluster")
os.execvp("bash", ["bash", "-c", """env -0 >"$STAGE/$RUNNER_NAME.env"; bash ../runners/work.sh"""])
`

// packageCheckout has the layout of October 2026, with stand-ins for the modules of infx. The generator prints the file named
// after --config-files, and the validator accepts only work.sh's default score of 0.9. No shell launcher is used.
func packageCheckout(t *testing.T) *checkout {
	u := testenv.NewUser(t)
	u.Setenv("INFERENCEX_LAUNCH_PYTHON", testenv.Need(t, "python3"))
	return newCheckout(t, u, "unused", map[string]string{
		".github/workflows/benchmark-tmpl.yml":                     packageWorkflow,
		".github/workflows/benchmark-multinode-tmpl.yml":           packageWorkflow,
		"inferencex-e2e/configs/runners.yaml":                      tinyRunners + "clusters: {rack: {arch: x86_64}}\n",
		"inferencex-e2e/configs/printed.json":                      printedMatrix,
		"inferencex-e2e/benchmarks/runtime_settings.sh":            "export SHARED=default\n",
		"inferencex-e2e/benchmarks/multi_node/runtime_settings.sh": "export MANY_NODES=1\n",
		"inferencex-e2e/infx/launch/__main__.py":                   standInLauncher,
		"inferencex-e2e/infx/matrix/generate.py":                   "import sys\nprint(open(sys.argv[3]).read())\n",
		"inferencex-e2e/infx/evals/validate_scores.py":             "import sys\nsys.exit('0.9' not in open('results_1.json').read())\n",
	})
}

func TestInferenceXRunsACheckoutThroughItsOwnPackage(t *testing.T) {
	t.Parallel()
	c := packageCheckout(t)
	// The accuracy eval scores too low for the checkout's validator, until the hook is removed. work.sh runs it at each concurrency.
	c.setHook("point", "score=0.5")
	before := c.gitState()
	run := c.startRun("full-sweep --config-files inferencex-e2e/configs/printed.json")
	c.Expect(1, "wait", run)
	if failures := c.Status(run).Failures; len(failures) != 1 || failures[0].Cause != "the checkout's validator refuses the eval's scores" {
		t.Fatalf("failures: %+v", failures)
	}
	c.setHook("point", "")
	c.Expect(0, "retry", run)
	c.Expect(0, "wait", run)

	var got []string
	for _, env := range c.launches() {
		got = append(got, strings.Join([]string{env["SRT_RECIPE"], env["TURBO"], env["SHARED"], env["MANY_NODES"], env["REGISTRY_PASSWORD"]}, ";"))
		// hubToken is the user's HF_TOKEN. SWEEPTUI_SETTING_* are sweeptui's own variables, which the launcher must not see.
		if env["HF_TOKEN"] != hubToken || filepath.Base(env["GITHUB_WORKSPACE"]) != "inferencex-e2e" || env["SWEEPTUI_SETTING_SHARED"] != "" {
			t.Errorf("environment: %v", env)
		}
	}
	slices.Sort(got)
	// An entry's additional-settings override runtime_settings.sh, and reach the launcher unexpanded.
	want := []string{"one.yaml;1;default;;", "two.yaml:base;0;the row's $(own);1;spelledOutInTheConfig"}
	if len(got) != 4 || !slices.Equal(slices.Compact(got), want) { // one launch for each entry, and two for the eval
		t.Errorf("the launches had %q", got)
	}
	// agg_bmk.json is InferenceX's file of all benchmark results.
	if concs := concurrenciesIn(readArtifact[[]row](t, run, "agg_bmk.json")); !slices.Equal(concs, []float64{4, 8, 16}) {
		t.Errorf("agg_bmk.json has %v", concs)
	}
	if after := c.gitState(); after != before {
		t.Errorf("the checkout went from\n%s\nto\n%s", before, after)
	}
	c.checkLeftClean(run, hubToken, "spelledOutInTheConfig") // no secret in the run, and no copy of the checkout
}

func TestInferenceXSaysWhyItCannotRunACheckout(t *testing.T) {
	t.Parallel()
	c := packageCheckout(t)
	refused := func(args, want string) {
		t.Helper()
		if said := c.Expect(2, strings.Fields("inferencex run "+args)...).Stderr; !strings.Contains(said, want) || strings.Contains(said, "Traceback") {
			t.Errorf("%s: want %q in\n%s", args, want, said)
		}
	}
	refused("full-sweep --config-files gone.yaml", "infx.matrix.generate failed: FileNotFoundError")
	const printed = "--matrix inferencex-e2e/configs/printed.json"
	c.Write("inferencex-e2e/infx/launch/__main__.py", "import a_package_that_is_not_installed\n")
	refused(printed, "Set INFERENCEX_LAUNCH_PYTHON to")
	c.Write(".github/workflows/benchmark-tmpl.yml", packageWorkflow+"  NODE: ${{ needs.reserve.outputs.node }}\n")
	refused(printed, "benchmark-tmpl.yml:8: NODE: needs.reserve is known only on GitHub")
	if err := os.RemoveAll(c.Path("inferencex-e2e/infx/launch")); err != nil {
		t.Fatal(err)
	}
	refused(printed, "between two generations")
	if err := os.Remove(c.Path("inferencex-e2e/configs/runners.yaml")); err != nil {
		t.Fatal(err)
	}
	refused(printed, "not the root of an InferenceX checkout")
	if _, err := os.Stat(c.Runs); err == nil {
		t.Error("something was started")
	}
}

func TestInferenceXPassesUnknownKeysOfAPrintedMatrixToAShellLauncher(t *testing.T) {
	t.Parallel()
	// This checkout has the earlier layout. It gets only the first entry, without its eval.
	c := tinyCheckout(t, testenv.NewUser(t))
	single, _, _ := strings.Cut(printedMatrix, ",\n{")
	c.Write("matrix.json", strings.Replace(single, `"run-eval": true`, `"run-eval": false`, 1)+"]")
	run := c.startRun("--matrix matrix.json")
	c.Expect(0, "wait", run)
	env := c.launches()[0]
	// The stand-in launcher reports 48 tokens/s for each of the 16 streams, which is 192 for each of the 4 GPUs.
	if got := fmt.Sprintln(env["SRT_RECIPE"], env["TURBO"], env["TP"]); got != "one.yaml true 4\n" || c.Rank(run).Configs[0].Metrics["output_tps_per_gpu"] != 192 {
		t.Errorf("the launcher had %q, and the ranking is %+v", got, c.Rank(run))
	}
}
