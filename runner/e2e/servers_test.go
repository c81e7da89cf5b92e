package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"sweeptui/runner/testenv"
)

// These tests are of servers that refuse, hang, die or share their port. Each run is named "r". A job sends one test request
// before any load, and server.hang-timeout is how long a server may show no progress. quickServer is the command of a simulated server.

// healthyMux answers /health with 200.
func healthyMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	return mux
}

func neverAnswer(_ http.ResponseWriter, r *http.Request, _ request) { <-r.Context().Done() }

func TestAServerThatKeepsRefusingIsReportedInItsOwnWords(t *testing.T) {
	for name, c := range map[string]struct {
		mux    *http.ServeMux
		status int
	}{
		"no health page": {nil, http.StatusBadRequest},
		"broken engine":  {healthyMux(), http.StatusInternalServerError},
		"no quota":       {nil, http.StatusTooManyRequests},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			m := newMockServer(t, c.mux, func(w http.ResponseWriter, _ *http.Request, req request) {
				http.Error(w, fmt.Sprintf(`{"error":{"message":"the flux is off (request %d)"}}`, req.number), c.status)
			})
			runSweep(u, 1, "server: {url: '"+m.URL+"', hang-timeout: 1s}\n"+smallLoad)
			contains(t, u.Status("r").Jobs[0].Cause, "refused a test request", "the flux is off")
		})
	}
}

func TestAServerThatIsStillStartingIsWaitedForAndItsAnswerShown(t *testing.T) {
	// Dynamo's front end is healthy, and lists no model, until a worker has joined it.
	for name, c := range map[string]struct {
		models, words string
		status        int
	}{
		"no model yet": {`{"data":[]}`, "Model not found", http.StatusNotFound},
		"loading":      {`{"data":[{"id":"mock"}]}`, "Loading weights", http.StatusServiceUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			var up atomic.Bool
			mux := healthyMux()
			mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.models) })
			m := newMockServer(t, mux, func(w http.ResponseWriter, r *http.Request, req request) {
				if !up.Load() {
					http.Error(w, c.words, c.status)
					return
				}
				answerInFull(w, r, req)
			})
			startSweep(u, "server: {url: '"+m.URL+"', hang-timeout: 1s}\n"+smallLoad+"trials: 1\n")
			// The job pauses between its test requests, so this many take longer than the hang timeout.
			testenv.Eventually(t, "it has been asked again and again", func() bool { return len(m.received()) > 16 })
			contains(t, u.Expect(0, "status", "r").Stdout, c.words)
			up.Store(true)
			u.Await("r", "it succeeds", func(s testenv.Status) bool { return s.Jobs[0].State == "succeeded" })
		})
	}
}

func TestAHungServerFailsItsJobAfterTheHangTimeout(t *testing.T) {
	const loads = "load: {isl: 16, osl: 4, concurrency: [1, 2, 3, 4, 5], requests: 6, warmup: 1}\n"
	for name, c := range map[string]struct {
		answered int // how many requests the server answers before it hangs
		client   string
	}{
		"at its first request":  {0, ""},
		"in a warm-up":          {1, ""},
		"in a trial":            {4, ""},
		"under a user's client": {1, "client: {command: 'sleep 3600; echo ${{ out }} ${{ concurrency }}'}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			m := newMockServer(t, healthyMux(), func(w http.ResponseWriter, r *http.Request, req request) {
				if req.number > c.answered {
					neverAnswer(w, r, req)
					return
				}
				answerInFull(w, r, req)
			})
			runSweep(u, 1, "server: {url: '"+m.URL+"', hang-timeout: 1s}\n"+loads+c.client)
			equal(t, "the cause", u.Status("r").Jobs[0].Cause, "the server hung")
			if sent := len(m.received()); sent > c.answered+6 { // 6 requests are one trial
				t.Errorf("it went on to other loads: %d requests", sent)
			}
		})
	}
}

// A silent server is not idle if it uses CPU, starts processes, or may be waiting for another host through ssh.
func TestAStartingServerCountsAsHungOnlyIfItIsIdle(t *testing.T) {
	u := newUser(t)
	needProc(t)
	runSweep(u, 1, `
max-parallel: 4
matrix:
  how:
    - {name: halts, run: "echo Loading weights; sleep 3600"}
    - {name: computes, run: "while ((SECONDS < 3)); do :; done"}
    - {name: polls, run: "while ((SECONDS < 3)); do sleep 0.1; done"}
    - {name: elsewhere, run: "ln -s $(command -v sleep) ssh; ./ssh 3"}
env: {HOW: "${{ how.run }}"}
server:
  command: eval "$HOW"; echo gave up at ${{ port }}; exit 7
  hang-timeout: 500ms
`+smallLoad)
	status := u.Status("r")
	equal(t, "the cause", status.Job("halts").Cause, "the server hung")
	for _, name := range []string{"computes", "polls", "elsewhere"} {
		contains(t, status.Job(name).Cause, "gave up")
	}
}

