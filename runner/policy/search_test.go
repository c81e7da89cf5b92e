package policy

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results/rank"
	_ "sweeptui/runner/testenv/seeded"
)

const tpotLimit = 50

// usualSearch is the search that most tests run. Its answer is the highest of its loads that meets the limits.
var usualSearch = model.Search{Axis: "concurrency", Low: 4, High: 512, Step: 4}

// searchJob makes a job with one search, under a TPOT limit of 50 ms and any further limits.
func searchJob(t testing.TB, search model.Search, measure func(float64) model.Trial, limits ...string) *job {
	p := model.LoadPoint{Key: "search", Search: &search}
	for _, text := range append(limits, "tpot.mean <= 50ms") {
		p.SLO = append(p.SLO, limit(t, text))
	}
	return newJob(fixedTrials(3), measure, p)
}

func (j *job) state() *rank.SearchState { return rank.Searches(j.configs, j.plan.Margin)[0] }

// answer returns the load that the search has found, or 0 if none passes.
func (j *job) answer() float64 {
	if s := j.state(); s.HighestPass != nil {
		return s.HighestPass.Load
	}
	return 0
}

// linearServer has a TPOT that rises linearly with the load, and reaches the limit when the load equals edge.
func linearServer(edge float64) func(float64) model.Trial {
	return func(load float64) model.Trial { return trialOf(tpot, 10+40*load/edge) }
}

// A curve gives the true TPOT as a function of x, the load as a multiple of that at which TPOT reaches the limit.
type curve struct {
	name    string
	tpot    func(x float64) float64
	maxCost float64 // the most time that a search may take, as a share of bisection's
}

var curves = []curve{
	{"linear", func(x float64) float64 { return 10 + 40*x }, 0.45},
	{"convex", func(x float64) float64 { return 10 + 40*x*x }, 0.45},
	{"square root", func(x float64) float64 { return 10 + 40*math.Sqrt(x) }, 0.60},
	{"shallow", func(x float64) float64 { return 40 + 10*x }, 0.60},
	{"wall", func(x float64) float64 { return 45 + 955*min(math.Floor(x), 1) }, 0.45},
	{"cliff", func(x float64) float64 { return 30 + 70*min(math.Floor(x), 1) }, 0.45},
}

// bisect is the plain bisection that the search is compared with. It takes the mean of three trials at each load.
func bisect(measure func(load float64) float64) (answer float64) {
	pass, miss := -1, usualSearch.GridSize()
	for miss-pass > 1 {
		step := (pass + miss) / 2
		if load := usualSearch.LoadAt(step); measure(load)+measure(load)+measure(load) <= 3*tpotLimit {
			pass = step
		} else {
			miss = step
		}
	}
	return usualSearch.LoadAt(pass)
}

// A searchScore holds means over many simulated searches.
type searchScore struct {
	cost, driftCheckCost float64 // time as shares of bisection's: of the search, and of its last trial, which checks for drift
	right                float64 // the share of answers whose true TPOT is within one deviation of the limit
	error, bisectError   float64 // the distance from the true answer, as a share of it
	drifted              float64 // the share that wrongly reported that the server changed speed (drift)
}

