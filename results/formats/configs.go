package formats

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/parallel"
	"sweeptui/results/stats"
)

// assemble turns records into named configs.
func assemble(records []*record) *model.Results {
	dropRunNumbers(records)
	for _, format := range formats {
		if format.combine != nil {
			records = format.combine(records)
		}
	}
	records = mergeDuplicates(records)
	for _, r := range records {
		if r.rounded {
			r.deriveRoundedRates()
		}
	}
	assignWorkloads(records)
	repeats := groupBy(records, (*record).poolKey)
	configs := make([]model.Config, len(repeats))
	parallel.ForEach(len(repeats), func(i int) { configs[i] = newConfig(repeats[i]) })
	nameConfigs(configs, repeats)
	return &model.Results{Configs: configs, Rank: DefaultMetric(configs), Margin: model.DefaultMargin}
}

// deriveRoundedRates computes the rates that a rounded record lacks or states too coarsely. It must run after
// mergeDuplicates, which matches records by their stated figures.
func (r *record) deriveRoundedRates() {
	t := &r.trial
	if exact := float64(t.Completed.Value) / t.Seconds; t.Seconds > 100*r.figure(model.RPS) && math.Abs(exact-r.figure(model.RPS)) <= 0.005 {
		r.setFigure(model.RPS, exact) // 0.21 requests/s is good to only 2%
	}
	r.deriveThroughput()
}

// A poolKey is equal for the records that are repeats of one config.
type poolKey struct {
	tool           *tool
	settings       uint64
	normalizedPath string
	workload       *workload
}

func (r *record) poolKey() poolKey {
	return poolKey{r.tool, r.digest(anySetting), r.normalizedPath, r.workload}
}

// groupBy keeps the order in which groups first appear.
func groupBy[K comparable](records []*record, keyOf func(*record) K) (groups [][]*record) {
	keys := make([]K, len(records))
	parallel.ForEach(len(records), func(i int) { keys[i] = keyOf(records[i]) })
	groupOf := map[K]int{}
	for i, r := range records {
		group, ok := groupOf[keys[i]]
		if !ok {
			group = len(groups)
			groupOf[keys[i]] = group
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], r)
	}
	return groups
}

// newConfig pools the records of one config.
func newConfig(repeats []*record) model.Config {
	slices.SortStableFunc(repeats, func(a, b *record) int {
		return cmp.Or(cmp.Compare(a.date, b.date), cmp.Compare(a.run.Value, b.run.Value))
	})
	r := repeats[0]
	c := model.Config{
		Source:       r.file.root.name,
		Simulated:    r.value("simulated") == "true",
		Workload:     r.workload.label,
		WorkloadSpec: r.workload.spec,
		LoadGroup:    r.loadGroup(),
		Concurrency:  toCount(r.number("concurrency")).Value,
		Rate:         r.number("rate"),
		Trace:        r.trace,
		PrefillOnly:  r.number("osl") == 1 || r.measured.output == 1,
		GPUs:         cmp.Or(r.gpus, toCount(r.number("gpus")).Value),
		Provenance:   repeats[len(repeats)-1].provenance(),
		Trials:       make([]model.Trial, len(repeats)),
	}
	for i, r := range repeats {
		c.Trials[i] = r.trial
		c.Trials[i].Number = i + 1
		c.Trials[i].Metrics.Derive(c.GPUs)
	}
	c.AlignWindows()
	if valid := c.Valid(); len(valid) > 0 {
		c.Pooled, c.Approximate = stats.PoolSummaries(valid)
		if len(valid) == 1 {
			c.Breakdown = valid[0].Breakdown // those of several cannot be pooled without samples
		}
		poolSamples(&c, valid)
		if slices.ContainsFunc(repeats, func(r *record) bool { return r.unreliableTPOT && r.trial.Invalid == "" }) {
			for _, s := range model.Stats {
				c.Pooled.Delete(model.TPOT.At(s))
			}
			c.Pooled.Delete(model.UserTPS)
		}
		c.Pooled.Derive(c.GPUs)
		poolWholeTrials(&c)
	}
	return c
}

// poolWholeTrials sets c.PooledWhole, the figures that include ramp-up and drain, if c.Pooled covers only the steady window.
// Only `sweeptui bench` states such a window.
func poolWholeTrials(c *model.Config) {
	if c.Window() != model.Steady {
		return
	}
	whole := *c
	whole.UseWhole()
	pooled, _ := stats.PoolSummaries(whole.Valid())
	pooled.Derive(c.GPUs)
	c.PooledWhole = &pooled
}

// poolSamples takes latencies from the union of the trials' samples, if all have them.
// Rates stay as pooled from the files' own, since tools differ on when a trial ends.
func poolSamples(c *model.Config, valid []*model.Trial) {
	if len(valid) < 2 || slices.ContainsFunc(valid, func(t *model.Trial) bool { return t.Recording == nil }) {
		return
	}
	var recordings []model.Recording
	for _, t := range valid {
		recording, err := t.Recording()
		if err != nil {
			return // the file has gone, so the pool stays marked as approximate
		}
		recordings = append(recordings, recording)
	}
	pooled := stats.Pool(recordings)
	for m, v := range pooled.All() {
		if m.IsLatency() {
			c.Pooled.Set(m, v)
		}
	}
	c.Approximate = false
}

// loadGroup names the load, within which latencies are ranked.
func (r *record) loadGroup() string {
	var parts []string
	if rate := r.number("rate"); rate > 0 {
		parts = append(parts, "rate "+string(numberValue(rounded(rate, 4))))
		if v := r.value("burstiness"); v != "" && v != "1" {
			parts = append(parts, "burstiness "+v.String())
		}
	}
	if v := r.value("ramp_up_strategy"); v != "" {
		parts = append(parts, fmt.Sprintf("%s ramp from %s to %s", v, r.value("ramp_up_start_rps"), r.value("ramp_up_end_rps")))
	}
	if r.number("concurrency") > 0 {
		parts = append(parts, "concurrency "+string(r.value("concurrency")))
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", ")
	case r.trace && r.number("speed") > 0:
		return "trace at speed " + string(r.value("speed"))
	case r.trace:
		return "trace"
	case r.lookup("rate") == nil:
		return "unstated load"
	case r.number("requests") > 0:
		return display.Plural(int(r.number("requests")), "request") + " at once"
	}
	return "all at once"
}

// DefaultMetric is throughput where a workload was measured under several loads, and else end-to-end
// latency. A metric that some configs lack gives way to one that more of them have.
func DefaultMetric(configs []model.Config) model.Metric {
	latency := []model.Metric{model.E2E.At(model.Mean)}
	throughput := []model.Metric{model.OutputTPSPerGPU, model.OutputTPS, model.TotalTPSPerGPU, model.TotalTPS}
	choices := slices.Concat(latency, throughput)
	if hasSeveralLoads(configs) {
		choices = slices.Concat(throughput, latency)
	}
	configsWith := map[model.Metric]int{}
	for _, m := range choices {
		for i := range configs {
			if _, ok := configs[i].Pooled.Get(m); ok {
				configsWith[m]++
			}
		}
	}
	// Of equals, MaxFunc returns the first.
	return slices.MaxFunc(choices, func(a, b model.Metric) int { return cmp.Compare(configsWith[a], configsWith[b]) })
}

func hasSeveralLoads(configs []model.Config) bool {
	loadOf := map[string]string{} // by workload
	for i := range configs {
		c := &configs[i]
		if load, ok := loadOf[c.Workload]; ok && load != c.LoadGroup {
			return true
		}
		loadOf[c.Workload] = c.LoadGroup
	}
	return false
}
