package stats

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results/stats/statstest"
	"sweeptui/runner/testenv"
)

var ttftP99 = model.TTFT.At(model.P99)

func valueOf(ms *model.Metrics, m model.Metric) float64 {
	v, _ := ms.Get(m)
	return v
}

// closedLoop simulates streams that each send a request as soon as their last has ended, or has been given up as lost.
// A "wave" below is one request for each stream, and a "whole" figure includes ramp-up and drain.
func closedLoop(streams, requests int, reply func(i int, start float64) model.Sample) model.Recording {
	r := model.Recording{Streams: streams}
	free := make([]float64, streams)
	for i := range requests {
		stream := slices.Index(free, slices.Min(free))
		s := reply(i, free[stream])
		s.Start = free[stream]
		free[stream] += s.E2E + s.Lost
		if s.OK() {
			r.Seconds = max(r.Seconds, free[stream]/1000)
		}
		r.Samples = append(r.Samples, s)
	}
	return r
}

// burstAtFirst is a closed loop with a TTFT of 500 ms in the first wave, and of 78 ms later.
// statstest.Request(ttft, tpot) makes a sample of 100 output tokens, so these replies take 1.49 s and 1.068 s.
func burstAtFirst(streams, requests int) model.Recording {
	return closedLoop(streams, requests, func(i int, _ float64) model.Sample {
		if i < streams {
			return statstest.Request(500, 10)
		}
		return statstest.Request(78, 10)
	})
}

// The ten waves take 1.49 + 9*1.068 = 11.102 s. The steady window has the middle eight, which are 256 requests.
// A wave reaches into 2 of the sparkline's 16 points.
func TestTheOpeningBurstCountsOnlyInWholeTrialFigures(t *testing.T) {
	trial := Summarize(burstAtFirst(32, 320))
	statstest.WantFigures(t, trial.Metrics, statstest.Figures{ttftP99: 78, model.RPS: 32 / 1.068})
	statstest.WantFigures(t, *trial.WholeMetrics, statstest.Figures{ttftP99: 500, model.RPS: 320 / 11.102})
	if trial.Window != model.Steady || trial.Steady.Requests != 256 || trial.Sparkline.RampUp != 2 || trial.Sparkline.Drain != 2 {
		t.Errorf("%+v", trial)
	}
}

func TestATrialOfUnderThreeWavesIsTooShort(t *testing.T) {
	trial := Summarize(burstAtFirst(32, 95))
	if !trial.TooShort || trial.Window != model.WholeTrial || valueOf(&trial.Metrics, ttftP99) != 500 {
		t.Errorf("%+v", trial)
	}
	if lone := Summarize(burstAtFirst(1, 2)); lone.TooShort || lone.Steady.Requests != 2 {
		t.Errorf("a lone stream has nothing to leave out: %+v", lone)
	}
}

// 18 requests a second are offered for 3 s to a server with ample slots, whose replies take 1000 ms. The whole trial lasts about
// 4 s, so its rate is only about 13.5.
func TestAShortOpenLoopServesTheRateThatItKeepsUpWith(t *testing.T) {
	trial := Summarize(simulateOpenLoop(withSlots(1000, 1000), 18, 3, rand.New(rand.NewPCG(1, 2))))
	statstest.WantFigures(t, trial.Metrics, statstest.Figures{model.RPS: 18})
	if whole := valueOf(trial.WholeMetrics, model.RPS); whole > 14 || trial.QueueKeptGrowing.Value {
		t.Errorf("whole, it serves %v req/s; grows is %v", whole, trial.QueueKeptGrowing.Value)
	}
	if brief := Summarize(simulateOpenLoop(withSlots(1000, 1000), 18, 2, nil)); !brief.TooShort || brief.QueueKeptGrowing.Value {
		t.Errorf("two seconds of replies that take one: %+v", brief)
	}
}

