package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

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
		Manifests:   map[string]manifest{}, Winners: map[string]winner{},
	}
	for _, e := range all {
		d.addManifests(e.row.Config)
	}
	for _, m := range model.AllMetrics {
		if !slices.ContainsFunc(all, func(e entry) bool { _, ok := e.row.Config.Pooled.Get(m); return ok }) {
			continue
		}
		o.By = m
		if ranking, err = rank.Rank(results, o); err != nil {
			return err
		}
		d.addWinners(ranking)
	}
	return write(w, d, all)
}

// write adds the configs to d one at a time, since all their trials at once would take hundreds of megabytes.
func write(w io.Writer, d document, all []entry) error {
	head, err := json.MarshalIndent(d, "", "  ")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	text := jsonout.EscapeControls(buffered)
	fmt.Fprintf(text, "%s,\n  \"configs\": {", bytes.TrimSuffix(head, []byte("\n}")))
	for i, e := range all {
		config, err := json.MarshalIndent(configOf(e), "    ", "  ")
		if err != nil {
			return err
		}
		fmt.Fprintf(text, "%s\n    %s: %s", ","[:min(i, 1)], string(model.ValueOf(e.row.Config.Name)), config)
	}
	fmt.Fprint(text, "\n  }\n}\n")
	return buffered.Flush()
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
		of := ""
		if _, stat, isLatency := m.Latency(); stat != model.Mean {
			continue
		} else if isLatency {
			of = "_of_means_ms"
		}
		family, _ := keysOf(m)
		spread := stats.SpreadOf(c, m)
		if spread.N > 0 {
			f.set(family, "trial_mean"+of, spread.Mean)
		}
		if spread.N > 1 {
			f.set(family, "trial_stddev"+of, spread.SD)
		}
	}
	return config{
		facts: e.facts, Rank: model.Optional[int]{Value: row.Rank, Known: row.Rank > 0}, Verdict: row.Verdict, Sentence: row.Sentence(),
		Flags: row.FlagNames(), Metrics: f, Trials: trialsOf(c.Trials), Superseded: trialsOf(c.Superseded),
	}
}

func trialsOf(trials []model.Trial) []trial {
	out := make([]trial, len(trials))
	for i, t := range trials {
		out[i] = trial{t, float64(t.Number), requestsOf(t), t.File, figuresOf(t.Metrics, "", t.Completed.Value)}
		out[i].Sparkline, out[i].File, out[i].HasSamples, out[i].GoodputWithin = model.Sparkline{}, "", false, ""
	}
	return out
}

func requestsOf(t model.Trial) model.Value {
	return model.ValueOf(model.Optional[int]{Value: t.Completed.Value + t.Failed.Value, Known: t.Completed.Known})
}

// addManifests lists what a config's trials sent, under their hashes.
func (d *document) addManifests(c *model.Config) {
	for _, t := range slices.Concat(c.Trials, c.Superseded) {
		if t.Manifest != "" {
			d.Manifests[t.Manifest] = manifest{Description: c.Workload, Requests: requestsOf(t), Rate: c.Rate, SHA256: t.Manifest}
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
			if w.Verdicts[row.Config.Name] = row.Verdict; row.Rank > 0 {
				w.Ranking = append(w.Ranking, row.Config.Name)
			}
		}
		if best := g.Best(); best != nil && ranking.By.LowerWins() {
			w.Winner, w.ValueMS = model.Known(best.Config.Name), best.Value
		} else if best != nil {
			w.Winner, w.Value = model.Known(best.Config.Name), best.Value
		}
		key := family + ":" + pooled + statistic
		if len(ranking.Groups) > 1 {
			key += ":" + g.Title()
		}
		d.Winners[key] = w
	}
}
