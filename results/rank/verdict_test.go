package rank

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results/stats/statstest"
)

// onStarts makes a config with a server start for each list of values, and a trial for each value.
func onStarts(name string, m model.Metric, starts ...[]float64) model.Config {
	var trials []model.Trial
	for i, values := range starts {
		for _, v := range values {
			t := statstest.Trial(statstest.Figures{m: v})
			t.Attempt = i + 1
			t.ServerStart = fmt.Sprint(i+1, ".1") // the attempt, and its first server start
			trials = append(trials, t)
		}
	}
	return configOf(name, trials...)
}

func TestALeadIsAShareOfTheLesserFigure(t *testing.T) {
	m := model.OutputTPS
	rows := ranked(t, Options{By: m}, configWithValues("slow", m, 1154, 1154), configWithValues("fast", m, 1818, 1818)).Groups[0].Rows
	wantText(t, rows[0].Sentence(), "58% ahead of slow")
	rows = ranked(t, Options{By: m}, configWithValues("slow", m, 1154), configWithValues("fast", m, 1818)).Groups[0].Rows
	wantText(t, rows[0].Sentence(), "58% ahead of slow, but single trials")
	wantText(t, rows[1].Sentence(), "37% worse than fast")
}

func TestManyTrialsOnOneStartProveNoNarrowLead(t *testing.T) {
	// many gives the values of 50 trials that agree almost exactly.
	many := func(v float64) []float64 {
		values := make([]float64, 50)
		for i := range values {
			values[i] = v + 0.01*float64(i%2)
		}
		return values
	}
	r := ranked(t, Options{By: e2e}, onStarts("a", e2e, many(100)), onStarts("b", e2e, many(112)))
	if best := r.Groups[0].Best(); best.LeadIsReal || best.Starts != 1 || len(r.Unsure()) != 2 {
		t.Errorf("%d starts, %d to measure again: %s", best.Starts, len(r.Unsure()), best.Sentence())
	}
	r = ranked(t, Options{By: e2e}, onStarts("a", e2e, many(100), many(100)), onStarts("b", e2e, many(112), many(112)))
	if best := r.Groups[0].Best(); !best.LeadIsReal || best.Starts != 2 || len(r.Unsure()) != 0 {
		t.Errorf("%d starts, %d to measure again: %s", best.Starts, len(r.Unsure()), best.Sentence())
	}
}

func TestRestartsOfAFilteredOutConfigStillShowTheNoiseBetweenStarts(t *testing.T) {
	a, b := onStarts("a", e2e, []float64{100, 100}), onStarts("b", e2e, []float64{120, 120})
	wantRows(t, ranked(t, Options{By: e2e}, a, b), "a best", "b behind")
	// This config shows that starts can differ by about 10%, so a gap of 20% between two single starts is no longer proof.
	fickle := onStarts("fickle", e2e, []float64{200, 200}, []float64{240, 240}, []float64{180, 180})
	r := ranked(t, Options{By: e2e, Where: `name != "fickle"`}, a, b, fickle)
	wantRows(t, r, "a best", "b unsure")
	wantText(t, r.ShiftSentence(), "about 10%")
}

func TestAFigureOfZeroStillGetsAVerdict(t *testing.T) {
	m := model.Goodput
	r := ranked(t, Options{By: m}, configWithValues("none", m, 0, 0, 0), configWithValues("all", m, 5, 5.1, 4.9))
	wantRows(t, r, "all best", "none behind")
	wantText(t, r.Groups[0].Best().Sentence(), "the lead is real: ahead of none")
}

func TestDriftAndAnUnfinishedWarmupAreSaid(t *testing.T) {
	for _, c := range []struct {
		metric model.Metric
		starts [][]float64 // the trials' values on each server start
		rate   float64     // 0 for a closed loop
		says   string      // a part of the warning; empty for none
	}{
		{ttft, [][]float64{{45, 235, 234}}, 0, "not yet warm: ttft.mean went from 45.0 ms to 234 ms"},
		{tpot, [][]float64{{30, 20, 20.1, 19.9}}, 0, "not yet warm"},
		{tpot, [][]float64{{10, 11, 12, 13}}, 0, "got slower as it served: tpot.mean went from 10.0 ms to 13.0 ms"},
		{tpot, [][]float64{{13, 13, 10, 10}}, 0, "got faster"},
		{tpot, [][]float64{{10, 13, 9, 12}}, 0, ""},
		{tpot, [][]float64{{10, 10.5, 11}}, 0, ""},
		{tpot, [][]float64{{10, 10}, {20, 20}}, 0, ""},
		{e2e, [][]float64{{242, 319, 316, 338}}, 8, ""}, // random arrivals alone can move an open loop this much
		{e2e, [][]float64{{242, 400, 600}}, 8, "got slower"},
	} {
		row := ranked(t, Options{By: c.metric}, offered(c.rate, onStarts("c", c.metric, c.starts...))).Groups[0].Best()
		wantText(t, row.Reasons(), c.says)
		if c.says == "" && len(row.Flags) > 0 {
			t.Errorf("%v: %s", c.starts, row.Reasons())
		}
	}
}

