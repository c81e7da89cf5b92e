package workload

import "time"

// A Conversation is the requests of one user, each of which waits for the reply to the one before.
type Conversation struct {
	Number int // within its trial, from 0
	Class  int // an index into the load's classes
	Turns  []Turn

	System    string // real text for the system message
	Prefix    int    // the length in tokens of a synthetic system message, used if System is empty; the whole class shares it
	MayRepeat bool   // a trace's conversation may be sent again, so a random line is put before its first question to miss the cache

	// WholePrompts says that each turn describes its entire prompt, as some traces do.
	// Otherwise a turn is one new message, which is sent after the earlier messages and the server's replies.
	WholePrompts bool

	// A block is a run of prompt tokens that a trace names by a hash id. Equal ids get equal text.
	BlockTokens int  // in each block
	BlockScope  int  // equal ids get equal text only among conversations with the same number here
	OwnBlocks   bool // no other conversation has that scope
}

// A Turn is one request of a conversation.
type Turn struct {
	Input, Output int    // tokens; Input is only the new message, unless the conversation has WholePrompts
	Text          string // a real message, in place of Input

	Pause    time.Duration // the wait after the previous reply; for a first turn, after the user's previous conversation
	Earliest time.Duration // the turn is not sent before this time, counted from the conversation's start

	// The prompt begins with the first SharedBlocks blocks of the previous turn, followed by Blocks.
	SharedBlocks int
	Blocks       []int64

	SubAgents []SubAgent // sub-agents that start when this turn's reply has ended
}

// A SubAgent is a conversation that another one starts, as a coding agent does. It has a context of its own.
type SubAgent struct {
	Turns      []Turn
	Background bool // its parent goes on without waiting for it
}

// Requests counts the requests of some turns, including those of their sub-agents.
func Requests(turns []Turn) int {
	n := len(turns)
	for i := range turns {
		for _, agent := range turns[i].SubAgents {
			n += Requests(agent.Turns)
		}
	}
	return n
}

// bytesPerToken stands in for a tokenizer. It is about right for English.
const bytesPerToken = 4

func estimatedTokens(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }
