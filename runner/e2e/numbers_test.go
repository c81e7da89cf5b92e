package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests check that the figures of a run, named "r", are true: what is counted, what is pooled, and what may not rank.
// runSweep takes the exit code to expect. quickServer is the command of a fast simulated server, and smallLoad has 6 requests
// and 1 for warm-up. A config has 3 trials unless the sweep says otherwise.

// A savedTrial is a trial's file of samples in the run directory.
type savedTrial struct {
	Seconds float64
	Samples []struct {
		TTFT   float64 `json:"ttft_ms"`
		E2E    float64 `json:"e2e_ms"`
		Input  int     `json:"input_tokens"`
		Output int     `json:"output_tokens"`
		Early  int     `json:"early_tokens"` // how many tokens came together with the first
		Wait   float64 `json:"wait_ms"`      // how long the server kept the request from being sent
	}
}

func savedTrials(t *testing.T, u *testenv.User, job string) (trials []savedTrial) {
	t.Helper()
	paths, _ := filepath.Glob(u.Path("runs/r/jobs/" + job + "-*/*/trials/*.json"))
	for _, path := range paths {
		var trial savedTrial
		if err := json.Unmarshal([]byte(u.Read(path)), &trial); err != nil {
			t.Fatal(err)
		}
		trials = append(trials, trial)
	}
	return trials
}

func TestPooledFiguresFollowFromTheSavedSamples(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, "server:\n  command: "+quickServer+" --speed 2\n  gpus: 4\nload: {isl: 200, osl: 30, range-ratio: 0.2, concurrency: 5, requests: 23, window: whole}\n")
	latencies := map[string][]float64{}
	var tokens, seconds float64
	trials := savedTrials(t, u, "r")
	for _, trial := range trials {
		seconds += trial.Seconds
		for _, s := range trial.Samples {
			tokens += float64(s.Output)
			latencies["ttft"] = append(latencies["ttft"], s.Wait+s.TTFT)
			latencies["e2e"] = append(latencies["e2e"], s.Wait+s.E2E)
			if later := s.Output - max(s.Early, 1); later > 0 {
				latencies["tpot"] = append(latencies["tpot"], (s.E2E-s.TTFT)/float64(later))
			}
		}
	}
	equal(t, "the count of samples", len(latencies["e2e"]), 3*23)
	want := map[string]float64{"output_tps": tokens / seconds, "output_tps_per_gpu": tokens / seconds / 4, "rps": 3 * 23 / seconds}
	for name, values := range latencies {
		slices.Sort(values)
		for _, v := range values {
			want[name+".mean"] += v / float64(len(values))
		}
		for _, p := range []int{50, 90, 95, 99} {
			low, part := math.Modf(float64(p) / 100 * float64(len(values)-1))
			want[fmt.Sprint(name, ".p", p)] = values[int(low)] + part*(values[int(low)+1]-values[int(low)])
		}
	}
	got := u.Rank("r").Config("r").Metrics
	for name, v := range want {
		if math.Abs(got[name]-v) > 1e-9*v {
			t.Errorf("%s is %v, and the samples give %v", name, got[name], v)
		}
	}
}

