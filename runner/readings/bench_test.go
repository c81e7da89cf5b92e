package readings

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"sweeptui/runner/load"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkScrape scrapes a Prometheus page of 200 KB, the size of SGLang's on four GPUs, over HTTP. The server's CPU time counts too.
func BenchmarkScrape(b *testing.B) {
	const labels = `engine_type="unified",model_name="model-a",moe_ep_rank="0",pp_rank="0",priority=""`
	var page strings.Builder
	// First every SGLang metric that we read, for four ranks. Then histogram buckets, which we skip, fill the page.
	for _, f := range families {
		for rank := 0; rank < 4 && strings.HasPrefix(f.name, "sglang:"); rank++ {
			fmt.Fprintf(&page, "%s{%s,tp_rank=\"%d\"} 0.5\n", f.name, labels, rank)
		}
	}
	for bucket := 0; page.Len() < 200_000; bucket++ {
		fmt.Fprintf(&page, "sglang:queue_time_seconds_bucket{%s,le=\"%d\"} 1234.0\n", labels, bucket)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page.String()) }))
	defer server.Close()
	client, err := load.New(load.Target{URL: server.URL, Own: true}) // Own bypasses any proxy
	if err != nil {
		b.Fatal(err)
	}
	log := newSnapshotLog()
	// usualPaths are /metrics and the like. Each scrape adds one entry to log.server.
	p := newPoller(Options{Pages: []Page{usualPaths}, Fetch: client.Page, Note: b.Errorf}, log)
	before := cpuTime(b)
	for b.Loop() {
		p.scrape(b.Context())
	}
	if len(log.server) != b.N {
		b.Fatalf("%d of %d looks gave a sample", len(log.server), b.N)
	}
	// The share of one core that scraping takes at its usual interval.
	b.ReportMetric(100*(cpuTime(b)-before).Seconds()/float64(b.N)/pageInterval.Seconds(), "%core")
}
