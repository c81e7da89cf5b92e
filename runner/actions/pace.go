package actions

import (
	"cmp"
	"errors"
	"time"

	"sweeptui/runner/github"
)

const (
	// Polls may use hourlyShare of the rate limit, and burstShare more if they have saved it up.
	// That leaves room for one large poll under a tenth.
	hourlyShare = 0.07
	burstShare  = 0.015

	usualLimit = 5000
	// leastPerHour lets anonymous use, which has 60 requests an hour, follow a run at all.
	leastPerHour = 45

	// pausePerRequest spaces out polls whose requests are free.
	pausePerRequest = time.Second

	firstBackoff   = 2 * time.Second
	longestBackoff = 2 * time.Minute
)

// A pace says when the next poll is due. It is a token bucket over the requests that GitHub charges for.
type pace struct {
	next     time.Time
	paidUp   time.Time // when the allowance will have made up for all requests so far
	failures int       // in a row
}

func (p *pace) afterPoll(now time.Time, before, after github.Usage) {
	limit := float64(cmp.Or(after.Limit, usualLimit))
	price := time.Duration(float64(time.Hour) / max(hourlyShare*limit, leastPerHour))
	if p.paidUp.Before(now) {
		p.paidUp = now
	}
	p.paidUp = p.paidUp.Add(time.Duration(after.Charged-before.Charged) * price)
	p.next = now.Add(time.Duration(after.Requests-before.Requests) * pausePerRequest)
	p.notBefore(p.paidUp.Add(-time.Duration(burstShare * limit * float64(price))))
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
