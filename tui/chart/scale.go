// Package chart draws figures as lines of terminal text. NaN is a gap everywhere.
package chart

import (
	"math"
	"slices"
)

// A Scale maps the values from Min to Max to positions on an axis. The zero value is empty until Include adds a value.
type Scale struct {
	Min, Max float64
	Log      bool
	used     bool // Min and Max are set
}

// Between returns a linear scale.
func Between(low, high float64) Scale { return Scale{Min: low, Max: high, used: true} }

// Include widens the scale to hold the values.
func (s *Scale) Include(values ...float64) {
	for _, v := range values {
		switch {
		case math.IsNaN(v) || math.IsInf(v, 0):
		case s.used:
			s.Min, s.Max = min(s.Min, v), max(s.Max, v)
		default:
			s.Min, s.Max = v, v
			s.used = true
		}
	}
}

// Empty reports whether the scale holds no value.
func (s Scale) Empty() bool { return !s.used }

// LogIfWide returns the scale, made logarithmic if Max is more than ten times a positive Min.
func (s Scale) LogIfWide() Scale {
	s.Log = s.Min > 0 && s.Max > 10*s.Min
	return s
}

// AtLeastDouble is like LogIfWide, but first raises Max to at least twice Min, so that noise looks flat.
func (s Scale) AtLeastDouble() Scale {
	s.Max = max(s.Max, 2*s.Min)
	return s.LogIfWide()
}

// Rounded widens the scale to round numbers.
func (s Scale) Rounded() Scale {
	if s.Log {
		return s
	}
	const steps = 8
	width := max(s.Max-s.Min, math.Abs(s.Max)/100, 1e-9) // a flat scale still gets some width
	step := roundStep(width / steps)
	s.Min, s.Max = math.Floor(s.Min/step)*step, (math.Floor(s.Max/step)+1)*step
	return s
}

// roundStep is the least of 1, 2, 5, 10, 20 and so on that is not below v.
func roundStep(v float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(v)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*decade >= v*(1-1e-9) { // allow for rounding error
			return factor * decade
		}
	}
	return 10 * decade
}

// ticks returns round values that divide the scale into about gaps intervals. If fewer than two fit, it returns the scale's ends.
func (s Scale) ticks(gaps int) (ticks []float64) {
	step := roundStep((s.Max - s.Min) / float64(gaps))
	for i := range gaps + 2 {
		v := (math.Ceil(s.Min/step) + float64(i)) * step
		if s.Log {
			v = roundStep(s.At(float64(i) / float64(gaps)))
		}
		if v <= s.Max+step*1e-9 && !slices.Contains(ticks, v) {
			ticks = append(ticks, v)
		}
	}
	if len(ticks) < 2 {
		return []float64{s.Min, s.Max}
	}
	return ticks
}

// Fraction is how far along the scale v lies, from 0 to 1.
func (s Scale) Fraction(v float64) float64 {
	share := (v - s.Min) / (s.Max - s.Min)
	if s.Log {
		share = math.Log(max(v, s.Min)/s.Min) / math.Log(s.Max/s.Min)
	}
	if math.IsNaN(share) {
		return 0.5 // as when Min equals Max
	}
	return min(max(share, 0), 1)
}

// At is the inverse of Fraction.
func (s Scale) At(share float64) float64 {
	if s.Log {
		return s.Min * math.Pow(s.Max/s.Min, share)
	}
	return s.Min + share*(s.Max-s.Min)
}

// NearestIndex returns the index, from 0 to n-1, of the evenly spaced position on the scale that is nearest to v.
func (s Scale) NearestIndex(v float64, n int) int {
	return int(math.Round(s.Fraction(v) * float64(n-1)))
}

// Resample stretches or squeezes values to n, averaging the values that fall on the same index.
func Resample(values []float64, n int) []float64 {
	out := make([]float64, max(n, 0))
	for i := range out {
		from := i * len(values) / n
		to := max((i+1)*len(values)/n, from+1)
		var sum, count float64
		for _, v := range values[from:min(to, len(values))] {
			if !math.IsNaN(v) {
				sum += v
				count++
			}
		}
		out[i] = sum / count
	}
	return out
}
