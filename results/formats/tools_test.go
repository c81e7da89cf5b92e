package formats

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/runner/testenv"
)

// A result file of each tool, cut down to the keys that matter.
const (
	genAIPerfCSV = `Metric,avg,min,max,p99
Time To First Token (ns),"250,000,000",1,1,"300,000,000"
Request Latency (error-adjusted) (ms),,1.00,,9.00
Request Latency (ms),"2,250.00",1.00,1.00,N/A
Inter Token Latency (ms),20.00,1.00,1.00,21.00
Output Sequence Length,101.00,1.00,1.00,1.00
Input Sequence Length,"2,000.00",1.00,1.00,1.00

Metric,Value
Output Token Throughput (per sec),"1,430.25"

Metric,GPU,avg,min,max,p99
Request Latency (ms),gpu0,1.00,1.00,1.00,1.00`

	// From an early version of inference-perf, which states half the true TPOT.
	inferencePerfStage = `{"load_summary": {"count": 60, "requested_rate": 2.0, "schedule_delay": {"mean": 0.001}}, "failures": {"count": 0}, "successes": {"count": 60,
"latency": {"request_latency": {"mean": 2.25, "median": 2.2}, "time_to_first_token": {"mean": 0.25}, "time_per_output_token": {"mean": 0.01, "p99": 0.011}, "inter_token_latency": {"mean": 0.01}},
"throughput": {"output_tokens_per_sec": 202.0, "requests_per_sec": 2.0}, "prompt_len": {"mean": 500}, "output_len": {"mean": 101}}}`

	genAIBenchRun = `{"aggregated_metrics": {"scenario": "D(500,101)", "num_concurrency": 2, "iteration_type": "num_concurrency", "run_duration": 30, "num_error_requests": 0,
"num_completed_requests": 60, "mean_output_throughput_tokens_per_s": 202.0, "stats": {"ttft": {"mean": 250}, "tpot": {"mean": 20, "p99": 21}}}, "_time_unit": "ms"}`

	llmPerfSummary = `{"model": "org/model", "mean_input_tokens": 500, "stddev_input_tokens": 0, "mean_output_tokens": 101, "num_concurrent_requests": 2, "timestamp": 1703135943,
"results_inter_token_latency_s_mean": 0.0223, "results_inter_token_latency_s_quantiles_p99": 0.03, "results_ttft_s_mean": 0.25, "results_end_to_end_latency_s_mean": 2.25,
"results_end_to_end_latency_s_quantiles_p50": 2.2, "results_number_input_tokens_mean": 500, "results_number_output_tokens_mean": 101, "results_number_errors": 0,
"results_mean_output_throughput_token_per_s": 202.0, "results_num_completed_requests": 60, "framework": "x"}`

	llamaBenchLine = `{"model_type": "m Q8_0", "n_threads": 4, "n_prompt": 0, "n_gen": 50, "test_time": "2026-03-01T12:00:00Z", "avg_ts": 50.0, "samples_ns": [1000000000, 1000000000]}`

	llamaBenchTable = `| model  | size | threads | test | t/s |
| ------ | ---: | ------: | ---: | --: |
| m Q8_0 | 1 GiB | 4 | tg128 @ d512 | 50.00 ± 0.10 |
| m Q8_0 | 1 GiB | 4 | pp300+tg100 | 200.00 ± 1.00 |

build: 0123abc (1)
`

	// What `sweeptui bench --json` prints. whole_metrics includes the ramp-up and drain around the steady window.
	benchOutput = `{"valid": true, "number": 1, "completed": 40, "failed": 0, "seconds": 10, "input_tokens": 8000, "output_tokens": 4000, "window": "steady",
"metrics": {"ttft.mean": 80, "output_tps": 440}, "whole_metrics": {"ttft.mean": 120, "output_tps": 400}, "load": {"isl": 200, "osl": 100, "concurrency": 4, "api": "chat", "seed": 1}}`
)

// aiperfWithPhases is AIPerf's export of a benchmark with a warm-up and two measured phases, with this mean latency.
func aiperfWithPhases(latency int) string {
	return fmt.Sprintf(`{"request_count": {"avg": 2}, "request_latency": {"unit": "ms", "avg": %d}, "input_config": {"phases": [{"name": "first", "kind": "warmup", "concurrency": 1},
{"name": "low", "kind": "profiling", "concurrency": 4}, {"name": "high", "kind": "profiling", "concurrency": 64}]}}`, latency)
}

