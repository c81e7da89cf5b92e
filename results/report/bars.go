package report

import (
	"math"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// A Scale is the range of values over which several bars are drawn. Min and Max are both 0 if there is nothing to draw.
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
	// maxIntervalShare is how far a config's confidence interval may widen the scale, as a fraction of the config's value. Without this
	// cap, one noisy config would shrink all other bars.
	maxIntervalShare = 0.15
	// logRatio is the ratio of Max to Min above which a scale becomes logarithmic.
	logRatio = 10
)

// barScale returns a scale that spans the values and confidence intervals of a group's configs, each of which is a row. Rows that
// are excluded from the ranking (Rank 0) do not count.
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
	// Only metrics for which lower is better, such as latencies, get a logarithmic scale.
	return Scale{Min: low, Max: high, Log: by.LowerWins() && low > 0 && high > logRatio*low}
}

// A Bar is a value with its confidence interval. Without an interval, all three fields are equal.
type Bar struct{ Low, Value, High float64 }

// BarOf returns the bar for a row's value of the metric that is ranked by.
func BarOf(row *rank.Row) Bar {
	v := row.Value.Value
	if !row.Interval.Known {
		return Bar{v, v, v}
	}
	return Bar{row.Interval.Value.Low, v, row.Interval.Value.High}
}
