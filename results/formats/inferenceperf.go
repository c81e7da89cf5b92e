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

// inferencePerfFormat is the stage_N_lifecycle_metrics.json that inference-perf writes for each stage, which is one load.
// Its times are seconds.
var inferencePerfFormat = format{
	keywords: []string{`"load_summary"`},
	isObject: func(o object) bool {
		// The count rules out inference-perf's Prometheus reports, which have the same layout but hold the server's metrics.
		return o.has("successes") && o.get("load_summary").Get("count").Exists()
	},
	readObject: readInferencePerf,
	combine:    dropStageSummaries,
}

// readInferencePerf adds to f a record, which is one trial as a file states it, from the JSON object o.
func readInferencePerf(f *file, o object) error {
	r := newRecord(inferencePerf)
	t := &r.trial
	successes := o.get("successes")
	t.Completed = count(successes.Get("count"))
	t.Failed = count(o.get("failures").Get("count"))
	r.setFigure(model.OutputTPS, number(successes.Get("throughput.output_tokens_per_sec")))
	r.setFigure(model.TotalTPS, number(successes.Get("throughput.total_tokens_per_sec")))
	r.setFigure(model.RPS, number(successes.Get("throughput.requests_per_sec")))
	t.Seconds = positiveOrZero(float64(t.Completed.Value) / r.figure(model.RPS))
	output := number(firstPresent(successes, "output_tokens.mean", "output_len.mean"))
	r.setMeanTokens(number(firstPresent(successes, "prompt_tokens.mean", "prompt_len.mean")), output)

	// inference-perf's inter-token latency is not our ITL, the gap between chunks, so it is left out: older versions time
	// every line of the stream, and newer ones split chunks into tokens.
	latency := successes.Get("latency")
	keys := statKeys{"mean", "median", "p90", "p95", "p99"}
	r.setLatency(model.TTFT, latency.Get("time_to_first_token"), keys, msPerSecond)
	r.setLatency(model.E2E, latency.Get("request_latency"), keys, msPerSecond)
	if successes.Get("output_tokens").Exists() {
		r.setLatency(model.TPOT, latency.Get("time_per_output_token"), keys, msPerSecond)
	} else { // older versions divide by the stream's lines, blank ones included, and state about half the true TPOT
		r.deriveMeanTPOT(output)
	}
	r.readInferencePerfLoad(o.get("load_summary"))
	f.addRecord(r)
	return nil
}

// The client counts as the bottleneck if its mean delay in sending requests exceeds both of these.
const (
	maxScheduleDelay = 100 // milliseconds
	e2eToDelayRatio  = 20  // a twentieth of the mean E2E
)

func (r *record) readInferencePerfLoad(load gjson.Result) {
	if concurrency := load.Get("concurrency"); !isBlank(concurrency) { // the stated rate then only serves to keep that many requests in flight
		r.addSetting("concurrency", concurrency)
		return
	}
	if rate := load.Get("requested_rate"); !isBlank(rate) {
		r.addSetting("rate", rate)
		// inference-perf's latencies leave out the time by which it sent a request late.
		delay := msPerSecond * number(load.Get("schedule_delay.mean"))
		allowedDelay := max(maxScheduleDelay, r.figure(model.E2E.At(model.Mean))/e2eToDelayRatio)
		if delay > allowedDelay {
			r.trial.ClientBound = fmt.Sprintf("requests left %s late on average", model.Milliseconds.Format(delay))
		}
	}
}

// dropStageSummaries drops the summary of all stages, which mixes their loads, if a stage's own file in its folder was read
// too.
func dropStageSummaries(records []*record) []*record {
	isSummary := func(r *record) bool { return strings.HasSuffix(stem(r.file.relativePath), "summary_lifecycle_metrics") }
	hasStages := map[string]bool{} // by folder
	for _, r := range records {
		if r.tool == inferencePerf && !isSummary(r) {
			hasStages[path.Dir(r.file.relativePath)] = true
		}
	}
	return slices.DeleteFunc(records, func(r *record) bool {
		return r.tool == inferencePerf && isSummary(r) && hasStages[path.Dir(r.file.relativePath)]
	})
}
