package model

// A Bottleneck is what held a config back.
type Bottleneck string

const (
	BatchCap     Bottleneck = "batch-cap"
	KVCacheFull  Bottleneck = "kv-cache"
	GPUThrottled Bottleneck = "gpu-throttled"
	GPUShared    Bottleneck = "gpu-shared"
	ComputeBound Bottleneck = "compute"
	ClientBound  Bottleneck = "client"
	NoBottleneck Bottleneck = "none"
)

// Readings summarize what was read from the server's Prometheus pages and the GPUs during a trial, beyond the figures in its Metrics.
type Readings struct {
	File string `json:"file,omitempty"` // holds the raw values, as ReadingSeries

	// The fractions of the requests' queueing time during which the KV cache was full, and during which the KV cache had room
	// but the batch was at its largest size.
	WaitedForKV    float64 `json:"waited_for_kv,omitempty"`
	WaitedForBatch float64 `json:"waited_for_batch,omitempty"`
	// PowerCapped is the share of the time for which the GPUs were at their power limit.
	PowerCapped float64 `json:"power_capped,omitempty"`

	Offload Offload `json:"offload,omitzero"`
	// Disturbance is GPUShared or GPUThrottled if sharing or throttling made the trial invalid, and ClientBound if a suspension did.
	Disturbance Bottleneck `json:"disturbance,omitempty"`
}

// An Offload says how much of a model a server left on the CPU. It is zero if all is on the GPUs, or nothing is known.
type Offload struct {
	CPULayers int `json:"cpu_layers"`
	Layers    int `json:"layers"`
}

// Disturbed reports whether the trial is invalid through no fault of its config: its GPU was shared or too hot, or its job
// was suspended.
func (t *Trial) Disturbed() bool { return t.Readings != nil && t.Readings.Disturbance != "" }

// NoReading marks a gap in [ReadingLines]. 0 cannot, because it is a valid reading.
const NoReading = -1

// ReadingLines are time series of readings, with one value for each value of the trial's [Sparkline], its small chart of
// latency. A series that was not read is empty.
type ReadingLines struct {
	Waiting []float32 `json:"waiting,omitempty"` // requests in the server's queue
	KVUsage []float32 `json:"kv,omitempty"`
	Watts   []float32 `json:"watts,omitempty"` // per GPU
}

// Of returns the line for WaitingMean, KVUsageMean or WattsPerGPU.
func (l *ReadingLines) Of(m Metric) []float32 {
	switch {
	case l == nil:
		return nil
	case m == WaitingMean:
		return l.Waiting
	case m == KVUsageMean:
		return l.KVUsage
	case m == WattsPerGPU:
		return l.Watts
	}
	return nil
}

// A ReadingSeries is the values read from one server worker's Prometheus page, or from one node's GPUs, during a trial.
type ReadingSeries struct {
	Source  string                         `json:"source"`
	Seconds []float64                      `json:"seconds"` // from the trial's start
	Values  map[string][]Optional[float64] `json:"values"`  // by name, one for each of Seconds
}
