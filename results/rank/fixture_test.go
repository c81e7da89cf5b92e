package rank

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/results/stats/statstest"
)

// long lengthens the tests that simulate noisy trials and nights.
var long = flag.Bool("long", false, "run the simulations at the size whose figures are in docs/")

var ttft, tpot, e2e = model.TTFT.At(model.Mean), model.TPOT.At(model.Mean), model.E2E.At(model.Mean)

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
		trials[i] = statstest.Trial(statstest.Figures{m: v})
	}
	return configOf(name, trials...)
}

// with returns a changed copy of c.
func with(c model.Config, change func(*model.Config)) model.Config {
	change(&c)
	return c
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
