package formats

import (
	"cmp"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

var inferenceX = &tool{name: "InferenceX", statesAllServerSettings: true}

// inferenceXFormat is an entry of the aggregate JSON files of InferenceX, a public benchmark of inference engines. An entry is one
// trial, either of synthetic prompts with set lengths or of replayed agent conversations ("agentic"). Its times are seconds.
// In its keys, tput is throughput, conc concurrency and hw hardware.
var inferenceXFormat = format{
	keywords: []string{`"tput_per_gpu"`, `"infmax_model_prefix"`, `"hw"`},
	isObject: func(o object) bool {
		return o.has("hw") && o.has("tput_per_gpu", "request_metrics", "scenario_type", "mean_ttft", "median_ttft") && !o.has("task")
	},
	readObject: readInferenceX,
}

// inferenceXVariation labels how lengths vary in InferenceX's benchmarks. Its CI sets a range ratio that its files do not
// state.
const inferenceXVariation = "InferenceX lengths"

var (
	// inferenceXFigures maps keys such as p99_ttft to their metrics. E2E is spelled e2el or ttlt.
	inferenceXFigures = latencyKeys("", "e2el", "ttlt")
	// Entries gain measured keys with each version, so a number is a setting only if it is known to be one.
	inferenceXNumericSettings = wordSet("conc users isl osl tp ep pp dp dcp_size pcp_size num_workers num_prefill_gpu num_decode_gpu num_gpus allocated_cpu_dram_gb")
)

func readInferenceX(f *file, o object) error {
	r := newRecord(inferenceX)
	r.trial.InferenceXRow = model.Value(o.Get("@ugly").Raw) // the whole entry, so that an export can give it back unchanged
	for _, field := range o.fields {
		r.readInferenceXField(field.name, field.value)
	}
	r.readThroughputPerGPU(o)
	r.readOutcome(o.get("benchmark_outcome"))
	if o.has("request_metrics", "num_requests_total") || strings.HasPrefix(o.get("scenario_type").Str, "agentic") {
		r.readAgentic(o)
	} else {
		r.lengthVariation = inferenceXVariation
		r.workloadStated = o.has("isl") // whether the settings say in full how requests were made
		if !r.workloadStated {
			r.inferLengths()
		}
	}
	f.addRecord(r)
	return nil
}

func (r *record) readInferenceXField(name string, v gjson.Result) {
	if m, ok := inferenceXFigures[name]; ok {
		r.setFigure(m, msPerSecond*number(v))
		return
	}
	isWord := math.IsNaN(number(v)) && !v.IsObject() && !v.IsArray()
	switch {
	case (name == "isl" || name == "osl") && number(v) == 0:
		// Agentic entries have no lengths.
	case inferenceXNumericSettings[strings.TrimPrefix(strings.TrimPrefix(name, "prefill_"), "decode_")]:
		r.addSetting(name, v)
	case name == "dataset" && v.IsObject():
		r.addSetting(name, firstPresent(v, "loader", "hf_dataset_name"))
	case name == "router" || name == "kv_offload_backend":
		flatten(name, v, r.addSetting)
	case name == "commit" || name == "engine_version" || name == "gpu": // keys that sweeptui's export in this format adds
		r.addSettingsShownIfNeeded(name, v, aboutServer)
	case name == "scenario_type":
		r.keepSetting(setting{name: "scenario", value: valueOf(v), about: aboutWorkload})
	case isWord && !strings.HasPrefix(name, "power_") && !strings.Contains(name, "tput"):
		r.addUnlessMeasured(name, v) // as a setting
	}
}

// readOutcome takes the counts of requests, which newer entries have. An entry is written even if its benchmark failed.
func (r *record) readOutcome(outcome gjson.Result) {
	t := &r.trial
	t.Completed = count(outcome.Get("completed"))
	t.Failed = count(outcome.Get("failed"))
	if !t.Failed.Known {
		r.countFailures(number(outcome.Get("requested")))
	}
	if status := outcome.Get("status").Str; failedStatus[status] {
		t.Invalid = "its status is " + status
	}
}

// readThroughputPerGPU turns an entry's figures per GPU back into totals. InferenceX divides output throughput by the decode GPUs only.
func (r *record) readThroughputPerGPU(o object) {
	size := func(name string) float64 { return cmp.Or(r.settingNumber(name), 1) }
	decodeGPUs := r.settingNumber("num_decode_gpu")
	// pcp is prefill context parallelism.
	gpus := cmp.Or(r.settingNumber("num_prefill_gpu")+decodeGPUs, r.settingNumber("gpus"), r.settingNumber("tp")*size("pp")*size("pcp_size"))
	output := number(o.get("output_tput_per_gpu"))
	total := number(o.get("tput_per_gpu"))
	r.gpus = toCount(gpus).Value
	if r.gpus == 0 {
		r.setFigure(model.OutputTPSPerGPU, output)
		r.setFigure(model.TotalTPSPerGPU, total)
		return
	}
	r.setFigure(model.OutputTPS, output*cmp.Or(decodeGPUs, gpus))
	r.setFigure(model.TotalTPS, total*gpus)
}

// inferLengths estimates mean lengths from latencies and throughput. Early InferenceX entries state no lengths, and one file
// can mix workloads.
func (r *record) inferLengths() {
	mean := func(l model.Latency) float64 { return r.figure(l.At(model.Mean)) }
	output := (mean(model.E2E)-mean(model.TTFT))/mean(model.TPOT) + 1
	input := output
	if rate := r.figure(model.OutputTPS); rate > 0 {
		input = output * (r.figure(model.TotalTPS) - rate) / rate
	}
	if positiveOrZero(input) > 0 && positiveOrZero(output) > 0 {
		r.measuredLengths = lengths{input: input, output: output, requests: 1}
		r.workloadStated = true
	}
}

// readAgentic reads both layouts of an agentic entry: flat, and nested under request_metrics.
func (r *record) readAgentic(o object) {
	nested := o.get("request_metrics")
	keys := statKeys{"mean", "p50", "p90", "p95", "p99"}
	r.setLatency(model.TTFT, nested.Get("latency.ttft"), keys, msPerSecond)
	r.setLatency(model.TPOT, nested.Get("latency.tpot"), keys, msPerSecond) // the entry's itl is a copy of this, and is not read
	r.setLatency(model.E2E, nested.Get("latency.e2el"), keys, msPerSecond)

	flatOrNested := func(flat, path string) float64 {
		if o.has(flat) {
			return number(o.get(flat))
		}
		return number(nested.Get(path))
	}
	r.setFigure(model.OutputTPS, flatOrNested("output_tput_tps", "throughput.output.tokens_per_second"))
	r.setFigure(model.TotalTPS, flatOrNested("total_tput_tps", "throughput.total.tokens_per_second"))
	t := &r.trial
	t.Seconds = positiveOrZero(flatOrNested("duration_seconds", "throughput.duration_seconds"))
	t.Completed = count(o.get("num_requests_successful"))
	if t.Completed.Known {
		warmup := count(o.get("request_accounting").Get("records_warmup_dropped")).Value
		t.Failed = toCount(number(o.get("num_requests_total")) - float64(warmup+t.Completed.Value))
		r.setFigure(model.RPS, float64(t.Completed.Value)/t.Seconds)
	}
	r.workloadStated = true
}