// scoreSearches simulates searches on servers whose edge, the load at which they reach the limit, is random. A trial takes a
// time in proportion to its true TPOT.
func scoreSearches(t *testing.T, c curve, noise float64, searches int) (score searchScore) {
	random := rand.New(rand.NewPCG(1, 2))
	var seconds, driftCheckSeconds, bisectSeconds float64
	weight := 1 / float64(searches)
	for range searches {
		edge := 24 + 456*random.Float64()
		truth := func(load float64) float64 { return c.tpot(load / edge) }
		measure := func(load float64) float64 { return truth(load) * (1 + noise*random.NormFloat64()) }
		exact := usualSearch.Step * math.Floor(edge/usualSearch.Step)

		bisected := bisect(func(load float64) float64 {
			bisectSeconds += truth(load)
			return measure(load)
		})
		j := searchJob(t, usualSearch, func(load float64) model.Trial { return trialOf(tpot, measure(load)) })
		for j.step() {
			took := truth(j.loads[len(j.loads)-1])
			if j.lastRepeatOf > 0 { // the trial repeats an earlier one's requests, so it is the check for drift
				driftCheckSeconds += took
			} else {
				seconds += took
			}
		}
		answer := j.answer()
		notTooHigh := truth(answer) <= tpotLimit*(1+noise)
		notTooLow := answer == usualSearch.High || truth(answer+usualSearch.Step) >= tpotLimit*(1-noise)
		score.right += weight * oneIf(notTooHigh && notTooLow)
		score.error += weight * math.Abs(answer/exact-1)
		score.bisectError += weight * math.Abs(bisected/exact-1)
		score.drifted += weight * oneIf(j.state().Drift != nil)
	}
	score.cost = seconds / bisectSeconds
	score.driftCheckCost = driftCheckSeconds / bisectSeconds
	return score
}

func TestSimulatedSearchBeatsBisection(t *testing.T) {
	noises := []float64{0, 0.05}
	if *long {
		noises = []float64{0, 0.005, 0.02, 0.05}
	}
	for _, c := range curves {
		for _, noise := range noises {
			searches := simulationSize(1000, 5000)
			if noise == 0 {
				searches /= 5
			}
			s := scoreSearches(t, c, noise, searches)
			t.Logf("%-12s noise %.1f%%: cost %.1f%% and %.1f%% for the control, right %.1f%%, off by %.1f%% (bisection %.1f%%), drift in %.1f%%",
				c.name, 100*noise, 100*s.cost, 100*s.driftCheckCost, 100*s.right, 100*s.error, 100*s.bisectError, 100*s.drifted)
			if s.cost > c.maxCost || s.driftCheckCost > 0.06 {
				t.Errorf("%s at noise %v costs too much: %+v", c.name, noise, s)
			}
			if s.right < 0.97 || noise == 0 && (s.error > 0 || s.drifted > 0) {
				t.Errorf("%s at noise %v is wrong too often: %+v", c.name, noise, s)
			}
			// On a flat curve "right" allows a wide range of answers, so they must also be nearly as exact as bisection's.
			if s.error > 1.2*s.bisectError+0.003 {
				t.Errorf("%s at noise %v is less exact than bisection: %+v", c.name, noise, s)
			}
		}
	}
}

func TestSearchIsExactOnAnyRisingCurveAndGrid(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		search := model.Search{Axis: rapid.SampledFrom([]string{"concurrency", "rate"}).Draw(rt, "axis")}
		unit := map[string]float64{"concurrency": 1, "rate": 0.1}[search.Axis]
		search.Low = unit * float64(rapid.IntRange(1, 50).Draw(rt, "low"))
		search.Step = unit * float64(rapid.IntRange(1, 9).Draw(rt, "step"))
		search.High = search.Low + unit*float64(rapid.IntRange(0, 300).Draw(rt, "span"))
		values := rapid.SliceOfN(rapid.IntRange(1, 400), search.GridSize(), search.GridSize()).Draw(rt, "tpots")
		slices.Sort(values)
		want := 0.0
		for step, v := range values {
			if v <= tpotLimit {
				want = search.LoadAt(step)
			}
		}
		j := searchJob(t, search, func(load float64) model.Trial { return trialOf(tpot, float64(values[search.GridIndexOf(load)])) }).run(t)
		if j.answer() != want || !j.state().Settled || len(j.loads) > 30 {
			rt.Fatalf("answer %v, want %v, after %v", j.answer(), want, j.loads)
		}
	})
}

