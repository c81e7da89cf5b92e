package stream

import (
	"bytes"
	"math"
	"time"

	"sweeptui/model"
)

// A Timing says which of a reply's tokens were already made when its first output arrived.
// TPOT divides the time after the first output by the remaining tokens only.
//
// Most streams have a chunk for each token. Others put several tokens in a chunk, hide their first tokens,
// or come through a gateway that passes chunks on in bursts.
type Timing struct {
	Early   int  // tokens already made at the first output; all of them if the reply came at once
	Bundled bool // the reply's chunks certainly hold several tokens each
	// EarlyIfHidden is the value of Early if the server counts first tokens that it never streams, such as reasoning.
	// It is 0 unless such hidden tokens explain the stream as well as bundling does.
	EarlyIfHidden int
	// LeastITLBucket is the lowest histogram bucket in which a gap between chunks counts as ITL. Shorter gaps are within a gateway's bursts.
	LeastITLBucket uint16
}

const (
	burstGap     = time.Millisecond       // chunks further apart than this are not of one burst
	flushGap     = 200 * time.Microsecond // a gateway passes on the chunks that it held faster than this
	fastestToken = 20 * time.Microsecond  // no engine makes a stream's tokens faster
)

// Thresholds for telling apart the kinds of stream.
const (
	atOnceRatio           = 20  // a reply may have come at once if its first output took this many times as long as the rest
	tokensPerMissingChunk = 50  // up to one token in this many may lack a chunk of its own, without suggesting bundled or hidden tokens
	hiddenTimeShare       = 0.8 // hidden tokens are plausible if this share of their estimated time fits before the first output
	burstGapRatio         = 10  // a gap within a burst is this many times shorter than the mean gap
)

// textSizes describes the text of a stream, which is the only sign of how many tokens each chunk holds.
type textSizes struct {
	bytes      int
	extraWords int // the words after the first in each chunk, summed

	firstBytes   int
	firstTokens  int // by the first chunk's own usage, which few servers send
	firstIsSpace bool
}

func (t *textSizes) add(text []byte, size int) {
	t.bytes += size
	for i := 1; i < len(text)-1; i++ {
		if text[i] == ' ' && text[i-1] != ' ' && text[i+1] != ' ' {
			t.extraWords++
		}
	}
}

func (t *textSizes) noteFirst(text []byte, c chunk) {
	t.firstBytes = c.size()
	t.firstTokens = c.usage.output
	t.firstIsSpace = len(text) > 0 && len(bytes.Trim(text, " ")) == 0 || string(text) == `\n`
}

// In the methods below, times count from the request, and gaps holds the histogram bucket of each time between chunks with output.
// A blank is a chunk whose token prints as nothing. Leading and later blanks come before and after the first output.

// dropPadding ignores a first chunk of white space that usage does not count as a token. Gateways send one to keep a stream open.
func (e *eventParser) dropPadding() {
	if e.sizes.firstIsSpace && e.outputChunks > 1 && e.outputChunks == e.usage.output+1 {
		e.outputChunks--
		e.firstAt = e.secondAt
		e.gaps = e.gaps[1:]
	}
}

// timing works out a finished reply's Timing.
func (e *eventParser) timing() Timing {
	tokens := e.usage.output
	if e.outputChunks == 0 {
		return Timing{Early: tokens / max(e.leadingBlanks, 1)}
	}
	if e.cameAtOnce() {
		return Timing{Early: tokens, LeastITLBucket: model.HistogramBuckets} // past the last bucket, so no gap counts as ITL
	}
	laterChunks := e.chunksAfterFirst()
	t := e.firstChunkTiming(laterChunks)

	var chunksInFirstBurst int
	chunksInFirstBurst, t.LeastITLBucket = e.bursts()
	// Chunks that arrived in one burst with the first were made before it too, so their share of the remaining tokens is also early.
	withBurst := func(early int) int {
		tokensInBurst := float64((tokens-early)*chunksInFirstBurst) / float64(max(laterChunks, 1))
		return early + int(math.Round(tokensInBurst))
	}
	t.Early = withBurst(t.Early)
	if t.EarlyIfHidden > 0 {
		t.EarlyIfHidden = withBurst(t.EarlyIfHidden)
	}
	return t
}

