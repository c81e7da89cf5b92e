package load

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// BenchmarkReadingsAt2048Streams measures what polling the server's metrics page adds to TTFT.
// It runs one job that polls a page of 200 KB, and one that polls none.
func BenchmarkReadingsAt2048Streams(b *testing.B) {
	page := "vllm:num_requests_waiting 1\n" + strings.Repeat(`vllm:e2e_request_latency_seconds_bucket{engine="0",le="0.3",model_name="model-a"} 1234.0`+"\n", 2250)
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	defer pages.Close()
	bed := newTestbed(b, "-ttft 200ms -itl 50ms")
	ttftError := func(metrics string) float64 {
		u := testenv.NewUser(b)
		u.Write("r.yaml", fmt.Sprintf("server: {url: '%s', metrics: %s}\ntrials: 1\n", bed.server.url, metrics)+
			"load: {concurrency: 2048, requests: 4096, isl: 32, osl: 128, warmup: 0, window: whole}\n")
		cmd := exec.Command("taskset", "-c", bed.core, testenv.Binary(b), "run", "r.yaml")
		cmd.Dir = u.Dir
		cmd.Env = u.Environ()
		if result := testenv.Start(b, cmd).Wait(); result.Code != 0 {
			b.Fatalf("%+v", result)
		}
		measured := u.Rank("r").Configs[0].Metrics
		wantPolled := metrics != "false"
		if polled := measured["waiting.mean"] > 0; polled != wantPolled {
			b.Fatalf("with metrics: %s, the figures are %v", metrics, measured)
		}
		return measured["ttft.mean"] - bed.server.takeFigures(b).TTFT.Mean
	}
	bed.medians(func() figures {
		return figures{"ttft-error-ms": ttftError("'" + pages.URL + "'"), "without-ttft-error-ms": ttftError("false")}
	})
}
