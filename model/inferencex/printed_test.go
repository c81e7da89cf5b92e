package inferencex

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sweeptui/model"
)

// printedAgentic is a CI matrix as InferenceX's own generator prints it. Its one entry is multi-node and agentic (a replay of
// coding agents' traces), and has an accuracy eval. sweeptui does not know keys such as power and lanes.
const printedAgentic = `[{"image": "server", "model": "lab/Tiny", "model-prefix": "tiny", "precision": "fp4", "framework": "dynamo-vllm",
"runner": "cluster:rack", "spec-decoding": "mtp", "srt-recipe": "tiny/a.yaml:base", "power": true, "node-count": 2, "conc": [6],
"prefill": {"num-worker": 1, "tp": 16, "pp": 1, "dcp-size": 1, "pcp-size": 1, "ep": 1, "dp-attn": false, "lanes": 3, "additional-settings": ["PORT=9"]},
"decode": {"num-worker": 0, "tp": 16, "ep": 1, "dp-attn": false},
"kv-offloading": "none", "total-cpu-dram-gb": 0, "duration": 1800, "exp-name": "tiny_p1x16_d0x16_conc6", "disagg": false,
"scenario-type": "agentic-coding", "run-eval": true, "eval-conc": 12, "eval-framework": "vendor"}]`

// tinyWorkflow stands in for InferenceX's GitHub Actions workflow, whose env turns an entry into a job's variables.
const tinyWorkflow = `on:
  workflow_call:
    inputs:
      config: {type: string}
      conc: {type: string, default: ""}
      eval-only: {type: boolean, default: false}
      eval-framework: {type: string, default: lm-eval}
      eval-limit: {type: string, default: ""}
      duration: {type: string, default: "3600"}
env:
  PORT: '8888'
  TOOLS: ${{ github.workspace }}/tools
  HF_TOKEN: ${{ secrets.HUB }}
  KEEP_LOGS: '0'
  POWER: ${{ fromJSON(inputs.config).power && '1' || '0' }}
  LANES: ${{ fromJSON(inputs.config).prefill.lanes }}
  CONC: ${{ inputs.conc }}
  EVAL_FRAMEWORK: ${{ inputs.eval-framework }}
  EVAL_LIMIT: ${{ inputs.eval-limit }}
  DURATION: ${{ inputs.duration }}
jobs:
  benchmark:
    timeout-minutes: ${{ inputs.eval-only && 60 || 780 }}
`

// octoberCheckout is a fake InferenceX checkout, as a map from paths to contents. October, like April and August, is the Dialect
// (version of InferenceX) of that month of 2026. It launches jobs through its Python package.
var octoberCheckout = checkout{
	October.Path(PythonLauncher): "",
	October.RunnersFile():        "labels:\n  cluster:rack: [rack-x_1, rack-x_10]\n  partition:a: [rack-x_1]\nclusters:\n  rack: {scheduler: slurm}\n",
	multiNodeWorkflow:            tinyWorkflow,
	singleNodeWorkflow:           tinyWorkflow,
}

// printedJobs returns the jobs of a printed matrix: for printedAgentic, the benchmark and then the eval.
func printedJobs(printed string, files checkout) ([]*Job, error) {
	m, err := ReadMatrix(October, "m.json", []byte(printed), files.read)
	if err != nil {
		return nil, err
	}
	return m.Jobs(files.read, nil)
}

func TestTheCheckoutsWorkflowGivesTheVariables(t *testing.T) {
	jobs, err := printedJobs(printedAgentic, octoberCheckout)
	if err != nil || len(jobs) != 2 {
		t.Fatalf("%d jobs, error %v", len(jobs), err)
	}
	runner := CIRunner{Name: "rack-x_abcde0", Checkout: "/copy", Workspace: "/copy/inferencex-e2e"} // stands in for a GitHub runner
	// The entry's PORT=9 travels under a prefix, so that the checkout's scripts cannot overwrite it. KEEP_LOGS is always forced to 1.
	const both = "PORT=8888 SWEEPTUI_SETTING_PORT=9 TOOLS=/copy/tools HF_TOKEN=mine KEEP_LOGS=1 POWER=1 LANES=3 EVAL_LIMIT=5 DURATION=1800 "
	for i, want := range []string{
		both + "CONC=6 CONC_LIST=6 EVAL_CONC=6 EVAL_FRAMEWORK=lm-eval",   // the benchmark
		both + "CONC=12 CONC_LIST=12 EVAL_CONC=12 EVAL_FRAMEWORK=vendor", // the eval
	} {
		env := jobs[i].Environment(runner, []string{"HF_TOKEN=mine", "EVAL_LIMIT=5", "POWER=stale"})
		if missing := filtered(strings.Fields(want), func(entry string) bool { return !slices.Contains(env, entry) }); len(missing) > 0 {
			t.Errorf("%s lacks %v", jobs[i].Title, missing)
		}
	}
	if jobs[0].Timeout() != 780*time.Minute || jobs[1].Timeout() != time.Hour {
		t.Errorf("time limits: %v and %v", jobs[0].Timeout(), jobs[1].Timeout())
	}
	if eval := jobs[1].toPlanJob("").Eval; eval.For != jobs[0].toPlanJob("").Key {
		t.Error("the eval is not for its entry's benchmark")
	}
	// A long name is cut to 120 bytes, and ends in a hash.
	if name := jobs[0].ResultFilename(runner.Name); !regexp.MustCompile(`^tiny_p1x16.{89}-[0-9a-f]{20}$`).MatchString(name) {
		t.Errorf("RESULT_FILENAME is %s", name)
	}
	// The runner's name goes into the list of runners, in place of rack-x_1.
	listing := jobs[0].RunnersFileWith([]byte(octoberCheckout[October.RunnersFile()]), runner, 0)
	if !strings.Contains(string(listing), "[rack-x_abcde0, rack-x_10]\n  partition:a: [rack-x_abcde0]") {
		t.Errorf("the runners file became\n%s", listing)
	}
}

