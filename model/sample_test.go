package model_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	_ "sweeptui/runner/testenv/seeded"
)

func TestHistogramPercentilesAreWithinATenthOfAPercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.Float64Range(0.001, 3.6e6), 1, 200).Draw(t, "times")
		var halves [2]model.Histogram
		for i, ms := range times {
			halves[i%2].Add(ms)
		}
		halves[0].Merge(halves[1])
		slices.Sort(times)
		for _, stat := range model.Stats[1:] {
			low, part := math.Modf(stat.Quantile() * float64(len(times)-1))
			want := times[int(low)]*(1-part) + times[min(int(low)+1, len(times)-1)]*part
			if got := halves[0].Stat(stat); math.Abs(got-want) > 0.001*want {
				t.Fatalf("%s is %v, want %v", stat, got, want)
			}
		}
	})
}
