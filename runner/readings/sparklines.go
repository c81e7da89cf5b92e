package readings

import (
	"math"
	"slices"

	"sweeptui/model"
)

// arrivalSpans splits a trial's requests into count equal groups, one for each value of a sparkline.
// It returns the span of time, in seconds, in which each group was sent. A sample's Start is in milliseconds since began.
func arrivalSpans(samples []model.Sample, count int, began float64) []span {
	count = min(count, len(samples))
	spans := make([]span, count)
	for i := range spans {
		first := i * len(samples) / count
		next := min((i+1)*len(samples)/count, len(samples)-1)
		spans[i] = span{began + samples[first].Start/1000, began + samples[next].Start/1000}
	}
	return spans
}

// evenSpans divides a span into equal parts.
func evenSpans(w span, count int) []span {
	spans := make([]span, count)
	step := w.seconds() / float64(count)
	for i := range spans {
		spans[i] = span{w.from + float64(i)*step, w.from + float64(i+1)*step}
	}
	return spans
}

// sparklines returns the queue length, KV-cache usage and power per GPU in each span, rounded to take little room.
// It returns nil if there are no readings.
func (all jobSeries) sparklines(spans []span) *model.ReadingLines {
	const tenths, hundredths, wholes = 10, 100, 1 // steps per unit
	lines := &model.ReadingLines{
		Waiting: sparkline(spans, tenths, func(w span) float64 { return all.server.meanOrInterpolated(waiting, w) }),
		KVUsage: sparkline(spans, hundredths, func(w span) float64 { return all.server.meanOrInterpolated(kvUsage, w) }),
		Watts:   sparkline(spans, wholes, all.wattsPerGPU),
	}
	if lines.Waiting == nil && lines.KVUsage == nil && lines.Watts == nil {
		return nil
	}
	return lines
}

// sparkline returns one rounded value for each span, or nil if no span has a reading.
func sparkline(spans []span, stepsPerUnit float64, value func(span) float64) []float32 {
	values := make([]float32, len(spans))
	for i, w := range spans {
		values[i] = model.NoReading
		if v := value(w); known(v) {
			values[i] = rounded(v, stepsPerUnit)
		}
	}
	if !slices.ContainsFunc(values, func(v float32) bool { return v != model.NoReading }) {
		return nil
	}
	return values
}

// rounded rounds to a whole number from 10 up, and below that to a multiple of 1/stepsPerUnit.
func rounded(v, stepsPerUnit float64) float32 {
	if v >= 10 {
		return float32(math.Round(v))
	}
	return float32(math.Round(v*stepsPerUnit) / stepsPerUnit)
}

// meanOrInterpolated returns a gauge's mean over a span. If too few readings fall within the span, it interpolates at the midpoint.
func (s series) meanOrInterpolated(q quantity, w span) float64 {
	if mean, _ := s.gauge(q, w); known(mean) {
		return mean
	}
	return s.valueAt(q, (w.from+w.to)/2, maxPageGap) // maxPageGap limits the time that one reading may stand for
}

// wattsPerGPU returns NaN (missing) unless every node has reported.
func (all jobSeries) wattsPerGPU(w span) float64 {
	if all.lacksNodes {
		return missing
	}
	var total, gpus float64
	for _, node := range all.nodes {
		total += node.meanOrInterpolated(watts, w)
		gpus += node.gpus()
	}
	return total / gpus
}
