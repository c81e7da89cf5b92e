package model

import "slices"

// A Window is the part of a trial that its figures describe. The zero value means WholeTrial for a trial, and Steady for a load.
type Window string

const (
	Steady     Window = "steady" // without ramp-up and drain
	WholeTrial Window = "whole"
)

// A SteadySpan says where a trial's steady window lies.
type SteadySpan struct {
	From     float64 `json:"from_seconds"`
	To       float64 `json:"to_seconds"`
	Requests int     `json:"requests"` // completed requests that were sent in the window
	Seconds  float64 `json:"seconds"`  // the time over which its rates are taken
}

// MeasuredRequests is how many requests the trial's latencies are computed from.
func (t *Trial) MeasuredRequests() Optional[int] {
	if t.Window == Steady && t.Steady.Requests > 0 {
		return Known(t.Steady.Requests)
	}
	return t.Completed
}

// UseWhole replaces the steady-window figures with the whole-trial figures, if the trial has both.
func (t *Trial) UseWhole() {
	t.TooShort = false
	if t.WholeMetrics == nil {
		return
	}
	t.Metrics = *t.WholeMetrics
	t.WholeMetrics = nil
	t.Breakdown = t.Breakdown.OfWholeTrials() // the figures by class, turn and context length
	t.Window = WholeTrial
	t.Sparkline.RampUp = 0
	t.Sparkline.Drain = 0
}

// UseWhole replaces the steady-window figures with the whole-trial figures. It clones Trials, which other copies of the config
// may share.
func (c *Config) UseWhole() {
	c.Trials = slices.Clone(c.Trials)
	for i := range c.Trials {
		c.Trials[i].UseWhole()
		c.Trials[i].Metrics.Derive(c.GPUs) // recomputes what follows from other figures, such as throughput per GPU
	}
	if c.PooledWholeTrials != nil {
		c.Pooled = *c.PooledWholeTrials
		c.Pooled.Derive(c.GPUs)
		c.PooledWholeTrials = nil
	}
	c.Breakdown = c.Breakdown.OfWholeTrials()
	c.SetPrice(c.Price) // recomputes the cost metrics
}

// Window is Steady if the config has valid trials and all of them have steady-window figures.
func (c *Config) Window() Window {
	window := WholeTrial
	for i := range c.Trials {
		t := &c.Trials[i]
		if t.Invalid != "" {
			continue
		}
		if t.Window != Steady {
			return WholeTrial
		}
		window = Steady
	}
	return window
}

// AlignWindows switches every trial to whole-trial figures if only some of the valid trials have a steady window. The pooled
// figures are already over whole trials in that case.
func (c *Config) AlignWindows() {
	hasSteady := slices.ContainsFunc(c.Trials, func(t Trial) bool { return t.Window == Steady && t.Invalid == "" })
	if !hasSteady || c.Window() == Steady {
		return
	}
	for i := range c.Trials {
		if t := &c.Trials[i]; t.Window == Steady {
			t.UseWhole()
			t.Metrics.Derive(c.GPUs)
		}
	}
}

// RampRequests is how many requests a closed loop's steady window leaves out: the first wave and the last.
// It is 0 for an open loop, where that depends on how long replies take.
func (l Load) RampRequests() int {
	if l.Rate > 0 || l.Trace != "" || l.Concurrency < 2 || l.Window == WholeTrial {
		return 0
	}
	if l.SimulatesUsers() { // each waits for a reply before its next request
		return 4 * l.Concurrency // twice the usual allowance, as users neither start nor finish together
	}
	return 2 * l.Concurrency
}

// ByBuiltInClient reports whether this version of the built-in client measured the trial. Other trials have no Window.
func (t *Trial) ByBuiltInClient() bool { return t.Window != "" }
