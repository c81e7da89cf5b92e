package model

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Distribution is lognormal, with this mean and standard deviation before values are clamped to Min and Max.
// If SD is 0, every value is Mean.
type Distribution struct {
	Mean float64 `json:"mean"`
	SD   float64 `json:"sd,omitempty"`
	Min  float64 `json:"min,omitempty"`
	Max  float64 `json:"max,omitempty"` // 0 if there is none
}

// DistributionKeys are the keys of a distribution in a sweep file.
var DistributionKeys = []string{"mean", "sd", "min", "max"}

// Varies reports whether d is more than one value.
func (d Distribution) Varies() bool { return d.SD > 0 }

// At turns a draw from the standard normal distribution into a draw from d.
func (d Distribution) At(normal float64) float64 {
	if !d.Varies() {
		return d.Mean
	}
	// The variance of the logarithm. Subtracting half of it below makes the mean come out as d.Mean.
	variance := math.Log1p(d.SD * d.SD / (d.Mean * d.Mean))
	v := max(d.Mean*math.Exp(normal*math.Sqrt(variance)-variance/2), d.Min)
	if d.Max > 0 {
		return min(v, d.Max)
	}
	return v
}

// Minus returns the distribution with the same spread, whose mean and bounds are lower by n. n must be below the mean.
func (d Distribution) Minus(n float64) Distribution {
	return Distribution{Mean: d.Mean - n, SD: d.SD, Min: max(d.Min-n, 0), Max: max(d.Max-n, 0)}
}

// describe writes d for a workload's label, as in "500±300 up to 2000". format writes each number.
func (d Distribution) describe(format func(float64) string) string {
	text := format(d.Mean)
	if d.Varies() {
		text += "±" + format(d.SD)
	}
	if d.Min > 0 {
		text += " from " + format(d.Min)
	}
	if d.Max > 0 {
		text += " up to " + format(d.Max)
	}
	return text
}

func formatCount(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func formatPause(seconds float64) string { return time.Duration(math.Round(seconds * 1e9)).String() }

// parseDistribution reads a mapping such as {mean: 500, sd: 300}. The function number parses each of its values.
// A Value is a setting from a sweep file, held as JSON text. The caller puts the setting's name before any error.
func parseDistribution(v Value, number func(Value) (float64, error)) (Distribution, error) {
	var d Distribution
	fields := map[string]*float64{"mean": &d.Mean, "sd": &d.SD, "min": &d.Min, "max": &d.Max}
	for _, field := range v.Fields() {
		to, known := fields[strings.ToLower(field.Name)]
		if !known {
			return d, fmt.Errorf("has the unknown key %q; a distribution has mean, sd, min and max", field.Name)
		}
		n, err := number(field.Value)
		if err != nil {
			return d, fmt.Errorf("has a %s that %w", field.Name, err)
		}
		*to = n
	}
	switch {
	case d.Mean == 0:
		return d, fmt.Errorf("needs a mean above 0, as in {mean: 500, sd: 300}, and is %s", string(v))
	case d.Min > d.Mean || d.Max > 0 && d.Max < d.Mean:
		return d, fmt.Errorf("must have its mean between min and max, and is %s", string(v))
	case !d.Varies():
		return Distribution{Mean: d.Mean}, nil
	}
	return d, nil
}

// parseCount reads a whole number from 1 to most, or a distribution of counts.
func parseCount(v Value, most int) (Distribution, error) {
	if !v.IsMapping() {
		var n int
		err := Whole(&n, v, 1, most)
		return Distribution{Mean: float64(n)}, err
	}
	d, err := parseDistribution(v, func(v Value) (float64, error) {
		n, ok := Numeric(v)
		if !ok || n < 0 || n > float64(most) {
			return 0, fmt.Errorf("must be a number from 0 to %d, not %s", most, string(v))
		}
		return n, nil
	})
	if err == nil && d.Mean < 1 {
		err = fmt.Errorf("needs a mean of 1 or more, not %g", d.Mean)
	}
	if !d.Varies() {
		d.Mean = math.Round(d.Mean)
	}
	return d, err
}

// setLength reads a count of tokens. If v is a distribution, tokens gets its mean and spread the distribution.
func setLength(tokens *int, spread *Distribution, v Value) error {
	d, err := parseCount(v, MaxTokens)
	*tokens = int(math.Round(d.Mean))
	if d.Varies() {
		*spread = d
	}
	return err
}

// parsePause reads a think time (the pause between a reply and the user's next request), which may be zero, or a distribution
// of think times. The result is in seconds.
func parsePause(v Value) (Distribution, error) {
	if v.IsMapping() {
		return parseDistribution(v, pauseSeconds)
	}
	seconds, err := pauseSeconds(v)
	return Distribution{Mean: seconds}, err
}

func pauseSeconds(v Value) (float64, error) {
	if d, err := time.ParseDuration(v.String()); err == nil && d == 0 { // Duration, below, refuses zero
		return 0, nil
	}
	var d time.Duration
	err := Duration(&d, v)
	if err == nil && d > MaxThink {
		err = fmt.Errorf("must be at most %s, not %s", MaxThink, string(v))
	}
	return d.Seconds(), err
}
