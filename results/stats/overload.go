package stats

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"sweeptui/model"
)

const (
	minGrowthRequests = 8    // the fewest requests from which a growing queue can be told
	overloadedShare   = 0.96 // a server that serves less than this share of the offered rate is overloaded
	minQueueMillis    = 250  // a queue that clears sooner may be a hiccup of the machine

	firstReplies = 3 // how many of a trial's first replies give the TPOT of a nearly idle server

	// The factors by which TPOT must rise to show a batch that keeps growing.
	steadySlowdown = 1.3 // through the steady window
	firstSlowdown  = 2   // from the very first replies, in a trial that has no steady window
	wholeSlowdown  = 1.5 // through the whole trial, whose ramp-up raises TPOT on any server
)

// queueKeepsGrowing reports whether the queue of requests keeps growing. It is unknown if too few requests completed.
func queueKeepsGrowing(r model.Recording, steady window) model.Optional[bool] {
	completed := completedSamples(r.Samples)
	switch {
	case len(completed) < minGrowthRequests:
		return model.Optional[bool]{}
	case r.Schedule > 0: // an open loop, whose schedule lasts this many seconds
		return model.Known(servedShare(completed, 1000*r.Schedule, steady) < overloadedShare)
	case len(steady.samples) > 0:
		completed = completedSamples(steady.samples)
	}
	return model.Known(len(completed) >= minGrowthRequests && latencyRises(completed))
}

// latencyRises reports whether TTFT or E2E climbs from quarter to quarter of a trial. It is for trials without an arrival
// schedule. TTFT must climb by over half the first quarter's E2E. E2E need not rise in the last quarter, when the server drains.
func latencyRises(completed []model.Sample) bool {
	ttfts := make([]float64, 0, len(completed))
	e2es := make([]float64, 0, len(completed))
	for _, s := range completed {
		ttfts = append(ttfts, max(s.Late, s.Wait)+s.TTFT) // behind a cap on concurrency, the queue is in the client
		e2es = append(e2es, s.E2E)
	}
	ttft, e2e := quarterMedians(ttfts), quarterMedians(e2es)
	waits := ttft[0] < ttft[1] && ttft[1] < ttft[2] && ttft[2] < ttft[3] && ttft[3]-ttft[0] > e2e[0]/2
	slows := e2e[0] < e2e[1] && e2e[1] < e2e[2] && e2e[2] >= wholeSlowdown*e2e[0]
	return waits || slows
}

// quarterMedians splits the values into four equal parts, in order, and returns each part's median.
func quarterMedians(values []float64) (medians [4]float64) {
	for i := range medians {
		medians[i] = median(values[i*len(values)/4 : (i+1)*len(values)/4])
	}
	return medians
}

// servedShare is the share of an open loop's rate that the server can sustain, at most 1.
// The schedule of arrivals lasts scheduleMs, and steady is empty if the trial has no steady window.
//
// A server falls behind in one of two ways: requests wait for their first token, or all are let in and slow each other.
// Either leaves a backlog when the schedule ends.
func servedShare(completed []model.Sample, scheduleMs float64, steady window) float64 {
	firstTTFTs := appendLatencies(nil, earlyRequests(completed), model.TTFT)
	slices.Sort(firstTTFTs)
	usualTTFT := statistic(firstTTFTs, model.P90)

	var waiting backlog
	for i := range completed {
		s := &completed[i]
		waiting.addIfLate(s, scheduleMs, s.Start+s.TTFT-usualTTFT)
	}
	share := waiting.sustainedShare(completed, scheduleMs)

	// Slower replies make conversations last longer, so that even under capacity their batch goes on growing into the steady window.
	hasLaterTurns := conversationsBegun(completed) < len(completed)
	mayStillSettle := hasLaterTurns && len(steady.samples) > 0
	if !mayStillSettle && tpotRises(completed, steady) {
		earlyTPOT := median(appendLatencies(nil, completed[:min(firstReplies, len(completed))], model.TPOT))
		var running backlog
		for i := range completed {
			s := &completed[i]
			usualE2E := usualTTFT + earlyTPOT*float64(s.Output-1)
			running.addIfLate(s, scheduleMs, s.Start+s.E2E-usualE2E)
		}
		share = min(share, running.sustainedShare(completed, scheduleMs))
	}
	return share
}

