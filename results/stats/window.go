package stats

import (
	"slices"

	"sweeptui/model"
)

// A window is a part of a trial: the requests whose latencies count, and the work that was done in it.
type window struct {
	samples    []model.Sample
	first, end int     // the indexes of the trial's first request in the window, and of the first after it
	from, to   float64 // in milliseconds from the trial's start
	itl        model.Histogram
	work       work
}

// work is what a server completed in some time.
type work struct {
	seconds, requests, input, output float64
}

// add counts a fraction of a request, as when only part of it falls in a window.
func (w *work) add(s *model.Sample, share float64) {
	w.requests += share
	w.input += share * float64(s.Input)
	w.output += share * float64(s.Output)
}

func completedWork(samples []model.Sample, seconds float64) work {
	w := work{seconds: seconds}
	for i := range samples {
		if samples[i].OK() {
			w.add(&samples[i], 1)
		}
	}
	return w
}

func (w *window) completed() int {
	n := 0
	for i := range w.samples {
		if w.samples[i].OK() {
			n++
		}
	}
	return n
}

// wholeWindow is the trial with its ramp-up and drain.
func wholeWindow(r model.Recording) window {
	w := window{samples: r.Samples, end: len(r.Samples), to: 1000 * r.Seconds, itl: r.ITL}
	w.work = completedWork(r.Samples, r.Seconds-secondsLost(r, w.from, w.to))
	return w
}

// loadPatternKnown reports whether a recording says how its load was sent, which finding a steady window needs.
// A closed loop sets Streams (its concurrency), an open loop Schedule (its length in seconds), and conversations FullLoad (the
// period in which all users were active). Recordings from other tools set none.
func loadPatternKnown(r model.Recording) bool {
	return r.Streams > 0 || r.Schedule > 0 || r.FullLoad != nil
}

// steadyWindow is the trial without its ramp-up and drain, if that leaves enough of it.
// Requests are chosen by when they were sent and never by when they ended, which would drop the slow ones.
func steadyWindow(r model.Recording) (w window, ok bool) {
	switch {
	case r.FullLoad != nil:
		w, ok = conversationWindow(r)
	case r.Streams == 1:
		w = wholeWindow(r)
		ok = true // a lone stream has no ramp-up and no drain
	case r.Streams > 1:
		w, ok = closedLoopWindow(r)
	case r.Schedule > 0:
		w, ok = openLoopWindow(r)
	}
	w.itl = r.SteadyITL
	if len(w.itl.Counts) == 0 {
		w.itl = r.ITL
	}
	return w, ok && w.completed() > 0 && w.work.seconds > 0
}

// closedLoopWindow leaves out the first wave (one request per stream), which arrives in a burst,
// and the last wave, which runs while the batch empties.
func closedLoopWindow(r model.Recording) (window, bool) {
	first, end := r.Streams, len(r.Samples)-r.Streams
	if end-first < r.Streams {
		return window{}, false
	}
	first, end = atFullConcurrency(r, first, end)
	w := window{samples: r.Samples[first:end], first: first, end: end, from: r.Samples[first].Start, to: r.Samples[end].Start}
	w.addStarved(r.Samples[:r.Streams], r.Samples[2*r.Streams].Start)
	w.measureWork(r)
	return w, w.work.requests > 0
}

// conversationWindow is the time in which all users were active. It leaves out the first request (Opening) of each user
// who began with the trial, since the server never saw its history. It reports false if too few requests remain: fewer than
// there are users, or than a tenth of the trial. It also reports false if an open loop's batch is still growing.
func conversationWindow(r model.Recording) (window, bool) {
	const leastRequests = 4
	w := window{from: 1000 * r.FullLoad.From, to: 1000 * r.FullLoad.To}
	w.first = firstScheduledAfter(r.Samples, w.from)
	w.end = firstScheduledAfter(r.Samples, w.to)
	w.samples = slices.DeleteFunc(slices.Clone(r.Samples[w.first:w.end]), func(s model.Sample) bool { return s.Opening })
	if len(w.samples) < max(r.Streams, leastRequests, len(r.Samples)/10) {
		return window{}, false
	}
	if r.Schedule > 0 && batchKeepsGrowing(r.Samples, w) {
		return window{}, false
	}
	w.addStarved(r.Samples[:w.first], (w.from+w.to)/2)
	w.measureWork(r)
	return w, w.work.requests > 0
}

// measureWork spreads each request's work over its life, so that throughput does not depend on where the window's edges fall in a wave.
func (w *window) measureWork(r model.Recording) {
	w.work.seconds = (w.to-w.from)/1000 - secondsLost(r, w.from, w.to)
	for i := range r.Samples {
		if s := &r.Samples[i]; s.OK() && s.E2E > 0 {
			w.work.add(s, overlap(s.Start, s.Start+s.E2E, w.from, w.to)/s.E2E)
		}
	}
}

