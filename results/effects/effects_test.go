package effects_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"sweeptui/model"
	"sweeptui/results/effects"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

var long = flag.Bool("long", false, "run the simulations at the size whose figures are in docs/explain.md")

// A simulation is a made-up sweep over settings named a, b, c and so on, whose values are 0, 1, 2 and so on.
type simulation struct {
	values       []int                  // how many each setting has
	loads        bool                   // the last setting is a load, so configs that differ only in it share a server start
	trials       int                    // of each config; 0 means 1
	trialNoise   float64                // the standard deviation between trials, as a share
	startNoise   float64                // the same, between server starts
	missingShare float64                // of configs, which are left out at random
	truth        func(at []int) float64 // the true figure at these values of the settings; 0 leaves the config out
}

// flat is the truth in which no setting has an effect.
func flat([]int) float64 { return 100 }

func (s simulation) configs(seed uint64) []model.Config {
	random := rand.New(rand.NewPCG(seed, 7))
	startFactors := map[string]float64{}
	var configs []model.Config
	for _, at := range combinations(s.values) {
		if s.truth(at) == 0 || random.Float64() < s.missingShare {
			continue
		}
		c := model.Config{Name: fmt.Sprint(at), Job: fmt.Sprint(at)}
		if s.loads {
			c.Job = fmt.Sprint(at[:len(at)-1])
		}
		if startFactors[c.Job] == 0 {
			startFactors[c.Job] = math.Exp(s.startNoise * random.NormFloat64())
		}
		for i, v := range at {
			c.Params = append(c.Params, model.Param{Name: string(rune('a' + i)), Value: model.ValueOf(v)})
		}
		var figures []float64
		for range max(s.trials, 1) {
			figures = append(figures, s.truth(at)*startFactors[c.Job]*math.Exp(s.trialNoise*random.NormFloat64()))
		}
		configs = append(configs, withTrials(c, figures...))
	}
	return configs
}

func combinations(values []int) [][]int {
	all := [][]int{nil}
	for _, n := range values {
		var longer [][]int
		for _, start := range all {
			for v := range n {
				longer = append(longer, append(slices.Clone(start), v))
			}
		}
		all = longer
	}
	return all
}

// withTrials gives c a trial for each figure, as its output_tps.
func withTrials(c model.Config, figures ...float64) model.Config {
	for _, figure := range figures {
		trial := model.Trial{Completed: model.Known(100), Failed: model.Known(0), Seconds: 10}
		trial.Metrics.Set(model.OutputTPS, figure)
		c.Trials = append(c.Trials, trial)
	}
	c.Pooled, c.Approximate = stats.PoolSummaries(c.Valid())
	return c
}

func analyze(t testing.TB, configs []model.Config, limits ...model.Limit) *effects.Analysis {
	t.Helper()
	r, err := rank.Rank(&model.Results{Configs: configs}, rank.Options{By: model.OutputTPS, SLO: limits})
	if err != nil {
		t.Fatal(err)
	}
	return effects.Analyze(r)
}

func effectOf(t *testing.T, a *effects.Analysis, param string) effects.Effect {
	t.Helper()
	i := slices.IndexFunc(a.Effects, func(e effects.Effect) bool { return e.Param == param })
	if i < 0 {
		t.Fatalf("no effect of %s in %+v", param, a)
	}
	return a.Effects[i]
}

// summary names the settings that matter, the largest first, and then the pairs that interact, as in "[a b a*b]".
func summary(a *effects.Analysis) string {
	var names []string
	for _, e := range a.Effects {
		if e.Matters {
			names = append(names, e.Param)
		}
	}
	for _, pair := range a.Interactions {
		names = append(names, min(pair.A, pair.B)+"*"+max(pair.A, pair.B))
	}
	return fmt.Sprint(names)
}

// wantRatio checks the ratio of the figure at a setting's value, given by its index, to the figure at its first value.
func wantRatio(t *testing.T, e effects.Effect, value int, want, tolerance float64) {
	t.Helper()
	if got := e.Values[value].Figure / e.Values[0].Figure; math.Abs(got/want-1) > tolerance {
		t.Errorf("%s: %s gives %.4f times %s, want %.4f", e.Param, e.Values[value].Value, got, e.Values[0].Value, want)
	}
}

