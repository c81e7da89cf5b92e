package tune

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

var long = flag.Bool("long", false, "replay every table with 50 seeds, for the figures in docs/tuning.md")

// A replay is a simulated tuning on a table, which has the true figures of every row of a matrix. Each measurement has 2% noise.
// Each row that is run counts as one server start.
type replay struct {
	table
	random  *rand.Rand
	state   State
	batches int // how many times a set of parallel rows has run
	// stopEarly leaves out a row's loads after the first that misses a limit by stopEarlyRatio. A table lists its loads from the lightest.
	stopEarly bool
}

const stopEarlyRatio = 1.25

func newReplay(tb table, seed int) *replay {
	tb.problem.Seed = uint64(seed)
	return &replay{table: tb, random: rand.New(rand.NewPCG(uint64(seed), 15))}
}

// run measures the rows that tuning chooses, atOnce of them at a time, until done holds or no row is left.
func (r *replay) run(atOnce int, done func() bool) {
	for !done() {
		for len(r.state.Running) < atOnce {
			choice, ok := r.problem.Next(r.state)
			if !ok {
				break
			}
			r.state.Running = append(r.state.Running, choice.Row)
		}
		if len(r.state.Running) == 0 {
			return
		}
		for _, row := range r.state.Running {
			r.state.Results = append(r.state.Results, r.measure(row))
		}
		r.state.Running = nil
		r.batches++
	}
}

func (r *replay) measure(row int) Result {
	noisy := func(value float64) float64 { return value * math.Exp(0.02*r.random.NormFloat64()) }
	result := Result{Row: row, Loads: make([]LoadResult, len(r.problem.Loads))}
	for load, truth := range r.truth[row].Loads {
		point := LoadResult{Objective: noisy(truth.Objective), Speed: noisy(truth.Speed)}
		for _, ratio := range truth.LimitRatios {
			point.LimitRatios = append(point.LimitRatios, noisy(ratio))
		}
		result.Loads[load] = point
		if r.stopEarly && point.worstLimitRatio() > stopEarlyRatio {
			break
		}
	}
	return result
}

func (r *replay) starts() float64 { return float64(len(r.state.Results)) }

// foundBestCheck returns a test of whether the winner so far (one row at one load) is truly within 5% of the best, and at most 2% over its limits.
func (r *replay) foundBestCheck() func() bool {
	best := bestObjective(r.problem.loadResultsOf(r.truth, 0)) // in workload 0
	return func() bool {
		var measured, truth LoadResult
		for _, result := range r.state.Results {
			for load, point := range result.Loads {
				if point.meetsLimits() && point.Objective > measured.Objective {
					measured = point
					truth = r.truth[result.Row].Loads[load]
				}
			}
		}
		return truth.Objective >= 0.95*best && truth.worstLimitRatio() <= 1.02
	}
}

// coversFrontierCheck returns a test of whether the rows that ran truly have 95% of the frontier's area.
func (r *replay) coversFrontierCheck() func() bool {
	whole := frontOf(r.problem.loadResultsOf(r.truth, 0)).area()
	return func() bool {
		var truths []Result
		for _, result := range r.state.Results {
			truths = append(truths, r.truth[result.Row])
		}
		return frontOf(r.problem.loadResultsOf(truths, 0)).area() >= 0.95*whole
	}
}

// maxStarts is where a replay gives up, as the two baselines did. Those are the optimizer TPE of the Optuna library, with its default
// settings and with tuned ones. A table has the number of starts that each took.
const maxStarts = 200

func (r *replay) runUntil(atOnce int, reached func() bool) {
	r.run(atOnce, func() bool { return r.starts() >= maxStarts || reached() })
}