func TestLlamaServerSweepCountsTheTokensThatTheServerDoes(t *testing.T) {
	u := newUser(t)
	// The last load point never ends, which keeps each server up for the test to read its /metrics.
	// That point's second request is an hour away.
	startSweep(u, `
matrix:
  parallel: [1, 4]
max-parallel: 2
server:
  command: echo ${{ port }} > port${{ parallel }}; `+testenv.LlamaCommand(t)+` --port ${{ port }} --parallel ${{ parallel }}
load:
  - {isl: 32, osl: 8, concurrency: [1, 4], requests: 8, warmup: 0}
  - {isl: 32, osl: 8, rate: 0.0003, arrival: uniform, requests: 2, warmup: 0}
rank: output_tps
`)
	for _, parallel := range []string{"1", "4"} {
		job := "parallel" + parallel
		u.Await("r", job+" has its trials", func(s testenv.Status) bool { return s.Job(job).TrialsDone == 6 }) // 3 at each of two concurrencies
		input, output := 0, 0
		for _, trial := range savedTrials(t, u, job) {
			for _, s := range trial.Samples {
				input += s.Input
				output += s.Output
			}
		}
		equal(t, "the count of input tokens", input, 6*8*32) // trials × requests × isl
		equal(t, "the count of output tokens", output, 6*8*8)
		// Besides the trials, the server has had the job's one test request (16 tokens in, 2 out) and the first request of the last
		// point (32 in, 8 out).
		var metrics string
		defer func() {
			if t.Failed() {
				t.Log(metrics)
			}
		}()
		testenv.Eventually(t, "the server's counts agree", func() bool {
			response, err := http.Get("http://127.0.0.1:" + awaitFile(t, u, "port"+parallel) + "/metrics")
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			metrics = string(body)
			return strings.Contains(metrics, fmt.Sprintf("llamacpp:prompt_tokens_total %d\n", input+16+32)) &&
				strings.Contains(metrics, fmt.Sprintf("llamacpp:tokens_predicted_total %d\n", output+2+8))
		})
	}
	u.Expect(0, "cancel", "r")
	ranked := slices.DeleteFunc(u.Rank("r").Configs, func(c testenv.Config) bool { return c.Rank == 0 })
	equal(t, "the count of ranked configs", len(ranked), 4)
}

func TestNoPromptIsSentTwiceToASharedServer(t *testing.T) {
	u := newUser(t)
	m := newMockServer(t, nil, answerInFull)
	writeSweep(u, "matrix: {model: [a, b]}\nmax-parallel: 2\nserver: {url: "+m.URL+"}\n"+
		"load:\n  model: ${{ model }}\n  isl: 16\n  osl: 4\n  concurrency: [1, 2]\n  requests: 4\n  warmup: 2\ntrials: 2\n")
	u.Expect(0, "run", "r.yaml")
	u.Expect(0, "run", "r.yaml")
	prompts := map[string]bool{}
	modelOrder := "" // the models in the order in which they used the server
	for _, req := range m.received() {
		if req.MaxTokens == 4 { // not a job's test request, which asks for 2
			prompts[string(req.Prompt)] = true
		}
		if !strings.HasSuffix(modelOrder, req.Model) {
			modelOrder += req.Model
		}
	}
	// Runs × jobs × points × (trials × requests + warm-up).
	if want := 2 * 2 * 2 * (2*4 + 2); len(prompts) < want {
		t.Errorf("the server saw %d different prompts, want %d", len(prompts), want)
	}
	equal(t, "the order in which jobs used the server", modelOrder, "abab")
}

// server.reset is the URL that empties the prompt cache before each trial. This one succeeds only at every third call.
func TestARefusedCacheResetIsAskedAgainBeforeAnyLoad(t *testing.T) {
	u := newUser(t)
	var resets, whileStale atomic.Int32
	mux := http.NewServeMux()
	mux.HandleFunc("POST /flush", func(w http.ResponseWriter, _ *http.Request) {
		switch resets.Add(1) % 3 {
		case 1:
			fmt.Fprint(w, `{"success": false}`)
		case 2:
			http.Error(w, "busy", http.StatusBadRequest)
		}
	})
	m := newMockServer(t, mux, func(w http.ResponseWriter, r *http.Request, req request) {
		if resets.Load()%3 != 0 {
			whileStale.Add(1)
		}
		answerInFull(w, r, req)
	})
	runSweep(u, 0, "server: {url: "+m.URL+", reset: /flush}\ntrials: 2\n"+smallLoad)
	equal(t, "the count of resets", resets.Load(), 6)
	equal(t, "the count of requests after a refusal", whileStale.Load(), 0)
	// One test request, and for each of 2 trials, 1 warm-up request and 6 measured ones.
	equal(t, "the count of requests, with a warm-up after each reset", len(m.received()), 1+2*(1+6))
}

