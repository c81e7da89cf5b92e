package inferencex

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// This file converts the benchmark client's raw result into a row of agg_bmk.json, the file in which InferenceX's CI collects
// its results. j.Entry is the job's item of the CI matrix, and j.Dialect the version of InferenceX whose output is imitated.
// Its traits say how that version differs from the others.

// A jsonObject collects the members of a JSON object, in order.
type jsonObject model.Params

func add[T any](f *jsonObject, name string, v T) {
	*f = append(*f, model.Param{Name: name, Value: model.ValueOf(v)})
}

// settingFields returns the fields of a result row that come from the job's settings, not from measurement.
func (j *Job) settingFields() (row jsonObject) {
	e := &j.Entry
	add(&row, "hw", e.Runner) // the kind of machine, such as h200
	add(&row, "image", e.Image)
	add(&row, "model", e.Model)
	add(&row, "infmax_model_prefix", e.ModelPrefix)
	add(&row, "framework", e.Framework)
	add(&row, "precision", e.Precision)
	add(&row, "spec_decoding", e.SpecDecoding)
	add(&row, "disagg", e.Disagg.Value && !j.isAggregate())
	if e.Router != nil {
		add(&row, "router", e.Router)
	}
	if e.Transfer != "" {
		add(&row, "kv_p2p_transfer", e.Transfer)
	}
	add(&row, "is_multinode", e.Multinode())
	if !e.Multinode() {
		row.addParallelism("", e.Parallelism)
		return row
	}
	for i, w := range []*Worker{e.Prefill, e.Decode} {
		prefix := workerPrefixes[i]
		row.addParallelism(prefix, &w.Parallelism)
		add(&row, prefix+"num_workers", w.Count)
		if w.Hardware != "" {
			add(&row, prefix+"hw", w.Hardware)
		}
	}
	return row
}

// workerPrefixes begin the names of a multi-node result's fields.
var workerPrefixes = []string{"prefill_", "decode_"}

func (f *jsonObject) addParallelism(prefix string, s *Parallelism) {
	add(f, prefix+"tp", s.TP)
	if s.ExtraParallelism != nil {
		add(f, prefix+"pp", s.PP)
		add(f, prefix+"dcp_size", s.DCP)
		add(f, prefix+"pcp_size", s.PCP)
	}
	add(f, prefix+"ep", s.EP)
	add(f, prefix+"dp_attention", strconv.FormatBool(s.DPAttn))
}

// Convert makes a row of agg_bmk.json from the benchmark client's file. A multi-node job's GPU counts are in the file's
// name: _gpus_N in all, _ctx_N for prefill and _gen_N for decode.
func (j *Job) Convert(filename string, raw model.Params) (model.Params, error) {
	conc, hasConc := raw.Get("max_concurrency").Number()
	total, hasTotal := raw.Get("total_token_throughput").Number()
	output, hasOutput := raw.Get("output_throughput").Number()
	if !hasConc || !hasTotal || !hasOutput || !raw.Get("model_id").IsString() {
		return nil, errors.New("the result lacks one of model_id, max_concurrency, total_token_throughput and output_throughput")
	}
	// Without GPUs set aside for decode, the prefill workers do both.
	noDecodeGPUs := j.isAggregate() || gpuCount(filename, "gen").Value == 0 || !gpuCount(filename, "ctx").Known
	if j.Dialect.traits().prefillMayDecode && j.Entry.Multinode() && noDecodeGPUs {
		j = j.withoutDecode()
	}
	row := jsonObject(model.Params(j.settingFields()).With("model", raw.Get("model_id")))
	add(&row, "conc", int(conc))
	add(&row, "isl", j.Entry.ISL)
	add(&row, "osl", j.Entry.OSL)
	if err := j.addThroughput(&row, filename, total, output); err != nil {
		return nil, err
	}
	if err := row.addLatencies(raw); err != nil {
		return nil, err
	}
	if j.Dialect.traits().reportsRecipeAndPower {
		add(&row, "recipe_fingerprint", j.Entry.recipeFingerprint())
		add(&row, "power_metric_schema_version", 2)
		add(&row, "power_valid", 0) // the row has no measurement of power
	}
	return model.Params(row), nil
}

