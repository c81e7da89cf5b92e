package diagnosis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"sweeptui/model"
)

// evidence is what a config's valid trials show together.
type evidence struct {
	pooled       *model.Metrics
	offload      model.Offload // how many of the model's layers run on the CPU
	clientReason string        // why the load client was the bottleneck, if it was

	requests                    float64 // the mean number in a trial
	waitedForKV, waitedForBatch float64 // shares of the time in the queue: with the KV cache full, and with the batch full
	powerCapped                 float64 // the share of the time that the GPUs were at their power limit
	growing, clientBound        float64 // shares of the trials: with a growing queue, and with the client as the bottleneck
}

func gather(c *model.Config, valid []*model.Trial) *evidence {
	e := &evidence{pooled: &c.Pooled}
	trialWeight := 1 / float64(len(valid))
	var waited float64 // the sum of the trials' mean queue lengths, by which their shares of waiting are weighted
	for _, t := range valid {
		e.requests += trialWeight * float64(t.Completed.Value)
		if t.QueueKeptGrowing.Value && c.Rate > 0 { // an open loop
			e.growing += trialWeight
		}
		if t.ClientBound != "" {
			e.clientBound += trialWeight
			e.clientReason = cmp.Or(e.clientReason, t.ClientBound)
		}
		if r := t.Readings; r != nil {
			waiting, _ := t.Metrics.Get(model.WaitingMean)
			waited += waiting
			e.waitedForKV += waiting * r.WaitedForKV
			e.waitedForBatch += waiting * r.WaitedForBatch
			e.powerCapped += trialWeight * r.PowerCapped
			e.offload = cmp.Or(e.offload, r.Offload)
		}
	}
	if waited > 0 {
		e.waitedForKV /= waited
		e.waitedForBatch /= waited
	}
	return e
}

// figure returns a reading over all valid trials. It is NaN if the reading was not taken, so that every comparison is false.
func (e *evidence) figure(m model.Metric) float64 {
	if v, ok := e.pooled.Get(m); ok {
		return v
	}
	return math.NaN()
}

// queues reports whether enough requests waited in the server to count as a queue: on average at least leastQueue
// requests, and at least leastQueueShare of the number running.
func (e *evidence) queues() bool {
	running, _ := e.pooled.Get(model.RunningMean)
	return e.figure(model.WaitingMean) >= max(leastQueue, leastQueueShare*running)
}

// describe formats a reading. It returns "" if the reading was not taken.
func (e *evidence) describe(format string, m model.Metric) string {
	v, ok := e.pooled.Get(m)
	if !ok {
		return ""
	}
	return fmt.Sprintf(format, Rounded(m, v))
}

// Rounded writes a reading with no more digits than a sentence needs.
func Rounded(m model.Metric, v float64) string {
	if m.Unit() == model.Share {
		return formatCount(100*v) + "%"
	}
	return strings.TrimSpace(formatCount(v) + " " + string(m.Unit()))
}

// describeBatch says how many requests were running and waiting.
func (e *evidence) describeBatch() string {
	return joinFacts(e.describe("%s running", model.RunningMean), e.describe("%s waiting", model.WaitingMean))
}

func (e *evidence) describeCache() string { return e.describe("KV cache %s used", model.KVUsageMean) }

// formatCount writes a mean of whole numbers, with a decimal only where it is below 10.
func formatCount(v float64) string {
	if v >= 10 {
		return fmt.Sprintf("%.0f", v)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", v), ".0")
}

func joinFacts(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", ")
}