// A server with no decode workers is not disaggregated, whatever its entry says, so its result counts all 16 GPUs together.
// Convert makes InferenceX's result row from the client's file: 800 output tokens/s are 50 for each GPU.
func TestAnAggregatedServersResultCountsAllGPUsTogether(t *testing.T) {
	printed := strings.NewReplacer(`"scenario-type": "agentic-coding"`, `"isl": 8, "osl": 8, "max-model-len": 99, "recipe-fingerprint": "ab"`,
		`"disagg": false`, `"disagg": true`).Replace(printedAgentic)
	jobs, err := printedJobs(printed, octoberCheckout)
	if err != nil {
		t.Fatal(err)
	}
	raw := decode[model.Params](t, []byte(`{"model_id": "m", "max_concurrency": 6, "total_token_throughput": 1600, "output_throughput": 800}`))
	row, err := jobs[0].Convert("x_conc6_gpus_16.json", raw)
	got := fmt.Sprintln(row.Get("disagg"), row.Get("num_aggregate_gpu"), row.Get("output_tput_per_gpu"), row.Get("recipe_fingerprint"), err)
	if got != "false 16 50 ab <nil>\n" {
		t.Errorf("got %s", got)
	}
}

func TestFaultsOfAPrintedMatrix(t *testing.T) {
	// Each case replaces old by new in printedAgentic. want is a part of the error.
	for _, c := range []struct{ old, new, want string }{
		{printedAgentic, "", "m.json:1: unexpected end of JSON input; a matrix is the JSON list"},
		{printedAgentic, `{"single_node": {}}`, "this is not a list"},
		{printedAgentic, `[3]`, "entry 1: an entry must be a JSON object"},
		{`"node-count": 2,`, `"node-count": 2`, "m.json:2: invalid character"},
		{`"image": "server"`, `"image": null`, "entry 1: the entry lacks image"},
		{`"num-worker": 0, "tp": 16`, `"num-worker": 0`, "decode lacks tp"},
		{`"tp": 16`, `"tp": "16"`, "tp cannot be a string"},
		{`[6]`, `[]`, "conc must be"},
		{`[6]`, `[0]`, "no GPUs or no requests"},
		{`"agentic-coding"`, `"video"`, `cannot check the results of scenario-type "video"`},
		{`"power": true`, `"hf-token": "hf_abcdefghijklmnopqrstuvwxyz012345"`, "hf-token holds a secret"},
		{`PORT=9`, `a b=9`, "is not NAME=value"},
	} {
		_, err := printedJobs(strings.Replace(printedAgentic, c.old, c.new, 1), octoberCheckout)
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.30q: got %v, want %q", c.new, err, c.want)
		}
	}
}

func TestAPrintedMatrixMayHaveAByteOrderMark(t *testing.T) {
	if _, err := printedJobs("\ufeff"+strings.ReplaceAll(printedAgentic, "\n", "\r\n"), octoberCheckout); err != nil {
		t.Error(err)
	}
}

