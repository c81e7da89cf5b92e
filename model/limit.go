package model

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"sweeptui/model/lazy"
)

// A Limit bounds a metric, as in "tpot.mean <= 50ms ~2%".
type Limit struct {
	Metric    Metric
	Op        string  // <=, <, >= or >
	Bound     float64 // in the metric's unit
	Tolerance float64 // how far past Bound still passes (the part after ~), in the same unit
	Class     string  // the class of a mix that it applies to; empty for a limit on all requests
}

var (
	limitForm    = lazy.Regexp(`^\s*([\w.]+)\s*(<=|>=|<|>)\s*([^~]+?)\s*(?:~\s*(.+?))?\s*$`)
	classForm    = lazy.Regexp(`^\s*(` + className + `)\s*:(.*)$`)
	quantityForm = lazy.Regexp(`^(\d+\.?\d*|\.\d+)\s*([a-zµ%]*)$`)
	milliseconds = map[string]float64{"": 1, "us": 0.001, "µs": 0.001, "ms": 1, "s": 1000, "m": 60_000}
)

// ParseLimit reads a limit. A latency without a unit is in milliseconds. A class may come first: "chat: ttft.p90 <= 1s".
func ParseLimit(text string) (Limit, error) {
	class := ""
	bound := text
	if parts := classForm().FindStringSubmatch(text); parts != nil {
		class, bound = parts[1], parts[2]
	}
	parts := limitForm().FindStringSubmatch(bound)
	if parts == nil {
		return Limit{}, fmt.Errorf("limit %q is not of the form \"tpot.mean <= 50ms\" or \"output_tps >= 2800 ~2%%\"", text)
	}
	metric, err := ParseMetric(parts[1])
	if err != nil {
		return Limit{}, err
	}
	limit := Limit{Metric: metric, Op: parts[2], Class: class}
	limit.Bound, err = limit.quantity(parts[3], false)
	if err == nil && parts[4] != "" {
		limit.Tolerance, err = limit.quantity(parts[4], true)
	}
	if err != nil {
		return Limit{}, fmt.Errorf("limit %q: %w", text, err)
	}
	return limit, nil
}

// quantity parses a bound or a tolerance into the metric's unit. A tolerance in % is relative to the bound.
func (l Limit) quantity(text string, isTolerance bool) (float64, error) {
	parts := quantityForm().FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, fmt.Errorf("%q is not a number; write decimals with a point and no separators", text)
	}
	n, err := strconv.ParseFloat(parts[1], 64)
	scale, isTime := milliseconds[parts[2]]
	switch {
	case parts[2] == "%" && isTolerance:
		return roundComputed(l.Bound * n / 100), err
	case parts[2] == "%" && l.Metric.Unit() == Share: // a fraction from 0 to 1, such as a hit rate
		return roundComputed(n / 100), err
	case parts[2] == "" || isTime && l.Metric.Unit() == Milliseconds:
		return roundComputed(n * scale), err
	}
	return 0, fmt.Errorf("%s cannot be in %q; latencies take ms or s, and rates no unit", l.Metric, parts[2])
}

// Upper reports whether the limit is a ceiling.
func (l Limit) Upper() bool { return l.Op[0] == '<' }

// BoundWithTolerance is the threshold that decides whether the limit is met: the bound, loosened by the tolerance.
func (l Limit) BoundWithTolerance() float64 {
	if l.Upper() {
		return l.Bound + l.Tolerance
	}
	return l.Bound - l.Tolerance
}

// Headroom is the distance from v to BoundWithTolerance, as a fraction of that. It is negative if v misses the limit.
func (l Limit) Headroom(v float64) float64 {
	room := v - l.BoundWithTolerance()
	if l.Upper() {
		room = -room
	}
	if l.BoundWithTolerance() <= 0 {
		return room
	}
	return room / l.BoundWithTolerance()
}

// Met reports whether v is within the limit.
func (l Limit) Met(v float64) bool {
	inclusive := len(l.Op) == 2 // <= or >=
	return l.Headroom(v) > 0 || inclusive && v == l.BoundWithTolerance()
}

func (l Limit) String() string {
	unit := ""
	if l.Metric.Unit() == Milliseconds {
		unit = "ms"
	}
	text := l.Metric.String() + " " + l.Op + " " + strconv.FormatFloat(l.Bound, 'f', -1, 64) + unit
	if l.Tolerance > 0 {
		text += " ~" + strconv.FormatFloat(l.Tolerance, 'f', -1, 64) + unit
	}
	if l.Class != "" {
		return l.Class + ": " + text
	}
	return text
}

func (l Limit) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

func (l *Limit) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLimit(string(text))
	return err
}

// RequestsNeeded is the fewest requests that can show that the limit is met: 100 requests for a p99, 10 for a p90.
// It is 0 for a mean, a median or a rate, and for ITL, which has many values in each request.
func (l Limit) RequestsNeeded() int {
	latency, stat, ok := l.Metric.Latency()
	if !ok || latency == ITL || stat.Quantile() <= 0.5 {
		return 0
	}
	return int(math.Round(1 / (1 - stat.Quantile())))
}

// RequestsPerTrial is how many requests each of a config's trials should measure for the limits. The trials together get three
// times RequestsNeeded: if the true percentile just misses its limit, that many requests have a 95% chance of including
// one over the limit.
func RequestsPerTrial(limits []Limit, trials int) int {
	needed := 0
	for _, l := range limits {
		needed = max(needed, l.RequestsNeeded())
	}
	const confidenceFactor = 3
	return max(needed, confidenceFactor*needed/max(trials, 1))
}
