package formats

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

var inferencePerf = &tool{name: "inference-perf", defaultName: lazy.Regexp(`^(stage_\d+|summary)_lifecycle_metrics$`)}

// inferencePerfFormat is inference-perf's stage_N_lifecycle_metrics.json. Its times are seconds.
var inferencePerfFormat = format{
	keywords: []string{`"load_summary"`},
	isObject: func(o object) bool {
		// Its Prometheus reports have the same outline, with the server's view and no count of requests sent.
		return o.has("successes") && o.get("load_summary").Get("count").Exists()
	},
	readObject: readInferencePerf,
	combine:    dropStageSummaries,
}

func readInferencePerf(f *file, o object) error {
	r := newRecord(inferencePerf)
	t := &r.trial
	successes := o.get("successes")
	t.Completed = count(successes.Get("count"))
	t.Failed = count(o.get("failures").Get("count"))
	r.setFigure(model.OutputTPS, number(successes.Get("throughput.output_tokens_per_sec")))
	r.setFigure(model.TotalTPS, number(successes.Get("throughput.total_tokens_per_sec")))
	r.setFigure(model.RPS, number(successes.Get("throughput.requests_per_sec")))
	t.Seconds = positive(float64(t.Completed.Value) / r.figure(model.RPS))
	output := number(first(successes, "output_tokens.mean", "output_len.mean"))
	r.setMeanTokens(number(first(successes, "prompt_tokens.mean", "prompt_len.mean")), output)

	// Its inter-token latency is left out: it has counted every line of the stream, and now splits chunks into tokens.
	latency := successes.Get("latency")
	keys := statKeys{"mean", "median", "p90", "p95", "p99"}
	r.setLatency(model.TTFT, latency.Get("time_to_first_token"), keys, second)
	r.setLatency(model.E2E, latency.Get("request_latency"), keys, second)
	if successes.Get("output_tokens").Exists() {
		r.setLatency(model.TPOT, latency.Get("time_per_output_token"), keys, second)
	} else { // earlier versions divide by lines, blank ones included, and state about half the true TPOT
		r.deriveMeanTPOT(output)
	}
	r.readInferencePerfLoad(o.get("load_summary"))
	f.add(r)
	return nil
}

// maxScheduleDelay is how late, in milliseconds, an open loop's requests may leave on average.
const maxScheduleDelay = 100

func (r *record) readInferencePerfLoad(load gjson.Result) {
	if concurrency := load.Get("concurrency"); !isBlank(concurrency) { // its rate is then only a means to fill the streams
		r.set("concurrency", concurrency)
		return
	}
	if rate := load.Get("requested_rate"); !isBlank(rate) {
		r.set("rate", rate)
		// A late request's wait is in none of its latencies.
		if delay := second * number(load.Get("schedule_delay.mean")); delay > max(maxScheduleDelay, r.figure(model.E2E.At(model.Mean))/20) {
			r.trial.ClientBound = fmt.Sprintf("requests left %s late on average", model.Milliseconds.Format(delay))
		}
	}
}

// dropStageSummaries drops the summary over all stages, which mixes their loads, where the stages were read too.
func dropStageSummaries(records []*record) []*record {
	isSummary := func(r *record) bool { return strings.HasSuffix(stem(r.file.rel), "summary_lifecycle_metrics") }
	hasStages := map[string]bool{} // by folder
	for _, r := range records {
		if r.tool == inferencePerf && !isSummary(r) {
			hasStages[path.Dir(r.file.rel)] = true
		}
	}
	return slices.DeleteFunc(records, func(r *record) bool {
		return r.tool == inferencePerf && isSummary(r) && hasStages[path.Dir(r.file.rel)]
	})
}
