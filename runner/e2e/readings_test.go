package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sweeptui/runner/testenv"
)

// These tests are of what a job reads from its server's /metrics page and from nvidia-smi during a trial, and of the
// bottleneck that is diagnosed from those readings. Each run is named "r", and runSweep's number is the exit code to expect.

// A diagnosedConfig is a config as `rank --json` prints it, with its bottleneck and readings.
type diagnosedConfig struct {
	Name, Verdict, Diagnosis string
	Bottleneck               *string
	Flags                    []string
	Metrics                  map[string]float64
	Trials                   []struct {
		Valid    bool
		Readings struct{ File string }
	}
}

func (c diagnosedConfig) bottleneck() string {
	if c.Bottleneck == nil {
		return "null"
	}
	return *c.Bottleneck
}

// diagnosedConfigs runs `rank --json` with the given arguments.
func diagnosedConfigs(u *testenv.User, args ...string) []diagnosedConfig {
	var ranking struct{ Configs []diagnosedConfig }
	u.JSON(&ranking, append([]string{"rank", "--json"}, args...)...)
	return ranking.Configs
}

func (c diagnosedConfig) wantNear(t *testing.T, metric string, want, tolerance float64) {
	t.Helper()
	if got, ok := c.Metrics[metric]; !ok || math.Abs(got-want) > tolerance {
		t.Errorf("%s of %s is %v (known: %t), want %v within %v", metric, c.Name, got, ok, want, tolerance)
	}
}

// realTimeServer is the command of a simulated server that is not sped up, so that its trials last long enough for readings.
const realTimeServer = "${{ sweeptui }} simulate --port ${{ port }} --load-time 0"

func TestARealServersQueueIsReadAndDiagnosed(t *testing.T) {
	u := newUser(t)
	u.Setenv("OPENAI_API_KEY", "open-sesame-1234")
	runSweep(u, 0, "server:\n  command: "+testenv.LlamaCommand(t)+" --port ${{ port }} --parallel 2 --api-key $OPENAI_API_KEY\n"+
		"load: {isl: 8, osl: 200, concurrency: 6, requests: 36, warmup: 1}\ntrials: 1\n")
	c := diagnosedConfigs(u, "r")[0]
	t.Log(c.Diagnosis, c.Metrics["waiting.mean"])
	// Of 6 requests in flight, the server runs 2 and queues 4.
	c.wantNear(t, "waiting.mean", 4, 1)
	c.wantNear(t, "running.max", 2, 0)
	c.wantNear(t, "cache_hit_rate", 0, 0) // from the replies' usage fields, as its /metrics has no such figure
	equal(t, "the bottleneck", c.bottleneck(), "batch-cap")
	if _, has := c.Metrics["kv_usage.mean"]; has {
		t.Error("llama.cpp does not say how full its KV cache is")
	}
}

