package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
	"sweeptui/tui/termtest"
)

// These tests run the CI matrix of the InferenceX benchmark on a real Slurm. Each job runs a stand-in for InferenceX's
// launcher script, which calls sbatch itself. A hook is shell code that the launcher runs "before" its work, or at each
// "point", which is a concurrency. agg_bmk.json has a row for each point that was measured.
//
// The stand-in (testdata/inferencex/work.sh) writes made-up results to $file: 48 output tokens/s for each unit of concurrency
// ($conc), on 24 GPUs, and a TPOT with a standard deviation of 2 ms. tinyCheckout's multi-node job has the concurrencies 16, 8
// and 4, in that order. hubToken is the user's HF_TOKEN.

// upstreamCheckout starts a cluster, and makes a checkout with the config files of one of InferenceX's real CI runs.
func upstreamCheckout(t *testing.T, folder string) (*checkout, *testenv.Cluster) {
	dir := testenv.Shared(t, "data", "inferencex", folder)
	files := map[string]string{}
	for _, path := range []string{".github/configs/amd-master.yaml", ".github/configs/runners.yaml"} {
		files[path] = readFile(t, dir, path)
	}
	cluster := testenv.Slurm(t, testenv.ClusterOptions{})
	return newCheckout(t, cluster.NewUser(t), "mi355x-amds", files), cluster
}

