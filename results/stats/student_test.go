package stats

import "testing"

func TestCriticalValuesMatchThePrintedTable(t *testing.T) {
	for freedom, want := range map[float64]float64{1: 12.7062, 2: 4.3027, 7: 2.3646, 29: 2.0452, 1000: 1.9623} {
		if got := t975(freedom); !near(got, want, 3e-5) {
			t.Errorf("t(%v) = %v, want %v", freedom, got, want)
		}
	}
}
