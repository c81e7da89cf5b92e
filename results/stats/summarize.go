package stats

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"sweeptui/model"
)

const (
	invalidShare = 0.05 // the share of failed requests above which a trial is invalid
	growthSample = 8    // the fewest requests from which a growing queue can be told
)

// Summarize reduces a recording to a trial. The caller numbers it.
func Summarize(r model.Recording) model.Trial {
	t := model.Trial{
		Seconds:     r.Seconds,
		ClientBound: r.ClientBound,
		Manifest:    r.Manifest,
		HasSamples:  true,
		Metrics:     Pool([]model.Recording{r}),
		Grows:       grows(r.Samples),
		Sparkline:   Sparkline(r.Samples, model.SparklinePoints),
		LateP99:     lateness(r.Samples),
	}
	failed := 0
	for _, s := range r.Samples {
		if !s.OK() {
			failed++
			t.FirstError = cmp.Or(t.FirstError, s.Error)
			continue
		}
		t.InputTokens += s.Input
		t.OutputTokens += s.Output
		t.AskedTokens += s.Asked
	}
	t.Completed = model.Known(len(r.Samples) - failed)
	t.Failed = model.Known(failed)
	t.Invalid = Invalid(t.Completed.Value, failed)
	return t
}

// lateness is unknown for a closed loop, whose requests have no time to keep.
func lateness(samples []model.Sample) model.Optional[float64] {
	if !slices.ContainsFunc(samples, func(s model.Sample) bool { return s.Late > 0 }) {
		return model.Optional[float64]{}
	}
	late := make([]float64, len(samples))
	for i := range samples {
		late[i] = samples[i].Late
	}
	slices.Sort(late)
	return model.Known(statistic(late, model.P99))
}

// Invalid says why a trial with these counts of requests cannot be ranked, or nothing if it can.
func Invalid(completed, failed int) string {
	switch {
	case completed == 0:
		return "no output tokens"
	case float64(failed) > invalidShare*float64(completed+failed):
		return fmt.Sprintf("%d of %d requests failed", failed, completed+failed)
	}
	return ""
}

// Sparkline splits samples, in order of arrival, into at most points equal groups and takes each one's medians.
func Sparkline(samples []model.Sample, points int) model.Sparkline {
	points = min(points, len(samples))
	var values []float64
	line := func(l model.Latency) (medians []float32) {
		for i := range points {
			group := samples[i*len(samples)/points : (i+1)*len(samples)/points]
			values = appendLatencies(values[:0], group, l)
			if len(values) == 0 {
				continue
			}
			if medians == nil {
				medians = make([]float32, points)
			}
			medians[i] = float32(median(values))
		}
		return medians
	}
	return model.Sparkline{TTFT: line(model.TTFT), TPOT: line(model.TPOT), E2E: line(model.E2E)}
}

// grows reports whether requests pile up. E2E is not asked to rise in the last quarter, whose requests run as the server drains.
func grows(samples []model.Sample) model.Optional[bool] {
	var ttfts, e2es []float64
	for _, s := range samples {
		if s.OK() { // behind a cap on concurrency, the queue is in the client
			ttfts = append(ttfts, s.Late+s.TTFT)
			e2es = append(e2es, s.E2E)
		}
	}
	if len(ttfts) < growthSample {
		return model.Optional[bool]{}
	}
	ttft, e2e := quarters(ttfts), quarters(e2es)
	waits := ttft[0] < ttft[1] && ttft[1] < ttft[2] && ttft[2] < ttft[3] && ttft[3]-ttft[0] > e2e[0]/2
	slows := e2e[0] < e2e[1] && e2e[1] < e2e[2] && e2e[2] >= 1.5*e2e[0]
	return model.Known(waits || slows)
}

func quarters(values []float64) (medians [4]float64) {
	for i := range medians {
		medians[i] = median(values[i*len(values)/4 : (i+1)*len(values)/4])
	}
	return medians
}

func appendLatencies(values []float64, samples []model.Sample, l model.Latency) []float64 {
	values = slices.Grow(values, len(samples))
	for i := range samples {
		if v, ok := samples[i].Latency(l); ok {
			values = append(values, v)
		}
	}
	return values
}

// median sorts its argument.
func median(values []float64) float64 {
	slices.Sort(values)
	return statistic(values, model.P50)
}

// statistic reduces sorted values, or gives NaN if there are none. Percentiles interpolate linearly.
func statistic(sorted []float64, s model.Stat) float64 {
	if s == model.Mean || len(sorted) == 0 {
		var sum float64
		for _, v := range sorted {
			sum += v
		}
		return sum / float64(len(sorted))
	}
	whole, part := math.Modf(s.Quantile() * float64(len(sorted)-1))
	below, above := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return below + (above-below)*part
}