// Latencies are in milliseconds, and missing marks a figure that must be absent. Where a tool's TPOT cannot be trusted, the mean
// is derived: (2250 - 250) ms over the 100 tokens after the first is 20.
func TestOtherToolsFiguresAreReadAsOurMetrics(t *testing.T) {
	newerStage := strings.Replace(inferencePerfStage, `"output_len"`, `"output_tokens"`, 1) // the key of later versions, whose TPOT is right
	for name, c := range map[string]struct {
		text, label string // the file's contents; the config's "workload at load"
		want        map[string]float64
	}{
		"m-concurrency2/profile_export_genai_perf.csv": {genAIPerfCSV, "measured 2000 in, 101 out at concurrency 2",
			map[string]float64{"ttft.mean": 250, "ttft.p99": 300, "tpot.p99": 21, "e2e.mean": 2250, "e2e.p99": missing, "output_tps": 1430.25}},
		"stage_0_lifecycle_metrics.json": {inferencePerfStage, "measured 500 in, 101 out at rate 2",
			map[string]float64{"ttft.mean": 250, "tpot.mean": 20, "tpot.p99": missing, "itl.mean": missing, "e2e.p50": 2200, "output_tps": 202}},
		"stage_1_lifecycle_metrics.json": {
			newerStage,
			"measured 500 in, 101 out at rate 2",
			map[string]float64{"tpot.mean": 10, "tpot.p99": 11},
		},
		"genai-bench.json": {
			genAIBenchRun,
			"500 in, 101 out at concurrency 2",
			map[string]float64{"ttft.mean": 250, "tpot.p99": 21, "output_tps": 202},
		},
		"llmperf.json": {llmPerfSummary, "org/model, 500 in, 101 out at concurrency 2",
			map[string]float64{"tpot.mean": 20, "tpot.p99": missing, "itl.mean": missing, "e2e.p50": 2200, "rps": 2, "total_tps": 1202}},
		"llama-bench.jsonl": {
			llamaBenchLine,
			"m Q8_0, llama-bench, 50 out at concurrency 1",
			map[string]float64{"output_tps": 50, "tpot.mean": 20, "ttft.mean": missing, "e2e.mean": missing},
		},
		"bench.json": {
			benchOutput,
			"chat, 200 in, 100 out at concurrency 4",
			map[string]float64{"ttft.mean": 80, "output_tps": 440},
		},
		"mine.csv": {"Model,Input Length,Output Length,Client Count,Request Rate,TTFT avg (s),P99 TPOT (ms),output_tok_s,gpu_util_mean_pct\nm,500,101,2,0,0.25,21,202,55\n",
			"m, 500 in, 101 out at concurrency 2", map[string]float64{"ttft.mean": 250, "tpot.p99": 21, "output_tps": 202}},
		"short.csv": {"isl,osl,rate,req/s,out_tok/s,total_tokens_per_sec,TTFT_p50_ms\n500,101,2,1.5,151.5,901.5,250\n",
			"500 in, 101 out at rate 2", map[string]float64{"ttft.p50": 250, "rps": 1.5, "output_tps": 151.5, "total_tps": 901.5}},
		"repeats.csv": {"isl,osl,conc,request_throughput_rps,output_throughput_tps,spec_acceptance_rate_pct,spec_drafts\n500,101,2,2,202,69.2,128\n500,101,2,2,202,70.1,131\n",
			"500 in, 101 out at concurrency 2", map[string]float64{"rps": 2, "output_tps": 202}},
	} {
		configs := files{name: c.text}.readConfigs(t)
		expect(t, name, len(configs), 1)
		expect(t, name, configs[0].Workload+" at "+configs[0].LoadGroup, c.label)
		expectFigures(t, configs[0].Pooled, c.want)
	}
}

func TestBenchOutputKeepsItsWholeTrialMetrics(t *testing.T) {
	again := strings.NewReplacer(`"seed": 1`, `"seed": 2`, `"ttft.mean": 120`, `"ttft.mean": 130`, `"ttft.mean": 80`, `"ttft.mean": 90`).Replace(benchOutput)
	c := files{"a.jsonl": benchOutput + again}.readConfigs(t)[0]
	expect(t, "trials", len(c.Trials), 2)
	c.UseWhole() // pool whole_metrics instead: 125 is the mean of 120 and 130
	expectFigures(t, c.Pooled, map[string]float64{"ttft.mean": 125, "output_tps": 400})
}

func TestLlamaBenchMarkdown(t *testing.T) {
	nextBuild := strings.NewReplacer("0123abc", "4567def", "50.00", "55.00", "200.00", "220.00").Replace(llamaBenchTable)
	c := files{"README.md": llamaBenchTable + nextBuild}.readConfigs(t)
	expect(t, "configs", len(c), 4)
	expect(t, "workload", c[0].Workload, "m Q8_0, depth 512, llama-bench, 128 out")
	expect(t, "build", c[2].Params.Get("build_commit").String(), "4567def")
	expectFigures(t, c[1].Pooled, map[string]float64{"total_tps": 200, "output_tps": 50, "tpot.mean": missing})
}

