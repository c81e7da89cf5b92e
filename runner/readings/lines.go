package readings

import (
	"math"
	"slices"

	"sweeptui/model"
)

// arrivalSpans returns when each of a sparkline's equal groups of requests was being sent.
func arrivalSpans(samples []model.Sample, points int, began float64) []span {
	points = min(points, len(samples))
	spans := make([]span, points)
	for i := range spans {
		first := i * len(samples) / points
		next := min((i+1)*len(samples)/points, len(samples)-1)
		spans[i] = span{began + samples[first].Start/1000, began + samples[next].Start/1000}
	}
	return spans
}

// evenSpans divides a span into equal parts.
func evenSpans(w span, points int) []span {
	spans := make([]span, points)
	step := w.seconds() / float64(points)
	for i := range spans {
		spans[i] = span{w.from + float64(i)*step, w.from + float64(i+1)*step}
	}
	return spans
}

// lines returns the readings over each span, rounded so that they take little room. It is nil if there are none.
func (all sources) lines(spans []span) *model.ReadingLines {
	lines := &model.ReadingLines{
		Waiting: line(spans, 10, func(w span) float64 { return all.server.level(waiting, w) }),
		KVUsage: line(spans, 100, func(w span) float64 { return all.server.level(kvUsage, w) }),
		Watts:   line(spans, 1, all.wattsPerGPU),
	}
	if lines.Waiting == nil && lines.KVUsage == nil && lines.Watts == nil {
		return nil
	}
	return lines
}

// line returns one rounded value for each span, or nil if no span has a reading.
func line(spans []span, stepsPerUnit float64, value func(span) float64) []float32 {
	points := make([]float32, len(spans))
	for i, w := range spans {
		points[i] = model.NoReading
		if v := value(w); known(v) {
			points[i] = rounded(v, stepsPerUnit)
		}
	}
	if !slices.ContainsFunc(points, func(v float32) bool { return v != model.NoReading }) {
		return nil
	}
	return points
}

// rounded keeps fractions only of small values.
func rounded(v, stepsPerUnit float64) float32 {
	if v >= 10 {
		return float32(math.Round(v))
	}
	return float32(math.Round(v*stepsPerUnit) / stepsPerUnit)
}

// level is a gauge's mean over a span, which may be shorter than the time between samples.
func (s series) level(q quantity, w span) float64 {
	if mean, _ := s.gauge(q, w); known(mean) {
		return mean
	}
	return s.valueAt(q, (w.from+w.to)/2, maxPageGap)
}

func (all sources) wattsPerGPU(w span) float64 {
	if all.lacksNodes {
		return missing
	}
	var total, gpus float64
	for _, node := range all.nodes {
		total += node.level(watts, w)
		gpus += node.gpus()
	}
	return total / gpus
}
