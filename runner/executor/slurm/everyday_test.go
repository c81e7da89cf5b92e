package slurm_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
	"sweeptui/tui/termtest"
)

// TestEverydayUse runs the scenarios that do not disturb the cluster, and so can share one. Most start a run named "s" from
// sweepYAML(count, shell code to run before the server, more keys...), whose jobs are n1, n2, ... As that shell code,
// waitsForGoFile creates the file at-gate-N and waits for the file "go", and hangsOnce makes the first attempt hang after one
// trial (see site_test.go). u.wrapCommand replaces a Slurm command by a script, in which $real is the real command; each call of
// one is logged in the file "calls". u.Expect runs sweeptui and requires an exit code.
func TestEverydayUse(t *testing.T) {
	withAndWithoutAccounting(t, nil, func(t *testing.T, cluster *testenv.Cluster) {
		scenarios := []scenario{
			{"llama-server jobs rank on screen", llamaRanks},
			{"the three-node example ranks on screen", disaggregatedRanks},
			{"the GPUs of every node are read", gpusOfEveryNode},
			{"no load is sent before every worker is ready", slowWorker},
			{"a dead worker fails its job", deadWorker},
			{"a job gets its share of the node", shareOfNode},
			{"tuning submits only the rows that it chooses", tuning},
			{"waiting is visible", waitingIsVisible},
			{"a wrong request fails at once", wrongRequest},
			{"endings are told apart", endings},
			{"a trial that was suspended is run again", suspended},
			{"cancel waits for Slurm", cancelWaits},
			{"cancel overtakes sbatch", cancelOvertakesSbatch},
			{"a failed sbatch is repeated only if it did not submit", failedSbatch},
			{"jobs outlive the supervisor", jobsOutliveSupervisor},
			{"the sweep outlives its terminal", outliveTerminal},
			{"another login node takes over", otherLoginNode},
			{"a run stays with its cluster", otherCluster},
			{"compute nodes can have a binary of their own", ownBinary},
			{"a token reaches the job and no record", tokenStaysSecret},
			{"odd paths and inherited settings do no harm", oddPathsAndVariables},
			{"an edit runs only the changed job anew", editInMidSweep},
			{"the executor can be switched", switchExecutor},
			{"stop runs after both job processes are killed", bothProcessesKilled},
			{"stop runs after Slurm has killed the whole job", wholeJobKilled},
			{"a moved run leaves nothing", movedRun},
			{"a job that is killed after its run is deleted leaves nothing", killedAndDeleted},
			{"a time limit over the partition's is refused, and an edit cures it", overPartitionLimit},
			{"a node that cannot see the run says so", unsharedRun},
		}
		if cluster.Accounting { // Slurm enforces submit limits only with accounting
			scenarios = append(scenarios, scenario{"at the submit limit the rest wait", submitLimit})
		}
		for _, s := range scenarios {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				s.run(t, logIn(t, cluster))
			})
		}
	})
}

func (u *clusterUser) openTUI(args ...string) *termtest.Terminal {
	u.t.Helper()
	return termtest.Open(u.t, u.Command(args...), termtest.Options{Width: 160, Height: 48})
}

// rankOnScreen runs a sweep from the TUI. It waits until the first screen shows a pane with the given title and all trials done,
// and the Ranking screen (key 2) shows the names in ranking.
func (u *clusterUser) rankOnScreen(sweep, paneTitle string, jobs int, ranking ...string) {
	u.t.Helper()
	u.Write("sweep.yaml", sweep)
	term := u.openTUI("run", "sweep.yaml", "--dir", "runs/s")
	term.WaitFor(paneTitle, fmt.Sprintf("%d/%d trials", jobs*trialsPerJob, jobs*trialsPerJob))
	term.Send("2")
	term.WaitFor(append(ranking, "best")...)
	term.Send("q")
	term.Wait()
	u.wantSuccess(jobs)
	u.wantSlurmJobs(jobs)
}

func llamaRanks(t *testing.T, u *clusterUser) {
	u.rankOnScreen(`
matrix: {slots: [1, 4]}
confirm: false
resources: {gpus: 1}
server:
  command: `+testenv.LlamaCommand(t)+` --parallel ${{ slots }} --port ${{ port }}
load: {isl: 32, osl: 8, concurrency: 2, requests: 4}
trials: 2
slurm: {partition: gpu}
`, "single-node", 2, "slots1", "slots4")
}

// disaggregatedExample returns the example sweep with prefill and decode workers on three nodes of two GPUs. Its jobs are
// mns4 and mns16, from the axis [4, 16]. Its decode workers listen on port + 2 and port + 3.
func disaggregatedExample(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), "demo", "examples", "disaggregated.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func disaggregatedRanks(t *testing.T, u *clusterUser) {
	u.rankOnScreen("confirm: false\n"+disaggregatedExample(t), "multi-node", 2, "mns4", "mns16")
	metrics := u.Rank("s").Config("mns16").Metrics
	if gpus := metrics["output_tps"] / metrics["output_tps_per_gpu"]; gpus < 5.99 || gpus > 6.01 {
		t.Errorf("per-GPU figures divide by %g, want 6", gpus)
	}
	if u.cluster.Accounting {
		testenv.Eventually(t, "accounting shows a worker on each of three nodes", func() bool {
			out := u.cluster.Run("sacct", "-nP", "-j", u.awaitSlurmID("mns16"), "-o", "JobName,NodeList")
			steps := regexp.MustCompile(`(?m)^sweeptui\|n\d$`).FindAllString(out, -1)
			slices.Sort(steps)
			return len(slices.Compact(steps)) == 3
		})
	}
}

func slowWorker(t *testing.T, u *clusterUser) {
	u.startRun(strings.NewReplacer("[4, 16]", "[16]", "--port ${{ port + 2 }}", "--port ${{ port + 2 }} --load-time 6s").Replace(disaggregatedExample(t)))
	u.wantSuccess(1)
}

func ownBinary(t *testing.T, u *clusterUser) {
	if err := os.Link(testenv.Binary(t), u.Path("for-nodes")); err != nil {
		t.Fatal(err)
	}
	// The job writes what ${{ sweeptui }} expands to, and the binary of its parent, the job process.
	u.startRun(sweepYAML(1, `echo ${{ sweeptui }} $(readlink /proc/$PPID/exe) >used`, "slurm: {binary: for-nodes}"))
	u.wantSuccess(1)
	if want := u.Path("for-nodes") + " " + u.Path("for-nodes") + "\n"; u.Read("used") != want {
		t.Errorf("the job used %s", u.Read("used"))
	}
}

func deadWorker(t *testing.T, u *clusterUser) {
	u.startRun(strings.NewReplacer("[4, 16]", "[4]", "--port ${{ port + 3 }}", "--port ${{ port + 3 }} --fault oom").Replace(disaggregatedExample(t)))
	u.Expect(1, "wait", "s")
	u.wantEnding("mns4", "failed", "out of GPU memory")
	u.wantNoAllocation()
	if done := u.Status("s").Job("mns4").TrialsDone; done != 0 {
		t.Errorf("%d trials were measured without the worker", done)
	}
}

func shareOfNode(t *testing.T, u *clusterUser) {
	u.Setenv("CUDA_VISIBLE_DEVICES", "17")
	u.startRun(sweepYAML(1, `echo $SLURM_CPUS_ON_NODE $SLURM_NTASKS $(srun printenv SLURM_CPUS_PER_TASK) $CUDA_VISIBLE_DEVICES ${{ devices }} >got`, "resources: {gpus: 4}"))
	u.wantSuccess(1)
	got := strings.Fields(u.Read("got"))
	if len(got) != 5 || strings.Join(got[:3], " ") != "8 1 8" || len(strings.Split(got[3], ",")) != 4 || got[4] != got[3] {
		t.Errorf("got %q; want 8 of the 16 CPUs, one task, 8 CPUs for a step, and twice the 4 devices that Slurm chose", got)
	}
}

// waitingIsVisible holds back two jobs with --begin, and then releases them. Job n2 asks for more time than its partition allows.
// The cluster's nodes are also named n1 to n4.
func waitingIsVisible(_ *testing.T, u *clusterUser) {
	u.startRun(sweepYAML(2, "", `resources: {timeout: "${{ n == 1 ? '5m' : '1h' }}"}`, "slurm: {partition: short, args: [\"--begin=now+2hours\"]}"))
	id := u.awaitSlurmID("n1")
	term := u.openTUI("open", "s")
	term.WaitFor("job "+id, "BeginTime")
	term.WaitMatch(`expected .*\d\d:\d\d`)
	u.cluster.Run("scontrol", "update", "JobId="+u.awaitSlurmID("n2"), "StartTime=now")
	term.WaitFor("PartitionTimeLimit", "cannot start")
	u.cluster.Run("scontrol", "update", "JobId="+id, "StartTime=now")
	term.WaitMatch(`job ` + id + ` · n[1-4] `)
}