func TestADeadEngineThatAnswersAtOnceNeverRanks(t *testing.T) {
	u := newUser(t)
	m := newMockServer(t, nil, func(w http.ResponseWriter, r *http.Request, req request) {
		if req.Model == "dead" {
			streamTokens(w, 0)
			return
		}
		answerInFull(w, r, req)
	})
	runSweep(u, 1, "matrix: {model: [dead, live]}\nserver: {url: "+m.URL+"}\ntrials: 2\nload:\n  model: ${{ model }}\n  isl: 16\n  osl: 9\n  concurrency: 1\n  warmup: 0\n")
	ranking := u.Rank("r")
	equal(t, "the live config's rank", ranking.Config("live").Rank, 1)
	dead := ranking.Config("dead")
	equal(t, "the dead config's verdict", dead.Verdict, "excluded")
	equal(t, "the count of its trials, which are not repeated until one passes", len(dead.Trials), 1)
	contains(t, strings.Join(dead.Flags, " "), "invalid")
	equal(t, "its job's state", u.Status("r").Job("dead").State, "failed")
}

func TestAServerThatShedsLoadCannotWin(t *testing.T) {
	u := newUser(t)
	m := newMockServer(t, nil, func(w http.ResponseWriter, r *http.Request, req request) {
		if req.Model == "sheds" && req.number%33 == 0 { // about 3% of the requests
			http.Error(w, "busy", http.StatusTooManyRequests)
			return
		}
		answerInFull(w, r, req)
	})
	runSweep(u, 0, "matrix: {model: [sheds, serves]}\nserver: {url: "+m.URL+"}\ntrials: 2\nrank: e2e.p99\n"+
		"load:\n  model: ${{ model }}\n  isl: 16\n  osl: 4\n  concurrency: 2\n  requests: 100\n  warmup: 0\n")
	ranking := u.Rank("r")
	equal(t, "the shedding config's verdict", ranking.Config("sheds").Verdict, "excluded")
	contains(t, strings.Join(ranking.Config("sheds").Flags, " "), "errors")
	equal(t, "the other's rank", ranking.Config("serves").Rank, 1)
}

func TestTrafficToTheJobsOwnServerAvoidsTheProxy(t *testing.T) {
	u := newUser(t)
	var proxied atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		proxied.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "https_proxy"} {
		u.Setenv(name, proxy.URL)
	}
	runSweep(u, 0, "server:\n  command: echo $no_proxy > no_proxy; "+quickServer+"\ntrials: 1\n"+smallLoad)
	equal(t, "the count of proxied requests", proxied.Load(), 0)
	contains(t, u.Read("no_proxy"), "127.0.0.1")
}

func TestTrialsFromBeforeAnEditOfTheScriptNeverPool(t *testing.T) {
	u := newUser(t)
	// The script runs the simulated server and tells it to crash after 10 requests, which is in the second trial.
	u.Write("serve.sh", "#!/bin/bash\nexec \"$@\" --fault crash --fault-after 10\n")
	runSweep(u, 1, "server:\n  command: ./serve.sh "+quickServer+"\n"+smallLoad)
	equal(t, "the count of trials before the crash", u.Status("r").Job("r").TrialsDone, 1)
	u.Write("serve.sh", "#!/bin/bash\nexec \"$@\"\n")
	u.Expect(0, "retry", "r")
	u.Expect(0, "wait", "r")
	equal(t, "the count of trials that rank", len(u.Rank("r").Config("r").Trials), 3)
	equal(t, "the count of attempt 2's trials", len(glob(u, "runs/r/jobs/*/2/trials/*")), 3)
	if len(glob(u, "runs/r/jobs/*/1/trials/*")) == 0 {
		t.Error("the superseded trial was not kept")
	}
}

