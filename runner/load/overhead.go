package load

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"time"

	"sweeptui/model"
)

const lagInterval = 50 * time.Millisecond

// An overheadMeter measures the client's own CPU use and scheduling delay (lag).
// It takes the lag from how late a timer fires, since data that arrives on a socket waits just as long to be read.
type overheadMeter struct {
	start      time.Time
	cpuAtStart time.Duration
	lags       model.Histogram
	cancel     context.CancelFunc
	running    sync.WaitGroup
}

func startOverheadMeter() *overheadMeter {
	ctx, cancel := context.WithCancel(context.Background())
	m := &overheadMeter{start: time.Now(), cpuAtStart: cpuTime(), cancel: cancel}
	m.running.Go(func() { m.measureLag(ctx) })
	return m
}

func (m *overheadMeter) measureLag(ctx context.Context) {
	due := m.start.Add(lagInterval)
	for {
		stopped := !sleep(ctx, time.Until(due))
		// A stall counts once for every tick that it delayed.
		now := time.Now()
		for !now.Before(due) {
			m.lags.Add(millis(now.Sub(due)))
			due = due.Add(lagInterval)
		}
		if stopped {
			return
		}
	}
}

// stop ends the measurement. t has sums over the trial's requests, which give the mean latencies to compare the delays with.
func (m *overheadMeter) stop(t totals) overhead {
	m.cancel()
	m.running.Wait()
	seconds := time.Since(m.start).Seconds()
	requests := float64(t.requests)
	return overhead{
		seconds:   seconds,
		cpu:       (cpuTime() - m.cpuAtStart).Seconds() / seconds / float64(runtime.GOMAXPROCS(0)),
		meanLag:   m.lags.Stat(model.Mean),
		p99Lag:    m.lags.Stat(model.P99),
		sendDelay: t.clientDelay / requests,
		ttft:      t.ttft / requests,
		e2e:       t.e2e / requests,
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail with these arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// An overhead is how hard the client worked in one trial. Its delays and latencies are in milliseconds, and are means unless named otherwise.
type overhead struct {
	seconds   float64
	cpu       float64 // the share used of the cores that the client may run on
	meanLag   float64 // how late the client noticed an event
	sendDelay float64 // how long the client took to send a request, once it was due and nothing held it back
	p99Lag    float64
	ttft, e2e float64
}

// A delay in the client is reported only if it is more than the usual jitter of a busy machine,
// and also more than significantShare of the latency that it inflates.
const (
	jitter           = 20  // ms
	stallJitter      = 200 // ms
	significantShare = 0.1
	saturatedCPU     = 0.9
)

// bottleneck says why the client was the bottleneck, if it was.
func (o overhead) bottleneck() string {
	switch {
	case o.seconds >= 1 && o.cpu >= saturatedCPU:
		return fmt.Sprintf("the client used %.0f%% of its CPU", min(100*o.cpu, 100))
	case o.meanLag > jitter && o.meanLag > significantShare*o.ttft:
		return fmt.Sprintf("the client ran %.0f ms behind on average", o.meanLag)
	case o.sendDelay > jitter && o.sendDelay > significantShare*o.e2e:
		return fmt.Sprintf("the client sent requests %.0f ms late on average", o.sendDelay)
	case o.p99Lag > stallJitter && o.p99Lag > significantShare*o.ttft:
		return fmt.Sprintf("the client stalled for %.0f ms or more", o.p99Lag)
	}
	return ""
}
