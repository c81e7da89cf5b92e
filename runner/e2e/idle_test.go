package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"sweeptui/runner/testenv"
)

// BenchmarkIdleGPU reports the longest times for which sweeptui leaves a GPU idle: after a server is ready, between trials,
// and between jobs.
func BenchmarkIdleGPU(b *testing.B) {
	var ready, trials, jobs time.Duration
	for b.Loop() {
		afterReady, betweenTrials := idleServer(b)
		ready = max(ready, afterReady)
		trials = max(trials, betweenTrials)
		jobs = max(jobs, idleDevice(b))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ready.Seconds(), "s-after-ready")
	b.ReportMetric(trials.Seconds(), "s-between-trials")
	b.ReportMetric(jobs.Seconds(), "s-between-jobs")
}

// idleServer runs the default three trials, of long prompts. It returns how long the server waited for the first trial, and the longest
// pause between requests after that.
func idleServer(b *testing.B) (afterReady, betweenTrials time.Duration) {
	const loading = 4 * time.Second // long enough for the readiness polls to reach their longest interval
	up := sync.OnceValue(func() time.Time { return time.Now().Add(loading) })
	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) {
		if time.Now().Before(up()) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	var mu sync.Mutex
	var last time.Time
	m := newMockServer(b, mux, func(w http.ResponseWriter, r *http.Request, req request) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case req.number <= 2: // the request that checks that the server works, then the first of a trial
			afterReady = time.Since(up())
		default:
			betweenTrials = max(betweenTrials, time.Since(last))
		}
		answerInFull(w, r, req)
		last = time.Now()
	})
	// The client builds 256 requests before it starts to send, so a trial of 257 has the longest preparation. 0 is the exit code.
	runSweep(testenv.NewUser(b), 0, "server: {url: "+m.URL+", ready: /health}\nload: {isl: 4096, osl: 16, concurrency: 1, requests: 257, warmup: 0}\n")
	return afterReady, betweenTrials
}

// idleDevice runs jobs that share one device, and returns the longest time from a server's end to the next server's launch.
func idleDevice(b *testing.B) (longest time.Duration) {
	u := testenv.NewUser(b)
	// Each job writes the time to the file "times" at its launch, and again when its server has ended on TERM: bash runs a
	// trap only after the running command ends. The final ":" keeps bash from replacing itself with the server.
	runSweep(u, 0, `
matrix: {seed: [1, 2, 3, 4]}
confirm: false
resources: {gpus: 1}
local: {devices: [0], variable: `+privateDeviceVariable(u)+`}
trials: 1
server:
  command: |
    echo $EPOCHREALTIME >> times; trap 'echo $EPOCHREALTIME >> times' TERM
    `+quickServer+" --seed ${{ seed }}; :\n"+smallLoad)
	times := strings.Fields(strings.ReplaceAll(u.Read("times"), ",", ".")) // some locales write a decimal comma
	if len(times) != 8 {
		b.Fatalf("the times are %v, want a launch and an end for each job", times)
	}
	for i := 2; i < len(times); i += 2 {
		ended, _ := strconv.ParseFloat(times[i-1], 64)
		launched, _ := strconv.ParseFloat(times[i], 64)
		longest = max(longest, time.Duration((launched-ended)*float64(time.Second)))
	}
	return longest
}
