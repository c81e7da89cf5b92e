package stats

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results/stats/statstest"
	_ "sweeptui/runner/testenv/seeded"
)

// statstest.Recording makes a trial of ten requests a second, and Request(ttft, tpot) a sample of 50 input and 100 output tokens.
// So 39 requests succeed here in 4 s. Missing stands for a figure that must be absent.
func TestSummarize(t *testing.T) {
	trial := Summarize(statstest.Recording(40, func(i int) model.Sample {
		if i == 7 {
			return model.Sample{TTFT: 1, E2E: 1, Output: 3, Error: "stream ended early"}
		}
		return statstest.Request(100, 10)
	}))
	if trial.Completed.Value != 39 || trial.Failed.Value != 1 || trial.OutputTokens != 3900 || trial.AskedTokens != 3900 ||
		trial.Invalid != "" || trial.FirstError != "stream ended early" || len(trial.Sparkline.E2E) != model.SparklinePoints {
		t.Errorf("%+v", trial)
	}
	statstest.WantFigures(t, trial.Metrics, statstest.Figures{
		ttft: 100, tpot: 10, e2e: 1090, model.UserTPS: 100, model.RPS: 9.75, model.OutputTPS: 975, model.TotalTPS: 1462.5,
		model.ITL.At(model.Mean): statstest.Missing, model.OutputTPSPerGPU: statstest.Missing,
	})
}

func TestATrialIsInvalidPastOneFailureInTwenty(t *testing.T) {
	if Invalid(95, 5) != "" || Invalid(94, 6) != "6 of 100 requests failed" || Invalid(0, 0) == "" {
		t.Errorf("5%%: %q, 6%%: %q, none sent: %q", Invalid(95, 5), Invalid(94, 6), Invalid(0, 0))
	}
}

func TestRepliesOfOneTokenOrOnePieceHaveNoTPOT(t *testing.T) {
	for _, s := range []model.Sample{{TTFT: 9, E2E: 9, Output: 1}, {TTFT: 9, E2E: 9, Output: 50}} {
		trial := Summarize(statstest.Recording(5, func(int) model.Sample { return s }))
		statstest.WantFigures(t, trial.Metrics, statstest.Figures{ttft: 9, tpot: statstest.Missing, model.UserTPS: statstest.Missing})
	}
}

func TestRisingLatencyShowsAGrowingQueue(t *testing.T) {
	for name, c := range map[string]struct {
		ttfts, tpots [4]float64 // in each quarter of the trial
		want         bool
	}{
		"a queue before the first token":    {[4]float64{100, 300, 500, 700}, [4]float64{10, 10, 10, 10}, true},
		"a drift that is small beside E2E":  {[4]float64{100, 200, 300, 400}, [4]float64{10, 10, 10, 10}, false},
		"a batch that swells, then drains":  {[4]float64{100, 100, 100, 100}, [4]float64{10, 14, 17, 12}, true},
		"a burst from which it recovers":    {[4]float64{100, 5000, 900, 100}, [4]float64{10, 10, 10, 10}, false},
		"a step to a level that then holds": {[4]float64{100, 900, 900, 900}, [4]float64{10, 10, 10, 10}, false},
	} {
		got := Summarize(statstest.Recording(40, func(i int) model.Sample { return statstest.Request(c.ttfts[i/10], c.tpots[i/10]) })).QueueKeptGrowing
		if got != model.Known(c.want) {
			t.Errorf("%s: grows %+v", name, got)
		}
	}
}

func TestASparklineLeavesAGapForFailures(t *testing.T) {
	samples := []model.Sample{statstest.Request(1, 1), statstest.Request(3, 1), {Error: "x"}, {Error: "x"}, statstest.Request(8, 1), {Error: "x"}}
	// Each of the 3 points is the median of two samples, without the failed ones.
	if got := Sparkline(samples, 3).TTFT; !slices.Equal(got, []float32{2, 0, 8}) {
		t.Errorf("shape %v", got)
	}
	if got := Sparkline(nil, 16); got.TTFT != nil {
		t.Errorf("shape of nothing: %v", got)
	}
}

