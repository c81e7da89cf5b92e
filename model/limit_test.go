package model

import (
	"math"
	"testing"
)

// The part of a limit after ~ is its tolerance: how far past the bound still passes.
func TestLimitsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"tpot.mean <= 50ms ~2%": "tpot.mean <= 50ms ~1ms", "TPOT.Mean<=50 MS~ 1 ms": "tpot.mean <= 50ms ~1ms", "itl.p99 < 500us": "itl.p99 < 0.5ms",
		"ttft.p90 <= 1.1s": "ttft.p90 <= 1100ms", "e2e.p50 <= 20": "e2e.p50 <= 20ms", "output_tps >= 2825 ~10%": "output_tps >= 2825 ~282.5",
	} {
		limit, err := ParseLimit(text)
		if again, _ := ParseLimit(limit.String()); err != nil || limit.String() != want || again != limit {
			t.Errorf("%s is read as %s (%v), want %s", text, limit, err, want)
		}
	}
	for _, text := range []string{"", "tpot.mean = 50", "tpot <= 50", "tpot.mean <= 50%", "tpot.mean <= -1", "output_tps >= 2,825", "rps >= 5ms", "tpot.mean <= 50 ~"} {
		if limit, err := ParseLimit(text); err == nil {
			t.Errorf("%q is read as %s", text, limit)
		}
	}
}

func TestALimitIsMetUpToItsBoundPlusTolerance(t *testing.T) {
	for _, c := range []struct {
		limit string
		v     float64
		met   bool
	}{
		{"tpot.mean <= 50ms ~2%", 51, true}, {"tpot.mean <= 50ms ~2%", 51.001, false}, {"tpot.mean < 50ms", 50, false},
		{"rps >= 100 ~5", 95, true}, {"rps >= 100 ~5", 94.9, false}, {"rps > 0", 0.1, true}, {"rps >= 1", math.NaN(), false},
	} {
		if limit, err := ParseLimit(c.limit); err != nil || limit.Met(c.v) != c.met {
			t.Errorf("%g meets %s: want %v (%v)", c.v, c.limit, c.met, err)
		}
	}
}
