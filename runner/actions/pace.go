package actions

import (
	"cmp"
	"errors"
	"time"

	"sweeptui/runner/github"
)

const (
	// The token bucket refills at hourlyShare of GitHub's hourly rate limit, and holds burstShare of that limit.
	// Even with one large poll on top, polling uses under a tenth of the limit.
	hourlyShare = 0.07
	burstShare  = 0.015

	usualLimit = 5000 // requests an hour; assumed until GitHub states the limit
	// minPerHour lets anonymous use, which has 60 requests an hour, follow a run at all.
	minPerHour = 45

	// pausePerRequest spaces out polls even if GitHub answers 304 Not Modified, which the limit does not count.
	pausePerRequest = time.Second

	firstBackoff   = 2 * time.Second
	longestBackoff = 2 * time.Minute
)

// A pace says when the next poll of GitHub is due. It is a token bucket over the requests that count against the rate limit.
type pace struct {
	next       time.Time
	refilledAt time.Time // when the bucket will be full again
	failures   int       // in a row
}

// afterPoll sets the next poll's time, from the client's request counts before and after this one.
func (p *pace) afterPoll(now time.Time, before, after github.Usage) {
	limit := float64(cmp.Or(after.Limit, usualLimit))
	refillPerRequest := time.Duration(float64(time.Hour) / max(hourlyShare*limit, minPerHour))
	if p.refilledAt.Before(now) {
		p.refilledAt = now
	}
	p.refilledAt = p.refilledAt.Add(time.Duration(after.Charged-before.Charged) * refillPerRequest)
	p.next = now.Add(time.Duration(after.Requests-before.Requests) * pausePerRequest)
	fullRefill := time.Duration(burstShare * limit * float64(refillPerRequest))
	p.notBefore(p.refilledAt.Add(-fullRefill)) // until then the bucket is overdrawn
}

func (p *pace) afterFailure(now time.Time, err error) {
	if limit, ok := errors.AsType[*github.LimitError](err); ok {
		p.notBefore(limit.Until)
		return
	}
	const mostDoublings = 10
	p.notBefore(now.Add(min(firstBackoff<<min(p.failures, mostDoublings), longestBackoff)))
	p.failures++
}

func (p *pace) notBefore(t time.Time) {
	if t.After(p.next) {
		p.next = t
	}
}
