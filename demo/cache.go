package demo

import "hash/maphash"

const (
	blockTokens = 16
	cacheBlocks = 1 << 16
)

// A prefixCache remembers prompts in blocks, each known by all the tokens up to its end.
type prefixCache struct {
	seed   maphash.Seed
	blocks map[uint64]struct{}
}

func newPrefixCache() *prefixCache {
	return &prefixCache{seed: maphash.MakeSeed(), blocks: map[uint64]struct{}{}}
}

// add remembers a prompt, and returns how many of its leading tokens were
// known. The last token is always computed, since it yields the first output.
func (c *prefixCache) add(prompt []uint32) (cached int) {
	if len(c.blocks) > cacheBlocks {
		c.reset()
	}
	var block struct {
		before uint64
		tokens [blockTokens]uint32
	}
	for ; len(prompt) > blockTokens; prompt = prompt[blockTokens:] {
		copy(block.tokens[:], prompt)
		block.before = maphash.Comparable(c.seed, block)
		if _, known := c.blocks[block.before]; known {
			cached += blockTokens
		}
		c.blocks[block.before] = struct{}{}
	}
	return cached
}

func (c *prefixCache) reset() { clear(c.blocks) }
