package rank

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/trend"
)

// The "gate" in these tests is the regression check, History.Regression.

var meanTPOT = model.TPOT.At(model.Mean)

// nightlyRuns makes count nightly runs of the configs mns0, mns1 and so on. Each config has one trial, whose mean TPOT is given by
// figure.
func nightlyRuns(count, configs int, figure func(night, config int) float64) []model.DatedResults {
	runs := make([]model.DatedResults, count)
	for night := range runs {
		results := &model.Results{Name: fmt.Sprint("night", night), Rank: meanTPOT, Configs: make([]model.Config, configs)}
		for i := range results.Configs {
			trial := model.Trial{Number: 1, Completed: model.Known(100), Failed: model.Known(0)}
			trial.Metrics.Set(meanTPOT, figure(night, i))
			trial.Metrics.Set(model.OutputTPS, 1e5/figure(night, i))
			name := fmt.Sprint("mns", i)
			results.Configs[i] = model.Config{
				Name: name, Job: name, Params: model.Params{{Name: "mns", Value: model.ValueOf(i)}}, Trials: []model.Trial{trial}, Pooled: trial.Metrics,
			}
		}
		runs[night] = model.DatedResults{Results: results, Time: time.Date(2026, 11, 1+night, 3, 0, 0, 0, time.UTC)}
	}
	return runs
}

func historyOf(t *testing.T, runs []model.DatedResults, o Options) *History {
	t.Helper()
	h, err := NewHistory(runs, HistoryOptions{Options: o})
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// historyOfMns0 returns the history of mns0, the only config whose figures the tests change.
func (h *History) historyOfMns0() *ConfigHistory {
	return h.Configs[slices.IndexFunc(h.Configs, func(c *ConfigHistory) bool { return c.Config.Name == "mns0" })]
}

// TestSimulatedNights measures how often the regression check is right. Each simulation has 30 nights of 12 configs
// with 1.5% noise. Only the first config ever changes: by a sudden step, by a slow drift, or not at all.
func TestSimulatedNights(t *testing.T) {
	const nightCount, configs, noise = 30, 12, 0.015
	seeds := 150
	if *long {
		seeds = 2000
	}
	random := rand.New(rand.NewPCG(17, 3))
	simulate := func(factor func(night int) float64) []model.DatedResults {
		return nightlyRuns(nightCount, configs, func(night, config int) float64 {
			v := float64(20+config) * (1 + noise*random.NormFloat64())
			if config == 0 {
				v *= factor(night)
			}
			return v
		})
	}
	// Counts of simulations; the calls of check below say what each means.
	var stepDated, stepCaughtAtOnce int
	var driftCaught, driftDated int
	var falseAlarms, falseAlarmsOnAnyNight int
	var nightsToCatch int // summed over the drifts that were caught
	for range seeds {
		start := 5 + random.IntN(nightCount-5)
		stepped := simulate(func(night int) float64 {
			if night >= start {
				return 1.1
			}
			return 1
		})
		changes := historyOf(t, stepped, Options{By: meanTPOT}).historyOfMns0().Changes
		if len(changes) == 1 && changes[0].Kind == trend.Step && changes[0].First == start {
			stepDated++
		}
		if historyOf(t, stepped[:start+1], Options{By: meanTPOT}).historyOfMns0().Standing == ConfigRegressed {
			stepCaughtAtOnce++
		}

		start = 5 + random.IntN(nightCount-12)
		drifting := simulate(func(night int) float64 { return math.Pow(1.015, float64(max(night-start+1, 0))) })
		for night := 1; night <= 8; night++ {
			if historyOf(t, drifting[:start+night], Options{By: meanTPOT}).historyOfMns0().Standing == ConfigRegressed {
				driftCaught++
				nightsToCatch += night
				break
			}
		}
		changes = historyOf(t, drifting, Options{By: meanTPOT}).historyOfMns0().Changes
		if len(changes) == 1 && changes[0].Kind == trend.Drift && math.Abs(float64(changes[0].First-start)) <= 2 {
			driftDated++
		}

		steady := simulate(func(int) float64 { return 1 })
		if historyOf(t, steady, Options{By: meanTPOT}).Regression() {
			falseAlarms++
		}
		for night := 2; night <= nightCount && *long; night++ {
			if historyOf(t, steady[:night], Options{By: meanTPOT}).Regression() {
				falseAlarmsOnAnyNight++
				break
			}
		}
	}
	check := func(what string, count int, least, most float64) {
		share := float64(count) / float64(seeds)
		t.Logf("%s: %.2f%%", what, 100*share)
		if share < least || share > most {
			t.Errorf("%s in %d of %d seeds; want %v to %v of them", what, count, seeds, least, most)
		}
	}
	check("a step of 10% is the only change, and dated to the night", stepDated, 0.95, 1)
	check("it fails the gate on its first night", stepCaughtAtOnce, 0.85, 1)
	check("a drift of 1.5% a night fails the gate within 8 nights", driftCaught, 0.99, 1)
	t.Logf("on average after %.1f nights", float64(nightsToCatch)/float64(driftCaught))
	check("in the end it is one drift, dated to within two nights", driftDated, 0.8, 1)
	check("pure noise fails the gate on the last night", falseAlarms, 0, 0.02)
	if *long {
		check("pure noise fails the gate on any of the nights", falseAlarmsOnAnyNight, 0, 0.02)
	}
}

func TestANoisyConfigAmongQuietOnesIsHeldToItsOwnNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	const seeds = 200
	alarms := 0
	for range seeds {
		runs := nightlyRuns(30, 4, func(_, config int) float64 {
			return 20 * math.Exp([]float64{0.08, 0.005, 0.005, 0.005}[config]*random.NormFloat64())
		})
		if historyOf(t, runs, Options{By: meanTPOT}).Regression() {
			alarms++
		}
	}
	if alarms > seeds/50 {
		t.Errorf("noise of 8%% failed the gate in %d of %d seeds", alarms, seeds)
	}
}

