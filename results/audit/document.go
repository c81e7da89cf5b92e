package audit

import (
	"strconv"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// Schema names the JSON that [WriteJSON] writes.
const Schema = "sweeptui-audit-v1"

// A document is the top level of an audit, the JSON export that can be read back. It lacks the configs, which are written as
// a stream and read as a map. Other programs write this layout too, so its keys are fixed, and its counts are floats:
// they may write 257.0.
type document struct {
	Schema        string              `json:"schema"`
	RankedMetrics []string            `json:"applicable_metrics"` // those that have winners, as "ttft_ms" or "rps"
	ResultsName   string              `json:"case_root"`
	Simulated     bool                `json:"simulated"`
	PrefillOnly   bool                `json:"prefill_only"`
	RankedBy      model.Metric        `json:"ranked_by"`
	Margin        float64             `json:"margin"` // how near the best a config must be to count as close
	Tuning        *model.Coverage     `json:"tuning,omitempty"`
	Manifests     map[string]manifest `json:"trace_manifests"` // by SHA256; in another program's file, by a part of a config's name
	Winners       map[string]winner   `json:"winners"`
}

// A jsonConfig is a config as the audit lists it.
type jsonConfig struct {
	configMetadata
	Rank       model.Optional[int] `json:"rank"`
	Verdict    rank.Verdict        `json:"verdict"`
	Sentence   string              `json:"explanation"`
	Flags      []string            `json:"flags"`
	Metrics    figures             `json:"metrics"`
	Trials     []jsonTrial         `json:"trials"`
	Superseded []jsonTrial         `json:"superseded,omitempty"` // trials that are kept, but no longer count
}

// A jsonTrial is a trial as the audit lists it.
type jsonTrial struct {
	model.Trial
	Ordinal  float64     `json:"trial"` // the trial's number, from 1
	Requests model.Value `json:"requests"`
	Path     string      `json:"result_path,omitempty"`
	Figures  figures     `json:"metrics"` // hides the embedded Trial's Metrics, which has the same JSON key
}

// A manifest describes the requests that a trial sent.
type manifest struct {
	Description  string      `json:"description"`
	Requests     model.Value `json:"requests"`
	Rate         float64     `json:"global_offered_request_rate,omitempty"`
	RatePerGPU   float64     `json:"per_gpu_offered_request_rate,omitempty"`
	OutputTokens []float64   `json:"output_tokens,omitempty"`
	GPUs         float64     `json:"tensor_parallel_size,omitempty"`
	SHA256       string      `json:"row_vector_sha256"` // a hash of the requests
}

// A winner is the ranking of one group of comparable configs by one metric.
type winner struct {
	Workload string                  `json:"workload"`
	Load     string                  `json:"load,omitempty"`
	Winner   model.Optional[string]  `json:"winner"`
	ValueMS  model.Optional[float64] `json:"winner_value_ms,omitzero"`
	Value    model.Optional[float64] `json:"winner_value,omitzero"`
	Ranking  []string                `json:"ranking"`
	Verdicts map[string]rank.Verdict `json:"verdicts"`
}

// figures are the values of metrics, keyed by metric and then by statistic: "ttft_ms" and "p90_ms", or "rps" and "value".
type figures map[string]map[string]model.Value

// pooledPrefix starts the key of a statistic that covers all valid trials of a config.
const pooledPrefix = "pooled_"

// samplesKey is the statistic that counts the requests behind a latency.
const samplesKey = "samples"

func keysOf(m model.Metric) (metricKey, statistic string) {
	if l, s, ok := m.Latency(); ok {
		return l.String() + "_ms", s.String() + "_ms"
	}
	return m.String(), "value"
}

func (f figures) set(metricKey, statistic string, v float64) {
	if f[metricKey] == nil {
		f[metricKey] = map[string]model.Value{}
	}
	f[metricKey][statistic] = model.Value(decimal(v))
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// figuresOf lays out ms under keys that start with prefix, with the count of requests behind each latency. ITL gets no
// count, since it is measured per token.
func figuresOf(ms model.Metrics, prefix string, requests int) figures {
	f := figures{}
	for m, v := range ms.All() {
		metricKey, statistic := keysOf(m)
		f.set(metricKey, prefix+statistic, v)
		if l, _, ok := m.Latency(); ok && l != model.ITL && requests > 0 {
			f.set(metricKey, prefix+samplesKey, float64(requests))
		}
	}
	return f
}