func TestALostRequestLeavesThroughputAsItIs(t *testing.T) {
	const reply, patience = 100.0, 10000.0 // ms for a reply, and until the client gives up
	for _, c := range []struct {
		streams   int
		lost      int  // the index of the request that gets no reply
		saturated bool // with a stream fewer, the others are that much faster
	}{{1, 100, false}, {4, 2, false}, {4, 100, false}, {4, 100, true}, {4, 198, false}, {32, 100, false}} {
		r := closedLoop(c.streams, 200, func(i int, _ float64) model.Sample {
			s := model.Sample{TTFT: 10, E2E: reply, Output: 10}
			if i == c.lost {
				return model.Sample{Lost: patience, Error: "lost"}
			}
			if c.saturated && i > c.lost {
				s.E2E *= float64(c.streams-1) / float64(c.streams)
			}
			return s
		})
		trial := Summarize(r)
		want := float64(c.streams) * 10 * 1000 / reply
		if got := valueOf(&trial.Metrics, model.OutputTPS); !statstest.Near(got, want, 0.01) || valueOf(&trial.Metrics, e2e) != reply {
			t.Errorf("%+v: %v tokens/s, want %v", c, got, want)
		}
	}
}

func TestAStallThatOutlastsTheWindowIsStillCounted(t *testing.T) {
	trial := Summarize(closedLoop(4, 40, func(i int, _ float64) model.Sample {
		if i == 30 {
			return statstest.Request(60000, 10)
		}
		return statstest.Request(100, 10)
	}))
	if got := valueOf(&trial.Metrics, ttftP99); got < 30000 {
		t.Errorf("TTFT p99 is %v", got)
	}
}

func TestStreamsThatAreStarvedFromTheStartAreStillCounted(t *testing.T) {
	for metric, starved := range map[model.Metric]model.Sample{ttftP99: statstest.Request(9000, 10), model.TPOT.At(model.P99): statstest.Request(100, 100)} {
		trial := Summarize(closedLoop(8, 40, func(i int, _ float64) model.Sample {
			if i >= 4 && i < 8 {
				return starved
			}
			return statstest.Request(100, 10)
		}))
		if got, want := valueOf(&trial.Metrics, metric), valueOf(trial.WholeMetrics, metric); !statstest.Near(got, want, 1e-9) {
			t.Errorf("%s is %v, and the starved streams had %v", metric, got, want)
		}
	}
}

// Steady-window figures never pool with whole-trial ones. If one trial lacks a window, all are pooled whole.
func TestOnlyFiguresOfOneKindPool(t *testing.T) {
	recent := burstAtFirst(8, 80)
	pooled, whole := PoolSteady([]model.Recording{recent, recent})
	statstest.WantFigures(t, pooled, statstest.Figures{ttftP99: 78})
	statstest.WantFigures(t, *whole, statstest.Figures{ttftP99: 500})

	older := recent
	older.Streams = 0 // as recorded by a version that knew no steady window
	pooled, whole = PoolSteady([]model.Recording{older, recent})
	if pooled != Pool([]model.Recording{older, older}) || whole != nil {
		t.Errorf("an older trial and a recent one pool to %v, beside %v", pooled, whole)
	}
	summaries, _ := PoolSummaries([]*model.Trial{new(Summarize(older)), new(Summarize(recent))})
	statstest.WantFigures(t, summaries, statstest.Figures{ttftP99: 500})
}

// Older versions recorded Late (how long after its scheduled time a request was sent), but neither Wait (time queued in the
// client) nor Early (tokens that came with the first). With those, TTFT is 20 + 1000 ms, and TPOT is 99 ms over 9 tokens.
func TestPoolingWithAnOlderRecordingLowersNeitherTTFTNorTPOT(t *testing.T) {
	older := statstest.Recording(10, func(int) model.Sample {
		s := statstest.Request(20, 1)
		s.Late = 1000
		return s
	})
	recent := statstest.Recording(10, func(int) model.Sample {
		s := older.Samples[0]
		s.Wait = s.Late
		s.Early = 91
		return s
	})
	recent.Schedule = 1 // an open loop, scheduled over 1 s
	pooled, _ := PoolSteady([]model.Recording{older, recent})
	statstest.WantFigures(t, pooled, statstest.Figures{ttft: 1020, tpot: 11})
}

