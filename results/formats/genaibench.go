package formats

import (
	"cmp"
	"fmt"
	"math"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

var genAIBench = &tool{
	name: "genai-bench",
	// Unless told otherwise, genai-bench names a file after its scenario, task, load and time limit, as in
	// D100_100_text-to-text_num_concurrency_8_time_60s.
	defaultName: lazy.Regexp(`^[A-Z]\d[\d_]*([a-z-]+_)?(num_concurrency|batch_size|request_rate)_[\d.]+(_time_\d+s)?$`),
}

// genAIBenchFormat is the file that genai-bench writes for each load and scenario, which is its word for a distribution of
// lengths.
var genAIBenchFormat = format{
	keywords:   []string{`"aggregated_metrics"`},
	isObject:   func(o object) bool { return o.get("aggregated_metrics").Get("num_completed_requests").Exists() },
	readObject: readGenAIBench,
}

// fixedScenario matches D(input,output), the scenario with fixed lengths. Other scenarios draw their lengths at random.
var fixedScenario = lazy.Regexp(`^D\((\d+), ?(\d+)\)$`)

// readGenAIBench adds the trial in the JSON object o to f. A record is a trial with the settings that its file states.
func readGenAIBench(f *file, o object) error {
	unitName := cmp.Or(o.get("_time_unit").Str, "s")
	unitMs := msPerUnit(unitName)
	if math.IsNaN(unitMs) {
		return fmt.Errorf("_time_unit must be s or ms, not %.20q", unitName)
	}
	var run object
	run.splitFields(o.get("aggregated_metrics"))
	r := newRecord(genAIBench)
	t := &r.trial
	t.Completed = count(run.get("num_completed_requests"))
	t.Failed = count(run.get("num_error_requests"))
	t.Seconds = positiveOrZero(number(run.get("run_duration"))) // seconds, whatever the unit of the latencies
	r.setFigure(model.OutputTPS, number(run.get("mean_output_throughput_tokens_per_s")))
	r.setFigure(model.TotalTPS, number(run.get("mean_total_tokens_throughput_tokens_per_s")))
	r.setFigure(model.RPS, number(run.get("requests_per_second")))
	perRequest := run.get("stats")
	keys := statKeys{"mean", "p50", "p90", "p95", "p99"}
	r.setLatency(model.TTFT, perRequest.Get("ttft"), keys, unitMs)
	r.setLatency(model.TPOT, perRequest.Get("tpot"), keys, unitMs)
	r.setLatency(model.E2E, perRequest.Get("e2e_latency"), keys, unitMs)
	r.setMeanTokens(number(perRequest.Get("num_input_tokens.mean")), number(perRequest.Get("num_output_tokens.mean")))

	scenario := run.get("scenario")
	if lengths := fixedScenario().FindStringSubmatch(scenario.Str); lengths != nil {
		r.addSetting("isl", jsonString(lengths[1]))
		r.addSetting("osl", jsonString(lengths[2]))
	} else {
		r.addSetting("dataset", scenario)
	}
	r.workloadStated = !isBlank(scenario) // the scenario says in full how the requests were made
	switch run.get("iteration_type").Str {
	case "request_rate":
		r.addSetting("rate", run.get("request_rate"))
	case "batch_size":
		r.addSettingsShownIfNeeded("batch_size", run.get("batch_size"), aboutWorkload)
		r.addSetting("concurrency", run.get("num_concurrency"))
	default:
		r.addSetting("concurrency", run.get("num_concurrency"))
	}
	f.addRecord(r)
	return nil
}
