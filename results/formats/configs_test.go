package formats

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results/rank"
	_ "sweeptui/runner/testenv/seeded"
)

// Each case is a folder of results, and the configs that it must give: "tp4 x3" is a config named tp4 with three trials.
// vllmResult's first argument is a mean TTFT, which differs so that no result is taken for a copy of another. Further
// arguments add or replace fields. By default a result has 100 requests of 1024 tokens in and 128 out, at concurrency 8.
func TestFilesAreGroupedIntoNamedConfigs(t *testing.T) {
	const sweep = "SERVE--max-num-seqs=4-BENCH--max_concurrency=8/"
	// `vllm bench sweep` appends the run's number and its overrides to each result.
	run0 := strings.Replace(vllmResult(10), "}", `, "run_number": 0, "max-num-seqs": 4}`, 1)
	run1 := strings.Replace(vllmResult(11), "}", `, "run_number": 1, "max-num-seqs": 4}`, 1)
	for name, c := range map[string]struct {
		files
		want string
	}{
		"axes in names": {
			files{"tp4_mns32.json": vllmResult(10), "tp4_mns16.json": vllmResult(11), "tp2_mns16.json": vllmResult(12)},
			"tp2_mns16 x1, tp4_mns16 x1, tp4_mns32 x1",
		},
		"run numbers": {
			files{
				"tp4_run1.json":   vllmResult(10),
				"tp4_run_2.json":  vllmResult(11),
				"trial3/tp4.json": vllmResult(12),
				"tp2_run1.json":   vllmResult(13),
			},
			"tp2 x1, tp4 x3",
		},
		"dates": {files{
			"a/vllm-infqps-model-20250917-065817.json": vllmResult(10), "a/vllm-infqps-model-20250918-101010.json": vllmResult(11),
			"2025-09-17T10-00-00/b/x_1758091097.json": vllmResult(12), "2025-09-18/b/x.json": vllmResult(13),
		}, "a x2, b x2"},
		"counters": {files{
			"tp4_1.json": vllmResult(10), "tp4_2.json": vllmResult(11), "tp4_3.json": vllmResult(16),
			"tp2/result_1.json": vllmResult(12),
			"tp2/result_2.json": vllmResult(13),
			"tp8/0.json":        vllmResult(14),
			"tp8/1.json":        vllmResult(15),
		}, "tp2 x2, tp4 x3, tp8 x2"},
		// These are not repeats: the numbers follow the name of a setting or a decimal point, or have a gap.
		"numbers that may be settings": {files{
			"spec_1.json": vllmResult(10),
			"spec_2.json": vllmResult(11),
			"tp4_1.json":  vllmResult(12),
			"tp4_2.json":  vllmResult(13),
			"tp4_4.json":  vllmResult(14),
			"mem0.1.json": vllmResult(15),
			"mem0.2.json": vllmResult(16),
		}, "1 x1, 2 x1, 4 x1, mem0.1 x1, mem0.2 x1, spec1 x1, spec2 x1"},
		// The number may be a count of GPUs, so these are not repeats.
		"sizes": {files{"h100_1.json": vllmResult(10), "h100_2.json": vllmResult(11)}, "h100-1 x1, h100-2 x1"},
		"days": {
			files{
				"x_2025-09-01.json": vllmResult(10),
				"x_2025-09-02.json": vllmResult(11),
				"x_2025-09-03.json": vllmResult(12),
				"x_2025-10-01.json": vllmResult(13),
			},
			"x x4",
		},
		"a number after a date": {files{"x_20250917_32.json": vllmResult(10), "x_20250918_64.json": vllmResult(11)}, "x32 x1, x64 x1"},
		"words":                 {files{"h100/baseline.json": vllmResult(10), "h100/fp8.json": vllmResult(11)}, "baseline x1, fp8 x1"},
		"metadata": {
			files{"r.json": vllmResult(10, `"cache": "lru"`) + vllmResult(11, `"cache": "lfu"`) + vllmResult(12, `"cache": "lru"`)},
			"lfu x1, lru x2",
		},
		// A wrapper is a user's script that adds fields to the result. Times and measured values are not settings.
		"a wrapper's metadata": {files{"r.json": vllmResult(10, `"meta": {"tp": "2", "started_at": "noon", "gpu_busy": 0.81234567891}`) +
			vllmResult(11, `"meta": {"tp": 2.0, "started_at": "dusk", "gpu_busy": 0.79876543219}`) + vllmResult(12, `"meta": {"tp": 4}`)}, "tp2 x2, tp4 x1"},
		"a wrapper's rounded figures": {files{
			"tuned/run1.json": vllmResult(10, `"max_itl_ms": 51.5`, `"wall_duration": 12`, `"benchmark_start_time_unix": 1770000001`),
			"tuned/run2.json": vllmResult(11, `"max_itl_ms": 50.2`, `"wall_duration": 13`, `"benchmark_start_time_unix": 1770000100`),
		}, "tuned x2"},
		"settings that look measured": {
			files{"r.json": vllmResult(10, `"max_running_requests": 8`) +
				vllmResult(11, `"max_running_requests": 8`, `"memory": 0.8500000000000001`) +
				vllmResult(12, `"max_running_requests": 16`)},
			"max_running_requests16 x1, max_running_requests8 x1, max_running_requests8_memory0.8500000000000001 x1",
		},
		"named and numbered runs": {
			files{"r.json": vllmResult(10, `"run_id": "tuned"`, `"trial": "1"`) + vllmResult(11, `"run_id": "tuned"`, `"trial": 2`) + vllmResult(12, `"run_id": "stock"`)},
			"stock x1, tuned x2",
		},
		"a rate of many digits": {
			files{"r.json": vllmResult(10, `"request_rate": 0.333333333`) + vllmResult(11, `"request_rate": 1`)},
			"rate0.333333333 x1, rate1 x1",
		},
		"loads": {
			files{"r.json": vllmResult(10) + vllmResult(11, `"max_concurrency": 16`, `"num_prompts": 101`, `"completed": 101`)},
			"concurrency16 x1, concurrency8 x1",
		},
		"engines": {
			files{"r.json": vllmResult(10, `"ep": 1`, `"framework": "sglang"`) + vllmResult(11, `"ep": 8`, `"framework": "trt"`)},
			"ep1_sglang x1, ep8_trt x1",
		},
		"models": {files{"r.json": vllmResult(10) + vllmResult(11, `"model_id": "org/other"`)}, "model x1, other x1"},
		"a model from the cache": {
			files{"r.json": vllmResult(10) + vllmResult(11, `"model_id": "/hub/models--org--model/snapshots/b5c939/"`)},
			"r x2",
		},
		"steps of a search": {
			files{"search_iter_0/run_1/r.json": vllmResult(10), "search_iter_1/run_1/r.json": vllmResult(11)},
			"iter0 x1, iter1 x1",
		},
		"SGLang's own names": {files{
			"sglang_0301_10_sharegpt.jsonl": fmt.Sprintf(sglangLine, 1, "fa3"),
			"sglang_0302_10_sharegpt.jsonl": fmt.Sprintf(sglangLine, 2, "fa3"),
			"sglang_0302_11_sharegpt.jsonl": strings.NewReplacer(`"completed": 10`, `"completed": 11`, "2000", "2200", "1000", "1100").Replace(fmt.Sprintf(sglangLine, 3, "fa3")),
		}, "requests10 x2, requests11 x1"},
		"a copy": {
			files{"tp4.json": vllmResult(10), "backup/tp4 (copy).json": vllmResult(10), "tp2.json": vllmResult(11)},
			"tp2 x1, tp4 x1",
		},
		"equal by luck": {files{"tp4.json": vllmResult(10), "tp2.json": vllmResult(10)}, "tp2 x1, tp4 x1"},
		"a failed rerun": {
			files{"run1/x.json": vllmResult(10), "run2/x.json": vllmResult(0, `"completed": 0`, `"total_input_tokens": 0`)},
			"x x2",
		},
		"a sweep and its summaries": {files{
			sweep + "run=0.json": run0, sweep + "run=1.json": run1, sweep + "summary.json": "[" + run0 + "," + run1 + "]",
			"summary.csv": ",backend,model_id,num_prompts,request_rate,max_concurrency,duration,completed,total_input_tokens,total_output_tokens,mean_ttft_ms,mean_tpot_ms,mean_e2el_ms,run_number,max-num-seqs\n" +
				"0,vllm,org/model,100,inf,8.0,10,100,102400,12800,10,5,800,0,4\n1,vllm,org/model,100,inf,8.0,10,100,102400,12800,12,5,800,2,4\n" +
				"2,vllm,org/model,100,inf,8.0,10,100,102400,12800,13,5,800,0,8\n",
		}, "max_num_seqs4 x3, max_num_seqs8 x1"},
		"an interrupted sweep": {files{
			"SERVE--fast/run=0.json": run0, "SERVE--fast/run=1.json": vllmResult(12), "SERVE--max-num-seqs=8/run=0.json": vllmResult(13),
		}, "max_num_seqs4 x2, max_num_seqs8 x1"},
	} {
		expect(t, name, trialCounts(c.readConfigs(t)), c.want)
	}
}

