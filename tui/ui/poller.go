package ui

import "time"

// A Poller schedules a screen's repeated background reads, one at a time. Each read starts a new generation, which makes the timers
// set before it stale.
type Poller struct {
	reading    bool
	again      bool // another read was asked for during this one
	waiting    bool // a timer is set
	generation int
	started    time.Time
}

// PollDue is the message of a Poller's timer.
type PollDue struct{ generation int }

// Begin reports whether a read may start now. If not, End will ask for another.
func (p *Poller) Begin() bool {
	if p.reading {
		p.again = true
		return false
	}
	*p = Poller{reading: true, generation: p.generation + 1, started: time.Now()}
	return true
}

// End records that a read has finished, and reports whether another was asked for meanwhile.
func (p *Poller) End() (again bool) {
	p.reading = false
	return p.again
}

// Wait sets the timer for the next read. A pause of 0 means that there is no next read.
func (p *Poller) Wait(pause time.Duration) []Action {
	if pause == 0 {
		return nil
	}
	p.waiting = true
	return Actions(Timer{Delay: pause, Msg: PollDue{p.generation}})
}

// Due reports whether a timer is current. It is stale if a read has begun since it was set.
func (p *Poller) Due(timer PollDue) bool { return timer.generation == p.generation }

// Reading reports whether a read is under way.
func (p *Poller) Reading() bool { return p.reading }

// Waiting reports whether a timer is set.
func (p *Poller) Waiting() bool { return p.waiting }

// Stopped reports whether polling has ended, and the last read is at least a second old.
func (p *Poller) Stopped() bool {
	return !p.reading && !p.waiting && time.Since(p.started) >= time.Second
}
