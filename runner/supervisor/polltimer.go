package supervisor

import (
	"time"

	"sweeptui/runner/executor"
)

// A pollTimer decides when the supervisor next polls the executor: soon after something has happened, and then less and less
// often.
type pollTimer struct {
	last, next time.Time
	gap        time.Duration
	jobEnded   bool // a job has recorded its end, and no poll has been brought forward for that
	submitting bool // a long queue is being submitted
}

// due reports whether it is time to poll. While a long queue is being submitted, it allows only one poll in each Pace.MaxPollGap.
func (t *pollTimer) due(pace executor.Pace) bool {
	if time.Now().Before(t.next) {
		return false
	}
	return !t.submitting || time.Since(t.last) >= pace.MaxPollGap
}

// expectChange brings the next poll forward, and resets the backoff.
func (t *pollTimer) expectChange(pace executor.Pace) {
	t.gap = pace.MinPollGap
	if soon := time.Now().Add(pace.MinPollGap); soon.Before(t.next) {
		t.next = soon
	}
}

// polled schedules the next poll, doubling the gap up to Pace.MaxPollGap.
func (t *pollTimer) polled(pace executor.Pace) {
	t.gap = min(max(2*t.gap, pace.MinPollGap), pace.MaxPollGap)
	t.last = time.Now()
	t.next = t.last.Add(t.gap)
}
