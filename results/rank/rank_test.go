package rank

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mathext"
	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/results/stats/statstest"
)

// configWithValues(name, metric, values...) makes a config with a trial for each value.
// Each expected row reads "name verdict flags". The verdict "single" means that one trial is too few to compare it with the best.
func TestVerdicts(t *testing.T) {
	r := ranked(t, Options{By: e2e},
		configWithValues("far", e2e, 120, 121, 122), configWithValues("noisy", e2e, 95, 105, 115), configWithValues("once", e2e, 130),
		configWithValues("near", e2e, 100.1, 100.2, 100.3), configWithValues("top", e2e, 99.9, 100, 100.1))
	wantRows(t, r, "top best", "near close", "noisy unsure", "far behind", "once single")
	for i, want := range []string{"0.2% over near is within the noise", "within the 5% margin", "More trials", "Behind top by 12% to 27%", "30% worse"} {
		wantText(t, r.Groups[0].Rows[i].Sentence(), want)
	}
	var names []string
	for _, c := range r.Unsure() {
		names = append(names, c.Name)
	}
	if !slices.Equal(names, []string{"top", "noisy", "once"}) {
		t.Errorf("more trials go to %v", names)
	}
}

// A figure is assumed to vary by 1% between server starts, until restarts show how much it does.
func TestIdenticalTrialsStillAllowForNoiseBetweenServerStarts(t *testing.T) {
	m := model.OutputTPS
	r := ranked(t, Options{By: m}, configWithValues("a", m, 90, 90), configWithValues("b", m, 95, 95),
		configWithValues("c", m, 99.5, 99.5), configWithValues("d", m, 100, 100))
	wantRows(t, r, "d best", "c close", "b unsure", "a behind")
}

// A shortfall is the interval of how much worse one config is than another.
func TestShortfallIsWelchsInterval(t *testing.T) {
	moments := func(values []float64) (n, mean, varianceOfMean float64) {
		n = float64(len(values))
		for _, v := range values {
			mean += v / n
		}
		for _, v := range values {
			varianceOfMean += (v - mean) * (v - mean) / (n - 1) / n
		}
		return n, mean, varianceOfMean
	}
	rapid.Check(t, func(rt *rapid.T) {
		values := rapid.SliceOfNDistinct(rapid.Map(rapid.IntRange(1, 1000), func(n int) float64 { return float64(n) }), 2, 30, rapid.ID)
		xs, ys := values.Draw(rt, "xs"), values.Draw(rt, "ys")
		x, y := configWithValues("x", e2e, xs...), configWithValues("y", e2e, ys...)
		got := stats.TrialSpreadOf(&x, e2e).Shortfall(stats.TrialSpreadOf(&y, e2e), e2e)
		n, meanX, a := moments(xs)
		m, meanY, b := moments(ys)
		freedom := (a + b) * (a + b) / (a*a/(n-1) + b*b/(m-1))
		edge := (got.High - got.Low) / 2 / math.Sqrt(a+b) // the t at which the interval ends
		outside := mathext.RegIncBeta(freedom/2, 0.5, freedom/(freedom+edge*edge))
		if math.Abs((got.Low+got.High)/2-(meanX-meanY)) > 1e-9 || !statstest.Near(outside, 0.05, 1e-4) {
			rt.Fatalf("%+v leaves out %v of the distribution", got, outside)
		}
	})
}

func TestLikeIsRankedWithLike(t *testing.T) {
	at := func(name, workload string, concurrency int, v float64) model.Config {
		return with(configOf(name, statstest.Trial(statstest.Figures{tpot: v, model.OutputTPS: v})), func(c *model.Config) {
			c.Workload = workload
			c.Concurrency = concurrency
			c.LoadGroup = fmt.Sprint(concurrency)
		})
	}
	configs := []model.Config{at("heavy", "chat", 64, 30), at("code", "code", 1, 5), at("light", "chat", 1, 10)}
	wantRows(t, ranked(t, Options{By: tpot}, configs...), "light best", "heavy best", "code best")
	wantRows(t, ranked(t, Options{By: model.UserTPS}, configs...), "light best", "heavy best", "code best")
	wantRows(t, ranked(t, Options{By: model.OutputTPS}, configs...), "heavy best", "light single", "code best")
}

func TestPerGPUFiguresNeedADeclaredCount(t *testing.T) {
	split := with(configWithValues("split", model.OutputTPS, 2400), func(c *model.Config) { c.Pooled.Derive(8 + 16) }) // prefill and decode GPUs
	r := ranked(t, Options{By: model.OutputTPSPerGPU}, configWithValues("undeclared", model.OutputTPS, 9000), split)
	wantRows(t, r, "split best", "undeclared excluded missing")
	if rows := r.Groups[0].Rows; rows[0].Value.Value != 100 || rows[1].Value.Known {
		t.Errorf("per GPU: %v and %v", rows[0].Value, rows[1].Value)
	}
}

