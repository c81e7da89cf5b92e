package formats

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"sweeptui/model"
)

// consoleBlock is the result table, or block, that vLLM's client prints for the trial that vllmResult returns as JSON.
func consoleBlock(ttft float64) string {
	return fmt.Sprintf(`============ Serving Benchmark Result ============
Successful requests:                     100       
Maximum request concurrency:             8         
Benchmark duration (s):                  10.00     
Total input tokens:                      102400    
Total generated tokens:                  12800     
Output token throughput (tok/s):         1280.00   
Peak output token throughput (tok/s):    1999.00   
---------------Time to First Token----------------
Mean TTFT (ms):                          %-10.2f
P99 TTFT (ms):                           %-10.2f
-----Time per Output Token (excl. 1st token)------
Mean TPOT (ms):                          5.00      
----------------End-to-end Latency----------------
Mean E2EL (ms):                          800.00    
==================================================
`, ttft, 2*ttft)
}

const (
	// vllmLog is what vLLM's client prints before its block. The API key must never reach a config.
	vllmLog = `Namespace(backend='openai-chat', header=['a, b'], model='org/model', dataset_name='random', num_prompts=100, request_rate=inf, ` +
		`sharegpt_output_len=9, random_input_len=1024, random_output_len=128, random_range_ratio=0.0, api_key='hunter2')
Traffic request rate: inf
Maximum request concurrency: 8
` + "  1%|          | 1/100 [00:01<00:10]\r100%|##########| 100/100 [00:10<00:00]\n"

	// sglangLog is a command line of SGLang's client, and the block that it printed.
	sglangLog = `python -m sglang.bench_serving --dataset-name random \
  --random-input 1000 --random-output-len=100 --random-range-ratio 1 --num-prompts 10 | tee log
============ Serving Benchmark Result ============
Backend:                                 sglang    
Traffic request rate:                    0.25      
Max request concurrency:                 not set   
Successful requests:                     10        
Benchmark duration (s):                  41.00     
Total input tokens:                      10000     
Total generated tokens:                  1000      
Total generated tokens (retokenized):    990       
Request throughput (req/s):              0.24      
Output token throughput (tok/s):         24.39     
Concurrency:                             0.27      
Mean E2E Latency (ms):                   1110.00   
Mean TTFT (ms):                          120.00    
Median TPOT (ms):                        -0.00     
==================================================
`
)

func withPrefix(prefix, text string) string {
	return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix)
}

// files maps paths to contents, and its readConfigs reads them as one folder. Every text here holds the same trial.
func TestConsoleOutputAsPeopleKeepIt(t *testing.T) {
	clean := vllmLog + consoleBlock(12.5)
	utf16Text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Repeat("starting\r\n", 9000) + clean)
	noise := strings.Repeat("[12:00:00] INFO: Avg generation throughput: 9.0 tokens/s\n", 3000)
	for name, text := range map[string]string{
		"client.log":      clean,
		"redirected.json": clean,
		"Notepad.txt":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"PowerShell.txt":  utf16Text,
		"ci.txt":          withPrefix("2026-03-01T12:00:00.1234567Z ", clean),
		"srun.out":        withPrefix("[0] \x1b[36m(Client pid=7)\x1b[0m ", clean),
		"from a page.txt": strings.ReplaceAll(clean, "  ", "\u00a0\u00a0"),
		"commented.sh":    withPrefix("# ", clean),
		"README.md":       "# Results\n\n```\n" + strings.TrimRight(clean, "=\n") + "\n```\nMean TTFT (ms): 1.00 is the goal\n",
		"slurm-7.out":     noise + strings.Replace(clean, "Mean TTFT", "INFO: 200 OK\nMean TTFT", 1) + noise,
		"one line.log":    strings.Repeat("x", 3*maxLineBytes) + "\n" + clean,
	} {
		configs := files{name: text}.readConfigs(t)
		expect(t, name, len(trialsOf(configs)), 1)
		c := configs[0]
		expectFigures(t, c.Pooled, map[string]float64{
			"ttft.mean":  12.5,
			"ttft.p99":   25,
			"tpot.mean":  5,
			"e2e.mean":   800,
			"output_tps": 1280,
			"rps":        10,
		})
		expect(t, name, c.Workload+" at "+c.LoadGroup, "org/model, chat, 1024 in, 128 out at concurrency 8")
		expect(t, name+": a secret", strings.Contains(paramsText(c), "hunter2"), false)
	}
}

// The marker, which is a block's title, is placed around the boundaries between two reads.
func TestAMarkerIsFoundWhereverItStands(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		offset := rapid.IntRange(1, 2).Draw(t, "reads")*maxLineBytes + rapid.IntRange(-200, 30).Draw(t, "shift")
		format, err := findMarker(strings.NewReader(strings.Repeat("x", offset) + consoleMarker))
		if format == nil || err != nil {
			t.Fatalf("not found at %d: %v", offset, err)
		}
	})
}

func TestSGLangConsoleOutput(t *testing.T) {
	c := files{"notes.md": sglangLog}.readConfigs(t)[0]
	expect(t, "workload and load", c.Workload+" at "+c.LoadGroup, "1000 in, 100 out at rate 0.25")
	expectFigures(t, c.Pooled, map[string]float64{"e2e.mean": 1110, "ttft.mean": 120, "tpot.p50": missing, "rps": 10.0 / 41})
}

// In want, "tp4 x2" is a config named tp4 with two trials.
func TestSeveralBlocksInAFile(t *testing.T) {
	fenced := func(ttft float64) string { return "```\n" + consoleBlock(ttft) + "```\n" }
	withOutput := func(ttft float64) string {
		return "\nOutput:\n```\nWarning from a library:\nStarting\nTest run completed\n" + consoleBlock(ttft) + "```\n"
	}
	at16 := strings.Replace(consoleBlock(13), "concurrency:             8", "concurrency:             16", 1)
	for name, c := range map[string]struct{ text, want string }{
		"repeats.log": {vllmLog + consoleBlock(10) + vllmLog + consoleBlock(11), "repeats x2"},
		"twice.log":   {consoleBlock(10) + consoleBlock(10), "twice x1"},
		"loads.log":   {consoleBlock(10) + at16, "concurrency16 x1, concurrency8 x1"},
		"headings.md": {
			"# Study\n## tp4\n### Run 1\n" + fenced(10) + "### Run 2\n" + fenced(11) + "## tp8\n### Run 1\n" + fenced(12),
			"tp4 x2, tp8 x1",
		},
		"long headings.md": {
			"## <a name=\"" + strings.Repeat("x", 90) + "\"></a>eager\n" + fenced(10) + "## graphs\n" + fenced(11),
			"eager x1, graphs x1",
		},
		"sizes.log": {
			consoleBlock(10) + strings.NewReplacer(" 100 ", " 200 ", "102400", "204800", "12800", "25600").Replace(consoleBlock(11)),
			"requests100 x1, requests200 x1",
		},
		"captions.txt": {"baseline:\n" + consoleBlock(10) + "\nwith fp8:\n" + consoleBlock(11), "baseline x1, with-fp8 x1"},
		"labels.md": {
			"# A change\nIt is faster.\n\nBefore:\n" + withOutput(10) + "**After**\n" + withOutput(11),
			"After x1, Before x1",
		},
		"labelled repeats.md": {
			"Before:\n" + fenced(10) + "Output:\n" + fenced(11) + "After:\n" + fenced(12) + "Output:\n" + fenced(13),
			"After x2, Before x2",
		},
		"preamble.md":       {"Hardware:\n- two GPUs\n- one host\n" + fenced(10) + fenced(11), "preamble x2"},
		"generic labels.md": {"Launch the server:\n" + withOutput(10) + withOutput(11), "generic labels x2"},
		"commands.md": {
			"vllm serve m --port 1 --enforce-eager\n" + consoleBlock(10) + "vllm serve m --port 2 \\\n --enforce-eager\n" + consoleBlock(11) + "vllm serve m --port 3\n" + consoleBlock(12),
			"commands x1, enforce_eager x2",
		},
		"servers.out": {"INFO non-default args: {'model_tag': 'm', 'max_num_seqs': 4, 'x': {'a': 1, 'b': 2}}\n" + consoleBlock(10) +
			"INFO non-default args: {'model_tag': 'm', 'max_num_seqs': 8, 'x': {'a': 1, 'b': 2}}\n" + consoleBlock(11), "max_num_seqs4 x1, max_num_seqs8 x1"},
	} {
		expect(t, name, trialCounts(files{name: c.text}.readConfigs(t)), c.want)
	}
}