func wrongRequest(t *testing.T, u *clusterUser) {
	mistakes := map[string]string{"partition: typo": "Invalid partition name specified", "args: [--no-such-flag]": "unrecognized option"}
	if u.cluster.Accounting {
		mistakes["account: typo"] = "Invalid account or account/partition combination specified"
	}
	for block, words := range mistakes {
		u.Write("sweep.yaml", sweepYAML(22, "", "slurm: {"+block+"}"))
		if r := u.Run("plan", "sweep.yaml"); r.Code != 2 || strings.Count(r.Stderr, words) != 1 {
			t.Errorf("plan with %s: %+v", block, r)
		}
		before := u.calls("sbatch")
		r := u.Expect(1, "run", "sweep.yaml", "--no-tui")
		if lines := regexp.MustCompile(`.*`+words+`.*`).FindAllString(r.Stdout+r.Stderr, -1); len(lines) != 1 || !strings.Contains(lines[0], "22 jobs") {
			t.Errorf("run with %s: want one line with Slurm's words and the count, got\n%s%s", block, r.Stdout, r.Stderr)
		}
		if calls := u.calls("sbatch") - before; calls > 3 { // a few, not one for each of the 22 jobs
			t.Errorf("one mistake cost %d calls of sbatch", calls)
		}
	}
	u.Write("sweep.yaml", sweepYAML(2, ""))
	u.Expect(0, "plan", "sweep.yaml")
	if jobs := u.jobs(); len(jobs) > 0 {
		t.Errorf("jobs were submitted: %+v", jobs)
	}
}

func endings(t *testing.T, u *clusterUser) {
	// The test cluster cannot limit memory, so a wrapper of squeue reports job 4 as OUT_OF_MEMORY: sed changes the state in the
	// line that starts with the id in the file oom-id.
	u.wrapCommand("squeue", `out=$("$real" "$@") && echo "$out" | sed -E "/^$(cat oom-id 2>/dev/null)\|/s/\|(FAILED|COMPLETED)\|/|OUT_OF_MEMORY|/"`)
	// Job 1 exits with an error, and job 4 kills itself. Jobs 2 and 3 hang, until scancel and the time limit end them.
	u.startRun(sweepYAML(4, `case ${{ n }} in 1) echo "ValueError: no such flag"; exit 3;; 4) echo $SLURM_JOB_ID >oom-id; kill -KILL $$;; esac; `+hangsOnce))
	u.cluster.Run("scancel", u.awaitHang("n2"))
	u.cluster.Run("scontrol", "update", "JobId="+u.awaitHang("n3"), "EndTime=now+1")
	u.Expect(1, "wait", "s")
	u.wantEnding("n1", "failed", "no such flag")
	u.wantEnding("n2", "cancelled", "scancel")
	u.wantEnding("n3", "failed", "time limit")
	u.wantEnding("n4", "failed", "out of host memory")
	u.wantSlurmJobs(4) // none of these is retried
	u.wantNoAllocation()
	if c := u.Rank("s").Config("n3"); len(c.Trials) != 1 {
		t.Errorf("the trial that the time limit cut was kept: %+v", c.Trials)
	}
}

