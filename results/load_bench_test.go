package results_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/results"
	"sweeptui/runner/testenv"
)

// savedResultFolder writes files as `vllm bench serve --save-result` does, three trials of each config. The configs
// run through 5 concurrencies, then 4 values of tp, then max-num-seqs (mns). A trial has 500 requests of 1024 + 128 tokens.
func savedResultFolder(b *testing.B, files int) string {
	dir := b.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range files {
		config := i / 3
		seconds := 40 + random.Float64()
		concurrency := 4 << (config % 5)
		var text strings.Builder
		fmt.Fprintf(&text, `{"date": "20260301-12%04d", "endpoint_type": "openai", "backend": "openai", "label": null, "model_id": "org/model-8B", `+
			`"tokenizer_id": "org/model-8B", "num_prompts": 500, "request_rate": "inf", "burstiness": 1.0, "max_concurrency": %d, "duration": %v, `+
			`"completed": 500, "failed": 0, "total_input_tokens": 512000, "total_output_tokens": 64000, "request_throughput": %v, "request_goodput": null, `+
			`"output_throughput": %v, "total_token_throughput": %v, "max_output_tokens_per_s": 4536.0, "max_concurrent_requests": 125`,
			i%10000, concurrency, seconds, 500/seconds, 64000/seconds, 576000/seconds)
		for l, latency := range []string{"ttft", "tpot", "itl", "e2el"} {
			for _, stat := range []string{"mean", "median", "std", "p99"} {
				fmt.Fprintf(&text, `, "%s_%s_ms": %v`, stat, latency, []float64{200, 20, 20, 3000}[l]*(1+random.Float64()/10))
			}
		}
		name := fmt.Sprintf("tp%d_mns%d_conc%d_run%d.json", 1<<(config/5%4), 8+config/20, concurrency, i%3)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text.String()+"}"), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

// pythonRanker is the baseline: the least that a script must do to rank such a folder.
const pythonRanker = `
import glob, json, sys
rows = []
for path in glob.glob(sys.argv[1] + "/*.json"):
    with open(path) as f:
        rows.append((path, json.load(f)))
rows.sort(key=lambda row: -row[1]["output_throughput"])
print("\n".join(f"{path} {result['output_throughput']:.0f}" for path, result in rows))
`

// BenchmarkRankFolderAgainstPython times both whole commands, in turns, and compares their medians.
func BenchmarkRankFolderAgainstPython(b *testing.B) {
	// A version manager's wrapper would add its own time to Python's.
	python, err := exec.Command(testenv.Need(b, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		b.Fatal(err)
	}
	binary := testenv.Binary(b)
	dir := savedResultFolder(b, 7500)
	var ours, asJSON, inPython []time.Duration
	run := func(times *[]time.Duration, program string, args ...string) {
		start := time.Now()
		if out, err := exec.Command(program, args...).Output(); err != nil || len(out) == 0 {
			b.Fatalf("%s: %v", program, err)
		}
		*times = append(*times, time.Since(start))
	}
	for b.Loop() {
		run(&ours, binary, "rank", dir)
		run(&asJSON, binary, "rank", dir, "--json")
		run(&inPython, string(python), "-c", pythonRanker, dir)
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "sweeptui-ms")
	b.ReportMetric(median(inPython), "python-ms")
	b.ReportMetric(median(inPython)/median(ours), "times-faster")
	b.ReportMetric(median(inPython)/median(asJSON), "times-faster-with-json")
}

// BenchmarkLoadFolder shows how time and memory grow with the number of files.
func BenchmarkLoadFolder(b *testing.B) {
	for _, files := range []int{750, 7500, 75000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			dir := savedResultFolder(b, files)
			b.ReportAllocs()
			for b.Loop() {
				if r, err := results.Load([]string{dir}, nil); err != nil || len(r.Configs) != files/3 {
					b.Fatal(err)
				}
			}
			r, _ := results.Load([]string{dir}, nil)
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "kept-MB")
			runtime.KeepAlive(r)
		})
	}
}