func TestACommandAppliesToLaterBlocksOnlyIfTheirPromptLengthsMatch(t *testing.T) {
	const command = "vllm bench serve --dataset-name random --random-input-len 1024 --random-output-len 128\n"
	longer := strings.Replace(consoleBlock(12), "102400", "409600", 1)
	configs := files{"notes.md": command + "# a\n" + consoleBlock(10) + "# b\n" + consoleBlock(11) + "# c\n" + longer}.readConfigs(t)
	var lengths []model.Value
	for _, c := range configs {
		lengths = append(lengths, c.Params.Get("isl"))
	}
	expect(t, "isl", fmt.Sprint(lengths), "[1024 1024 ]") // block c has longer prompts than the command asks for, so its isl is unknown
}

// The log, the JSON and the CSV tell of one trial, rounded differently. The JSON has the most digits, and is the one kept.
func TestALogAndItsSavedResultCountOnce(t *testing.T) {
	const header = "concurrency,Mean TTFT (ms),Mean TPOT (ms),Output token throughput (tok/s)\n"
	saved := vllmResult(12.3456, `"duration": 10.004`, `"output_throughput": 1279.9951`)
	printed := consoleBlock(12.3456)
	c := files{"a/client.log": vllmLog + printed, "b/tp4.json": saved, "summary.csv": header + "8,12.35,5.00,1280.00\n"}.readConfigs(t)
	expect(t, "configs", trialCounts(c), "tp4 x1")
	expectFigures(t, c[0].Pooled, map[string]float64{"ttft.mean": 12.3456})
}

func TestPreferSavedLeavesOutALogOnlyBesideASavedResult(t *testing.T) {
	for want, folder := range map[string]files{
		"r.json":   {"warm.log": consoleBlock(1), "r.json": vllmResult(10)},
		"only.log": {"only.log": consoleBlock(1)},
	} {
		found, err := Read([]string{folder.writeToTempDir(t)}, Options{PreferSaved: true})
		if err != nil || len(found.Files) != 1 || !strings.HasSuffix(found.Files[0], want) {
			t.Errorf("got %v, %v; want %s", found.Files, err, want)
		}
	}
}

func TestACommandWithoutARateSendsAllAtOnce(t *testing.T) {
	uncapped := strings.Replace(consoleBlock(10), "Maximum request concurrency:             8", "", 1)
	for flags, want := range map[string]string{
		"--num-prompts 100":                      "100 requests at once",
		"--num-prompts 100 --request-rate $RATE": "unstated load",
	} {
		expect(t, flags, files{"r.md": "vllm bench serve " + flags + "\n" + uncapped}.readConfigs(t)[0].LoadGroup, want)
	}
}

// The log ends in the middle of "123.45", which must not be read as a TTFT of 12.
func TestALatencyCutOffByTheEndOfTheLogIsIgnored(t *testing.T) {
	whole := consoleBlock(123.45)
	c := files{"cut.log": whole[:strings.Index(whole, "123.45")+2]}.readConfigs(t)[0]
	expectFigures(t, c.Pooled, map[string]float64{"ttft.mean": missing, "output_tps": 1280})
}

func TestAMentionOfTheBlockIsNoResult(t *testing.T) {
	const source = `print("{s:{c}^{n}}".format(s=" Serving Benchmark Result ", n=50, c="="))
print("{:<40} {:<10}".format("Successful requests:", metrics.completed))`
	dir := files{
		"client.py": source,
		"run.sh":    "cat >s.csv <<EOF\ncompleted,mean_ttft_ms\nEOF\n",
		"r.json":    vllmResult(10),
	}.writeToTempDir(t)
	found, err := Read([]string{dir}, Options{})
	expect(t, "files and problems", fmt.Sprint(len(found.Files), found.Problems, err), "1 [] <nil>")
}
