package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sweeptui/runner/testenv"
)

// With stop-early: true, a trial that clearly misses a limit is cut short, and the heavier loads after it are left out. Each
// run here is named "r". The number passed to runSweep, applyAndWait and Expect is the exit code to expect: 3 means that no
// config met its limits.

var long = flag.Bool("long", false, "measure the GPU time that stop-early saves")

// A stopEarlyRanking is the output of `rank --json`, with the fields that stop-early sets.
type stopEarlyRanking struct {
	Configs []stopEarlyConfig
}

type stopEarlyConfig struct {
	Name, Verdict, Explanation string
	Frontier                   bool
	Trials                     []struct{ Valid, Cut bool } // Cut: it was stopped early
}

func rankStopEarly(u *testenv.User, flags ...string) (r stopEarlyRanking) {
	u.JSON(&r, append([]string{"rank", "r", "--json"}, flags...)...)
	return r
}

// config returns the config whose name ends in suffix, which in these tests is its concurrency.
func (r stopEarlyRanking) config(suffix string) stopEarlyConfig {
	return r.Configs[slices.IndexFunc(r.Configs, func(c stopEarlyConfig) bool { return strings.HasSuffix(c.Name, suffix) })]
}

// slowMock takes at least 20 ms for a request. A load that lasts an hour can end only by being cut.
func slowMock(t *testing.T) *mockServer {
	return newMockServer(t, nil, func(w http.ResponseWriter, r *http.Request, req request) {
		time.Sleep(20 * time.Millisecond)
		answerInFull(w, r, req)
	})
}

func TestATrialThatClearlyMissesIsCutAndNeverRanks(t *testing.T) {
	u := newUser(t)
	result := runSweep(u, 3, "stop-early: true\nserver: {url: "+slowMock(t).URL+"}\nslo: [e2e.mean <= 5ms]\n"+
		"load: {isl: 16, osl: 4, concurrency: [2, 4], duration: 1h, warmup: 0}\n")
	contains(t, result.Stdout, "cut short", "left out")
	equal(t, "the run", u.Status("r").State, "succeeded")
	ranking := rankStopEarly(u, "--all", "--slo", "e2e.mean <= 100s")
	lightest := ranking.config("2")
	equal(t, "its trials", fmt.Sprint(lightest.Trials), "[{false true}]") // one trial: not valid, and cut
	equal(t, "its verdict", lightest.Verdict, "excluded")
	contains(t, ranking.config("4").Explanation, "left out", "clearly missed e2e.mean <= 5ms")
}

func TestALooserLimitRunsWhatWasLeftOut(t *testing.T) {
	u := newUser(t)
	var quick atomic.Bool
	m := newMockServer(t, nil, func(w http.ResponseWriter, r *http.Request, req request) {
		if !quick.Load() {
			time.Sleep(100 * time.Millisecond)
		}
		answerInFull(w, r, req)
	})
	sweep := "stop-early: true\ntrials: 2\nserver: {url: " + m.URL + "}\nslo: [e2e.mean <= 5ms]\nload:\n" +
		"  - {isl: 16, osl: 4, concurrency: [2, 4], requests: 300, warmup: 0}\n" +
		"  - {isl: 16, osl: 5, concurrency: {search: [2, 3]}, requests: 300, warmup: 0}\n"
	runSweep(u, 3, sweep)
	sent := len(m.received())
	applyAndWait(u, 3, strings.Replace(sweep, "5ms", "6ms", 1))
	u.Expect(0, "retry", "r")
	u.Expect(3, "wait", "r")
	equal(t, "requests after a limit that is still clearly missed", len(m.received()), sent)
	contains(t, u.Run("rank", "r").Stdout, "cut short, as it clearly missed e2e.mean <= 6ms")

	quick.Store(true)
	applyAndWait(u, 0, strings.Replace(sweep, "5ms", "100s", 1))
	ranking := rankStopEarly(u)
	equal(t, "configs", len(ranking.Configs), 4)
	for _, c := range ranking.Configs {
		if len(c.Trials) == 0 || !c.Trials[0].Valid {
			t.Errorf("%s has the trials %v", c.Name, c.Trials)
		}
	}
}