// Each case changes the first config in the newest of ten identical runs, and gives the status that it must then have.
// The TPOT was 20 ms, and a change within the margin of 5% does not count.
func TestEachKindOfChangeOnTheNewestNightGetsItsStanding(t *testing.T) {
	for name, c := range map[string]struct {
		change func(newest *model.Results)
		want   Standing
		fails  bool
	}{
		"nothing":      {func(*model.Results) {}, ConfigSteady, false},
		"absent":       {func(r *model.Results) { r.Configs = r.Configs[1:] }, ConfigMissing, true},
		"no trial":     {func(r *model.Results) { r.Configs[0].Trials = nil }, ConfigBroken, true},
		"invalid":      {func(r *model.Results) { r.Configs[0].Trials[0].Invalid = "no request completed" }, ConfigBroken, true},
		"many errors":  {func(r *model.Results) { r.Configs[0].Trials[0].Failed = model.Known(40) }, ConfigBroken, true},
		"no figure":    {func(r *model.Results) { r.Configs[0].Pooled.Delete(meanTPOT) }, ConfigBroken, true},
		"slower":       {func(r *model.Results) { r.Configs[0].Pooled.Set(meanTPOT, 22) }, ConfigRegressed, true},
		"within limit": {func(r *model.Results) { r.Configs[0].Pooled.Set(meanTPOT, 20.8) }, ConfigSteady, false},
		"faster":       {func(r *model.Results) { r.Configs[0].Pooled.Set(meanTPOT, 18) }, ConfigImproved, false},
		"faster, by replies cut short": {func(r *model.Results) {
			r.Configs[0].Pooled.Set(meanTPOT, 18)
			r.Configs[0].Trials[0].AskedTokens = 12800
			r.Configs[0].Trials[0].OutputTokens = 6400
		}, ConfigBroken, true},
	} {
		runs := nightlyRuns(10, 3, func(int, int) float64 { return 20 })
		for _, run := range runs {
			run.Configs[0].Trials[0].AskedTokens = 12800
			run.Configs[0].Trials[0].OutputTokens = 12800
		}
		c.change(runs[9].Results)
		// The filter holds only for the old figure, and must not hide the config.
		h := historyOf(t, runs, Options{By: meanTPOT, Where: "tpot.mean == 20"})
		if got := h.historyOfMns0().Standing; got != c.want || h.Regression() != c.fails {
			t.Errorf("%s: it is %s, want %s; the gate fails: %v", name, got, c.want, h.Regression())
		}
	}
}

