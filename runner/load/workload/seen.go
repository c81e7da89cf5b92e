package workload

import "sync"

// An IdealCache models a prefix cache of unlimited size, to give the best hit rate that a load allows.
// It holds the system messages and blocks that conversations have sent. A block is a run of prompt tokens that a trace names by an id.
type IdealCache struct {
	mu             sync.Mutex
	systemMessages map[systemMessage]bool
	blocks         map[scopedBlock]bool
}

type systemMessage struct {
	class int
	text  string
}

// A scopedBlock identifies a block. Equal ids name the same tokens only within one scope, such as one conversation.
type scopedBlock struct {
	scope int
	id    int64
}

// Add records the request that a conversation is about to send, and returns how many of its leading tokens would hit the cache.
// h is the conversation so far, and h.blocks are the blocks of that request.
func (s *IdealCache) Add(h *History) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.blocks == nil {
		s.systemMessages = map[systemMessage]bool{}
		s.blocks = map[scopedBlock]bool{}
	}
	c := h.conversation
	sentBefore := h.promptTokens > 0
	switch {
	case sentBefore && !c.WholePrompts: // a turn is only a new message, sent after the previous prompt and its reply
		return h.promptTokens + h.replyTokens
	case sentBefore && len(h.blocks) == 0:
		return h.promptTokens // without blocks, each prompt goes on where the last one ended
	case sentBefore:
		shared := h.Turn().SharedBlocks // the leading blocks that it shares with the previous turn
		return (shared + s.addBlocks(c.BlockScope, h.blocks[shared:])) * c.BlockTokens
	case len(h.blocks) > 0:
		return s.addBlocks(c.BlockScope, h.blocks) * c.BlockTokens
	}
	system := systemMessage{c.Class, c.System}
	if !s.systemMessages[system] {
		s.systemMessages[system] = true
		return 0
	}
	return c.Prefix + estimatedTokens(c.System) // Prefix is the length of a synthetic system message, used in place of System
}

// addBlocks adds blocks to the cache, and returns how many of the leading ones it already held.
func (s *IdealCache) addBlocks(scope int, ids []int64) (known int) {
	for i, id := range ids {
		block := scopedBlock{scope, id}
		if s.blocks[block] && known == i {
			known++
		}
		s.blocks[block] = true
	}
	return known
}