func TestALimitOnOneClassCutsATrial(t *testing.T) {
	u := newUser(t)
	runSweep(u, 3, "stop-early: true\nserver: {url: "+slowMock(t).URL+"}\nload:\n  {isl: 16, osl: 4, concurrency: [2, 4], duration: 1h, warmup: 0,\n"+
		"   mix: [{name: chat, slo: [e2e.mean <= 5ms]}, {name: batch, osl: 5}]}\n")
	contains(t, rankStopEarly(u).config("4").Explanation, "left out", "clearly missed chat: e2e.mean <= 5ms")
}

// A trial is never cut short if its figures cover the whole trial, or if its load is of conversations.
func TestALoadThatIsNeverCutIsNotRepeatedAfterAClearMiss(t *testing.T) {
	for _, key := range []string{"window: whole", "turns: 2"} {
		t.Run(key, func(t *testing.T) {
			u := newUser(t)
			runSweep(u, 3, "stop-early: true\ntrials: 3\nserver: {command: '"+quickServer+"'}\nslo: [e2e.mean <= 0.01ms]\n"+
				"load: {isl: 16, osl: 4, concurrency: [2, 4], requests: 40, warmup: 0, "+key+"}\n")
			ranking := rankStopEarly(u)
			equal(t, "its trials", fmt.Sprint(ranking.config("2").Trials), "[{true false}]") // one trial: valid, and not cut
			contains(t, ranking.config("4").Explanation, "left out")
		})
	}
}

// TPOT is ten times the concurrency. 1 meets the limit and 3 misses it narrowly, so each gets the default three trials.
// 8 misses it clearly, so it gets one, and 16 none.
func TestAUsersClientIsNotRunAgainAfterAClearMiss(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, `
stop-early: true
slo: [tpot.mean <= 25ms]
load: {concurrency: [1, 3, 8, 16]}
client:
  command: |
    echo ${{ concurrency }} >> trials
    echo '{"backend": "vllm", "date": "'$RANDOM'", "duration": 1.'$RANDOM', "completed": 100, "max_concurrency": ${{ concurrency }}, "total_input_tokens": 1000,
      "total_output_tokens": 1000, "output_throughput": 100, "mean_ttft_ms": 1, "mean_tpot_ms": ${{ 10 * concurrency }}}' > ${{ out }}/result.json
`)
	equal(t, "trials", strings.Join(strings.Fields(u.Read("trials")), " "), "1 1 1 3 3 3 8")
}

func TestStopEarlyHalvesTheGPUTime(t *testing.T) {
	if !*long {
		t.Skip("takes minutes; needs -long")
	}
	measure := func(t *testing.T, stopEarly bool) (answer string, gpuSeconds float64) {
		u := testenv.NewUser(t)
		runSweep(u, 0, fmt.Sprintf(`
stop-early: %v
matrix: {tp: [1, 2], overlap: [0, 1]}
resources: {gpus: "${{ tp }}"}
local: {devices: [0, 1, 2, 3, 4, 5], variable: %s}
env: {SIM_OVERLAP_SCHEDULE: "${{ overlap }}"}
server: {command: "${{ sweeptui }} simulate --port ${{ port }} --tp ${{ tp }}"}
load: {isl: 128, osl: 32, concurrency: [8, 16, 32, 64, 128], requests: "${{ 5 * concurrency }}"}
slo: [tpot.mean <= 29.5ms]
`, stopEarly, privateDeviceVariable(u)))
		var status struct {
			Jobs []struct {
				GPUSeconds float64 `json:"gpu_seconds"`
			}
		}
		u.JSON(&status, "status", "r", "--json")
		for _, job := range status.Jobs {
			gpuSeconds += job.GPUSeconds
		}
		ranking := rankStopEarly(u)
		var frontier []string
		for _, c := range ranking.Configs {
			if c.Frontier {
				frontier = append(frontier, c.Name)
			}
		}
		slices.Sort(frontier)
		t.Log(u.Expect(0, "rank", "r").Stdout)
		return fmt.Sprintf("%s wins, and the frontier is %v", ranking.Configs[0].Name, frontier), gpuSeconds
	}
	whole, wholeSeconds := measure(t, false)
	early, earlySeconds := measure(t, true)
	t.Logf("%s. %.0f GPU-seconds in place of %.0f", early, earlySeconds, wholeSeconds)
	equal(t, "the answer", early, whole)
	if earlySeconds > wholeSeconds/2 {
		t.Error("that is over half")
	}
}
