package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"sweeptui/runner/testenv"
	"sweeptui/runner/testenv/fakegithub"
)

// `sweeptui history` follows configs over many runs, and dates each step: a lasting jump in a figure. With
// --fail-on-regression, it and `compare` exit 3 on a regression. u.Expect(code, args...) runs sweeptui, and checks its
// exit code; 2 means bad input, or nothing to compare.

// historyJSON is the output of `history --json`.
type historyJSON struct {
	Runs []struct {
		Time    time.Time
		Commits []string
		Engines []string `json:"engine_versions"`
		GPUs    []string
	}
	Configs []struct {
		Name, Standing string
		Points         []struct{ Value float64 }
		Changes        []struct {
			Time    time.Time
			Change  float64
			Changed []struct{ What, To string }
		}
	}
}

// savedResult is a file of `vllm bench serve --save-result`, with further keys as --metadata adds them.
// Each reply has 128 tokens, so its latency is the TTFT and 127 times the TPOT.
func savedResult(tpot float64, more string) string {
	return fmt.Sprintf(`{"backend": "openai", "model_id": "org/m", "num_prompts": 100, "request_rate": "inf", "max_concurrency": 8, "duration": 40,
"completed": 100, "failed": 0, "total_input_tokens": 102400, "total_output_tokens": 12800, "request_throughput": 2.5, "output_throughput": 320,
"mean_ttft_ms": 200, "mean_tpot_ms": %v, "mean_e2el_ms": %v%s}`, tpot, 200+127*tpot, more)
}

func TestCompareExitsWith3OnARegressionOnlyIfAskedTo(t *testing.T) {
	u := newUser(t)
	u.Write("old/tp4.json", savedResult(20, ""))
	u.Write("new/tp4.json", savedResult(60, ""))
	u.Expect(3, "compare", "old", "new", "--by", "tpot.mean", "--fail-on-regression")
	u.Expect(0, "compare", "old", "new", "--by", "tpot.mean")
	u.Expect(0, "compare", "new", "old", "--by", "tpot.mean", "--fail-on-regression")
}

func TestHistoryGoesByTheDatesThatFilesState(t *testing.T) {
	u := newUser(t)
	// Each way of stating a date gives either a key for the result file or a name for its folder.
	for name, date := range map[string]func(time.Time) (key, folder string){
		"vllm": func(d time.Time) (string, string) { return `, "date": "` + d.Format("20060102-150405") + `"`, "" },
		"zoned": func(d time.Time) (string, string) {
			return `, "timestamp": "` + d.In(time.FixedZone("", -8*3600)).Format(time.RFC3339) + `"`, ""
		},
		"unix": func(d time.Time) (string, string) { return fmt.Sprintf(`, "timestamp": %d.25`, d.Unix()), "" },
		"path": func(d time.Time) (string, string) { return "", d.Format("2006-01-02_1504") },
	} {
		var paths []string
		// Newest first, and with letters that run backward, so that only the stated dates give the right order.
		// From night 7 on, the engine has a new version and tp4 is 10% slower.
		for night := 9; night >= 0; night-- {
			key, folder := date(time.Date(2026, 11, 20+night, 3, 0, 0, 0, time.UTC))
			dir := fmt.Sprintf("%s/%c_%s", name, 'z'-night, folder)
			paths = append(paths, dir)
			metadata := fmt.Sprintf(`%s, "commit": "c%dx", "vllm_version": "0.1%d", "gpu": "H100"`, key, night, night/7)
			u.Write(dir+"/tp2.json", savedResult(30+float64(night)/100, metadata))
			u.Write(dir+"/tp4.json", savedResult(20+2*float64(night/7), metadata))
		}
		args := slices.Clip(append([]string{"history", "--by", "tpot.mean"}, paths...))
		var h historyJSON
		u.JSON(&h, append(args, "--json")...)
		if len(h.Configs) != 2 || len(h.Configs[0].Points) != 10 || len(h.Configs[0].Changes) != 1 {
			t.Fatalf("%s: %+v", name, h)
		}
		equal(t, name+": the step's time", h.Configs[0].Changes[0].Time.Format(time.RFC3339), "2026-11-27T03:00:00Z")
		checked := u.Expect(3, append(args, "--fail-on-regression", "--format", "markdown")...)
		contains(t, checked.Stdout, "| tp4 | ", "| 20.0 ms | 22.0 ms | +10% | ▾ regressed |",
			"- 2026-11-27: a step of +10% in tp4. Changed there: commit c6x → c7x, engine version 0.10 → 0.11.")
		equal(t, name+": the warnings", checked.Stderr, "")
		u.Expect(0, append(args, "--fail-on-regression", "--where", "tp == 2")...)
		// The two runs before the last are already slow, so against them nothing has regressed.
		u.Expect(0, append(args, "--fail-on-regression", "--baseline-runs", "2")...)
	}
}

