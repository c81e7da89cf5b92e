package report

import (
	"math"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// A Scale is the range that some bars share. Min and Max are both 0 if there is nothing to draw.
type Scale struct {
	Min, Max float64
	Log      bool
}

// Share is how far along the scale v lies, from 0 to 1.
func (s Scale) Share(v float64) float64 {
	if s.Min == s.Max {
		return 0.5
	}
	v = min(max(v, s.Min), s.Max)
	if s.Log {
		return math.Log(v/s.Min) / math.Log(s.Max/s.Min)
	}
	return (v - s.Min) / (s.Max - s.Min)
}

const (
	// maxIntervalShare is how far an interval may widen the scale, as a share of its value. Without this cap, one noisy config would
	// shrink all other bars.
	maxIntervalShare = 0.15
	// logRatio is the ratio of a scale's ends from which it is logarithmic.
	logRatio = 10
)

// barScale returns a scale that spans the values and intervals of the ranked rows.
func barScale(g *rank.Group, by model.Metric) Scale {
	low, high := math.Inf(1), math.Inf(-1)
	for _, row := range g.Rows {
		if row.Rank == 0 {
			continue
		}
		bar := BarOf(row)
		low = min(low, max(bar.Low, (1-maxIntervalShare)*bar.Value))
		high = max(high, min(bar.High, (1+maxIntervalShare)*bar.Value))
	}
	if low > high {
		return Scale{}
	}
	return Scale{Min: low, Max: high, Log: by.LowerWins() && low > 0 && high > logRatio*low}
}

// A Bar is a value within its interval. Without an interval, all three are equal.
type Bar struct{ Low, Value, High float64 }

// BarOf returns the bar of a row's ranked figure.
func BarOf(row *rank.Row) Bar {
	v := row.Value.Value
	if !row.Interval.Known {
		return Bar{v, v, v}
	}
	return Bar{row.Interval.Value.Low, v, row.Interval.Value.High}
}
