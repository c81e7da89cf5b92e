package formats

import (
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// llmperf names a file after the model and the input and output lengths. No settings are read from such a default name.
var llmPerf = &tool{name: "llmperf", defaultName: lazy.Regexp(`^[^_]+_\d+_\d+_summary$`)}

// llmPerfFormat is llmperf's *_summary.json. Its times are seconds.
var llmPerfFormat = format{
	keywords: []string{`"results_num_completed_requests"`, `"mean_input_tokens"`},
	isObject: func(o object) bool {
		return o.has("results_num_completed_requests") && o.has("results_end_to_end_latency_s_mean", "mean_input_tokens")
	},
	readObject: readLLMPerf,
}

// llmPerfKeys are the keys that readLLMPerf reads itself or ignores; any other key may be a user's setting. "api" is ignored
// because here it is a user's metadata, such as a URL, and not the kind of endpoint.
var llmPerfKeys = wordSet("version name api mean_input_tokens mean_output_tokens stddev_input_tokens stddev_output_tokens num_concurrent_requests")

// readLLMPerf adds to the file a record: one trial's figures and settings, as the file states them.
func readLLMPerf(f *file, o object) error {
	r := newRecord(llmPerf)
	result := func(name string) float64 { return number(o.get("results_" + name)) }
	// llmperf's inter-token latency is left out, because it includes the wait for the first token.
	for i, stat := range (statKeys{"mean", "quantiles_p50", "quantiles_p90", "quantiles_p95", "quantiles_p99"}) {
		r.setFigure(model.TTFT.At(model.Stats[i]), msPerSecond*result("ttft_s_"+stat))
		r.setFigure(model.E2E.At(model.Stats[i]), msPerSecond*result("end_to_end_latency_s_"+stat))
	}
	t := &r.trial
	t.Completed = toCount(result("num_completed_requests"))
	t.Failed = toCount(result("number_errors"))
	r.setMeanTokens(result("number_input_tokens_mean"), result("number_output_tokens_mean"))
	r.deriveMeanTPOT(result("number_output_tokens_mean"))
	r.setFigure(model.OutputTPS, result("mean_output_throughput_token_per_s"))
	r.setFigure(model.RPS, result("num_completed_requests_per_min")/60)
	t.Seconds = positiveOrZero(float64(t.OutputTokens) / r.figure(model.OutputTPS))
	r.deriveThroughput()
	if written := o.get("timestamp"); isUnixTime(written.Raw) {
		t.Ended = time.Unix(written.Int(), 0).UTC()
	}

	r.addSetting("isl", o.get("mean_input_tokens"))
	r.addSetting("osl", o.get("mean_output_tokens"))
	r.addSetting("concurrency", o.get("num_concurrent_requests"))
	for _, name := range []string{"stddev_input_tokens", "stddev_output_tokens"} {
		if number(o.get(name)) > 0 {
			r.addSettingsShownIfNeeded(name, o.get(name), aboutWorkload) // shown only if needed to tell configs apart
			r.lengthVariation = "varying"
		}
	}
	r.workloadStated = true // the settings above say in full how requests were made
	for _, field := range o.fields {
		if !llmPerfKeys[field.name] && !strings.HasPrefix(field.name, "results_") {
			r.addUnlessMeasured(field.name, field.value) // as a setting, unless it looks like a measurement
		}
	}
	f.addRecord(r)
	return nil
}
