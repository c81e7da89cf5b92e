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
	offload      model.Offload
	clientReason string

	requests                    float64 // in a trial
	waitedForKV, waitedForBatch float64 // shares of the waiting
	powerCapped                 float64 // share of the time
	growing, clientBound        float64 // shares of the trials
}

func gather(c *model.Config, valid []*model.Trial) *evidence {
	e := &evidence{pooled: &c.Pooled}
	each := 1 / float64(len(valid))
	var waited float64
	for _, t := range valid {
		e.requests += each * float64(t.Completed.Value)
		if t.Grows.Value && c.Rate > 0 {
			e.growing += each
		}
		if t.ClientBound != "" {
			e.clientBound += each
			e.clientReason = cmp.Or(e.clientReason, t.ClientBound)
		}
		if r := t.Readings; r != nil {
			waiting, _ := t.Metrics.Get(model.WaitingMean)
			waited += waiting
			e.waitedForKV += waiting * r.WaitedForKV
			e.waitedForBatch += waiting * r.WaitedForBatch
			e.powerCapped += each * r.PowerCapped
			e.offload = cmp.Or(e.offload, r.Offload)
		}
	}
	if waited > 0 {
		e.waitedForKV /= waited
		e.waitedForBatch /= waited
	}
	return e
}

// figure is NaN for a reading that was not taken, so that no comparison holds.
func (e *evidence) figure(m model.Metric) float64 {
	if v, ok := e.pooled.Get(m); ok {
		return v
	}
	return math.NaN()
}

// queues reports whether enough requests waited in the server to count as a queue.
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
		return count(100*v) + "%"
	}
	return strings.TrimSpace(count(v) + " " + string(m.Unit()))
}

func (e *evidence) batch() string {
	return list(e.describe("%s running", model.RunningMean), e.describe("%s waiting", model.WaitingMean))
}

func (e *evidence) cache() string { return e.describe("KV cache %s used", model.KVUsageMean) }

// count writes a mean of whole numbers, with a decimal only where it is small.
func count(v float64) string {
	if v >= 10 {
		return fmt.Sprintf("%.0f", v)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", v), ".0")
}

func list(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", ")
}