func TestVerdictsDoNotDependOnTheUnitAndNeverLoseTheirNumbers(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		m := rapid.SampledFrom([]model.Metric{e2e, model.OutputTPS}).Draw(rt, "metric")
		trials := rapid.SliceOfN(rapid.IntRange(90, 140), 1, 4)
		drawn := rapid.SliceOfN(rapid.SliceOfN(trials, 1, 3), 2, 7).Draw(rt, "configs") // by config, server start and trial
		rank := func(scale float64) []*Row {
			var configs []model.Config
			for i, starts := range drawn {
				values := make([][]float64, len(starts))
				for j, start := range starts {
					for _, v := range start {
						// The small offset keeps any two configs from tying exactly.
						values[j] = append(values[j], scale*(float64(v)+0.0137*float64(i)))
					}
				}
				c := onStarts(fmt.Sprint(i), m, values...)
				for j := range c.Trials {
					// Trials that sent the same requests are compared in pairs.
					c.Trials[j].RequestsHash = fmt.Sprint(j % 3)
				}
				configs = append(configs, c)
			}
			return ranked(t, Options{By: m}, configs...).Groups[0].Rows
		}
		small, large := rank(1), rank(1024)
		for i, row := range small {
			a, b := row.Shortfall.Value, large[i].Shortfall.Value
			if math.IsNaN(a.Low+a.High) || a.Low > a.High || math.Abs(1024*a.High-b.High) > 1e-3*math.Abs(b.High)+1e-6 {
				rt.Fatalf("%+v, and at 1024 times %+v", a, b)
			}
			if small[0].LeadIsReal && row.Verdict == Unsure {
				rt.Fatalf("%s Yet: %s", small[0].Sentence(), row.Sentence())
			}
		}
	})
}

func TestTwoRestartsThatDifferProveOnlyAWideLead(t *testing.T) {
	// restarted makes a config with two server starts, of two equal trials each.
	restarted := func(name string, first, second float64) model.Config {
		return onStarts(name, e2e, []float64{first, first}, []float64{second, second})
	}
	r := ranked(t, Options{By: e2e}, restarted("a", 100, 103), restarted("b", 110, 113))
	if best := r.Groups[0].Best(); best.LeadIsReal || len(r.Unsure()) != 2 {
		t.Errorf("%d to measure again: %s", len(r.Unsure()), best.Sentence())
	}
	wantText(t, r.Groups[0].Best().Sentence(), "too much for so few") // the starts differ too much for so few of them
	// A wider lead, or more starts of the rival, makes the lead real.
	for _, rival := range []model.Config{restarted("b", 120, 123), onStarts("b", e2e, []float64{110, 110}, []float64{113, 113}, []float64{111, 111}, []float64{112, 112})} {
		if best := ranked(t, Options{By: e2e}, restarted("a", 100, 103), rival).Groups[0].Best(); !best.LeadIsReal {
			t.Error(best.Sentence())
		}
	}
}

func TestAnExcludedConfigThatRanksAnywayHasNoRealLead(t *testing.T) {
	// fourStreams makes a config at concurrency 4, with 40 requests in a trial. All ranks excluded configs too.
	cut := fourStreams("cut", 40, func(s *model.Sample) {
		s.Input = 12 // the server truncated the prompt
		s.Sent = 50
		s.TTFT /= 4
	})
	best := ranked(t, Options{By: ttft, All: true}, cut, fourStreams("honest", 40, unchanged)).Groups[0].Best()
	if best.LeadIsReal {
		t.Error(best.Sentence())
	}
	wantText(t, best.Sentence(), "cannot be trusted: the server cut its prompts")
}