func TestAFigureThatIsMissingNeverWinsOrPasses(t *testing.T) {
	for _, v := range []float64{math.NaN(), math.Inf(1), 0} {
		configs := []model.Config{configWithValues("blank", tpot, v), configWithValues("real", tpot, 40)}
		wantRows(t, ranked(t, Options{By: tpot, All: true}, configs...), "real best", "blank excluded missing")
		wantRows(t, ranked(t, Options{By: tpot, SLO: limits(t, "tpot.mean <= 50")}, configs...), "real best", "blank excluded slo missing")
	}
}

func TestLimitsAreJudgedOnPooledTrials(t *testing.T) {
	c := with(configWithValues("edge", tpot, 53, 52, 50.9), func(c *model.Config) { c.SLO = limits(t, "tpot.mean <= 51ms") })
	r := ranked(t, Options{By: tpot}, c)
	wantRows(t, r, "edge excluded slo")
	// The headroom is the distance from the limit, as a share of it. The trials' mean is 155.9/3.
	if h := r.Groups[0].Rows[0].Limits[0]; !r.MissedSLO() || !statstest.Near(h.Share.Value, 1-155.9/3/51, 1e-9) {
		t.Errorf("missed %v, headroom %+v", r.MissedSLO(), h)
	}
	// A tolerance of 2% lets that mean pass.
	if r := ranked(t, Options{By: tpot, SLO: limits(t, "tpot.mean <= 51ms ~2%")}, c); r.MissedSLO() {
		t.Error("limits given for one ranking must replace the config's own")
	}
}

func TestOneWorkloadWithoutAPassMissesTheSLO(t *testing.T) {
	other := with(configWithValues("slow", tpot, 90), func(c *model.Config) { c.Workload = "long" })
	r := ranked(t, Options{By: tpot, SLO: limits(t, "tpot.mean < 50")}, configWithValues("fine", tpot, 10), configWithValues("poor", tpot, 60), other)
	if !slices.Equal(r.Unmet(), []string{"long"}) {
		t.Errorf("unmet: %q", r.Unmet())
	}
}

func TestPrefillOnlySkipsLimitsOnTPOT(t *testing.T) {
	c := with(configWithValues("prefill", ttft, 80), func(c *model.Config) { c.PrefillOnly = true })
	wantRows(t, ranked(t, Options{By: ttft, SLO: limits(t, "tpot.mean <= 5", "ttft.mean <= 100")}, c), "prefill best")
}

func TestGoodputReadsSamplesOnlyWhenAsked(t *testing.T) {
	// Requests come ten a second, so the trials last 1 s and 3 s. Request takes a TTFT and a TPOT: 4 of the first trial's requests
	// meet both limits, and 20 of the second's.
	c := configWithSamples("c", statstest.Recording(10, func(i int) model.Sample { return statstest.Request(float64(100*i+100), 10) }),
		statstest.Recording(30, func(i int) model.Sample { return statstest.Request(100, float64(i+1)) }))
	c.SLO = limits(t, "ttft.p50 <= 400", "tpot.p50 <= 20", "output_tps >= 1")
	if row := ranked(t, Options{By: model.Goodput}, c).Groups[0].Best(); row.Value.Value != (4+20)/4. || row.Spread.N != 2 {
		t.Errorf("goodput %v over %d trials", row.Value, row.Spread.N)
	}
	statstest.WantFigures(t, c.Trials[0].Metrics, statstest.Figures{model.Goodput: statstest.Missing})

	reads := 0
	c.Trials[0].Recording = func() (model.Recording, error) {
		reads++
		return model.Recording{}, errors.New("gone")
	}
	ranked(t, Options{By: e2e}, c)
	if reads > 0 {
		t.Error("an ordinary ranking read samples")
	}
	wantRows(t, ranked(t, Options{By: model.Goodput}, c), "c excluded missing")
}

