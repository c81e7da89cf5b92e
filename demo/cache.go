package demo

import (
	"container/list"
	"hash/maphash"
	"slices"
)

const (
	blockTokens = 16
	// maxCacheTokens bounds the simulation's own memory.
	maxCacheTokens = 1 << 22
)

// A prefixCache remembers sequences in blocks, each keyed by a hash of all the tokens up to its end.
// When it is full, the least recently used block is evicted.
type prefixCache struct {
	seed     maphash.Seed
	capacity int // blocks
	blocks   map[uint64]*list.Element
	byUse    list.List // the blocks' hashes, most recently used first
}

func newPrefixCache(tokens int) *prefixCache {
	return &prefixCache{seed: maphash.MakeSeed(), capacity: min(tokens, maxCacheTokens) / blockTokens, blocks: map[uint64]*list.Element{}}
}

// add remembers a sequence, and returns how many of its leading tokens were
// known. The last token is always computed, since it yields the first output.
func (c *prefixCache) add(tokens []uint32) (cached int) {
	hashes := c.hashes(tokens)
	for _, hash := range hashes {
		if c.blocks[hash] == nil {
			break
		}
		cached += blockTokens
	}
	// Going backward makes a sequence's last block the first to be evicted, since no block is of use without those before it.
	for _, hash := range slices.Backward(hashes) {
		if known := c.blocks[hash]; known != nil {
			c.byUse.MoveToFront(known)
		} else {
			c.blocks[hash] = c.byUse.PushFront(hash)
		}
	}
	for len(c.blocks) > c.capacity {
		delete(c.blocks, c.byUse.Remove(c.byUse.Back()).(uint64))
	}
	return cached
}

// hashes returns a hash for each whole block that ends before the last token.
func (c *prefixCache) hashes(tokens []uint32) (hashes []uint64) {
	var block struct {
		before uint64 // the hash of the previous block
		tokens [blockTokens]uint32
	}
	for ; len(tokens) > blockTokens; tokens = tokens[blockTokens:] {
		copy(block.tokens[:], tokens)
		block.before = maphash.Comparable(c.seed, block)
		hashes = append(hashes, block.before)
	}
	return hashes
}

func (c *prefixCache) reset() {
	clear(c.blocks)
	c.byUse.Init()
}

// withReply returns the prompt and reply of a finished chat request, which are the prefix of its next turn's prompt.
// Every token of a simulated reply is tokenText.
func (s *sequence) withReply() []uint32 {
	return slices.Concat(s.prompt, turnOpening("assistant"), slices.Repeat(tokenize(tokenText), s.decoded))
}

// turnOpening is the chat template's tokens before a message.
func turnOpening(role string) []uint32 { return tokenize("<turn> " + role) }

// isChat reports whether a prompt went through the chat template.
func (s *sequence) isChat() bool { return s.prompt[0] == turnToken }

var turnToken = turnOpening("")[0]
