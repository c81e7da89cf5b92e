package model

import (
	"math"
	"slices"
)

// A Search looks for the highest load on a grid that meets the latency limits.
type Search struct {
	Axis string  `json:"axis"` // concurrency or rate
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	Step float64 `json:"step"`
}

// Searches reports whether some point of the job is a search.
func (j *Job) Searches() bool {
	return slices.ContainsFunc(j.LoadPoints, func(p LoadPoint) bool { return p.Search != nil })
}

// GridSize is the number of loads on the grid: Low, Low+Step, ... and High itself. The 1e-9 absorbs floating-point error.
func (s Search) GridSize() int { return int(math.Ceil((s.High-s.Low)/s.Step-1e-9)) + 1 }

// LoadAt returns the load at a step of the grid, counted from 0. It rounds to nine decimals, so that 0.1+0.2 gives 0.3.
func (s Search) LoadAt(gridIndex int) float64 {
	return min(math.Round((s.Low+float64(gridIndex)*s.Step)*1e9)/1e9, s.High)
}

// GridIndexOf returns the step of the grid that is nearest to a load.
func (s Search) GridIndexOf(load float64) int {
	if load >= s.High {
		return s.GridSize() - 1
	}
	return max(int(math.Round((load-s.Low)/s.Step)), 0)
}

// LoadOf returns the load at which a config of this search ran.
func (s Search) LoadOf(c *Config) float64 {
	if s.Axis == "rate" {
		return c.Rate
	}
	return float64(c.Concurrency)
}

// MaxTrials is the most trials that can be asked of a config.
const MaxTrials = 1000

// A TrialCount is how often to measure a config: Min times, and up to Max while noise leaves its rank, or whether it meets its
// limits, undecided.
type TrialCount struct {
	Min int `json:"min"`
	Max int `json:"max"`
}
