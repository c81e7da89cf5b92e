package demo

import (
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// A user's history averages 8,000 tokens, so the cache holds six and not ten. A hit costs tens of milliseconds, and a miss over a second.
func TestASearchFindsTheUsersAtWhichTheCacheThrashes(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	u.Write("sweep.yaml", `
server:
  command: ${{ sweeptui }} simulate --port ${{ port }} --kv-tokens 66000 --load-time 0s --speed 2
load:
  isl: 400
  osl: 2
  turns: 40
  think: 50ms
  concurrency: {search: [2, 10], step: 4}
  requests: ${{ 8 * concurrency }}
  warmup: 1
slo: [later_ttft.mean <= 800ms]
rank: rps
`)
	u.Expect(0, "run", "sweep.yaml", "--dir", "run")
	byUsers := map[float64]testenv.Config{}
	for _, c := range u.Rank("run").Configs {
		byUsers[c.Params["concurrency"].(float64)] = c
	}
	answer, miss := byUsers[6], byUsers[10]
	if answer.Rank != 1 || answer.Metrics["cache_hit_rate"] < answer.Metrics["ideal_hit_rate"]-0.05 || miss.Metrics["cache_hit_rate"] > 0.5 || miss.Metrics["ideal_hit_rate"] < 0.7 {
		t.Errorf("6 users have rank %d and %v;\n10 have %v", answer.Rank, answer.Metrics, miss.Metrics)
	}
}

func TestARouterWithAffinityBeatsOneWithout(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	smaller := strings.NewReplacer("concurrency: 12", "concurrency: 6", "requests: 240", "requests: 60", "trials: 3", "trials: 1\nconfirm: false")
	u.Write("sweep.yaml", smaller.Replace(example(t, "agents")))
	u.Expect(0, "run", "sweep.yaml", "--dir", "run")
	ranking := u.Rank("run", "--by", "cache_hit_rate")
	with, without := ranking.Configs[0], ranking.Configs[1]
	ideal := with.Metrics["ideal_hit_rate"]
	if with.Params["affinity"] != "X-Session-ID" || with.Metrics["cache_hit_rate"] < ideal-0.03 || without.Metrics["cache_hit_rate"] > ideal-0.05 {
		t.Errorf("%s has %v;\n%s has %v", with.Name, with.Metrics, without.Name, without.Metrics)
	}
}

func TestAConfigPassesOnlyIfEveryClassDoes(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	smaller := strings.NewReplacer(
		"[20000, 120000]", "[60000]", "{search: [8, 160], step: 8}", "8", "duration: 10s", "requests: 160", "mean: 1s, sd: 500ms", "mean: 5ms, sd: 5ms",
		"mean: 100, sd: 50", "mean: 4, sd: 2", "osl: 50", "osl: 4", "weight: 9", "weight: 1", "<= 20ms", "<= 1m", "<= 2s", "<= 1ms", "rank: goodput", "trials: 2",
	)
	u.Write("sweep.yaml", smaller.Replace(example(t, "chat")))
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
	if text := u.Expect(0, "rank", "run", "--slo", "summaries: e2e.mean <= 1m", "--where", "first_ttft.mean > 0").Stdout; !strings.Contains(text, "By class") || !strings.Contains(text, "by turn") {
		t.Errorf("under a limit that it meets:\n%s", text)
	}
	for _, format := range []string{"html", "markdown"} {
		if page := u.Expect(0, "export", "run", "--format", format).Stdout; !strings.Contains(page, "By class") {
			t.Errorf("the %s has no classes", format)
		}
	}
}