func TestSettingsInNames(t *testing.T) {
	const stated = "model:org/model,requests:100,concurrency:8}" // the params that come from the file's contents
	for name, want := range map[string]string{
		"TP4-DP2/mns_32.json":                        "{tp:4,dp:2,mns:32," + stated,
		"3p1d_conc8_20250917_065817.json":            "{pd:3p1d," + stated,
		"H100_fp8_max_num_seqs_64_p100_c8.json":      "{max_num_seqs:64," + stated,
		"gpu-memory-utilization=0.9,dtype=half.json": "{gpu_memory_utilization:0.9,dtype:half," + stated,
		"prefill_tp4_decode_tp8_conc64.json":         "{tp:4,tp_2:8," + stated,
		"phases.profiling.concurrency=8/r.json":      "{" + stated,
		"random_in512_qps_inf.json":                  "{model:org/model,isl:512,requests:100,concurrency:8}",
		"Llama-3.1-70B_in1k_output_len_128.json":     "{model:org/model,isl:1024,osl:128,requests:100,concurrency:8}",
	} {
		expect(t, name, paramsText(files{name: vllmResult(10)}.readConfigs(t)[0]), want)
	}
}

func TestConfigsThatDifferOnlyInLoadShareAJob(t *testing.T) {
	jobs := map[string]string{}
	for _, c := range (files{
		"tp2_c8_38769a.json":  vllmResult(10),
		"tp2_c16_46cf8d.json": vllmResult(11, `"max_concurrency": 16`),
		"tp4_c8_38769a.json":  vllmResult(12),
	}).readConfigs(t) {
		jobs[c.Name] = c.Job + " at " + c.LoadGroup
		expect(t, "GPUs, which no name states", c.GPUs, 0)
	}
	expect(t, "jobs", fmt.Sprint(jobs), "map[tp2_concurrency16:tp2 at concurrency 16 tp2_concurrency8:tp2 at concurrency 8 tp4_concurrency8:tp4 at concurrency 8]")
}

