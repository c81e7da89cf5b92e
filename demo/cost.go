package demo

import (
	"math"
	"math/rand/v2"
	"time"
)

// The parts of a step, one forward pass of the simulated engine, in milliseconds. Only the GPUs' work is divided by tp.
const (
	launchMS      = 6.0   // kernel launches
	allReduceMS   = 3.0   // latency of the collectives; fusing halves it
	weightsMS     = 5.0   // reading the weights once
	attentionMS   = 0.45  // for each decoding sequence
	prefillMS     = 0.05  // for each prompt token
	transferMS    = 0.002 // for each prompt token whose KV cache another worker computed
	schedulingMS  = 0.12  // CPU work for each decoding sequence; an overlapping scheduler does it while the GPUs work
	bookkeepingMS = 0.008 // for each of the maxNumSeqs places in the batch, used or not
)

// stepCost is how long a step takes before noise, given how many sequences it decodes and how many prompt tokens it prefills.
func (o options) stepCost(decoding, promptTokens int) time.Duration {
	perToken := prefillMS
	if o.role == roleDecode { // the decode worker of a disaggregated server
		perToken = transferMS
	}
	collectives := allReduceMS
	if o.fused {
		collectives /= 2
	}
	gpu := (weightsMS+attentionMS*float64(decoding)+perToken*float64(promptTokens))/float64(o.tp) + collectives
	cpu := schedulingMS*float64(decoding) + bookkeepingMS*float64(o.maxNumSeqs)
	ms := gpu + cpu
	if o.overlap {
		ms = max(gpu, cpu)
	}
	return time.Duration((launchMS + ms) * gpuSlowdown[o.gpuCondition] * float64(time.Millisecond))
}

// noise has two parts: jitter from step to step, which averages out within a
// trial, and a slow drift, as of a GPU's clock, which makes trials differ.
type noise struct {
	rng   *rand.Rand
	drift float64
}

const (
	jitter     = 0.04  // standard deviation, as a share of a step's duration
	driftSize  = 0.012 // the same for the drift
	driftEvery = 5 * time.Second
)

func newNoise(o options) *noise {
	return &noise{rng: rand.New(rand.NewPCG(o.seed, uint64(o.tp)<<32|uint64(o.maxNumSeqs)))}
}

// perturb returns a step's duration with noise. The drift is an AR(1) process that forgets its past over about driftEvery.
func (n *noise) perturb(cost time.Duration) time.Duration {
	correlation := math.Exp(-cost.Seconds() / driftEvery.Seconds())
	n.drift = correlation*n.drift + math.Sqrt(1-correlation*correlation)*driftSize*n.rng.NormFloat64()
	return time.Duration(float64(cost) * math.Exp(n.drift+jitter*n.rng.NormFloat64()))
}
