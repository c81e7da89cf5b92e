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

// serveFolder writes files as `vllm bench serve --save-result` does, three runs of each config.
func serveFolder(b *testing.B, files int) string {
	dir, random := b.TempDir(), rand.New(rand.NewPCG(1, 2))
	for i := range files {
		config, seconds := i/3, 40+random.Float64()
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

const plainScript = `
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
	binary, dir := testenv.Binary(b), serveFolder(b, 7500)
	var ours, asJSON, plain []time.Duration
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
		run(&plain, string(python), "-c", plainScript, dir)
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "sweeptui-ms")
	b.ReportMetric(median(plain), "python-ms")
	b.ReportMetric(median(plain)/median(ours), "times-faster")
	b.ReportMetric(median(plain)/median(asJSON), "times-faster-with-json")
}

// BenchmarkLoadFolder shows how time and memory grow with the number of files.
func BenchmarkLoadFolder(b *testing.B) {
	for _, files := range []int{750, 7500, 75000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			dir := serveFolder(b, files)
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