// nth returns the n-th smallest value, from 0. It counts rather than sorts, to share nothing with the code under test.
func nth(values []float64, n int) float64 {
	least := math.Inf(1)
	for _, v := range values {
		atMost := 0
		for _, other := range values {
			if other <= v {
				atMost++
			}
		}
		if atMost > n {
			least = min(least, v)
		}
	}
	return least
}

func TestPoolEqualsAPlainCalculationOverAllSamples(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		recordings := make([]model.Recording, rapid.IntRange(1, 4).Draw(rt, "trials"))
		values := map[model.Latency][]float64{}
		var seconds, tokens float64
		for i := range recordings {
			r := &recordings[i]
			r.Seconds = rapid.Float64Range(1, 100).Draw(rt, "seconds")
			seconds += r.Seconds
			for range rapid.IntRange(1, 20).Draw(rt, "requests") {
				ttftMs := rapid.Float64Range(1, 1e4).Draw(rt, "ttft")
				tpotMs := rapid.Float64Range(1, 99).Draw(rt, "tpot")
				output := rapid.IntRange(0, 9).Draw(rt, "output")
				e2eMs := ttftMs + tpotMs*float64(output-1)
				r.Samples = append(r.Samples, model.Sample{TTFT: ttftMs, E2E: e2eMs, Output: output})
				tokens += float64(output)
				if output > 0 {
					values[model.TTFT] = append(values[model.TTFT], ttftMs)
					values[model.E2E] = append(values[model.E2E], e2eMs)
				}
				if output > 1 {
					values[model.TPOT] = append(values[model.TPOT], tpotMs)
					values[model.ITL] = append(values[model.ITL], tpotMs)
					r.ITL.Add(tpotMs)
				}
			}
		}
		pooled := Pool(recordings)
		check := func(m model.Metric, want float64) {
			tolerance := 1e-9
			if m.String()[0] == 'i' { // ITL comes from a histogram
				tolerance = 1e-3
			}
			if got, _ := pooled.Get(m); !statstest.Near(got, want, tolerance) {
				rt.Fatalf("%s = %v, want %v", m, got, want)
			}
		}
		check(model.OutputTPS, tokens/seconds)
		for l, all := range values {
			var mean float64
			for _, v := range all {
				mean += v / float64(len(all))
			}
			check(l.At(model.Mean), mean)
			for s, percent := range map[model.Stat]int{model.P50: 50, model.P90: 90, model.P95: 95, model.P99: 99} {
				// A percentile is interpolated between two neighbours. at is its index, in hundredths.
				at := percent * (len(all) - 1)
				part := float64(at%100) / 100
				check(l.At(s), (1-part)*nth(all, at/100)+part*nth(all, min(at/100+1, len(all)-1)))
			}
		}
	})
}

// statstest.Trial makes a trial of 100 requests in 100 s, without samples. Means are weighted by requests, rates by time, and
// percentiles equally. A figure that one trial lacks, or a latency of 0, is missing from the result.
func TestPoolSummaries(t *testing.T) {
	p90, p99 := model.TTFT.At(model.P90), model.TTFT.At(model.P99)
	a := statstest.Trial(statstest.Figures{tpot: 10, p90: 100, p99: 5, model.OutputTPS: 100, e2e: 7})
	b := statstest.Trial(statstest.Figures{tpot: 20, p90: 300, model.OutputTPS: 600, e2e: 0})
	b.Completed = model.Known(300)
	b.Seconds = 25
	pooled, approximate := PoolSummaries([]*model.Trial{&a, &b})
	statstest.WantFigures(t, pooled, statstest.Figures{tpot: 17.5, model.UserTPS: 1000 / 17.5, p90: 200, p99: statstest.Missing, e2e: statstest.Missing, model.OutputTPS: 200})
	if _, alone := PoolSummaries([]*model.Trial{&a}); !approximate || alone {
		t.Errorf("approximate: two trials %v, one %v", approximate, alone)
	}
}
