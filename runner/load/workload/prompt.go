package workload

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A Seed names a stream of random numbers.
type Seed [2]uint64

// NewSeed makes a seed from a description.
func NewSeed(format string, args ...any) Seed {
	sum := sha256.Sum256(fmt.Appendf(make([]byte, 0, 128), format, args...)) // a constant size stays off the heap
	return Seed{binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])}
}

// source returns an independent generator for each use, such as "prefix", and each number n.
func (s Seed) source(use string, n int64) *rand.PCG {
	s = NewSeed("%x %s %d", s, use, n)
	return rand.NewPCG(s[0], s[1])
}

// blockSource returns the generator for the text of one block, a run of prompt tokens that a trace names by an id.
// For speed it does not hash, as the method source does. It multiplies by a large odd number to set neighbouring ids far apart.
func (s Seed) blockSource(id int64) *rand.PCG {
	return rand.NewPCG(s[0]^uint64(id), s[1]+uint64(id)*0x9e3779b97f4a7c15)
}

// An Alphabet is what synthetic prompts are made of: token ids, or words.
type Alphabet struct {
	pieces []uint64 // the bytes of each id or word with its separator; all have one width, so writing one is a single store
	width  int      // of a piece, in bytes
	text   bool     // the pieces are words

	// A text prompt of n words counts as Template + n x PerWord tokens. Template is what the chat template adds.
	Template, PerWord float64
}

// LargeVocabulary is the vocabulary size from which the usual token ids, 1000 to 9999, are valid.
const LargeVocabulary = 10_000

// TokenIDs returns ids that are ordinary tokens in a vocabulary of the given size. Tokenizers keep their special
// tokens among the first thousand ids or at the very end. Only test models have under LargeVocabulary tokens.
func TokenIDs(vocabulary int) Alphabet {
	from, to := 1000, LargeVocabulary
	if vocabulary < LargeVocabulary {
		to = min(max(vocabulary, 2), 1000)
		digits := len(strconv.Itoa(to - 1))
		// Skip the lowest two fifths, where a small vocabulary has its special and byte tokens. All ids must have as many digits.
		from = max(to*2/5, int(math.Pow10(digits-1)))
	}
	a := Alphabet{pieces: make([]uint64, 0, to-from), PerWord: 1}
	for id := from; id < to; id++ {
		a.add(strconv.Itoa(id) + ",")
	}
	return a
}

// Each of these is one token in the common tokenizers.
const words = `able also area away back ball bank base bear best bill bird blue boat body book born both call
card care case city club cold come cost dark data date deal deep door down draw drop each east easy edge else even
ever face fact fall farm fast feel file film find fine fire fish five food foot form four free from full game girl
give goal gold good grow hair half hall hand hard have head hear heat help here high hill hold home hope hour idea
into iron item join just keep kind king know lake land last late lead left less life like line list live long look
loss love main make many mark mean meet milk mind moon more most move much must name near need news next note once
only open over page park part pass past path plan play pull push race rain rate read real rest rich ring rise risk
road rock role room rule safe salt same sand save seat seed ship shop show side sign size skin slow snow soft song
soon star stay step stop sure take talk team tell term test text time town tree true turn type unit very view wait
walk wall want warm wave week well west wide wind wood word work year`

// Words returns an alphabet of English words. Each counts as one token until the caller measures and sets PerWord.
func Words() Alphabet {
	a := Alphabet{text: true, PerWord: 1}
	for word := range strings.FieldsSeq(words) {
		a.add(word + " ")
	}
	return a
}

func (a *Alphabet) add(piece string) {
	var padded [8]byte
	a.width = copy(padded[:], piece)
	a.pieces = append(a.pieces, binary.LittleEndian.Uint64(padded[:]))
}

// count returns how many pieces make the given number of tokens, not counting the chat template.
func (a Alphabet) count(tokens float64) int { return int(math.Round(tokens / a.PerWord)) }

// draw appends n random pieces.
func (a Alphabet) draw(out []byte, n int, source *rand.PCG) []byte {
	at := len(out)
	end := at + n*a.width
	out = append(out, make([]byte, n*a.width+8)...) // each store writes 8 bytes, so leave room after the last piece
	size := uint64(len(a.pieces))
	for at < end {
		// One random number picks four pieces, with 16 bits for each.
		bits := source.Uint64()
		for i := 0; i < 4 && at < end; i++ {
			pick := (bits & 0xffff) * size >> 16
			binary.LittleEndian.PutUint64(out[at:], a.pieces[pick])
			at += a.width
			bits >>= 16
		}
	}
	return out[:end]
}

// appendPrompt writes a synthetic prompt as a JSON value: first what it shares with others, then its own part.
func (a Alphabet) appendPrompt(out []byte, r Request, seed Seed) []byte {
	open := byte('[')
	closing := byte(']')
	if a.text {
		open, closing = '"', '"'
	}
	out = append(out, open)
	left := max(a.count(float64(r.Input)-a.Template), 1)
	addPart := func(n int, use string, id int64) {
		n = min(n, left)
		if n > 0 {
			out = a.draw(out, n, seed.source(use, id))
			left -= n
		}
	}
	addPart(min(a.count(float64(r.Prefix)), left-1), "prefix", 0)
	if r.ConversationID == 0 { // a request on its own
		for _, id := range r.Blocks {
			addPart(a.count(float64(r.BlockTokens)), "block", id)
		}
		addPart(left, "request", int64(r.Index))
	} else {
		// A conversation repeats thousands of blocks in each turn, which is too many to hash a seed for each.
		// Equal ids give equal text only among requests with the same BlockScope.
		scope := NewSeed("%x scope %d", seed, r.BlockScope)
		size := max(a.count(float64(r.BlockTokens)), 1)
		for _, id := range r.Blocks {
			n := min(size, left)
			out = a.draw(out, n, scope.blockSource(id))
			left -= n
		}
		addPart(left, "session", r.ConversationID)
	}
	out[len(out)-1] = closing // in place of the last piece's separator
	return out
}