// addStarved adds to the window the requests of ramp-up that were still held back at afterRampUp, a time well past it.
// An unfair server can leave the same streams waiting throughout, and no later request would show it.
func (w *window) addStarved(rampUp []model.Sample, afterRampUp float64) {
	const stalledTPOT = 3 // times the median
	usualTPOT := median(appendLatencies(nil, w.samples, model.TPOT))
	var starved []model.Sample
	for _, s := range rampUp {
		tpot, _ := s.Latency(model.TPOT)
		waiting := s.Start+s.TTFT > afterRampUp
		stalled := s.Start+s.E2E > afterRampUp && tpot > stalledTPOT*usualTPOT
		if s.OK() && (waiting || stalled) {
			starved = append(starved, s)
		}
	}
	if len(starved) > 0 {
		w.samples = append(starved, w.samples...)
	}
}

// atFullConcurrency narrows a range of requests to the longest stretch in which no stream was idle, waiting for a lost request
// (one that the client gave up on, after Sample.Lost milliseconds).
// It keeps the whole range if few requests were lost, or if no stretch is two waves long.
func atFullConcurrency(r model.Recording, first, end int) (int, int) {
	const negligibleShare = 0.02
	var lost, stretchFirst, bestFirst, bestEnd int
	heldUntil := 0.0
	for i := range r.Samples[:end] {
		s := &r.Samples[i]
		if s.Lost > 0 {
			lost++
			heldUntil = max(heldUntil, s.Start+s.Lost)
		}
		if i < first || s.Start < heldUntil {
			stretchFirst = i + 1
		} else if i+1-stretchFirst > bestEnd-bestFirst {
			bestFirst, bestEnd = stretchFirst, i+1
		}
	}
	if float64(lost) <= negligibleShare*float64(r.Streams) || bestEnd-bestFirst < 2*r.Streams {
		return first, end
	}
	return bestFirst, bestEnd
}

// secondsLost is how much of a closed loop's time between from and to went into waiting for lost requests.
func secondsLost(r model.Recording, from, to float64) float64 {
	if r.Streams == 0 {
		return 0
	}
	held := 0.0
	for i := range r.Samples {
		if s := &r.Samples[i]; s.Lost > 0 {
			held += overlap(s.Start, s.Start+s.Lost, from, to)
		}
	}
	return held / 1000 / float64(r.Streams)
}

// overlap is the length of time that two spans share.
func overlap(fromA, toA, fromB, toB float64) float64 { return max(min(toA, toB)-max(fromA, fromB), 0) }

// openLoopWindow leaves out the time of one reply at each end, in which the server fills and empties.
// Throughput is taken over the whole schedule, so that it does not depend on which arrivals happen to fall in the window.
func openLoopWindow(r model.Recording) (window, bool) {
	const leastShare = 1.0 / 6 // of the schedule, for a window to be worth using
	completed := completedSamples(r.Samples)
	if len(completed) == 0 {
		return window{}, false
	}
	length := 1000 * r.Schedule
	replyMs := median(appendLatencies(nil, earlyRequests(completed), model.E2E))
	w := window{from: replyMs, to: length - replyMs}
	if w.to-w.from < leastShare*length {
		return window{}, false
	}
	w.first = firstScheduledAfter(r.Samples, w.from)
	w.end = max(firstScheduledAfter(r.Samples, w.to), w.first)
	w.samples = r.Samples[w.first:w.end]
	// servedShare is the share of the offered rate that the server kept up with. Below 1, the work took longer than the schedule.
	w.work = completedWork(r.Samples, r.Schedule/servedShare(completed, length, w))
	w.addStarved(r.Samples[:w.first], 2*replyMs)
	return w, true
}

func completedSamples(samples []model.Sample) []model.Sample {
	failed := func(s model.Sample) bool { return !s.OK() }
	if !slices.ContainsFunc(samples, failed) {
		return samples
	}
	return slices.DeleteFunc(slices.Clone(samples), failed)
}

// earlyRequests returns the first tenth of a trial's requests, sent before much of a queue can have built up.
func earlyRequests(samples []model.Sample) []model.Sample {
	return samples[:min(max(len(samples)/10, 3), len(samples))]
}

// scheduledAt is when a request was meant to be sent.
func scheduledAt(s *model.Sample) float64 { return s.Start - s.Late }

func firstScheduledAfter(samples []model.Sample, ms float64) int {
	for i := range samples {
		if scheduledAt(&samples[i]) > ms {
			return i
		}
	}
	return len(samples)
}