// bucketOf returns the bucket of a latency histogram, which is in milliseconds, that holds d.
func bucketOf(d time.Duration) uint16 { return uint16(model.Bucket(float64(d) / 1e6)) }

// cameAtOnce reports whether the whole reply was one burst, so that nothing is known of its pace.
func (e *eventParser) cameAtOnce() bool {
	span := e.endAt - e.firstAt
	if span < fastestToken*time.Duration(e.usage.output-1) {
		return true
	}
	if span > e.firstAt/atOnceRatio || e.endAt-e.lastAt >= burstGap {
		return false
	}
	// A fast engine spaces its tokens. A gateway that empties its buffer does not, though up to one gap in four may be longer.
	spaced := 0
	for _, gap := range e.gaps {
		if gap >= bucketOf(flushGap) {
			spaced++
		}
	}
	return e.meanGap() < burstGap && 4*spaced <= len(e.gaps)
}

// meanGap is the mean time between chunks with output, or 0 if there is only one.
func (e *eventParser) meanGap() time.Duration {
	return (e.lastAt - e.firstAt) / time.Duration(max(e.outputChunks-1, 1))
}

// chunksAfterFirst counts the chunks after the first output. The server may spend the time between its last text and its end
// on tokens that it does not send, so that time counts as the chunks that would fit in it at the mean gap.
func (e *eventParser) chunksAfterFirst() int {
	silent := e.laterBlanks
	if gap := e.meanGap(); gap > 0 {
		unsent := e.usage.output - e.outputChunks
		silent = max(silent, min(int((e.endAt-e.lastAt)/gap), unsent))
	}
	return e.outputChunks - 1 + silent
}

// firstChunkTiming counts the tokens up to the end of the first chunk with output.
func (e *eventParser) firstChunkTiming(laterChunks int) Timing {
	tokens := e.usage.output
	if e.sizes.firstTokens > 0 && e.sizes.firstTokens < tokens {
		return Timing{Early: e.sizes.firstTokens}
	}
	unexplained := tokens - e.leadingBlanks - 1 - laterChunks // tokens beyond one for each chunk
	if unexplained <= max(tokens/tokensPerMissingChunk, 1) {
		// A blank first chunk counts as a token only if the later chunks do not account for all tokens.
		blankTokens := max(min(e.leadingBlanks, tokens-1-laterChunks), 0)
		return Timing{Early: 1 + blankTokens}
	}

	// There are more tokens than chunks. If the server bundles them, share them out by the length of each chunk's text,
	// and count a blank as a chunk of average length.
	meanBytes := float64(e.sizes.bytes) / float64(e.outputChunks)
	bytesUntilFirst := float64(e.leadingBlanks)*meanBytes + float64(e.sizes.firstBytes)
	allBytes := float64(e.leadingBlanks+1+laterChunks) * meanBytes
	t := Timing{Early: max(int(math.Round(float64(tokens)*bytesUntilFirst/allBytes)), 1)}

	// Or the server hid its first tokens. That is plausible if the chunks are single words,
	// and the hidden tokens could have been made before the first output, at the pace of the visible ones.
	visible := laterChunks + e.sizes.extraWords
	hidden := tokens - 1 - visible
	singleWords := 4*e.sizes.extraWords < unexplained // extra words account for under a quarter of those tokens
	if singleWords && laterChunks > 0 {
		hiddenTime := float64(hidden) * float64(e.endAt-e.firstAt) / float64(visible)
		if hiddenTimeShare*hiddenTime <= float64(e.firstAt) {
			t.EarlyIfHidden = hidden + 1
		}
	}
	t.Bundled = t.EarlyIfHidden == 0
	return t
}

// bursts counts the chunks that arrived together with the first. If over three in four arrive together with their
// predecessor, a gateway is buffering them, and leastGap is the lowest bucket of the gaps between its bursts.
func (e *eventParser) bursts() (withFirst int, leastGap uint16) {
	burstBucket := bucketOf(min(e.meanGap()/burstGapRatio, burstGap))
	inBursts := 0
	for i, gap := range e.gaps {
		if gap >= burstBucket {
			continue
		}
		inBursts++
		if withFirst == i { // every gap so far was short
			withFirst++
		}
	}
	if 4*inBursts > 3*len(e.gaps) {
		return withFirst, burstBucket
	}
	return withFirst, 0
}
