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

// BenchmarkIdleGPU reports the longest time for which a device waits for sweeptui, as servers see it.
func BenchmarkIdleGPU(b *testing.B) {
	var ready, trials, jobs time.Duration
	for b.Loop() {
		afterReady, betweenTrials := idleServer(b)
		ready, trials, jobs = max(ready, afterReady), max(trials, betweenTrials), max(jobs, idleDevice(b))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ready.Seconds(), "s-after-ready")
	b.ReportMetric(trials.Seconds(), "s-between-trials")
	b.ReportMetric(jobs.Seconds(), "s-between-jobs")
}

// idleServer times the pauses between the requests of three trials of long prompts.
func idleServer(b *testing.B) (afterReady, betweenTrials time.Duration) {
	const loading = 4 * time.Second // long enough for polls to have slowed down as far as they do
	up := sync.OnceValue(func() time.Time { return time.Now().Add(loading) })
	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) {
		if time.Now().Before(up()) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	var mu sync.Mutex
	var last time.Time
	m := newMock(b, mux, func(w http.ResponseWriter, r *http.Request, req request) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case req.n <= 2: // the test request, then the first of a trial
			afterReady = time.Since(up())
		default:
			betweenTrials = max(betweenTrials, time.Since(last))
		}
		answer(w, r, req)
		last = time.Now()
	})
	finish(testenv.NewUser(b), 0, "server: {url: "+m.URL+", ready: /health}\nload: {isl: 4096, osl: 16, concurrency: 1, requests: 257, warmup: 0}\n")
	return afterReady, betweenTrials
}

// idleDevice times, for jobs that share one device, each server's end to the next one's launch.
func idleDevice(b *testing.B) (longest time.Duration) {
	u := testenv.NewUser(b)
	finish(u, 0, `
matrix: {seed: [1, 2, 3, 4]}
confirm: false
resources: {gpus: 1}
local: {devices: [0], variable: `+ownDevices(u)+`}
trials: 1
server:
  command: |
    echo $EPOCHREALTIME >> times; trap 'echo $EPOCHREALTIME >> times' TERM
    `+simulate+" --seed ${{ seed }}; :\n"+light)
	times := strings.Fields(strings.ReplaceAll(u.Read("times"), ",", "."))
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