func cancelWaits(t *testing.T, u *clusterUser) {
	// Jobs 1 and 3 run and ignore TERM; job 2 stays pending.
	u.startRun(sweepYAML(3, `trap "" TERM; `+waitsForGoFile, neverStarts(2)...))
	ids := []string{u.awaitSlurmID("n1"), u.awaitSlurmID("n2"), u.awaitSlurmID("n3")}
	// The user has another Slurm job, with nearly the same name.
	other := u.cluster.Run("sbatch", "--parsable", "--job-name", u.cluster.Job(ids[0]).Name+"x", "--wrap", "sleep 600")
	defer u.cluster.Run("scancel", other)
	testenv.Eventually(t, "job 1 runs", func() bool { return u.exists("at-gate-1") })

	// scancel creates the file in-scancel, and waits for the file let-scancel.
	u.wrapCommand("scancel", `touch in-scancel; until [ -e let-scancel ]; do sleep 0.1; done; exec "$real" "$@"`)
	cancel := u.Start("cancel", "s", "n1")
	testenv.Eventually(t, "scancel is called", func() bool { return u.exists("in-scancel") })
	if state := u.Status("s").Job("n1").State; state != "cancelling" || cancel.Exited() {
		t.Errorf("while its allocation lives, the job is %s", state)
	}
	u.Write("let-scancel", "")
	if r := cancel.Wait(); r.Code != 0 || u.cluster.Job(ids[0]).Alive() {
		t.Errorf("cancel gave %+v, and Slurm has %+v", r, u.cluster.Job(ids[0]))
	}
	u.Expect(0, "cancel", "s", "n2")
	if u.cluster.Job(ids[1]).Alive() {
		t.Errorf("the pending job is left: %+v", u.cluster.Job(ids[1]))
	}
	u.wantEnding("n1", "cancelled", "")
	u.wantEnding("n2", "cancelled", "")
	if !u.cluster.Job(ids[2]).Alive() {
		t.Error("a job that was not named was cancelled too")
	}
	u.Expect(0, "cancel", "s")
	if !u.cluster.Job(other).Alive() {
		t.Error("the user's other job was cancelled")
	}
}

func cancelOvertakesSbatch(t *testing.T, u *clusterUser) {
	// sbatch creates the file in-sbatch, and waits for the file let-sbatch.
	u.wrapCommand("sbatch", `touch in-sbatch; until [ -e let-sbatch ]; do sleep 0.1; done; exec "$real" "$@"`)
	u.startRun(sweepYAML(1, waitsForGoFile))
	testenv.Eventually(t, "sbatch is called", func() bool { return u.exists("in-sbatch") })
	cancel := u.Start("cancel", "s")
	u.awaitJob("n1", "is cancelling", func(j testenv.JobStatus) bool { return j.State == "cancelling" })
	if cancel.Exited() {
		t.Error("cancel returned before sbatch did")
	}
	u.Write("let-sbatch", "")
	if r := cancel.Wait(); r.Code != 0 {
		t.Errorf("cancel: %+v", r)
	}
	u.wantNoAllocation()
	u.wantSlurmJobs(1)
	u.wantEnding("n1", "cancelled", "")
}

// failedSbatch has sbatch time out twice: first without submitting the job, and then after submitting it.
// Each mkdir succeeds only once, which is how the script counts its calls.
func failedSbatch(_ *testing.T, u *clusterUser) {
	u.wrapCommand("sbatch", `
if mkdir lost-request; then :; elif mkdir lost-answer; then "$real" "$@" >/dev/null; else exec "$real" "$@"; fi 2>/dev/null
echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2; exit 1`)
	u.startRun(sweepYAML(3, ""))
	u.wantSuccess(3)
	u.wantSlurmJobs(3)
}

func jobsOutliveSupervisor(t *testing.T, u *clusterUser) {
	u.Setenv("FROM_THE_FIRST_SHELL", "yes")
	u.startRun(sweepYAML(4, `test "$FROM_THE_FIRST_SHELL" = yes || exit; `+waitsForGoFile, "max-parallel: 2"))
	u.Unsetenv("FROM_THE_FIRST_SHELL")
	testenv.Eventually(t, "two jobs run", func() bool { return u.exists("at-gate-1") && u.exists("at-gate-2") })
	u.killLoginNodeProcesses()
	u.Write("go", "")
	testenv.Eventually(t, "they finish by themselves", func() bool { return !slices.ContainsFunc(u.jobs(), testenv.SlurmJob.Alive) })
	if ranking := u.Rank("s"); len(ranking.Config("n1").Trials) != trialsPerJob || len(ranking.Config("n2").Trials) != trialsPerJob {
		t.Errorf("their trials were not saved: %+v", ranking)
	}
	u.wantSlurmJobs(2)
	u.Status("s") // this restarts the supervisor
	testenv.Eventually(t, "one status has the rest submitted", func() bool { return len(u.jobs()) == 4 })
	u.wantSuccess(4)
	u.wantSlurmJobs(4)
}

func outliveTerminal(t *testing.T, u *clusterUser) {
	u.Write("sweep.yaml", sweepYAML(2, waitsForGoFile, "max-parallel: 1"))
	term := u.openTUI("run", "sweep.yaml")
	testenv.Eventually(t, "the first job runs", func() bool { return u.exists("at-gate-1") })
	term.WaitFor("n1")
	term.HangUp()
	term.Wait()
	u.Write("go", "")
	testenv.Eventually(t, "the sweep finishes unwatched", func() bool { return len(u.jobs()) == 2 && len(u.Processes()) == 0 })
	u.wantSuccess(2)
}