func TestRealLlamaBenchInEachOfItsFormats(t *testing.T) {
	program := testenv.Need(t, "llama-bench")
	weights := testenv.Model(t)
	for format, trials := range map[string]int{"json": 2, "csv": 1, "md": 1} {
		// One run prints this format on stdout and JSONL on stderr, so their figures must agree.
		cmd := exec.Command(program, "-m", weights, "-p", "0", "-n", "8", "-r", "2", "-t", "1", "-o", format, "-oe", "jsonl")
		var stderr strings.Builder
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err, stderr.String())
		}
		stated, err := firstValue([]byte(stderr.String()[strings.Index(stderr.String(), `{"build_commit"`):]))
		if err != nil {
			t.Fatal(err)
		}
		c := files{"out." + format: string(out)}.readConfigs(t)[0]
		expect(t, format+": trials", len(c.Trials), trials)
		mean := 0.0
		for _, trial := range c.Trials {
			rate, _ := trial.Metrics.Get(model.OutputTPS)
			mean += rate / float64(trials)
		}
		if want := stated.Get("avg_ts").Num; mean < want-0.006 || mean > want+0.006 { // the markdown table rounds to two decimals
			t.Errorf("%s: %v tokens/s, want %v", format, mean, want)
		}
	}
}

// In want, "x x2" is a config named x with two trials.
func TestFilesOfOneRunCountOnce(t *testing.T) {
	summary := strings.NewReplacer(`"requested_rate": 2.0,`, "", "2.25", "3.5").Replace(inferencePerfStage)
	request := fmt.Sprintf(aiperfLine, "profiling", 5, aiperfMetrics, "null")
	for name, c := range map[string]struct {
		files
		want string
	}{
		"stages and their summary": {
			files{"x/stage_0_lifecycle_metrics.json": inferencePerfStage, "x/summary_lifecycle_metrics.json": summary},
			"x x1",
		},
		"AIPerf's JSON and CSV": {
			files{"x/profile_export_aiperf.json": aiperfPhases, "x/profile_export_aiperf.csv": genAIPerfCSV},
			"x x1",
		},
		"phases and their sum": {files{
			"profile_export_aiperf.json":              aiperfWithPhases(20),
			"profile_export.jsonl":                    request,
			"phases/first/profile_export_aiperf.json": aiperfWithPhases(5),
			"phases/low/profile_export_aiperf.json":   aiperfWithPhases(10), "phases/high/profile_export_aiperf.json": aiperfWithPhases(30),
		}, "concurrency4 x1, concurrency64 x1"},
		"rows and their total":   {files{"x.csv": "```csv\nrun,mean_ttft_ms,output_tok_s\n1,5,100\n2,7,120\nTotal,12,220\n```\n"}, "x x2"},
		"repetitions that agree": {files{"x.json": llamaBenchLine}, "x x2"},
	} {
		expect(t, name, trialCounts(c.readConfigs(t)), c.want)
	}
}

