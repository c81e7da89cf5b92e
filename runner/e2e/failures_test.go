package e2e

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests make jobs fail, hang or print secrets, and check what the run, named "r", reports and keeps.
// quickServer is the command of a fast simulated server. The number passed to runSweep and u.Expect is the expected exit code.

func TestFailuresAreGroupedByCauseAndTheOtherJobsFinish(t *testing.T) {
	u := newUser(t)
	result := runSweep(u, 1, `
matrix:
  kind: [fine, oom, oom-too, typo, missing, setup]
max-parallel: 6
setup: |
  [ ${{ kind }} != setup ] || source /no/such/venv
  true
server:
  command: |
    case ${{ kind }} in
      oom*) `+quickServer+` --fault oom ;;
      typo) echo "WARNING: ImportError: harmless"; echo "12:00:01 vllm: error: unrecognized arguments: --tp-sise"; exit 2 ;;
      missing) no-such-engine ;;
      *) `+quickServer+` ;;
    esac
trials: 2
`+smallLoad)
	status := u.Status("r")
	equal(t, "the run's state", status.State, "failed")
	equal(t, "the good job's trials", status.Job("fine").TrialsDone, 2)
	equal(t, "the commonest failure", fmt.Sprint(status.Failures[0]), "{out of GPU memory [oom oom-too]}")
	equal(t, "the typo's cause", status.Job("typo").Cause, "error: unrecognized arguments: --tp-sise")
	equal(t, "the missing program's cause", status.Job("missing").Cause, "no-such-engine: command not found")
	equal(t, "the setup's cause", status.Job("setup").Cause, "/no/such/venv: No such file or directory")
	contains(t, result.Stderr, "2 jobs failed while starting: out of GPU memory", "server log, line", "while setting up")
	contains(t, result.Stdout, "fine", "simulated")
}

func TestPointsBeforeAHangRankAtOnceAndSurviveTheCancel(t *testing.T) {
	u := newUser(t)
	var hang atomic.Bool
	hang.Store(true)
	m := newMockServer(t, nil, func(w http.ResponseWriter, r *http.Request, req request) {
		if req.MaxTokens == 13 && hang.Load() {
			<-r.Context().Done()
			return
		}
		answerInFull(w, r, req)
	})
	startSweep(u, "server: {url: "+m.URL+"}\ntrials: 2\nload: {isl: 16, osl: [11, 12, 13, 14, 15], concurrency: 1, requests: 3, warmup: 0}\n")
	testenv.Eventually(t, "the third point hangs", func() bool {
		seen := m.received()
		return len(seen) > 0 && seen[len(seen)-1].MaxTokens == 13
	})
	// ranks gives a digit for each config. Each point is a workload of its own, so it has rank 1 once measured, and 0 before.
	ranks := func() (text string) {
		for _, c := range u.Rank("r").Configs {
			text += fmt.Sprint(c.Rank)
		}
		return text
	}
	equal(t, "the ranks during the hang", ranks(), "11000")
	u.Expect(0, "cancel", "r")
	equal(t, "the ranks after the cancel", ranks(), "11000")
	equal(t, "the run's state", u.Status("r").State, "cancelled")
	u.Expect(1, "wait", "r")

	hang.Store(false)
	before := len(m.received())
	u.Expect(0, "retry", "r")
	u.Expect(0, "wait", "r")
	equal(t, "the count of requests of the retry", len(m.received())-before, 1+3*2*3) // a test request, and points × trials × requests
	equal(t, "the ranks after the retry", ranks(), "11111")
}

func TestATrialThatTimesOutIsInvalidAndTheNextPointRuns(t *testing.T) {
	u := newUser(t)
	m := newMockServer(t, nil, func(w http.ResponseWriter, r *http.Request, req request) {
		if req.MaxTokens == 11 {
			<-r.Context().Done()
			return
		}
		answerInFull(w, r, req)
	})
	runSweep(u, 1, "server: {url: "+m.URL+"}\nload:\n- {isl: 16, osl: 11, concurrency: 1, warmup: 0, timeout: 200ms}\n- {isl: 16, osl: 12, concurrency: 1}\n")
	job := u.Status("r").Job("r")
	equal(t, "the count of valid trials", job.TrialsDone, 3) // the default number, all of the second point
	contains(t, job.Cause, "timed out")
}

func TestDeadlinesEndAJobThatNeverGetsReady(t *testing.T) {
	u := newUser(t)
	runSweep(u, 1, `
matrix:
  include: [{name: slow, start: 1s}, {name: limited, start: 1h, limit: 1s}]
max-parallel: 2
resources:
  timeout: ${{ limit }}
server:
  command: sleep 600; echo ${{ name }} ${{ port }}
  start-timeout: ${{ start }}
`+smallLoad)
	status := u.Status("r")
	contains(t, status.Job("slow").Cause, "not ready within")
	equal(t, "the cause past resources.timeout", status.Job("limited").Cause, "time limit")
	equal(t, "the count of servers left", len(processesWithArg(u, "600")), 0)
}

func TestARetryWaitsForASlotAndLeavesTheOthersAlone(t *testing.T) {
	u := newUser(t)
	startSweep(u, `
matrix: {job-name: [flaky, steady]}
max-parallel: 1
server:
  command: |
    echo ${{ job-name }} >> starts
    case ${{ job-name }} in
      flaky) [ -e go ] || exit 1 ;;
      steady) until [ -e go ]; do sleep 0.05; done ;;
    esac
    `+quickServer+"\ntrials: 1\n"+smallLoad)
	awaitState(u, "steady", "starting")
	contains(t, u.Expect(0, "retry", "r").Stderr, "1 job: flaky")
	equal(t, "the retried job's state", u.Status("r").Job("flaky").State, "queued")
	u.Write("go", "")
	u.Expect(0, "wait", "r")
	equal(t, "the servers started", u.Read("starts"), "flaky\nsteady\nflaky\n")
	equal(t, "the retried job's attempts", u.Status("r").Job("flaky").Attempts, 2)
}

// With canary: true, the other jobs wait until the first has a valid trial.
func TestACanaryThatFailsSpendsOneAllocation(t *testing.T) {
	u := newUser(t)
	sweep := "matrix: {a: [1, 2], b: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}\ncanary: true\nmax-parallel: 4\ntrials: 1\n" + smallLoad +
		"server:\n  command: echo ${{ a }} ${{ b }} >> starts; " + quickServer
	runSweep(u, 1, sweep+" --mistake\n")
	status := u.Status("r")
	equal(t, "the count of allocations", lineCount(u, "starts"), 1)
	equal(t, "the count of skipped jobs", status.Count("skipped"), 21) // all but the first of 2 × 11

	writeSweep(u, strings.Replace(sweep, ", 3, 4, 5, 6, 7, 8, 9, 10, 11", "", 1)+"\n")
	u.Expect(0, "apply", "r", "r.yaml")
	u.Expect(0, "wait", "r")
	equal(t, "the count of jobs that succeeded after the fix", u.Status("r").Count("succeeded"), 4)
}

func TestFailFastStopsStartingJobs(t *testing.T) {
	u := newUser(t)
	runSweep(u, 1, "matrix: {n: [1, 2, 3, 4]}\nfail-fast: 2\nserver:\n  command: exit ${{ n }} ${{ port }}\n"+smallLoad)
	status := u.Status("r")
	equal(t, "failed and skipped jobs", [2]int{status.Count("failed"), status.Count("skipped")}, [2]int{2, 2})
	u.Expect(0, "retry", "r", "n4")
	u.Expect(1, "wait", "r")
	equal(t, "the state of a skipped job that was asked for", u.Status("r").Job("n4").State, "failed")
}

func TestAFullDiskIsShownAndWhatWasSavedStillOpens(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk).CombinedOutput(); err != nil {
		t.Skipf("a small disk cannot be mounted here: %s", out)
	}
	t.Cleanup(func() { _ = exec.Command("umount", "--lazy", disk).Run() })
	u := testenv.NewUser(t)
	filler := filepath.Join(disk, "filler")
	var filled atomic.Bool
	m := newMockServer(t, nil, func(w http.ResponseWriter, r *http.Request, req request) {
		if req.MaxTokens == 12 && !filled.Swap(true) {
			_ = exec.Command("cp", "/dev/zero", filler).Run() // until the disk is full
		}
		answerInFull(w, r, req)
	})
	u.Write("r.yaml", "server: {url: "+m.URL+"}\ntrials: 2\nload: {isl: 16, osl: [11, 12], concurrency: 1, warmup: 0}\n")
	run := filepath.Join(disk, "r")
	contains(t, u.Expect(1, "run", "r.yaml", "--dir", run).Stderr, "disk or quota is full")
	equal(t, "the count of saved trials", len(u.Rank(run).Config("r_osl11").Trials), 2)

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	u.Expect(0, "retry", run)
	u.Expect(0, "wait", run)
	equal(t, "the count of trials once there is room", u.Status(run).Job("r").TrialsDone, 4) // 2 points × 2 trials
}

func TestSecretsReachTheJobButAreNeverShownOrSaved(t *testing.T) {
	u := newUser(t)
	secrets := []string{"hf_fromTheShell123", "written-in-the-file", "sk-in-a-flag"}
	u.Setenv("HF_TOKEN", secrets[0])
	sweep := `
env: {DB_PASSWORD: written-in-the-file, max_num_tokens: 8192123}
server:
  command: |
    set -- --api-key sk-in-a-flag
    echo "$HF_TOKEN $DB_PASSWORD $2" >> seen
    env; echo "fatal: login as $HF_TOKEN with $* failed"
    [ -e go ] && ` + quickServer + "\ntrials: 1\n" + smallLoad
	shown := runSweep(u, 1, sweep).Stderr
	u.Write("go", "")
	u.Expect(0, "retry", "r")
	u.Expect(0, "wait", "r")
	equal(t, "what the attempts saw", u.Read("seen"), strings.Repeat(strings.Join(secrets, " ")+"\n", 2))
	logs := u.Expect(0, "logs", "r", "r").Stdout
	contains(t, logs, "HF_TOKEN=***", "max_num_tokens=8192123")
	shown += logs
	for _, command := range []string{"plan r.yaml", "plan r.yaml --json", "status r --json", "rank r --json", "export r --format audit", "export r --format html"} {
		shown += u.Expect(0, strings.Fields(command)...).Stdout
	}
	for _, dir := range []string{u.Runs, u.Home} {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && entry.Name() != "sweeptui" {
				shown += u.Read(path)
			}
			return nil
		})
	}
	for _, secret := range secrets {
		if i := strings.Index(shown, secret); i >= 0 {
			t.Errorf("a secret is shown or kept: %s", shown[max(i-200, 0):i+len(secret)])
		}
	}
}

// The server prints a progress bar that overwrites itself, and then escape codes that clear the screen and set the window's title.
func TestLogsArePrintedAsText(t *testing.T) {
	u := newUser(t)
	runSweep(u, 1, "server:\n  command: |\n    printf 'loading %s\\r' {1..10000}; printf '\\n\\e[2J\\e]0;title\\aready\\n'; exit ${{ port }}\n"+smallLoad)
	equal(t, "the log", u.Expect(0, "logs", "r", "r", "--log", "server", "-f").Stdout, "loading 10000\nready\n")
}

func TestACopiedRunOpensButIsNeverExecuted(t *testing.T) {
	u := newUser(t)
	startSweep(u, "matrix: {pause: [0, 600]}\nserver:\n  command: sleep ${{ pause }}; "+quickServer+"\ntrials: 1\n"+smallLoad)
	awaitState(u, "pause600", "starting")
	// A temporary file of the live run can vanish while it is being copied.
	testenv.Eventually(t, "the run is copied", func() bool {
		return os.RemoveAll(u.Path("copy")) == nil && os.CopyFS(u.Path("copy"), os.DirFS(u.Path("runs/r"))) == nil
	})
	u.Expect(0, "cancel", "r")
	u.Write("copy/bin/sweeptui", "#!/bin/sh\ntouch "+u.Path("executed")+"\n")
	equal(t, "the copy's finished job", u.Status("copy").Job("pause0").State, "succeeded")
	equal(t, "its rank", u.Rank("copy").Config("pause0").Rank, 1)
	for _, command := range []string{"cancel copy", "retry copy", "apply copy r.yaml"} {
		contains(t, u.Expect(2, strings.Fields(command)...).Stderr, "read-only")
	}
	contains(t, u.Expect(1, "wait", "copy").Stderr, "read-only")
	if _, err := os.Stat(u.Path("executed")); err == nil {
		t.Error("the copy's binary was executed")
	}
}

func TestAZippedRunRanksTheSame(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, "matrix: {tp: [1, 2]}\nserver:\n  command: "+quickServer+" --tp ${{ tp }}\ntrials: 2\n"+smallLoad)
	testenv.Eventually(t, "the supervisor has gone", func() bool { return len(u.Processes()) == 0 })
	if err := os.RemoveAll(u.Path("runs/r/bin")); err != nil {
		t.Fatal(err)
	}
	// A latency limit makes rank compute goodput, so it has to read the samples from the zip too.
	ranked := func(path string) string { return fmt.Sprint(u.Rank(path, "--slo", "e2e.mean < 100s")) }
	for _, dir := range []string{"runs", "runs/r"} {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		if err := errors.Join(archive.AddFS(os.DirFS(u.Path(dir))), archive.Close()); err != nil {
			t.Fatal(err)
		}
		u.Write("artifact.zip", packed.String())
		equal(t, "the ranking of a zip of "+dir, ranked("artifact.zip"), ranked("r"))
	}
	contains(t, ranked("artifact.zip"), "goodput")
}

// The setup also takes file descriptors 3 and 9 for itself and turns on tracing. Neither may expose a secret.
func TestSecretsThatSetupReadsAreMaskedToo(t *testing.T) {
	u := newUser(t)
	u.Write("secrets", "export HF_TOKEN=hf_exported123\nAPI_KEY=sk-not-exported\n")
	runSweep(u, 0, `
setup: source secrets; exec 3>mine 9>mine; set -euxo pipefail
server:
  command: echo "with $HF_TOKEN and $API_KEY" | tee seen; `+quickServer+"\ntrials: 1\n"+smallLoad)
	equal(t, "what the job saw", u.Read("seen"), "with hf_exported123 and sk-not-exported\n")
	logs := u.Expect(0, "logs", "r", "r").Stdout + u.Read("mine")
	contains(t, logs, "with *** and ***")
	if strings.Contains(logs, "exported") {
		t.Errorf("a secret is in:\n%s", logs)
	}
}

func TestATracedSetupThatFailsLeavesNoSecretInTheLog(t *testing.T) {
	u := newUser(t)
	u.Write("token", "hf_readFromAFile")
	runSweep(u, 1, "setup: |\n  set -x\n  export HF_TOKEN=$(cat token)\n  false\nserver:\n  command: "+quickServer+"\n"+smallLoad)
	log := u.Expect(0, "logs", "r", "r").Stdout
	contains(t, log, "HF_TOKEN=***")
	if strings.Contains(log, "readFromAFile") {
		t.Errorf("the log holds the secret:\n%s", log)
	}
}
