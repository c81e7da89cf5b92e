package formats

import (
	"cmp"
	"slices"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// assemble turns records into named configs.
func assemble(records []*record) *model.Results {
	dropCounters(records)
	records = distinct(adoptInterrupted(records))
	nameWorkloads(records)
	type identity struct {
		tool            tool
		settings        uint64
		place, workload string
	}
	repeats := groupBy(records, func(r *record) identity {
		return identity{r.tool, r.digest(func(*setting) bool { return true }), r.place, r.workload}
	})
	configs := make([]model.Config, len(repeats))
	parallel(len(repeats), func(i int) { makeConfig(&configs[i], repeats[i]) })
	name(configs, repeats)
	return &model.Results{Configs: configs, Rank: DefaultMetric(configs), Margin: model.DefaultMargin}
}

func makeConfig(c *model.Config, repeats []*record) {
	slices.SortStableFunc(repeats, func(a, b *record) int { return cmp.Or(cmp.Compare(a.date, b.date), a.run.Value-b.run.Value) })
	r := repeats[0]
	*c = model.Config{
		Source: r.file.root.name, Simulated: r.value("simulated") == "true", Workload: r.workload, WorkloadSpec: *r.workloadSpec, LoadGroup: r.loadGroup(),
		Concurrency: whole(r.number("concurrency")).Value, Rate: r.number("rate"), Trace: r.trace,
		PrefillOnly: r.number("osl") == 1 || r.measured.output == 1,
		GPUs:        cmp.Or(r.gpus, whole(r.number("gpus")).Value),
		Trials:      make([]model.Trial, len(repeats)),
	}
	for i, r := range repeats {
		t := &c.Trials[i]
		*t = r.trial
		t.Number = i + 1
		t.Metrics.Derive(c.GPUs)
	}
	if valid := c.Valid(); len(valid) > 0 {
		c.Pooled, c.Approximate = stats.PoolSummaries(valid)
		poolSamples(c, valid)
		c.Pooled.Derive(c.GPUs)
	}
}

// poolSamples takes latencies from the union of the trials' samples, if all have them.
// Rates stay as pooled from the files' own, since tools differ on when a trial ends.
func poolSamples(c *model.Config, valid []*model.Trial) {
	if len(valid) < 2 || slices.ContainsFunc(valid, func(t *model.Trial) bool { return t.Recording == nil }) {
		return
	}
	recordings := make([]model.Recording, len(valid))
	for i, t := range valid {
		var err error
		if recordings[i], err = t.Recording(); err != nil {
			return // the file has gone, so the pool stays marked as approximate
		}
	}
	pooled := stats.Pool(recordings)
	for m, v := range pooled.All() {
		if m.LowerWins() {
			c.Pooled.Set(m, v)
		}
	}
	c.Approximate = false
}

// DefaultMetric is throughput where a workload was measured under several loads, and else end-to-end
// latency. A metric that some configs lack gives way to one that more of them have.
func DefaultMetric(configs []model.Config) model.Metric {
	choices := []model.Metric{model.E2E.At(model.Mean), model.OutputTPSPerGPU, model.OutputTPS, model.TotalTPSPerGPU, model.TotalTPS}
	loads := map[string]string{}
	for i := range configs {
		c := &configs[i]
		if load, ok := loads[c.Workload]; ok && load != c.LoadGroup {
			choices = append(choices[1:], choices[0])
			break
		}
		loads[c.Workload] = c.LoadGroup
	}
	best, most := choices[0], 0
	for _, m := range choices {
		have := 0
		for i := range configs {
			if _, ok := configs[i].Pooled.Get(m); ok {
				have++
			}
		}
		if have > most {
			best, most = m, have
		}
	}
	return best
}
