package formats

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

// This file reads the reports of the load generator GuideLLM into records. A record is one trial as a file states it: its figures and
// its settings.

var guideLLM = &tool{name: "GuideLLM"}

// guideLLMFormat is GuideLLM's benchmarks.json: a trial for each load.
var guideLLMFormat = format{
	keywords:   []string{`"guidellm_version"`, `"generative_benchmark"`, `"time_to_first_token_ms"`},
	isObject:   func(o object) bool { return o.get("benchmarks").Get("0.metrics.time_to_first_token_ms").Exists() },
	readObject: readGuideLLM,
}

func readGuideLLM(f *file, report object) error {
	options := report.get("args", "config")
	if spec := options.Get("spec"); spec.IsObject() {
		options = spec
	}
	var benchmark object
	var err error
	report.get("benchmarks").ForEach(func(_, value gjson.Result) bool {
		benchmark.splitFields(value)
		requests := benchmark.get("requests")
		if arrayLength(requests.Get("successful"))+arrayLength(requests.Get("errored")) > maxRequestsInTrial {
			err = errTooManyRequests
			return false
		}
		r := newRecord(guideLLM)
		r.noteDate(benchmark.get("end_time", "start_time"))
		r.readGuideFigures(benchmark)
		r.readGuideSettings(benchmark, options)
		if _, streamed := r.trial.Metrics.Get(model.TTFT.At(model.Mean)); streamed {
			r.attachSamples(f, benchmark, guideSamples)
		}
		f.addRecord(r)
		r.clearDatasetLengths() // with a data set, the measured lengths must not define the workload
		return len(f.records) <= maxTrialsInFile
	})
	return err
}

func (r *record) readGuideFigures(benchmark object) {
	var metrics object
	metrics.splitFields(benchmark.get("metrics"))
	successful := func(name string) gjson.Result { return metrics.get(name).Get("successful") }
	keys := statKeys{"mean", "median", "percentiles.p90", "percentiles.p95", "percentiles.p99"}
	r.setLatency(model.TTFT, successful("time_to_first_token_ms"), keys, msPerMillisecond)
	r.setLatency(model.TPOT, successful("inter_token_latency_ms"), keys, msPerMillisecond) // GuideLLM's time_per_output_token_ms is not our TPOT
	r.setLatency(model.E2E, successful("request_latency"), keys, msPerSecond)
	r.setFigure(model.OutputTPS, number(successful("output_tokens_per_second").Get("mean")))
	r.setFigure(model.TotalTPS, number(successful("tokens_per_second").Get("mean")))
	r.setFigure(model.RPS, number(successful("requests_per_second").Get("mean")))

	totals := benchmark.get("request_totals")
	if !totals.Exists() {
		totals = metrics.get("request_totals")
	}
	t := &r.trial
	t.Completed = count(totals.Get("successful"))
	t.Failed = count(totals.Get("errored")) // "incomplete" requests were cut off by the time limit, and did not fail
	t.Seconds = positiveOrZero(number(benchmark.get("duration")))
	t.InputTokens = count(successful("prompt_token_count").Get("total_sum")).Value
	t.OutputTokens = count(successful("output_token_count").Get("total_sum")).Value
}

// readGuideSettings looks for each setting in the places where the versions of the format keep it.
func (r *record) readGuideSettings(benchmark object, options gjson.Result) {
	config := benchmark.get("config", "args")
	r.addSetting("model", config.Get("backend.model"))
	r.addSetting("model", benchmark.get("worker").Get("backend_model"))
	r.addSetting("model", firstPresent(options, "model", "backend.model", "backend_kwargs.model"))
	api := firstPresent(options, "request_format", "request_type", "backend.request_format", "backend_kwargs.request_format").Str
	if strings.Contains(cmp.Or(api, benchmark.get("requests").Get("successful.0.request_type").Str), "chat") {
		r.setChat()
	}
	r.readGuideStrategy(config.Get("strategy"))
	r.addSettingsShownIfNeeded("requests", firstPresent(config, "max_number", "constraints.max_requests.max_num"), aboutLoad)
	r.addSettingsShownIfNeeded("duration", firstPresent(config, "max_duration", "constraints.max_seconds.max_duration", "constraints.max_duration.max_duration"), aboutLoad)
	r.addSettingsShownIfNeeded("seed", firstPresent(options, "random_seed", "seed.value"), aboutLoad)
	r.addSettingsShownIfNeeded("", benchmark.get("extras"), aboutServer)
	r.addSettingsShownIfNeeded("url", firstPresent(benchmark.Result, "worker.backend_target", "config.backend.target"), opaqueID)
	for _, data := range []gjson.Result{options.Get("data"), benchmark.get("request_loader").Get("data"), config.Get("requests.data")} {
		if !isBlank(data) {
			r.readGuideData(data)
			r.workloadStated = true
			return
		}
	}
}

