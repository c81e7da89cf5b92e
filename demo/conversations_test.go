package demo

import (
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// Concurrency is the number of simulated users here, each in a conversation. A conversation's history averages 1,000 tokens,
// so the prefix cache holds about a dozen: enough for 4 users, but not for the search's next step, 28. The limit is on the hit
// rate, because a busy test machine does not change that.
func TestASearchFindsTheUsersAtWhichTheCacheThrashes(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	u.Write("sweep.yaml", `
server:
  command: ${{ sweeptui }} simulate --port ${{ port }} --kv-tokens 14000 --load-time 0s --speed 50
load:
  isl: 100
  osl: 2
  turns: 20
  think: 10ms
  concurrency: {search: [4, 52], step: 24}
  requests: ${{ 10 * concurrency }}
  warmup: 1
  window: whole
slo: [cache_hit_rate >= 0.65, later_ttft.mean <= 1m]
rank: rps
confirm: false
`)
	u.Expect(0, "run", "sweep.yaml", "--dir", "run")
	byUsers := map[float64]testenv.Config{}
	for _, c := range u.Rank("run").Configs {
		byUsers[c.Params["concurrency"].(float64)] = c
	}
	// ideal_hit_rate is what a cache that never evicts would give. Rank 0 means that a config is excluded from the ranking.
	fits, thrashes := byUsers[4], byUsers[28]
	t.Logf("4 users hit %.2f of an ideal %.2f, and 28 hit %.2f of %.2f",
		fits.Metrics["cache_hit_rate"], fits.Metrics["ideal_hit_rate"], thrashes.Metrics["cache_hit_rate"], thrashes.Metrics["ideal_hit_rate"])
	// 4 users come within 0.05 of the ideal. 28 miss the limit, although their ideal is above it.
	if fits.Rank != 1 || fits.Metrics["cache_hit_rate"] < fits.Metrics["ideal_hit_rate"]-0.05 ||
		thrashes.Rank != 0 || thrashes.Metrics["ideal_hit_rate"] < 0.7 {
		t.Errorf("4 users have rank %d, and 28 have rank %d", fits.Rank, thrashes.Rank)
	}
}

// examples/agents.yaml compares a router that keeps each conversation on one worker (affinity) with one that does not.
func TestARouterWithAffinityBeatsOneWithout(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	scaleDown := strings.NewReplacer(
		"concurrency: 12", "concurrency: 4",
		"requests: 240", "requests: 160",
		"--kv-tokens 100000 --speed 4", "--speed 50",
		"mean: 100ms, sd: 100ms", "mean: 2ms, sd: 2ms",
		"mean: 30, sd: 20", "mean: 4, sd: 2",
		"trials: 3", "trials: 1\nconfirm: false",
	)
	u.Write("sweep.yaml", scaleDown.Replace(readExample(t, "agents")))
	u.Expect(0, "run", "sweep.yaml", "--dir", "run")
	ranking := u.Rank("run", "--by", "cache_hit_rate")
	with, without := ranking.Configs[0], ranking.Configs[1]
	ideal := with.Metrics["ideal_hit_rate"]
	t.Logf("hit rates: %.3f with affinity, %.3f without, and %.3f at best", with.Metrics["cache_hit_rate"], without.Metrics["cache_hit_rate"], ideal)
	// Affinity, by the header X-Session-ID, comes within 0.03 of a cache that never evicts. Without it, at least 0.05 is lost.
	if with.Params["affinity"] != "X-Session-ID" || with.Metrics["cache_hit_rate"] < ideal-0.03 || without.Metrics["cache_hit_rate"] > ideal-0.05 {
		t.Errorf("%s has %v;\n%s has %v", with.Name, with.Metrics, without.Name, without.Metrics)
	}
}

// examples/chat.yaml mixes two classes, chat and summaries, each with its own limit. Here chat meets its limit and summaries
// cannot.
func TestAConfigPassesOnlyIfEveryClassDoes(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	scaleDown := strings.NewReplacer(
		"[20000, 120000]", "[60000]",
		"{search: [8, 160], step: 8}", "8",
		"duration: 10s", "requests: 160",
		"mean: 1s, sd: 500ms", "mean: 5ms, sd: 5ms",
		"mean: 100, sd: 50", "mean: 4, sd: 2",
		"osl: 50", "osl: 4",
		"weight: 9", "weight: 1", // as many new summaries as chats
		"<= 20ms", "<= 1m", // chat's limit
		"<= 2s", "<= 1ms", // summaries' limit
		"rank: goodput", "trials: 2",
	)
	u.Write("sweep.yaml", scaleDown.Replace(readExample(t, "chat")))
	u.Expect(3, "run", "sweep.yaml", "--dir", "run") // no config meets the limits
	u.Expect(0, "export", "run", "--format", "csv", "-o", "run.csv")
	u.Expect(0, "export", "run", "--format", "audit", "-o", "run.json")
	for _, source := range []string{"run", "run.csv", "run.json"} {
		var got struct {
			Configs []struct {
				Flags     []string
				Limits    []struct{ Met bool }
				Breakdown struct{ Classes []struct{ Name string } }
			}
		}
		u.JSON(&got, "rank", source, "--json")
		c := got.Configs[0]
		if !slices.Contains(c.Flags, "slo") || len(c.Limits) != 2 || !c.Limits[0].Met || c.Limits[1].Met || len(c.Breakdown.Classes) != 2 {
			t.Errorf("%s: got %+v", source, c)
		}
	}
	text := u.Expect(0, "rank", "run", "--slo", "summaries: e2e.mean <= 1m", "--where", "first_ttft.mean > 0").Stdout
	if !strings.Contains(text, "By class") || !strings.Contains(text, "by turn") {
		t.Errorf("under a limit that it meets:\n%s", text)
	}
	for _, format := range []string{"html", "markdown"} {
		page := u.Expect(0, "export", "run", "--format", format).Stdout
		if !strings.Contains(page, "By class") {
			t.Errorf("the %s has no classes", format)
		}
	}
}
