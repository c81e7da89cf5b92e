package workload

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"iter"
	"math"
	"strconv"
	"strings"

	"sweeptui/model"
)

// blockID turns a hash id into a number. A hash id is a trace's name for one block of a prompt's tokens: requests with
// the same leading ids share a prefix. An id that is not an int64 is hashed.
func blockID(written string) int64 {
	if id, err := strconv.ParseInt(strings.TrimSuffix(written, ".0"), 10, 64); err == nil {
		return id
	}
	hash := fnv.New64a()
	hash.Write([]byte(written))
	return int64(hash.Sum64())
}

// blockSizes is what a trace's file says about the tokens that one hash id stands for.
type blockSizes struct {
	present bool // some request has hash ids
	tokens  int  // 0 if the file does not tell
	largest int  // with a larger block, some request would have too many ids for its length
}

// A sizeRange holds the block sizes from least to most.
type sizeRange struct{ least, most int }

func (r *sizeRange) narrow(least, most int) {
	r.least = max(r.least, least)
	r.most = min(r.most, most)
}

func (r sizeRange) has(size int) bool { return r.least <= size && size <= r.most }

// A blockShape is the length of a request's prompt in tokens, and how many hash ids it has.
type blockShape struct{ input, ids int }

// shapesOf yields the shape of each request of a trace.
func shapesOf(rows []TraceEntry) iter.Seq[blockShape] {
	return func(yield func(blockShape) bool) {
		for _, r := range rows {
			if !yield(blockShape{r.Input, len(r.Blocks)}) {
				return
			}
		}
	}
}

// infer finds a block size at which every request has one hash id for each block, unless the file has stated the size.
// usual is the size that the file's format normally has, or 0.
func (b *blockSizes) infer(shapes iter.Seq[blockShape], usual int) {
	// Some traces give a partial last block an id, so that ids = ceil(input/size). In others, ids = floor(input/size).
	// The loop solves each of these for the size.
	withPartial := sizeRange{1, math.MaxInt}
	withoutPartial := sizeRange{1, math.MaxInt}
	b.largest = math.MaxInt
	for r := range shapes {
		ids := r.ids
		if ids == 0 {
			continue
		}
		b.present = true
		withoutPartial.narrow(r.input/(ids+1)+1, r.input/ids)
		withPartial.narrow((r.input+ids-1)/ids, math.MaxInt)
		if ids > 1 {
			withPartial.narrow(1, (r.input-1)/(ids-1))
			b.largest = min(b.largest, r.input/(ids-1))
		}
	}
	fallback := cmp.Or(usual, mooncakeBlockSize)
	switch {
	case b.tokens > 0: // the file states it
	case b.largest == math.MaxInt || withPartial.has(fallback) || withoutPartial.has(fallback):
		b.tokens = fallback
	default:
		b.tokens = pickSize(withPartial, withoutPartial)
		if b.tokens == 0 && fallback <= b.largest { // no size fits exactly, so take the ids to cover only the start of each prompt
			b.tokens = fallback
		}
	}
}

// pickSize prefers a power of two, as servers do. It returns 0 if both ranges are empty.
func pickSize(withPartial, withoutPartial sizeRange) int {
	for _, sizes := range []sizeRange{withPartial, withoutPartial} {
		for size := 1; size <= model.MaxTokens; size *= 2 {
			if sizes.has(size) {
				return size
			}
		}
	}
	switch {
	case withPartial.has(withPartial.least):
		return withPartial.least
	case withoutPartial.has(withoutPartial.most):
		return withoutPartial.most
	}
	return 0
}

func (b blockSizes) sizeFor(l model.Load) int { return cmp.Or(l.BlockSize, b.tokens) }

// check returns an error if the block size, from the load or else from the file, is unknown or too large.
func (b blockSizes) check(l model.Load) error {
	size := b.sizeFor(l)
	switch {
	case !b.present:
		return nil
	case size == 0:
		return errors.New("has hash ids that fit no one block size; set block-size to the tokens that each id stands for")
	case size > b.largest:
		return fmt.Errorf("has a request with too many hash ids for blocks of %d tokens; set block-size to %d or less", size, b.largest)
	}
	return nil
}
