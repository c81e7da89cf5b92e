package formats

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/model/display"
)

// Result files, cut down to the keys that matter. "hunter2" stands for a secret, which must never reach a config.
const (
	// A line of SGLang's JSONL. Its arguments are a digit that varies between server starts, and the attention backend.
	sglangLine = `{"backend": "sglang", "dataset_name": "sharegpt", "request_rate": Infinity, "max_concurrency": 4, "random_input_len": 1024, "concurrency": 3.%[1]d,
"server_info": {"model_path": "org/model", "tp_size": 2, "api_key": "hunter2-%[1]d", "random_seed": %[1]d, "port": 300%[1]d, "attention_backend": %[2]q},
"completed": 10, "duration": 5, "total_input_tokens": 2000, "total_output_tokens": 1000, "mean_e2e_latency_ms": 90%[1]d, "mean_tpot_ms": NaN, "median_ttft_ms": 0.0}
`
	// A row of InferenceX's aggregate file, for a server with 8 prefill GPUs and 16 decode GPUs.
	multiNodeRow = `{"hw": "gb200", "conc": 64, "model": "org/model", "framework": "dynamo", "precision": "fp4", "isl": 8192, "osl": 1024, "image": "i:1", "power_valid": 0,
"prefill_tp": 4, "decode_tp": 16, "num_prefill_gpu": 8, "num_decode_gpu": 16, "tput_per_gpu": 900, "output_tput_per_gpu": 150, "mean_ttft": 0.25, "p99_intvty": 40}`
	// AIPerf's summary of a warm-up phase and one measured phase.
	aiperfPhases = `{"aiperf_version": "0.10.0", "request_count": {"avg": 2}, "request_latency": {"unit": "sec", "avg": 1.5}, "inter_token_latency": {"unit": "ms", "avg": 10},
"output_token_throughput": {"avg": 100}, "input_config": {"models": {"items": [{"name": "org/model"}]}, "cli_command": "aiperf --api-key hunter2",
"endpoint": {"type": "chat", "api_key": "hunter2", "urls": ["http://me:hunter2@host"]}, "datasets": [{"prompts": {"isl": {"mean": 512, "stddev": 0}, "osl": {"mean": 64}}}],
"phases": [{"name": "warmup", "concurrency": 1}, {"name": "profiling", "type": "poisson", "rate": 2.5, "requests": 2}]}}`
	// A request in AIPerf's JSONL. Its arguments are the phase, the second of its start, its metrics and its error.
	aiperfLine = `{"metadata": {"benchmark_phase": %q, "request_start_ns": 176255180%d000000001, "request_end_ns": 1762551809000000001}, "metrics": {%s}, "error": %s}
`
	aiperfMetrics = `"time_to_first_token": {"value": 100, "unit": "ms"}, "request_latency": {"value": 1, "unit": "sec"}, "output_sequence_length": {"value": 10}`
	// A GuideLLM report of two benchmarks. In the second, every request failed.
	guideReport = `{"metadata": {"version": 2}, "config": {"spec": {"backend": {"api_key": "hunter2"}, "data": [{"kind": "synthetic_text", "prompt_tokens": 256, "output_tokens": 128}]}}, "benchmarks": [
{"config": {"strategy": {"type_": "constant", "rate": 2}, "backend": {"model": "org/model"}}, "duration": 30, "metrics": {"request_totals": {"successful": 60, "errored": 0, "incomplete": 9},
 "time_to_first_token_ms": {"successful": {"mean": 20}}, "inter_token_latency_ms": {"successful": {"mean": 5}}, "request_latency": {"successful": {"median": 0.7}}}},
{"config": {"strategy": {"type_": "concurrent", "streams": 512}, "backend": {"model": "org/model"}}, "duration": 3, "metrics": {"request_totals": {"successful": 0, "errored": 512},
 "time_to_first_token_ms": {"successful": {"mean": 0.0}}}}]}`
)

// "fa3 x2" is a config named fa3 with two trials. A figure that the file gives as NaN or 0 is missing.
func TestSGLangLines(t *testing.T) {
	configs := files{"out.jsonl": fmt.Sprintf(sglangLine, 1, "fa3") + fmt.Sprintf(sglangLine, 2, "fa3") + fmt.Sprintf(sglangLine, 3, "triton")}.readConfigs(t)
	expect(t, "configs", trialCounts(configs), "fa3 x2, triton x1")
	expect(t, "params", paramsText(configs[0]), "{tp:2,attention_backend:fa3,model:org/model,dataset:sharegpt,concurrency:4}")
	expectFigures(t, configs[0].Pooled, map[string]float64{
		"e2e.mean":   901.5,
		"output_tps": 200,
		"tpot.mean":  missing,
		"ttft.p50":   missing,
	})
}