func TestSearchEndsWhateverTheServerDoes(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		j := searchJob(t, model.Search{Axis: "concurrency", Low: 1, High: 40, Step: 1}, func(float64) model.Trial {
			trial := trialOf(tpot, rapid.Float64Range(40, 60).Draw(rt, "tpot"))
			trial.Metrics.Set(e2e, 100)
			trial.Metrics.Set(ttft, rapid.Float64Range(1, 99).Draw(rt, "ttft"))
			trial.Metrics.Set(model.OutputTPS, rapid.Float64Range(1, 99).Draw(rt, "throughput"))
			trial.Invalid = rapid.SampledFrom([]string{"", "", "", "", "no output tokens"}).Draw(rt, "invalid")
			return trial
		}).run(t)
		if !j.state().Settled || slices.ContainsFunc(j.configs, func(c model.Config) bool { return len(c.Trials) > 3 }) {
			rt.Fatalf("%s after %v", j.state().Sentence(), j.loads)
		}
	})
}

func TestSearchSaysWhenEveryLoadMissesOrEveryLoadPasses(t *testing.T) {
	for edge, want := range map[float64]string{1: "even the lowest load misses", 1000: "at least 512"} {
		j := searchJob(t, usualSearch, linearServer(edge)).run(t)
		if got := j.state().Sentence(); !strings.Contains(got, want) || len(j.loads) > 7 {
			t.Errorf("%q after %v, want %q", got, j.loads, want)
		}
	}
}

func TestSearchGoesOnFromSavedProbes(t *testing.T) {
	whole := searchJob(t, usualSearch, linearServer(201)).run(t)
	resumed := searchJob(t, usualSearch, linearServer(201))
	for resumed.step() {
		resumed.attempt++
	}
	// The resumed search skips the last trial, which checks for drift by repeating an earlier trial on the same server start.
	wantLoads(t, resumed, whole.loads[:len(whole.loads)-1]...)
}

func TestAnInvalidProbeIsOnlyAMiss(t *testing.T) {
	j := searchJob(t, usualSearch, func(load float64) model.Trial {
		if load > 100 {
			return model.Trial{Invalid: "30 of 100 requests failed"}
		}
		return trialOf(tpot, 10)
	}).run(t)
	if j.answer() != 100 {
		t.Errorf("answer %v after %v, want 100", j.answer(), j.loads)
	}
}

func TestAThroughputFloorDoesNotSteerTheSearch(t *testing.T) {
	j := searchJob(t, usualSearch, func(load float64) model.Trial {
		trial := linearServer(201)(load)
		trial.Metrics.Set(model.OutputTPS, load)
		return trial
	}, "output_tps >= 300").run(t)
	ranking, _ := rank.Rank(&model.Results{Configs: j.configs}, rank.Options{By: model.OutputTPS})
	if j.answer() != 200 || !ranking.MissedSLO() {
		t.Errorf("answer %v, missed %v; want 200, which then misses the floor", j.answer(), ranking.MissedSLO())
	}
}

// The server runs at most slots requests, so TPOT never moves and the rest wait.
func TestSearchIsNotFooledByAQueue(t *testing.T) {
	for _, slots := range []float64{8, 32, 48, 100, 200} {
		j := searchJob(t, usualSearch, func(load float64) model.Trial {
			trial := trialOf(tpot, 20)
			e2eMs := 2050 * max(load/slots, 1) // 50 ms to the first token and 2000 ms of decoding, plus any wait
			trial.Metrics.Set(e2e, e2eMs)
			trial.Metrics.Set(ttft, e2eMs-2000)
			trial.Metrics.Set(model.OutputTPS, 50*min(load, slots))
			return trial
		}).run(t)
		if got := j.answer(); got < slots || got >= 2*slots {
			t.Errorf("%v slots: answer %v after %v, where most of a request's time is waiting", slots, got, j.loads)
		}
	}
}

func TestMoreTrialsOfASearchGoToItsAnswer(t *testing.T) {
	j := searchJob(t, usualSearch, linearServer(201)).run(t)
	j.userRequestedTrials = 5
	j.loads = nil
	wantLoads(t, j.run(t), 200, 200) // the answer has three trials already
}