func TestNothingMattersInPureNoise(t *testing.T) {
	seeds := 150
	if *long {
		seeds = 4000
	}
	for name, s := range map[string]simulation{
		"3 values, 3 trials":             {values: []int{3}, trials: 3, trialNoise: 0.02, startNoise: 0.01},
		"2x2, 3 trials":                  {values: []int{2, 2}, trials: 3, trialNoise: 0.03, startNoise: 0.01},
		"2x2, shift of 2%":               {values: []int{2, 2}, trials: 3, trialNoise: 0.01, startNoise: 0.02},
		"2x3, shift of 3%":               {values: []int{2, 3}, trials: 3, trialNoise: 0.01, startNoise: 0.03},
		"2x2 jobs at 4 loads, one trial": {values: []int{2, 2, 4}, loads: true, trialNoise: 0.1, startNoise: 0.03},
		"3x4, noisy trials":              {values: []int{3, 4}, trials: 3, trialNoise: 0.2, startNoise: 0.01},
		"3x4, large shift":               {values: []int{3, 4}, trials: 3, trialNoise: 0.01, startNoise: 0.06},
		"2x2x2, one trial":               {values: []int{2, 2, 2}, trialNoise: 0.1},
		"3x3x2x2 with holes":             {values: []int{3, 3, 2, 2}, trials: 2, trialNoise: 0.03, startNoise: 0.03, missingShare: 0.3},
		"3x2 jobs at 5 loads, shifts":    {values: []int{3, 2, 5}, loads: true, trials: 3, trialNoise: 0.01, startNoise: 0.04},
	} {
		s.truth = flat
		quiet := 0
		for seed := range seeds {
			if summary(analyze(t, s.configs(uint64(seed)))) == "[]" {
				quiet++
			}
		}
		t.Logf("%s: nothing matters in %.1f%% of %d seeds", name, 100*float64(quiet)/float64(seeds), seeds)
		if quiet < seeds*95/100 {
			t.Errorf("%s: nothing matters in only %d of %d seeds", name, quiet, seeds)
		}
	}
}

// a can double the figure, b changes it by a tenth, c does nothing, and d adds 60% only at the highest a.
func TestPlantedEffectsAreFoundInOrder(t *testing.T) {
	truth := func(at []int) float64 {
		figure := 100 * []float64{1, 1.5, 2}[at[0]] * []float64{1.1, 1}[at[1]]
		if at[0] == 2 && at[3] == 1 {
			figure *= 1.6
		}
		return figure
	}
	const seeds = 40
	for _, holes := range []float64{0, 0.25} {
		right := 0
		for seed := range uint64(seeds) {
			s := simulation{values: []int{3, 2, 4, 2}, trials: 3, trialNoise: 0.02, startNoise: 0.01, missingShare: holes, truth: truth}
			if summary(analyze(t, s.configs(seed))) == "[a d b a*d]" {
				right++
			}
		}
		if right < seeds*90/100 {
			t.Errorf("with %g of the grid missing, only %d of %d seeds are right", holes, right, seeds)
		}
	}
}

func TestMissingCombinationsDoNotBiasAnEffect(t *testing.T) {
	// b=1 costs a fifth, but only ran on the larger servers, so its plain mean is the higher one.
	truth := func(at []int) float64 {
		if at[1] == 1 && at[0] < 2 {
			return 0
		}
		return 100 * math.Pow(2, float64(at[0])) * []float64{1, 0.8}[at[1]]
	}
	a := analyze(t, simulation{values: []int{4, 2, 3}, truth: truth}.configs(1))
	b := effectOf(t, a, "b")
	wantRatio(t, b, 1, 0.8, 1e-4)
	wantRatio(t, effectOf(t, a, "a"), 3, 8, 1e-4)
	if summary(a) != "[a b]" || b.Best != model.Known(0) {
		t.Errorf("%s matter, and the best b is %v", summary(a), b.Best)
	}
}

func TestSettingsThatOnlyMatterTogether(t *testing.T) {
	crossed := func(at []int) float64 { return []float64{100, 150}[(at[0]+at[1])%2] }
	a := analyze(t, simulation{values: []int{2, 2}, trials: 3, trialNoise: 0.01, truth: crossed}.configs(1))
	if e := effectOf(t, a, "a"); len(a.Interactions) != 1 || !e.Matters || e.HasMainEffect {
		t.Fatalf("%+v", a)
	}
	if got := a.Interactions[0].Figures[0][1].Value; math.Abs(got-150) > 3 {
		t.Errorf("the cell's figure is %g, want about 150", got)
	}
}

// withParams makes a config of two nearly equal trials, whose params are given as JSON.
func withParams(text string, figure float64) model.Config {
	return withTrials(model.Config{Name: text, Params: model.Value(text).Fields()}, figure, figure*1.001)
}

// rate follows tp, and stamp differs in every config, so both are skipped; Skipped lists each with the settings that it follows.
// tokens exists only where spec is on, so it is partly confounded: not all of its values can be compared.
func TestSettingsThatMoveTogether(t *testing.T) {
	var configs []model.Config
	for _, tp := range []int{1, 2} {
		for i, spec := range []string{`"spec":false`, `"spec":true,"tokens":1`, `"spec":true,"tokens":3`} {
			params := fmt.Sprintf(`{"tp":%d,"rate":%d,%s,"stamp":%d}`, tp, 4*tp, spec, len(configs))
			configs = append(configs, withParams(params, float64(tp)*[]float64{100, 200, 450}[i]))
		}
	}
	a := analyze(t, configs)
	if got := fmt.Sprint(a.Skipped); got != "[{rate [tp]} {stamp []}]" {
		t.Errorf("skipped %s", got)
	}
	wantRatio(t, effectOf(t, a, "tp"), 1, 2, 0.001)
	wantRatio(t, effectOf(t, a, "spec"), 1, 3, 0.02) // the geometric mean of 200 and 450 is 300
	tokens := effectOf(t, a, "tokens")
	wantRatio(t, tokens, 1, 2.25, 0.001)
	if !tokens.PartlyConfounded || !effectOf(t, a, "spec").Matters {
		t.Errorf("%+v", a.Effects)
	}
}

