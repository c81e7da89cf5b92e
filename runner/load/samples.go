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

// maxReservedSamples bounds the room that is made for samples beforehand, since a long trial may be stopped early.
const maxReservedSamples = 1 << 16

// An outcome is a request that has ended.
type outcome struct {
	index       int
	sample      model.Sample
	result      stream.Result
	ended       time.Duration // from the trial's start; 0 if it was never sent
	steady      bool          // sent after ramp-up and before drain
	clientDelay time.Duration // how long the client took to send the request once it was free to go
}

// A sampleLog gathers the requests of a trial as they end.
type sampleLog struct {
	mu          sync.Mutex
	samples     []model.Sample // by index; zero until the request ends
	ended       int
	lastEndedAt time.Duration // when the last request ended, ignoring those given up on as lost
	firstE2E    time.Duration // the E2E of the first request to complete
	totals      totals

	steadyGaps, rampAndDrainGaps gapCounts // times between chunks: of requests in the steady state, and of those in ramp-up or drain
	classGaps                    map[string]*gapCounts

	// A reply has more tokens than chunks if the server bundles several tokens in a chunk, or if it
	// counts first tokens that it never streams (hidden tokens, such as reasoning). The two differ in Sample.Early,
	// the number of tokens already generated at the first chunk, which TPOT leaves out. See [stream.Timing].
	bundledReplies int         // how many replies were certainly bundled
	earlyIfHidden  map[int]int // for each reply that could be either, by index: its Sample.Early if the tokens were hidden
}

// extendTo appends zero values to a slice until it has the given index.
func extendTo[T any](slice *[]T, index int) {
	if missing := index + 1 - len(*slice); missing > 0 {
		*slice = append(*slice, make([]T, missing)...)
	}
}

// gapCounts is a histogram of the times between a reply's chunks. It is an array, which is quicker to add to than model.Histogram's map.
type gapCounts struct {
	counts []int64 // by bucket, up to the highest that has occurred
	sum    time.Duration
}

func (g *gapCounts) add(result stream.Result) {
	for _, bucket := range result.Gaps {
		if bucket >= result.Timing.LeastITLBucket { // shorter gaps lie within a burst from a buffering gateway, and are not ITL
			extendTo(&g.counts, int(bucket))
			g.counts[bucket]++
		}
	}
	g.sum += result.GapSum
}

func (g *gapCounts) histogram() model.Histogram {
	h := model.Histogram{Counts: map[int]int64{}, Sum: g.sum.Seconds() * 1000}
	for bucket, n := range g.counts {
		if n > 0 {
			h.Counts[bucket] = n
		}
	}
	return h
}

// totals are sums over the successful requests, in milliseconds.
type totals struct {
	requests    int
	ttft, e2e   float64
	clientDelay float64 // how long the client took to send requests that were free to go
}

func (t totals) meanReply() time.Duration {
	return time.Duration(t.e2e / float64(max(t.requests, 1)) * float64(time.Millisecond))
}

func (l *sampleLog) add(o outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	extendTo(&l.samples, o.index)
	l.samples[o.index] = o.sample
	l.ended++
	if o.sample.Lost == 0 {
		l.lastEndedAt = max(l.lastEndedAt, o.ended)
	}
	if !o.sample.OK() {
		return
	}
	l.firstE2E = cmp.Or(l.firstE2E, o.result.End)
	if o.steady {
		l.steadyGaps.add(o.result)
	} else {
		l.rampAndDrainGaps.add(o.result)
	}
	if class := o.sample.Class; class != "" {
		l.gapsOf(class).add(o.result)
	}
	l.noteTiming(o.index, o.result.Timing)
	l.totals.requests++
	l.totals.ttft += o.sample.TTFT
	l.totals.e2e += o.sample.E2E
	l.totals.clientDelay += millis(o.clientDelay)
}

func (l *sampleLog) gapsOf(class string) *gapCounts {
	if l.classGaps == nil {
		l.classGaps = map[string]*gapCounts{}
	}
	if l.classGaps[class] == nil {
		l.classGaps[class] = new(gapCounts)
	}
	return l.classGaps[class]
}

func (l *sampleLog) noteTiming(index int, timing stream.Timing) {
	if timing.Bundled {
		l.bundledReplies++
	}
	if timing.EarlyIfHidden == 0 {
		return
	}
	if l.earlyIfHidden == nil {
		l.earlyIfHidden = map[int]int{}
	}
	l.earlyIfHidden[index] = timing.EarlyIfHidden
}

// settleHiddenTokens classifies the ambiguous replies, which could have either hidden tokens or several tokens in a chunk.
// They are taken to hide tokens, which gives the worse TPOT, unless other replies show that this server bundles.
func (l *sampleLog) settleHiddenTokens() {
	const evidenceShare = 0.05 // the share of these replies that must be certainly bundled
	if float64(l.bundledReplies) >= evidenceShare*float64(l.bundledReplies+len(l.earlyIfHidden)) {
		return
	}
	for index, early := range l.earlyIfHidden {
		l.samples[index].Early = early
	}
}

// firstReply returns how long the first request to complete took, if one has.
func (l *sampleLog) firstReply() (time.Duration, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.firstE2E, l.firstE2E > 0
}

// snapshot returns how many requests have ended, and an evenly spaced selection of their samples.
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
	l.settleHiddenTokens()
	slices.SortStableFunc(l.samples, func(a, b model.Sample) int { return cmp.Compare(a.Start, b.Start) })
	r := model.Recording{
		Samples:   l.samples,
		Seconds:   l.lastEndedAt.Seconds(),
		ITL:       l.rampAndDrainGaps.histogram(),
		SteadyITL: l.steadyGaps.histogram(),
	}
	r.ITL.Merge(r.SteadyITL)
	if len(l.classGaps) > 0 {
		r.ClassITL = map[string]model.Histogram{}
	}
	for class, gaps := range l.classGaps {
		r.ClassITL[class] = gaps.histogram()
	}
	return r
}
