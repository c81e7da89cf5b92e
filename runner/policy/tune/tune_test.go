package tune

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	_ "sweeptui/runner/testenv/seeded"
)

// In a LoadResult, Objective is what tuning maximises, Speed is the speed per user, and each of Limits is a figure divided by its
// limit, so above 1 is a miss. The zero value is a failure.

// grid makes a table, which holds the true figures of every combination of settings. Setting i has the values 0 to sizes[i]-1, and
// the first setting varies fastest. A replay then simulates tuning on the table, with one server start for each row.
func grid(sizes []int, figures func(values []int) LoadResult) table {
	count := 1
	for _, size := range sizes {
		count *= size
	}
	var tb table
	rows := make([]model.Params, count)
	for row := range rows {
		values := make([]int, len(sizes))
		rest := row
		for a, size := range sizes {
			values[a] = rest % size
			rest /= size
			rows[row] = append(rows[row], model.Param{Name: fmt.Sprint("axis", a), Value: model.Value(fmt.Sprint(values[a]))})
		}
		tb.truth = append(tb.truth, Result{Row: row, Loads: []LoadResult{figures(values)}})
	}
	tb.problem = Problem{Space: NewSpace(rows), Loads: []Load{{LimitCount: len(tb.truth[0].Loads[0].LimitRatios)}}}
	return tb
}

// batching is a server whose throughput and latency rise with the first setting, and that the second speeds up.
// The last value of the second runs out of memory. No other setting matters.
func batching(values []int) LoadResult {
	if values[1] == 4 {
		return LoadResult{}
	}
	batch := math.Pow(2, float64(values[0]))
	step := (10 + batch) / (1 + 0.3*float64(values[1]))
	return LoadResult{Objective: batch / step, Speed: 1 / step, LimitRatios: []float64{step / 15}}
}

func TestIrrelevantSettingsCostFewStarts(t *testing.T) {
	tb := grid([]int{7, 5, 3, 3, 2, 2}, batching)
	var starts []float64
	for seed := range 5 {
		r := newReplay(tb, seed)
		r.runUntil(1, r.foundBestCheck()) // one job at a time, until the winner so far is within 5% of the true best
		starts = append(starts, r.starts())
	}
	// One row in 35 is as good as the best, so half of all random searches take 24 starts.
	if median(starts) > 14 {
		t.Errorf("took %v starts", starts)
	}
}

// The kernel of the Gaussian process has a weight for each setting, which says how much it matters.
func TestTheKernelLearnsWhichSettingsAreIrrelevant(t *testing.T) {
	tb := grid([]int{7, 4, 3, 3}, batching)
	var rows []int
	var target []float64
	for row := 0; row < len(tb.truth); row += 11 { // a sample that covers all values of each setting
		rows = append(rows, row)
		target = append(target, math.Log(tb.truth[row].Loads[0].Objective))
	}
	k := learnKernel(tb.problem.Space, rows, [][]float64{target})
	if k[0] < priorMedianWeight || max(k[2], k[3]) > min(k[1], priorMedianWeight/2) {
		t.Errorf("weights %.3f: want the first high and the last two low", k)
	}
}

func TestOfTwoEquallyPromisingRowsTheCheaperIsChosen(t *testing.T) {
	tb := grid([]int{3, 3}, func(values []int) LoadResult { return LoadResult{Objective: float64(1 + values[0] + values[1])} })
	const one, mirror = 5, 7 // the rows with the values (2, 1) and (1, 2)
	// Four rows have run and three may not be chosen, which leaves only the two mirror images.
	state := State{Ignored: []int{2, 6, 8}}
	for _, row := range []int{0, 1, 3, 4} {
		state.Results = append(state.Results, tb.truth[row])
	}
	for _, cheap := range []int{one, mirror} {
		tb.problem.Costs = slices.Repeat([]float64{8}, 9)
		tb.problem.Costs[cheap] = 2
		if choice, _ := tb.problem.Next(state); choice.Row != cheap {
			t.Errorf("chose row %d, want %d", choice.Row, cheap)
		}
	}
}

func TestEachWorkloadGetsItsOwnBest(t *testing.T) {
	tb := grid([]int{9, 9}, func(values []int) LoadResult { return LoadResult{Objective: float64(10 + values[0] + values[1])} })
	tb.problem.Loads = []Load{{Workload: 0}, {Workload: 1}}
	// The second workload has its best in the opposite corner, row 0 against row 80, and far smaller figures.
	for row := range tb.truth {
		opposite := tb.truth[len(tb.truth)-1-row].Loads[0]
		tb.truth[row].Loads = append(tb.truth[row].Loads, LoadResult{Objective: opposite.Objective / 1000})
	}
	var state State
	for range 12 {
		choice, _ := tb.problem.Next(state)
		state.Results = append(state.Results, tb.truth[choice.Row])
	}
	if rows := rowsOf(state.Results); !slices.Contains(rows, 0) || !slices.Contains(rows, 80) {
		t.Errorf("ran %v, want both corners", rows)
	}
}

