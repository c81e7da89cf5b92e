package export

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/results/jsonout"
	"sweeptui/results/rank"
)

// writeInferenceX writes agg_bmk.json, the results file of the InferenceX benchmark project. A trial that was imported from that
// format is written back unchanged. Any other config becomes one row of its pooled figures. Invalid trials, and configs that an
// edit of the sweep removed, are left out, since the format has no way to mark them.
func writeInferenceX(w io.Writer, results *model.Results, o rank.Options) error {
	ranking, err := rank.Rank(results, o)
	if err != nil {
		return err
	}
	rows := []model.Value{}
	for row := range ranking.Rows() {
		if row.Config.RemovedByEdit {
			continue
		}
		trials := row.Config.Valid()
		if slices.ContainsFunc(trials, func(t *model.Trial) bool { return t.InferenceXRow == "" }) {
			pooled, err := inferenceXRow(row.Config)
			if err != nil {
				return err
			}
			rows = append(rows, model.ValueOf(pooled))
			continue
		}
		for _, t := range trials {
			rows = append(rows, t.InferenceXRow)
		}
	}
	return jsonout.WriteIndented(w, rows)
}

// inferenceXRow converts a config's pooled figures to a row of agg_bmk.json, in which latencies are in seconds.
func inferenceXRow(c *model.Config) (row model.Params, err error) {
	output, hasOutput := c.Pooled.Get(model.OutputTPS)
	total, hasTotal := c.Pooled.Get(model.TotalTPS)
	for _, need := range []struct {
		met  bool
		what string
	}{
		{c.Concurrency > 0 && c.Rate == 0, "a closed loop at a stated concurrency"},
		{c.GPUs > 0, "a count of GPUs (resources.gpus or server.gpus)"},
		{c.Params.Get("isl") != "" && c.Params.Get("osl") != "", "isl and osl"},
		{hasOutput && hasTotal, "output and total throughput"},
	} {
		if !need.met {
			return nil, fmt.Errorf("the inferencex format needs %s, which %s lacks; --where can leave it out", need.what, c.Name)
		}
	}
	// These fields of the format describe the hardware and software. They come from the params of the same names.
	for _, name := range []string{"hw", "image", "model", "infmax_model_prefix", "framework", "precision"} {
		row = row.With(name, cmp.Or(c.Params.Get(name), `"unknown"`))
	}
	for _, p := range c.Params {
		if name := strings.ReplaceAll(p.Name, "-", "_"); strings.HasSuffix(name, "dp_attention") {
			row = row.With(name, model.ValueOf(p.Value.String())) // InferenceX writes this boolean as a string
		} else if name != "concurrency" {
			row = row.With(name, p.Value)
		}
	}
	set := func(name string, v float64) { row = row.With(name, model.ValueOf(v)) }
	gpus := float64(c.GPUs)
	// A disaggregated server's input is divided by its prefill GPUs alone, and its output by its decode GPUs.
	prefill, _ := row.Get("num_prefill_gpu").Number()
	decode, _ := row.Get("num_decode_gpu").Number()
	set("conc", float64(c.Concurrency))
	set("num_gpus", gpus)
	set("tput_per_gpu", total/gpus)
	set("output_tput_per_gpu", output/cmp.Or(decode, gpus))
	set("input_tput_per_gpu", (total-output)/cmp.Or(prefill, gpus))
	for m, ms := range c.Pooled.All() {
		if l, stat, isLatency := m.Latency(); isLatency {
			name := inferenceXNames.Replace(stat.String() + "_" + l.String())
			set(name, ms/1000)
			if l == model.TPOT {
				set(strings.Replace(name, "tpot", "intvty", 1), 1000/ms) // "interactivity": tokens/s for each user
			}
		}
	}
	if date := c.Provenance.Date; !date.IsZero() {
		row = row.With("date", model.ValueOf(date.Format(time.RFC3339)))
	}
	setIfMissing := func(name, value string) {
		if value != "" && row.Get(name) == "" {
			row = row.With(name, model.ValueOf(value))
		}
	}
	setIfMissing("commit", c.Provenance.Commit)
	setIfMissing("engine_version", c.Provenance.Engine)
	setIfMissing("gpu", c.Provenance.GPU)
	if c.Simulated {
		row = row.With("simulated", "true")
	}
	return row, nil
}

// inferenceXNames turns our names of latencies and statistics into InferenceX's.
var inferenceXNames = strings.NewReplacer("p50", "median", "e2e", "e2el")
