package tui

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/tui/source"
)

// In these tests, digits choose tabs (1 Jobs, 2 Ranking, 3 Surface, 4 Frontier, 5 Summary), m picks the metric, s sets limits,
// and x exports. A driver runs the app without a terminal, and a fixture writes a fake run directory.

// fixedSource is a Source that returns the same in-memory results on every read.
type fixedSource struct {
	source.Source
	results *model.Results
}

func (s fixedSource) Name() string { return s.results.Name }

func (s fixedSource) Progress() (done, total int) { return 0, 0 }

func (s fixedSource) Read(context.Context) (source.Contents, error) {
	return source.Contents{Name: s.results.Name, Results: s.results}, nil
}

// openConfigs opens the app on results that hold the configs, ranked by e2e.mean.
func openConfigs(t *testing.T, width, height int, configs ...model.Config) *driver {
	results := &model.Results{Name: "saved", Configs: configs, Rank: model.E2E.At(model.Mean), Margin: model.DefaultMargin}
	return openScreen(t, width, height, newSourceScreen(t.Context(), fixedSource{results: results}))
}

// summaryConfig returns a config with a mean end-to-end latency of e2e ms, and two equal trials that have figures but no samples.
// The settings alternate names and values.
func summaryConfig(e2e float64, settings ...string) model.Config {
	c := model.Config{Workload: "64 in, 8 out", Concurrency: 4, Approximate: true}
	for i := 0; i < len(settings); i += 2 {
		c.Params = append(c.Params, model.Param{Name: settings[i], Value: model.ValueOf(settings[i+1])})
	}
	c.Name = strings.Join(settings, "_")
	c.Job = c.Name
	c.Pooled.Set(model.E2E.At(model.Mean), e2e)
	c.Pooled.Set(model.TTFT.At(model.P99), e2e/2)
	c.Pooled.Set(model.UserTPS, 1e5/e2e)
	c.Pooled.Set(model.OutputTPS, e2e)
	for number := 1; number <= 2; number++ {
		c.Trials = append(c.Trials, model.Trial{Number: number, Metrics: c.Pooled})
	}
	return c
}

func TestTheHeatMapShowsNoiseAsFlatAndARealGapAsAGap(t *testing.T) {
	grid := func(worst float64) string {
		d := openConfigs(t, 80, 24, summaryConfig(1000, "tp", "a"), summaryConfig(1000.1, "tp", "b"), summaryConfig(worst, "tp", "c"))
		cells, _, _ := strings.Cut(d.pressKeys("3").text(), "│ worse") // cut off the legend, which shows every shade
		return cells
	}
	if flat := grid(1000.3); !strings.Contains(flat, "█") || strings.ContainsAny(flat, "░▒▓") {
		t.Errorf("0.03%% has several shades:\n%s", flat)
	}
	if steep := grid(1300); !strings.Contains(steep, "█") || !strings.Contains(steep, "░") {
		t.Errorf("30%% does not span the shades:\n%s", steep)
	}
}

func TestAnAveragedPercentileIsMarkedAndAMeanIsNot(t *testing.T) {
	d := openConfigs(t, 160, 48, summaryConfig(1000, "tp", "a"), summaryConfig(1400, "tp", "b"))
	d.assertShows("1 tp_a 1000 ms")
	d.pressKeys("m ttft.p99 enter").assertShows("1 tp_a ≈500 ms", "2 tp_b ≈700 ms", "≈ marks a percentile")
	d.pressKeys("3").assertShows("≈700 ms")
}