// consoleFolder writes the same trials as savedResultFolder, as the client prints them.
func consoleFolder(b *testing.B, files int) string {
	dir := b.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range files {
		config := i / 3
		concurrency := 4 << (config % 5)
		seconds := 40 + random.Float64()
		var text strings.Builder
		fmt.Fprintf(&text, "Namespace(backend='openai', model='org/model-8B', dataset_name='random', num_prompts=500, max_concurrency=%d, "+
			"random_input_len=1024, random_output_len=128, %srequest_rate=inf)\n", concurrency, strings.Repeat("another_option=None, ", 80))
		fmt.Fprintf(&text, "Starting main benchmark run...\nTraffic request rate: inf\nMaximum request concurrency: %d\n", concurrency)
		text.WriteString("100%|##########| 500/500 [00:40<00:00, 12.50it/s]\n============ Serving Benchmark Result ============\n")
		fmt.Fprintf(&text, "%-40s %-10d\n%-40s %-10d\n", "Successful requests:", 500, "Failed requests:", 0)
		fmt.Fprintf(&text, "%-40s %-10d\n%-40s %-10d\n", "Total input tokens:", 512000, "Total generated tokens:", 64000)
		figure := func(label string, v float64) { fmt.Fprintf(&text, "%-40s %-10.2f\n", label+":", v) }
		figure("Benchmark duration (s)", seconds)
		figure("Request throughput (req/s)", 500/seconds)
		figure("Output token throughput (tok/s)", 64000/seconds)
		figure("Peak output token throughput (tok/s)", 4536)
		figure("Total token throughput (tok/s)", 576000/seconds)
		for l, latency := range []string{"TTFT", "TPOT", "ITL", "E2EL"} {
			fmt.Fprintf(&text, "-----------------------%s-----------------------\n", latency)
			for _, stat := range []string{"Mean", "Median", "P99"} {
				figure(stat+" "+latency+" (ms)", []float64{200, 20, 20, 3000}[l]*(1+random.Float64()/10))
			}
		}
		text.WriteString(strings.Repeat("=", 50) + "\n")
		name := fmt.Sprintf("tp%d_mns%d_conc%d_run%d.log", 1<<(config/5%4), 8+config/20, concurrency, i%3)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text.String()), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

// rankCost returns the time and peak memory of `sweeptui rank`.
func rankCost(b *testing.B, dir string) (wall, cpu time.Duration, megabytes float64) {
	cmd := exec.Command(testenv.Binary(b), "rank", dir)
	peakMegabytes := testenv.MeasureMemory(b, cmd)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	start := time.Now()
	if out, err := cmd.Output(); err != nil || len(out) == 0 {
		b.Fatal(err, stderr.String())
	}
	wall = time.Since(start)
	return wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peakMegabytes()
}

// BenchmarkRankConsoleLogs compares ranking 10,000 logs with ranking 10,000 saved results, and then adds a server's log of 2 GB.
func BenchmarkRankConsoleLogs(b *testing.B) {
	logs := consoleFolder(b, 10_000)
	saved := savedResultFolder(b, 10_000)
	b.Run("against JSON", func(b *testing.B) {
		var times, cpuTimes []float64
		for b.Loop() {
			for range 7 {
				logsWall, logsCPU, _ := rankCost(b, logs)
				savedWall, savedCPU, _ := rankCost(b, saved)
				times = append(times, float64(logsWall)/float64(savedWall))
				cpuTimes = append(cpuTimes, float64(logsCPU)/float64(savedCPU))
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(slices.Sorted(slices.Values(times))[len(times)/2], "times-as-long")
		b.ReportMetric(slices.Sorted(slices.Values(cpuTimes))[len(cpuTimes)/2], "times-the-CPU")
	})
	b.Run("with a 2 GB server log", func(b *testing.B) {
		const line = "INFO 03-01 12:00:00 [loggers.py:123] Engine 000: Avg prompt throughput: 1024.0 tokens/s, Running: 8 reqs, Waiting: 0 reqs\n"
		megabyte := strings.Repeat(line, 1<<20/len(line)+1)
		log, err := os.Create(filepath.Join(logs, "server.log"))
		if err != nil {
			b.Fatal(err)
		}
		defer log.Close()
		for range 2048 {
			if _, err := log.WriteString(megabyte); err != nil {
				b.Fatal(err)
			}
		}
		for b.Loop() {
			_, cpu, megabytes := rankCost(b, logs)
			b.ReportMetric(cpu.Seconds(), "CPU-s")
			b.ReportMetric(megabytes, "MB")
		}
	})
}