// These are the ${{ }} expressions of GitHub Actions. Each maps to its value or its error.
func TestExpressions(t *testing.T) {
	inputs := decode[model.Params](t, []byte(`{"config": "{\"conc\": [4, 8], \"a-b\": {\"name\": \"x\"}, \"tp\": 8}", "on": true, "none": "", "zero": "0"}`))
	for text, want := range map[string]string{
		"a ${{ 'it''s }}' }} b ${{ 1 }}":                                      "a it's }} b 1",
		"${{ inputs.on && inputs.zero || 'no' }}":                             "0",
		"${{ inputs.on && 0 || 'no' }}":                                       "no",
		"${{ inputs.none == 0 }} ${{ inputs.missing == '' }}":                 "true true",
		"${{ 'ABC' == 'abc' && !(1 > 2) }}":                                   "true",
		"${{ 'x' == 1 }} ${{ 'x' != 1 }} ${{ '10' >= 9 }}":                    "false true true",
		"${{ join(fromJson(inputs.config).conc, ' ') }}":                      "4 8",
		"${{ fromJSON(inputs.config).conc[1] }}":                              "8",
		"${{ fromJSON(inputs['config'])['a-b'].name }}":                       "x",
		"[${{ fromJSON(inputs.config).absent.name }}]":                        "[]",
		"${{ toJSON(fromJSON(inputs.config).a-b) }} ${{ toJSON(null) }}":      `{"name":"x"} null`,
		"${{ format('{{{0}}}-{1}', fromJSON(inputs.config).tp, inputs.on) }}": "{8}-true",
		"${{ contains(fromJSON('[4]'), 4) && startsWith('Abc', 'a') }}":       "true",
		"${{ hashFiles('a') }}":                                               "hashFiles(): this function is not supported",
		"${{ (1 }}":                                                           `unexpected "}}"`,
		"${{ 1 + 1 }}":                                                        `unexpected "+"`,
	} {
		got, err := newEvaluator().interpolate(text, func(_, name string) (model.Value, error) { return inputs.Get(name), nil })
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func TestADamagedMatrixOrWorkflowGivesJobsOrAnError(t *testing.T) {
	token := regexp.MustCompile(`[\w.-]+|.|\n`)
	damage := func(t *rapid.T, text string) string {
		tokens := token.FindAllString(text, -1)
		replacement := rapid.SampledFrom(append([]string{"", "0", "-1", "[]", "{}", "null"}, tokens...))
		for range rapid.IntRange(0, 2).Draw(t, "edits") {
			tokens[rapid.IntRange(0, len(tokens)-1).Draw(t, "at")] = replacement.Draw(t, "token")
		}
		return strings.Join(tokens, "")
	}
	rapid.Check(t, func(t *rapid.T) {
		jobs, err := printedJobs(damage(t, printedAgentic), octoberCheckout.with(multiNodeWorkflow, damage(t, tinyWorkflow)))
		// An error must name the matrix, the workflow (*-tmpl.yml) or the flag that would fix it.
		if err != nil && !regexp.MustCompile(`m\.json|tmpl\.yml|--launcher`).MatchString(err.Error()) {
			t.Fatalf("the error names no file: %v", err)
		}
		for _, j := range jobs {
			if env := j.Environment(CIRunner{Name: "r_1"}, nil); !slices.Contains(env, "RUNNER_NAME=r_1") || j.toPlanJob("").Key == "" {
				t.Fatalf("environment %q", env)
			}
		}
	})
}

// jobsOnOneLauncher returns the jobs of a matrix, with the same launch script chosen for every runner label.
func jobsOnOneLauncher(t *testing.T, m *Matrix, read ReadFile) []*Job {
	t.Helper()
	var launchers []string
	for _, jobs := range groupJobs(m.jobsOfEntries(), func(j *Job) string { return j.Entry.Runner }) {
		launchers = append(launchers, jobs[0].Entry.Runner+"=one-cluster")
	}
	jobs, err := m.Jobs(read, launchers)
	if err != nil {
		t.Fatal(err)
	}
	return jobs
}

// The digests hash the jobs that sweeptui's first release made from the same InferenceX configs, in the formats of April and
// August 2026. Runs of that release must keep their keys.
func TestPrintedAndGeneratedMatricesGiveTheFirstReleasesJobs(t *testing.T) {
	digest := func(jobs []*Job) string {
		var facts []string
		for _, j := range jobs {
			env := slices.Sorted(slices.Values(j.Environment(CIRunner{Name: "r_1"}, nil)))
			facts = append(facts, j.toPlanJob("").Key, j.Title, j.Timeout().String(), strings.Join(env, "\n"))
		}
		return model.Hash(facts)
	}
	for d, want := range map[Dialect]string{April: "b38eddd36c55", August: "30ed368d5aa6"} {
		dir, cases := upstreamCases(t, string(d)) // recorded calls of InferenceX's generator
		read := anyLauncher(readFrom(dir))        // pretends that every launch script exists
		ours, generateErr := Generate(cases[0].Args, read)
		printed, readErr := ReadMatrix(d, "m.json", mustRead(t, dir, cases[0].Expected), read)
		if err := cmp.Or(generateErr, readErr); err != nil {
			t.Fatal(err)
		}
		for source, m := range map[string]*Matrix{"generated": ours, "printed": printed} {
			if got := digest(jobsOnOneLauncher(t, m, read)); got != want || len(m.Warnings) > 0 {
				t.Errorf("%s, %s: digest %s, want %s; warnings %q", d, source, got, want, m.Warnings)
			}
		}
	}
}

func TestJobsThatDifferOnlyInAnUnknownKeyAreNamedByIt(t *testing.T) {
	entry := strings.Replace(strings.Trim(printedAgentic, "[]"), `"run-eval": true`, `"run-eval": false`, 1)
	printed := "[" + entry + "," + strings.Replace(entry, `"lanes": 3`, `"lanes": 5`, 1) + "]"
	m, err := ReadMatrix(October, "m.json", []byte(printed), octoberCheckout.read)
	if err != nil {
		t.Fatal(err)
	}
	jobs, err := m.Jobs(octoberCheckout.read, nil)
	if err != nil {
		t.Fatal(err)
	}
	got := linePerJob(jobs, func(j *Job) string { return j.Name })
	if want := "tiny_p1x16_d0x16_conc6_prefill.lanes-3\ntiny_p1x16_d0x16_conc6_prefill.lanes-5"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
