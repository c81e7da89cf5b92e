package workload

import "sync"

// Seen models a prefix cache of unlimited size: it holds the system messages and blocks that conversations have sent.
type Seen struct {
	mu             sync.Mutex
	systemMessages map[systemMessage]bool
	blocks         map[scopedBlock]bool
}

type systemMessage struct {
	class int
	text  string
}

type scopedBlock struct {
	scope int
	id    int64
}

// Add notes the present turn of a history, and returns how many of its leading tokens the server has had before.
func (s *Seen) Add(h *History) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.blocks == nil {
		s.systemMessages = map[systemMessage]bool{}
		s.blocks = map[scopedBlock]bool{}
	}
	c := h.conversation
	sentBefore := h.counted > 0
	switch {
	case sentBefore && !c.Restated:
		return h.counted + h.replyTokens
	case sentBefore && len(h.blocks) == 0:
		return h.counted // without blocks, each prompt goes on where the last one ended
	case sentBefore:
		kept := h.Turn().Kept
		return (kept + s.addBlocks(c.BlockScope, h.blocks[kept:])) * c.BlockTokens
	case len(h.blocks) > 0:
		return s.addBlocks(c.BlockScope, h.blocks) * c.BlockTokens
	}
	system := systemMessage{c.Class, c.System}
	if !s.systemMessages[system] {
		s.systemMessages[system] = true
		return 0
	}
	return c.Prefix + estimatedTokens(c.System)
}

// addBlocks returns how many of the leading blocks were known.
func (s *Seen) addBlocks(scope int, ids []int64) (known int) {
	for i, id := range ids {
		block := scopedBlock{scope, id}
		if s.blocks[block] && known == i {
			known++
		}
		s.blocks[block] = true
	}
	return known
}
