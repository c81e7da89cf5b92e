package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"
)

// A trial's figures cover its steady window, which leaves out ramp-up and drain, or with window: whole, all of it.
// Each run here is named "r". Exit code 3 means that no config met its limits.

func TestChangingTheWindowRunsNothingAsBothAreSaved(t *testing.T) {
	u := newUser(t)
	const streams, requests = 4, 20
	const stallMillis = 1500.0
	// A trial's first wave, the first request of each stream, stalls. The steady window leaves that wave out.
	// Its requests end together, so that no stream gets through the trial while another still waits.
	var firstWaves [2]sync.WaitGroup
	firstWaves[0].Add(streams)
	firstWaves[1].Add(streams)
	m := newMockServer(t, nil, func(w http.ResponseWriter, _ *http.Request, r request) {
		index := r.number - 2 // from 0, after the one request that checks that the server works
		if index >= 0 && index < 2*requests && index%requests < streams {
			firstWaves[index/requests].Done()
			firstWaves[index/requests].Wait()
			time.Sleep(stallMillis * time.Millisecond)
		}
		time.Sleep(50 * time.Millisecond)
		streamTokens(w, r.MaxTokens)
	})
	sweep := func(more string) string {
		return fmt.Sprintf("server: {url: %q}\ntrials: 2\nload: {isl: 16, osl: 4, concurrency: %d, requests: %d, warmup: 0%s}\n", m.URL, streams, requests, more)
	}
	p99 := func(path string) float64 { return u.Rank(path).Configs[0].Metrics["ttft.p99"] }
	runSweep(u, 0, sweep(""))
	steady := p99("r")
	sent := len(m.received())
	u.Expect(0, "export", "r", "--format", "audit", "-o", "steady.json")
	u.Expect(0, "export", "r", "--format", "csv", "-o", "steady.csv")

	u.Write("r.yaml", sweep(", window: whole"))
	u.Expect(0, "apply", "r", "r.yaml")
	u.Expect(0, "wait", "r")
	if whole := p99("r"); whole < stallMillis || steady >= stallMillis || p99("steady.csv") != steady {
		t.Errorf("TTFT p99 is %v ms when steady, and %v ms when whole", steady, whole)
	}
	equal(t, "the number of requests", len(m.received()), sent)
	for _, export := range []string{"steady.json", "steady.csv"} {
		var comparison struct {
			Configs []struct{ Old, New struct{ Value float64 } }
		}
		u.JSON(&comparison, "compare", export, "r", "--by", "ttft.p99", "--json")
		if c := comparison.Configs; len(c) != 1 || c[0].Old != c[0].New || c[0].Old.Value < stallMillis {
			t.Errorf("%s against the same trials, whole: %+v", export, c)
		}
	}
}

func TestOneStallInFortyMissesALimitOnP99ByDefault(t *testing.T) {
	u := newUser(t)
	m := newMockServer(t, nil, func(w http.ResponseWriter, _ *http.Request, r request) {
		if r.number%40 == 0 {
			time.Sleep(300 * time.Millisecond)
		}
		streamTokens(w, r.MaxTokens)
	})
	sweep := fmt.Sprintf("server: {url: %q}\nload: {isl: 16, osl: 4, concurrency: 1}\nslo: [ttft.p99 <= 200ms]\n", m.URL)
	contains(t, runSweep(u, 3, sweep).Stdout, "misses ttft.p99 <= 200ms")
}

func TestALimitOnE2EIsNotMetByRepliesThatAreCutShort(t *testing.T) {
	u := newUser(t)
	m := newMockServer(t, nil, func(w http.ResponseWriter, _ *http.Request, r request) { streamTokens(w, min(r.MaxTokens, 10)) })
	sweep := fmt.Sprintf("server: {url: %q}\nload: {isl: 16, osl: 100, concurrency: 1}\nslo: [e2e.mean <= 1m]\n", m.URL)
	contains(t, runSweep(u, 3, sweep).Stdout, "measured 16 in, 10 out", "not met on replies of 10%")
}