// batchKeepsGrowing reports whether conversations pile up in the server's batch through a window, and slow each other.
// The server is then either overloaded or still filling, and neither is a steady state.
func batchKeepsGrowing(samples []model.Sample, w window) bool {
	const (
		leastShare     = 0.2 // of the conversations that began in the window
		standardErrors = 2   // of the difference between two Poisson counts
	)
	began := conversationsBegun(w.samples)
	completed := completedSamples(samples)
	before := float64(inFlight(completed, w.from))
	after := float64(inFlight(completed, w.to))
	pilesUp := after-before > max(leastShare*float64(began), standardErrors*math.Sqrt(before+after))
	hasLaterTurns := began < len(w.samples)
	return hasLaterTurns && pilesUp && tpotRisesInWindow(w)
}

// tpotRisesInWindow reports whether TPOT rises through a window.
func tpotRisesInWindow(w window) bool {
	tpots := appendLatencies(nil, w.samples, model.TPOT)
	if len(tpots) < minGrowthRequests {
		return false
	}
	tpot := quarterMedians(tpots)
	return max(tpot[2], tpot[3]) >= steadySlowdown*tpot[0]
}

// tpotRises reports whether TPOT rises through the steady window, or by more through the whole trial.
// Far over capacity only the latter shows, since even early requests are still running when the batch is largest.
func tpotRises(completed []model.Sample, steady window) bool {
	if tpotRisesInWindow(steady) {
		return true
	}
	tpots := appendLatencies(nil, completed, model.TPOT)
	if len(tpots) < minGrowthRequests {
		return false
	}
	first := median(slices.Clone(tpots[:firstReplies]))
	tpot := quarterMedians(tpots)
	latest := max(tpot[2], tpot[3])
	return latest >= wholeSlowdown*tpot[0] || len(steady.samples) == 0 && latest >= firstSlowdown*first
}

// A backlog is the requests that the server had not yet got to when the schedule ended.
type backlog struct {
	requests  int
	clearedAt float64 // when the server got to the last of them, in milliseconds
}

// addIfLate counts a request if the server got to it after the schedule's end. reached is the time of its
// first or last token, less the time that it usually takes to get there.
func (b *backlog) addIfLate(s *model.Sample, scheduleEnd, reached float64) {
	sentAfterEnd := s.Turn > 1 && scheduledAt(s) > scheduleEnd // a later turn waits for the reply before it, whatever the schedule
	if reached > scheduleEnd && !sentAfterEnd {
		b.requests++
		b.clearedAt = max(b.clearedAt, reached)
	}
}

// sustainedShare estimates the share of the offered rate that the server sustained, in three ways: by the backlog's size,
// by its time to clear, and by the server's rate while it was about as busy as at the schedule's end (byCapacity).
//
// Any one of them can be low by bad luck, so the server fell behind only if all three are. The result then rests on byCapacity.
// The other two overstate the share, because the backlog is judged against the first requests, which were held up too.
func (b backlog) sustainedShare(completed []model.Sample, scheduleMs float64) float64 {
	if b.clearedAt-scheduleMs < minQueueMillis {
		return 1
	}
	requests := float64(len(completed))
	// A conversation has one request in the queue at a time, but will queue again for each of its turns.
	arrivals := float64(max(conversationsBegun(completed), 1))
	turns := requests / arrivals
	byCount := 1 - float64(b.requests)/arrivals
	byTime := scheduleMs / (scheduleMs + turns*(b.clearedAt-scheduleMs))
	busyLevel := inFlight(completed, scheduleMs) - b.requests/2
	byCapacity := busyRate(completed, busyLevel) * scheduleMs / requests
	if atBest := max(byCount, byTime, byCapacity); atBest >= overloadedShare {
		return min(atBest, 1)
	}
	// A server that stalled had little capacity just then, but did no worse than over the whole trial.
	lastEnd := 0.0
	for i := range completed {
		lastEnd = max(lastEnd, completed[i].Start+completed[i].E2E)
	}
	return max(byCapacity, scheduleMs/lastEnd)
}

