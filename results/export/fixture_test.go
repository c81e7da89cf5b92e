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

// exported returns results as written in the named format.
func exported(t *testing.T, format string, results *model.Results, o rank.Options) string {
	t.Helper()
	var out bytes.Buffer
	if err := must(export.Lookup(format)).Write(&out, results, export.Options{Options: o}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// withTrials gives c three trials of 40 requests, with a TPOT of about tpotMs. change, if not nil, alters the i-th request of each
// trial.
func withTrials(c model.Config, tpotMs float64, change func(i int, s *model.Sample)) model.Config {
	random := rand.New(rand.NewPCG(uint64(tpotMs*1000), 2))
	var valid []model.Recording
	for n := range 3 {
		// A trial's length follows its TPOT, so that throughput does too.
		r := model.Recording{Seconds: tpotMs * (1 + random.Float64()/50), RequestsHash: fmt.Sprintf("%064x", n)}
		trialNoise := 1 + 0.01*random.NormFloat64()
		for i := range 40 {
			s := model.Sample{TTFT: 100 + 20*random.Float64(), Input: 512, Output: 100, Asked: 100}
			s.E2E = s.TTFT + 99*tpotMs*trialNoise
			if change != nil {
				change(i, &s)
			}
			r.Samples = append(r.Samples, s)
			r.ITL.Add(tpotMs)
		}
		t := stats.Summarize(r)
		t.Number = n + 1
		t.ServerStart = "1"
		t.Recording = func() (model.Recording, error) { return r, nil }
		t.Metrics.Derive(c.GPUs) // adds the figures per GPU
		c.Trials = append(c.Trials, t)
		if t.Invalid == "" {
			valid = append(valid, r)
		}
	}
	c.Pooled = stats.Pool(valid)
	c.Pooled.Derive(c.GPUs)
	return c
}

// fullRun returns a simulated run with each kind of verdict, and each reason for excluding a config from the ranking.
func fullRun() *model.Results {
	results := &model.Results{Name: "everything", Rank: e2e, Margin: 0.04}
	// "~2%" is the limit's tolerance.
	slo := []model.Limit{must(model.ParseLimit("tpot.mean <= 30ms ~2%")), must(model.ParseLimit("ttft.p50 <= 20s"))}
	// add appends a config. set alters the config before it is measured, and change alters its requests; either may be nil.
	add := func(name string, tpotMs float64, set func(*model.Config), change func(int, *model.Sample)) {
		n := len(results.Configs)
		c := model.Config{
			Name: name, Job: name, Source: "everything", Simulated: true, Workload: "512 in, 100 out", LoadGroup: "rate 1.125 * tp",
			Rate: 1.125, GPUs: 1 + n%2, SLO: slo, Command: "serve \\\n  --tp 1",
			// Each config gets its own cell of a grid of tp and mns (max-num-seqs).
			Params: model.Value(fmt.Sprintf(`{"tp":%d,"mns":%d}`, 1+n%2, 8<<(n/2))).Fields(),
		}
		if set != nil {
			set(&c)
		}
		results.Configs = append(results.Configs, withTrials(c, tpotMs, change))
	}
	delay := func(ms float64, s *model.Sample) { s.TTFT, s.E2E = s.TTFT+ms, s.E2E+ms }
	// Three configs lie within the margin of each other, one is behind, and one misses the limit on TPOT.
	for i, tpotMs := range []float64{10, 10.1, 10.3, 12, 40} {
		add(fmt.Sprint("plain", i), tpotMs, nil, nil)
	}
	// These have a growing queue, replies of half the length, empty replies, and one refused request, in that order.
	add("overloaded", 5, nil, func(i int, s *model.Sample) { delay(float64(200*i), s) })
	add("short", 6, nil, func(_ int, s *model.Sample) { s.Output = 50 })
	add("dead", 1, nil, func(_ int, s *model.Sample) { s.Output = 0 })
	add("sheds", 7, nil, func(i int, s *model.Sample) { s.Error = map[int]string{3: "HTTP 503"}[i] })
	// These fail an accuracy eval, were removed by an edit of the sweep, and have trials from older software, in that order.
	add("wrong", 8, func(c *model.Config) { c.Eval = &model.EvalResult{Score: model.Known(0.), MinScore: model.Known(0.9)} }, nil)
	add("replaced@1", 9, func(c *model.Config) { c.RemovedByEdit = true }, nil)
	add("upgraded", 11, func(c *model.Config) { c.Superseded = withTrials(*c, 2, nil).Trials }, nil)
	// closed returns a set function that makes the load a closed loop.
	closed := func(job string, concurrency int, search *model.Search) func(*model.Config) {
		return func(c *model.Config) {
			c.Job = job
			c.Workload = "chat"
			c.LoadGroup = "closed"
			c.Rate = 0
			c.Concurrency = concurrency
			c.Search = search
		}
	}
	// The loads that the search tries have TPOTs of 12, 24 and 36 ms, so its answer is a concurrency of 8.
	search := &model.Search{Axis: "concurrency", Low: 4, High: 16, Step: 4}
	for _, load := range []int{4, 8, 12} {
		add(fmt.Sprint("probe", load), float64(3*load), closed("search", load, search), nil)
	}
	add("queues", 13, closed("queues", 8, nil), func(_ int, s *model.Sample) { delay(9000, s) }) // every request waits 9 s
	results.Configs = append(results.Configs, model.Config{Name: "pending", Source: "everything", Workload: "chat", LoadGroup: "closed"})
	return results
}

// runWithText returns a run of two configs, with the given text in every string that a user or a server controls.
func runWithText(text string) *model.Results {
	results := &model.Results{Name: text, Rank: e2e}
	for i := range 2 {
		c := withTrials(model.Config{
			Name: text + fmt.Sprint(i), Job: text, Source: text + fmt.Sprint(i), Workload: text, LoadGroup: text, Command: text,
			Params: model.Params{{Name: text, Value: model.ValueOf(text + fmt.Sprint(i))}},
		}, float64(10+i), nil)
		c.Trials[0].ClientBound = text
		results.Configs = append(results.Configs, c)
	}
	return results
}
