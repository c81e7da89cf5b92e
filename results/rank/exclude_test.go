package rank

import (
	"fmt"
	"testing"

	"sweeptui/model"
	"sweeptui/results/stats/statstest"
)

// In these tests, each expected row reads "name verdict flags". The verdict "single" means that one trial is too few to compare
// it with the best.

// offered makes c an open loop at this rate, in requests/s.
func offered(rate float64, c model.Config) model.Config {
	c.Rate = rate
	return c
}

// Over 1% of failed requests excludes a config. Options.All ranks it nonetheless.
func TestAServerThatShedsItsSlowestRequestsCannotWin(t *testing.T) {
	server := func(name string, refuses int) model.Config {
		return configWithSamples(name, statstest.Recording(100, func(i int) model.Sample {
			if i >= 100-refuses {
				return model.Sample{Error: "HTTP 503"}
			}
			return statstest.Request(float64(100+i*i), 10)
		}))
	}
	o := Options{By: model.TTFT.At(model.P99)}
	configs := []model.Config{server("honest", 0), server("sheds", 3), server("one", 1)}
	r := ranked(t, o, configs...)
	wantRows(t, r, "one best", "honest single", "sheds excluded errors")
	wantText(t, r.Groups[0].Rows[2].Sentence(), "3 of 100 requests failed, which flatters latency (HTTP 503)")
	o.All = true
	wantRows(t, ranked(t, o, configs...), "sheds best errors", "one single", "honest single")
}

// Replies more than 5% shorter than the 100 tokens asked for get the flag "short". The param arm repeats a config's name.
func TestShortRepliesExcludeOnlyBesideAFullerRival(t *testing.T) {
	server := func(name string, tokens int) model.Config {
		return configWithSamples(name, statstest.Recording(10, func(int) model.Sample {
			return model.Sample{TTFT: 10, E2E: float64(10 * tokens), Output: tokens, Asked: 100}
		}))
	}
	wantRows(t, ranked(t, Options{By: e2e}, server("half", 50), server("most", 96), server("full", 100)), "most best", "full single", "half excluded short")
	wantRows(t, ranked(t, Options{By: e2e}, server("half", 50), server("alike", 51)), "half best short", "alike single short")
	wantRows(t, ranked(t, Options{By: e2e, Where: `arm == "half"`}, server("half", 50), server("full", 100)), "half excluded short")
}

// A config is overloaded if its queue grows in more than half of its trials, unless it replays a trace.
func TestOverloadWithSamplesShowsBothRates(t *testing.T) {
	queue := statstest.Recording(100, func(i int) model.Sample { return statstest.Request(float64(100+400*i), 4) })
	queue.Seconds = 50 // so 2 requests are served a second
	calm := statstest.Recording(100, func(int) model.Sample { return statstest.Request(100, 10) })
	r := ranked(t, Options{By: tpot}, offered(10, configWithSamples("most", queue, queue, calm)), offered(10, configWithSamples("half", queue, calm)),
		offered(10, configWithSamples("all", queue)), with(offered(10, configWithSamples("trace", queue)), func(c *model.Config) { c.Trace = true }))
	wantRows(t, r, "trace best", "half single", "all excluded overloaded", "most excluded overloaded")
	row := r.Groups[0].Rows[2]
	wantText(t, row.Sentence(), "10.0 req/s offered, 2.00 served")
	if row.Offered.Value != 10 || row.Served.Value != 2 {
		t.Errorf("offered %v, served %v", row.Offered, row.Served)
	}
}

// Without samples, a config is overloaded if its TTFT is over ten times the lowest at its rate ("past"), or if it serves under
// two thirds of its rate with a TTFT over a tenth of its 100 s trial ("starved"; "drains" has a shorter TTFT).
func TestOverloadFromSummaries(t *testing.T) {
	at := func(name string, rate float64, f statstest.Figures) model.Config {
		return offered(rate, configOf(name, statstest.Trial(f)))
	}
	configs := []model.Config{
		at("quick", 5, statstest.Figures{tpot: 1, ttft: 100}),
		at("tenfold", 5, statstest.Figures{tpot: 2, ttft: 1000}),
		at("past", 5, statstest.Figures{tpot: 3, ttft: 1001}),
		at("heavier", 6, statstest.Figures{tpot: 4, ttft: 5000}),
		at("drains", 9, statstest.Figures{tpot: 5, ttft: 9000, model.RPS: 3}),
		at("starved", 30, statstest.Figures{tpot: 6, model.TTFT.At(model.P50): 11_000, model.RPS: 19}),
	}
	wantRows(t, ranked(t, Options{By: tpot}, configs...),
		"quick best", "tenfold single", "heavier single", "drains single", "past excluded overloaded", "starved excluded overloaded")
	wantRows(t, ranked(t, Options{By: tpot, Where: `name == "past"`}, configs...), "past excluded overloaded")
}

// closedLoop makes a config that is named after its job and concurrency, such as "flat8". Its replies have 101 tokens,
// so they take one second after the first token.
func closedLoop(job string, concurrency int, ttftMs, throughput float64) model.Config {
	trial := statstest.Trial(statstest.Figures{ttft: ttftMs, tpot: 10, model.OutputTPS: throughput, model.RPS: throughput / 101})
	return with(configOf(fmt.Sprint(job, concurrency), trial), func(c *model.Config) {
		c.Job = job
		c.Concurrency = concurrency
	})
}

// A config queues if its requests spend most of their time before the first token, and either a lower concurrency of its job has
// as much throughput (flat32), or its TTFT is over ten times the lowest at its concurrency (scales8).
func TestQueueingCannotWinOnTPOT(t *testing.T) {
	configs := []model.Config{
		closedLoop("flat", 8, 100, 790), closedLoop("flat", 32, 3000, 800),
		closedLoop("scales", 8, 1100, 400), closedLoop("scales", 32, 1200, 900),
	}
	wantRows(t, ranked(t, Options{By: tpot}, configs...), "flat8 best", "scales32 single", "flat32 excluded queueing", "scales8 excluded queueing")
	wantRows(t, ranked(t, Options{By: model.OutputTPS}, configs...), "scales32 best", "flat32 single queueing", "flat8 single", "scales8 single queueing")
}

func TestEvalsReplacementAndWarnings(t *testing.T) {
	score := func(name string, v float64, e model.EvalResult) model.Config {
		e.MinScore = model.Known(0.9)
		return with(configWithValues(name, e2e, v), func(c *model.Config) { c.Eval = &e })
	}
	replaced := with(configWithValues("replaced", e2e, 1), func(c *model.Config) { c.RemovedByEdit = true })
	strained := with(configWithValues("strained", e2e, 6), func(c *model.Config) { c.Trials[0].ClientBound = "late" })
	wantRows(t, ranked(t, Options{By: e2e}, configOf("new"), replaced, strained,
		score("wrong", 2, model.EvalResult{Score: model.Known(0.89)}), score("crashed", 3, model.EvalResult{Failed: true}),
		score("right", 4, model.EvalResult{Score: model.Known(0.9)}), score("waiting", 5, model.EvalResult{})),
		"right best", "waiting single", "strained single client",
		"replaced excluded replaced", "wrong excluded eval", "crashed excluded eval", "new excluded pending")
	wantRows(t, ranked(t, Options{By: e2e, All: true}, replaced), "replaced excluded replaced")
}

func TestRowsSayHowManyServerStartsTheirTrialsSaw(t *testing.T) {
	for _, want := range []struct {
		labels [2]string // the ServerStart of each of two trials
		starts int
		known  bool
	}{{[2]string{}, 1, false}, {[2]string{"1", "1"}, 1, true}, {[2]string{"1", "2"}, 2, true}} {
		c := configWithValues("c", e2e, 1, 2)
		for i, label := range want.labels {
			c.Trials[i].ServerStart = label
		}
		if got := ranked(t, Options{By: e2e}, c).Groups[0].Best(); got.Starts != want.starts || got.StartsAreKnown() != want.known {
			t.Errorf("%q: %d starts, known: %v", want.labels, got.Starts, got.StartsAreKnown())
		}
	}
}

// probes makes the configs that a search from concurrency 4 to 16 measured at these loads. TPOT is five times
// the concurrency, and throughput falls with it. The search's answer is the highest load that meets the limit.
func probes(t *testing.T, limit string, loads ...int) (configs []model.Config) {
	search := &model.Search{Axis: "concurrency", Low: 4, High: 16, Step: 4}
	for _, load := range loads {
		trial := statstest.Trial(statstest.Figures{tpot: float64(5 * load), model.OutputTPS: float64(100 - load)})
		configs = append(configs, with(configOf(fmt.Sprint("c", load), trial, trial, trial), func(c *model.Config) {
			c.Job = "job"
			c.Concurrency = load
			c.Search = search
			c.SLO = limits(t, limit)
		}))
	}
	return configs
}

func TestOnlyTheAnswerOfASearchRanks(t *testing.T) {
	r := ranked(t, Options{By: model.OutputTPS}, probes(t, "tpot.mean <= 50", 4, 8, 12)...)
	wantRows(t, r, "c8 best", "c4 excluded probe", "c12 excluded slo probe")
	wantText(t, r.Searches[0].Sentence(), "The answer is concurrency 8. At 12, 60.0 ms misses tpot.mean <= 50ms.")
	wantText(t, Searches(probes(t, "tpot.mean <= 50", 4, 16), 0)[0].Sentence(), "Not settled: concurrency 4 passes and 16 misses")
	if !ranked(t, Options{By: model.OutputTPS}, probes(t, "tpot.mean <= 5", 4)...).MissedSLO() || r.MissedSLO() {
		t.Error("exactly the search without an answer misses the SLO")
	}
}

func TestAQueueBehindACapOnConcurrencyIsAnOverload(t *testing.T) {
	capped := func(name string, lateness float64) model.Config {
		return offered(50, configWithSamples(name, statstest.Recording(40, func(i int) model.Sample {
			s := statstest.Request(10, 1)
			s.Late = lateness * float64(i) // ms by which the cap delayed its sending
			return s
		})))
	}
	wantRows(t, ranked(t, Options{By: e2e}, capped("slow", 80), capped("keeps up", 0.1)), "keeps up best", "slow excluded overloaded")
}

func TestADeadEngineWithTheBestLatencyIsNeverRanked(t *testing.T) {
	dead := configWithSamples("dead", statstest.Recording(20, func(int) model.Sample { return model.Sample{TTFT: 1, E2E: 1} }))
	live := configWithSamples("live", statstest.Recording(20, func(int) model.Sample { return statstest.Request(100, 10) }))
	for _, all := range []bool{false, true} {
		r := ranked(t, Options{By: e2e, All: all}, dead, live)
		wantRows(t, r, "live best", "dead excluded invalid")
		wantText(t, r.Groups[0].Rows[1].Sentence(), "no output tokens")
	}
}