func TestEachBottleneckIsNamed(t *testing.T) {
	u := newUser(t)
	runSweep(u, 1, `simulated: true
matrix:
  include:
    - {case: none, flags: [], rate: 4}
    - {case: batch-cap, flags: [--max-num-seqs=2], rate: 12}
    - {case: kv-cache, flags: [--kv-tokens=1100], rate: 12}
    - {case: compute, flags: [--speed=0.5], rate: 80}
    - {case: gpu-throttled, flags: [--gpu=hot], rate: 4}
    - {case: gpu-shared, flags: [--gpu=shared], rate: 4}
max-parallel: 6
server:
  command: CASE=${{ case }} `+realTimeServer+` ${{ flags }}
load: {isl: 256, osl: 24, rate: "${{ rate }}", arrival: uniform, duration: 3s, warmup: 1}
trials: 1
`)
	u.Expect(0, "export", "r", "--format", "audit", "-o", "audit.json")
	u.Expect(0, "export", "r", "--format", "csv", "-o", "all.csv")
	configs := diagnosedConfigs(u, "r")
	equal(t, "the number of configs", len(configs), 6)
	for _, c := range configs {
		t.Log(c.Name, c.Diagnosis)
		clientLagged := slices.Contains(c.Flags, "client") && c.bottleneck() == "client" // as on a busy host
		if !strings.Contains(c.Name, c.bottleneck()) && !clientLagged {
			t.Errorf("%s is diagnosed as %s: %s", c.Name, c.bottleneck(), c.Diagnosis)
		}
		if strings.HasPrefix(c.bottleneck(), "gpu-") && (c.Verdict != "excluded" || len(c.Trials) != 2) {
			t.Errorf("%s is %s after %d trials, want it excluded after one more", c.Name, c.Verdict, len(c.Trials))
		}
	}
	for _, file := range []string{"audit.json", "all.csv"} {
		for i, c := range diagnosedConfigs(u, file) {
			equal(t, "the diagnosis in "+file, c.Diagnosis, configs[i].Diagnosis)
			equal(t, "the energy in "+file, c.Metrics["joules_per_output_token"], configs[i].Metrics["joules_per_output_token"])
		}
	}
	for _, format := range []string{"markdown", "html"} {
		// The first letter is left off, since it may be a capital.
		contains(t, u.Expect(0, "export", "r", "--format", format).Stdout, "apped by the batch size: 2 running")
	}
	contains(t, u.Expect(0, "rank", "r").Stdout, "capped by the batch size")
	for _, metric := range []string{"preemptions", "waiting.mean", "joules_per_output_token"} {
		ranked := u.Expect(0, "rank", "r", "--by", metric, "--all", "--where", "kv_usage.max < 0.5", "--slo", "preemptions <= 0").Stdout
		if strings.Contains(ranked, "kv-cache") || strings.Contains(ranked, "NaN") || strings.Contains(ranked, "Inf") {
			t.Errorf("ranked by %s:\n%s", metric, ranked)
		}
	}

	// Ranking needs only the trials' summaries, so damaging the saved time series of readings changes nothing.
	before := u.Expect(0, "rank", "r", "--json").Stdout
	files := glob(u, "runs/r/jobs/*/1/readings/*.json")
	equal(t, "the number of saved series", len(files), 8) // a trial of each of the 6 configs, and a second of the 2 with a faulty GPU
	for _, file := range files {
		contains(t, u.Read(file), `"waiting":[`)
		u.Write(file, "damaged")
	}
	equal(t, "the ranking without series", u.Expect(0, "rank", "r", "--json").Stdout, before)
}

// Stopping the job's processes for 200 ms at a time makes the client send late.
func TestAStarvedClientIsNamed(t *testing.T) {
	u := newUser(t)
	startSweep(u, "server:\n  command: "+realTimeServer+" --speed 5\nload: {isl: 16, osl: 4, rate: 40, arrival: uniform, duration: 3s, warmup: 1}\ntrials: 1\n")
	awaitState(u, u.Status("r").Jobs[0].Name, "running")
	for jobs := processesWithArg(u, "job"); len(jobs) > 0; jobs = processesWithArg(u, "job") {
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT} {
			for _, job := range jobs {
				_ = syscall.Kill(job.PID, signal) // it may have ended
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
	u.Expect(0, "wait", "r")
	equal(t, "the bottleneck", diagnosedConfigs(u, "r")[0].bottleneck(), "client")
}

func TestABadMetricsPageLosesReadingsButNoTrial(t *testing.T) {
	for name, page := range map[string]http.HandlerFunc{
		"absent": http.NotFound,
		"silent": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"malformed": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<html>\x00\nvllm:num_requests_waiting{ x\n")
		},
		"huge": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "vllm:num_requests_waiting 1\n", strings.Repeat("#", 9<<20)) // over the 8 MiB that is read of a page
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			mux := healthyMux()
			mux.Handle("/metrics", page)
			runSweep(u, 0, "server: {url: '"+newMockServer(t, mux, answerInFull).URL+"'}\ntrials: 2\n"+smallLoad)
			c := diagnosedConfigs(u, "r")[0]
			_, hasReading := c.Metrics["waiting.mean"]
			blamesServer := c.bottleneck() != "null" && c.bottleneck() != "client"
			if hasReading || blamesServer || len(c.Trials) != 2 || !c.Trials[1].Valid {
				t.Errorf("got %+v", c)
			}
		})
	}
}