func (r *record) readGuideStrategy(strategy gjson.Result) {
	kind := firstPresent(strategy, "type_", "kind")
	switch kind.Str {
	case "synchronous":
		r.addSetting("concurrency", jsonNumber(1))
	case "concurrent":
		r.addSetting("concurrency", strategy.Get("streams"))
	case "throughput":
		r.addSetting("concurrency", strategy.Get("max_concurrency"))
		r.addSetting("rate", jsonNull)
	case "trace", "replay":
		r.trace = true
	default:
		r.addSetting("rate", strategy.Get("rate"))
		r.addSetting("arrival", kind)
	}
}

// readGuideData reads what requests were made from: a file, a data set, or lengths as JSON or as "prompt_tokens=256,output_tokens=128".
func (r *record) readGuideData(data gjson.Result) {
	if arrayLength(data) == 1 {
		data = data.Get("0")
	}
	const maxInlineJSON = 64 << 10                                          // bytes
	written := strings.TrimSuffix(strings.TrimPrefix(data.Str, "['"), "']") // a list, as Python prints it
	if strings.HasPrefix(written, "{") && len(written) <= maxInlineJSON && gjson.Valid(written) {
		data = gjson.Parse(written)
	}
	synthetic := data.Get("prompt_tokens").Exists()
	set := func(name string, v gjson.Result) { r.setGuideDataOption(name, v, synthetic) }
	switch {
	case data.IsObject():
		flatten("", data, set)
	case strings.Contains(written, "_tokens="):
		for pair := range strings.SplitSeq(written, ",") {
			name, value, _ := strings.Cut(pair, "=")
			set(strings.TrimSpace(name), jsonString(value))
		}
	case written != "":
		r.addSetting("dataset", jsonString(written))
	default:
		r.addSetting("dataset", data)
	}
}

func (r *record) setGuideDataOption(name string, v gjson.Result, synthetic bool) {
	key := classifyKey(name).name // our name for it, such as isl for prompt_tokens
	// These options do not distinguish one workload from another.
	ignored := name == "samples" || name == "source" && synthetic || v.Str == "synthetic_text" || name == "turns" && number(v) == 1
	switch {
	case key == "isl" || key == "osl":
		r.addSetting(name, v)
	case ignored:
	case name == "path" || name == "source":
		r.addSetting("dataset", v)
	default:
		r.addSettingsShownIfNeeded(name, v, aboutWorkload)
		if strings.HasPrefix(name, "output_tokens_") && number(v) > 0 {
			r.lengthVariation = "varying"
		}
	}
}

// guideSamples reads a benchmark's individual requests.
func guideSamples(benchmark object) model.Recording {
	recording := model.Recording{Seconds: positiveOrZero(number(benchmark.get("duration")))}
	var request object
	for _, outcome := range []string{"successful", "errored"} {
		benchmark.get("requests").Get(outcome).ForEach(func(_, value gjson.Result) bool {
			if !value.IsObject() {
				return true
			}
			request.splitFields(value)
			s := model.Sample{
				Start: msPerSecond * positiveOrZero(number(request.get("request_start_time", "start_time"))),
				Input: count(request.get("prompt_tokens")).Value,
			}
			if outcome == "errored" {
				s.Error = cmp.Or(errorCause(firstPresent(value, "error", "info.error").Str), "failed")
			} else {
				s.TTFT = positiveOrZero(number(request.get("time_to_first_token_ms")))
				s.E2E = msPerSecond * positiveOrZero(number(request.get("request_latency")))
				s.Output = count(request.get("output_tokens")).Value
			}
			recording.Samples = append(recording.Samples, s)
			return true
		})
	}
	sortByStart(recording.Samples)
	return recording
}
