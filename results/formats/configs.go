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

// assemble turns records, each one trial as one file states it, into named configs.
func assemble(records []*record) *model.Results {
	dropRunNumbers(records) // the 2 in a file name such as tp4_2, where it only counts repeats
	for _, format := range formats {
		if format.combine != nil { // the format spreads one trial over several files
			records = format.combine(records)
		}
	}
	records = mergeDuplicates(records)
	for _, r := range records {
		if r.figuresRounded {
			r.deriveRoundedRates()
		}
	}
	assignWorkloads(records)
	repeats := groupBy(records, (*record).configKey)
	configs := make([]model.Config, len(repeats))
	parallel.ForEach(len(repeats), func(i int) { configs[i] = newConfig(repeats[i]) })
	nameConfigs(configs, repeats)
	return &model.Results{Configs: configs, Rank: DefaultMetric(configs), Margin: model.DefaultMargin}
}

// deriveRoundedRates computes the throughputs that a record with figures of two decimals lacks or states too coarsely. It
// must run after mergeDuplicates, which matches records by their stated figures.
func (r *record) deriveRoundedRates() {
	t := &r.trial
	exact := float64(t.Completed.Value) / t.Seconds
	stated := r.figure(model.RPS)
	durationHasMoreDigits := t.Seconds > 100*stated // both are printed with two decimals
	roundsToStated := math.Abs(exact-stated) <= 0.005
	if durationHasMoreDigits && roundsToStated {
		r.setFigure(model.RPS, exact) // a printed 0.21 requests/s can be 2% off
	}
	r.deriveThroughput()
}

// A configKey is equal for the records that are trials of one config.
type configKey struct {
	tool           *tool
	settings       uint64 // a hash
	normalizedPath string // the file's path without dates and repeat numbers
	workload       *workload
}

func (r *record) configKey() configKey {
	return configKey{r.tool, r.hashSettings(anySetting), r.normalizedPath, r.workload}
}

// groupBy groups records by key, in the order in which the keys first appear.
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

// newConfig builds a config from the records of its trials, and pools them: c.Pooled holds their combined figures.
func newConfig(repeats []*record) model.Config {
	slices.SortStableFunc(repeats, func(a, b *record) int {
		return cmp.Or(cmp.Compare(a.date, b.date), cmp.Compare(a.runNumber.Value, b.runNumber.Value))
	})
	r := repeats[0]
	c := model.Config{
		Source:       r.file.root.name,
		Simulated:    r.settingValue("simulated") == "true",
		Workload:     r.workload.label,
		WorkloadSpec: r.workload.spec,
		LoadGroup:    r.loadGroup(),
		Concurrency:  toCount(r.settingNumber("concurrency")).Value,
		Rate:         r.settingNumber("rate"),
		Trace:        r.trace,
		PrefillOnly:  r.settingNumber("osl") == 1 || r.measuredLengths.output == 1,
		GPUs:         cmp.Or(r.gpus, toCount(r.settingNumber("gpus")).Value),
		Provenance:   repeats[len(repeats)-1].provenance(),
		Trials:       make([]model.Trial, len(repeats)),
	}
	for i, r := range repeats {
		c.Trials[i] = r.trial
		c.Trials[i].Number = i + 1
		c.Trials[i].Metrics.Derive(c.GPUs)
	}
	c.AlignWindows() // if only some trials have a steady window, all use their whole-trial figures
	if valid := c.Valid(); len(valid) > 0 {
		c.Pooled, c.Approximate = stats.PoolSummaries(valid)
		if len(valid) == 1 {
			c.Breakdown = valid[0].Breakdown // the figures by class and turn, which cannot be pooled without samples
		}
		poolSamples(&c, valid)
		// A trial whose TPOT was dropped as unreliable must not get it back through pooling.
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

// poolWholeTrials sets c.PooledWholeTrials, the figures that include ramp-up and drain, if c.Pooled covers only the steady window.
// Only `sweeptui bench` states such a window.
func poolWholeTrials(c *model.Config) {
	if c.Window() != model.Steady {
		return
	}
	whole := *c
	whole.UseWhole()
	pooled, _ := stats.PoolSummaries(whole.Valid())
	pooled.Derive(c.GPUs)
	c.PooledWholeTrials = &pooled
}

// poolSamples computes latencies from the union of the trials' samples, if every trial has samples. Throughputs stay as the
// files state them, because tools differ on when a trial ends.
func poolSamples(c *model.Config, valid []*model.Trial) {
	if len(valid) < 2 || slices.ContainsFunc(valid, func(t *model.Trial) bool { return t.Recording == nil }) {
		return
	}
	var recordings []model.Recording
	for _, t := range valid {
		recording, err := t.Recording()
		if err != nil {
			return // the file has gone, so c.Approximate stays set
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

// loadGroup returns the label of the record's load, such as "concurrency 8". Latencies are ranked only among configs with
// the same label.
func (r *record) loadGroup() string {
	var parts []string
	if rate := r.settingNumber("rate"); rate > 0 {
		parts = append(parts, "rate "+string(numberValue(roundToDigits(rate, 4))))
		if v := r.settingValue("burstiness"); v != "" && v != "1" {
			parts = append(parts, "burstiness "+v.String())
		}
	}
	if v := r.settingValue("ramp_up_strategy"); v != "" {
		parts = append(parts, fmt.Sprintf("%s ramp from %s to %s", v, r.settingValue("ramp_up_start_rps"), r.settingValue("ramp_up_end_rps")))
	}
	if r.settingNumber("concurrency") > 0 {
		parts = append(parts, "concurrency "+string(r.settingValue("concurrency")))
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", ")
	case r.trace && r.settingNumber("speed") > 0:
		return "trace at speed " + string(r.settingValue("speed"))
	case r.trace:
		return "trace"
	case r.findSetting("rate") == nil:
		return "unstated load"
	case r.settingNumber("requests") > 0:
		return display.Plural(int(r.settingNumber("requests")), "request") + " at once"
	}
	return "all at once"
}

// DefaultMetric returns the metric to rank by: throughput if a workload was measured under several loads, and otherwise
// end-to-end latency. If some configs lack that metric, it returns the one that most configs have.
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
	// In a tie MaxFunc returns the first, which is the preferred choice.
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
