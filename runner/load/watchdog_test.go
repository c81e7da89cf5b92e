package load

import (
	"testing"
	"time"

	"sweeptui/runner/load/stream"
)

// A fakeConn stands in for the connection of one request. The watchdog polls its count of stream events,
// and interrupts it to give up a request that has been silent too long.
type fakeConn struct {
	events      int64
	interrupted bool
}

func (c *fakeConn) Events() int64 { return c.events }
func (c *fakeConn) Interrupt()    { c.interrupted = true }

// sendAt tells the watchdog of a request that is sent at the given time and does not end.
func sendAt(w *watchdog, at time.Duration, input int) *fakeConn {
	conn := new(fakeConn)
	w.begin(&inFlightRequest{conn: conn, input: input, output: 10, sentAt: at})
	return conn
}

// completeAt tells the watchdog of a request of 100 input tokens that succeeds.
func completeAt(w *watchdog, sent, took time.Duration) {
	f := &inFlightRequest{conn: new(fakeConn), input: 100, output: 10, sentAt: sent}
	w.begin(f)
	w.end(f, stream.Result{End: took}, sent+took)
}

// A request is given up after a silence of 10 s if a later one is answered, or of 30 s if it is alone. The silence must also exceed
// ten times the slowest reply, scaled up for a larger request. Checks are a second apart here, hence 11 s, 31 s and so on.
func TestWhenASilentRequestIsGivenUp(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		reply     time.Duration // how long the completed requests took
		input     int           // tokens in each silent request
		silent    int           // how many requests get no answer
		overtaken bool          // a request that is sent after them completes
		lostAt    time.Duration // 0 for never
	}{
		"later requests are answered": {s / 10, 100, 1, true, 11 * s},
		"replies are slow":            {20 * s, 100, 1, true, 201 * s},
		"it is larger than the rest":  {s, 1000, 1, true, 101 * s},
		"it is the only one":          {s / 10, 100, 1, false, 31 * s},
		"the whole server pauses":     {s / 10, 100, 8, false, 0},
	} {
		var w watchdog
		completeAt(&w, -c.reply, c.reply)
		var conn *fakeConn
		for range c.silent {
			conn = sendAt(&w, 0, c.input)
		}
		if c.overtaken {
			completeAt(&w, 1, c.reply)
		}
		var lostAt time.Duration
		for now := s; now < 300*s && lostAt == 0; now += s {
			w.check(now)
			if conn.interrupted {
				lostAt = now
			}
		}
		if lostAt != c.lostAt {
			t.Errorf("%s: given up at %v, want %v", name, lostAt, c.lostAt)
		}
	}
}

func TestASlowStreamThatKeepsComingIsNeverGivenUp(t *testing.T) {
	var w watchdog
	conn := sendAt(&w, 0, 100)
	completeAt(&w, 1, time.Millisecond)
	for now := time.Duration(0); now < time.Hour; now += 5 * time.Second {
		conn.events++
		if hung := w.check(now); hung || conn.interrupted {
			t.Fatalf("at %v, hung is %v and interrupted is %v", now, hung, conn.interrupted)
		}
	}
}

func TestAHangIsCountedFromTheLastSignOfLife(t *testing.T) {
	var idle watchdog
	completeAt(&idle, 0, time.Second)
	sendAt(&idle, time.Hour, 100)
	if idle.check(time.Hour + time.Second) {
		t.Error("a pause between requests is taken for a hang")
	}

	// A single stream whose requests all stay silent. Giving each up and sending the next must not restart the hang's clock.
	var w watchdog
	completeAt(&w, -time.Second, time.Second)
	f := &inFlightRequest{conn: new(fakeConn)}
	w.begin(f)
	now := time.Duration(0)
	for !w.check(now) && now < time.Hour {
		if f.lost {
			w.end(f, stream.Result{}, now)
			f = &inFlightRequest{conn: new(fakeConn), sentAt: now}
			w.begin(f)
		}
		now += time.Second
	}
	if now != hungAfter+time.Second { // hungAfter is the longest silence allowed of the whole server
		t.Errorf("it hangs at %v", now)
	}
}