// The user's client sleeps before and after its load. It writes a made-up vLLM result, with the real duration that `bench` printed.
func TestEachWorkerIsReadWhileAUsersOwnClientSendsLoad(t *testing.T) {
	u := newUser(t)
	worker := func(role string, port int) string {
		return fmt.Sprintf("${{ sweeptui }} simulate --load-time 0 --max-num-seqs 2 --role %s --port ${{ port + %d }}", role, port)
	}
	runSweep(u, 0, `server:
  command:
    prefill: `+worker("prefill", 1)+`
    decode: `+worker("decode", 2)+`
    router: `+realTimeServer+` --role router --prefill http://127.0.0.1:${{ port + 1 }} --decode http://127.0.0.1:${{ port + 2 }}
  ready: [/health, "http://127.0.0.1:${{ port + 1 }}/health", "http://127.0.0.1:${{ port + 2 }}/health"]
client:
  command: |
    sleep 2
    seconds=$(${{ sweeptui }} bench --url ${{ url }} --isl 16 --osl 24 --concurrency 8 --requests 40 --warmup 0 --json | grep -o '"seconds": *[0-9.]*' | head -1 | cut -d: -f2)
    sleep 2
    echo '{"backend": "vllm", "model_id": "m", "num_prompts": 40, "max_concurrency": 8, "completed": 40, "duration": '$seconds',
      "total_output_tokens": 960, "output_throughput": 100, "mean_ttft_ms": 50, "mean_tpot_ms": 15}' > ${{ out }}/r.json
trials: 1
`)
	c := diagnosedConfigs(u, "r")[0]
	c.wantNear(t, "waiting.mean", 5.5, 1.5) // about 6 of the 8 requests queue; half of that if the client's sleeps were counted
	equal(t, "the bottleneck", c.bottleneck(), "batch-cap")
	var series []struct{ Source string }
	if err := json.Unmarshal([]byte(u.Read("runs/r/"+c.Trials[0].Readings.File)), &series); err != nil || len(series) < 2 || series[1].Source != "worker 2" {
		t.Errorf("want a series for each worker: %v, %v", series, err)
	}
}

// fakeNvidiaSMI installs an nvidia-smi for a host with two GPUs, which reports the processes listed in the file "apps".
// It returns the lines of a sweep that give the job the second GPU.
func fakeNvidiaSMI(u *testenv.User) string {
	// Jobs lock a GPU's index for the whole host, so each test needs an index of its own. This one is the pid, followed by a
	// digit for each character of a name that is unique to the test.
	id := fmt.Sprint(os.Getpid(), strings.Map(func(r rune) rune { return '0' + r%10 }, privateDeviceVariable(u)))
	u.Write("apps", "")
	// -lms is the query that repeats. Its last column is a mask of reasons for throttling: only the other GPU is too hot.
	u.Write("bin/nvidia-smi", `#!/bin/sh
case $* in
  --query-compute-apps=*) cat `+u.Path("apps")+` ;;
  *-lms*)
    echo 'uuid, power.draw [W], utilization.gpu [%], memory.used [MiB], clocks_event_reasons.active'
    while echo 'GPU-other, 700.00 W, 100 %, 1 MiB, 0x0000000000000020' && echo 'GPU-own, 300.00 W, 60 %, 1 MiB, 0x0000000000000000'; do sleep 0.2; done ;;
  --query-gpu=index,uuid,name*) echo '0, GPU-other, NVIDIA Test'; echo '`+id+`, GPU-own, NVIDIA Test' ;;
esac
`)
	u.Setenv("PATH", u.Path("bin")+":"+u.Getenv("PATH"))
	return "resources: {gpus: 1}\nlocal: {devices: ['" + id + "']}\n"
}

