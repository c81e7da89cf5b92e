package formats

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// AIPerf is NVIDIA's load generator. Its summary becomes a record: one trial's figures and settings, as a file states them.

var aiperf = &tool{name: "AIPerf"}

// aiperfSummaryFormat is AIPerf's profile_export_aiperf.json, which GenAI-Perf's export resembles.
var aiperfSummaryFormat = format{
	keywords: []string{`"aiperf_version"`, `"request_latency"`, `"error_request_count"`},
	isObject: func(o object) bool {
		hasLatency := o.get("request_latency", "time_to_first_token").Get("avg").Exists()
		failedOutright := o.has("input_config") && o.has("error_request_count", "error_summary", "request_count")
		// A file with timeslices has figures for each interval of time, and is not the summary.
		return !o.has("timeslices") && (hasLatency || failedOutright)
	},
	readObject: readAIPerfSummary,
}

// aiperfLatencies are AIPerf's names for our latencies. Its inter-token latency is what others call TPOT.
var aiperfLatencies = map[model.Latency]string{
	model.TTFT: "time_to_first_token",
	model.TPOT: "inter_token_latency",
	model.ITL:  "inter_chunk_latency",
	model.E2E:  "request_latency",
}

// msPerUnit returns the milliseconds in a unit, or NaN for a unit that is no time.
func msPerUnit(unit string) float64 {
	switch strings.ToLower(strings.Trim(unit, " .")) {
	case "ns", "nanoseconds":
		return 1e-6
	case "us", "µs", "microseconds":
		return 1e-3
	case "ms", "milliseconds":
		return msPerMillisecond
	case "s", "sec", "seconds":
		return msPerSecond
	}
	return math.NaN()
}

func msPerUnitOf(metric gjson.Result) float64 { return msPerUnit(metric.Get("unit").Str) }

func readAIPerfSummary(f *file, o object) error {
	r := newRecord(aiperf)
	if err := r.readAIPerfFigures(o); err != nil {
		return err
	}
	r.noteDate(o.get("end_time", "start_time"))
	config := o.get("input_config")
	r.readAIPerfConfig(config, r.readAIPerfPhase(f, config))
	f.addRecord(r)
	r.clearDatasetLengths()
	return nil
}

// clearDatasetLengths discards the measured lengths of a trial that used a data set. With a time limit, a faster server gets
// further through the data set and so sees other mean lengths, which must not make it a separate workload.
func (r *record) clearDatasetLengths() {
	if r.settingValue("dataset") != "" {
		r.measuredLengths = lengths{}
	}
}

func (r *record) readAIPerfFigures(o object) error {
	average := func(name string) float64 { return number(o.get(name).Get("avg")) }
	for _, l := range model.Latencies {
		name := aiperfLatencies[l]
		metric := o.get(name)
		if math.IsNaN(msPerUnitOf(metric)) && average(name) > 0 {
			return fmt.Errorf("the unit of %s must be ns, us, ms or sec, not %.20q", name, metric.Get("unit").Str)
		}
		r.setLatency(l, metric, statKeys{"avg", "p50", "p90", "p95", "p99"}, msPerUnitOf(metric))
	}
	t := &r.trial
	t.Completed = toCount(average("request_count"))
	t.Failed = model.Known(toCount(average("error_request_count")).Value) // AIPerf omits the count when it is 0
	if !t.Completed.Known && t.Metrics.IsZero() {
		t.Completed = model.Known(0)
	}
	t.Seconds = positiveOrZero(average("benchmark_duration") * msPerUnitOf(o.get("benchmark_duration")) / msPerSecond)
	tokens := func(total, mean string) int {
		return toCount(cmp.Or(positiveOrZero(average(total)), average(mean)*float64(t.Completed.Value))).Value
	}
	t.InputTokens = tokens("total_isl", "input_sequence_length")
	t.OutputTokens = tokens("total_osl", "output_sequence_length")
	t.AskedTokens = count(o.get("requested_osl").Get("sum")).Value
	t.FirstError = errorCause(o.get("error_summary").Get("0.error_details.message").Str)
	if o.get("was_cancelled").Bool() {
		t.Invalid = "the benchmark was cancelled"
	}
	output := average("output_token_throughput")
	r.setFigure(model.OutputTPS, output)
	if t.InputTokens > 0 {
		r.setFigure(model.TotalTPS, output*(1+float64(t.InputTokens)/float64(t.OutputTokens)))
	}
	// A stated total replaces the computed one. setFigure ignores a figure that is missing.
	r.setFigure(model.TotalTPS, average("total_token_throughput"))
	r.setFigure(model.RPS, average("request_throughput"))
	r.setFigure(model.Goodput, average("goodput"))
	return nil
}

