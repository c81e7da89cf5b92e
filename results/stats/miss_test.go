package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"sweeptui/model"
)

// These tests are of stopping a trial early, or "cutting" it. ClearMiss decides that: it reports whether the requests so far miss a
// limit, or overload the server, by more than noise explains. ClearMissOfFinished judges a trial that has run to its end.

// A simulatedLoad draws the requests of one trial, in order of arrival, on a server that is slower by some factor.
type simulatedLoad struct {
	name string
	load model.Load
	draw func(random *rand.Rand, requests int, slowdown float64) []model.Sample
}

const simulatedTokens = 11 // in each reply

// lognormal draws a factor with a mean of 1, whose logarithm has the standard deviation spread.
func lognormal(random *rand.Rand, spread float64) float64 {
	return math.Exp(spread*random.NormFloat64() - spread*spread/2)
}

// serialServer is a server that takes one request at a time, and is busy for a share of the time. Its waits are autocorrelated.
func serialServer(busy, spread float64) simulatedLoad {
	const service = 100.0 // ms
	draw := func(random *rand.Rand, requests int, slowdown float64) []model.Sample {
		samples := make([]model.Sample, requests)
		var now, free float64
		for i := range samples {
			now += random.ExpFloat64() * service / busy
			work := service * slowdown * lognormal(random, spread)
			begin := max(now, free)
			free = begin + work
			samples[i] = model.Sample{Start: now, TTFT: begin - now + work/5, E2E: free - now, Output: simulatedTokens}
		}
		return samples
	}
	return simulatedLoad{fmt.Sprintf("a queue %.0f%% busy", 100*busy), model.Load{Rate: 1000 * busy / service}, draw}
}

// batchingServer is a server that admits every request, and gets slower the more requests are running. busy is its load as a share
// of its capacity.
func batchingServer(busy float64) simulatedLoad {
	const loneRequestMs, arrivalGapMs = 1000.0, 200.0
	draw := func(random *rand.Rand, requests int, slowdown float64) []model.Sample {
		samples := make([]model.Sample, requests)
		now := 0.0
		for i := range samples {
			now += random.ExpFloat64() * arrivalGapMs
			running := 0
			for _, s := range samples[max(i-200, 0):i] { // older requests have long ended
				if s.Start+s.E2E > now {
					running++
				}
			}
			e2e := slowdown * (loneRequestMs + busy*arrivalGapMs*float64(running))
			samples[i] = model.Sample{Start: now, TTFT: e2e / 10 * lognormal(random, 0.3), E2E: e2e, Output: simulatedTokens}
		}
		return samples
	}
	return simulatedLoad{fmt.Sprintf("a batch %.0f%% busy", 100*busy), model.Load{Rate: 1000 / arrivalGapMs}, draw}
}

// closedLoopInWaves is a closed loop that runs in waves of one request per stream. The requests of a wave share one random slowdown.
// The first wave waits a second for its first tokens. One wave in fifty does too, and one in fifty pauses for a second mid-reply.
func closedLoopInWaves(streams int) simulatedLoad {
	draw := func(random *rand.Rand, requests int, slowdown float64) []model.Sample {
		samples := make([]model.Sample, requests)
		var luck, stall, pause float64
		for i := range samples {
			if i%streams == 0 {
				luck = slowdown * lognormal(random, 0.05)
				stall = 0
				if i == 0 || random.IntN(50) == 0 {
					stall = 1000
				}
				pause = 0
				if random.IntN(50) == 0 {
					pause = 1000
				}
			}
			s := model.Sample{TTFT: stall + 100*luck*lognormal(random, 0.8), Output: simulatedTokens}
			s.E2E = s.TTFT + pause + 1000*luck*lognormal(random, 0.1)
			if i >= streams {
				s.Start = samples[i-streams].Start + samples[i-streams].E2E
			}
			samples[i] = s
		}
		return samples
	}
	return simulatedLoad{fmt.Sprintf("%d streams", streams), model.Load{Concurrency: streams}, draw}
}

// variedStreams is a closed loop whose replies differ in length, and whose prompts miss the cache almost half of the time.
func variedStreams(streams int) simulatedLoad {
	draw := func(random *rand.Rand, requests int, slowdown float64) []model.Sample {
		samples := make([]model.Sample, requests)
		for i := range samples {
			s := model.Sample{TTFT: 30 * slowdown * lognormal(random, 0.1), Output: 2 + int(100*lognormal(random, 0.9))}
			if random.Float64() < 0.45 {
				s.TTFT *= 20
			}
			s.E2E = s.TTFT + 20*slowdown*lognormal(random, 0.1)*float64(s.Output-1)
			if i >= streams {
				s.Start = samples[i-streams].Start + samples[i-streams].E2E
			}
			samples[i] = s
		}
		return samples
	}
	return simulatedLoad{fmt.Sprintf("%d varied streams", streams), model.Load{Concurrency: streams}, draw}
}