func aliveJobIDs(cluster *testenv.Cluster) (ids []string) {
	for _, job := range cluster.Jobs() {
		if job.Alive() {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

// concurrenciesIn returns the rows' concurrencies, sorted.
func concurrenciesIn(rows []row) (concs []float64) {
	for _, r := range rows {
		concs = append(concs, r["conc"].(float64))
	}
	slices.Sort(concs)
	return concs
}

func TestInferenceXKeepsThePointsOfFailedAndCancelledJobs(t *testing.T) {
	t.Parallel()
	c, cluster := upstreamCheckout(t, "qwen-1408/reconstructed")
	// This stands for a job of InferenceX's own CI, which is named after one of its runners. No cancel may touch it.
	unrelated := cluster.Run("sbatch", "--parsable", "--job-name=mi355x-amds_0", "--output=/dev/null", "--chdir="+c.Dir, "--wrap=sleep 600")
	// The four jobs have the concurrencies [1024 2048], [1536 1024 512], [256 128 64 32] and [16 8 4]. The first two fail, and
	// the others hang in the middle of writing a result.
	c.setHook("point", `case $conc in
		2048) echo "[rank3]: torch.OutOfMemoryError: HIP out of memory. Tried to allocate 2.00 GiB"; exit 1;;
		1536) echo "RuntimeError: the decode worker lost its RDMA link"; exit 1;;
		64 | 8) printf '{"model_id": ' >"$file"; sleep 600;;
		esac`)
	before := c.gitState()
	run := c.startRun("full-sweep --config-files .github/configs/amd-master.yaml --multi-node --runner-type mi355x-disagg --model-prefix qwen --no-evals --seq-len 1k1k")
	status := c.Await(run, "two failures, and points of the other two jobs", func(s testenv.Status) bool {
		return s.Count("failed") == 2 && s.Jobs[2].TrialsDone == 2 && s.Jobs[3].TrialsDone == 1
	})
	if len(status.Jobs) != 4 || status.Jobs[0].Cause != "out of GPU memory" || status.Jobs[1].Cause != "RuntimeError: the decode worker lost its RDMA link" {
		t.Errorf("jobs: %+v", status.Jobs)
	}
	if best := c.Rank(run).Configs[0]; best.Name != "d2x8ep8dpa_c1024-2048_concurrency1024" || best.Metrics["output_tps_per_gpu"] != 2048 {
		t.Errorf("while jobs run, the best is %+v", best)
	}

	c.Expect(0, "cancel", run, status.Jobs[3].Name)
	if state := c.Status(run).Jobs[2].State; state != "running" || len(aliveJobIDs(cluster)) != 2 {
		t.Errorf("cancelling one job left the other %s, and in Slurm %v", state, cluster.Jobs())
	}
	c.Expect(0, "cancel", run)
	if alive := aliveJobIDs(cluster); !slices.Equal(alive, []string{unrelated}) {
		t.Errorf("Slurm holds %v, want only %s", cluster.Jobs(), unrelated)
	}
	ranked := slices.DeleteFunc(c.Rank(run).Configs, func(c testenv.Config) bool { return c.Rank == 0 })
	rows := readArtifact[[]row](t, run, "agg_bmk.json")
	if concs := concurrenciesIn(rows); len(ranked) != 4 || !slices.Equal(concs, []float64{16, 128, 256, 1024}) || c.Status(run).Count("cancelled") != 2 {
		t.Errorf("ranked %v; agg_bmk.json has %v", ranked, concs)
	}
	// The artifact divides by the 16 GPUs that the config declares. std_intvty is 1000 over the standard deviation of TPOT.
	if r := rows[0]; r["hw"] != "mi355x-disagg" || r["output_tput_per_gpu"] != 3072.0 || r["std_intvty"] != 500.0 {
		t.Errorf("first row: %v", r)
	}
	if stats := readArtifact[map[string]row](t, run, "run_stats.json"); fmt.Sprint(stats["mi355x"]) != "map[n_success:0 total:4]" || stats["h100"] == nil {
		t.Errorf("run_stats.json: %v", stats)
	}
	// Two jobs have the fourth row's parallelism and concurrency, so that row could be either's.
	if compared := c.Expect(0, "compare", run+"/artifacts/agg_bmk.json", run).Stdout; !strings.Contains(compared, "3 configs on both sides") {
		t.Errorf("the artifact's rows are not matched with the run's configs:\n%s", compared)
	}
	if c.gitState() != before {
		t.Errorf("the checkout has changed:\n%s", c.gitState())
	}
	c.checkLeftClean(run, hubToken)
}

// The matrix has 22 jobs with 76 points. At first all of them fail alike, since the cluster has no partition "compute".
func TestInferenceXShowsOneCauseOnceAndRetriesWithOneKeypress(t *testing.T) {
	t.Parallel()
	c, _ := upstreamCheckout(t, "dsr1-1409")
	c.setHook("before", `export SBATCH_PARTITION=compute`)
	run := c.startRun("--max-parallel 11 test-config --config-files .github/configs/amd-master.yaml --config-keys " +
		"dsr1-fp4-mi355x-sglang-disagg dsr1-fp4-mi355x-sglang-disagg-mtp dsr1-fp4-mi355x-sglang-disagg-exp dsr1-fp4-mi355x-sglang-disagg-mtp-exp")
	c.Expect(1, "wait", run)
	status := c.Status(run)
	names := map[string]bool{}
	for _, job := range status.Jobs {
		names[job.Name] = true
		if len(job.Name) > 48 {
			t.Errorf("%s is not short", job.Name)
		}
	}
	if len(names) != 22 || len(status.Failures) != 1 || len(status.Failures[0].Jobs) != 22 {
		t.Fatalf("%d names, and the failures %+v", len(names), status.Failures)
	}

	c.setHook("before", "")
	term := termtest.Open(t, c.Command("open", run), termtest.Options{Width: 140, Height: 40})
	term.WaitMatch(`22 jobs.*invalid partition`)
	term.Send("R") // retry all that failed
	c.Await(run, "22 second attempts", func(s testenv.Status) bool {
		return !slices.ContainsFunc(s.Jobs, func(job testenv.JobStatus) bool { return job.Attempts < 2 })
	})
	if c.Run("wait", run).Code != 0 {
		t.Fatalf("failures after the retry: %+v", c.Status(run).Failures)
	}
	term.Send("5") // the tab that lists the run's artifacts
	term.WaitFor("agg_bmk.json", "agg_eval_all.json", "run_stats.json")
	if strings.Contains(term.Output(), hubToken) {
		t.Error("the token was on the screen")
	}
	if rows := readArtifact[[]row](t, run, "agg_bmk.json"); len(rows) != 76 {
		t.Errorf("agg_bmk.json has %d rows", len(rows))
	}
}

func TestInferenceXRetriesOnlyMissingPointsAndPassesSettingsVerbatim(t *testing.T) {
	t.Parallel()
	cluster := testenv.Slurm(t, testenv.ClusterOptions{})
	c := tinyCheckout(t, cluster.NewUser(t))
	c.Setenv("BENCHMARK_LOGS_DIR", c.Dir) // a launcher deletes this directory, so the variable must not reach it
	// Allocations that the launcher leaves behind, one known only by its name and one only by its directory.
	c.setHook("before", `(cd / && salloc --no-shell --job-name="inferencex-$RUNNER_NAME"); sbatch --job-name=import --wrap='sleep 600'`)
	// The launcher measures concurrency 12 in place of 8, so 8 is missing.
	c.setHook("point", `[[ $conc == 8 ]] && conc=12 completed=120`)
	run := c.startRun("full-sweep" + configFilesFlag + "--multi-node")
	c.Expect(1, "wait", run)
	if job := c.Status(run).Jobs[0]; job.TrialsDone != 2 || job.TrialsPlanned != 3 || !strings.Contains(job.Cause, "results missing") || len(aliveJobIDs(cluster)) > 0 {
		t.Errorf("job %+v; Slurm holds %v", job, cluster.Jobs())
	}

	c.setHook("before", "")
	c.setHook("point", "")
	c.Expect(0, "retry", run)
	c.Expect(0, "wait", run)
	if concs := concurrenciesIn(readArtifact[[]row](t, run, "agg_bmk.json")); !slices.Equal(concs, []float64{4, 8, 12, 16}) {
		t.Errorf("agg_bmk.json has %v", concs)
	}
	// The config declares 16 GPUs, but the results say that they ran on 24.
	if got := c.Rank(run).Config("tiny_1k1k_concurrency12"); got.Metrics["output_tps_per_gpu"] != 24 {
		t.Errorf("the point that was not asked for: %+v", got)
	}
	// tinyCheckout's config sets FLAGS and REGISTRY_PASSWORD. A shell that evaluated FLAGS would create the file "ran" in
	// $STAGE, the test's scratch directory, which is c.stage.
	asked := map[string]string{} // the concurrencies, by attempt
	for _, env := range c.launches() {
		asked[env["GITHUB_RUN_ATTEMPT"]] = env["CONC_LIST"]
		if env["FLAGS"] != `a b; touch "$STAGE/ran" $(touch $STAGE/ran) 'c' * ${{ port }}` || env["REGISTRY_PASSWORD"] != "spelledOutInTheConfig" ||
			env["HF_TOKEN"] != hubToken || env["BENCHMARK_LOGS_DIR"] != "" || !regexp.MustCompile(`^rack-a_[a-z2-7]{5}\d$`).MatchString(env["RUNNER_NAME"]) {
			t.Errorf("environment: %v", env)
		}
	}
	if _, err := os.Stat(c.stage + "/ran"); err == nil || fmt.Sprint(asked) != "map[1:16 8 4 2:8]" {
		t.Errorf("asked for %v; a setting was run: %t", asked, err == nil)
	}
	if logs := c.Expect(0, "logs", run, "tiny_1k1k").Stdout; !strings.Contains(logs, "logging in with *** ***") {
		t.Errorf("logs:\n%s", logs)
	}
	c.checkLeftClean(run, hubToken, "spelledOutInTheConfig")
}

func TestInferenceXCancelWaitsOutAnOutageOfSlurm(t *testing.T) {
	t.Parallel()
	cluster := testenv.Slurm(t, testenv.ClusterOptions{Conf: []string{"MessageTimeout=2"}})
	c := tinyCheckout(t, cluster.NewUser(t))
	c.setHook("point", `[[ $conc == 8 ]] && sleep 600`)
	run := c.startRun("full-sweep" + configFilesFlag + "--multi-node")
	c.Await(run, "the first point", func(s testenv.Status) bool { return s.Jobs[0].TrialsDone == 1 })
	cluster.FreezeController()
	cancel := c.Start("cancel", run)
	stopLogs := func() []string {
		logs, _ := filepath.Glob(run + "/jobs/*/1/stop.log")
		return logs
	}
	testenv.Eventually(t, "a failed squeue", func() bool { return len(stopLogs()) > 0 && strings.Contains(c.Read(stopLogs()[0]), "squeue") })
	if state := c.Status(run).Jobs[0].State; state != "cancelling" || cancel.Exited() {
		t.Errorf("with its allocation still there, the job is %s", state)
	}
	cluster.ThawController()
	if result := cancel.Wait(); result.Code != 0 || len(aliveJobIDs(cluster)) > 0 {
		t.Errorf("cancel gave %+v; Slurm holds %v", result, cluster.Jobs())
	}
}

func TestInferenceXReleasesTheAllocationOfAKilledJob(t *testing.T) {
	t.Parallel()
	cluster := testenv.Slurm(t, testenv.ClusterOptions{})
	c := tinyCheckout(t, cluster.NewUser(t))
	c.setHook("point", `[[ $conc == 8 ]] && sleep 600`)
	run := c.startRun("full-sweep" + configFilesFlag + "--multi-node")
	c.Await(run, "the first point", func(s testenv.Status) bool { return s.Jobs[0].TrialsDone == 1 })
	for _, p := range c.Processes() {
		if len(p.Args) > 1 && p.Args[1] == "job" { // the processes of `sweeptui job`
			p.Kill()
		}
	}
	c.Expect(1, "wait", run)
	if concs := concurrenciesIn(readArtifact[[]row](t, run, "agg_bmk.json")); !slices.Equal(concs, []float64{16}) || len(aliveJobIDs(cluster)) > 0 {
		t.Errorf("agg_bmk.json has %v; Slurm holds %v", concs, cluster.Jobs())
	}
	c.checkLeftClean(run, hubToken)
}

func TestInferenceXReleasesTheAllocationOfADeletedRun(t *testing.T) {
	t.Parallel()
	cluster := testenv.Slurm(t, testenv.ClusterOptions{})
	c := tinyCheckout(t, cluster.NewUser(t))
	c.setHook("point", `[[ $conc == 8 ]] && sleep 600`)
	run := c.startRun("full-sweep" + configFilesFlag + "--multi-node")
	c.Await(run, "the first point", func(s testenv.Status) bool { return s.Jobs[0].TrialsDone == 1 })
	if len(aliveJobIDs(cluster)) != 1 {
		t.Fatalf("Slurm holds %v", cluster.Jobs())
	}
	testenv.Eventually(t, "the run is deleted", func() bool { return os.RemoveAll(run) == nil })
	testenv.Eventually(t, "the allocation is released", func() bool { return len(aliveJobIDs(cluster)) == 0 })
	testenv.Eventually(t, "no process is left", func() bool { return len(c.Processes()) == 0 })
	if copies, _ := filepath.Glob(filepath.Join(c.Runs, ".inferencex-*")); len(copies) > 0 {
		t.Errorf("copies of the checkout are left: %v", copies)
	}
}