// Each case is a file, and the reason why its trial is invalid, or "" if it is valid. vllmResult (JSON) and consoleBlock (printed)
// are vLLM's result with a given TTFT: 100 requests of 128 output tokens, at a TPOT of 5 ms. multiNodeRow is one of InferenceX.
func TestFailuresWarmUpsAndSlowClientsAreDetected(t *testing.T) {
	const sglang = `{"dataset_name": "random", "completed": 8, "duration": 2, "total_output_tokens": 800, "mean_e2e_latency_ms": 900, %s}`
	withText := fmt.Sprintf(sglang, `"total_output_tokens_retokenized": 790`)
	for name, c := range map[string]struct{ text, reason string }{
		"no text.jsonl": {fmt.Sprintf(sglang, `"total_output_tokens_retokenized": 0`), "no text came back"},
		"little text.jsonl": {
			fmt.Sprintf(sglang, `"total_output_tokens_retokenized": 80, "mean_itl_ms": 0.0`),
			"the text that came back has only 80 of the 800 tokens counted",
		},
		"most empty.jsonl": {fmt.Sprintf(sglang, `"mean_ttft_ms": 3, "median_ttft_ms": 0.0`), "most replies had no text"},
		// SGLang names a file after the date, the number of requests, and their input and output lengths.
		"sglang_0301_8_100_100.jsonl": {withText, ""},
		"sglang_0301_20_90_100.jsonl": {withText, "12 of 20 requests failed"},
		"bar.log":                     {"100%|###| 200/200 [00:10<00:00]\n" + consoleBlock(10), "100 of 200 requests failed"},
		"command.log":                 {strings.Replace(sglangLog, "prompts 10", "prompts 40", 1), "30 of 40 requests failed"},
		"counts.json": {
			strings.Replace(multiNodeRow, "{", `{"benchmark_outcome": {"requested": 640, "completed": 200}, `, 1),
			"440 of 640 requests failed",
		},
		"outcome.json": {
			strings.Replace(multiNodeRow, "{", `{"benchmark_outcome": {"status": "failed"}, `, 1),
			"its status is failed",
		},
		"status.csv": {"status,mean_ttft_ms,output_throughput\nTIMEOUT,1,900\n", "its status is timeout"},
		"rates.csv": { // 6 requests/s for 10 s are only 60
			"num_prompts,duration,request_throughput,mean_ttft_ms\n100,10,6.0,5\n",
			"40 of 100 requests failed",
		},
		"rounded rates.csv":          {"num_prompts,duration,request_throughput,mean_ttft_ms\n14,1000,0.01,5\n", ""},
		"cells.csv":                  {"tp,mean_ttft_ms,output_throughput\n1,OOM,-\n", "the file states no figure"},
		"tp4/Warmup.json":            {vllmResult(1), "it is a warm-up"},
		"no_warmup.json":             {vllmResult(1), ""},
		"x/phases/first/export.json": {aiperfWithPhases(5), "it is a warm-up"},
		"mixed.json":                 {aiperfWithPhases(5), "it mixes 2 phases; read the files under phases/"},
		"errors_summary.json":        {strings.Replace(llmPerfSummary, `errors": 0`, `errors": 40`, 1), "40 of 100 requests failed"},
		"stage.json":                 {strings.Replace(inferencePerfStage, `"count": 0`, `"count": 40`, 1), "40 of 100 requests failed"},
		"bench.json":                 {strings.Replace(benchOutput, "true", "false", 1), "the file says that it is invalid"},
	} {
		expect(t, name, files{name: c.text}.readConfigs(t)[0].Trials[0].Invalid, c.reason)
	}
	late := files{"r.json": strings.Replace(inferencePerfStage, "0.001", "4.5", 1)}.readConfigs(t)[0] // schedule_delay, in seconds
	expect(t, "requests that left late", late.Trials[0].ClientBound, "requests left 4500 ms late on average")
	tooMany := files{"r.json": vllmResult(10, `"input_len": 1024`, `"output_len": 64`)}.readConfigs(t)[0]
	expect(t, "tokens asked for, where twice as many were counted", tooMany.Trials[0].AskedTokens, 6400) // 100 requests of 64
}

// ITL is the gap between streamed chunks, so ITL over the TPOT of 5 ms is the tokens in a chunk. Large chunks make TPOT too low.
func TestTPOTIsDroppedIfRepliesCameInFewChunks(t *testing.T) {
	for itl, want := range map[float64]float64{5: 5, 20: 5, 150: missing, 0: missing} { // 1, 4 and 30 tokens to a chunk, and the whole reply
		c := files{"r.json": vllmResult(10, fmt.Sprint(`"mean_itl_ms": `, itl))}.readConfigs(t)[0]
		expectFigures(t, c.Pooled, map[string]float64{"tpot.mean": want, "user_tps": 1000 / want, "e2e.mean": 800})
	}
}

func TestVersionsKeepTheirDigits(t *testing.T) {
	inNames := files{"vllm-0.10.json": vllmResult(10), "vllm-0.1.json": vllmResult(11)}
	inKeys := files{"r.json": vllmResult(10, `"version": "0.10"`) + vllmResult(11, `"version": "0.1"`)}
	inCells := files{"r.csv": "sglang,completed,mean_ttft_ms\n0.10,1,5\n0.1,1,6\n"}
	expect(t, "in names", trialCounts(inNames.readConfigs(t)), "vllm0.1 x1, vllm0.10 x1")
	expect(t, "in keys", trialCounts(inKeys.readConfigs(t)), "version0.1 x1, version0.10 x1")
	expect(t, "in cells", trialCounts(inCells.readConfigs(t)), "sglang0.1 x1, sglang0.10 x1")
}

// GenAI-Perf's export has audio and image settings even if the endpoint takes only text.
func TestMediaThatIsNotSentIsNoPartOfTheWorkload(t *testing.T) {
	const export = `{"request_latency": {"unit": "ms", "avg": 5}, "input_config": {"perf_analyzer": {}, "endpoint": {"type": %q}, "input": {"synthetic_tokens": {"mean": 550},
"output_tokens": {"mean": -1}, "audio": {"length": {"mean": 0}, "format": "wav", "num_channels": 1}, "image": {"width": {"mean": 100}}}}}`
	for api, want := range map[string]string{"chat": "chat, 550 in", "vision": "image.width.mean 100, vision, 550 in"} {
		expect(t, api, files{"r.json": fmt.Sprintf(export, api)}.readConfigs(t)[0].Workload, want)
	}
}
