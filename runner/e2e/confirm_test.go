package e2e

import (
	"testing"

	"sweeptui/runner/testenv"
)

// A narrow lead may come from a lucky server start. To confirm it, sweeptui starts the servers of the best config and its
// nearest rival once more, and measures both again. Each run here is named "r".
// quickServer is the command of a fast simulated server. The number given to runSweep, applyAndWait and Expect is the exit code.

// fixedLatencySweep has a client that reports its row's ms as the latency, so that no verdict depends on timing.
// From its third trial on, which is on a confirming start, the client first runs the shell code in $AGAIN.
// It counts its trials as lines of the file trials-MS. $RANDOM keeps two results from being taken for copies of one.
const fixedLatencySweep = `
matrix: {ms: [100, 110, 200]}
trials: 2
server: {command: "` + quickServer + `"}
load: {concurrency: 2}
client:
  command: |
    echo x >> trials-${{ ms }}
    if [ $(wc -l < trials-${{ ms }}) -gt 2 ]; then eval "${AGAIN:-}"; fi
    echo '{"backend": "vllm", "date": "'$RANDOM'", "duration": 1.'$RANDOM', "completed": 10, "max_concurrency": 2, "total_input_tokens": 100, "total_output_tokens": 100,
      "output_throughput": 100, "mean_ttft_ms": 10, "mean_e2el_ms": ${{ ms }}}' > ${{ out }}/result.json
# confirm is left at its default
`

// A confirmationJSON is what `rank --json` says about confirming.
type confirmationJSON struct {
	Configs []struct {
		Name, Explanation string
		Starts            int
		LeadIsReal        *bool `json:"lead_is_real"` // only the best config has it
	}
}

func rankWithConfirmation(u *testenv.User) (r confirmationJSON) {
	u.JSON(&r, "rank", "r", "--json")
	return r
}

func TestANarrowLeadIsConfirmedOnFreshStarts(t *testing.T) {
	u := newUser(t)
	u.Write("r.yaml", fixedLatencySweep)
	contains(t, u.Expect(0, "plan", "r.yaml").Stdout, "Up to 2 more server starts")
	runSweep(u, 0, fixedLatencySweep)
	configs := rankWithConfirmation(u).Configs
	// The rows of 100 and 110 ms are close enough to need confirming. The row of 200 ms is not.
	for i, starts := range []int{2, 2, 1} {
		equal(t, "starts of "+configs[i].Name, configs[i].Starts, starts)
		equal(t, "lead_is_real is stated for "+configs[i].Name, configs[i].LeadIsReal != nil, i == 0)
	}
	equal(t, "lead_is_real", *configs[0].LeadIsReal, true)
	contains(t, configs[0].Explanation, "the lead is real: 10% ahead")

	applyAndWait(u, 0, fixedLatencySweep+"margin: 3%\n")
	// Two starts of two trials each.
	equal(t, "trials of the leader after an edit that adds no work", lineCount(u, "trials-100"), 4)
}

func TestAFailedConfirmingStartFailsNoJobAndCanBeRetried(t *testing.T) {
	u := newUser(t)
	u.Setenv("AGAIN", "exit 1")
	runSweep(u, 0, fixedLatencySweep)
	equal(t, "jobs that succeeded", u.Status("r").Count("succeeded"), 3)
	best := rankWithConfirmation(u).Configs[0]
	equal(t, "starts", best.Starts, 1)
	equal(t, "lead_is_real", *best.LeadIsReal, false)

	u.Unsetenv("AGAIN")
	u.Expect(0, "retry", "r", "--unsure")
	u.Expect(0, "wait", "r")
	best = rankWithConfirmation(u).Configs[0]
	equal(t, "starts after retry --unsure", best.Starts, 2)
	equal(t, "lead_is_real after it", *best.LeadIsReal, true)
	equal(t, "trials of the clear loser", lineCount(u, "trials-200"), 2)
}

func TestCancellingAConfirmingStartCancelsNothingElse(t *testing.T) {
	u := newUser(t)
	u.Setenv("AGAIN", "echo x > confirming; sleep 600")
	startSweep(u, fixedLatencySweep)
	awaitFile(t, u, "confirming")
	u.Expect(0, "cancel", "r")
	u.Expect(0, "wait", "r")
	equal(t, "jobs that succeeded", u.Status("r").Count("succeeded"), 3)
	equal(t, "lead_is_real", *rankWithConfirmation(u).Configs[0].LeadIsReal, false)
}

func TestAConfirmingStartGetsTheSameRequestsAsTheFirstStart(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, "matrix: {seed: [1, 2]}\ntrials: 1\nserver: {command: \""+quickServer+" --seed ${{ seed }}\"}\n"+smallLoad)
	u.Expect(0, "retry", "r", "--unsure")
	u.Expect(0, "wait", "r")
	var r struct {
		Configs []struct{ Trials []struct{ Manifest string } } // Manifest is a hash of the requests sent
	}
	u.JSON(&r, "rank", "r", "--json")
	for _, c := range r.Configs {
		if len(c.Trials) != 2 || c.Trials[0].Manifest == "" || c.Trials[1].Manifest != c.Trials[0].Manifest {
			t.Errorf("the trials sent %v", c.Trials)
		}
	}
}

func TestASearchOnAServerThatDegradesSaysSoAndChecksAFreshStart(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	// The server is twice as slow from its third trial on, until it is started again, which empties the file "served".
	// ./result writes a result with the given concurrency and TPOT. At full speed, 16 is the highest concurrency tried whose
	// TPOT, 16 + 2*concurrency, meets the limit.
	runSweep(u, 0, `
server:
  command: ": > served; `+quickServer+`"
client:
  command: |
    echo x >> served
    slowdown=$(( $(wc -l < served) > 2 ? 2 : 1 ))
    ./result ${{ out }}/r.json ${{ concurrency }} $(( (16 + 2 * ${{ concurrency }}) * slowdown ))
load:
  concurrency: {search: [2, 32], step: 2}
slo: [tpot.mean <= 50ms]
`)
	var r struct {
		Searches []struct{ Explanation string }
	}
	u.JSON(&r, "rank", "r", "--json")
	contains(t, r.Searches[0].Explanation, "the server got slower as it served", "On a fresh start, concurrency 16 met the limits")
}
