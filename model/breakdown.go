package model

// A Breakdown holds the metrics of a trial or a config for subsets of its requests: by class, by turn and by context length.
type Breakdown struct {
	Classes  []RequestGroup `json:"classes,omitempty"`
	Turns    []RequestGroup `json:"by_turn,omitempty"`
	Contexts []RequestGroup `json:"by_context,omitempty"` // by the tokens of the whole prompt

	Whole *Breakdown `json:"whole,omitempty"` // the same over whole trials, if this breakdown covers only the steady window
}

// A RequestGroup is one subset of the requests: one class, a range of turn numbers, or a range of context lengths.
type RequestGroup struct {
	Name     string  `json:"name"`
	Requests int     `json:"requests"` // how many requests Metrics is computed from
	Metrics  Metrics `json:"metrics"`

	// A class's requests are also counted over whole trials, so that the steady window cannot hide a failure or a short reply.
	Completed    int `json:"completed,omitempty"`
	Failed       int `json:"failed,omitempty"`
	OutputTokens int `json:"output_tokens,omitempty"`
	AskedTokens  int `json:"asked_tokens,omitempty"` // the output tokens that the requests asked for
}

// Class returns the named class's group, or an empty one. Like all methods of Breakdown, it accepts a nil b.
func (b *Breakdown) Class(name string) RequestGroup {
	if b != nil {
		for _, class := range b.Classes {
			if class.Name == name {
				return class
			}
		}
	}
	return RequestGroup{}
}

// HasTurns reports whether the requests were those of conversations.
func (b *Breakdown) HasTurns() bool { return b != nil && len(b.Turns) > 0 }

// OfWholeTrials returns the breakdown over whole trials, with ramp-up and drain included.
func (b *Breakdown) OfWholeTrials() *Breakdown {
	if b == nil || b.Whole == nil {
		return b
	}
	return b.Whole
}

// MetricsToCheck returns the metrics to check the limit against: those of its class, or all if it names no class.
func (l Limit) MetricsToCheck(all *Metrics, b *Breakdown) *Metrics {
	if l.Class == "" {
		return all
	}
	class := b.Class(l.Class)
	return &class.Metrics
}

// RequestsCovered counts how many of the measured requests the limit applies to. A class is assumed to have the same share of
// first turns as the whole load.
func (l Limit) RequestsCovered(measured int, b *Breakdown) int {
	requests := measured
	if l.Class != "" {
		requests = b.Class(l.Class).Requests
	}
	if !b.HasTurns() || measured == 0 {
		return requests
	}
	first := 0
	if b.Turns[0].Name == "1" { // the group of first turns
		first = b.Turns[0].Requests * requests / measured
	}
	switch latency, _, _ := l.Metric.Latency(); latency {
	case FirstTTFT: // the TTFT of a conversation's first turn
		return first
	case LaterTTFT:
		return requests - first
	}
	return requests
}
