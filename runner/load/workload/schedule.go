// Package workload says what a trial sends: the time, lengths and prompt of each request.
package workload

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"sweeptui/model"
)

// A Request is one request before it is written out.
type Request struct {
	Index          int
	Due            time.Duration // from the trial's start; a closed loop also waits for a free stream
	Input, Output  int           // tokens; Input is unknown for a real prompt
	Prefix         int           // leading tokens that it shares with the whole trial
	Blocks         []int64       // a trace's hash ids for the prompt's leading blocks of tokens; equal ids get equal text
	BlockTokens    int           // in each of those blocks
	Text           string        // a real prompt
	BlockScope     int           // equal ids get equal text only among requests with the same scope
	Class          int           // an index into the load's classes
	ConversationID int64         // from 1; 0 for a request on its own
	NoPromptErr    error         // set if there is no prompt left for it
}

// A Schedule is the requests of one trial.
type Schedule struct {
	Requests iter.Seq[Request]
	Count    int           // 0 for a closed loop that runs for a time
	OpenLoop bool          // each request has its own arrival time, however slow the server is
	Length   time.Duration // how long sending should take, if that is known
}

// NewSchedule lays out a trial. The trace is nil unless the load names one.
func NewSchedule(l model.Load, trace *Trace, seed Seed) Schedule {
	if trace != nil && trace.Timed { // the trace has arrival times, not only lengths
		return trace.replay(l)
	}
	s := Schedule{Count: l.Requests, OpenLoop: l.Rate > 0, Length: l.Duration}
	if s.Count == 0 && l.Duration == 0 && trace != nil {
		s.Count = len(trace.Entries)
	}
	if s.OpenLoop && s.Count == 0 {
		s.Count = max(int(math.Round(l.Rate*l.Duration.Seconds())), 1)
	}
	if s.OpenLoop && s.Length == 0 {
		s.Length = seconds(float64(s.Count) / l.Rate)
	}
	s.Requests = func(yield func(Request) bool) {
		lengths := rand.New(seed.source("lengths", 0))
		due := s.arrivals(l, seed)
		for i := range cmp.Or(s.Count, model.MaxRequests) {
			r := Request{
				Index:  i,
				Due:    due(i),
				Input:  drawInput(l, lengths),
				Output: drawOutput(l, lengths),
				Prefix: l.Prefix,
			}
			if trace != nil {
				row := trace.Entries[i%len(trace.Entries)] // one recorded request
				r.Input, r.Output = row.Input, row.Output
				if i < len(trace.Entries) { // a repeated entry must not hit the cache
					r.Blocks = row.Blocks
					r.BlockTokens = trace.blocks.sizeFor(l)
				}
			}
			if !yield(r) {
				return
			}
		}
	}
	return s
}

// streamStartGap separates the starts of a closed loop's streams. No server reads requests faster than this,
// so thousands sent at one instant would only wait in its sockets, and would then all be answered at one instant too.
const streamStartGap = 50 * time.Microsecond

// arrivals returns a function that gives the time of request i, and must be called for each i in order.
// Poisson gaps are scaled to fill the trial exactly, so that every trial offers the rate that it states.
func (s Schedule) arrivals(l model.Load, seed Seed) func(i int) time.Duration {
	if !s.OpenLoop {
		return func(i int) time.Duration { return time.Duration(min(i, l.Concurrency-1)) * streamStartGap }
	}
	if l.Arrival == model.Uniform {
		return func(i int) time.Duration { return seconds(float64(i) / l.Rate) }
	}
	gaps := rand.New(seed.source("arrivals", 0))
	var total, elapsed float64
	for range s.Count {
		total += gaps.ExpFloat64()
	}
	gaps = rand.New(seed.source("arrivals", 0)) // draws the same gaps again, now that their total is known
	return func(int) time.Duration {
		due := seconds(elapsed / total * s.Length.Seconds())
		elapsed += gaps.ExpFloat64()
		return due
	}
}

// drawLength draws a length evenly from ratio x most to most.
func drawLength(most int, ratio float64, random *rand.Rand) int {
	least := min(max(int(float64(most)*ratio), 1), most)
	return least + random.IntN(most-least+1)
}

// seconds converts to a duration of at most a century, so that adding to it cannot overflow.
func seconds(s float64) time.Duration { return time.Duration(min(s, 100*365*86400) * 1e9) }
