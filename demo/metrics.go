package demo

import (
	"bytes"
	"fmt"
	"net/http"
	"time"
)

// totals are what the simulated engine has counted since it started.
type totals struct {
	preemptions  int
	promptTokens int
	cachedTokens int
}

// serveMetrics writes a Prometheus page with vLLM's names. Simulated GPUs have no driver, so the page has their figures too.
func (e *engine) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	_, _ = w.Write(e.metricsPage()) // the reader may have left
}

func (e *engine) metricsPage() []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	var page bytes.Buffer
	write := func(name, kind string, value float64) {
		fmt.Fprintf(&page, "# TYPE %s %s\n%s{engine=\"0\",model_name=%q} %g\n", name, kind, name, modelName, value)
	}
	write("vllm:num_requests_running", "gauge", float64(len(e.running)))
	write("vllm:num_requests_waiting", "gauge", float64(e.notAdmitted))
	write("vllm:kv_cache_usage_perc", "gauge", min(float64(e.kvUsed())/float64(e.kvCapacity()), 1))
	write("vllm:num_preemptions_total", "counter", float64(e.totals.preemptions))
	write("vllm:prefix_cache_queries_total", "counter", float64(e.totals.promptTokens))
	write("vllm:prefix_cache_hits_total", "counter", float64(e.totals.cachedTokens))

	// gauge holds moving averages of the GPUs' utilization and power. This copy counts the time since the last step as idle.
	gauge := e.gauge
	gauge.advance(time.Now(), 0)
	for gpu := range e.tp {
		fmt.Fprintf(&page, "simulated:gpu_watts{gpu=\"%d\"} %.1f\n", gpu, gauge.watts())
		fmt.Fprintf(&page, "simulated:gpu_utilization{gpu=\"%d\"} %.2f\n", gpu, gauge.busy)
		if e.gpuCondition != "" { // a simulated fault: "hot" or "shared"
			fmt.Fprintf(&page, "simulated:gpu_%s{gpu=\"%d\"} 1\n", e.gpuCondition, gpu)
		}
	}
	return page.Bytes()
}