func countWorkloads(configs []model.Config) int {
	names := map[string]bool{}
	for _, c := range configs {
		names[c.Workload] = true
	}
	return len(names)
}

func TestWhatSharesAWorkload(t *testing.T) {
	// An SGLang result with the lengths of vllmResult, and the given range ratio.
	sglang := func(ratio string) string {
		return `{"dataset_name": "random", "server_info": {"model_path": "org/model"}, "random_input_len": 1024, "random_output_len": 128, "random_range_ratio": ` +
			ratio + `, "completed": 100, "duration": 9, "total_output_tokens": 12800, "mean_e2e_latency_ms": 700}`
	}
	// Fields by which a result states the lengths that were asked for.
	says1024 := []string{`"input_len": "1024"`, `"output_len": "128"`}
	for name, c := range map[string]struct {
		a, b string
		want int
	}{
		"a special token": {vllmResult(10), vllmResult(11, `"total_input_tokens": 102300`), 1},
		"other prompts":   {vllmResult(10), vllmResult(11, `"total_input_tokens": 204800`), 2},
		"other replies":   {vllmResult(10), vllmResult(11, `"total_output_tokens": 25600`), 2},
		"replies that fall short": {
			vllmResult(10, says1024...),
			vllmResult(11, append(says1024, `"total_output_tokens": 6400`)...),
			1,
		},
		// Prompts a tenth shorter than stated show that the lengths were drawn from a range.
		"an unstated range": {
			vllmResult(10, says1024...),
			vllmResult(11, append(says1024, `"total_input_tokens": 92171`)...),
			2,
		},
		"exact lengths in two clients": {vllmResult(10, says1024...), sglang("1.0"), 1},
		// vLLM and SGLang mean opposite things by a range ratio of 0.
		"one ratio in two clients": {vllmResult(10, append(says1024, `"random_range_ratio": "0"`)...), sglang("0.0"), 2},
		"another API":              {vllmResult(10), vllmResult(11, `"backend": "openai-chat"`), 2},
	} {
		expect(t, name, countWorkloads(files{"a.json": c.a, "b.json": c.b}.readConfigs(t)), c.want)
	}
	configs := files{"r.json": vllmResult(10) + vllmResult(11, `"total_input_tokens": 51200`)}.readConfigs(t)
	expect(t, "repeats of different lengths", trialCounts(configs), "measured_isl1024 x1, measured_isl512 x1")
}

