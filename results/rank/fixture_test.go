package rank

import (
	"flag"
	"math"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/stats"
)

var long = flag.Bool("long", false, "run the simulation at the size whose figures are in docs/metrics.md")

var ttft, tpot, e2e = model.TTFT.At(model.Mean), model.TPOT.At(model.Mean), model.E2E.At(model.Mean)

type figures map[model.Metric]float64

func summary(f figures) model.Trial {
	t := model.Trial{Completed: model.Known(100), Failed: model.Known(0), Seconds: 100}
	for m, v := range f {
		t.Metrics.Set(m, v)
	}
	return t
}

func configOf(name string, trials ...model.Trial) model.Config {
	c := model.Config{Name: name, Job: name, Params: model.Params{{Name: "arm", Value: model.ValueOf(name)}}, Trials: trials}
	c.Pooled, c.Approximate = stats.PoolSummaries(c.Valid())
	return c
}

// measured makes a config with a trial for each value of m.
func measured(name string, m model.Metric, values ...float64) model.Config {
	trials := make([]model.Trial, len(values))
	for i, v := range values {
		trials[i] = summary(figures{m: v})
	}
	return configOf(name, trials...)
}

func with(c model.Config, change func(*model.Config)) model.Config {
	change(&c)
	return c
}

// recorded makes a recording of n requests, ten a second.
func recorded(n int, sample func(i int) model.Sample) model.Recording {
	r := model.Recording{Seconds: float64(n) / 10}
	for i := range n {
		r.Samples = append(r.Samples, sample(i))
	}
	return r
}

func request(wait, pace float64) model.Sample {
	return model.Sample{TTFT: wait, E2E: wait + 99*pace, Input: 50, Output: 100, Asked: 100}
}

func sampled(name string, recordings ...model.Recording) model.Config {
	var trials []model.Trial
	for _, r := range recordings {
		t := stats.Summarize(r)
		t.Recording = func() (model.Recording, error) { return r, nil }
		trials = append(trials, t)
	}
	return with(configOf(name, trials...), func(c *model.Config) { c.Pooled, c.Approximate = stats.Pool(recordings), false })
}

func limits(t testing.TB, texts ...string) (all []model.Limit) {
	t.Helper()
	for _, text := range texts {
		l, err := model.ParseLimit(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, l)
	}
	return all
}

func ranked(t testing.TB, o Options, configs ...model.Config) *Ranking {
	t.Helper()
	r, err := Rank(&model.Results{Configs: configs}, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// wantRows compares with "name verdict flags", in order.
func wantRows(t *testing.T, r *Ranking, want ...string) {
	t.Helper()
	var got []string
	for row := range r.Rows() {
		got = append(got, strings.Join(append([]string{row.Config.Name, string(row.Verdict)}, row.FlagNames()...), " "))
	}
	if !slices.Equal(got, want) {
		t.Errorf("rows %q, want %q", got, want)
	}
}

func wantText(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("%q does not say %q", got, part)
	}
}

func near(a, b, share float64) bool { return math.Abs(a-b) <= share*max(math.Abs(a), math.Abs(b)) }

func wantFigures(t *testing.T, ms model.Metrics, want figures) {
	t.Helper()
	for m, v := range want {
		if got, ok := ms.Get(m); ok == math.IsNaN(v) || ok && !near(got, v, 1e-9) {
			t.Errorf("%s = %v (known: %v), want %v", m, got, ok, v)
		}
	}
}

var missing = math.NaN()
