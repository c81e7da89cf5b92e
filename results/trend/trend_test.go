package trend

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "sweeptui/runner/testenv/seeded"
)

// gap is the value of a run that lacks the figure.
var gap = math.NaN()

// fitOf fits one series, given as its value in each run. The fit has its changes: sudden steps, and gradual drifts.
func fitOf(values ...float64) Fit { return FitAll([]Series{{Values: values}})[0] }

func TestChangesAreNamedAndDated(t *testing.T) {
	type change struct {
		kind        Kind
		first, last int // the runs at which the change begins and ends
		percent     float64
	}
	flat := func(level float64, runs int) []float64 { return slices.Repeat([]float64{level}, runs) }
	for name, c := range map[string]struct {
		values []float64
		want   []change
	}{
		"flat":                {flat(100, 20), nil},
		"one value":           {flat(100, 1), nil},
		"all zero":            {flat(0, 9), nil},
		"only gaps":           {flat(gap, 3), nil},
		"one bad night":       {slices.Concat(flat(100, 9), flat(130, 1), flat(100, 9)), nil},
		"two runs, far apart": {[]float64{100, 120}, []change{{Step, 1, 1, 20}}},
		"two runs, close":     {[]float64{100, 106}, nil},
		"the newest":          {slices.Concat(flat(100, 4), flat(110, 1)), []change{{Step, 4, 4, 10}}},
		"after a gap":         {slices.Concat(flat(100, 5), flat(gap, 2), flat(90, 5)), []change{{Step, 7, 7, -10}}},
		"there and back":      {slices.Concat(flat(100, 6), flat(125, 4), flat(100, 6)), []change{{Step, 6, 6, 25}, {Step, 10, 10, -20}}},
		"down to nothing":     {slices.Concat(flat(100, 6), flat(0, 1)), []change{{Step, 6, 6, -100}}},
		"only a drift":        {[]float64{100, 102.3, 104.6, 107, 109.5, 112}, []change{{Drift, 1, 5, 12}}},
		"flat, then a drift":  {slices.Concat(flat(100, 10), []float64{102, 104, 106.1, 108.2, 110.4, 112.6}), []change{{Drift, 10, 15, 13}}},
	} {
		var got []change
		for _, found := range fitOf(c.values...).Changes {
			got = append(got, change{found.Kind, found.First, found.Last, math.Round(100 * found.RelativeSize())})
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAnySeriesHasOrderedChangesBetweenItsOwnPoints(t *testing.T) {
	value := rapid.OneOf(rapid.Float64Range(95, 105), rapid.Float64Range(0, 1e6), rapid.SampledFrom([]float64{gap, 0, 100, math.Inf(1)}))
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(value, 1, 80).Draw(t, "values")
		climb := rapid.Float64Range(0, 0.1).Draw(t, "climb")
		for i := len(values) / 3; i < len(values); i++ {
			values[i] *= 1 + climb*float64(i)
		}
		last := 0
		for _, c := range fitOf(values...).Changes {
			// Before is the last run at the old level. From and To are the old level and the new.
			ordered := c.Before < c.First && c.First <= c.Last && last <= c.Last
			if !ordered || math.IsNaN(values[c.Before]+values[c.First]+values[c.Last]) || !(c.From > 0 && c.To > 0) {
				t.Fatalf("%+v, after a change that ended at %d", c, last)
			}
			last = c.Last
		}
	})
}
