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

// gpuSlowdown is the factor by which each condition lengthens a step, one forward pass of the simulated engine.
var gpuSlowdown = map[string]float64{"": 1, gpuHot: 1.6, gpuShared: 3}

const (
	idleWatts       = 90
	peakWatts       = 700
	halfPowerTokens = 24                     // the tokens in a step at which a GPU draws halfway between idle and peak power
	averagingTime   = 500 * time.Millisecond // the time constant of the moving averages
)

// A gpuGauge keeps moving averages of the simulated GPUs' utilization and power, as a driver does.
type gpuGauge struct {
	at        time.Time
	busy      float64 // share of the time spent in steps
	intensity float64 // power, from 0 at idle to 1 at peak
}

// advance updates the averages for the time from g.at to to. tokens is each GPU's share of the step that ran in that time,
// or 0 if the GPUs were idle.
func (g *gpuGauge) advance(to time.Time, tokens float64) {
	if !to.After(g.at) {
		return
	}
	decay := math.Exp(-to.Sub(g.at).Seconds() / averagingTime.Seconds()) // the weight that the old averages keep
	g.at = to
	g.busy *= decay
	g.intensity *= decay
	if tokens > 0 {
		g.busy += 1 - decay
		g.intensity += (1 - decay) * tokens / (tokens + halfPowerTokens)
	}
}

func (g *gpuGauge) watts() float64 { return idleWatts + (peakWatts-idleWatts)*g.intensity }
