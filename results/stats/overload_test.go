package stats

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"sweeptui/model"
	"sweeptui/results/stats/statstest"
)

// These tests feed simulated queues to Summarize. A queue that keeps growing is overload.
// TooShort says that the trial has no steady window, and StillFilling that it ended while its batch was still growing.

const replyTokens = 101

// A queueModel gives the samples of a simulated server for arrival times in milliseconds.
type queueModel func(arrivals []float64) []model.Sample

// served makes the sample of a request from three times, in milliseconds.
func served(arrival, firstToken, end float64) model.Sample {
	return model.Sample{Start: arrival, TTFT: firstToken - arrival, E2E: end - arrival, Input: 10, Output: replyTokens}
}

// withSlots runs up to slots requests at once, each for reply milliseconds, and queues the rest.
func withSlots(slots int, reply float64) queueModel {
	return func(arrivals []float64) (samples []model.Sample) {
		free := make([]float64, slots)
		for i, arrival := range arrivals {
			start := max(arrival, free[i%slots])
			free[i%slots] = start + reply
			samples = append(samples, served(arrival, start+reply/100, start+reply))
		}
		return samples
	}
}

// withSerialPrefill reads one prompt at a time, and decodes any number of replies at once.
func withSerialPrefill(prefill, decode float64) queueModel {
	return func(arrivals []float64) (samples []model.Sample) {
		free := 0.0
		for _, arrival := range arrivals {
			free = max(arrival, free) + prefill
			samples = append(samples, served(arrival, free, free+decode))
		}
		return samples
	}
}

// withOneBatch admits every request at once. A reply takes baseMs + perRequestMs*(the size of the batch),
// so the server's capacity is 1000/perRequestMs requests a second.
func withOneBatch(baseMs, perRequestMs float64) queueModel {
	return func(arrivals []float64) []model.Sample {
		samples := make([]model.Sample, len(arrivals))
		tokens := make([]int, len(arrivals))
		oldest, next := 0, 0 // the requests from oldest up to next are running
		now := 0.0
		for oldest < len(arrivals) {
			if oldest == next {
				now = max(now, arrivals[next])
			}
			for next < len(arrivals) && arrivals[next] <= now {
				next++
			}
			now += (baseMs + perRequestMs*float64(next-oldest)) / replyTokens
			for i := oldest; i < next; i++ {
				tokens[i]++
				if tokens[i] == 1 {
					samples[i] = served(arrivals[i], now, now)
				}
				if tokens[i] == replyTokens {
					samples[i].E2E = now - arrivals[i]
					oldest = i + 1
				}
			}
		}
		return samples
	}
}

// simulateOpenLoop records an open loop that lasts the given seconds. Arrivals are evenly spaced if random is nil, and else Poisson.
func simulateOpenLoop(server queueModel, rate, seconds float64, random *rand.Rand) model.Recording {
	arrivals := make([]float64, int(math.Round(rate*seconds)))
	for i := 1; i < len(arrivals); i++ {
		arrivals[i] = 1000 * float64(i) / rate
		if random != nil {
			arrivals[i] = 1000 * seconds * random.Float64()
		}
	}
	slices.Sort(arrivals)
	r := model.Recording{Schedule: seconds, Samples: server(arrivals)}
	for _, s := range r.Samples {
		r.Seconds = max(r.Seconds, (s.Start+s.E2E)/1000)
	}
	return r
}

func TestSimulatedOverloadAtTenPercentOverAndUnderCapacity(t *testing.T) {
	trials := 20
	if *long { // the -long flag
		trials = 1000
	}
	for _, c := range []struct {
		name     string
		server   queueModel
		capacity float64 // requests/s
	}{
		{"1 slot, replies of 0.2 s", withSlots(1, 200), 5},
		{"8 slots, replies of 0.2 s", withSlots(8, 200), 40},
		{"8 slots, replies of 2 s", withSlots(8, 2000), 4},
		{"40 slots, replies of 20 s", withSlots(40, 20000), 2},
		{"400 slots, replies of 20 s", withSlots(400, 20000), 20},
		{"serial prefill, replies of 2 s", withSerialPrefill(200, 2000), 5},
		{"serial prefill, replies of 20 s", withSerialPrefill(200, 20000), 5},
		{"one batch, replies of 0.2 s", withOneBatch(150, 50), 20},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var flagged [2]float64
		for i, load := range []float64{0.9, 1.1} {
			even := Summarize(simulateOpenLoop(c.server, load*c.capacity, 60, nil))
			if rps, _ := even.Metrics.Get(model.RPS); even.QueueKeptGrowing.Value != (load > 1) || !statstest.Near(rps, min(load, 1)*c.capacity, 0.03) {
				t.Errorf("%s, evenly at %v of capacity: grows is %v, and it serves %v req/s", c.name, load, even.QueueKeptGrowing.Value, rps)
			}
			for range trials {
				if Summarize(simulateOpenLoop(c.server, load*c.capacity, 60, random)).QueueKeptGrowing.Value {
					flagged[i] += 1 / float64(trials)
				}
			}
		}
		t.Logf("%-32s Poisson trials called overloaded: %5.1f%% under, %5.1f%% over", c.name, 100*flagged[0], 100*flagged[1])
		// At most 5% may be flagged under capacity, and at least 85% must be over it. The last digit allows for rounding in the sums.
		if flagged[0] > 0.051 || flagged[1] < 0.849 {
			t.Errorf("%s: too many wrong verdicts", c.name)
		}
	}
}