func TestALoadThatWasLeftOutIsEstimatedFromTheMiss(t *testing.T) {
	point := func(objective, ratio float64) LoadResult {
		return LoadResult{Objective: objective, LimitRatios: []float64{ratio}}
	}
	// Three loads of one workload, listed from the heaviest, and one load of another.
	problem := Problem{Loads: []Load{{LimitCount: 1}, {LimitCount: 1}, {LimitCount: 1}, {Workload: 1, LimitCount: 1}}}
	ran := []Result{
		{Loads: []LoadResult{point(300, 1), point(200, 0.5), point(100, 0.4), point(9, 0.1)}},
		{Loads: []LoadResult{{}, point(160, 1.5), point(90, 0.9), {}}},
		{Loads: []LoadResult{{}, point(180, 0.7), point(95, 0.6), {}}},
	}
	estimated := problem.estimateSkippedLoads(ran)
	// In the first row the heaviest load has 1.5 times the objective of the next, and twice the latency.
	if got := estimated[1].Loads[0]; math.Abs(got.Objective-240) > 1e-9 || math.Abs(got.worstLimitRatio()-3) > 1e-9 {
		t.Errorf("got %v, want an objective of 240 at 3 times the limit", got)
	}
	if estimated[1].Loads[3].measured() || estimated[2].Loads[0].measured() || ran[1].Loads[0].measured() {
		t.Error("want no estimate for another workload, for a row that missed no limit, or in the results themselves")
	}
}

func TestAnEstimateIsFiniteAndNeverMeetsTheLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		figure := rapid.SampledFrom([]float64{0, 1e-9, 0.5, 1, 3, 1e12})
		ratio := rapid.OneOf(figure, rapid.Just(math.Inf(1)))
		problem := Problem{Loads: []Load{{LimitCount: 2}, {LimitCount: 2}, {LimitCount: 2}, {LimitCount: 1}}}
		ran := make([]Result, 3)
		for i := range ran {
			for _, load := range problem.Loads {
				limits := rapid.SliceOfN(ratio, load.LimitCount, load.LimitCount).Draw(t, "limits")
				ran[i].Loads = append(ran[i].Loads, LoadResult{Objective: figure.Draw(t, "objective"), Speed: figure.Draw(t, "speed"), LimitRatios: limits})
			}
		}
		for i, result := range problem.estimateSkippedLoads(ran) {
			for load, point := range result.Loads {
				sum := point.Objective + point.Speed + point.limitRatio(0)
				if math.IsNaN(sum) || math.IsInf(sum, 0) || point.meetsLimits() != ran[i].Loads[load].meetsLimits() {
					t.Fatalf("%v became %v", ran[i].Loads[load], point)
				}
			}
		}
	})
}

func TestNextIsDeterministicAndChoosesAnUntriedRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		figure := rapid.SampledFrom([]float64{0, 1e-9, 0.5, 1, 1, 3, 1e12})
		tb := grid([]int{4, 3, 2}, func([]int) LoadResult {
			return LoadResult{Objective: figure.Draw(t, "objective"), Speed: figure.Draw(t, "speed"), LimitRatios: []float64{figure.Draw(t, "limit")}}
		})
		tb.problem.Frontier = rapid.Bool().Draw(t, "frontier")
		order := rapid.Permutation(tb.truth).Draw(t, "order")
		ended := rapid.IntRange(0, len(order)-3).Draw(t, "ended")
		state := State{Results: order[:ended], Running: []int{order[ended].Row}, Ignored: []int{order[ended+1].Row}}
		choice, ok := tb.problem.Next(state)
		if again, _ := tb.problem.Next(state); !ok || again != choice || !slices.Contains(rowsOf(order[ended+2:]), choice.Row) {
			t.Fatalf("chose %v (%t), and then %v", choice, ok, again)
		}
	})
}

// A front is the Pareto front of speed and objective. Its area is that of the region that it dominates.
func TestAPointAddsTheAreaThatTheFrontGains(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.Float64Range(0.1, 10)
		points := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) LoadResult {
			return LoadResult{Objective: size.Draw(t, "objective"), Speed: size.Draw(t, "speed")}
		}), 1, 12).Draw(t, "points")
		before := frontOf(points[1:])
		want := frontOf(points).area() - before.area()
		if got := before.gain(points[0].Speed, points[0].Objective); math.Abs(got-want) > 1e-9 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func BenchmarkChoosingAmong100000RowsAfter200Starts(b *testing.B) {
	tb := grid([]int{10, 5, 10, 10, 5, 2, 2}, batching)
	tb.problem.Loads = slices.Repeat(tb.problem.Loads, 5)
	var state State
	for row := 0; len(state.Results) < 200; row += 499 {
		state.Results = append(state.Results, Result{Row: row, Loads: slices.Repeat(tb.truth[row].Loads, 5)})
	}
	for b.Loop() {
		tb.problem.Next(state)
	}
}
