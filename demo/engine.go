package demo

import (
	"context"
	"slices"
	"sync"
	"time"
)

// stepTokens caps the prompt tokens of one step, as chunked prefill does.
const stepTokens = 2048

// A sequence is one request inside the engine.
type sequence struct {
	arrived   time.Time
	prompt    []uint32
	cached    int // prompt tokens that hit the prefix cache; set before the first token is sent
	toPrefill int // tokens still to prefill
	toDecode  int // tokens still to generate
	decoded   int
	preempted bool
	tokens    chan struct{} // one value for each generated token; buffered, so a slow reader never holds up a step
	abandoned func() bool
}

// An engine simulates continuous batching. Each step admits the waiting sequences that fit, prefills a chunk of the prompts,
// and gives one token to every sequence that is past its prompt.
type engine struct {
	options
	noise *noise
	wake  chan struct{}

	mu               sync.Mutex
	cache            *prefixCache
	waiting, running []*sequence
	notAdmitted      int // how many waiting sequences the last step had no room for
	served           int
	totals           totals   // counters for /metrics
	gauge            gpuGauge // the simulated GPUs' utilization and power
}

func newEngine(o options) *engine {
	return &engine{options: o, noise: newNoise(o), wake: make(chan struct{}, 1), cache: newPrefixCache(o.kvCapacity())}
}

// submit queues a request, which leaves the engine early if ctx ends.
func (e *engine) submit(ctx context.Context, prompt []uint32, outputTokens int) *sequence {
	s := &sequence{
		arrived:   time.Now(),
		prompt:    prompt,
		toDecode:  outputTokens,
		tokens:    make(chan struct{}, outputTokens),
		abandoned: func() bool { return ctx.Err() != nil },
	}
	e.mu.Lock()
	e.waiting = append(e.waiting, s)
	e.mu.Unlock()
	select {
	case e.wake <- struct{}{}:
	default:
	}
	return s
}

// run executes steps until ctx ends or a crash or hang that the command line asks for is due. It keeps a clock of its own and
// catches up after a late wake-up, so a busy host does not lower its capacity.
func (e *engine) run(ctx context.Context) error {
	var clock time.Time
	for ctx.Err() == nil {
		start, cost, busy := e.schedule(clock)
		if !busy {
			select {
			case <-e.wake:
			case <-ctx.Done():
			}
			continue
		}
		if e.faultDue() {
			return e.injectFault(ctx)
		}
		clock = start.Add(cost)
		time.Sleep(time.Until(clock))
		e.emit()
	}
	return nil
}

// schedule forms the batch of the first step that can start at clock or later. It returns the step's start and duration, or
// busy = false if there is nothing to do.
func (e *engine) schedule(clock time.Time) (start time.Time, cost time.Duration, busy bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running = slices.DeleteFunc(e.running, func(s *sequence) bool { return s.abandoned() })
	if len(e.running) == 0 && len(e.waiting) > 0 && e.waiting[0].arrived.After(clock) {
		clock = e.waiting[0].arrived
	}
	freeTokens := e.preempt()
	e.admit(clock, freeTokens)
	decoding, promptTokens := 0, 0
	for _, s := range e.running {
		if s.toPrefill == 0 {
			decoding++
		}
		chunk := min(s.toPrefill, stepTokens-promptTokens)
		s.toPrefill -= chunk
		promptTokens += chunk
	}
	if len(e.running) == 0 {
		return clock, 0, false
	}
	cost = e.realTime(e.noise.perturb(e.stepCost(decoding, promptTokens)))
	e.gauge.advance(clock, 0) // the GPUs were idle until the step's start
	e.gauge.advance(clock.Add(cost), float64(decoding+promptTokens)/float64(e.tp))
	return clock, cost, true
}

// admit moves sequences that have arrived by clock into the batch, while it and the KV cache have room.
func (e *engine) admit(clock time.Time, freeTokens int) {
	arrived := slices.IndexFunc(e.waiting, func(s *sequence) bool { return s.arrived.After(clock) })
	if arrived < 0 {
		arrived = len(e.waiting)
	}
	for arrived > 0 && len(e.running) < e.maxNumSeqs && e.waiting[0].kvTokens() <= freeTokens {
		s := e.waiting[0]
		e.waiting = e.waiting[1:]
		e.running = append(e.running, s)
		arrived--
		freeTokens -= s.kvTokens()
		if s.preempted {
			s.toPrefill = len(s.prompt) + s.decoded
			continue
		}
		if e.prefixCaching {
			s.cached = e.cache.add(s.prompt)
		}
		s.toPrefill = len(s.prompt) - s.cached
		e.totals.promptTokens += len(s.prompt)
		e.totals.cachedTokens += s.cached
	}
	e.notAdmitted = arrived
}

// emit gives a token to each sequence that is past its prompt, and drops those that are complete.
func (e *engine) emit() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running = slices.DeleteFunc(e.running, func(s *sequence) bool {
		if s.toPrefill > 0 {
			return false
		}
		s.tokens <- struct{}{}
		s.toDecode--
		s.decoded++
		if s.toDecode == 0 {
			e.served++
		}
		if s.toDecode == 0 && e.prefixCaching && s.isChat() {
			e.cache.add(s.withReply()) // the next turn's prompt starts with this prompt and its reply
		}
		return s.toDecode == 0
	})
}

// resetCache refuses while requests are in the engine, as real engines do.
func (e *engine) resetCache() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	idle := len(e.running)+len(e.waiting) == 0
	if idle {
		e.cache.reset()
	}
	return idle
}

func (e *engine) counts() (running, waiting, served int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.running), len(e.waiting), e.served
}