// tablesAndSeeds returns the tables and the number of seeds: without -long, a few seeds on the tables that were measured, not simulated.
func tablesAndSeeds(t *testing.T) ([]table, int) {
	tables := readTables(t)
	if *long {
		return tables, 50
	}
	return slices.DeleteFunc(tables, func(tb table) bool { return tb.simulated }), 15
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func TestReplayFindsTheBestInFewStarts(t *testing.T) {
	tables, seeds := tablesAndSeeds(t)
	// For each table: a baseline's starts over ours, and what running four rows at a time gains in time and costs in starts.
	var tpeRatios, tunedTPERatios, sooner, moreStarts []float64
	for _, tb := range tables {
		// For each seed: the starts that it took with one row at a time and with four, and the batches of four.
		var startsByOne, startsByFour, batches []float64
		for seed := range seeds {
			r := newReplay(tb, seed)
			r.runUntil(1, r.foundBestCheck())
			startsByOne = append(startsByOne, r.starts())
			r = newReplay(tb, seed)
			r.runUntil(4, r.foundBestCheck())
			startsByFour = append(startsByFour, r.starts())
			batches = append(batches, float64(r.batches))
		}
		t.Logf("%-16s %4d rows: %4.1f starts (TPE %.0f, tuned %.0f); four at a time %4.1f",
			tb.name, len(tb.truth), median(startsByOne), tb.tpe, tb.tunedTPE, median(startsByFour))
		tpeRatios = append(tpeRatios, tb.tpe/median(startsByOne))
		tunedTPERatios = append(tunedTPERatios, tb.tunedTPE/median(startsByOne))
		sooner = append(sooner, median(startsByOne)/median(batches))
		moreStarts = append(moreStarts, median(startsByFour)/median(startsByOne))
	}
	mean := func(ratios []float64) float64 { return stat.GeometricMean(ratios, nil) }
	t.Logf("TPE needs %.2f times the starts, and tuned TPE %.2f. Four at a time are %.2f times sooner, for %.2f times the starts",
		mean(tpeRatios), mean(tunedTPERatios), mean(sooner), mean(moreStarts))
	if mean(tpeRatios) < 4 {
		t.Error("want at least 4 times fewer starts than TPE")
	}
	// These targets are for all the tables together.
	if *long && (mean(tunedTPERatios) < 2 || mean(sooner) < 2.5 || mean(moreStarts) > 1.8) {
		t.Error("want 2 times fewer starts than tuned TPE, and four at a time 2.5 times sooner for at most 1.8 times the starts")
	}
}

func TestReplayTakesNoMoreStartsWhenLoadsAreLeftOut(t *testing.T) {
	tables, seeds := tablesAndSeeds(t)
	for _, tb := range tables {
		if len(tb.problem.Loads) == 1 {
			continue
		}
		medianStarts := func(stopEarly bool) float64 {
			var starts []float64
			for seed := range seeds {
				r := newReplay(tb, seed)
				r.stopEarly = stopEarly
				r.runUntil(1, r.foundBestCheck())
				starts = append(starts, r.starts())
			}
			return median(starts)
		}
		withEvery := medianStarts(false)
		withLeftOut := medianStarts(true)
		t.Logf("%-16s %4.1f starts with every load, and %4.1f with loads left out", tb.name, withEvery, withLeftOut)
		if withLeftOut > 1.1*withEvery {
			t.Errorf("%s: want stopping early to cost at most a tenth more starts", tb.name)
		}
	}
}

func TestReplayUsuallyHasTheBestRowWhenItStopsByItself(t *testing.T) {
	tables, seeds := tablesAndSeeds(t)
	var shares []float64
	for _, tb := range tables {
		var starts []float64
		right := 0
		for seed := range seeds {
			r := newReplay(tb, seed)
			r.run(1, func() bool { return r.problem.Settled(r.state.Results) })
			starts = append(starts, r.starts())
			if r.foundBestCheck()() {
				right++
			}
		}
		t.Logf("%-16s stops after %4.1f starts (at most %.0f), and is right in %d of %d", tb.name, median(starts), slices.Max(starts), right, seeds)
		shares = append(shares, float64(right)/float64(seeds))
		if !tb.simulated && median(starts) > 35 || len(tb.truth) > 1000 && median(starts) > 0.05*float64(len(tb.truth)) {
			t.Errorf("%s: want at most 35 starts of a real table, and 5%% of a large one", tb.name)
		}
	}
	share := stat.GeometricMean(shares, nil)
	t.Logf("right in %.1f%%", 100*share)
	if share < 0.9 {
		t.Error("want it right in 90%")
	}
}

func TestReplayCoversTheFrontierInFewStarts(t *testing.T) {
	tables, seeds := tablesAndSeeds(t)
	for _, tb := range tables {
		if tb.simulated {
			continue
		}
		var starts []float64
		for seed := range seeds {
			r := newReplay(tb.forFrontier(), seed)
			r.runUntil(1, r.coversFrontierCheck())
			starts = append(starts, r.starts())
		}
		t.Logf("%-16s 95%% of the area after %4.1f starts", tb.name, median(starts))
		if median(starts) > 25 {
			t.Errorf("%s: want at most 25", tb.name)
		}
	}
}