// Signal 9 normally comes from outside, as from the OOM killer. SGLang is the exception: it kills itself when a child has failed,
// so there the error in the log is the cause.
func TestAServerKilledBySignal9IsNotBlamedOnALineOfItsLog(t *testing.T) {
	u := newUser(t)
	runSweep(u, 1, `
matrix:
  how:
    - {name: itself, run: "kill -9 $$"}
    - {name: child, run: "sh -c 'kill -9 $$'; exit $?"}
    - {name: sglang, run: "echo Received sigquit from a child process.; kill -9 $$"}
env: {HOW: "${{ how.run }}"}
server:
  command: |
    echo "ImportError: no optional plugin for ${{ port }}"
    eval "$HOW"
`+smallLoad)
	status := u.Status("r")
	contains(t, status.Job("itself").Cause, "killed by signal 9")
	contains(t, status.Job("child").Cause, "killed by signal 9")
	contains(t, status.Job("sglang").Cause, "ImportError")
}

func TestASecondServerOnThePortMakesTheTrialInvalid(t *testing.T) {
	u := newUser(t)
	// The reset request blocks until gate is closed, which holds the job between readiness and its trial.
	gate := make(chan struct{})
	mux := http.NewServeMux()
	var held atomic.Bool
	mux.HandleFunc("/reset", func(_ http.ResponseWriter, r *http.Request) {
		held.Store(true)
		select {
		case <-gate:
		case <-r.Context().Done():
		}
	})
	m := newMockServer(t, mux, answerInFull)
	startSweep(u, "server:\n  command: echo ${{ port }} >port; exec "+reusingServer(t)+"\n  reset: "+m.URL+"/reset\n"+smallLoad)
	port := awaitFile(t, u, "port")
	u.Await("r", "the server is ready", func(s testenv.Status) bool { return held.Load() || s.Jobs[0].State == "failed" })
	if !held.Load() {
		t.Fatal(u.Expect(0, "logs", "r", "r").Stdout)
	}
	reuse := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
	}}
	listener, err := reuse.Listen(context.Background(), "tcp", "127.0.0.1:"+port)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() { _ = http.Serve(listener, mux) }()
	close(gate)
	u.Await("r", "the job fails", func(s testenv.Status) bool { return s.Jobs[0].State == "failed" })
	equal(t, "the cause", u.Status("r").Jobs[0].Cause, "address in use")
	trials := u.Rank("r").Configs[0].Trials
	if len(trials) != 1 || trials[0].Valid {
		t.Errorf("the trials are %+v", trials)
	}
}

// reusingServer returns the command of a server that, like some builds of llama-server, sets
// SO_REUSEPORT and not SO_REUSEADDR, and closes each connection itself.
func reusingServer(t *testing.T) string {
	return testenv.Need(t, "python3") + " " + testenv.Root(t) + "/runner/e2e/testdata/reusing_server.py ${{ port }}"
}

func TestAServersClosedConnectionsDoNotKeepItFromRestarting(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, "server:\n  command: "+reusingServer(t)+"\n  restart: each-trial\n"+smallLoad+"trials: 2\n")
}

func TestTrialsFromBeforeAnEditOfAConfigFileNeverPool(t *testing.T) {
	u := newUser(t)
	u.Write("opts.txt", "--max-num-seqs 8\n")
	runSweep(u, 0, "server:\n  command: "+quickServer+" $(cat opts.txt) | tee -a served.txt\n"+smallLoad+"trials: 2\n")
	// retry raises the count of trials, and returns how many trials have run in all.
	retry := func(trials string) int {
		u.Expect(0, "retry", "r", "--trials", trials)
		u.Expect(0, "wait", "r")
		return len(glob(u, "runs/r/jobs/*/*/trials/*"))
	}
	equal(t, "the count of trials run before the edit", retry("3"), 3)
	u.Write("opts.txt", "--max-num-seqs 16\n")
	equal(t, "the count of trials run in all", retry("4"), 3+4) // the edit supersedes the first 3, so all 4 are new
	equal(t, "the count of trials that rank", len(u.Rank("r").Config("r").Trials), 4)
}

func TestAJobCleansUpAfterItsRunIsDeleted(t *testing.T) {
	for _, killed := range []string{"nothing", "the worker"} {
		t.Run(killed+" is killed", func(t *testing.T) {
			u := newUser(t)
			startSweep(u, "server:\n  command: echo $PPID >worker; exec sleep 3600 ${{ port }}\n  stop: echo >>stopped\n"+smallLoad)
			worker, err := strconv.Atoi(awaitFile(t, u, "worker"))
			if err != nil {
				t.Fatal(err)
			}
			if killed == "the worker" {
				_ = syscall.Kill(worker, syscall.SIGSTOP) // so that it cannot notice first
			}
			if err := errors.Join(os.Rename(u.Path("runs/r"), u.Path("old")), os.RemoveAll(u.Path("old"))); err != nil {
				t.Fatal(err)
			}
			if killed == "the worker" {
				_ = syscall.Kill(worker, syscall.SIGKILL)
			}
			testenv.Eventually(t, "no process is left", func() bool { return len(u.Processes()) == 0 })
			equal(t, "the count of stops", lineCount(u, "stopped"), 1)
			if _, err := os.Stat(u.Path("runs/r")); err == nil {
				t.Error("the run's directory was made anew")
			}
		})
	}
}