// simulateConversations records a minute of Poisson arrivals of conversations. Each turn follows the reply before it without a pause.
// The server must take requests in order, so that a later one changes no earlier one.
func simulateConversations(server queueModel, rate float64, turns int, random *rand.Rand) model.Recording {
	const seconds = 60
	type turn struct {
		due    float64
		number int
	}
	next := make([]turn, int(math.Round(rate*seconds)))
	for i := range next {
		next[i] = turn{due: 1000 * seconds * random.Float64(), number: 1}
	}
	r := model.Recording{Schedule: seconds}
	var arrivals []float64
	var replyMs moments
	for len(next) > 0 {
		slices.SortFunc(next, func(a, b turn) int { return cmp.Compare(a.due, b.due) })
		arrivals = append(arrivals, next[0].due)
		s := server(arrivals)[len(arrivals)-1]
		s.Turn = next[0].number
		r.Samples = append(r.Samples, s)
		r.Seconds = max(r.Seconds, (s.Start+s.E2E)/1000)
		replyMs.add(s.E2E)
		next = next[1:]
		if s.Turn < turns {
			next = append(next, turn{due: s.Start + s.E2E, number: s.Turn + 1})
		}
	}
	reply := replyMs.mean / 1000
	from := reply * float64(turns)
	r.FullLoad = &model.Period{From: from, To: max(from, seconds-reply)}
	return r
}

func TestSimulatedOverloadOfConversations(t *testing.T) {
	trials := 10
	if *long {
		trials = 200
	}
	const capacity = 4 // requests/s
	for _, turns := range []int{2, 8} {
		random := rand.New(rand.NewPCG(1, 2))
		overloaded := map[float64]int{} // by the load, as a share of capacity
		for _, load := range []float64{0.9, 1.1, 1.3} {
			for range trials {
				if Summarize(simulateConversations(withSlots(8, 2000), load*capacity/float64(turns), turns, random)).QueueKeptGrowing.Value {
					overloaded[load]++
				}
			}
		}
		t.Logf("%d turns: of %d trials, these are overloaded: %v", turns, trials, overloaded)
		if overloaded[0.9] > trials/20 || overloaded[1.1] < trials/2 || overloaded[1.3] < trials*9/10 {
			t.Errorf("%d turns: too many wrong verdicts", turns)
		}
	}
}

// Eight replies of 20 s outlast the trial, so the server never gets the load that would overwhelm it.
func TestConversationsThatOutlastTheTrialAreStillFilling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	if trial := Summarize(simulateConversations(withSlots(40, 20000), 0.4, 8, random)); !StillFilling(&trial) {
		t.Error("with replies of 20 s, it is taken for settled")
	}
	if trial := Summarize(simulateConversations(withSlots(40, 2000), 0.4, 8, random)); StillFilling(&trial) {
		t.Error("with replies of 2 s, it is taken for unsettled")
	}
}

// simulateBatchedConversations records a minute of evenly spaced conversations of six turns, on a server that admits every request at once.
// A reply takes 100 ms, and 30 ms for each request in the batch, so the server's capacity is 33.3 requests a second.
func simulateBatchedConversations(load float64) model.Recording {
	const turns, stepMs, lengthMs = 6, 5, 60_000
	gapMs := turns * 30 / load
	type running struct {
		sample int
		done   float64
	}
	r := model.Recording{Schedule: lengthMs / 1000}
	var batch []running
	send := func(now float64, turn int) running {
		r.Samples = append(r.Samples, model.Sample{Start: now, TTFT: 1, Input: 10, Output: replyTokens, Turn: turn})
		return running{sample: len(r.Samples) - 1}
	}
	var replyMs moments
	for now, next := 0.0, 0.0; now < lengthMs || len(batch) > 0; now += stepMs {
		if now >= next && now < lengthMs {
			batch = append(batch, send(now, 1))
			next += gapMs
		}
		var left []running
		for _, request := range batch {
			request.done += stepMs / (100 + 30*float64(len(batch)))
			if request.done < 1 {
				left = append(left, request)
				continue
			}
			s := &r.Samples[request.sample]
			s.E2E = now - s.Start
			replyMs.add(s.E2E)
			if s.Turn < turns {
				left = append(left, send(now, s.Turn+1))
			}
		}
		batch = left
		r.Seconds = now / 1000
	}
	reply := replyMs.mean / 1000
	r.FullLoad = &model.Period{From: reply * turns, To: r.Schedule - reply}
	return r
}

