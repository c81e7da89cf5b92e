package cli_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sweeptui/results/store/storetest"
	"sweeptui/runner/testenv"
)

// BenchmarkCommands times each command, as a whole process, on a saved run and on one of ten times its size.
func BenchmarkCommands(b *testing.B) {
	for _, jobs := range []int{250, 2500} {
		u := testenv.NewUser(b)
		storetest.Run(b, u.Path("runs/r"), jobs)
		u.Write("r.yaml", storetest.Sweep(jobs))
		for _, command := range []string{
			"plan r.yaml", "ls", "status r", "status r --json", "logs r tp1_mns8_batch256", "wait r", "cancel r", "retry r", "apply r r.yaml --dry-run",
			"rank r", "rank r --json", "explain r", "compare r r",
			"export r --format audit", "export r --format csv", "export r --format markdown", "export r --format html", "export r --format svg",
		} {
			b.Run(fmt.Sprintf("%s/jobs=%d", command, jobs), func(b *testing.B) {
				var megabytes []float64
				for b.Loop() {
					cmd := u.Command(strings.Fields(command)...)
					peakMegabytes := testenv.MeasureMemory(b, cmd)
					var stderr bytes.Buffer
					cmd.Stderr = &stderr
					if cmd.Run() != nil {
						b.Fatal(stderr.String())
					}
					megabytes = append(megabytes, peakMegabytes())
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
				slices.Sort(megabytes)
				b.ReportMetric(megabytes[len(megabytes)/2], "MB")
			})
		}
	}
}