// The row's 150 output tokens/s are per decode GPU: 2400 from 16 of them, which is 100 for each of all 24. The eval row is skipped.
func TestInferenceXDividesByAllGPUs(t *testing.T) {
	c := files{"agg_bmk.json": "[" + multiNodeRow + `, {"hw": "H100", "task": "gsm8k", "score": 0.9}]`}.readConfigs(t)
	expect(t, "configs", len(c), 1)
	expect(t, "GPUs", c[0].GPUs, 24)
	expectFigures(t, c[0].Pooled, map[string]float64{
		"output_tps":         2400,
		"output_tps_per_gpu": 100,
		"total_tps_per_gpu":  900,
		"ttft.mean":          250,
	})
}

func TestInferenceXRowAndRawFileAreOneTrial(t *testing.T) {
	c := files{
		"bmk/agg_x.json": multiNodeRow,
		"raw/x.json":     vllmResult(250, `"max_concurrency": 64`, `"output_throughput": 2400`, `"mean_tpot_ms": 0`, `"mean_e2el_ms": 0`),
	}.readConfigs(t)
	expect(t, "configs", trialCounts(c), "agg_x x1")
	expect(t, "requests, from the raw file", c[0].Trials[0].Completed, model.Known(100))
	expect(t, "GPUs, from the row", c[0].GPUs, 24)
}

// Early rows state no lengths, so those are estimated from the figures. The first two rows are alike, the third has longer
// prompts, and the fourth longer replies.
func TestEarlyInferenceXRowsOfDifferentLengthsStayApart(t *testing.T) {
	const row = `{"hw": "h200", "tp": 8, "conc": 4, "model": "m", "tput_per_gpu": %d, "output_tput_per_gpu": 100, "mean_ttft": 0.1, "mean_tpot": 0.01, "mean_e2el": %v}`
	rows := []string{fmt.Sprintf(row, 200, 9.3), fmt.Sprintf(row, 201, 9.4), fmt.Sprintf(row, 900, 9.3), fmt.Sprintf(row, 112, 74)}
	c := files{"agg_bmk.json": "[" + strings.Join(rows, ",") + "]"}.readConfigs(t)
	expect(t, "configs", len(c), 3)
	expect(t, "workloads", countWorkloads(c), 3)
}

func TestAIPerf(t *testing.T) {
	good := fmt.Sprintf(aiperfLine, "warmup", 0, aiperfMetrics, "null") +
		fmt.Sprintf(aiperfLine, "profiling", 5, aiperfMetrics, "null") +
		fmt.Sprintf(aiperfLine, "profiling", 4, aiperfMetrics, "null")
	both := files{
		"profile_export_aiperf.json":            aiperfPhases,
		"profile_export.jsonl":                  good,
		"profile_export_aiperf_timeslices.json": `{"timeslices": [], "input_config": {}}`,
	}.readConfigs(t)
	expect(t, "params", paramsText(both[0]), "{model:org/model,api:chat,isl:512,osl:64,rate:2.5,requests:2}")
	expect(t, "trials", len(trialsOf(both)), 1)
	expect(t, "samples", both[0].Trials[0].HasSamples, true)
	expectFigures(t, both[0].Pooled, map[string]float64{"e2e.mean": 1500, "tpot.mean": 10, "output_tps": 100})

	refused := fmt.Sprintf(aiperfLine, "profiling", 6, "", `{"code": 500, "message": "overloaded"}`)
	alone := files{"profile_export.jsonl": good + refused}.readConfigs(t)[0].Trials[0]
	expect(t, "fault", alone.Invalid+": "+alone.FirstError, "1 of 3 requests failed: overloaded")
	// Each reply has 9 tokens in the 900 ms after its first. The two that count make 20 tokens between seconds 4 and 9.
	expectFigures(t, alone.Metrics, map[string]float64{"e2e.mean": 1000, "tpot.mean": 100, "output_tps": 4})

	failed := files{"r.json": `{"error_request_count": {"avg": 9}, "input_config": {}}`}.readConfigs(t)[0].Trials[0]
	expect(t, "a run that failed outright", failed.Invalid, "no request completed")
}

func TestGuideLLM(t *testing.T) {
	c := files{"benchmarks.json": guideReport}.readConfigs(t)
	expect(t, "configs", trialCounts(c), "concurrency512 x1, rate2 x1")
	expect(t, "workload", c[0].Workload, "org/model, 256 in, 128 out")
	expect(t, "faults", c[0].Trials[0].Invalid+"|"+c[1].Trials[0].Invalid, "|no request completed")
	expectFigures(t, c[0].Pooled, map[string]float64{"ttft.mean": 20, "tpot.mean": 5, "e2e.p50": 700})
}