func tokenStaysSecret(t *testing.T, u *clusterUser) {
	const token = "hf_aNy0ldSecretValue123"
	u.Setenv("HF_TOKEN", token)
	u.Setenv("max_num_tokens", "81920123") // "token" is in its name, but it is no secret
	u.startRun(sweepYAML(1, `echo "$HF_TOKEN" >seen; echo "using $HF_TOKEN and $max_num_tokens"`))
	u.wantSuccess(1)
	if u.Read("seen") != token+"\n" {
		t.Errorf("the job saw %q", u.Read("seen"))
	}
	logs := u.Expect(0, "logs", "s", "n1").Stdout
	if !strings.Contains(logs, "using *** and 81920123") {
		t.Errorf("the log is:\n%s", logs)
	}
	shown := logs + u.Read("calls") + u.Expect(0, "export", "s", "--format", "html").Stdout
	for _, dir := range []string{u.Runs, u.Home} {
		_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() && d.Name() != "sweeptui" {
				shown += u.Read(path)
			}
			return err
		})
	}
	if strings.Contains(shown, token) {
		t.Error("the token was recorded or shown")
	}
}

func oddPathsAndVariables(t *testing.T, u *clusterUser) {
	// As inside another job, and with settings that hide jobs from squeue.
	for name, value := range map[string]string{
		"SLURM_NTASKS":        "64",
		"SLURM_CPUS_PER_TASK": "64",
		"SBATCH_ARRAY_INX":    "1-3",
		"SBATCH_EXPORT":       "NONE",
		"SQUEUE_PARTITION":    "short",
	} {
		u.Setenv(name, value)
	}
	u.Write("sweep.yaml", sweepYAML(1, "srun true || exit"))
	for _, dir := range []string{`it's 100%j "odd" $HOME`, `back\slash%j`} { // Slurm expands %j in a log's path
		u.Expect(0, "run", "sweep.yaml", "--no-tui", "--dir", dir)
		if logs, _ := fs.Glob(os.DirFS(u.Path(dir)), "jobs/*/1/job.log"); len(logs) != 1 {
			t.Errorf("Slurm's log is not in %s", dir)
		}
	}
}

// editInMidSweep fixes a misspelt flag of job 2 while job 1 runs. Only job 1 waits for the file "go".
func editInMidSweep(t *testing.T, u *clusterUser) {
	text := strings.Replace(sweepYAML(2, waitsForGoFile), "--speed 20", `${{ n == 2 ? '--sped' : '--speed' }} 20`, 1)
	u.startRun(strings.Replace(text, waitsForGoFile, `[ ${{ n }} = 2 ] || { `+waitsForGoFile+`; }`, 1))
	unchangedID := u.awaitSlurmID("n1")
	u.awaitJob("n2", "fails", func(j testenv.JobStatus) bool { return j.State == "failed" })
	u.Write("sweep.yaml", strings.Replace(u.Read("sweep.yaml"), `${{ n == 2 ? '--sped' : '--speed' }}`, "--speed", 1))
	u.Expect(0, "apply", "s", "sweep.yaml")
	u.awaitJob("n2", "succeeds", func(j testenv.JobStatus) bool { return j.State == "succeeded" })
	if job := u.cluster.Job(unchangedID); !job.Alive() {
		t.Errorf("the unchanged job was disturbed: %+v", job)
	}
	u.Write("go", "")
	u.Expect(0, "wait", "s")
	u.wantSlurmJobs(3)
}

func switchExecutor(t *testing.T, u *clusterUser) {
	u.Write("sweep.yaml", sweepYAML(1, `echo "${SLURM_JOB_ID:-local}" >where`))
	u.Expect(0, "run", "sweep.yaml", "--executor", "local")
	if u.Read("where") != "local\n" || u.exists("calls") {
		t.Errorf("with --executor local it ran as %q, and called\n%s", u.Read("where"), u.Read("calls"))
	}
	u.Write("sweep.yaml", strings.Replace(u.Read("sweep.yaml"), "slurm: {partition: gpu}", "", 1))
	u.Expect(0, "run", "sweep.yaml", "--executor", "slurm")
	if u.Read("where") == "local\n" {
		t.Error("with --executor slurm it ran locally")
	}
}