func TestASwitchIsNotCreditedWithTheLoadThatCameWithIt(t *testing.T) {
	var configs []model.Config
	for _, tp := range []int{4, 8} {
		for _, concurrency := range []int{16, 64, 256} {
			params := fmt.Sprintf(`{"tp":%d,"dp":%t,"concurrency":%d}`, tp, concurrency == 256, concurrency)
			configs = append(configs, withParams(params, float64(concurrency)))
		}
	}
	a := analyze(t, configs)
	wantRatio(t, effectOf(t, a, "concurrency"), 2, 16, 0.001)
	if got := fmt.Sprint(summary(a), a.Skipped); got != "[concurrency][{dp [concurrency]}]" {
		t.Errorf("got %s", got)
	}
}

func TestASettingComputedFromTwoOthersIsNotCreditedWithThem(t *testing.T) {
	configs := simulation{values: []int{2, 3, 2}, trials: 2, truth: func(at []int) float64 { return float64(100 + 100*at[0]) }}.configs(1)
	for i := range configs {
		configs[i].Params = configs[i].Params.With("rate", model.ValueOf(i/2)) // c varies fastest, so i/2 is fixed by a and b
	}
	if a := analyze(t, configs); fmt.Sprint(summary(a), len(a.Effects), len(a.Skipped)) != "[a]3 1" { // a, b and c get effects, and rate is skipped
		t.Errorf("%+v", a)
	}
}

func TestAnEasierWorkloadIsNotCreditedToASetting(t *testing.T) {
	var configs []model.Config
	engines := []string{"x", "x", "x", "y", "x", "y", "y", "y"}
	figures := map[string]float64{"short": 900, "long": 100}
	for i, workload := range []string{"short", "short", "short", "short", "long", "long", "long", "long"} {
		c := withParams(fmt.Sprintf(`{"engine":%q}`, engines[i]), figures[workload])
		c.Name = fmt.Sprint(i)
		c.Workload = workload
		configs = append(configs, c)
	}
	if a := analyze(t, configs); summary(a) != "[(workload)]" || a.Effects[0].Best.Known {
		t.Errorf("%+v", a)
	}
}

func TestASettingThatCameWithAnotherModelIsNotCreditedWithIt(t *testing.T) {
	small, large := withParams(`{"batch":1024,"model":"small"}`, 900), withParams(`{"batch":2048,"model":"large"}`, 100)
	small.Workload, large.Workload = "small", "large"
	if a := analyze(t, []model.Config{small, large}); fmt.Sprint(summary(a), a.Skipped) != "[model][{batch [model]}]" {
		t.Errorf("%+v", a)
	}
}

func TestFaultyConfigsAreLeftOutAndAValueThatMissesALimitIsNotBest(t *testing.T) {
	configs := simulation{values: []int{3, 3}, trials: 2, truth: func(at []int) float64 { return []float64{100, 200, 400}[at[0]] }}.configs(1)
	configs[0] = withTrials(model.Config{Name: "wrong answers", Params: configs[0].Params, Eval: &model.EvalResult{Failed: true}}, 9000)
	limit, _ := model.ParseLimit("output_tps <= 300")
	a := analyze(t, configs, limit)
	e := effectOf(t, a, "a")
	wantRatio(t, e, 2, 4, 1e-4)
	if summary(a) != "[a]" || len(a.LeftOut) != 1 || e.Best != model.Known(1) {
		t.Errorf("%+v", a)
	}
}

func TestAFigureOfZero(t *testing.T) {
	a := analyze(t, []model.Config{withParams(`{"a":0,"b":0}`, 0), withParams(`{"a":0,"b":1}`, 0), withParams(`{"a":1,"b":0}`, 10), withParams(`{"a":1,"b":1}`, 10)})
	if e := a.Effects[0]; summary(a) != "[a]" || e.Values[0].Figure > 1e-3 || math.Abs(e.Values[1].Figure-10) > 0.01 {
		t.Errorf("%+v", a)
	}
}

func BenchmarkAnalyze(b *testing.B) {
	// Every pair interacts, which is the most work.
	truth := func(at []int) float64 {
		sum := 0.0
		for i, x := range at {
			for _, y := range at[:i] {
				sum += math.Sin(float64((x+1)*(y+2)+i)) / 10
			}
		}
		return 100 * math.Exp(sum)
	}
	for name, values := range map[string][]int{"3 settings": {10, 10, 50}, "7 settings": {5, 5, 5, 5, 2, 2, 2}, "12 settings": {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3}} {
		configs := simulation{values: values, trials: 3, trialNoise: 0.01, truth: truth}.configs(1)
		b.Run(fmt.Sprintf("%d configs, %s", len(configs), name), func(b *testing.B) {
			for b.Loop() {
				analyze(b, configs)
			}
		})
	}
}
