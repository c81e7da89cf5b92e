package workload

import "time"

// A Conversation is the requests of one user, each of which waits for the reply to the one before.
type Conversation struct {
	Number int // within its trial, from 0
	Class  int // an index into the load's classes
	Turns  []Turn

	System string // real text for the system message
	Prefix int    // or the length in tokens of a synthetic one, which the whole class shares
	Recurs bool   // the server may have seen its text, so a random line is put before the first question to miss the cache

	// Restated says that each turn states its whole prompt. Otherwise a turn is added to the history, and so is its reply.
	Restated    bool
	BlockTokens int
	BlockScope  int  // a block is a run of tokens that a trace names by a hash id; equal ids match only within one scope
	OwnBlocks   bool // no other conversation has that scope
}

// A Turn is one request of a conversation.
type Turn struct {
	Input, Output int    // tokens; Input is only the new message, unless the conversation is restated
	Text          string // a real message, in place of Input

	Pause    time.Duration // since the end of the reply before it, which for a first turn is that of another conversation
	Earliest time.Duration // since the conversation began

	// Its prompt opens with the first Kept blocks of the turn before, and then with Blocks.
	Kept   int
	Blocks []int64

	Agents []Agent // sub-agents that start when this turn's reply has ended
}

// An Agent is a conversation within another, with a context of its own.
type Agent struct {
	Turns      []Turn
	Background bool // its parent goes on without waiting for it
}

// Requests counts the requests of some turns, with those of their agents.
func Requests(turns []Turn) int {
	n := len(turns)
	for i := range turns {
		for _, agent := range turns[i].Agents {
			n += Requests(agent.Turns)
		}
	}
	return n
}

// bytesPerToken stands in for a tokenizer. It is about right for English.
const bytesPerToken = 4

func estimatedTokens(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }
