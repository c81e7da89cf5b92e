package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"sweeptui/results/store"
	"sweeptui/runner/job"
	"sweeptui/runner/testenv"
)

// These tests are of a run's processes, ports and devices. The run is named "r". Its supervisor is `sweeptui supervise`, and a
// job's monitor and worker are both `sweeptui job`. quickServer is the command line of `sweeptui simulate`, a simulated server,
// and smallLoad is a load of six short requests. A sweep has 3 trials by default. The servers' scripts report to the test by
// writing files, and some wait until it writes the file "go". A mask is a list of GPU ids, as in CUDA_VISIBLE_DEVICES.

// The workers here are the server's own child processes. One ignores SIGTERM, and the other leaves the session.
// The first job starts them, and the second, on the same GPU, lists those still alive.
func TestWorkersThatOutliveTheirServerAreGoneBeforeTheDevicesAreReused(t *testing.T) {
	u := newUser(t)
	u.Write("worker", "#!/bin/bash\necho $$ >> workers\nwhile :; do sleep 0.1; done\n")
	unrelated := testenv.Start(t, exec.Command("bash", "-c", "exec -a worker sleep 600"))
	runSweep(u, 0, `
matrix: {n: [1, 2]}
resources: {gpus: 1}
local: {variable: `+privateDeviceVariable(u)+`, devices: [0]}
server:
  command: |
    if [ ${{ n }} = 1 ]; then
      (trap '' TERM; env -i ./worker &)
      (setsid ./worker &)
      until [ "$(cat workers | wc -l)" = 2 ]; do sleep 0.05; done
    else
      for pid in $(cat workers); do kill -0 $pid && echo $pid >> survivors; done
    fi
    `+quickServer+`
  stop: echo ${{ n }} >> stops
trials: 1
`+smallLoad)
	equal(t, "the workers alive when the next job began", u.Read("survivors"), "")
	equal(t, "the stop commands run", u.Read("stops"), "1\n2\n")
	equal(t, "whether an unrelated process of the same name has ended", unrelated.Exited(), false)
}

func TestAnotherProgramOnThePortGetsNoLoadAndLives(t *testing.T) {
	u := newUser(t)
	if _, err := os.Stat("/proc/net/tcp"); err != nil {
		t.Skip("this system does not say who listens on a port")
	}
	startSweep(u, "server:\n  command: echo ${{ port }} > port; sleep 600\n"+smallLoad)
	listener, err := net.Listen("tcp", "127.0.0.1:"+awaitFile(t, u, "port"))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	m := newMockServer(t, mux, answerInFull)
	go func() { _ = http.Serve(listener, mux) }()
	u.Expect(1, "wait", "r")
	equal(t, "the cause", u.Status("r").Job("r").Cause, "address in use")
	equal(t, "the count of requests to the other program", len(m.received()), 0)
	equal(t, "whether it still answers", testenv.Answers("http://"+listener.Addr().String()+"/health"), true)
}

func TestOnlyA200MeansReady(t *testing.T) {
	u := newUser(t)
	var healthChecks, early atomic.Int32 // health checks, and completions that came before the 200
	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(w http.ResponseWriter, r *http.Request) {
		switch healthChecks.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			<-r.Context().Done()
		}
	})
	m := newMockServer(t, mux, func(w http.ResponseWriter, r *http.Request, req request) {
		if healthChecks.Load() < 3 {
			early.Add(1)
		}
		answerInFull(w, r, req)
	})
	runSweep(u, 0, "server: {url: "+m.URL+", ready: /health}\ntrials: 1\n"+smallLoad)
	equal(t, "the count of requests before the 200", early.Load(), 0)
}

// Each server makes a directory for each of its GPUs, which fails if another job holds that GPU. The setup script tries to change
// the mask, and must not succeed.
func TestTwoRunsNeverShareADevice(t *testing.T) {
	u := newUser(t)
	variable := privateDeviceVariable(u) // stands in for CUDA_VISIBLE_DEVICES, so that parallel tests share no GPUs
	u.Setenv(variable, "7,5,6,4")
	writeSweep(u, `
matrix: {tp: [1, 2, 3]}
resources:
  gpus: ${{ tp }}
local: {variable: `+variable+`}
setup: export `+variable+`=0
server:
  command: |
    echo "$`+variable+` ${{ devices }} ${CUDA_VISIBLE_DEVICES-unset}" >> masks
    for id in ${`+variable+`//,/ }; do mkdir device$id || exit 1; done
    `+quickServer+`
  stop: for id in $(echo ${{ devices }} | tr , ' '); do rmdir device$id; done
trials: 1
`+smallLoad)
	first := u.Start("run", "r.yaml")
	second := u.Start("run", "r.yaml")
	for _, result := range []testenv.Result{first.Wait(), second.Wait()} {
		if result.Code != 0 {
			t.Fatal(result.Stderr)
		}
	}
	equal(t, "the count of jobs", lineCount(u, "masks"), 6)
	for line := range strings.Lines(u.Read("masks")) {
		fields := strings.Fields(line)
		ids := strings.Split(fields[0], ",")
		if fields[0] != fields[1] || fields[2] != "unset" || !slices.IsSorted(ids) || ids[0] < "4" {
			t.Errorf("a job saw the mask, devices and CUDA mask %q", line)
		}
	}
	u.Write("big.yaml", strings.Replace(u.Read("r.yaml"), "[1, 2, 3]", "[1, 5]", 1))
	contains(t, u.Expect(2, "run", "big.yaml").Stderr, "tp5 needs 5 GPUs")
}

func TestAGPUThatAnotherProgramUsesIsWaitedFor(t *testing.T) {
	u := newUser(t)
	// No real GPU has this index, so no other test locks it.
	id := fmt.Sprint(1000 + os.Getpid())
	u.Write("bin/nvidia-smi", `#!/bin/sh
case $1 in
  --query-compute-apps=*) [ -e `+u.Path("free")+` ] || echo "GPU-abc, 4242, python" ;;
  *) echo "`+id+`, GPU-abc, NVIDIA Test" ;;
esac
`)
	u.Setenv("PATH", u.Path("bin")+":"+u.Getenv("PATH"))
	startSweep(u, "resources: {gpus: 1}\nserver:\n  command: echo $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER > mask; "+quickServer+"\ntrials: 1\n"+smallLoad)
	testenv.Eventually(t, "the wait is shown", func() bool { return strings.Contains(u.Expect(0, "status", "r").Stdout, "process 4242") })
	equal(t, "the mask before the GPU is free", u.Read("mask"), "")
	u.Write("free", "")
	u.Expect(0, "wait", "r")
	equal(t, "the mask", u.Read("mask"), id+" PCI_BUS_ID\n")
	contains(t, u.Read(glob(u, "runs/r/jobs/*/1/journal.jsonl")[0]), "NVIDIA Test")
}

func TestTheSweepFinishesAfterItsTerminalCloses(t *testing.T) {
	u := newUser(t)
	writeSweep(u, "matrix: {n: [1, 2]}\nserver:\n  command: echo ${{ n }} >> starts; until [ -e go ]; do sleep 0.05; done; "+quickServer+"\ntrials: 1\n"+smallLoad)
	cmd := u.Command("run", "r.yaml", "--no-tui")
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	awaitFile(t, u, "starts")
	terminal.Close()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP)
	if cmd.Wait() == nil {
		t.Fatal("the viewer did not notice")
	}
	u.Write("go", "")
	// Ranking starts no supervisor, so the first supervisor must have run both jobs.
	testenv.Eventually(t, "both jobs rank", func() bool { return u.Rank("r").Config("n2").Rank > 0 })
	equal(t, "the count of supervisors", len(glob(u, "runs/r/supervisors/*")), 1)
}

// jobProcesses returns the monitor and the worker of the one job that runs.
func jobProcesses(u *testenv.User) (monitor, worker []testenv.Descendant) {
	for _, p := range processesWithArg(u, "job") {
		if p.Getenv("SWEEPTUI_PORT") == "" { // only the worker has this variable
			monitor = append(monitor, p)
		} else {
			worker = append(worker, p)
		}
	}
	return monitor, worker
}

func TestKillingAJobProcessLeavesNoServer(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"monitor", "worker", "everything"} {
		t.Run(victim, func(t *testing.T) {
			u := newUser(t)
			if _, err := os.Stat("/proc/self"); err != nil {
				t.Skip("the test finds processes through /proc")
			}
			// Until "go" exists, the server hangs after 10 requests, which is during the second trial.
			startSweep(u, "server:\n  command: |\n    [ -e go ] || fault='--fault hang --fault-after 10'\n    "+quickServer+" $fault\n  stop: echo >> stops\n"+smallLoad)
			u.Await("r", "the first trial", func(s testenv.Status) bool { return s.Job("r").TrialsDone == 1 })
			monitor, worker := jobProcesses(u)
			victims := map[string][]testenv.Descendant{
				"monitor":    monitor,
				"worker":     worker,
				"everything": slices.Concat(processesWithArg(u, "supervise"), monitor, worker),
			}[victim]
			for _, p := range victims {
				_ = syscall.Kill(p.PID, syscall.SIGSTOP) // so that none gets to clean up after another
			}
			for _, p := range victims {
				p.Kill()
			}
			testenv.Eventually(t, "the server is gone", func() bool { return len(processesWithArg(u, "simulate")) == 0 })
			u.Expect(1, "wait", "r")
			job := u.Status("r").Job("r")
			equal(t, "the cause", job.Cause, "the job process was killed")
			equal(t, "the count of trials kept", job.TrialsDone, 1)
			equal(t, "the count of stop commands", lineCount(u, "stops"), 1)
			u.Write("go", "")
			u.Expect(0, "retry", "r")
			u.Expect(0, "wait", "r")
			equal(t, "the count of trials of the retry", len(glob(u, "runs/r/jobs/*/2/trials/*.json")), 2)
		})
	}
}

func TestRandomKillsLoseNoTrialAndCountNoneTwice(t *testing.T) {
	u := newUser(t)
	random := rand.New(rand.NewPCG(1, 2))
	startSweep(u, "matrix: {n: [1, 2, 3, 4]}\nmax-parallel: 2\nserver:\n  command: "+quickServer+" --seed ${{ n }}\ntrials: 8\n"+
		"load: {isl: 16, osl: 100, concurrency: [1, 2], requests: 2, warmup: 0}\n")
	seen := map[string]bool{}
	// finished counts the valid trials, and fails if one has gone or appears twice. A trial is known by its figures.
	finished := func() (count int) {
		now := map[string]bool{}
		for _, c := range u.Rank("r").Configs {
			for _, trial := range c.Trials {
				if trial.Valid {
					now[fmt.Sprint(c.Name, trial.Metrics["e2e.mean"], trial.Metrics["rps"])] = true
					count++
				}
			}
		}
		for trial := range seen {
			if !now[trial] {
				t.Fatalf("the trial %s was lost", trial)
			}
		}
		seen = now
		if len(now) != count {
			t.Fatalf("%d trials are counted, but only %d differ", count, len(now))
		}
		return count
	}
	const allTrials = 4 * 2 * 8 // jobs, loads, trials
	for kills := 0; kills < 25 && finished() < allTrials; kills++ {
		viewer := u.Start("wait", "r")
		// This sleep waits for nothing: it picks a random moment for the kill.
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		if victims := slices.Concat(processesWithArg(u, "supervise"), processesWithArg(u, "job")); len(victims) > 0 {
			victims[random.IntN(len(victims))].Kill()
		}
		viewer.Kill()
		u.Expect(0, "retry", "r")
	}
	// A job may still fail from one of the last kills.
	for range 3 {
		if u.Run("wait", "r").Code != 0 {
			u.Expect(0, "retry", "r")
		}
	}
	u.Expect(0, "wait", "r")
	equal(t, "the count of trials", finished(), allTrials)
	equal(t, "the count of servers left", len(processesWithArg(u, "simulate")), 0)
}

func TestAServerWithNothingLeftToDoIsNotStarted(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, "server:\n  command: echo >> starts; "+quickServer+"\ntrials: 2\n"+smallLoad)
	// Cut both journals in the line that ends the attempt, as if every process had been killed while that was written.
	const partOfLine = 25 // bytes
	journal := glob(u, "runs/r/jobs/*/1/journal.jsonl")[0]
	text := u.Read(journal)
	u.Write(journal, text[:strings.LastIndex(text, `{"kind":"finished"`)+partOfLine])
	supervisor := glob(u, "runs/r/supervisors/1/journal.jsonl")[0]
	text = u.Read(supervisor)
	testenv.Eventually(t, "the supervisor has gone", func() bool { return len(u.Processes()) == 0 })
	u.Write(supervisor, text[:strings.Index(text, `{"kind":"released"`)+partOfLine])
	if err := os.Remove(u.Path("runs/r/index.gob")); err != nil { // the cached copy of the journals' events
		t.Fatal(err)
	}
	u.Expect(1, "wait", "r")
	u.Expect(0, "retry", "r")
	u.Expect(0, "wait", "r")
	equal(t, "the count of trials", u.Status("r").Job("r").TrialsDone, 2)
	equal(t, "the count of server starts", lineCount(u, "starts"), 1)
}

func TestJobsGetTheEnvironmentOfTheCommandThatAskedForThem(t *testing.T) {
	u := newUser(t)
	u.Setenv("WHO", "first")
	u.Setenv("DROPPED", "inherited")
	startSweep(u, "matrix: {n: [1, 2]}\nenv: {DROPPED: null, KEPT: from env}\nsetup: export DROPPED=again KEPT=from-setup\nserver:\n"+
		"  command: echo ${{ n }} $WHO ${DROPPED-unset} $KEPT >> seen; until [ -e go ]; do sleep 0.05; done; "+quickServer+"\ntrials: 1\n"+smallLoad)
	awaitFile(t, u, "seen")
	if err := syscall.Kill(u.Status("r").Supervisor.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	u.Setenv("WHO", "second")
	u.Write("go", "")
	u.Expect(0, "wait", "r")
	u.Expect(0, "retry", "r", "n1", "--trials", "2")
	u.Expect(0, "wait", "r")
	equal(t, "what the jobs saw", u.Read("seen"), "1 first unset from env\n2 first unset from env\n1 second unset from env\n")
}

// A run is forgotten once it has had no supervisor for two days.
func TestLookingAtAForgottenRunSubmitsNothing(t *testing.T) {
	u := newUser(t)
	startSweep(u, "matrix: {n: [1, 2]}\nserver:\n  command: echo ${{ n }} >> starts; until [ -e go ]; do sleep 0.05; done; "+quickServer+"\ntrials: 1\n"+smallLoad)
	awaitFile(t, u, "starts")
	pid := u.Status("r").Supervisor.PID
	_ = syscall.Kill(pid, syscall.SIGKILL)
	testenv.Eventually(t, "the supervisor has gone", func() bool { return len(processesWithArg(u, "supervise")) == 0 })
	longAgo := time.Now().Add(-49 * time.Hour)
	for _, path := range slices.Concat(glob(u, "runs/r/supervisors/*/lease.json"), glob(u, u.Home+"/.local/state/sweeptui/*/*")) {
		if err := os.Chtimes(path, longAgo, longAgo); err != nil {
			t.Fatal(err)
		}
	}
	u.Write("go", "")
	u.Expect(1, "wait", "r")
	equal(t, "the waiting job's state", u.Status("r").Job("n2").State, "skipped")
	u.Expect(0, "retry", "r")
	u.Expect(0, "wait", "r")
}

func TestRestartEachTrialLoadsTheServerAnew(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, "server:\n  command: echo >> starts; "+quickServer+"\n  restart: each-trial\n"+smallLoad)
	equal(t, "the count of server starts", lineCount(u, "starts"), 3)
}

func TestAServerWithoutAHealthPageIsReadyOnceItCompletes(t *testing.T) {
	u := newUser(t)
	m := newMockServer(t, nil, func(w http.ResponseWriter, r *http.Request, req request) {
		if req.number < 3 {
			http.NotFound(w, r)
			return
		}
		answerInFull(w, r, req)
	})
	runSweep(u, 0, "server: {url: "+m.URL+", ready: /health, start-timeout: 30s}\ntrials: 1\n"+smallLoad)
}

func TestAServerThatGoesIntoTheBackgroundIsToldNotTo(t *testing.T) {
	u := newUser(t)
	contains(t, runSweep(u, 1, "server:\n  command: "+quickServer+" --load-time 1h &\n"+smallLoad).Stderr, "stay in the foreground")
	equal(t, "the count of servers left", len(processesWithArg(u, "simulate")), 0)
}

func TestAnAttemptThatASchedulerStartsAgainDoesNotRunTwice(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, "server:\n  command: echo >> starts; "+quickServer+"\ntrials: 1\n"+smallLoad)
	run, err := store.Open(u.Path("runs/r"))
	if err != nil {
		t.Fatal(err)
	}
	jobID := filepath.Base(glob(u, "runs/r/jobs/*")[0])
	u.Expect(11, job.Args(run.Attempt(jobID, 1))...) // 11 says that another process has claimed the attempt
	equal(t, "the count of server starts", lineCount(u, "starts"), 1)
}
