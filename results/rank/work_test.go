package rank

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/results/stats/statstest"
)

// These tests check that a config ranks only on work that it really did: the right tokens, and enough requests.
// wantRows takes each expected row as "name verdict flags". The flags here are tokens (wrong token counts), short (replies
// shorter than asked for), slo (a limit is missed) and missing (it lacks the ranked figure).

// fourStreams makes a config of three closed-loop trials at concurrency 4. Each request is passed to change.
// The first four requests of a trial have a TTFT of 500 ms, and the others of 100 ms. Each has 50 tokens in and 100 out,
// with a TPOT of 10 ms. The steady window leaves out the first four requests and the last four.
func fourStreams(name string, requests int, change func(*model.Sample)) model.Config {
	const streams = 4
	r := model.Recording{Streams: streams}
	for i := range requests {
		s := statstest.Request(100, 10)
		if i < streams {
			s = statstest.Request(500, 10)
		}
		change(&s)
		s.Start = float64(i/streams) * 1500
		r.Seconds = (s.Start + s.E2E) / 1000
		r.Samples = append(r.Samples, s)
	}
	c := configWithSamples(name, r, r, r)
	c.Workload = "50 in, 100 out"
	c.Pooled, c.PooledWholeTrials = stats.PoolSteady([]model.Recording{r, r, r})
	return c
}

// unchanged is the change that leaves a request as it is.
func unchanged(*model.Sample) {}

// withoutWindows returns c with figures over whole trials, as recorded by a client that has no steady window.
func withoutWindows(c model.Config) model.Config {
	c.UseWhole()
	for i := range c.Trials {
		c.Trials[i].Window = ""
	}
	return c
}

func rowNamed(r *Ranking, name string) *Row {
	rows := slices.Collect(r.Rows())
	return rows[slices.IndexFunc(rows, func(row *Row) bool { return row.Config.Name == name })]
}

func TestAServerWithWrongTokenCountsIsExcluded(t *testing.T) {
	cut := fourStreams("cut", 40, func(s *model.Sample) {
		s.Input = 12 // as the server counted them
		s.Sent = 50
	})
	doubled := fourStreams("doubled", 40, func(s *model.Sample) { s.Output *= 2 })
	r := ranked(t, Options{By: model.OutputTPS}, cut, doubled, fourStreams("honest", 40, unchanged))
	wantRows(t, r, "honest best", "doubled excluded tokens", "cut excluded tokens")
	wantText(t, rowNamed(r, "cut").Reasons(), "it counted 12 tokens where 50 were sent")
}

func TestASlightOvercountOfRepliesCannotWin(t *testing.T) {
	counting := func(name string, tokens int) model.Config {
		return fourStreams(name, 40, func(s *model.Sample) { s.Output = tokens })
	}
	r := ranked(t, Options{By: e2e}, counting("overshoots", 103), counting("overcounts", 109))
	wantRows(t, r, "overshoots best", "overcounts excluded tokens")
	// Another client may have tokenized the text again.
	wantRows(t, ranked(t, Options{By: e2e}, withoutWindows(counting("retokenized", 109))), "retokenized best")
}

func TestShortRepliesMeetNoLimitOnE2E(t *testing.T) {
	tenth := func(s *model.Sample) {
		s.Output = 10
		s.E2E = s.TTFT + 90
	}
	a, b := fourStreams("a", 40, tenth), fourStreams("b", 40, tenth)
	r := ranked(t, Options{By: e2e, SLO: limits(t, "e2e.mean <= 500ms")}, a, b)
	wantRows(t, r, "a excluded slo short", "b excluded slo short")
	wantText(t, r.Groups[0].Title(), "measured 50 in, 10 out")
	if !r.MissedSLO() || rowNamed(r, "a").Limits[0].Met {
		t.Error("the limit counts as met")
	}
	wantRows(t, ranked(t, Options{By: e2e, SLO: limits(t, "ttft.mean <= 500ms")}, a), "a best short")

	// Without ignore_eos, replies may end early, so short ones can meet the limit.
	a.Params = a.Params.With("extra", `{"ignore_eos":null}`)
	wantRows(t, ranked(t, Options{By: e2e, SLO: limits(t, "e2e.mean <= 500ms")}, a), "a best short")
}

func TestALimitOnAPercentileNeedsEnoughRequests(t *testing.T) {
	// A p99 needs 100 requests. The steady windows of three trials hold 3*32 = 96 and 3*36 = 108.
	few, enough := fourStreams("few", 40, unchanged), fourStreams("enough", 44, unchanged)
	r := ranked(t, Options{By: e2e, SLO: limits(t, "ttft.p99 <= 200ms")}, few, enough)
	wantRows(t, r, "enough best", "few excluded slo")
	wantText(t, rowNamed(r, "few").Reasons(), "not yet met: it needs 100 requests, and has 96")
	if h := rowNamed(r, "few").Limits[0]; h.Met || h.Unproven == "" {
		t.Errorf("%+v", h)
	}
	wantRows(t, ranked(t, Options{By: e2e, SLO: limits(t, "ttft.p95 <= 200ms")}, few), "few best")
}

