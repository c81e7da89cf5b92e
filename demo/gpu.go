package demo

import (
	"math"
	"time"
)

// What can be wrong with the simulated GPUs.
const (
	gpuHot    = "hot"    // throttled by heat
	gpuShared = "shared" // another program computes on them
)

var gpuSlowdown = map[string]float64{"": 1, gpuHot: 1.6, gpuShared: 3}

const (
	idleWatts     = 90
	peakWatts     = 700
	halfPowerWork = 24 // the tokens in a step at which a GPU draws half way between those two
	gaugeMemory   = 500 * time.Millisecond
)

// A gpuGauge keeps moving averages of how the GPUs work, as a driver does.
type gpuGauge struct {
	at        time.Time
	busy      float64 // share of the time spent in steps
	intensity float64 // share of the power above idle
}

// advance moves the gauge on to a moment, with the tokens that each GPU had in a step until then.
func (g *gpuGauge) advance(to time.Time, tokens float64) {
	if !to.After(g.at) {
		return
	}
	kept := math.Exp(-to.Sub(g.at).Seconds() / gaugeMemory.Seconds())
	g.at = to
	g.busy *= kept
	g.intensity *= kept
	if tokens > 0 {
		g.busy += 1 - kept
		g.intensity += (1 - kept) * tokens / (tokens + halfPowerWork)
	}
}

func (g *gpuGauge) watts() float64 { return idleWatts + (peakWatts-idleWatts)*g.intensity }
