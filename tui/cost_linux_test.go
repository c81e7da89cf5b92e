package tui

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/results/store/storetest"
	"sweeptui/runner/testenv"
	"sweeptui/tui/termtest"
)

// BenchmarkViewer measures the real binary in a terminal, on a finished run: how soon it shows figures, and
// its CPU and memory use when idle.
func BenchmarkViewer(b *testing.B) {
	for _, jobs := range []int{250, 2500} {
		u := testenv.NewUser(b)
		storetest.Run(b, u.Path("runs/r"), jobs)
		b.Run(fmt.Sprint("jobs=", jobs), func(b *testing.B) {
			var waits, peaks []float64
			const opens = 5
			for i := range opens {
				cmd := u.Command("open", "r")
				start := time.Now()
				term := termtest.Open(b, cmd, termtest.Options{Width: 160, Height: 48})
				term.WaitFor("tp1_mns8_batch256", "10/10") // the first job's name and its count of trials
				waits = append(waits, float64(time.Since(start).Milliseconds()))
				// Visit four tabs and open the help, so that the peak memory includes them.
				term.Send("2", "3", "4", "1", "?")
				term.WaitFor("Keys")
				time.Sleep(2 * time.Second) // for the runtime to hand its memory back
				peaks = append(peaks, procNumber(b, cmd.Process.Pid, "status", `VmHWM:\s+(\d+)`)/1024)
				if i == 0 {
					reportCost(b, term, cmd.Process.Pid)
				}
				term.Close()
			}
			b.ReportMetric(slices.Sorted(slices.Values(waits))[opens/2], "ms-to-figures")
			b.ReportMetric(slices.Sorted(slices.Values(peaks))[opens/2], "MB")
		})
	}
}

// BenchmarkLiveRun measures a viewer and a supervisor together, while 100 jobs are all in mid-trial.
func BenchmarkLiveRun(b *testing.B) {
	u := testenv.NewUser(b)
	u.Write("r.yaml", `
matrix: {a: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], b: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
max-parallel: 100
server:
  command: ${{ sweeptui }} simulate --port ${{ port }} --seed ${{ 10 * a + b }} --load-time 0
load: {isl: 64, osl: 4, rate: 2, duration: 2m, warmup: 0}
`)
	u.Expect(0, "run", "r.yaml", "--detach")
	status := u.Await("r", "all jobs run", func(s testenv.Status) bool { return s.Count("running") == 100 })
	cmd := u.Command("open", "r")
	term := termtest.Open(b, cmd, termtest.Options{Width: 160, Height: 48})
	term.WaitMatch(`trial 1 +([5-9]|\d\d)%`) // a job is at least 5% into its first trial
	reportCost(b, term, cmd.Process.Pid, status.Supervisor.PID)
}

// reportCost reports the CPU use of the processes, and the bytes written to the terminal, over 20 seconds.
func reportCost(b *testing.B, term *termtest.Terminal, pids ...int) {
	const seconds = 20
	ticks := func() (total float64) {
		for _, pid := range pids {
			// In /proc/PID/stat, the user and system CPU times follow the command's name and 11 other fields.
			skip := `\)` + strings.Repeat(` \S+`, 11)
			total += procNumber(b, pid, "stat", skip+` (\d+)`) + procNumber(b, pid, "stat", skip+` \S+ (\d+)`)
		}
		return total
	}
	ticksBefore := ticks()
	bytesBefore := len(term.Output())
	time.Sleep(seconds * time.Second)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((ticks()-ticksBefore)/seconds, "%-of-a-core") // a tick is 10 ms
	b.ReportMetric(float64(len(term.Output())-bytesBefore)/seconds, "bytes/s")
}

// procNumber returns the number that pattern's first group matches in /proc/PID/file.
func procNumber(b *testing.B, pid int, file, pattern string) (n float64) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err == nil {
		_, err = fmt.Sscan(string(regexp.MustCompile(pattern).FindSubmatch(text)[1]), &n)
	}
	if err != nil {
		b.Fatal(err)
	}
	return n
}