// isAggregate reports whether a multi-node job counts as not disaggregated. Its rows then count all its GPUs as one pool,
// whatever the result file's name says.
func (j *Job) isAggregate() bool {
	e := &j.Entry
	return j.Dialect.traits().marksAggregateGPUs && e.Multinode() && (!e.Disagg.Value || e.Decode.Count == 0)
}

// recipeFingerprint is InferenceX's own hash of the server's configuration, if the matrix has one.
func (e *Entry) recipeFingerprint() string { return e.Extra.Get("recipe-fingerprint").String() }

// withoutDecode returns a copy of the job with the decode parallelism cleared, which is how InferenceX reports a job whose
// prefill workers also decode.
func (j Job) withoutDecode() *Job {
	decode := *j.Entry.Decode
	decode.Parallelism = Parallelism{DPAttn: decode.DPAttn, ExtraParallelism: &ExtraParallelism{PP: 1, DCP: 1, PCP: 1}}
	j.Entry.Decode = &decode
	return &j
}

var countInName = lazy.Regexp(`_(gpus|ctx|gen)_(\d{1,6})`)

// gpuCount returns N from the last _KIND_N in a file's name. kind is gpus, ctx or gen.
func gpuCount(filename, kind string) (count model.Optional[int]) {
	for _, match := range countInName().FindAllStringSubmatch(filename, -1) {
		if n, _ := strconv.Atoi(match[2]); match[1] == kind {
			count = model.Known(n)
		}
	}
	return count
}

// addThroughput adds the throughputs per GPU and, for a multi-node job, its GPU counts. total and output are in tokens/s.
func (j *Job) addThroughput(row *jsonObject, filename string, total, output float64) error {
	all := j.Entry.gpus()
	inputGPUs := all
	outputGPUs := all
	if j.Entry.Multinode() {
		gpus := gpuCount(filename, "gpus")
		prefill := gpuCount(filename, "ctx")
		decode := gpuCount(filename, "gen")
		if j.Dialect.traits().prefillMayDecode && (j.isAggregate() || !prefill.Known || !decode.Known) {
			prefill = gpus
			decode = model.Known(0)
		}
		switch {
		case !gpus.Known:
			return errors.New("the result's file name has no _gpus_ count")
		case prefill.Value == 0 || decode.Value == 0 && !j.Dialect.traits().prefillMayDecode:
			return errors.New("the result's file name lacks a _ctx_ or _gen_ count above 0")
		}
		if j.isAggregate() {
			add(row, "num_aggregate_gpu", gpus.Value)
		}
		add(row, "num_prefill_gpu", prefill.Value)
		add(row, "num_decode_gpu", decode.Value)
		all = prefill.Value + decode.Value
		inputGPUs = prefill.Value
		outputGPUs = cmp.Or(decode.Value, prefill.Value)
	}
	add(row, "tput_per_gpu", total/float64(all))
	add(row, "output_tput_per_gpu", output/float64(outputGPUs))
	add(row, "input_tput_per_gpu", (total-output)/float64(inputGPUs))
	return nil
}

// addLatencies adds each latency in seconds, and for each TPOT its inverse, which InferenceX calls interactivity (intvty).
func (f *jsonObject) addLatencies(raw model.Params) error {
	for _, p := range raw {
		ms, isNumber := p.Value.Number()
		name := strings.ReplaceAll(p.Name, "_ms", "")
		if isNumber && strings.HasSuffix(p.Name, "ms") {
			add(f, name, ms/1000)
		}
		switch {
		case !strings.Contains(name, "tpot") || p.Value.IsList():
		case ms > 0:
			add(f, strings.ReplaceAll(name, "tpot", "intvty"), 1000/ms)
		case !strings.HasPrefix(name, "std_"): // a standard deviation of 0 is valid
			return fmt.Errorf("%s is %s, as when every request fails", p.Name, cmp.Or(string(p.Value), "null"))
		}
	}
	return nil
}