func TestHistorySaysWhatItCouldNotCheck(t *testing.T) {
	u := newUser(t)
	u.Write("a/tp4.json", savedResult(20, ""))
	u.Write("b/tp4.json", savedResult(20.1, ""))
	// Both paths are one run, which leaves nothing to compare. The output hints at how to name several.
	alone := u.Expect(2, "history", "a", "a/", "--fail-on-regression")
	contains(t, alone.Stdout, "FOLDER/*")
	contains(t, alone.Stderr, "nothing was checked")
	contains(t, u.Expect(0, "history", "a", "b", "--fail-on-regression").Stderr, "2 runs without a date")
	contains(t, u.Expect(2, "history", "a", "nowhere").Stderr, "nowhere")
	contains(t, u.Expect(2, "history", "a", "--format", "markdwon").Stderr, "markdown")
}

func TestHistoryOfActionsRuns(t *testing.T) {
	u := newUser(t)
	api := fakegithub.Start(t)
	u.Setenv("GITHUB_API_URL", api.URL)
	u.Setenv("GH_TOKEN", fakegithub.Token)
	args := []string{"history", "--by", "tpot.mean", "--fail-on-regression"}
	// From night 3 on, tp4 is 20% slower. On the last night tp2 is missing.
	for night := 4; night >= 0; night-- {
		run := api.NewRun(10 - night)
		run.Created = time.Date(2026, 11, 20+night, 3, 0, 0, 0, time.UTC)
		run.Upload("tp4", map[string]string{"tp4.json": savedResult(20+4*float64(night/3), "")})
		if night < 4 {
			run.Upload("tp2", map[string]string{"tp2.json": savedResult(30, "")})
		}
		run.Finish()
		args = append(args, run.URL())
	}
	contains(t, u.Expect(3, args...).Stdout, "2026-11-23: a step of +20%", "1 missing, 1 regressed", "it last ran on 2026-11-23")

	// withExpired returns args with one more run, from that day of November, whose only artifact has expired.
	withExpired := func(day int) []string {
		run := api.NewRun(day)
		run.Created = time.Date(2026, 11, day, 3, 0, 0, 0, time.UTC)
		run.Upload("tp4", nil).Expire()
		run.Finish()
		return append(slices.Clip(args), run.URL())
	}
	contains(t, u.Expect(3, withExpired(19)...).Stderr, "the run of 2026-11-19 is left out", "expired")
	contains(t, u.Expect(2, withExpired(25)...).Stderr, "has no artifact with a result")
	contains(t, u.Expect(2, append(args, api.NewRun(26).URL())...).Stderr, "has no results yet")
}

// An InferenceX artifact's name includes the CI runner that took the job, which changes from night to night. The two jobs with tp 8
// differ only in settings that their results do not state.
func TestInferenceXNightsMatchWhicheverRunnersTookTheirJobs(t *testing.T) {
	u, api := newActionsUser(t)
	var urls []string
	for night := range 2 {
		run := api.NewRun(night + 1)
		run.Created = time.Date(2026, 11, 20+night, 3, 0, 0, 0, time.UTC)
		for job, tp := range []int{4, 8, 8} {
			worker := fakegithub.Worker{Count: 1, TP: tp, EP: 1}
			entry := fakegithub.Entry{
				Model: "m", Runner: "mi355x", ExpName: "m_1k1k", ISL: 1024, OSL: 1024, Spec: "none", Prefill: worker, Decode: worker, Conc: []int{8},
			}
			runner := fmt.Sprint("mi355x-amds_", 10*night+job)
			started := run.Queue(fmt.Sprintf("multi-node / (m) / m_1k1k fp4 mi355x sglang-disagg | P(tp%d/ep1/dpfalse/nw1) D(tp%[1]d/ep1/dpfalse/nw1) | disagg-true spec-none conc-8", tp), "mi355x")
			started.Start(runner)
			name, files := entry.Results(runner)
			for path, row := range files { // equal figures would count as one trial
				files[path] = strings.Replace(row, `"mean_ttft":0.0`, fmt.Sprintf(`"mean_ttft":0.0%d`, 1+job), 1)
			}
			run.Upload(name, files)
			started.End("success", "")
		}
		run.Finish()
		urls = append(urls, run.URL())
	}
	contains(t, u.Expect(0, "history", urls[0], urls[1], "--fail-on-regression").Stdout, "of 3 configs over 2 runs", ": 3 steady.")

	// An export in InferenceX's own format keeps its place in time. It cannot tell the two alike jobs apart.
	u.Expect(0, "export", urls[0], "--format", "inferencex", "-o", "agg_bmk.json")
	var h historyJSON
	u.JSON(&h, "history", urls[1], "agg_bmk.json", "--where", "decode_tp == 4", "--json")
	equal(t, "the exported night", fmt.Sprint(h.Runs[0].Time, h.Runs[0].Commits), fmt.Sprintf("2026-11-20 03:00:00 +0000 UTC [%040x]", 1))
	if len(h.Configs) != 1 || len(h.Configs[0].Points) != 2 {
		t.Errorf("the export and the next night give %+v", h.Configs)
	}
}

