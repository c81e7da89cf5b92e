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

// TestEverydayUse has the scenarios that leave the cluster in order, and so can share one.
func TestEverydayUse(t *testing.T) {
	onBothSites(t, nil, func(t *testing.T, cluster *testenv.Cluster) {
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
			{"cancel waits for Slurm", cancelWaits},
			{"cancel overtakes sbatch", cancelOvertakesSbatch},
			{"a failed sbatch is repeated only if it did not submit", failedSbatch},
			{"jobs outlive the login side", outliveLoginSide},
			{"the sweep outlives its terminal", outliveTerminal},
			{"another login node takes over", otherLoginNode},
			{"a run stays with its cluster", otherCluster},
			{"compute nodes can have a binary of their own", ownBinary},
			{"a token reaches the job and no record", tokenStaysSecret},
			{"odd paths and inherited settings do no harm", oddSurroundings},
			{"an edit runs only the changed job anew", editInMidSweep},
			{"the executor can be switched", switchExecutor},
			{"stop runs after both job processes are killed", bothProcessesKilled},
			{"stop runs after Slurm has killed the whole job", wholeJobKilled},
			{"a moved run leaves nothing", movedRun},
			{"a job that is killed after its run is deleted leaves nothing", killedAndDeleted},
			{"a time limit over the partition's is refused, and an edit cures it", overPartitionLimit},
			{"a node that cannot see the run says so", unsharedRun},
		}
		if cluster.Accounting { // which alone has limits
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

func (l *login) screen(args ...string) *termtest.Terminal {
	l.t.Helper()
	return termtest.Open(l.t, l.Command(args...), termtest.Options{Width: 160, Height: 48})
}

// rankOnScreen runs a sweep from the TUI until the Ranking screen has all that it should.
func (l *login) rankOnScreen(sweep, pane string, jobs int, ranking ...string) {
	l.t.Helper()
	l.Write("sweep.yaml", sweep)
	term := l.screen("run", "sweep.yaml", "--dir", "runs/s")
	term.WaitFor(pane, fmt.Sprintf("%d/%d trials", jobs*trials, jobs*trials))
	term.Send("2")
	term.WaitFor(append(ranking, "best")...)
	term.Send("q")
	term.Wait()
	l.wantSuccess(jobs)
	l.wantSubmitted(jobs)
}

func llamaRanks(t *testing.T, l *login) {
	l.rankOnScreen(`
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

func disaggregatedExample(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), "demo", "examples", "disaggregated.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func disaggregatedRanks(t *testing.T, l *login) {
	l.rankOnScreen("confirm: false\n"+disaggregatedExample(t), "multi-node", 2, "mns4", "mns16")
	metrics := l.Rank("s").Config("mns16").Metrics
	if gpus := metrics["output_tps"] / metrics["output_tps_per_gpu"]; gpus < 5.99 || gpus > 6.01 {
		t.Errorf("per-GPU figures divide by %g, want 6", gpus)
	}
	if l.cluster.Accounting {
		testenv.Eventually(t, "accounting shows a worker on each of three nodes", func() bool {
			out := l.cluster.Run("sacct", "-nP", "-j", l.awaitID("mns16"), "-o", "JobName,NodeList")
			return len(slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`(?m)^sweeptui\|n\d$`).FindAllString(out, -1))))) == 3
		})
	}
}

func slowWorker(t *testing.T, l *login) {
	l.submit(strings.NewReplacer("[4, 16]", "[16]", "--port ${{ port + 2 }}", "--port ${{ port + 2 }} --load-time 6s").Replace(disaggregatedExample(t)))
	l.wantSuccess(1)
}

func ownBinary(t *testing.T, l *login) {
	if err := os.Link(testenv.Binary(t), l.Path("for-nodes")); err != nil {
		t.Fatal(err)
	}
	l.submit(sweep(1, `echo ${{ sweeptui }} $(readlink /proc/$PPID/exe) >used`, "slurm: {binary: for-nodes}"))
	l.wantSuccess(1)
	if want := l.Path("for-nodes") + " " + l.Path("for-nodes") + "\n"; l.Read("used") != want {
		t.Errorf("the job used %s", l.Read("used"))
	}
}

func deadWorker(t *testing.T, l *login) {
	l.submit(strings.NewReplacer("[4, 16]", "[4]", "--port ${{ port + 3 }}", "--port ${{ port + 3 }} --fault oom").Replace(disaggregatedExample(t)))
	l.Expect(1, "wait", "s")
	l.wantEnding("mns4", "failed", "out of GPU memory")
	l.wantNoAllocation()
	if done := l.Status("s").Job("mns4").TrialsDone; done != 0 {
		t.Errorf("%d trials were measured without the worker", done)
	}
}

func shareOfNode(t *testing.T, l *login) {
	l.Setenv("CUDA_VISIBLE_DEVICES", "17")
	l.submit(sweep(1, `echo $SLURM_CPUS_ON_NODE $SLURM_NTASKS $(srun printenv SLURM_CPUS_PER_TASK) $CUDA_VISIBLE_DEVICES ${{ devices }} >got`, "resources: {gpus: 4}"))
	l.wantSuccess(1)
	got := strings.Fields(l.Read("got"))
	if len(got) != 5 || strings.Join(got[:3], " ") != "8 1 8" || len(strings.Split(got[3], ",")) != 4 || got[4] != got[3] {
		t.Errorf("got %q; want 8 of the 16 CPUs, one task, 8 CPUs for a step, and twice the 4 devices that Slurm chose", got)
	}
}

func waitingIsVisible(_ *testing.T, l *login) {
	l.submit(sweep(2, "", `resources: {timeout: "${{ n == 1 ? '5m' : '1h' }}"}`, "slurm: {partition: short, args: [\"--begin=now+2hours\"]}"))
	id := l.awaitID("n1")
	term := l.screen("open", "s")
	term.WaitFor("job "+id, "BeginTime")
	term.WaitMatch(`expected .*\d\d:\d\d`)
	l.cluster.Run("scontrol", "update", "JobId="+l.awaitID("n2"), "StartTime=now")
	term.WaitFor("PartitionTimeLimit", "cannot start")
	l.cluster.Run("scontrol", "update", "JobId="+id, "StartTime=now")
	term.WaitMatch(`job ` + id + ` · n[1-4] `)
}

func wrongRequest(t *testing.T, l *login) {
	mistakes := map[string]string{"partition: typo": "Invalid partition name specified", "args: [--no-such-flag]": "unrecognized option"}
	if l.cluster.Accounting {
		mistakes["account: typo"] = "Invalid account or account/partition combination specified"
	}
	for block, words := range mistakes {
		l.Write("sweep.yaml", sweep(22, "", "slurm: {"+block+"}"))
		if r := l.Run("plan", "sweep.yaml"); r.Code != 2 || strings.Count(r.Stderr, words) != 1 {
			t.Errorf("plan with %s: %+v", block, r)
		}
		before := l.calls("sbatch")
		r := l.Expect(1, "run", "sweep.yaml", "--no-tui")
		if lines := regexp.MustCompile(`.*`+words+`.*`).FindAllString(r.Stdout+r.Stderr, -1); len(lines) != 1 || !strings.Contains(lines[0], "22 jobs") {
			t.Errorf("run with %s: want one line with Slurm's words and the count, got\n%s%s", block, r.Stdout, r.Stderr)
		}
		if calls := l.calls("sbatch") - before; calls > 3 {
			t.Errorf("one mistake cost %d calls of sbatch", calls)
		}
	}
	l.Write("sweep.yaml", sweep(2, ""))
	l.Expect(0, "plan", "sweep.yaml")
	if jobs := l.jobs(); len(jobs) > 0 {
		t.Errorf("jobs were submitted: %+v", jobs)
	}
}

func endings(t *testing.T, l *login) {
	// No host here may have its memory limited, so Slurm's word for job 4 is put in its mouth.
	l.wrap("squeue", `out=$("$real" "$@") && echo "$out" | sed -E "/^$(cat oom-id 2>/dev/null)\|/s/\|(FAILED|COMPLETED)\|/|OUT_OF_MEMORY|/"`)
	l.submit(sweep(4, `case ${{ n }} in 1) echo "ValueError: no such flag"; exit 3;; 4) echo $SLURM_JOB_ID >oom-id; kill -KILL $$;; esac; `+hangsOnce))
	l.cluster.Run("scancel", l.awaitHang("n2"))
	l.cluster.Run("scontrol", "update", "JobId="+l.awaitHang("n3"), "EndTime=now+1")
	l.Expect(1, "wait", "s")
	l.wantEnding("n1", "failed", "no such flag")
	l.wantEnding("n2", "cancelled", "scancel")
	l.wantEnding("n3", "failed", "time limit")
	l.wantEnding("n4", "failed", "out of host memory")
	l.wantSubmitted(4) // none of these earns another attempt
	l.wantNoAllocation()
	if c := l.Rank("s").Config("n3"); len(c.Trials) != 1 {
		t.Errorf("the trial that the time limit cut was kept: %+v", c.Trials)
	}
}

func cancelWaits(t *testing.T, l *login) {
	// Job 1 runs and is slow to go; job 2 waits.
	l.submit(sweep(3, `trap "" TERM; `+gated, neverStarts(2)...))
	ids := []string{l.awaitID("n1"), l.awaitID("n2"), l.awaitID("n3")}
	other := l.cluster.Run("sbatch", "--parsable", "--job-name", l.cluster.Job(ids[0]).Name+"x", "--wrap", "sleep 600")
	defer l.cluster.Run("scancel", other)
	testenv.Eventually(t, "job 1 runs", func() bool { return l.exists("at-gate-1") })

	l.wrap("scancel", `touch in-scancel; until [ -e let-scancel ]; do sleep 0.1; done; exec "$real" "$@"`)
	cancel := l.Start("cancel", "s", "n1")
	testenv.Eventually(t, "scancel is called", func() bool { return l.exists("in-scancel") })
	if state := l.Status("s").Job("n1").State; state != "cancelling" || cancel.Exited() {
		t.Errorf("while its allocation lives, the job is %s", state)
	}
	l.Write("let-scancel", "")
	if r := cancel.Wait(); r.Code != 0 || l.cluster.Job(ids[0]).Alive() {
		t.Errorf("cancel gave %+v, and Slurm has %+v", r, l.cluster.Job(ids[0]))
	}
	l.Expect(0, "cancel", "s", "n2")
	if l.cluster.Job(ids[1]).Alive() {
		t.Errorf("the pending job is left: %+v", l.cluster.Job(ids[1]))
	}
	l.wantEnding("n1", "cancelled", "")
	l.wantEnding("n2", "cancelled", "")
	if !l.cluster.Job(ids[2]).Alive() {
		t.Error("a job that was not named was cancelled too")
	}
	l.Expect(0, "cancel", "s")
	if !l.cluster.Job(other).Alive() {
		t.Error("the user's other job was cancelled")
	}
}

func cancelOvertakesSbatch(t *testing.T, l *login) {
	l.wrap("sbatch", `touch in-sbatch; until [ -e let-sbatch ]; do sleep 0.1; done; exec "$real" "$@"`)
	l.submit(sweep(1, gated))
	testenv.Eventually(t, "sbatch is called", func() bool { return l.exists("in-sbatch") })
	cancel := l.Start("cancel", "s")
	l.awaitJob("n1", "is cancelling", func(j testenv.JobStatus) bool { return j.State == "cancelling" })
	if cancel.Exited() {
		t.Error("cancel returned before sbatch did")
	}
	l.Write("let-sbatch", "")
	if r := cancel.Wait(); r.Code != 0 {
		t.Errorf("cancel: %+v", r)
	}
	l.wantNoAllocation()
	l.wantSubmitted(1)
	l.wantEnding("n1", "cancelled", "")
}

func failedSbatch(_ *testing.T, l *login) {
	l.wrap("sbatch", `
if mkdir lost-request; then :; elif mkdir lost-answer; then "$real" "$@" >/dev/null; else exec "$real" "$@"; fi 2>/dev/null
echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2; exit 1`)
	l.submit(sweep(3, ""))
	l.wantSuccess(3)
	l.wantSubmitted(3)
}

func outliveLoginSide(t *testing.T, l *login) {
	l.Setenv("FROM_THE_FIRST_SHELL", "yes")
	l.submit(sweep(4, `test "$FROM_THE_FIRST_SHELL" = yes || exit; `+gated, "max-parallel: 2"))
	l.Unsetenv("FROM_THE_FIRST_SHELL")
	testenv.Eventually(t, "two jobs run", func() bool { return l.exists("at-gate-1") && l.exists("at-gate-2") })
	l.killLoginSide()
	l.Write("go", "")
	testenv.Eventually(t, "they finish by themselves", func() bool { return !slices.ContainsFunc(l.jobs(), testenv.SlurmJob.Alive) })
	if ranking := l.Rank("s"); len(ranking.Config("n1").Trials) != trials || len(ranking.Config("n2").Trials) != trials {
		t.Errorf("their trials were not saved: %+v", ranking)
	}
	l.wantSubmitted(2)
	l.Status("s")
	testenv.Eventually(t, "one status has the rest submitted", func() bool { return len(l.jobs()) == 4 })
	l.wantSuccess(4)
	l.wantSubmitted(4)
}

func outliveTerminal(t *testing.T, l *login) {
	l.Write("sweep.yaml", sweep(2, gated, "max-parallel: 1"))
	term := l.screen("run", "sweep.yaml")
	testenv.Eventually(t, "the first job runs", func() bool { return l.exists("at-gate-1") })
	term.WaitFor("n1")
	term.HangUp()
	term.Wait()
	l.Write("go", "")
	testenv.Eventually(t, "the sweep finishes unwatched", func() bool { return len(l.jobs()) == 2 && len(l.Processes()) == 0 })
	l.wantSuccess(2)
}

func tokenStaysSecret(t *testing.T, l *login) {
	const token = "hf_aNy0ldSecretValue123"
	l.Setenv("HF_TOKEN", token)
	l.Setenv("max_num_tokens", "81920123")
	l.submit(sweep(1, `echo "$HF_TOKEN" >seen; echo "using $HF_TOKEN and $max_num_tokens"`))
	l.wantSuccess(1)
	if l.Read("seen") != token+"\n" {
		t.Errorf("the job saw %q", l.Read("seen"))
	}
	logs := l.Expect(0, "logs", "s", "n1").Stdout
	if !strings.Contains(logs, "using *** and 81920123") {
		t.Errorf("the log is:\n%s", logs)
	}
	shown := logs + l.Read("calls") + l.Expect(0, "export", "s", "--format", "html").Stdout
	for _, dir := range []string{l.Runs, l.Home} {
		_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() && d.Name() != "sweeptui" {
				shown += l.Read(path)
			}
			return err
		})
	}
	if strings.Contains(shown, token) {
		t.Error("the token was recorded or shown")
	}
}

func oddSurroundings(t *testing.T, l *login) {
	// As inside another job, and with settings that hide jobs from squeue.
	for name, value := range map[string]string{"SLURM_NTASKS": "64", "SLURM_CPUS_PER_TASK": "64", "SBATCH_ARRAY_INX": "1-3", "SBATCH_EXPORT": "NONE", "SQUEUE_PARTITION": "short"} {
		l.Setenv(name, value)
	}
	l.Write("sweep.yaml", sweep(1, "srun true || exit"))
	for _, dir := range []string{`it's 100%j "odd" $HOME`, `back\slash%j`} {
		l.Expect(0, "run", "sweep.yaml", "--no-tui", "--dir", dir)
		if logs, _ := fs.Glob(os.DirFS(l.Path(dir)), "jobs/*/1/job.log"); len(logs) != 1 {
			t.Errorf("Slurm's log is not in %s", dir)
		}
	}
}

func editInMidSweep(t *testing.T, l *login) {
	text := strings.Replace(sweep(2, gated), "--speed 20", `${{ n == 2 ? '--sped' : '--speed' }} 20`, 1)
	l.submit(strings.Replace(text, gated, `[ ${{ n }} = 2 ] || { `+gated+`; }`, 1))
	kept := l.awaitID("n1")
	l.awaitJob("n2", "fails", func(j testenv.JobStatus) bool { return j.State == "failed" })
	l.Write("sweep.yaml", strings.Replace(l.Read("sweep.yaml"), `${{ n == 2 ? '--sped' : '--speed' }}`, "--speed", 1))
	l.Expect(0, "apply", "s", "sweep.yaml")
	l.awaitJob("n2", "succeeds", func(j testenv.JobStatus) bool { return j.State == "succeeded" })
	if job := l.cluster.Job(kept); !job.Alive() {
		t.Errorf("the unchanged job was disturbed: %+v", job)
	}
	l.Write("go", "")
	l.Expect(0, "wait", "s")
	l.wantSubmitted(3)
}

func switchExecutor(t *testing.T, l *login) {
	l.Write("sweep.yaml", sweep(1, `echo "${SLURM_JOB_ID:-local}" >where`))
	l.Expect(0, "run", "sweep.yaml", "--executor", "local")
	if l.Read("where") != "local\n" || l.exists("calls") {
		t.Errorf("with --executor local it ran as %q, and called\n%s", l.Read("where"), l.Read("calls"))
	}
	l.Write("sweep.yaml", strings.Replace(l.Read("sweep.yaml"), "slurm: {partition: gpu}", "", 1))
	l.Expect(0, "run", "sweep.yaml", "--executor", "slurm")
	if l.Read("where") == "local\n" {
		t.Error("with --executor slurm it ran locally")
	}
}
