package sweep

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// allocated returns the bytes that work allocates. Tests use it as a proxy for time too, since it does not depend on how busy
// the machine is.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// lines returns n lines, each formatted with i and i+1.
func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i, i+1)
	}
	return text.String()
}

// Each case is a file that exceeds one cap on size, the line that its error must name, and a part of the message.
// numbers(n) is the YAML list [1, ..., n]. serverAndLoad, anyServer and serverWithArgs supply the valid rest of a file.
func TestOversizedInputIsRefusedBeforeItIsExpanded(t *testing.T) {
	large := "matrix:\n  a: " + numbers(300) + "\n  b: " + numbers(300) + "\n" // 90,000 jobs, just under the cap
	for _, c := range []badFile{
		{strings.Repeat("#", MaxBytes+1), 0, "at most 4 MiB"},
		{"name: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), 1, "nested more than 32"},
		{"x-a: &a [*a]", 1, "nested more than 32"},
		// Each of ten lists holds the list before it eight times, which makes 8^10 values. Keys that start with x- are free for anchors.
		{"x-0: &a0 x\n" + lines(10, "x-%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d]"), 1, "aliases expand"},
		// Each key doubles the jobs, and the 17th, on line 18, takes them past the cap.
		{"matrix:\n" + lines(70, "  k%d: [0, %d]") + serverAndLoad, 18, "more than 100000 jobs"},
		{"env:\n" + lines(2000, "  K%d: %d") + serverAndLoad, 2, "more than 500 keys"},
		{"matrix:\n  include:\n" + lines(2000, "  - k%d: %d") + serverAndLoad, 503, "more than 500 keys"},
		{large + "  exclude:\n" + lines(300, "  - {a: %d, b: %d}") + serverAndLoad, 2, "too many"}, // each exclude is compared with each job
		{large + lines(400, "  k%d: [%d]") + serverAndLoad, 2, "512 MiB"},
		{large + serverWithArgs("${{ a }} ${{ b }} "+strings.Repeat("x", 100_000)), 2, "512 MiB"},
		{anyServer + "load: {isl: " + numbers(100) + ", osl: " + numbers(100) + ", concurrency: " + numbers(100) + "}", 2, "more than 200000 configs"},
		{serverWithArgs("${{ 1..1000000000 }}"), 3, "memory budget"},
		{serverWithArgs(strings.Repeat("$(", 100_000)), 2, "nested"},
		{serverWithArgs("${{ " + strings.Repeat("(", 100_000) + " }}"), 3, "at most 4096"},
	} {
		bytes := allocated(func() { wantRefused(t, c.text, c.line, c.cause) })
		if bytes > 150<<20 { // far less than expanding the file would take
			t.Errorf("%q took %d MiB to find", c.cause, bytes>>20)
		}
	}
}

// sweepWithJobs returns a realistic sweep file with this many jobs. It gives fullSweep's two axes 4 and jobs/4 values.
func sweepWithJobs(jobs int) string {
	return strings.NewReplacer("[1, 2, 4]", "[1, 2, 4, 8]", "[8, 16, 32, 64]", numbers(jobs/4)).Replace(fullSweep)
}

func TestMemoryGrowsNoFasterThanTheJobs(t *testing.T) {
	small := allocated(func() { mustParse(t, sweepWithJobs(200)) })
	large := allocated(func() { mustParse(t, sweepWithJobs(2000)) })
	if large > 12*small {
		t.Errorf("ten times the jobs allocate %d bytes, against %d", large, small)
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, n := range []int{100, 10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			text := sweepWithJobs(n)
			b.ReportAllocs()
			for b.Loop() {
				mustParse(b, text)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/job")
		})
	}
}
