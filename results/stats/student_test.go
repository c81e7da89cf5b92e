package stats

import (
	"testing"

	"sweeptui/results/stats/statstest"
)

func TestQuantilesMatchThePrintedTable(t *testing.T) {
	for freedom, want := range map[float64][2]float64{
		1: {6.3138, 12.7062}, 2: {2.9200, 4.3027}, 7: {1.8946, 2.3646}, 29: {1.6991, 2.0452}, 1000: {1.6464, 1.9623},
	} {
		if !statstest.Near(t95(freedom), want[0], 3e-5) || !statstest.Near(t975(freedom), want[1], 3e-5) {
			t.Errorf("t(%v) = %v and %v, want %v", freedom, t95(freedom), t975(freedom), want)
		}
	}
}