// nightlyWorkflow returns the GitHub Actions workflow that docs/history.md gives as its example.
func nightlyWorkflow(t *testing.T) string {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "history.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, workflow, _ := strings.Cut(string(page), "```yaml\n")
	workflow, _, _ = strings.Cut(workflow, "```")
	return workflow
}

func TestTheNightlyWorkflowPassesActionlint(t *testing.T) {
	lint := exec.Command(testenv.Need(t, "actionlint"), "-")
	lint.Stdin = strings.NewReader(nightlyWorkflow(t))
	if out, err := lint.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// nightlySweep has a client that copies result.json as its result. Its server runs serve.sh, so that history can report a
// change in that script, and then the simulated server (quickServer).
const nightlySweep = `
name: nightly
matrix: {tp: [4]}
server: {command: "bash serve.sh ${{ tp }}; ` + quickServer + `", gpus: 1}
client: {command: "cp result.json ${{ out }}/r.json"}
load: {isl: 1024, osl: 128, concurrency: 8}
rank: tpot.mean
trials: 1
confirm: false
`

func TestTheNightlyWorkflowFailsOnTheNightOfARegression(t *testing.T) {
	u := newUser(t)
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	if err := yaml.Unmarshal([]byte(nightlyWorkflow(t)), &workflow); err != nil {
		t.Fatal(err)
	}
	u.Write("sweep.yaml", nightlySweep)
	u.Setenv("PATH", filepath.Dir(testenv.Binary(t))+":"+u.Getenv("PATH"))
	for night, tpot := range []float64{20, 20.1, 26} {
		u.Write("result.json", savedResult(tpot, ""))
		u.Write("serve.sh", fmt.Sprintln("#", night/2)) // the script changes on the last night
		u.Setenv("GITHUB_RUN_ID", fmt.Sprint(9+night))
		u.Setenv("GITHUB_STEP_SUMMARY", u.Write("summary.md", ""))
		code := 0
		for _, step := range workflow.Jobs["benchmark"].Steps {
			script := exec.Command("bash", "-e", "-c", step.Run)
			script.Dir = u.Dir
			script.Env = u.Environ()
			out, err := script.CombinedOutput()
			if exit, failed := errors.AsType[*exec.ExitError](err); failed {
				code = exit.ExitCode()
				t.Logf("night %d: %s", night, out)
			}
		}
		equal(t, fmt.Sprint("the exit code of night ", night), code, []int{0, 0, 3}[night])
		contains(t, u.Read("summary.md"), []string{"Config to deploy", "1 steady", "Changed there: script serve.sh."}[night])
		// The workflow puts its run in "tonight". On GitHub, the next night's checkout would remove that folder.
		if err := os.Rename(u.Path("tonight"), u.Path(fmt.Sprint("night", night))); err != nil {
			t.Fatal(err)
		}
	}
	contains(t, u.Expect(0, "compare", "night0", "night2", "--format", "markdown").Stdout, "| Config |", "+30%", "**New:** Date 20")
}

// The commit 1234e56 also parses as a number, and must stay text.
func TestEveryExportSaysWhenAndOnWhatItWasMeasured(t *testing.T) {
	u := newUser(t)
	u.Write("in/tp4.json", savedResult(20, `, "date": "20261127-030000", "isl": 1024, "osl": 128, "num_gpus": 4, "commit": "1234e56", "version": "0.11.1", "gpu": "H100"`))
	for _, format := range []string{"markdown", "html", "svg"} {
		contains(t, strings.Join(strings.Fields(u.Expect(0, "export", "in", "--format", format).Stdout), " "), "2026-11-27 03:00", "1234e56", "0.11.1", "H100")
	}
	for _, format := range []string{"audit", "csv", "inferencex"} {
		u.Expect(0, "export", "in", "--format", format, "-o", "saved."+format)
		var h historyJSON
		u.JSON(&h, "history", "saved."+format, "--json")
		equal(t, "what "+format+" reads back as", fmt.Sprint(h.Runs), "[{2026-11-27 03:00:00 +0000 UTC [1234e56] [0.11.1] [H100]}]")
	}
}

func TestASweepsNameStandsForAllItsRunsWithTheirCommits(t *testing.T) {
	u := newUser(t)
	git := testenv.Need(t, "git")
	u.Write("sweep.yaml", nightlySweep)
	u.Write("serve.sh", "")
	for _, tpot := range []float64{20, 30} {
		u.Write("result.json", savedResult(tpot, ""))
		// Each run gets a new commit. "$0" is git.
		commit := exec.Command("bash", "-ec", `"$0" init -q; "$0" -c user.name=n -c user.email=n@example.org commit -q --allow-empty -m night`, git)
		commit.Dir = u.Dir
		commit.Env = u.Environ()
		if out, err := commit.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		u.Expect(0, "run", "sweep.yaml")
	}
	u.Expect(0, "export", "nightly", "--format", "audit", "-o", "last.json")
	checked := u.Expect(3, "history", "nightly", "last.json", "--fail-on-regression")
	contains(t, checked.Stdout, "over 2 runs", "a step of +50%", "Changed there: commit ")
	contains(t, checked.Stderr, "last.json has the same results as nightly-2")
}