func TestOutputLengthInAFileNameIsATargetOnlyIfSomeTrialReachedIt(t *testing.T) {
	// asked returns the output tokens that the first trial counts as asked for, given the total output tokens of two trials
	// whose names say out128. With 100 requests, full replies total 12800.
	asked := func(a, b string) int {
		return files{
			"tp1_in1024_out128.json": vllmResult(10, `"total_output_tokens": `+a),
			"tp2_in1024_out128.json": vllmResult(11, `"total_output_tokens": `+b),
		}.readConfigs(t)[0].Trials[0].AskedTokens
	}
	expect(t, "beside a full reply", asked("6201", "12800"), 12800)
	expect(t, "where all stop early", asked("6201", "6649"), 0)
}

// Each simulated study has eight configs whose lengths are drawn from one distribution, so they should get one workload.
func TestSamplingNoiseInLengthsSeldomSplitsAWorkload(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	split := 0
	const studies = 200
	for range studies {
		var lines string
		for config := range 8 {
			requests := 40 << (config % 4)
			input, output := 0, 0
			for range requests {
				input += 1 + random.IntN(1024)
				output += 1 + random.IntN(256)
			}
			lines += vllmResult(float64(10+config), fmt.Sprintf(`"tp": %d`, config),
				fmt.Sprintf(`"completed": %d`, requests), fmt.Sprintf(`"num_prompts": %d`, requests),
				fmt.Sprintf(`"total_input_tokens": %d`, input), fmt.Sprintf(`"total_output_tokens": %d`, output))
		}
		if countWorkloads(files{"r.json": lines}.readConfigs(t)) > 1 {
			split++
		}
	}
	t.Logf("%d of %d studies were split", split, studies)
	if split > studies/100 {
		t.Fail()
	}
}

func TestComparisonsMatchLengthsThatDifferByChance(t *testing.T) {
	load := func(input, output int) *model.Results {
		result := vllmResult(10, fmt.Sprintf(`"total_input_tokens": %d`, input), fmt.Sprintf(`"total_output_tokens": %d`, output))
		return &model.Results{Configs: files{"r.json": result}.readConfigs(t)}
	}
	// From the second result's total input and output tokens to how many configs the comparison should pair up.
	for after, want := range map[[2]int]int{{22_701, 20_301}: 1, {45_101, 19_301}: 0, {22_301, 40_001}: 0} {
		c, err := rank.Compare(load(22_301, 19_301), load(after[0], after[1]), rank.Options{By: model.OutputTPS})
		if err != nil {
			t.Fatal(err)
		}
		expect(t, fmt.Sprint("pairs with ", after), len(c.Changes), want)
	}
}

// resultWithSamples is a vLLM result of three requests, saved with --save-detailed. mean is in ms, and ttfts in seconds.
func resultWithSamples(mean float64, ttfts string) string {
	return vllmResult(mean, `"num_prompts": 3`, `"completed": 3`, `"ttfts": `+ttfts, `"itls": [[0.01, 0.01], [0.01], [0.02]]`, `"output_lens": [3, 3, 2]`, `"errors": ["", "", ""]`)
}

func TestRepeatsPoolFromTheirSamples(t *testing.T) {
	lines := files{"r.json": "\ufeff" + resultWithSamples(200, "[0.1, 0.2, 0.3]") + resultWithSamples(2100, "[0.4, 0.5, 5.4]")}
	// With a byte order mark, without one, and in a zip.
	for _, folder := range []files{lines, {"r.json": lines["r.json"][3:]}, {"artifact.zip": lines.zip(t)}} {
		c := folder.readConfigs(t)[0]
		expectFigures(t, c.Pooled, map[string]float64{"ttft.mean": 1150, "ttft.p50": 350, "ttft.p90": 2950, "output_tps": 1280})
		expectFigures(t, c.Trials[0].Metrics, map[string]float64{"ttft.p99": 400, "ttft.p50": 200})
		again, err := c.Trials[1].Recording() // from the file, because pooling used up the cached samples
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "samples that are read again", again.Samples[2], model.Sample{TTFT: 5400, E2E: 5420, Output: 2})
		expect(t, "approximate", c.Approximate, false)
	}
	c := files{"r.json": lines["r.json"] + vllmResult(100, `"num_prompts": 3`, `"completed": 3`)}.readConfigs(t)[0]
	// Without samples, the figures are means over the three trials. Each states a p99 of twice its mean, and no p50.
	expectFigures(t, c.Pooled, map[string]float64{"ttft.mean": 800, "ttft.p99": 1600, "ttft.p50": missing})
	expect(t, "approximate where one has no samples", c.Approximate, true)
}

