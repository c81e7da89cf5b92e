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

// long lengthens the tests that simulate noisy trials and nights.
var long = flag.Bool("long", false, "run the simulations at the size whose figures are in docs/")

var ttft, tpot, e2e = model.TTFT.At(model.Mean), model.TPOT.At(model.Mean), model.E2E.At(model.Mean)

type figures map[model.Metric]float64

// trialWith makes a valid trial that has these figures and no samples.
func trialWith(f figures) model.Trial {
	t := model.Trial{Completed: model.Known(100), Failed: model.Known(0), Seconds: 100}
	for m, v := range f {
		t.Metrics.Set(m, v)
	}
	return t
}

// configOf makes a config in a job of its own. Its one param, "arm", repeats its name.
func configOf(name string, trials ...model.Trial) model.Config {
	c := model.Config{Name: name, Job: name, Params: model.Params{{Name: "arm", Value: model.ValueOf(name)}}, Trials: trials}
	// Approximate says that, for lack of samples, a pooled percentile is the mean of the trials' percentiles.
	c.Pooled, c.Approximate = stats.PoolSummaries(c.Valid())
	return c
}

// configWithValues makes a config with a trial for each value of m.
func configWithValues(name string, m model.Metric, values ...float64) model.Config {
	trials := make([]model.Trial, len(values))
	for i, v := range values {
		trials[i] = trialWith(figures{m: v})
	}
	return configOf(name, trials...)
}

// with returns a changed copy of c.
func with(c model.Config, change func(*model.Config)) model.Config {
	change(&c)
	return c
}

// recordingOf makes a recording (the samples of one trial) of n requests, ten a second.
func recordingOf(n int, sample func(i int) model.Sample) model.Recording {
	r := model.Recording{Seconds: float64(n) / 10}
	for i := range n {
		r.Samples = append(r.Samples, sample(i))
	}
	return r
}

// request makes a sample of 100 output tokens with the given TTFT and TPOT, in milliseconds.
func request(ttftMs, tpotMs float64) model.Sample {
	return model.Sample{TTFT: ttftMs, E2E: ttftMs + 99*tpotMs, Input: 50, Output: 100, Asked: 100}
}

// configWithSamples makes a config with a trial for each recording, whose samples can be read.
func configWithSamples(name string, recordings ...model.Recording) model.Config {
	var trials []model.Trial
	for _, r := range recordings {
		t := stats.Summarize(r)
		t.Recording = func() (model.Recording, error) { return r, nil }
		trials = append(trials, t)
	}
	return with(configOf(name, trials...), func(c *model.Config) {
		c.Pooled = stats.Pool(recordings)
		c.Approximate = false
	})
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

// wantRows checks the rows of a ranking, in order. Each is written as its config's name, its verdict
// and its flags, such as "a excluded slo" for a config named a that misses a limit.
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

// near reports whether a and b differ by at most a share of the larger.
func near(a, b, share float64) bool { return math.Abs(a-b) <= share*max(math.Abs(a), math.Abs(b)) }

func wantFigures(t *testing.T, ms model.Metrics, want figures) {
	t.Helper()
	for m, v := range want {
		if got, ok := ms.Get(m); ok == math.IsNaN(v) || ok && !near(got, v, 1e-9) {
			t.Errorf("%s = %v (known: %v), want %v", m, got, ok, v)
		}
	}
}

// missing tells wantFigures that a figure must be absent.
var missing = math.NaN()
