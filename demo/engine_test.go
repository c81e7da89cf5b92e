package demo

import (
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func mustParse(t *testing.T, args ...string) options {
	t.Helper()
	o, err := parseOptions(args, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

type timing struct{ ttft, tpot time.Duration }

// runDemoLoad loads a simulated engine with this --tp and --max-num-seqs (mns) as examples/demo.yaml does, with 3*tp requests
// a second. It sends for 8 s of virtual time, and returns each request's timing.
func runDemoLoad(t *testing.T, tp, mns, seed int) (timings []timing) {
	const promptTokens, outputTokens = 1024, 64
	synctest.Test(t, func(t *testing.T) {
		e := newEngine(mustParse(t, "--prefix-caching=false", "--tp", strconv.Itoa(tp), "--max-num-seqs", strconv.Itoa(mns), "--seed", strconv.Itoa(seed)))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go func() { _ = e.run(ctx) }()
		timings = make([]timing, 24*tp)
		var requests sync.WaitGroup
		for i := range timings {
			requests.Go(func() {
				s := e.submit(ctx, make([]uint32, promptTokens), outputTokens)
				<-s.tokens
				first := time.Now()
				for range outputTokens - 1 {
					<-s.tokens
				}
				timings[i] = timing{first.Sub(s.arrived), time.Since(first) / (outputTokens - 1)}
			})
			time.Sleep(time.Second / time.Duration(3*tp))
		}
		requests.Wait()
	})
	return timings
}

func meanTPOT(timings []timing) (mean time.Duration) {
	for _, x := range timings {
		mean += x.tpot / time.Duration(len(timings))
	}
	return mean
}

// The demo depends on this: tp4_mns8 gets the most requests but may run only 8 at once, so its batches stay small while its
// queue grows.
func TestOnlyTheCappedConfigQueuesAndItHasTheBestTPOT(t *testing.T) {
	for seed := range 3 {
		capped := runDemoLoad(t, 4, 8, seed)
		if last := capped[len(capped)-1].ttft; last < 2*time.Second {
			t.Errorf("seed %d: the last request of tp4_mns8 waited only %v", seed, last)
		}
		for _, tp := range []int{1, 2, 4} {
			for _, mns := range []int{8, 16, 32, 64} {
				if tp == 4 && mns == 8 {
					continue
				}
				other := runDemoLoad(t, tp, mns, seed)
				if last := other[len(other)-1].ttft; last > 120*time.Millisecond {
					t.Errorf("seed %d: the last request of tp%d_mns%d waited %v", seed, tp, mns, last)
				}
				if meanTPOT(other) < meanTPOT(capped)*105/100 {
					t.Errorf("seed %d: tp%d_mns%d has TPOT %v, tp4_mns8 %v", seed, tp, mns, meanTPOT(other), meanTPOT(capped))
				}
			}
		}
	}
}

func TestAFullKVCachePreemptsAndLosesNoToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEngine(mustParse(t, "--kv-tokens", "400"))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var sequences []*sequence
		for range 6 {
			sequences = append(sequences, e.submit(ctx, make([]uint32, 50), 100))
		}
		go func() { _ = e.run(ctx) }()
		time.Sleep(time.Minute)
		for i, s := range sequences {
			if len(s.tokens) != 100 {
				t.Errorf("sequence %d got %d tokens", i, len(s.tokens))
			}
		}
		// The prefix cache is queried for 6 prompts of 50 tokens, which makes 300.
		page := string(e.metricsPage())
		if e.totals.preemptions == 0 || !strings.Contains(page, `queries_total{engine="0",model_name="simulated"} 300`) {
			t.Errorf("want preemptions, and each prompt counted once:\n%s", page)
		}
	})
}

func TestNoiseFollowsTheSeed(t *testing.T) {
	a := meanTPOT(runDemoLoad(t, 1, 8, 1))
	again := meanTPOT(runDemoLoad(t, 1, 8, 1))
	b := meanTPOT(runDemoLoad(t, 1, 8, 2))
	if a != again || a == b {
		t.Errorf("seed 1 gave %v and %v, seed 2 gave %v", a, again, b)
	}
}

// stepCost(64, 0) is how long the engine takes for a step that decodes 64 sequences and prefills nothing.
func TestEnvironmentVariablesMakeStepsCheaper(t *testing.T) {
	plain := mustParse(t).stepCost(64, 0)
	t.Setenv("SIM_ALLREDUCE", "fused")
	fused := mustParse(t).stepCost(64, 0)
	t.Setenv("SIM_OVERLAP_SCHEDULE", "1")
	if both := mustParse(t).stepCost(64, 0); both >= fused || fused >= plain {
		t.Errorf("plain %v, fused %v, fused and overlapped %v", plain, fused, both)
	}
}
