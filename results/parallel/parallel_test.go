package parallel_test

import (
	"slices"
	"testing"

	"sweeptui/results/parallel"
)

func TestEachIndexIsVisitedOnce(t *testing.T) {
	for _, n := range []int{0, 1, 2, 255, 513, 10_007} {
		visits := make([]int, n)
		parallel.ForEach(n, func(i int) { visits[i]++ })
		if !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
			t.Errorf("of %d indexes, not each was visited once", n)
		}
	}
}