func TestTrialsFromBeforeAnUpgradeNeverPool(t *testing.T) {
	u := newUser(t)
	var version atomic.Int32
	mux := http.NewServeMux()
	mux.HandleFunc("/version", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"version":"0.%d"}`, version.Load()) })
	m := newMockServer(t, mux, answerInFull)
	runSweep(u, 0, "server: {url: "+m.URL+"}\ntrials: 2\n"+smallLoad)
	u.Expect(0, "retry", "r", "--trials", "3")
	u.Expect(0, "wait", "r")
	equal(t, "the count of trials added on the same version", len(glob(u, "runs/r/jobs/*/2/trials/*")), 1)
	version.Add(1)
	u.Expect(0, "retry", "r", "--trials", "4")
	u.Expect(0, "wait", "r")
	equal(t, "the count of trials run on the new version", len(glob(u, "runs/r/jobs/*/3/trials/*")), 4)
	equal(t, "the count of trials that rank", len(u.Rank("r").Config("r").Trials), 4)
}

// glob lists the files that match a pattern in the user's working directory.
func glob(u *testenv.User, pattern string) []string {
	paths, _ := filepath.Glob(u.Path(pattern))
	return paths
}

func TestGoodputFollowsTheCurrentLimits(t *testing.T) {
	u := newUser(t)
	sweep := "server:\n  command: " + quickServer + "\ntrials: 2\n" + smallLoad
	runSweep(u, 0, sweep+"slo: [e2e.p50 <= 1000s]\n")
	metrics := u.Rank("r").Config("r").Metrics
	if math.Abs(metrics["goodput"]/metrics["rps"]-1) > 1e-9 {
		t.Errorf("with every request in time, goodput is %v at %v requests/s", metrics["goodput"], metrics["rps"])
	}
	equal(t, "the goodput within a microsecond", u.Rank("r", "--slo", "e2e.p99 <= 1us").Config("r").Trials[0].Metrics["goodput"], 0)
	applyAndWait(u, 0, sweep)
	if v, has := u.Rank("r").Config("r").Trials[0].Metrics["goodput"]; has {
		t.Errorf("without limits, a trial has the goodput %v", v)
	}
}

// A change in a file under inputs discards the trials from before it. Here every server start makes such a change.
func TestAJobThatChangesItsOwnInputsDoesNotRunForEver(t *testing.T) {
	u := newUser(t)
	u.Write("conf/starts", "")
	runSweep(u, 1, "inputs: [conf]\nserver:\n  restart: each-trial\n  command: echo >> conf/starts; "+quickServer+"\n"+smallLoad)
	equal(t, "the cause", u.Status("r").Job("r").Cause, "what it runs on keeps changing")
}

func TestAProxyThatTheSweepItselfSetsIsAvoidedToo(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript) // a client that only writes a result file, given a concurrency and a TPOT
	runSweep(u, 0, `
setup: export http_proxy=http://127.0.0.1:${{ port + 1 }}
env: {no_proxy: .site}
client:
  command: echo $no_proxy > seen; ./result ${{ out }}/r.json 4 10
trials: 1
`)
	equal(t, "no_proxy", u.Read("seen"), ".site,127.0.0.1,localhost\n")
}

func TestGPUSecondsIncludeStoppingTheServer(t *testing.T) {
	u := newUser(t)
	// The GPUs are made up. A private name in place of CUDA_VISIBLE_DEVICES keeps parallel tests from locking the same ones.
	runSweep(u, 0, "resources: {gpus: 2}\nlocal: {devices: [0, 1], variable: "+privateDeviceVariable(u)+"}\nserver:\n  stop: sleep 2\n  command: "+quickServer+"\ntrials: 1\n"+smallLoad)
	if job := u.Status("r").Job("r"); job.RunSeconds < 2 || job.GPUSeconds != 2*job.RunSeconds {
		t.Errorf("%v s and %v GPU-seconds, for a job that held two GPUs for over 2 s", job.RunSeconds, job.GPUSeconds)
	}
}
