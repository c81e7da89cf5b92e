package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"
)

func TestBothWindowsAreKeptSoThatChangingItRunsNothing(t *testing.T) {
	u := newUser(t)
	const streams, requests, burst = 4, 20, 1500.0
	// Each trial's first wave ends together, so that no stream gets through the trial while another still waits.
	var firstWaves [2]sync.WaitGroup
	firstWaves[0].Add(streams)
	firstWaves[1].Add(streams)
	m := newMock(t, nil, func(w http.ResponseWriter, _ *http.Request, r request) {
		index := r.n - 2 // the test request comes first
		if index >= 0 && index < 2*requests && index%requests < streams {
			firstWaves[index/requests].Done()
			firstWaves[index/requests].Wait()
			time.Sleep(burst * time.Millisecond)
		}
		time.Sleep(50 * time.Millisecond)
		stream(w, r.MaxTokens)
	})
	sweep := func(more string) string {
		return fmt.Sprintf("server: {url: %q}\ntrials: 2\nload: {isl: 16, osl: 4, concurrency: %d, requests: %d, warmup: 0%s}\n", m.URL, streams, requests, more)
	}
	p99 := func(path string) float64 { return u.Rank(path).Configs[0].Metrics["ttft.p99"] }
	finish(u, 0, sweep(""))
	steady, sent := p99("r"), len(m.seen())
	u.Expect(0, "export", "r", "--format", "audit", "-o", "steady.json")
	u.Expect(0, "export", "r", "--format", "csv", "-o", "steady.csv")

	u.Write("r.yaml", sweep(", window: whole"))
	u.Expect(0, "apply", "r", "r.yaml")
	u.Expect(0, "wait", "r")
	if whole := p99("r"); whole < burst || steady >= burst || p99("steady.csv") != steady {
		t.Errorf("TTFT p99 is %v ms when steady, and %v ms when whole", steady, whole)
	}
	equal(t, "the number of requests", len(m.seen()), sent)
	for _, export := range []string{"steady.json", "steady.csv"} {
		var comparison struct {
			Configs []struct{ Old, New struct{ Value float64 } }
		}
		u.JSON(&comparison, "compare", export, "r", "--by", "ttft.p99", "--json")
		if c := comparison.Configs; len(c) != 1 || c[0].Old != c[0].New || c[0].Old.Value < burst {
			t.Errorf("%s against the same trials, whole: %+v", export, c)
		}
	}
}

func TestOneStallInFortyMissesALimitOnP99ByDefault(t *testing.T) {
	u := newUser(t)
	m := newMock(t, nil, func(w http.ResponseWriter, _ *http.Request, r request) {
		if r.n%40 == 0 {
			time.Sleep(300 * time.Millisecond)
		}
		stream(w, r.MaxTokens)
	})
	sweep := fmt.Sprintf("server: {url: %q}\nload: {isl: 16, osl: 4, concurrency: 1}\nslo: [ttft.p99 <= 200ms]\n", m.URL)
	contains(t, finish(u, 3, sweep).Stdout, "misses ttft.p99 <= 200ms")
}

func TestRepliesThatAreAllShortMeetNoLimitOnE2E(t *testing.T) {
	u := newUser(t)
	m := newMock(t, nil, func(w http.ResponseWriter, _ *http.Request, r request) { stream(w, min(r.MaxTokens, 10)) })
	sweep := fmt.Sprintf("server: {url: %q}\nload: {isl: 16, osl: 100, concurrency: 1}\nslo: [e2e.mean <= 1m]\n", m.URL)
	contains(t, finish(u, 3, sweep).Stdout, "measured 16 in, 10 out", "not met on replies of 10%")
}