func TestTheJobsOwnGPUIsReadAndItsOwnProcessesAreNotForeign(t *testing.T) {
	u := newUser(t)
	// None of the processes that the server lists in "apps" may count as another program on the job's GPU: they are the server
	// itself, NVIDIA's MPS daemon, a pid that does not exist, and a process on the other GPU.
	runSweep(u, 0, fakeNvidiaSMI(u)+`server:
  command: |
    printf 'GPU-own, %s, sweeptui\nGPU-own, 1, nvidia-cuda-mps-server\nGPU-own, 99999999, [Not Found]\nGPU-other, 1, init\n' $$ > apps
    echo 'load_tensors: offloaded 8/23 layers to GPU'
    exec `+realTimeServer+`
load: {isl: 16, osl: 24, concurrency: 1, duration: 2s, warmup: 1}
trials: 1
`)
	c := diagnosedConfigs(u, "r")[0]
	c.wantNear(t, "watts_per_gpu", 300, 1e-6)
	c.wantNear(t, "gpu_util", 0.6, 1e-6)
	c.wantNear(t, "joules_per_output_token", 300/c.Metrics["output_tps"], 1e-6)
	contains(t, c.Diagnosis, "15 of the model's 23 layers") // on the CPU, since the log says that 8 went to the GPU
	testenv.Eventually(t, "the GPUs' readers have ended", func() bool { return len(processesWithArg(u, "read-gpus"))+len(processesWithArg(u, "-lms")) == 0 })
}

func TestATrialBesideAnotherProgramIsRunAgain(t *testing.T) {
	u := newUser(t)
	sweep := fakeNvidiaSMI(u)
	otherProgram := testenv.Start(t, exec.Command("sleep", "600"))
	u.Write("apps", fmt.Sprintf("GPU-own, %d, /usr/bin/python3\n", otherProgram.PID()))
	// The other program leaves as the first trial begins.
	// A trial lasts longer than the time between two listings of the GPU's processes.
	startSweep(u, sweep+"server:\n  command: "+realTimeServer+"\nload: {isl: 16, osl: 24, concurrency: 1, duration: 7s, warmup: 0}\ntrials: 1\n")
	testenv.Eventually(t, "the trial begins", func() bool {
		journals := glob(u, "runs/r/jobs/*/1/journal.jsonl")
		return len(journals) > 0 && strings.Contains(u.Read(journals[0]), `"measuring"`)
	})
	u.Write("apps", "")
	u.Expect(0, "wait", "r")
	c := diagnosedConfigs(u, "r")[0]
	if len(c.Trials) != 2 || c.Trials[0].Valid || !c.Trials[1].Valid || c.Verdict == "excluded" {
		t.Errorf("want an invalid trial, and a valid one that ranks: %+v", c)
	}
	contains(t, u.Expect(0, "rank", "r", "--json").Stdout, fmt.Sprint("python3 with pid ", otherProgram.PID()))
}

// The GPU is throttled on the first server start only. The search must not count the load that it tried then as a missed limit.
func TestASearchIgnoresALoadMeasuredOnAThrottledGPU(t *testing.T) {
	u := newUser(t)
	runSweep(u, 1, `simulated: true
server:
  command: |
    if mkdir once; then gpu=hot; else gpu=; fi
    `+quickServer+` --gpu=$gpu
load: {isl: 16, osl: 4, concurrency: {search: [1, 4]}, requests: 12, warmup: 1}
slo: [e2e.mean <= 50s]
`)
	equal(t, "the cause", u.Status("r").Jobs[0].Cause, "its GPU was throttled by heat")
	equal(t, "the bottleneck", diagnosedConfigs(u, "r")[0].bottleneck(), "gpu-throttled")
	u.Expect(0, "retry", "r")
	u.Expect(0, "wait", "r")
	var ranking struct {
		Searches []struct {
			Answer float64
			Miss   *float64 `json:"lowest_miss"`
		}
	}
	u.JSON(&ranking, "rank", "r", "--json")
	if s := ranking.Searches; len(s) != 1 || s[0].Answer != 4 || s[0].Miss != nil {
		t.Errorf("want the top of the range, and no miss: %+v", s)
	}
}

func TestASearchStopsAtALimitOnTheQueue(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, "server:\n  command: "+realTimeServer+` --max-num-seqs 4
load: {isl: 16, osl: 24, concurrency: {search: [4, 12], step: 8}, duration: 1500ms, warmup: 1}
slo: [waiting.mean <= 2, e2e.mean <= 50s]
`)
	best := u.Rank("r").Configs[0]
	if best.Rank != 1 || best.Params["concurrency"] != 4.0 {
		t.Errorf("want 4 streams to be the answer: %+v", best)
	}
}
