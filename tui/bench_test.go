package tui

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"sweeptui/results/store/storetest"
)

// BenchmarkScreens times the first frame that has a run's figures, and each key up to the frame that answers it.
func BenchmarkScreens(b *testing.B) {
	for _, jobs := range []int{250, 2500} {
		run := storetest.Run(b, filepath.Join(b.TempDir(), "run"), jobs)
		b.Run(fmt.Sprintf("jobs=%d/open", jobs), func(b *testing.B) {
			for b.Loop() {
				drive(b, 160, 48, run.Dir).View()
			}
		})
		for _, screen := range []struct{ name, keys string }{
			{"Jobs", "1 j G g space esc /tp4 enter esc enter esc ? esc"},
			{"Ranking", "2 j G g /tp4 enter esc enter esc m ttft.p99 enter m e2e.mean enter"},
			{"Surface", "a 3 j l k h V j enter"},
			{"Frontier", "a 4 j G g b j enter b g enter"},
			{"Summary", "5 j G tab G g tab"},
		} {
			b.Run(fmt.Sprintf("jobs=%d/%s", jobs, screen.name), func(b *testing.B) { timeKeys(b, drive(b, 160, 48, run.Dir), screen.keys) })
		}
	}
}

// timeKeys reports the mean time of a key, and that of the slowest key.
func timeKeys(b *testing.B, d *driver, words string) {
	presses := keys(words)
	spent := make([]time.Duration, len(presses))
	for b.Loop() {
		for i, key := range presses {
			start := time.Now()
			d.post(key)
			d.View()
			spent[i] += time.Since(start)
			d.settle()
		}
	}
	var total, slowest time.Duration
	for _, t := range spent {
		total += t
		slowest = max(slowest, t)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1000*total.Seconds()/float64(b.N*len(presses)), "ms/key")
	b.ReportMetric(1000*slowest.Seconds()/float64(b.N), "ms/slowest-key")
}
