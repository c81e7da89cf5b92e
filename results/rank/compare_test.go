package rank

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"sweeptui/model"
	"sweeptui/results/stats/statstest"
)

// The "gate" in these tests is the regression check, Comparison.Regression.

// compared compares two runs that have these configs.
func compared(t *testing.T, o Options, before, after []model.Config) *Comparison {
	t.Helper()
	c, err := Compare(&model.Results{Configs: before}, &model.Results{Configs: after}, o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOutcomes(t *testing.T) {
	// withE2E makes a config with a trial for each value.
	withE2E := func(values ...float64) model.Config { return configWithValues("c", e2e, values...) }
	dead := configOf("c", model.Trial{Invalid: "no output tokens"})
	// returning makes a config whose server returned n of the 100 tokens asked for.
	returning := func(n int) model.Config {
		return with(withE2E(100), func(c *model.Config) {
			c.Trials[0].OutputTokens = n
			c.Trials[0].AskedTokens = 100
		})
	}
	// ofOSL128 makes a config whose reply length of 128 is known only from its osl param, as when that is read from a file's name.
	ofOSL128 := func(perReply int) model.Config {
		return with(withE2E(100), func(c *model.Config) {
			c.Params = c.Params.With("osl", "128")
			c.Trials[0].OutputTokens = perReply * c.Trials[0].Completed.Value
		})
	}
	for _, c := range []struct {
		before, after model.Config
		want          Outcome
		says          string
	}{
		// Even equal trials give an interval, since the two runs had different server starts.
		{withE2E(100, 100), withE2E(112, 112), Regressed, "+12% (+5.4% to +17%)"},
		{withE2E(100, 100), withE2E(107, 107), Inconclusive, "cannot tell"}, // the interval spans the margin
		{withE2E(100, 100), withE2E(100.5, 100.5), Unchanged, "not worse"},
		{withE2E(100, 100), withE2E(80, 80), Improved, "-20%"},
		{withE2E(100), withE2E(130, 130), SingleTrial, "single trials cannot decide"},
		{withE2E(100), withE2E(200), Regressed, "+100%: worse"},
		{withE2E(1000), withE2E(3000), Regressed, "+200%"},
		{withE2E(100), withE2E(50), Improved, "-50%"},
		{withE2E(100, 101), withE2E(200, 400), Regressed, "worse"},
		{withE2E(100, 101, 99), withE2E(200, 400, 300), Regressed, "worse"},
		{withE2E(100), dead, Broken, "no output tokens"},
		{withE2E(100), configOf("c"), Broken, "no trial"},
		{returning(100), returning(50), Broken, "50% of the tokens"},
		{ofOSL128(128), ofOSL128(64), Broken, "50% of the tokens"},
		{ofOSL128(100), ofOSL128(90), SingleTrial, "single trials"},
		// An open loop counts as overloaded if its TTFT is many times the lowest seen at that rate.
		{offered(5, configOf("c", statstest.Trial(statstest.Figures{e2e: 9, ttft: 1}))),
			offered(5, configOf("c", statstest.Trial(statstest.Figures{e2e: 9, ttft: 11}))), Broken, "overloaded"},
		{dead, withE2E(100), Fixed, "ranks now"},
		{dead, dead, Unmeasured, "no e2e.mean"},
	} {
		got := compared(t, Options{By: e2e}, []model.Config{c.before}, []model.Config{c.after})
		if change := got.Changes[0]; change.Outcome != c.want || got.Regression() != (c.want == Regressed || c.want == Broken) || got.Compared() != (c.want != Unmeasured) {
			t.Errorf("%s, want %s: %s", change.Outcome, c.want, change.Sentence())
		}
		wantText(t, got.Changes[0].Sentence(), c.says)
	}
}

func TestLessThroughputIsARegression(t *testing.T) {
	m := model.OutputTPS
	before := []model.Config{configWithValues("c", m, 100, 100)}
	after := []model.Config{configWithValues("c", m, 80, 80)}
	c := compared(t, Options{By: m, Where: "output_tps > 90"}, before, after)
	if !c.Regression() {
		t.Fatal(c.Sentence())
	}
	wantText(t, c.Changes[0].Sentence(), "-20% (-23% to -15%)")
}

func TestConfigsMatchByParamsAndWorkload(t *testing.T) {
	config := func(name, workload, params string) model.Config {
		return with(configWithValues(name, e2e, 1), func(c *model.Config) {
			c.Workload = workload
			c.Params = model.Value(params).Fields()
		})
	}
	c := compared(t, Options{By: e2e},
		[]model.Config{config("old", "w", `{"tp":1,"mns":8}`), config("gone", "w", `{"tp":2}`), config("x", "w", `{}`), config("y", "w", `{}`)},
		[]model.Config{config("new", "w", `{"mns":"8","tp":1,"ep":null}`), config("longer", "v", `{"tp":2}`), config("y", "w", `{}`)})
	if len(c.Changes) != 2 || c.Changes[0].New.Config.Name != "new" || c.Changes[1].Old.Config.Name != "y" {
		t.Errorf("%+v", c.Changes)
	}
	wantText(t, c.Sentence(), "2 only in the old, 1 only in the new")
}

func TestMeasuredWorkloadsMatchOnlyOneToOne(t *testing.T) {
	run := func(promptLengths ...float64) (configs []model.Config) {
		for _, tokens := range promptLengths {
			c := configWithValues("a", e2e, tokens)
			c.WorkloadSpec.Measured = model.MeasuredLengths{
				Input:  model.MeanLength{Tokens: tokens, Varies: true},
				Output: model.MeanLength{Tokens: 100},
			}
			c.Workload = c.WorkloadSpec.String()
			configs = append(configs, c)
		}
		return configs
	}
	for _, test := range []struct {
		before, after []float64
		matches       int
	}{
		{before: []float64{1000}, after: []float64{1100}, matches: 1},
		{before: []float64{1000}, after: []float64{1100, 2000}, matches: 1},
		{before: []float64{1000}, after: []float64{1000, 1100}, matches: 1},
		{before: []float64{1000}, after: []float64{2000}, matches: 0},
		{before: []float64{1000}, after: []float64{880, 1100}, matches: 0},
		{before: []float64{880, 1100}, after: []float64{1000}, matches: 0},
		{before: []float64{1000, 1200}, after: []float64{880, 1100}, matches: 0},
	} {
		c := compared(t, Options{By: e2e}, run(test.before...), run(test.after...))
		if len(c.Changes) != test.matches || len(c.OnlyNew) != len(test.after)-test.matches {
			t.Errorf("%+v: %s", test, c.Sentence())
		}
	}
}

// probes makes the configs c4, c8, ... that a search measured at the given concurrencies. Their TPOT is five times the
// concurrency, so the answer is c8 under a limit of 50, c12 under 70, and none under 5.
func TestSearchesAreComparedByTheirAnswers(t *testing.T) {
	before := probes(t, "tpot.mean <= 50", 4, 8, 12)
	c := compared(t, Options{By: model.OutputTPS}, before, probes(t, "tpot.mean <= 70", 12, 16))
	if len(c.Changes) != 1 || c.Changes[0].Old.Config.Name != "c8" || c.Changes[0].New.Config.Name != "c12" {
		t.Errorf("%+v", c.Changes)
	}
	if !compared(t, Options{By: model.OutputTPS}, before, probes(t, "tpot.mean <= 5", 4)).Regression() {
		t.Error("a search that has lost its answer must fail the gate")
	}
	unprobed := before[0]
	unprobed.Trials = nil
	if !compared(t, Options{By: model.OutputTPS}, before, []model.Config{unprobed}).Regression() {
		t.Error("a search that crashed before its first probe must fail the gate")
	}
}

func TestLosingAllGoodputOrHalfTheThroughputFailsTheGate(t *testing.T) {
	for m, after := range map[model.Metric]float64{model.Goodput: 0, model.OutputTPS: 50} {
		c := compared(t, Options{By: m}, []model.Config{configWithValues("c", m, 100)}, []model.Config{configWithValues("c", m, after)})
		if !c.Regression() {
			t.Errorf("%s: %s", m, c.Sentence())
		}
	}
}

func TestSimulatedGateCatchesASlowConfigAndRarelyRaisesAFalseAlarm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pairs := 500
	if *long {
		pairs = 10_000
	}
	// fails is the share of pairs of 12-config runs that fail the gate, when one config is slower in the second run.
	// startSD is the standard deviation between server starts, and trialSD that between trials.
	fails := func(trials int, startSD, trialSD, slowdown float64) (share float64) {
		run := func(slowdown float64) (configs []model.Config) {
			for i := range 12 {
				level := float64(3000+50*i) * math.Exp(startSD*random.NormFloat64())
				if i == 0 {
					level *= slowdown
				}
				values := make([]float64, trials)
				for j := range values {
					values[j] = level * math.Exp(trialSD*random.NormFloat64())
				}
				configs = append(configs, configWithValues(fmt.Sprint(i), e2e, values...))
			}
			return configs
		}
		for range pairs {
			if compared(t, Options{By: e2e}, run(1), run(slowdown)).Regression() {
				share += 1 / float64(pairs)
			}
		}
		t.Logf("%d trials, shift %v, noise %v, one config at %v times: fails in %.2f%%", trials, startSD, trialSD, slowdown, 100*share)
		return share
	}
	for _, c := range []struct {
		trials                     int
		startSD, trialSD, slowdown float64
		least, most                float64 // bounds on the share that fails
	}{
		{3, 0, 0.02, 1.2, 0.95, 1},
		{3, 0, 0.02, 1, 0, 0.02},
		{3, 0.02, 0.01, 1, 0, 0.02},
		{3, 0.02, 0.01, 1.2, 0.90, 1},
		{1, 0.02, 0.02, 1, 0, 0.02},
		{1, 0.02, 0.02, 2, 0.999, 1},
	} {
		if share := fails(c.trials, c.startSD, c.trialSD, c.slowdown); share < c.least || share > c.most+1e-9 {
			t.Errorf("%+v: fails in %v", c, share)
		}
	}
}
