package audit

import (
	"io"
	"slices"
	"strconv"

	"sweeptui/model"
	"sweeptui/results/jsonout"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// WriteJSON writes the audit of results.
func WriteJSON(w io.Writer, results *model.Results, o rank.Options) error {
	ranking, all, err := entries(results, o)
	if err != nil {
		return err
	}
	d := document{
		Schema: Schema, Applicable: []string{}, CaseRoot: results.Name, Simulated: ranking.Simulated(), RankedBy: o.By, Margin: ranking.Margin,
		PrefillOnly: len(all) > 0 && !slices.ContainsFunc(all, func(e entry) bool { return !e.PrefillOnly }),
		Manifests:   map[string]manifest{}, Winners: map[string]winner{}, Tuning: results.Coverage,
	}
	for _, e := range all {
		d.addManifests(e.row.Config)
	}
	for _, m := range model.AllMetrics {
		isMeasured := slices.ContainsFunc(all, func(e entry) bool { return e.row.Pooled(m).Known })
		if !isMeasured || m.Direction() == model.NoDirection {
			continue
		}
		o.By = m
		byMetric, err := rank.Rank(results, o)
		if err != nil {
			return err
		}
		d.addWinners(byMetric)
	}
	// All trials at once would take hundreds of megabytes.
	configs := func(yield func(string, config) bool) {
		for _, e := range all {
			if !yield(e.row.Config.Name, configOf(e)) {
				return
			}
		}
	}
	return jsonout.WriteIndented(w, struct {
		document
		Configs jsonout.Object[config] `json:"configs"`
	}{d, configs})
}

func configOf(e entry) config {
	row, c := e.row, e.row.Config
	requests := 0
	for _, t := range c.Valid() {
		requests += t.Completed.Value
	}
	metrics := row.Metrics()
	f := figuresOf(metrics, pooled, requests)
	for m := range metrics.All() {
		f.addSpread(c, m)
	}
	return config{
		facts: e.facts, Rank: model.Optional[int]{Value: row.Rank, Known: row.Rank > 0}, Verdict: row.Verdict, Sentence: row.Sentence(),
		Flags: row.FlagNames(), Metrics: f, Trials: trialsOf(c.Trials), Superseded: trialsOf(c.Superseded),
	}
}

// addSpread adds how a metric varies between trials. The layout has that for the mean of a latency, but not for its percentiles.
func (f figures) addSpread(c *model.Config, m model.Metric) {
	suffix := ""
	if _, stat, isLatency := m.Latency(); isLatency {
		if stat != model.Mean {
			return
		}
		suffix = "_of_means_ms"
	}
	family, _ := keysOf(m)
	spread := stats.SpreadOf(c, m)
	if spread.N > 0 {
		f.set(family, "trial_mean"+suffix, spread.Mean)
	}
	if spread.N > 1 {
		f.set(family, "trial_stddev"+suffix, spread.SD)
	}
}

func trialsOf(trials []model.Trial) []trial {
	out := make([]trial, len(trials))
	for i, t := range trials {
		out[i] = trial{t, float64(t.Number), requestsOf(t), t.File, figuresOf(t.Metrics, "", t.Completed.Value)}
		// These fields refer to samples, which are not exported.
		out[i].Sparkline = model.Sparkline{}
		out[i].File = ""
		out[i].HasSamples = false
		out[i].GoodputWithin = ""
	}
	return out
}

func requestsOf(t model.Trial) model.Value {
	if !t.Completed.Known {
		return ""
	}
	return model.Value(strconv.Itoa(t.Completed.Value + t.Failed.Value))
}

// addManifests lists what a config's trials sent, under their hashes.
func (d *document) addManifests(c *model.Config) {
	for _, trials := range [][]model.Trial{c.Trials, c.Superseded} {
		for _, t := range trials {
			if t.Manifest != "" {
				d.Manifests[t.Manifest] = manifest{Description: c.Workload, Requests: requestsOf(t), Rate: c.Rate, SHA256: t.Manifest}
			}
		}
	}
}

func (d *document) addWinners(ranking *rank.Ranking) {
	family, statistic := keysOf(ranking.By)
	if !slices.Contains(d.Applicable, family) {
		d.Applicable = append(d.Applicable, family)
	}
	for _, g := range ranking.Groups {
		w := winner{Workload: g.Workload, Load: g.Load, Ranking: []string{}, Verdicts: map[string]rank.Verdict{}}
		for _, row := range g.Rows {
			w.Verdicts[row.Config.Name] = row.Verdict
			if row.Rank > 0 {
				w.Ranking = append(w.Ranking, row.Config.Name)
			}
		}
		if best := g.Best(); best != nil {
			w.Winner = model.Known(best.Config.Name)
			if ranking.By.IsLatency() {
				w.ValueMS = best.Value
			} else {
				w.Value = best.Value
			}
		}
		key := family + ":" + pooled + statistic
		if len(ranking.Groups) > 1 {
			key += ":" + g.Name()
		}
		d.Winners[key] = w
	}
}