var simulatedLoads = []simulatedLoad{serialServer(0.5, 0.8), serialServer(0.85, 0.5), batchingServer(0.7), closedLoopInWaves(1), closedLoopInWaves(16), variedStreams(4)}

// trueFigure is the figure of a trial so long that noise is negligible.
func (l simulatedLoad) trueFigure(m model.Metric) float64 {
	latency, stat, _ := m.Latency()
	values := appendLatencies(nil, l.draw(rand.New(rand.NewPCG(0, 0)), 50_000, 1), latency)
	slices.Sort(values)
	return statistic(values, stat)
}

// firstMiss calls ClearMiss repeatedly as a trial goes on. It returns the number of requests at the first miss, or 0 if there is none.
func (l simulatedLoad) firstMiss(samples []model.Sample, limits ...model.Limit) int {
	for n := 20; n <= len(samples); n += 1 + n/8 {
		if ClearMiss(samples[:n], l.load, limits) != nil {
			return n
		}
	}
	return 0
}

// The limit is set at the true figure, which is the hardest case, and each trial is randomly about 2% faster or slower.
func TestAConfigThatMeetsItsLimitIsSeldomCut(t *testing.T) {
	const requests = 200
	trials := 200
	if *long {
		trials = 2000
	}
	metrics := []model.Metric{
		model.TPOT.At(model.Mean), model.TTFT.At(model.Mean), model.TTFT.At(model.P50), model.TTFT.At(model.P99), model.E2E.At(model.P50),
	}
	var cut, worst, all int
	for _, l := range simulatedLoads {
		for _, m := range metrics {
			limit := model.Limit{Metric: m, Op: "<=", Bound: l.trueFigure(m)}
			random := rand.New(rand.NewPCG(1, uint64(all)))
			cutHere := 0
			for range trials {
				if l.firstMiss(l.draw(random, requests, lognormal(random, 0.02)), limit) > 0 {
					cutHere++
				}
			}
			if 100*cutHere >= trials { // 1% or more
				t.Errorf("%s, %s: %d of %d trials are cut", l.name, m, cutHere, trials)
			}
			cut += cutHere
			worst = max(worst, cutHere)
			all += trials
		}
	}
	t.Logf("%d of %d simulated trials at their limit are cut, and at most %d of one kind's %d", cut, all, worst, trials)
}

func TestAWholeTrialIsOverloadedOnlyIfItFallsFarBehind(t *testing.T) {
	queue := serialServer(0.85, 0.5)
	overloaded := func(requests int, slowdown float64) (count int) {
		random := rand.New(rand.NewPCG(4, 0))
		for range 300 {
			samples := queue.draw(random, requests, slowdown)
			last := samples[requests-1]
			trial := Summarize(model.Recording{Samples: samples, Seconds: (last.Start + last.E2E) / 1000, Schedule: last.Start / 1000})
			if ClearMissOfFinished(trial, nil, queue.load, nil) != nil {
				count++
			}
		}
		return count
	}
	if count := overloaded(30, 1) + overloaded(100, 1); count >= 6 {
		t.Errorf("%d of 600 trials of a server that keeps up are overloaded", count)
	}
	if count := overloaded(100, 2); count < 270 {
		t.Errorf("%d of 300 trials at 1.7 times the capacity are overloaded", count)
	}
}

func TestAClearMissIsFoundWithinFewRequests(t *testing.T) {
	tpot := model.TPOT.At(model.Mean)
	for _, c := range []struct {
		load     simulatedLoad
		slowdown float64
		limited  bool // there is a limit on TPOT; otherwise only overload can show
		within   int  // the miss must show within this many requests
	}{
		{closedLoopInWaves(16), 1.4, true, 64},
		{closedLoopInWaves(1), 1.5, true, 40},
		{serialServer(0.2, 0.3), 2.5, true, 64},
		{serialServer(0.85, 0.5), 2.5, false, 150},
	} {
		var limits []model.Limit
		if c.limited {
			limits = append(limits, model.Limit{Metric: tpot, Op: "<=", Bound: c.load.trueFigure(tpot)})
		}
		random := rand.New(rand.NewPCG(2, 0))
		soon := 0
		for range 100 {
			if c.load.firstMiss(c.load.draw(random, c.within, c.slowdown), limits...) > 0 {
				soon++
			}
		}
		if soon < 90 {
			t.Errorf("%s, %g times slower: %d of 100 trials are cut within %d requests", c.load.name, c.slowdown, soon, c.within)
		}
	}
}

