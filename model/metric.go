package model

import (
	"cmp"
	"fmt"
	"strings"

	"sweeptui/model/display"
)

// The table of metrics. To add a metric, append a call of define, defineLatency or defineReading; command-line options, limits,
// journals and exports pick it up from here. Saved files hold a metric's name, not its index in the table.
var (
	// These four must come first and in this order: their indexes are the values of the constants TTFT, TPOT, ITL and E2E.
	_ = defineLatency("ttft", "time to the first token")
	_ = defineLatency("tpot", "time for each output token after the first")
	_ = defineLatency("itl", "gap between streamed chunks")
	_ = defineLatency("e2e", "time for the whole request")

	OutputTPS       = define("output_tps", TokensPerSecond, HigherIsBetter, "output tokens per second")
	TotalTPS        = define("total_tps", TokensPerSecond, HigherIsBetter, "input and output tokens per second")
	OutputTPSPerGPU = define("output_tps_per_gpu", TokensPerSecond, HigherIsBetter, "output tokens per second and GPU")
	TotalTPSPerGPU  = define("total_tps_per_gpu", TokensPerSecond, HigherIsBetter, "input and output tokens per second and GPU")
	UserTPS         = define("user_tps", TokensPerSecond, HigherIsBetter, "tokens per second that one user sees")
	RPS             = define("rps", RequestsPerSecond, HigherIsBetter, "completed requests per second")
	Goodput         = define("goodput", RequestsPerSecond, HigherIsBetter, "requests per second within the limits")

	CostPerMOutput = define("cost_per_m_output", Unitless, LowerIsBetter, "cost of a million output tokens")
	CostPerMTotal  = define("cost_per_m_total", Unitless, LowerIsBetter, "cost of a million input and output tokens")

	RunningMean          = defineReading("running.mean", Unitless, NoDirection, "mean requests in the server's batch")
	RunningMax           = defineReading("running.max", Unitless, NoDirection, "most requests in the server's batch")
	WaitingMean          = defineReading("waiting.mean", Unitless, LowerIsBetter, "mean requests in the server's queue")
	WaitingMax           = defineReading("waiting.max", Unitless, LowerIsBetter, "most requests in the server's queue")
	KVUsageMean          = defineReading("kv_usage.mean", Share, LowerIsBetter, "mean share of the KV cache in use")
	KVUsageMax           = defineReading("kv_usage.max", Share, LowerIsBetter, "highest share of the KV cache in use")
	CacheHitRate         = defineReading("cache_hit_rate", Share, HigherIsBetter, "share of prompt tokens found in the prefix cache")
	Preemptions          = defineReading("preemptions", Unitless, LowerIsBetter, "requests preempted in a trial")
	SpecAcceptLength     = defineReading("spec_accept_length", Unitless, HigherIsBetter, "tokens for each speculative step")
	GPUUtil              = defineReading("gpu_util", Share, NoDirection, "share of the time in which the GPUs were busy")
	WattsPerGPU          = defineReading("watts_per_gpu", Watts, LowerIsBetter, "mean power of a GPU")
	JoulesPerOutputToken = defineReading("joules_per_output_token", Joules, LowerIsBetter, "energy of all GPUs for each output token")
	JoulesPerTotalToken  = defineReading("joules_per_total_token", Joules, LowerIsBetter, "energy of all GPUs for each input or output token")

	FirstTTFT    = defineLatency("first_ttft", "time to the first token of a conversation's first turn")
	LaterTTFT    = defineLatency("later_ttft", "time to the first token of a later turn")
	IdealHitRate = define("ideal_hit_rate", Share, NoDirection, "share of prompt tokens that a cache without limits would have")
)

// A Metric is a figure that configs are ranked or described by: an entry of the table above.
type Metric uint16

// A Direction says which of two figures of a metric is the better one.
type Direction uint8

const (
	NoDirection Direction = iota // the metric only explains a result, as batch size does; neither way is better
	LowerIsBetter
	HigherIsBetter
)

// AllMetrics lists every metric, and MetricNames their names, in the same order.
var (
	AllMetrics  []Metric
	MetricNames []string
)

// table is complete once the package is initialized, and never changes after that.
var table struct {
	metrics   []metricEntry
	latencies []latencyEntry
	byName    map[string]Metric
}

type metricEntry struct {
	unit      Unit
	direction Direction
	meaning   string
	isReading bool

	isLatency bool
	latency   Latency // which time, such as TTFT; an index into table.latencies
	stat      Stat    // which statistic of it, such as p90
}

type latencyEntry struct {
	name    string
	metrics [len(Stats)]Metric
}

func define(name string, unit Unit, direction Direction, meaning string) Metric {
	return addMetric(name, metricEntry{unit: unit, direction: direction, meaning: meaning})
}

// defineReading adds a metric that is read from the server or its GPUs.
func defineReading(name string, unit Unit, direction Direction, meaning string) Metric {
	return addMetric(name, metricEntry{unit: unit, direction: direction, meaning: meaning, isReading: true})
}

// defineLatency adds a metric for each statistic: NAME.mean, NAME.p50 and so on.
func defineLatency(name, meaning string) Latency {
	latency := Latency(len(table.latencies))
	entry := latencyEntry{name: name}
	for _, stat := range Stats {
		entry.metrics[stat] = addMetric(name+"."+stat.String(), metricEntry{
			unit: Milliseconds, direction: LowerIsBetter, meaning: statistics[stat].meaning + " " + meaning,
			isLatency: true, latency: latency, stat: stat,
		})
	}
	table.latencies = append(table.latencies, entry)
	return latency
}

func addMetric(name string, entry metricEntry) Metric {
	if table.byName == nil {
		table.byName = map[string]Metric{}
	}
	m := Metric(len(table.metrics))
	table.metrics = append(table.metrics, entry)
	table.byName[name] = m
	AllMetrics = append(AllMetrics, m)
	MetricNames = append(MetricNames, name)
	return m
}

// ParseMetric reads a metric's name, in any letter case.
func ParseMetric(name string) (Metric, error) {
	if m, ok := table.byName[strings.ToLower(strings.TrimSpace(name))]; ok {
		return m, nil
	}
	advice := cmp.Or(display.Suggest(name, MetricNames), "; `sweeptui rank --help` lists them")
	return 0, fmt.Errorf("unknown metric %q%s", name, advice)
}

func (m Metric) String() string { return MetricNames[m] }

// Meaning says in a few words what m measures.
func (m Metric) Meaning() string { return table.metrics[m].meaning }

// Unit is the unit of m's figures.
func (m Metric) Unit() Unit { return table.metrics[m].unit }

// Direction says whether a lower or a higher figure is better, or neither.
func (m Metric) Direction() Direction { return table.metrics[m].direction }

// LowerWins reports whether a lower figure is better. That is true of latencies, and of others such as costs.
func (m Metric) LowerWins() bool { return m.Direction() == LowerIsBetter }

// IsLatency reports whether m is a statistic of a time that is measured for each request.
func (m Metric) IsLatency() bool { return table.metrics[m].isLatency }

// IsReading reports whether m is read from the server or its GPUs, not measured by the client.
func (m Metric) IsReading() bool { return table.metrics[m].isReading }

// Latency splits a latency metric into its parts. For any other metric, ok is false.
func (m Metric) Latency() (l Latency, s Stat, ok bool) {
	entry := &table.metrics[m]
	return entry.latency, entry.stat, entry.isLatency
}

// Format writes a value of m for people, with its unit.
func (m Metric) Format(v float64) string { return m.Unit().Format(v) }

func (m Metric) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m *Metric) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMetric(string(text))
	return err
}
