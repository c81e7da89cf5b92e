package e2e

import (
	"testing"

	"sweeptui/runner/testenv"
)

// stated is a sweep whose client writes down the latency that its row states, so that no verdict hangs on timing.
// After the trials of its first start, it runs $AGAIN.
const stated = `
matrix: {ms: [100, 110, 200]}
trials: 2
server: {command: "` + simulate + `"}
load: {concurrency: 2}
client:
  command: |
    echo x >> trials-${{ ms }}
    if [ $(wc -l < trials-${{ ms }}) -gt 2 ]; then eval "${AGAIN:-}"; fi
    echo '{"backend": "vllm", "date": "'$RANDOM'", "duration": 1.'$RANDOM', "completed": 10, "max_concurrency": 2, "total_input_tokens": 100, "total_output_tokens": 100,
      "output_throughput": 100, "mean_ttft_ms": 10, "mean_e2el_ms": ${{ ms }}}' > ${{ out }}/result.json
# confirm is left at its default
`

type confirmed struct {
	Configs []struct {
		Name, Explanation string
		Starts            int
		LeadIsReal        *bool `json:"lead_is_real"`
	}
}

func rankConfirmed(u *testenv.User) (r confirmed) {
	u.JSON(&r, "rank", "r", "--json")
	return r
}

func TestANarrowLeadIsConfirmedOnFreshStarts(t *testing.T) {
	u := newUser(t)
	u.Write("r.yaml", stated)
	contains(t, u.Expect(0, "plan", "r.yaml").Stdout, "Up to 2 more server starts")
	finish(u, 0, stated)
	configs := rankConfirmed(u).Configs
	for i, starts := range []int{2, 2, 1} {
		equal(t, "starts of "+configs[i].Name, configs[i].Starts, starts)
		equal(t, "lead_is_real is stated for "+configs[i].Name, configs[i].LeadIsReal != nil, i == 0)
	}
	equal(t, "lead_is_real", *configs[0].LeadIsReal, true)
	contains(t, configs[0].Explanation, "the lead is real: 10% ahead")

	apply(u, 0, stated+"margin: 3%\n")
	equal(t, "trials of the leader after an edit that adds no work", lineCount(u, "trials-100"), 4)
}

func TestAConfirmingStartThatFailsFailsNothingAndCanBeAskedForAgain(t *testing.T) {
	u := newUser(t)
	u.Setenv("AGAIN", "exit 1")
	finish(u, 0, stated)
	equal(t, "jobs that succeeded", u.Status("r").Count("succeeded"), 3)
	best := rankConfirmed(u).Configs[0]
	equal(t, "starts", best.Starts, 1)
	equal(t, "lead_is_real", *best.LeadIsReal, false)

	u.Unsetenv("AGAIN")
	u.Expect(0, "retry", "r", "--unsure")
	u.Expect(0, "wait", "r")
	best = rankConfirmed(u).Configs[0]
	equal(t, "starts after retry --unsure", best.Starts, 2)
	equal(t, "lead_is_real after it", *best.LeadIsReal, true)
	equal(t, "trials of the clear loser", lineCount(u, "trials-200"), 2)
}

func TestCancellingAConfirmingStartCancelsNothingElse(t *testing.T) {
	u := newUser(t)
	u.Setenv("AGAIN", "echo x > confirming; sleep 600")
	start(u, stated)
	awaitFile(t, u, "confirming")
	u.Expect(0, "cancel", "r")
	u.Expect(0, "wait", "r")
	equal(t, "jobs that succeeded", u.Status("r").Count("succeeded"), 3)
	equal(t, "lead_is_real", *rankConfirmed(u).Configs[0].LeadIsReal, false)
}

func TestAFreshStartIsSentTheRequestsOfTheFirst(t *testing.T) {
	u := newUser(t)
	finish(u, 0, "matrix: {seed: [1, 2]}\ntrials: 1\nserver: {command: \""+simulate+" --seed ${{ seed }}\"}\n"+light)
	u.Expect(0, "retry", "r", "--unsure")
	u.Expect(0, "wait", "r")
	var r struct {
		Configs []struct{ Trials []struct{ Manifest string } }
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
	u.Write("result", result)
	// The server is twice as slow from its third trial on, until it is started again.
	finish(u, 0, `
server:
  command: ": > served; `+simulate+`"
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
