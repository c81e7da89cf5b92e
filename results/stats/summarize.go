package stats

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"sweeptui/model"
)

// invalidShare is the share of failed requests above which a trial is invalid.
const invalidShare = 0.05

// Summarize reduces what a client recorded to a trial, with the figures of the steady window if there
// is one. The caller sets the trial's number.
func Summarize(r model.Recording) model.Trial {
	t := model.Trial{
		Seconds:      r.Seconds,
		ClientBound:  r.ClientBound, // why the client was the bottleneck, if it was
		RequestsHash: r.RequestsHash,
		HasSamples:   true,
		Metrics:      Pool([]model.Recording{r}),
		Sparkline:    Sparkline(r.Samples, model.SparklinePoints),
		Breakdown:    BreakDown([]model.Recording{r}),
		Outgrown:     r.Outgrown, // conversations that hit the server's context limit
		LateP99:      lateness(r.Samples),
	}
	countRequests(&t, r)
	steady, ok := steadyWindow(r)
	if ok {
		useSteady(&t, steady, len(r.Samples))
	} else if loadPatternKnown(r) { // our own client's trial, which would have a steady window if it were longer
		steady = window{}
		t.Window = model.WholeTrial
		t.TooShort = t.Invalid == ""
	}
	t.QueueKeptGrowing = queueKeepsGrowing(r, steady)
	return t
}

// useSteady gives a trial the figures of its steady window, and moves those of the whole trial to WholeMetrics.
func useSteady(t *model.Trial, w window, requests int) {
	t.WholeMetrics = new(t.Metrics)
	t.Metrics = poolWindows([]window{w})
	t.Window = model.Steady
	// The window's ends are in milliseconds, and a SteadySpan's in seconds.
	t.Steady = model.SteadySpan{From: w.from / 1000, To: w.to / 1000, Requests: w.completed(), Seconds: w.work.seconds}

	// Mark how many points at each end of the sparkline hold requests from outside the window.
	points := min(model.SparklinePoints, requests)
	pointsOf := func(leftOut int) int { return int(math.Ceil(float64(leftOut*points) / float64(requests))) }
	t.Sparkline.RampUp = pointsOf(w.first)
	t.Sparkline.Drain = pointsOf(requests - w.end)
}

// countRequests counts over the whole trial, so that no window hides a failure or a short reply.
func countRequests(t *model.Trial, r model.Recording) {
	sent := 0
	failed := 0
	for _, s := range r.Samples {
		if s.Opening && r.Streams > 0 { // a user's first request, in a closed loop
			t.Users++
		}
		if !s.OK() {
			failed++
			t.FirstError = cmp.Or(t.FirstError, s.Error)
			continue
		}
		t.InputTokens += s.Input
		sent += cmp.Or(s.Sent, s.Input) // Input is the server's count of prompt tokens; Sent is ours, set only if they disagree
		t.OutputTokens += s.Output
		t.AskedTokens += s.Asked
	}
	t.Completed = model.Known(len(r.Samples) - failed)
	t.Failed = model.Known(failed)
	t.Invalid = Invalid(t.Completed.Value, failed)
	if sent != t.InputTokens {
		t.SentTokens = sent
	}
}

// lateness is the p99 of how late requests were sent. It is unknown for a closed loop, which has no schedule.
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

// Invalid says why a trial with these counts of requests cannot be ranked. It returns "" if the trial can be.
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
	return percentile(sorted, s.Quantile())
}

// percentile gives the value below which a share of sorted values lie.
func percentile(sorted []float64, share float64) float64 {
	whole, part := math.Modf(share * float64(len(sorted)-1))
	below, above := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return below + (above-below)*part
}
