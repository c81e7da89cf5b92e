package export_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"sweeptui/model"
	"sweeptui/results/export"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

var e2e = model.E2E.At(model.Mean)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func exported(t *testing.T, format string, results *model.Results, o rank.Options) string {
	t.Helper()
	var out bytes.Buffer
	if err := must(export.Lookup(format)).Write(&out, results, export.Options{Options: o}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// measure gives c three trials of 40 requests. A change makes the i-th request go wrong.
func measure(c model.Config, pace float64, change func(i int, s *model.Sample)) model.Config {
	random := rand.New(rand.NewPCG(uint64(pace*1000), 2))
	var valid []model.Recording
	for n := range 3 {
		r, drift := model.Recording{Seconds: pace * (1 + random.Float64()/50), Manifest: fmt.Sprintf("%064x", n)}, 1+0.01*random.NormFloat64()
		for i := range 40 {
			s := model.Sample{TTFT: 100 + 20*random.Float64(), Input: 512, Output: 100, Asked: 100}
			s.E2E = s.TTFT + 99*pace*drift
			if change != nil {
				change(i, &s)
			}
			r.Samples = append(r.Samples, s)
			r.ITL.Add(pace)
		}
		t := stats.Summarize(r)
		t.Number, t.ServerStart, t.Recording = n+1, "1", func() (model.Recording, error) { return r, nil }
		t.Metrics.Derive(c.GPUs)
		c.Trials = append(c.Trials, t)
		if t.Invalid == "" {
			valid = append(valid, r)
		}
	}
	c.Pooled = stats.Pool(valid)
	c.Pooled.Derive(c.GPUs)
	return c
}

// everything is a simulated run with each kind of verdict and of exclusion.
func everything() *model.Results {
	results := &model.Results{Name: "everything", Rank: e2e, Margin: 0.04}
	slo := []model.Limit{must(model.ParseLimit("tpot.mean <= 30ms ~2%")), must(model.ParseLimit("ttft.p50 <= 20s"))}
	add := func(name string, pace float64, set func(*model.Config), change func(int, *model.Sample)) {
		n := len(results.Configs)
		c := model.Config{
			Name: name, Job: name, Source: "everything", Simulated: true, Workload: "512 in, 100 out", LoadGroup: "rate 1.125 * tp",
			Rate: 1.125, GPUs: 1 + n%2, SLO: slo, Command: "serve \\\n  --tp 1",
			Params: model.Value(fmt.Sprintf(`{"tp":%d,"mns":%d}`, 1+n%2, 8<<(n/2))).Fields(),
		}
		if set != nil {
			set(&c)
		}
		results.Configs = append(results.Configs, measure(c, pace, change))
	}
	wait := func(ms float64, s *model.Sample) { s.TTFT, s.E2E = s.TTFT+ms, s.E2E+ms }
	for i, pace := range []float64{10, 10.1, 10.3, 12, 40} {
		add(fmt.Sprint("plain", i), pace, nil, nil)
	}
	add("overloaded", 5, nil, func(i int, s *model.Sample) { wait(float64(200*i), s) })
	add("short", 6, nil, func(_ int, s *model.Sample) { s.Output = 50 })
	add("dead", 1, nil, func(_ int, s *model.Sample) { s.Output = 0 })
	add("sheds", 7, nil, func(i int, s *model.Sample) { s.Error = map[int]string{3: "HTTP 503"}[i] })
	add("wrong", 8, func(c *model.Config) { c.Eval = &model.EvalResult{Score: model.Known(0.), MinScore: model.Known(0.9)} }, nil)
	add("replaced@1", 9, func(c *model.Config) { c.Replaced = true }, nil)
	add("upgraded", 11, func(c *model.Config) { c.Superseded = measure(*c, 2, nil).Trials }, nil)
	closed := func(job string, concurrency int, search *model.Search) func(*model.Config) {
		return func(c *model.Config) {
			c.Job, c.Workload, c.LoadGroup, c.Rate, c.Concurrency, c.Search = job, "chat", "closed", 0, concurrency, search
		}
	}
	search := &model.Search{Axis: "concurrency", Low: 4, High: 16, Step: 4}
	for _, load := range []int{4, 8, 12} {
		add(fmt.Sprint("probe", load), float64(3*load), closed("search", load, search), nil)
	}
	add("queues", 13, closed("queues", 8, nil), func(_ int, s *model.Sample) { wait(9000, s) })
	results.Configs = append(results.Configs, model.Config{Name: "pending", Source: "everything", Workload: "chat", LoadGroup: "closed"})
	return results
}

// saying is a run in which every text that a user or a server controls is the given one.
func saying(text string) *model.Results {
	results := &model.Results{Name: text, Rank: e2e}
	for i := range 2 {
		c := measure(model.Config{
			Name: text + fmt.Sprint(i), Job: text, Source: text + fmt.Sprint(i), Workload: text, LoadGroup: text, Command: text,
			Params: model.Params{{Name: text, Value: model.ValueOf(text + fmt.Sprint(i))}},
		}, float64(10+i), nil)
		c.Trials[0].ClientBound = text
		results.Configs = append(results.Configs, c)
	}
	return results
}