// A trial is invalid if over 5% of its requests failed. vllmResult writes a result of 100 requests, with the given mean TTFT and fields.
func TestFailuresAreShownAndNeverRanked(t *testing.T) {
	for want, result := range map[string]string{
		"no request completed":     vllmResult(0, `"completed": 0`, `"output_throughput": 0.0`),
		"no output tokens":         vllmResult(30, `"total_output_tokens": 0`, `"output_throughput": 0.0`),
		"6 of 100 requests failed": vllmResult(30, `"completed": 94`),
		"":                         vllmResult(30, `"completed": 95`),
	} {
		c := files{"r.json": result}.readConfigs(t)[0]
		expect(t, "reason", c.Trials[0].Invalid, want)
		expect(t, want+": unranked", c.Pooled.IsZero(), want != "")
	}
}

func TestSecretsAndEscapesStayOut(t *testing.T) {
	metadata := `"hf_token": "hunter2-%[1]d", "cmd": "serve --api-key hunter2-%[1]d -tp %[1]d", "argv": ["--api-key", "hunter2-%[1]d"], "note": "\u001b[2Jwipe%[1]d",
		"env": {"OPENAI_API_KEY": "hunter2-%[1]d", "headers": {"X-Auth": "hunter2-%[1]d"}}, "servers": [{"password": "hunter2-%[1]d"}]`
	configs := files{
		"a.json":  vllmResult(10, fmt.Sprintf(metadata, 1)) + vllmResult(11, fmt.Sprintf(metadata, 2)),
		"b.json":  aiperfPhases,
		"c.json":  guideReport,
		"d.jsonl": fmt.Sprintf(sglangLine, 1, "fa3") + fmt.Sprintf(sglangLine, 2, "triton"), "e\x1b[2J.json": vllmResult(12),
	}.readConfigs(t)
	for i := range configs {
		configs[i].Trials = nil
	}
	shown, err := json.Marshal(configs)
	if err != nil || !strings.Contains(string(shown), "wipe1") || strings.Contains(string(shown), "hunter2") || strings.Contains(string(shown), `\u001b`) {
		t.Errorf("%s, %v", shown, err)
	}
}

func TestEvalScores(t *testing.T) {
	dir := files{
		"results.json": `{"results": {
			"gsm8k": {"exact_match,flexible-extract": 0.9, "exact_match,strict-match": 0.8, "exact_match_stderr,strict-match": 0.01},
			"mmlu": {"acc_norm,none": 0.7, "acc,none": 0.6, "acc_stderr,none": "N/A"}, "mmlu_law": {"acc,none": 0.1}, "wikitext": {"word_perplexity,none": 9}},
			"group_subtasks": {"gsm8k": [], "mmlu": ["mmlu_arts"], "mmlu_arts": ["mmlu_law"]}}`,
		"cut.json": `{"results": {"gsm8k": `, "other.json": vllmResult(10),
	}.writeToTempDir(t)
	scores, err := ReadEval(filepath.Join(dir, "results.json"))
	expect(t, "scores", fmt.Sprint(scores, err), "[{gsm8k exact_match,strict-match 0.8 {0.01 true}} {mmlu acc,none 0.6 {0 false}}] <nil>")
	_, err = ReadEval(filepath.Join(dir, "cut.json"))
	expect(t, "cut short", errors.Is(err, errCutShort), true)
	_, err = ReadEval(filepath.Join(dir, "other.json"))
	expect(t, "no eval", errors.Is(err, ErrNotResult), true)
}

// FuzzFile checks that whatever is read can be shown and written as JSON.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{
		vllmResult(10, `"meta": {"a": [1]}`), resultWithSamples(200, "[0.1, 0.2, 0.3]"), fmt.Sprintf(sglangLine, 1, "fa3"), multiNodeRow, aiperfPhases, guideReport,
		fmt.Sprintf(aiperfLine, "profiling", 5, aiperfMetrics, "null"), "completed;mean_ttft_ms;tp\n1;0,5;2\n",
		vllmLog + "## tp2\nvllm serve m -tp 2 \\\n --x=1\n" + consoleBlock(120), sglangLog, genAIPerfCSV, inferencePerfStage, genAIBenchRun, llmPerfSummary,
		llamaBenchLine, llamaBenchTable, benchOutput, aiperfWithPhases(10), "Concurrency,Mean TTFT (ms),output_tok_s\n4,120,N/A\n",
	} {
		f.Add(seed, "SERVE--a=1-BENCH--b/tp4_8k1k_20250101_run1.json")
	}
	f.Fuzz(func(t *testing.T, contents, name string) {
		file := &file{source: &source{root: &root{}, relativePath: name}}
		_ = file.parse([]byte(contents), &object{}) // the records before an error are kept
		if len(file.records) == 0 {
			return
		}
		for _, c := range assemble(file.records).Configs {
			for m, v := range c.Pooled.All() {
				if v < 0 {
					t.Fatalf("%s is %v", m, v)
				}
			}
			if _, err := json.Marshal(c); err != nil || c.Name+c.Workload+c.LoadGroup != display.Printable(c.Name+c.Workload+c.LoadGroup) {
				t.Fatalf("%q, %q: %v", c.Name, c.Workload, err)
			}
		}
	})
}