func TestWhatNeverStopsEarly(t *testing.T) {
	waves := closedLoopInWaves(4)
	samples := waves.draw(rand.New(rand.NewPCG(3, 0)), 100, 10)
	limit := model.Limit{Metric: model.UserTPS, Op: ">=", Bound: 10}
	if ClearMiss(samples, waves.load, []model.Limit{limit}) == nil {
		t.Fatal("a tenth of the speed that is asked for is no miss")
	}
	floor := model.Limit{Metric: model.OutputTPS, Op: ">=", Bound: 1e9}
	for name, miss := range map[string]*model.ClearMiss{
		"a throughput floor, which a heavier load may meet": ClearMiss(samples, waves.load, []model.Limit{floor}),
		// ClearMiss needs 20 requests.
		"a few requests": ClearMiss(samples[:19], waves.load, []model.Limit{limit}),
	} {
		if miss != nil {
			t.Errorf("%s: %+v", name, miss)
		}
	}
	for _, load := range []model.Load{{Trace: "t.csv"}, {AllTurns: true}, {Window: model.WholeTrial}} {
		if MayStopEarly(load) {
			t.Errorf("%+v may be cut", load)
		}
	}
}

func TestTheFirstWaveCountsForTPOTOnlyAfterAFullWarmUp(t *testing.T) {
	waves := closedLoopInWaves(16)
	twoWaves := waves.draw(rand.New(rand.NewPCG(5, 0)), 32, 5)
	tpot := []model.Limit{{Metric: model.TPOT.At(model.Mean), Op: "<=", Bound: 100}}
	ttft := []model.Limit{{Metric: model.TTFT.At(model.Mean), Op: "<=", Bound: 1}}
	cold := waves.load
	cold.Warmup = model.Known(4) // too few requests to warm up 16 streams
	if ClearMiss(twoWaves, waves.load, tpot) == nil {
		t.Error("two waves at five times the limit on TPOT are no miss")
	}
	if ClearMiss(twoWaves, cold, tpot) != nil || ClearMiss(twoWaves, waves.load, ttft) != nil {
		t.Error("a cold first wave, or its waits, count as a miss")
	}
}

func TestALimitOnAClassIsJudgedByThatClassAlone(t *testing.T) {
	waves := closedLoopInWaves(4)
	samples := waves.draw(rand.New(rand.NewPCG(6, 0)), 200, 1)
	for i := range samples {
		samples[i].Class = "quick"
		if i%2 == 0 {
			samples[i].Class = "slow"
			samples[i].E2E *= 10
		}
	}
	quick := model.Limit{Class: "quick", Metric: model.E2E.At(model.Mean), Op: "<=", Bound: 2000}
	slow := quick
	slow.Class = "slow"
	miss := ClearMiss(samples, waves.load, []model.Limit{quick, slow})
	if miss == nil || !miss.Misses(slow) || miss.Misses(quick) {
		t.Errorf("the miss is %+v", miss)
	}
}

func TestAMissStandsOnlyIfTheFiguresOfTheLoadsWindowConfirmIt(t *testing.T) {
	e2e := model.E2E.At(model.Mean)
	// Metrics are those of the steady window, and WholeMetrics include ramp-up and drain.
	trial := model.Trial{WholeMetrics: &model.Metrics{}}
	trial.Metrics.Set(e2e, 400)
	trial.WholeMetrics.Set(e2e, 220)
	seen := &model.ClearMiss{Metric: e2e, AtBest: 300} // AtBest is the lowest value that noise allows for
	judge := func(window model.Window, bound float64) *model.ClearMiss {
		return ClearMissOfFinished(trial, seen, model.Load{Window: window}, []model.Limit{{Metric: e2e, Op: "<=", Bound: bound}})
	}
	if judge(model.Steady, 250) == nil || judge(model.WholeTrial, 250) != nil {
		t.Error("only the steady figure misses 250 ms")
	}
	if miss := judge(model.WholeTrial, 100); miss == nil || miss.AtBest > 220 {
		t.Errorf("%+v would still rule out a limit that the whole trial meets", miss)
	}
}
