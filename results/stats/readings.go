package stats

import (
	"cmp"

	"sweeptui/model"
)

// PoolReadings combines the readings of a config's valid trials. It writes them to pooled, and those over
// whole trials (with ramp-up and drain) to whole, which may be nil. If only some trials have a steady window, pooled gets the
// readings over whole trials too.
func PoolReadings(trials []*model.Trial, pooled, whole *model.Metrics) {
	poolReadings(withSameWindowKind(trials), pooled)
	if whole != nil {
		poolReadings(wholeTrials(trials), whole)
	}
}

// poolReadings pools each reading over the trials in which it was taken.
func poolReadings(trials []*model.Trial, pooled *model.Metrics) {
	for _, m := range model.AllMetrics {
		if !m.IsReading() {
			continue
		}
		var sum, total, highest float64
		for _, t := range trials {
			if v, ok := t.Metrics.Get(m); ok {
				weight := cmp.Or(readingWeight(m, t), 1)
				sum += v * weight
				total += weight
				highest = max(highest, v)
			}
		}
		switch {
		case total == 0:
			pooled.Delete(m)
		case m == model.RunningMax || m == model.WaitingMax || m == model.KVUsageMax:
			pooled.Set(m, highest)
		default:
			pooled.Set(m, sum/total)
		}
	}
}

// readingWeight is the denominator of a trial's reading, such as its tokens for joules per token.
// Weighting by it makes the pooled reading a ratio of sums.
func readingWeight(m model.Metric, t *model.Trial) float64 {
	seconds := t.Seconds
	if t.Window == model.Steady {
		seconds = t.Steady.To - t.Steady.From
	}
	output, _ := t.Metrics.Get(model.OutputTPS)
	total, _ := t.Metrics.Get(model.TotalTPS)
	switch m {
	case model.Preemptions: // a count for each trial, so trials weigh the same
		return 1
	case model.JoulesPerOutputToken, model.SpecAcceptLength:
		return output * seconds
	case model.JoulesPerTotalToken:
		return total * seconds
	case model.CacheHitRate:
		return max(total-output, 0) * seconds // prompt tokens
	}
	return seconds
}

// cachedShare is the share of prompt tokens that the replies report as cached, over the measured part (window) of each trial.
// known is true if any reply reports a count, since servers leave the count out where it is 0.
func cachedShare(windows []window) (share float64, known bool) {
	var cached, input int
	for _, w := range windows {
		for i := range w.samples {
			if s := &w.samples[i]; s.OK() {
				known = known || s.Cached.Known
				cached += min(s.Cached.Value, s.Input)
				input += s.Input
			}
		}
	}
	return float64(cached) / float64(input), known
}