func TestSamplesOfAChangedFileAreRefused(t *testing.T) {
	trial := files{"r.json": resultWithSamples(200, "[0.1, 0.2, 0.3]")}.readConfigs(t)[0].Trials[0]
	if recording, err := trial.Recording(); err != nil || len(recording.Samples) != 3 {
		t.Fatal(recording, err)
	}
	if err := os.WriteFile(trial.File, []byte(vllmResult(10)), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := trial.Recording(); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("got %v", err)
	}
}

func TestDefaultMetric(t *testing.T) {
	// Configs at one load rank by latency if they have it. Configs at several loads rank by throughput, per GPU if known.
	for want, lines := range map[string]string{
		"e2e.mean":           vllmResult(10, `"tp": 1`) + vllmResult(11, `"tp": 2`),
		"output_tps":         vllmResult(10, `"mean_e2el_ms": null`),
		"output_tps_per_gpu": vllmResult(10, `"gpus": "2"`) + vllmResult(11, `"gpus": "2"`, `"max_concurrency": 16`),
	} {
		expect(t, "metric", DefaultMetric(files{"r.json": lines}.readConfigs(t)).String(), want)
	}
}

func TestEveryTrialIsKeptUnderAUniqueName(t *testing.T) {
	dir := t.TempDir()
	token := rapid.SampledFrom([]string{"tp1", "tp", "2", "run1", "run", "20250101", "a", "A", "#2", "8k1k", "x=", "=", "é", "max", "len", "c8", ".", "infqps", "SERVE-"})
	rapid.Check(t, func(t *rapid.T) {
		fileName := rapid.Map(rapid.SliceOfN(token, 1, 4), func(tokens []string) string { return strings.Join(tokens, "_") })
		names := rapid.SliceOfNDistinct(fileName, 1, 6, rapid.ID).Draw(t, "names")
		var records []*record
		for i, name := range names {
			f := &file{source: &source{root: &root{}, path: dir + "/" + name, relativePath: name + "/" + name + ".json"}}
			if err := f.parse([]byte(vllmResult(float64(10+i))), &object{}); err != nil {
				t.Fatal(err)
			}
			records = append(records, f.records...)
		}
		configs := assemble(records).Configs
		seen := map[string]bool{"": true}
		for _, c := range configs {
			if seen[c.Name] {
				t.Fatalf("the name %q is empty or taken", c.Name)
			}
			seen[c.Name] = true
		}
		if got := len(trialsOf(configs)); got != len(names) {
			t.Fatalf("%d trials from %d files", got, len(names))
		}
	})
}

// InferenceX's aggregate row states in seconds what the client's raw file states in ms. Each TTFT here, such as 16.005 ms,
// lies halfway between two rounded values, so the two files could round it differently.
func TestARowInSecondsAndItsRawFileCountOnce(t *testing.T) {
	const row = `{"hw": "b200", "model": "org/model", "tp": 1, "conc": 8, "isl": 1024, "osl": 128, "tput_per_gpu": 11520, "mean_ttft": %v, "mean_tpot": 0.005}`
	for i := range 20 {
		ttft := float64(16_005+10*i) / 1000
		expect(t, fmt.Sprint("configs at ", ttft), len(files{
			"agg.json": fmt.Sprintf(row, ttft/1000),
			"raw.json": vllmResult(ttft),
		}.readConfigs(t)), 1)
	}
}

func TestASimulatedRowStaysSimulated(t *testing.T) {
	expect(t, "simulated", files{"agg.json": `{"hw": "unknown", "conc": 8, "tput_per_gpu": 9, "simulated": true}`}.readConfigs(t)[0].Simulated, true)
}
