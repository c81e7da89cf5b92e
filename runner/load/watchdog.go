package load

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"sweeptui/runner/load/stream"
)

// ErrHung means that a server kept its connections open, and sent nothing on any of them for minutes.
var ErrHung = errors.New("the server stopped answering")

// How long a silence may last before a request counts as lost, or the server as hung.
const (
	lostWhenOvertaken  = 10 * time.Second // silence of one request, while the server answers later ones
	lostWhenAlone      = 30 * time.Second // silence of one request, with no other to show that the server is alive
	hungAfter          = 3 * time.Minute  // silence of all requests
	hungAtFirst        = 10 * time.Minute // the same, before any reply has shown how long one takes
	slowestReplyFactor = 10               // a request's silence must also exceed the slowest reply so far by this factor
)

// An inFlightRequest has been sent and has not ended. Its times count from the trial's start.
type inFlightRequest struct {
	conn interface {
		Events() int64
		Interrupt()
	}
	input, output int // its size in tokens, or bytes for a prompt of unknown tokens
	sentAt        time.Duration

	events       int64         // how many stream events it had received at the watchdog's last check
	lastActivity time.Duration // when events last changed
	lost         bool
}

// A watchdog gives up the requests that a server has lost, and notices when it hangs.
// It polls, so that an event costs the reading goroutine no lock and no timer.
type watchdog struct {
	lostAfter, hangTimeout time.Duration // the user's own limits, or 0
	warmupReply            time.Duration // the slowest reply of this load's warm-up, or 0

	mu                sync.Mutex
	inFlight          map[*inFlightRequest]struct{}
	sentCount         int           // requests so far
	lastActivity      time.Duration // when any request last received an event or ended
	lostSinceActivity bool          // a request has been abandoned since lastActivity

	// Of the requests that completed:
	slowest               time.Duration // the longest E2E
	latestSentAt          time.Duration // the latest time at which one was sent
	mostInput, mostOutput int           // the largest sizes
}

func (w *watchdog) begin(f *inFlightRequest) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.inFlight == nil {
		w.inFlight = map[*inFlightRequest]struct{}{}
	}
	if len(w.inFlight) == 0 && !w.lostSinceActivity {
		w.lastActivity = f.sentAt // time with no request in flight does not count as silence
	}
	f.lastActivity = f.sentAt
	w.inFlight[f] = struct{}{}
	w.sentCount++
}

// end reports whether the request was given up.
func (w *watchdog) end(f *inFlightRequest, result stream.Result, now time.Duration) (lost bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.inFlight, f)
	if f.lost {
		return true
	}
	w.noteActivity(now)
	if result.Err == nil {
		w.slowest = max(w.slowest, result.End, 1) // never 0, which means that none has completed
		w.latestSentAt = max(w.latestSentAt, f.sentAt)
		w.mostInput = max(w.mostInput, f.input)
		w.mostOutput = max(w.mostOutput, f.output)
	}
	return false
}

func (w *watchdog) noteActivity(now time.Duration) {
	w.lastActivity = now
	w.lostSinceActivity = false
}

// watch returns true if the server hangs before ctx ends.
func (w *watchdog) watch(ctx context.Context, now func() time.Duration) (hung bool) {
	const longestInterval = 500 * time.Millisecond
	// Check at least four times within a limit that the user has set.
	interval := min(longestInterval, cmp.Or(w.lostAfter, time.Hour)/4, cmp.Or(w.hangTimeout, time.Hour)/4)
	for sleep(ctx, max(interval, time.Millisecond)) {
		if w.check(now()) {
			return true
		}
	}
	return false
}

// check interrupts the requests that are lost, and reports whether the server hangs.
func (w *watchdog) check(now time.Duration) (hung bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for f := range w.inFlight {
		if events := f.conn.Events(); events != f.events {
			f.events = events
			f.lastActivity = now
			w.noteActivity(now)
		}
	}
	for f := range w.inFlight {
		if !f.lost && w.isLost(f, now-f.lastActivity) {
			f.lost = true
			w.lostSinceActivity = true
			f.conn.Interrupt()
		}
	}
	return len(w.inFlight) > 0 && now-w.lastActivity > w.hangLimit()
}

func (w *watchdog) isLost(f *inFlightRequest, silence time.Duration) bool {
	if w.lostAfter > 0 {
		return silence > w.lostAfter
	}
	if w.slowest == 0 {
		return false
	}
	// A request larger than any that has completed may rightly take longer.
	sizeRatio := max(1, float64(f.input)/float64(max(w.mostInput, 1)), float64(f.output)/float64(max(w.mostOutput, 1)))
	if float64(silence) <= slowestReplyFactor*sizeRatio*float64(w.slowest) {
		return false
	}
	if w.latestSentAt > f.lastActivity { // a request that was sent during this silence has completed
		return silence > lostWhenOvertaken
	}
	// If many requests fall silent together, the whole server has paused. They are not given up, so that the pause shows in the
	// latencies. Few means one, or up to 1% of those sent.
	few := len(w.inFlight) <= max(w.sentCount/100, 1)
	return few && silence > lostWhenAlone
}

func (w *watchdog) hangLimit() time.Duration {
	if w.hangTimeout > 0 {
		return w.hangTimeout
	}
	slowest := max(w.slowest, w.warmupReply)
	if slowest == 0 {
		return max(hungAtFirst, 2*w.lostAfter)
	}
	// This is twice the limit for one request, so that a single lost request is not taken for a hang.
	return max(hungAfter, 2*slowestReplyFactor*slowest, 2*w.lostAfter)
}