func TestConversationsThatPileUpInABatchAreNotSteady(t *testing.T) {
	for load, steady := range map[float64]bool{0.7: true, 0.9: true, 1.25: false, 1.5: false} {
		trial := Summarize(simulateBatchedConversations(load))
		if trial.TooShort == steady || trial.QueueKeptGrowing.Value == steady {
			t.Errorf("at %v of capacity, too short is %v and grows is %v", load, trial.TooShort, trial.QueueKeptGrowing.Value)
		}
	}
}

// A real engine's TPOT rises while its batch fills, which with long replies takes much of a trial.
func TestABatchThatIsStillFillingIsNotOverload(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const trials = 100
	for _, baseMs := range []float64{2000, 10000, 20000} {
		flagged := 0
		for range trials {
			if Summarize(simulateOpenLoop(withOneBatch(baseMs, 200), 2, 60, random)).QueueKeptGrowing.Value {
				flagged++
			}
		}
		if flagged > trials/20 {
			t.Errorf("at 40%% of capacity with replies of %v ms or more, %d of %d trials are overloaded", baseMs, flagged, trials)
		}
	}
}

func TestAQueueIsSeenWhicheverRequestsAreLeftInIt(t *testing.T) {
	// After its first six seconds, this server answers five requests in six at once, and the sixth only after the trial's 60 s.
	starving := func(arrivals []float64) (samples []model.Sample) {
		for i, arrival := range arrivals {
			start := arrival
			if i%6 == 5 && i > 36 {
				start = 60000 + 200*float64(i/6)
			}
			samples = append(samples, served(arrival, start+2, start+200))
		}
		return samples
	}
	if !Summarize(simulateOpenLoop(starving, 6, 60, nil)).QueueKeptGrowing.Value {
		t.Error("it is not called overloaded")
	}
}

// Far over capacity, even the first requests of a trial queue, so they are no measure of a usual reply.
func TestAServerFarOverCapacityIsOverloadedAndServesItsCapacity(t *testing.T) {
	for _, c := range []struct {
		name      string
		server    queueModel
		capacity  float64 // requests/s
		tolerance float64
	}{
		{"slots", withSlots(8, 2000), 4, 0.01},
		{"slots with long replies", withSlots(40, 20000), 2, 0.01},
		{"serial prefill", withSerialPrefill(200, 2000), 5, 0.01},
		{"one batch", withOneBatch(1000, 200), 5, 0.1},
	} {
		for _, times := range []float64{1.3, 2, 3, 5, 10, 15, 30} {
			trial := Summarize(simulateOpenLoop(c.server, times*c.capacity, 60, nil))
			rps, _ := trial.Metrics.Get(model.RPS)
			if !trial.QueueKeptGrowing.Value || !statstest.Near(rps, c.capacity, c.tolerance) {
				t.Errorf("%s at %v times its capacity: grows is %v, and it serves %v req/s", c.name, times, trial.QueueKeptGrowing.Value, rps)
			}
		}
	}
}

func TestAStallAtTheEndCostsOnlyItsOwnTime(t *testing.T) {
	// This server stops from second 55 of the trial's 60 until second 80.
	stalling := func(arrivals []float64) (samples []model.Sample) {
		for _, arrival := range arrivals {
			start := arrival
			if arrival > 55000 {
				start = 80000
			}
			samples = append(samples, served(arrival, start+2, start+200))
		}
		return samples
	}
	trial := Summarize(simulateOpenLoop(stalling, 4, 60, nil))
	if rps, _ := trial.Metrics.Get(model.RPS); !statstest.Near(rps, 3, 0.01) {
		t.Errorf("240 requests in 80 s are %v req/s", rps)
	}
}

func TestABatchOverCapacityWithRepliesThatOutlastTheTrialIsNotTakenForSteady(t *testing.T) {
	for _, baseMs := range []float64{10000, 20000, 40000} {
		trial := Summarize(simulateOpenLoop(withOneBatch(baseMs, 500), 2.2, 60, nil))
		if !trial.QueueKeptGrowing.Value && !StillFilling(&trial) {
			t.Errorf("with replies of %v ms or more, TPOT goes %v", baseMs, trial.Sparkline.TPOT)
		}
	}
	for name, r := range map[string]model.Recording{
		"long replies at one pace": simulateOpenLoop(withSlots(100, 40000), 2, 60, nil),
		"a smoke test":             simulateOpenLoop(withOneBatch(1000, 25), 20, 2, nil),
	} {
		if trial := Summarize(r); !trial.TooShort || StillFilling(&trial) {
			t.Errorf("%s: too short is %v, and TPOT goes %v", name, trial.TooShort, trial.Sparkline.TPOT)
		}
	}
}
