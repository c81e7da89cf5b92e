// Package diagnosis names what held a config back, from its trials' readings: the server's queue and KV cache, and the
// GPUs' utilisation and power. It says nothing without evidence.
package diagnosis

import (
	"fmt"
	"math"
	"strings"

	"sweeptui/model"
)

// A Diagnosis is a bottleneck with its evidence.
type Diagnosis struct {
	Bottleneck model.Bottleneck
	Finding    string // such as "capped by the batch size"
	Evidence   string // such as "8 running, 31 waiting, KV cache 12% used"
}

func (d Diagnosis) String() string { return d.Finding + ": " + d.Evidence }

// About words the diagnosis as a sentence about a named config: "tp4 is capped by the batch size: ...".
func (d Diagnosis) About(name string) string {
	if d.Bottleneck == model.NoBottleneck {
		return name + " has " + d.String() + "."
	}
	return name + " is " + d.String() + "."
}

// Sentence is String with a capital letter and a full stop.
func (d Diagnosis) Sentence() string {
	text := d.String()
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

const (
	// Waiting requests count as a queue only if their mean number reaches both leastQueue and this share of the batch.
	// Fewer are only waiting for the engine's next step.
	leastQueue      = 0.5
	leastQueueShare = 0.05
	// preemptedShare is the least number of preemptions, as a share of the requests, that shows a full KV cache.
	preemptedShare = 0.01
	// busyUtil is the GPU utilisation at which GPUs have no time to spare.
	busyUtil = 0.85
	// majority is the share of the trials, of the time in the queue or of the trial's time that a cause must account for.
	majority = 0.5
)

// rules are tried in order, and the first that applies gives the diagnosis. Root causes come before their symptoms.
// Each gets the evidence: the readings of the config's valid trials together.
var rules = []func(*evidence) (Diagnosis, bool){spilledToCPU, kvCacheFull, batchCapped, clientBound, computeBound, healthy}

// Of diagnoses a config. ok is false if its readings prove nothing.
func Of(c *model.Config) (d Diagnosis, ok bool) {
	valid := c.Valid()
	if len(valid) == 0 {
		return disturbed(c)
	}
	e := gather(c, valid)
	for _, rule := range rules {
		if d, ok := rule(e); ok {
			return d, true
		}
	}
	return Diagnosis{}, false
}

// disturbed diagnoses a config without valid trials, if its last trial was disturbed, as by a shared GPU.
func disturbed(c *model.Config) (Diagnosis, bool) {
	if len(c.Trials) == 0 || !c.Trials[len(c.Trials)-1].Disturbed() {
		return Diagnosis{}, false
	}
	last := &c.Trials[len(c.Trials)-1]
	facts := last.Invalid
	if last.Readings.Disturbance == model.GPUShared && last.FirstError != "" {
		facts += " (" + last.FirstError + ")"
	}
	return Diagnosis{last.Readings.Disturbance, "not ranked", facts}, true
}

func spilledToCPU(e *evidence) (Diagnosis, bool) {
	if e.offload.CPULayers == 0 {
		return Diagnosis{}, false
	}
	facts := fmt.Sprintf("the server's log puts %d of the model's %d layers there", e.offload.CPULayers, e.offload.Layers)
	return Diagnosis{model.ComputeBound, "running partly on the CPU", facts}, true
}

func kvCacheFull(e *evidence) (Diagnosis, bool) {
	preempted := e.figure(model.Preemptions)
	preempts := preempted > 0 && preempted >= preemptedShare*e.requests
	waitsForRoom := e.queues() && e.waitedForKV >= majority // waitedForKV is the share of the time in the queue with the KV cache full
	if !preempts && !waitsForRoom {
		return Diagnosis{}, false
	}
	var preemptions string
	if preempted > 0 {
		preemptions = formatCount(preempted) + " preempted per trial"
	}
	facts := joinFacts(e.describe("up to %s used", model.KVUsageMax), e.describeBatch(), preemptions)
	return Diagnosis{model.KVCacheFull, "limited by the KV cache", facts}, true
}

func batchCapped(e *evidence) (Diagnosis, bool) {
	if !e.queues() || e.waitedForBatch < majority {
		return Diagnosis{}, false
	}
	facts := joinFacts(e.describe("%s running", model.RunningMax), e.describe("%s waiting", model.WaitingMean), e.describeCache())
	return Diagnosis{model.BatchCap, "capped by the batch size", facts}, true
}

func clientBound(e *evidence) (Diagnosis, bool) {
	if e.clientBound < majority {
		return Diagnosis{}, false
	}
	return Diagnosis{model.ClientBound, "held back by the load client", joinFacts(e.clientReason, e.describeBatch())}, true
}

// computeBound needs more than busy GPUs, since one request at a time keeps a GPU busy.
func computeBound(e *evidence) (Diagnosis, bool) {
	var symptom string
	switch {
	// The negation also covers NaN, a reading that was not taken.
	case !(e.figure(model.GPUUtil) >= busyUtil):
		return Diagnosis{}, false
	case e.growing > majority: // the queue grew in most trials
		symptom = " and falling behind"
	case e.powerCapped >= majority:
		symptom = " at their power limit"
	case !e.queues():
		return Diagnosis{}, false
	}
	facts := joinFacts(e.describe("GPUs %s busy", model.GPUUtil)+symptom, e.describeBatch(), e.describeCache())
	return Diagnosis{model.ComputeBound, "limited by compute", facts}, true
}

func healthy(e *evidence) (Diagnosis, bool) {
	if math.IsNaN(e.figure(model.WaitingMean)) || e.queues() || e.growing > majority {
		return Diagnosis{}, false
	}
	return Diagnosis{model.NoBottleneck, "no bottleneck", joinFacts(e.describeBatch(), e.describeCache(), e.describe("GPUs %s busy", model.GPUUtil))}, true
}