func TestWhere(t *testing.T) {
	set := func(name, params string, v float64) model.Config {
		return with(configWithValues(name, model.TTFT.At(model.P90), v), func(c *model.Config) { c.Params = model.Value(params).Fields() })
	}
	results := &model.Results{Configs: []model.Config{
		set("a", `{"tp":1,"max-num-seqs":8,"duration":5,"quant":null}`, 100), set("b", `{"tp":4,"hw":"h200","shape":{"ep":2},"quant":"fp8"}`, 300),
	}}
	// Each filter maps to the names of the configs that it matches or, if longer than two letters, to a part of its error.
	for text, want := range map[string]string{
		"tp == 4": "b", "tp in [1, 4]": "ab", "ttft.p90 < 200": "a", `hw != "b200"`: "b", "max_num_seqs >= 8": "a", "shape.ep == 2": "b",
		`name startsWith "a"`: "a", "duration > 1": "a", "quant == nil": "a", `quant contains "8"`: "b", "e2e.mean > 0": "", " ": "ab",
		"tpp == 4": `did you mean "tp"`, "ttft.p91 < 1": `unknown name "ttft.p91"`, "ttft < 1": `unknown name "ttft"`, "tp = 4": "column 4",
		"ttft.p90 < 2s": "in ms", "tp": "not true or false", `tp > "x"`: "invalid operation",
	} {
		r, err := Rank(results, Options{By: e2e, Where: text})
		if err != nil && len(want) > 2 {
			wantText(t, err.Error(), want)
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		got := ""
		for row := range r.Rows() {
			got += row.Config.Name
		}
		if got != want {
			t.Errorf("%s matches %q, want %q", text, got, want)
		}
	}
}

// randomResults makes n configs of ten trials: jobs of five loads each, with a limit that about half miss.
func randomResults(t testing.TB, n int) *model.Results {
	random := rand.New(rand.NewPCG(1, 2))
	slo := limits(t, "tpot.mean <= 30ms")
	results := &model.Results{}
	for i := range n {
		trials := make([]model.Trial, 10)
		trueTPOT := 10 + 40*random.Float64()
		for j := range trials {
			v := trueTPOT * (1 + 0.02*random.NormFloat64())
			trials[j] = statstest.Trial(statstest.Figures{tpot: v, ttft: 50 + 5000*random.Float64(), e2e: 5000, model.OutputTPS: 1e4 * random.Float64()})
		}
		results.Configs = append(results.Configs, with(configOf(fmt.Sprint("c", i), trials...), func(c *model.Config) {
			c.Job = fmt.Sprint(i / 5)
			c.Concurrency = 1 + i%5
			c.LoadGroup = fmt.Sprint(i % 5)
			c.SLO = slo
			c.Params = c.Params.With("n", model.ValueOf(i))
		}))
	}
	return results
}

// withPairing gives the trials a server start, a time and a hash of their requests, as in a real run, so that ranking pairs them.
func withPairing(results *model.Results) *model.Results {
	for i := range results.Configs {
		c := &results.Configs[i]
		for j := range c.Trials {
			c.Trials[j].ServerStart = "1.1" // any label, if it is the same for all trials
			c.Trials[j].Ended = time.Unix(int64(10*i+j), 0)
			c.Trials[j].RequestsHash = fmt.Sprintf("%032d%032d", j, c.Concurrency) // equal for the same trial number and load
		}
	}
	return results
}

func BenchmarkRankPaired(b *testing.B) {
	results := withPairing(randomResults(b, 25_000))
	for b.Loop() {
		ranked(b, Options{By: e2e}, results.Configs...)
	}
}

func TestAnyRankingIsOrderedAndLeavesTheResultsAlone(t *testing.T) {
	results := randomResults(t, 40)
	rapid.Check(t, func(rt *rapid.T) {
		o := Options{By: rapid.SampledFrom(model.AllMetrics).Draw(rt, "by"), All: rapid.Bool().Draw(rt, "all"), Goodput: rapid.Bool().Draw(rt, "goodput")}
		reasons := map[string]string{}
		for row := range ranked(t, o, rapid.Permutation(results.Configs).Draw(rt, "order")...).Rows() {
			reasons[row.Config.Name] = fmt.Sprint(row.FlagNames())
		}
		o.Where = fmt.Sprint("n >= ", rapid.IntRange(0, 40).Draw(rt, "least"))
		for _, g := range ranked(t, o, results.Configs...).Groups {
			for i, row := range g.Rows {
				if row.Rank != 0 && (row.Rank != i+1 || i > 0 && stats.WorseBy(o.By, row.Value.Value, g.Rows[i-1].Value.Value) < 0) {
					rt.Fatalf("%s is out of order", row.Config.Name)
				}
				if fmt.Sprint(row.FlagNames()) != reasons[row.Config.Name] || row.Sentence() == "" {
					rt.Fatalf("the filter or the order changed the flags of %s", row.Config.Name)
				}
			}
		}
	})
	if !reflect.DeepEqual(results, randomResults(t, 40)) {
		t.Error("ranking changed the results")
	}
}

func BenchmarkRank(b *testing.B) {
	for _, n := range []int{2500, 25_000} {
		results := randomResults(b, n)
		for _, where := range []string{"", "n % 2 == 0"} {
			b.Run(fmt.Sprint(n, " ", where), func(b *testing.B) {
				for b.Loop() {
					ranked(b, Options{By: e2e, Where: where}, results.Configs...)
				}
			})
		}
	}
}
