package demo

import "slices"

// kvTokens is how much of the KV cache a running sequence holds: its prompt, its output so far, and its next token.
func (s *sequence) kvTokens() int { return len(s.prompt) + s.decoded + 1 }

func (o options) kvCapacity() int { return o.tp * o.kvTokensPerGPU }

func (e *engine) kvUsed() (tokens int) {
	for _, s := range e.running {
		tokens += s.kvTokens()
	}
	return tokens
}

// preempt sends the newest sequences back to the head of the queue until the rest fit, and returns how many
// tokens of the KV cache are free. A preempted sequence has to be prefilled again.
func (e *engine) preempt() (free int) {
	free = e.kvCapacity() - e.kvUsed()
	for free < 0 {
		last := len(e.running) - 1
		s := e.running[last]
		s.preempted = true
		e.running = e.running[:last]
		e.waiting = slices.Insert(e.waiting, 0, s)
		e.totals.preemptions++
		free += s.kvTokens()
	}
	return free
}