func TestColumnsOfSettingsReplaceLongNamesAndALimitAddsAColumn(t *testing.T) {
	var configs []model.Config
	for i, cache := range []string{"on", "off"} {
		for j, quant := range []string{"fp8", "awq"} {
			configs = append(configs, summaryConfig(float64(1000+200*i+100*j), "max-num-batched-tokens", "many", "cache", cache, "quant", quant, "speculative-method", "eagle"))
		}
	}
	d := openConfigs(t, 80, 24, configs...)
	d.pressKeys("s ttft.p99<2s enter").assertShows("# cache quant e2e.mean", "ttft.p99", "1 on fp8 1000 ms", "4 off awq 1300 ms", "≈650 ms")
	d.pressKeys("4 G").assertShows("cache quant user_tps", "off awq 76.9") // G goes to the last row; its user_tps is 1e5/1300
}

// The collect step is the command that gathers a run's artifacts after its last job.
func TestAFailedCollectShowsAsFailedWithItsReason(t *testing.T) {
	useTempDirs(t)
	d := openViewer(t, 80, 24, finishedRun(t, "plain", 20, 30).run.Dir) // two jobs, with these TTFTs
	d.assertHides("collect")

	s := parseSweep("collecting", "server: {command: 'serve --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: 4}")
	s.Plan.Collect = model.Template{{Text: "gather"}}
	f := fixtureOf(t, "collecting", s)
	f.measureJob(0, 20)
	f.endJob(0, model.Outcome{State: model.Succeeded})
	f.addEvents(0, &model.Event{Kind: model.RunEnded, Revision: 1, Why: "collect failed: no space left"})
	d = openViewer(t, 80, 24, f.run.Dir)
	for _, screen := range []string{"1", "2", "5"} {
		d.pressKeys(screen).assertShows("collect ✗", "✗ failed", "✗ collect failed: no space left")
	}
}

func TestASearchIsPlottedByTheLimitThatDecidesIt(t *testing.T) {
	useTempDirs(t)
	f := newFixture(t, "search", "server: {command: 'serve --port ${{ port }}'}\n"+
		"load: {isl: 64, osl: 8, concurrency: {search: [4, 8], step: 4}}\nslo: [ttft.mean <= 5s, tpot.mean <= 30ms]")
	f.startJob(0)
	f.addEvents(0, &model.Event{Kind: model.Ready, Fingerprint: &model.Fingerprint{}})
	// These trials have a TPOT of about 6 ms for each stream, so 4 passes and 8 misses. TTFT stays far below its limit.
	for _, load := range []int{4, 8} {
		f.measureAt(0, f.plan.Jobs[0].LoadPoints[0].Key, load, float64(load), 20)
	}
	openViewer(t, 160, 48, f.run.Dir).assertShows("tpot.mean by concurrency", "limit 30.0 ms", "✗ missed")
}

func TestARefusedPromptStaysOpenWithItsText(t *testing.T) {
	d := openConfigs(t, 80, 24, summaryConfig(1000, "tp", "a"))
	d.pressKeys("s ttft.p98<1 enter").assertShows(`unknown metric "ttft.p98"`, "limits: ttft.p98<1")
	d.pressKeys("esc").assertHides("unknown metric")

	path := filepath.Join(t.TempDir(), "out.md")
	d.pressKeys("x markdown enter")
	for range len("saved-ranking.md") {
		d.pressKeys("backspace")
	}
	d.pressKeys("enter").assertShows("name a file")
	d.pressKeys(path + " enter").assertShows("✓ wrote")
	if text := must(os.ReadFile(path)); !strings.Contains(string(text), "1000 ms") {
		t.Errorf("the export is\n%s", text)
	}
}

func TestAPriceGivenToOpenRanksARunByCost(t *testing.T) {
	useTempDirs(t)
	options := Options{Paths: []string{clusterRun(t).run.Dir}}
	options.Adjustments.Price = "1.8432"
	// The price is for one GPU-hour. The job named "done" makes 512 tok/s on two GPUs, which is 1.8432 million tokens an hour.
	// unsupervised keeps the viewer from submitting the fake run's jobs.
	d := openScreen(t, 160, 48, unsupervised(firstScreen(t.Context(), options)))
	d.pressKeys("2 m cost_per_m_output enter").assertShows("1 done_concurrency16 2.00")
}
