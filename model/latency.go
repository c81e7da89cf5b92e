package model

// A Latency is a time that is measured for each request, in milliseconds.
type Latency uint8

// The latencies that every request has. metric.go defines a few more, which only conversations have.
const (
	TTFT Latency = iota
	TPOT
	ITL
	E2E
)

// Latencies lists the latencies that every request has.
var Latencies = [...]Latency{TTFT, TPOT, ITL, E2E}

func (l Latency) String() string { return table.latencies[l].name }

// At returns the metric for one statistic of l.
func (l Latency) At(s Stat) Metric { return table.latencies[l].metrics[s] }

// A Stat reduces the latencies of many requests to one figure.
type Stat uint8

const (
	Mean Stat = iota
	P50
	P90
	P95
	P99
)

// Stats lists every statistic.
var Stats = [...]Stat{Mean, P50, P90, P95, P99}

var statistics = [...]struct {
	name, meaning string
	quantile      float64
}{
	Mean: {"mean", "mean", 0},
	P50:  {"p50", "median", 0.5},
	P90:  {"p90", "90th percentile", 0.9},
	P95:  {"p95", "95th percentile", 0.95},
	P99:  {"p99", "99th percentile", 0.99},
}

func (s Stat) String() string { return statistics[s].name }

// Quantile is the share of values at or below a percentile, and 0 for the mean.
func (s Stat) Quantile() float64 { return statistics[s].quantile }
