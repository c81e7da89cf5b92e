package tui

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"sweeptui/results/store/storetest"
)

// BenchmarkScreens times opening a run until its figures are drawn, and each key press until the next frame is drawn.
func BenchmarkScreens(b *testing.B) {
	for _, jobs := range []int{250, 2500} {
		run := storetest.Run(b, filepath.Join(b.TempDir(), "run"), jobs)
		b.Run(fmt.Sprintf("jobs=%d/open", jobs), func(b *testing.B) {
			for b.Loop() {
				openViewer(b, 160, 48, run.Dir).View()
			}
		})
		// Each sequence opens a tab by its number, moves the cursor, and goes through the tab's filters and dialogs.
		for _, screen := range []struct{ name, keys string }{
			// The keys are separated by spaces. A word that names no key, such as /tp4, is typed letter by letter.
			{"Jobs", "1 j G g space esc /tp4 enter esc enter esc ? esc"},
			{"Ranking", "2 j G g /tp4 enter esc enter esc m ttft.p99 enter m e2e.mean enter"},
			{"Surface", "a 3 j l k h V j enter"},
			{"Frontier", "a 4 j G g b j enter b g enter"},
			{"Summary", "5 j G tab G g tab"},
		} {
			b.Run(fmt.Sprintf("jobs=%d/%s", jobs, screen.name), func(b *testing.B) {
				timeKeys(b, openViewer(b, 160, 48, run.Dir), screen.keys)
			})
		}
	}
}

// timeKeys presses the keys named in words, and reports the mean time over all keys and the mean time of the slowest key.
func timeKeys(b *testing.B, d *driver, words string) {
	presses := keyPresses(words)
	spent := make([]time.Duration, len(presses))
	for b.Loop() {
		for i, key := range presses {
			start := time.Now()
			d.post(key)
			d.View()
			spent[i] += time.Since(start)
			d.settle() // waits, untimed, for the background work that the key started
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
