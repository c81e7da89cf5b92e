package load

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sweeptui/runner/testenv"
)

// A testbed runs refserver, a test server that reports its own timings, on one core, and clients on another. The server's
// flags set its latencies; -coalesce N makes it write N tokens at once, so that the client's parsing is what takes the time.
type testbed struct {
	*testing.B
	server refServer
	core   string
}

func newTestbed(b *testing.B, serverFlags string) testbed {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil || allowed.Count() < 2 {
		b.Skip("needs two cores")
	}
	var cores []string
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, fmt.Sprint(core))
		}
	}
	return testbed{b, startRefServer(b, serverFlags, testenv.Need(b, "taskset"), "-c", cores[0]), cores[len(cores)-1]}
}

// A measurement is one run of a client.
type measurement struct {
	server               serverFigures
	cpu, megabytes       float64 // CPU seconds, and peak memory
	ttftError, tpotError float64 // in ms, and as a share
	late                 float64 // the 99th percentile of how late requests left, in ms
	clientBound          float64 // 1 if the client called itself the bottleneck
}

func (b testbed) run(args ...string) measurement {
	cmd := exec.Command("taskset", append([]string{"-c", b.core}, args...)...)
	peakMegabytes := testenv.MeasureMemory(b, cmd)
	result := testenv.Start(b, cmd).Wait()
	var trial struct {
		Failed      int
		Late        float64 `json:"late_p99_ms"`
		ClientBound string  `json:"client_bound"`
		Metrics     map[string]float64
	}
	if err := json.Unmarshal([]byte(result.Stdout), &trial); err != nil || result.Code != 0 || trial.Failed > 0 {
		b.Fatalf("%v: %+v", args, result)
	}
	m := measurement{
		server: b.server.takeFigures(b), late: trial.Late,
		cpu:       (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
		megabytes: peakMegabytes(),
	}
	m.ttftError = trial.Metrics["ttft.mean"] - m.server.TTFT.Mean
	m.tpotError = trial.Metrics["tpot.mean"]/m.server.TPOT.Mean - 1
	if trial.ClientBound != "" {
		m.clientBound = 1
	}
	return m
}

// runOurClient runs the built-in client. It reports whole trials, since the server's own figures are over all requests.
func (b testbed) runOurClient(flags string, more ...string) measurement {
	return b.run(slices.Concat([]string{testenv.Binary(b), "bench", "--json", "--warmup", "0", "--window", "whole", "--url", b.server.url}, strings.Fields(flags), more)...)
}

// runPlainClient runs plainclient, a simple client to compare ours with.
func (b testbed) runPlainClient(flags string) measurement {
	return b.run(append([]string{testenv.Build(b, "sweeptui/runner/testenv/plainclient"), "-port", fmt.Sprint(b.server.port)}, strings.Fields(flags)...)...)
}

// figures are the results of one repetition, by the unit to report each in.
type figures map[string]float64

// medians reports each figure's median over three repetitions.
func (b testbed) medians(measure func() figures) {
	all := map[string][]float64{}
	for range 3 * b.N {
		for unit, value := range measure() {
			all[unit] = append(all[unit], value)
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range all {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

func BenchmarkAccuracyAt64Streams(b *testing.B) {
	bed := newTestbed(b, "-ttft 100ms -itl 10ms")
	bed.medians(func() figures {
		m := bed.runOurClient("--concurrency 64 --requests 256 --isl 32 --osl 32")
		return figures{"ttft-error-ms": m.ttftError, "tpot-error-%": 100 * m.tpotError}
	})
}

func Benchmark2048Streams(b *testing.B) {
	const flags = "--concurrency 2048 --requests 4096 --isl 32 --osl 128"
	bed := newTestbed(b, "-ttft 200ms -itl 50ms")
	bed.medians(func() figures {
		ours := bed.runOurClient(flags)
		plain := bed.runPlainClient(flags)
		return figures{
			"ttft-error-ms": ours.ttftError, "plain-ttft-error-ms": plain.ttftError, "ttft-error/plain": ours.ttftError / plain.ttftError,
			"cpu-s": ours.cpu, "plain-cpu-s": plain.cpu, "cpu/plain": ours.cpu / plain.cpu,
			"MB": ours.megabytes, "plain-MB": plain.megabytes, "client-bound": ours.clientBound,
		}
	})
}

func BenchmarkParsing(b *testing.B) {
	const flags = "--concurrency 256 --requests 2048 --isl 32 --osl 256"
	bed := newTestbed(b, "-coalesce 64")
	bed.medians(func() figures {
		ours := bed.runOurClient(flags)
		plain := bed.runPlainClient(flags)
		return figures{"chunks/cpu-s": float64(ours.server.Tokens) / ours.cpu, "times-plain": plain.cpu / ours.cpu}
	})
}

func Benchmark4096Streams(b *testing.B) {
	bed := newTestbed(b, "-ttft 200ms -itl 100ms")
	bed.medians(func() figures {
		m := bed.runOurClient("--concurrency 4096 --requests 8192 --isl 32 --osl 16")
		return figures{"streams": float64(m.server.Peak), "ttft-error-ms": m.ttftError, "MB": m.megabytes}
	})
}

func Benchmark1000RequestsASecond(b *testing.B) {
	bed := newTestbed(b, "-ttft 100ms -itl 10ms")
	bed.medians(func() figures {
		m := bed.runOurClient("--rate 1000 --duration 5s --isl 32 --osl 16")
		return figures{"late-p99-ms": m.late, "ttft-error-ms": m.ttftError}
	})
}

func Benchmark100000TokenPrompts(b *testing.B) {
	bed := newTestbed(b, "-ttft 200ms -itl 10ms")
	bed.medians(func() figures {
		m := bed.runOurClient("--concurrency 32 --requests 256 --isl 100000 --osl 16")
		return figures{"cpu-ms/request": 1000 * m.cpu / 256, "MB": m.megabytes, "client-bound": m.clientBound}
	})
}

func BenchmarkMemoryByTokens(b *testing.B) {
	bed := newTestbed(b, "-coalesce 64")
	bed.medians(func() figures {
		const flags = "--concurrency 64 --requests 2048 --isl 32 --osl "
		return figures{"MB-at-0.5M-tokens": bed.runOurClient(flags + "256").megabytes, "MB-at-5M-tokens": bed.runOurClient(flags + "2560").megabytes}
	})
}

func BenchmarkTraceReplay(b *testing.B) {
	bed := newTestbed(b, "-ttft 20ms -itl 1ms")
	for path, trace := range publicTraces(b) {
		b.Run(filepath.Base(path), func(b *testing.B) {
			bed.B = b
			speed := fmt.Sprint(speedFor(trace, 3)) // replay the trace in 3 seconds
			bed.medians(func() figures {
				return figures{"late-p99-ms": bed.runOurClient("--speed "+speed, "--trace", path).late}
			})
		})
	}
}