func TestRepliesThatCameAtOnceHaveNoRankByTPOTAndMeetOnlyWhatTheirE2EProves(t *testing.T) {
	buffered := fourStreams("buffered", 40, func(s *model.Sample) {
		s.TTFT = s.E2E - 0.1
		s.Early = s.Output // every token came with the first
	})
	wantRows(t, ranked(t, Options{By: tpot}, buffered, fourStreams("streamed", 40, unchanged)), "streamed best", "buffered excluded missing")
	// An E2E of 1090 ms for 100 tokens proves a TPOT of at most about 11 ms.
	wantRows(t, ranked(t, Options{By: e2e, SLO: limits(t, "tpot.mean <= 12ms", "user_tps >= 80")}, buffered), "buffered best")
	wantRows(t, ranked(t, Options{By: e2e, SLO: limits(t, "tpot.mean <= 9ms")}, buffered), "buffered excluded slo")
}

func TestANarrowMissIsWrittenWithEnoughDigitsToShow(t *testing.T) {
	r := ranked(t, Options{By: tpot, SLO: limits(t, "tpot.mean <= 14ms")}, configWithValues("a", tpot, 14.004))
	wantText(t, rowNamed(r, "a").Reasons(), "14.004 ms misses tpot.mean <= 14ms")

	rapid.Check(t, func(rt *rapid.T) {
		bound := rapid.SampledFrom([]float64{0.1, 0.5, 10, 14, 14.06, 100, 100.4, 250}).Draw(rt, "bound")
		past := math.Pow(10, -rapid.Float64Range(1, 9).Draw(rt, "digits"))
		for op, v := range map[string]float64{"tpot.mean <=": bound * (1 + past), "user_tps >=": bound * (1 - past)} {
			h := Headroom{Limit: limits(t, fmt.Sprint(op, " ", bound))[0], Value: model.Known(v)} // a figure set against a limit
			shown, err := strconv.ParseFloat(strings.Fields(h.Figure())[0], 64)
			if err != nil || h.Limit.Met(shown) {
				rt.Fatalf("%v: %s", v, h.whyMissed())
			}
		}
	})
}

// The TTFT p99 is 100 ms over steady windows, and 500 ms over whole trials. If one config of a workload has only whole trials, all
// configs of that workload use those.
func TestSteadyFiguresAreNeverSetAgainstWholeOnes(t *testing.T) {
	p99 := model.TTFT.At(model.P99)
	recent := fourStreams("a", 40, unchanged)
	older := withoutWindows(recent)
	c, err := Compare(&model.Results{Configs: []model.Config{older}}, &model.Results{Configs: []model.Config{recent}}, Options{By: p99})
	if err != nil || c.Changes[0].Delta != model.Known(0.0) {
		t.Fatalf("the same samples compare as %+v, error %v", c.Changes, err)
	}

	older.Name = "older"
	elsewhere := with(fourStreams("elsewhere", 40, unchanged), func(c *model.Config) { c.Workload = "other" })
	r := ranked(t, Options{By: p99}, recent, older, elsewhere)
	for name, want := range map[string]float64{"a": 500, "older": 500, "elsewhere": 100} {
		if got := rowNamed(r, name).Value.Value; got != want {
			t.Errorf("%s has a TTFT p99 of %v, want %v", name, got, want)
		}
	}
	wantText(t, r.Groups[0].Title(), "whole trials")
	statstest.WantFigures(t, recent.Trials[0].Metrics, statstest.Figures{p99: 100})
}

func TestATrialTooShortForASteadyWindowSaysSo(t *testing.T) {
	brief := fourStreams("brief", 8, unchanged)
	wantText(t, ranked(t, Options{By: e2e}, brief).Groups[0].Title(), "too short for a steady window")
	r := ranked(t, Options{By: e2e}, brief, fourStreams("long", 40, unchanged))
	if !rowNamed(r, "brief").Has(FlagUnsteady) || len(rowNamed(r, "long").Flags) > 0 {
		t.Error("only the brief config should carry a warning")
	}
}

func TestSlightlyTruncatedPromptsAreFoundByComparisonWithAnotherConfig(t *testing.T) {
	// counting makes a config whose prompts grow from 3,820 to 4,600 tokens. count gives the length that its server reports.
	counting := func(name string, count func(tokens int) int) model.Config {
		tokens := 3800
		return fourStreams(name, 40, func(s *model.Sample) {
			tokens += 20
			s.Input = count(tokens)
		})
	}
	cut := counting("cut", func(tokens int) int { return min(tokens, 4096) })
	terse := counting("terse", func(tokens int) int { return tokens * 9 / 10 }) // another tokenizer
	r := ranked(t, Options{By: e2e}, cut, counting("full", func(tokens int) int { return tokens }), terse)
	wantRows(t, r, "full best", "terse close", "cut excluded tokens")
	wantText(t, rowNamed(r, "cut").Reasons(), "at 4096 tokens, where full counted up to 4600")

	// Saved flags keep the config excluded when it is ranked without the config that exposed it.
	cut.Flagged = rowNamed(r, "cut").Flagged()
	wantRows(t, ranked(t, Options{By: e2e}, cut), "cut excluded tokens")
}

// The client lets a server count a tenth fewer tokens than isl in random words, since it only estimates them.
func TestSlightlyTruncatedRandomWordsAreFoundByComparisonToo(t *testing.T) {
	counting := func(name string, tokens int) model.Config {
		c := fourStreams(name, 40, func(s *model.Sample) { s.Input = tokens })
		c.WorkloadSpec.ISL = 4500
		return c
	}
	r := ranked(t, Options{By: e2e}, counting("cut", 4096), counting("exact", 4499), counting("wordy", 4700))
	wantRows(t, r, "exact best", "wordy close", "cut excluded tokens")
}