func TestTheBaselineIsALevelThatHeld(t *testing.T) {
	lucky := []float64{100, 101, 99, 100, 80, 100, 101, 99, 100}
	undone := []float64{100, 101, 99, 100, 80, 81, 79, 80, 100}
	for name, c := range map[string]struct {
		tpots   []float64
		options HistoryOptions
		want    float64
	}{
		"one lucky run does not set it":     {lucky, HistoryOptions{Options: Options{By: meanTPOT}}, 100},
		"an improvement that was lost does": {undone, HistoryOptions{Options: Options{By: meanTPOT}}, 80},
		"a better level outside its window": {
			[]float64{80, 81, 79, 80, 100, 101, 99, 100, 80}, HistoryOptions{Options: Options{By: meanTPOT}, BaselineRuns: 3}, 100,
		},
		"the highest, if higher is better": {undone, HistoryOptions{Options: Options{By: model.OutputTPS}}, 1e5 / 80},
	} {
		h, err := NewHistory(nightlyRuns(len(c.tpots), 1, func(night, _ int) float64 { return c.tpots[night] }), c.options)
		if err != nil {
			t.Fatal(err)
		}
		if got := h.historyOfMns0().Baseline.Value; math.Abs(got/c.want-1) > 0.01 {
			t.Errorf("%s: the baseline is %v, want %v", name, got, c.want)
		}
	}
}

// The figure steps from 20 to 23 on the 11th night. The baseline is the best of the last DefaultBaselineRuns nights, so the check fails until
// the last good night is older than that.
func TestARegressionFailsUntilItHasLeftTheBaseline(t *testing.T) {
	runs := nightlyRuns(30, 2, func(night, _ int) float64 { return 20 + 3*float64(min(night/10, 1)) })
	for count, want := range map[int]bool{10: false, 11: true, 10 + DefaultBaselineRuns: true, 11 + DefaultBaselineRuns: false} {
		for _, by := range []model.Metric{meanTPOT, model.OutputTPS} {
			if got := historyOf(t, runs[:count], Options{By: by}).Regression(); got != want {
				t.Errorf("after %d nights, by %s, the gate fails: %v", count, by, got)
			}
		}
	}
}

// On the sixth night the figure steps up by 10%, and the image and script change. The image is also a param of the configs.
func TestAStepListsWhatElseChangedEvenIfThatIsAParam(t *testing.T) {
	runs := nightlyRuns(8, 2, func(night, _ int) float64 { return 20 + 2*float64(night/5) })
	for night, run := range runs {
		version := fmt.Sprint("v", night/5)
		for i := range run.Configs {
			c := &run.Configs[i]
			c.Params = c.Params.With("image", model.ValueOf("vllm:"+version))
			c.Provenance = model.Provenance{Commit: fmt.Sprint("c", night), GPU: "H100", Image: "vllm:" + version, Files: map[string]string{"serve.sh": version}}
		}
	}
	want := []Difference{
		{What: PartCommit, From: "c4", To: "c5"},
		{What: PartImage, From: "vllm:v0", To: "vllm:v1"},
		{What: PartScript, Name: "serve.sh", From: "v0", To: "v1"},
	}
	h := historyOf(t, runs, Options{By: meanTPOT})
	changes := h.historyOfMns0().Changes
	if len(h.Configs) != 2 || len(changes) != 1 || changes[0].First != 5 || !changes[0].Worse || !slices.Equal(changes[0].Differences, want) {
		t.Errorf("%d configs, and the first has the changes %+v", len(h.Configs), changes)
	}
}

func TestAnAbbreviatedCommitIsNoChange(t *testing.T) {
	const full = "8f3a1c2d4e5f60718293a4b5c6d7e8f901234567"
	for _, c := range []struct {
		a, b    string
		differs bool
	}{
		{full, full[:12], false}, {full[:7], full, false},
		{full[:12], full[:12] + "-dirty", true}, {full[:12], "8f3a1c2d4e50", true}, {"12", "123", true},
	} {
		before, after := model.Provenance{Commit: c.a}, model.Provenance{Commit: c.b}
		if got := differencesBetween(&model.Config{Provenance: before}, &model.Config{Provenance: after}); (len(got) > 0) != c.differs {
			t.Errorf("from %s to %s: %v", c.a, c.b, got)
		}
	}
}

// Only the newest run has steady-window figures (25 ms). It must be compared by its whole-trial figure (20 ms), which is all that
// the older runs have.
func TestSteadyFiguresAreNotHeldAgainstWholeOnes(t *testing.T) {
	runs := nightlyRuns(8, 1, func(int, int) float64 { return 20 })
	c := &runs[7].Configs[0]
	whole := c.Pooled
	c.Pooled.Set(meanTPOT, 25)
	c.PooledWholeTrials = &whole
	c.Trials[0].Metrics = c.Pooled
	c.Trials[0].WholeMetrics = &whole
	c.Trials[0].Window = model.Steady
	if got := historyOf(t, runs, Options{By: meanTPOT}).historyOfMns0(); got.Standing != ConfigSteady || got.Values[7] != 20 {
		t.Errorf("it is %s, with the figures %v", got.Standing, got.Values)
	}
}
