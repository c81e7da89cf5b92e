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

// WriteJSON exports results as an audit, which [ReadJSON] can read back: every config with its trials, and the winner by
// each metric.
func WriteJSON(w io.Writer, results *model.Results, o rank.Options) error {
	ranking, all, err := rankConfigs(results, o)
	if err != nil {
		return err
	}
	d := document{
		Schema: Schema, RankedMetrics: []string{}, ResultsName: results.Name, Simulated: ranking.Simulated(), RankedBy: o.By, Margin: ranking.Margin,
		PrefillOnly: len(all) > 0 && !slices.ContainsFunc(all, func(e rankedConfig) bool { return !e.PrefillOnly }),
		Manifests:   map[string]manifest{}, Winners: map[string]winner{}, Tuning: results.Coverage,
	}
	for _, e := range all {
		d.addManifests(e.row.Config)
	}
	for _, m := range model.AllMetrics {
		isMeasured := slices.ContainsFunc(all, func(e rankedConfig) bool { return e.row.Pooled(m).Known })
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
	// Configs are converted one at a time as they are written, because all trials at once would take hundreds of megabytes.
	configs := func(yield func(string, jsonConfig) bool) {
		for _, e := range all {
			if !yield(e.row.Config.Name, configOf(e)) {
				return
			}
		}
	}
	return jsonout.WriteIndented(w, struct {
		document
		Configs jsonout.Object[jsonConfig] `json:"configs"`
	}{d, configs})
}

// configOf lays out one config.
func configOf(e rankedConfig) jsonConfig {
	row := e.row
	c := row.Config
	requests := 0
	for _, t := range c.Valid() {
		requests += t.Completed.Value
	}
	metrics := row.Metrics()
	f := figuresOf(metrics, pooledPrefix, requests)
	for m := range metrics.All() {
		f.addSpread(c, m)
	}
	return jsonConfig{
		configMetadata: e.configMetadata, Rank: model.Optional[int]{Value: row.Rank, Known: row.Rank > 0}, Verdict: row.Verdict, Sentence: row.Sentence(),
		Flags: row.FlagNames(), Metrics: f, Trials: trialsOf(c.Trials), Superseded: trialsOf(c.Superseded),
	}
}

// addSpread adds the mean and standard deviation of a metric across trials. The audit has no keys for those of a percentile.
func (f figures) addSpread(c *model.Config, m model.Metric) {
	suffix := ""
	if _, stat, isLatency := m.Latency(); isLatency {
		if stat != model.Mean {
			return
		}
		suffix = "_of_means_ms"
	}
	metricKey, _ := keysOf(m)
	spread := stats.TrialSpreadOf(c, m)
	if spread.N > 0 {
		f.set(metricKey, "trial_mean"+suffix, spread.Mean)
	}
	if spread.N > 1 {
		f.set(metricKey, "trial_stddev"+suffix, spread.SD)
	}
}

func trialsOf(trials []model.Trial) []jsonTrial {
	out := make([]jsonTrial, len(trials))
	for i, t := range trials {
		out[i] = jsonTrial{t, float64(t.Number), requestsOf(t), t.File, figuresOf(t.Metrics, "", t.Completed.Value)}
		// These fields refer to samples, which are not exported.
		out[i].Sparkline = model.Sparkline{}
		out[i].File = ""
		out[i].HasSamples = false
		out[i].GoodputWithin = ""
	}
	return out
}

// requestsOf is how many requests a trial sent, or null if that is unknown.
func requestsOf(t model.Trial) model.Value {
	if !t.Completed.Known {
		return ""
	}
	return model.Value(strconv.Itoa(t.Completed.Value + t.Failed.Value))
}

// addManifests adds a manifest, a description of the requests that were sent, for each of a config's trials. Its key is the
// hash of those requests.
func (d *document) addManifests(c *model.Config) {
	for _, trials := range [][]model.Trial{c.Trials, c.Superseded} {
		for _, t := range trials {
			if t.RequestsHash != "" {
				d.Manifests[t.RequestsHash] = manifest{Description: c.Workload, Requests: requestsOf(t), Rate: c.Rate, SHA256: t.RequestsHash}
			}
		}
	}
}

// addWinners adds the ranking of each group of comparable configs, under a key such as "ttft_ms:pooled_p90_ms".
func (d *document) addWinners(ranking *rank.Ranking) {
	metricKey, statistic := keysOf(ranking.By)
	if !slices.Contains(d.RankedMetrics, metricKey) {
		d.RankedMetrics = append(d.RankedMetrics, metricKey)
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
		key := metricKey + ":" + pooledPrefix + statistic
		if len(ranking.Groups) > 1 {
			key += ":" + g.Name()
		}
		d.Winners[key] = w
	}
}