// Of 10 requests in one second, 7 get all their tokens at once and so have no TPOT. Only the other 3 count as goodput.
func TestUnstreamedRepliesDoNotAutomaticallyMeetATPOTLimit(t *testing.T) {
	r := statstest.Recording(10, func(i int) model.Sample {
		if i < 3 {
			return statstest.Request(100, 2)
		}
		return model.Sample{TTFT: 1100, E2E: 1100.1, Output: 100, Early: 100}
	})
	trial := Summarize(r)
	CountGoodput(&trial, r, []model.Limit{{Metric: tpot, Op: "<=", Bound: 5}})
	statstest.WantFigures(t, trial.Metrics, statstest.Figures{tpot: statstest.Missing, model.Goodput: 3})
}

func TestSteadyThroughputObeysLittlesLaw(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		streams := rapid.IntRange(1, 20).Draw(t, "streams")
		perToken := rapid.Float64Range(1, 50).Draw(t, "ms a token")
		r := closedLoop(streams, streams*rapid.IntRange(3, 8).Draw(t, "waves"), func(int, float64) model.Sample {
			tokens := rapid.IntRange(50, 100).Draw(t, "tokens")
			return model.Sample{TTFT: perToken, E2E: perToken * float64(tokens), Output: tokens}
		})
		trial := Summarize(r)
		if got, want := valueOf(&trial.Metrics, model.OutputTPS), float64(streams)*1000/perToken; !statstest.Near(got, want, 1e-6) {
			t.Fatalf("%v tokens/s, want %v", got, want)
		}
	})
}

// plateau is the rate at which tokens arrived in the middle half of a trial. It spreads each reply's
// tokens evenly from its first to its last.
func plateau(r model.Recording) float64 {
	from, to := 250*r.Seconds, 750*r.Seconds // in ms
	tokens := 0
	for _, s := range r.Samples {
		for i := range s.Output {
			at := s.Start + s.TTFT + (s.E2E-s.TTFT)*float64(i)/float64(s.Output-1)
			if at >= from && at < to {
				tokens++
			}
		}
	}
	return float64(tokens) / (r.Seconds / 2)
}

// The files are closed loops of 160 or 640 requests, with varied or fixed lengths. The steady window must match the plateau
// within 3%, and leave out the first wave, which raises the whole trial's TTFT p99 by 30% or more.
func TestRealTrialsOnAnH100(t *testing.T) {
	const streams = 16
	for _, name := range []string{"varied-160", "varied-640", "fixed-160", "fixed-640"} {
		data, err := os.ReadFile(testenv.Shared(t, "data", "h100", "samples-"+name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		r := model.Recording{Streams: streams}
		if err := json.Unmarshal(data, &r); err != nil {
			t.Fatal(err)
		}
		trial := Summarize(r)
		throughput, p99 := valueOf(&trial.Metrics, model.OutputTPS), valueOf(&trial.Metrics, ttftP99)
		wholeP99 := valueOf(trial.WholeMetrics, ttftP99)
		t.Logf("%s: %.0f tokens/s (whole %.0f, plateau %.0f), TTFT p99 %.0f ms (whole %.0f)",
			name, throughput, valueOf(trial.WholeMetrics, model.OutputTPS), plateau(r), p99, wholeP99)
		slowestLater := slices.Max(appendLatencies(nil, r.Samples[streams:], model.TTFT))
		if !statstest.Near(throughput, plateau(r), 0.03) || p99 > slowestLater || wholeP99 < 1.3*p99 {
			t.Errorf("%s: these are not the figures of its steady state", name)
		}
	}
}
