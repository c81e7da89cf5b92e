package load

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load/stream"
)

// progressSamples bounds the samples in one report of progress.
const progressSamples = 4096

// A sampleLog gathers the requests of a trial as they end.
type sampleLog struct {
	mu      sync.Mutex
	samples []model.Sample // by index; zero until the request ends
	ended   int
	end     time.Duration
	gaps    [model.HistogramBuckets]int64
	gapSum  time.Duration
	totals  totals
}

// totals are sums over the successful requests, in milliseconds.
type totals struct {
	requests    int
	ttft, e2e   float64
	clientDelay float64 // how long the client took to send requests that were free to go
}

func (l *sampleLog) add(index int, sample model.Sample, result stream.Result, clientDelay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if missing := index + 1 - len(l.samples); missing > 0 {
		l.samples = append(l.samples, make([]model.Sample, missing)...)
	}
	l.samples[index] = sample
	l.ended++
	if !sample.OK() {
		return
	}
	for _, bucket := range result.Gaps {
		l.gaps[bucket]++
	}
	l.gapSum += result.GapSum
	l.totals.requests++
	l.totals.ttft += sample.TTFT
	l.totals.e2e += sample.E2E
	l.totals.clientDelay += millis(clientDelay)
}

// extend notes that the trial has lasted at least this long.
func (l *sampleLog) extend(end time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end = max(l.end, end)
}

func (l *sampleLog) snapshot() (ended int, samples []model.Sample) {
	l.mu.Lock()
	defer l.mu.Unlock()
	samples = make([]model.Sample, 0, min(l.ended, progressSamples))
	step := len(l.samples)/progressSamples + 1
	for i := 0; i < len(l.samples); i += step {
		if l.samples[i] != (model.Sample{}) {
			samples = append(samples, l.samples[i])
		}
	}
	return l.ended, samples
}

func (l *sampleLog) recording() model.Recording {
	l.mu.Lock()
	defer l.mu.Unlock()
	slices.SortStableFunc(l.samples, func(a, b model.Sample) int { return cmp.Compare(a.Start, b.Start) })
	itl := model.Histogram{Counts: map[int]int64{}, Sum: l.gapSum.Seconds() * 1000}
	for bucket, n := range &l.gaps {
		if n > 0 {
			itl.Counts[bucket] = n
		}
	}
	return model.Recording{Samples: l.samples, ITL: itl, Seconds: l.end.Seconds()}
}
