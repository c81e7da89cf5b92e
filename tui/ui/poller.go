package ui

import "time"

// A Poller keeps one read going at a time, with at most one timer that counts for the next.
type Poller struct {
	reading bool
	again   bool // another read was asked for during this one
	waiting bool // a timer is set
	round   int
	started time.Time
}

// PollDue is the message of a Poller's timer.
type PollDue struct{ round int }

// Begin reports whether a read may start now. If not, End will ask for another.
func (p *Poller) Begin() bool {
	if p.reading {
		p.again = true
		return false
	}
	*p = Poller{reading: true, round: p.round + 1, started: time.Now()}
	return true
}

// End closes a read, and reports whether another was asked for meanwhile.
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
	return Do(Timer{Delay: pause, Msg: PollDue{p.round}})
}

// Due reports whether a timer still counts. It does not if a read has begun since it was set.
func (p *Poller) Due(timer PollDue) bool { return timer.round == p.round }

// Reading reports whether a read is under way.
func (p *Poller) Reading() bool { return p.reading }

// Waiting reports whether a timer is set.
func (p *Poller) Waiting() bool { return p.waiting }

// Stopped reports whether polling has ended, and the last read is at least a second old.
func (p *Poller) Stopped() bool {
	return !p.reading && !p.waiting && time.Since(p.started) >= time.Second
}