// readAIPerfConfig takes settings from AIPerf's options, in the old layout or the newer one of models, datasets and phases.
// load is the options of the measured phase. The saved command line is never read, because it can hold an API key.
func (r *record) readAIPerfConfig(config, load gjson.Result) {
	r.workloadStated = config.Exists() // the settings say in full how requests were made
	data := firstPresent(config, "datasets.0", "input")
	r.addSetting("model", firstPresent(config, "endpoint.model_names.0", "models.items.0.name", "model_names.0", "model.0"))
	api := firstPresent(config, "endpoint.type", "endpoint_type")
	if api.Str != "completions" {
		r.addSetting("api", api)
	}
	r.addSetting("dataset", firstPresent(data, "public_dataset", "dataset", "file", "path"))
	r.addSetting("isl", firstPresent(data, "prompt.input_tokens.mean", "prompts.isl.mean", "prompts.isl.value", "synthetic_tokens.mean", "prompts.isl"))
	osl := firstPresent(data, "prompt.output_tokens.mean", "prompts.osl.mean", "prompts.osl.value", "output_tokens.mean", "prompts.osl")
	if osl.Num >= 0 { // -1 is no limit
		r.addSetting("osl", osl)
	}
	r.addSetting("concurrency", load.Get("concurrency"))
	r.addSetting("rate", firstPresent(load, "request_rate", "rate"))
	r.addSetting("requests", firstPresent(load, "request_count", "requests"))
	r.addSetting("duration", firstPresent(load, "benchmark_duration", "duration"))
	r.trace = data.Get("fixed_schedule").Bool() || load.Get("type").Str == "fixed_schedule"
	// GenAI-Perf has a default size for images, and sends them only to an endpoint that is made for them.
	textOnly := config.Get("perf_analyzer").Exists() && (api.Str == "chat" || api.Str == "completions" || api.Str == "kserve")
	r.readAIPerfData(data, textOnly)
	r.addSettingsShownIfNeeded("", load, aboutLoad)
	r.addSettingsShownIfNeeded("extra", config.Get("endpoint.extra"), aboutLoad)
	r.addSettingsShownIfNeeded("streaming", config.Get("endpoint.streaming"), aboutLoad)
	r.addSettingsShownIfNeeded("url", firstPresent(config, "endpoint.urls.0", "endpoint.url"), opaqueID) // the last resort for a name
}

// aiperfPromptName matches the data set options, other than the mean lengths, that change what requests contain.
var aiperfPromptName = lazy.Regexp(`stddev$|prefix|turn|distribution|^(image|audio|video)`)

// unusedMedia reports whether an option belongs to images, audio or video that have no size, and so are not sent.
func unusedMedia(data gjson.Result, option string, textOnly bool) bool {
	medium, _, _ := strings.Cut(option, ".")
	if medium != "image" && medium != "images" && medium != "audio" && medium != "video" {
		return false
	}
	size := firstPresent(data.Get(medium), "width.mean", "width.value", "width", "length.mean", "length.value", "length")
	return textOnly || positiveOrZero(number(size)) == 0
}

// readAIPerfData keeps the other options of the data set. An option that is 0 is not in use.
func (r *record) readAIPerfData(data gjson.Result, textOnly bool) {
	flatten("", data, func(name string, v gjson.Result) {
		if number(v) == 0 || unusedMedia(data, name, textOnly) {
			return
		}
		if aiperfPromptName().MatchString(name) {
			r.addSettingsShownIfNeeded(name, v, aboutWorkload)
			if strings.HasSuffix(name, "stddev") {
				r.lengthVariation = "varying"
			}
		} else if !strings.HasSuffix(name, ".mean") { // the means were already added as isl and osl
			r.addSettingsShownIfNeeded(name, v, aboutLoad)
		}
	})
}