// conversationsBegun counts the conversations that began among the samples. A request on its own is a conversation of one turn.
func conversationsBegun(samples []model.Sample) int {
	n := 0
	for i := range samples {
		if samples[i].Turn <= 1 {
			n++
		}
	}
	return n
}

// inFlight counts the requests that were due and unfinished at a time. Start minus Wait is when a request
// would have been sent, had the server kept up.
func inFlight(completed []model.Sample, ms float64) int {
	n := 0
	for i := range completed {
		if s := &completed[i]; s.Start-s.Wait <= ms && ms < s.Start+s.E2E {
			n++
		}
	}
	return n
}

// busyRate is how many average requests the server finished per millisecond, while at least leastInFlight were in flight.
// A request's work is its output, spread from when the server began on it to its end. The trial's lowest TTFT stands for the
// time of a prefill, so the rest of a request's TTFT was spent in the queue.
func busyRate(completed []model.Sample, leastInFlight int) float64 {
	type change struct {
		at       float64
		inFlight int
		rate     float64
	}
	prefill := completed[0].TTFT
	totalOutput := 0.0
	for i := range completed {
		prefill = min(prefill, completed[i].TTFT)
		totalOutput += float64(completed[i].Output)
	}
	meanOutput := totalOutput / float64(len(completed))
	changes := make([]change, 0, 3*len(completed))
	for i := range completed {
		s := &completed[i]
		takenUp := s.Start + s.TTFT - prefill
		end := s.Start + s.E2E
		rate := float64(s.Output) / meanOutput / max(end-takenUp, 0.001) // the floor avoids dividing by zero
		changes = append(changes,
			change{at: s.Start - s.Wait, inFlight: 1},
			change{at: takenUp, rate: rate},
			change{at: end, inFlight: -1, rate: -rate})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })

	var now change
	var done, elapsed float64
	for _, next := range changes {
		if now.inFlight >= leastInFlight {
			elapsed += next.at - now.at
			done += (next.at - now.at) * now.rate
		}
		now = change{at: next.at, inFlight: now.inFlight + next.inFlight, rate: now.rate + next.rate}
	}
	if elapsed == 0 {
		return 0
	}
	return done / elapsed
}

// StillFilling reports whether an open loop ended before a steady window, while its batch was still growing.
// Its latencies are then lower than a longer trial's, and whether the server would have kept up is not known.
func StillFilling(t *model.Trial) bool {
	const (
		slowdown   = 1.2
		briefReply = 5000 // ms; in a shorter reply, a hiccup of the machine can raise TPOT as much
	)
	if !t.TooShort { // it has a steady window
		return false
	}
	// An open loop of conversations reaches its full load only after the replies of a whole conversation.
	if t.Breakdown.HasTurns() {
		return true
	}
	// Otherwise the sign is that replies slow down. Sparkline.TPOT is the median TPOT of successive groups of requests.
	if len(t.Sparkline.TPOT) < minGrowthRequests {
		return false
	}
	e2e, _ := t.Metrics.Get(model.E2E.At(model.Mean))
	first := t.Sparkline.TPOT[0]
	return e2e >= briefReply && first > 0 && slices.Max(t.Sparkline.TPOT) >= slowdown*first
}

// WhyBelowFullLoad says why a trial ended before its latencies had reached their true level, or returns "" if it did not.
// The rate and concurrency are those of its load, and trace says whether that replays one.
func WhyBelowFullLoad(t *model.Trial, rate float64, concurrency int, trace bool) string {
	const leastUserShare = 0.9 // t.Users counts the users who sent a request, and is 0 without conversations
	switch {
	case t.Users > 0 && float64(t.Users) < leastUserShare*float64(concurrency):
		return fmt.Sprintf("only %d of its %d users sent a request; set a higher load.requests or load.duration", t.Users, concurrency)
	case trace: // its load may rise and fall by design
		return ""
	case rate > 0 && StillFilling(t):
		return "the batch was still filling when the trial ended; raise load.duration"
	case t.Users > 0 && t.TooShort && (t.QueueKeptGrowing.Value || t.Completed.Value < 2*t.Users):
		return "the trial ended before its users' load had settled; raise load.requests or load.duration"
	}
	return ""
}
