package workload

import (
	"cmp"
	"math"
	"math/rand/v2"
	"sync"

	"sweeptui/model"
)

// A Source is where one class of a load gets its prompts. A load without a mix has one class.
// With neither Sessions nor File, the prompts are synthetic.
type Source struct {
	Sessions *Sessions // the conversations of a trace
	File     *PromptFile
	Unused   Prompts // the prompts of File that the server has not seen, in the order in which to send them
	TooFew   error   // the error to report when Unused runs out
}

// A Script generates the content of each conversation of a trial. The content depends only on the seed and the conversation's
// number, so it is the same in every job, whatever the timing. A Script is safe for concurrent use.
type Script struct {
	Repeat bool // reuse prompts when they run out, so that a dry run can count how many a trial needs

	load    model.Load
	classes []model.Class
	sources []Source // by class
	seed    Seed

	mu          sync.Mutex
	assignments []assignment // by conversation
	counts      []int        // conversations assigned so far, by class
}

// An assignment is a conversation's class, and its position among the conversations of that class.
type assignment struct{ class, ordinal int32 }

// NewScript takes a source for each of the load's classes.
func NewScript(l model.Load, sources []Source, seed Seed) *Script {
	return &Script{load: l, classes: l.Classes(), sources: sources, seed: seed, counts: make([]int, len(sources))}
}

// classOf returns a conversation's class and its position there.
// It gives each conversation to the class that is furthest behind its share, so that even a short trial has the stated mix.
func (s *Script) classOf(number int) (class, ordinal int) {
	if len(s.classes) == 1 {
		return 0, number
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// filledShare is a class's count relative to its weight. The 0.5 rounds shares to the nearest count.
	filledShare := func(class int) float64 { return (float64(s.counts[class]) + 0.5) / s.classes[class].Weight }
	for len(s.assignments) <= number {
		next := 0
		for class := range s.classes {
			if filledShare(class) < filledShare(next) {
				next = class
			}
		}
		s.assignments = append(s.assignments, assignment{int32(next), int32(s.counts[next])})
		s.counts[next]++
	}
	return int(s.assignments[number].class), int(s.assignments[number].ordinal)
}

// CountByClass says how many of the first n conversations each class has.
func (s *Script) CountByClass(n int) []int {
	counts := make([]int, len(s.classes))
	for number := range n {
		class, _ := s.classOf(number)
		counts[class]++
	}
	return counts
}

// Used returns the prompts that the first n conversations take from prompt files.
func (s *Script) Used(n int) (prompts Prompts) {
	if len(s.load.Files()) == 0 {
		return nil
	}
	for number := range n {
		class, ordinal := s.classOf(number)
		if unused := s.sources[class].Unused; ordinal < len(unused) {
			prompts = append(prompts, unused[ordinal])
		}
	}
	return prompts
}

// Conversation returns the conversation with the given number. It fails if a file has no prompt left for it.
func (s *Script) Conversation(number int) (*Conversation, error) {
	class, ordinal := s.classOf(number)
	l := s.classes[class].Load
	source := s.sources[class]
	random := rand.New(s.seed.source("conversation", int64(number)))
	var c *Conversation
	switch {
	case source.Sessions != nil:
		c = source.Sessions.conversation(ordinal, l, random)
	case source.File == nil:
		c = synthetic(l, random)
	case ordinal < len(source.Unused) || s.Repeat:
		c = source.File.conversation(source.Unused[ordinal%len(source.Unused)], l, random)
	default:
		return nil, source.TooFew
	}
	c.Number = number
	c.Class = class
	return c, nil
}

// synthetic draws the lengths and pauses of a conversation of generated text. l.Prefix is the tokens that all prompts share at
// their start. With WholePrompts a turn's Input is its whole prompt; otherwise it is only the new message.
func synthetic(l model.Load, random *rand.Rand) *Conversation {
	c := &Conversation{Prefix: l.Prefix, WholePrompts: !l.HasTurns(), Turns: make([]Turn, drawCount(l.Turns, model.MaxTurns, random))}
	for i := range c.Turns {
		turn := &c.Turns[i]
		turn.Input = drawInput(l, random)
		turn.Output = drawOutput(l, random)
		turn.Pause = seconds(drawThink(l, random))
		if !c.WholePrompts {
			turn.Input -= l.Prefix
		}
	}
	return c
}

// Outgrowing draws a hundred of a load's synthetic conversations. It returns how many of them grow beyond
// the given context length, and the earliest turn at which one does.
func Outgrowing(l model.Load, context int) (percent, earliestTurn int) {
	random := rand.New(Seed{}.source("outgrowing", 0))
	earliestTurn = model.MaxTurns
	for range 100 {
		c := synthetic(l, random)
		tokens := c.Prefix
		for i, turn := range c.Turns {
			tokens += turn.Input + turn.Output
			if tokens > context {
				percent++
				earliestTurn = min(earliestTurn, i+1)
				break
			}
		}
	}
	return percent, earliestTurn
}

func drawCount(d model.Distribution, most int, random *rand.Rand) int {
	return int(max(min(math.Round(d.At(random.NormFloat64())), float64(most)), 1))
}

// drawInput draws a prompt length: from the load's distribution if it has one, or else from ISL and its range ratio.
func drawInput(l model.Load, random *rand.Rand) int {
	if !l.ISLDistribution.Varies() {
		return drawLength(l.ISL, l.RangeRatio, random)
	}
	// Only the part after the prefix is drawn. Raising short draws of the whole to the prefix's length would raise their mean.
	own := l.ISLDistribution.Minus(float64(l.Prefix))
	return l.Prefix + drawCount(own, model.MaxTokens-l.Prefix, random)
}

func drawOutput(l model.Load, random *rand.Rand) int {
	if l.OSLDistribution.Varies() {
		return drawCount(l.OSLDistribution, model.MaxTokens, random)
	}
	return drawLength(l.OSL, l.RangeRatio, random)
}

// drawThink draws a user's think time, the pause between a reply and the next request.
func drawThink(l model.Load, random *rand.Rand) (seconds float64) {
	return min(l.Think.Value.At(random.NormFloat64()), model.MaxThink.Seconds())
}

// Fill completes a schedule of single requests with each request's class, lengths and any prompt from a file, treating it as a
// conversation of one turn. If a file has run out of prompts, the request's NoPromptErr holds the error.
func (s *Script) Fill(schedule Schedule) Schedule {
	requests := schedule.Requests
	schedule.Requests = func(yield func(Request) bool) {
		for r := range requests {
			if !yield(s.filled(r)) {
				return
			}
		}
	}
	return schedule
}

func (s *Script) filled(r Request) Request {
	class, ordinal := s.classOf(r.Index)
	l := s.classes[class].Load
	source := s.sources[class]
	if len(s.load.Mix) > 0 {
		random := rand.New(s.seed.source("conversation", int64(r.Index)))
		r.Class = class
		r.Prefix = l.Prefix
		r.Input = drawInput(l, random)
		r.Output = drawOutput(l, random)
	}
	switch {
	case source.File == nil:
	case ordinal < len(source.Unused):
		r.Text = source.Unused[ordinal]
		r.Output = cmp.Or(r.Output, source.File.outputOf(r.Text))
	default:
		r.NoPromptErr = source.TooFew
	}
	return r
}

// Digest hashes the first n conversations, to show whether two trials had the same ones.
func (s *Script) Digest(n int) Seed {
	return NewSeed("%x %d %s", s.seed, n, model.Hash(s.Used(n)))
}
