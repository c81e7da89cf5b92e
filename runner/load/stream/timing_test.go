package stream

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

const (
	tokenTime   = 11 * time.Millisecond
	prefillTime = 50 * time.Millisecond
)

// A sentChunk is a chunk of text. It arrives when the server has made the token numbered lastToken, from 1.
type sentChunk struct {
	text      string
	lastToken int
}

// chunked splits a reply into chunks of size tokens. Every token has the given text.
func chunked(tokens, size int, text string) (chunks []sentChunk) {
	for done := 0; done < tokens; done += size {
		n := min(size, tokens-done)
		chunks = append(chunks, sentChunk{strings.Repeat(text, n), done + n})
	}
	return chunks
}

// buffered delays chunks until size of them have gathered, as a gateway does.
func buffered(chunks []sentChunk, size int) []sentChunk {
	for i := range chunks {
		chunks[i].lastToken = chunks[min((i/size+1)*size, len(chunks))-1].lastToken
	}
	return chunks
}

// withoutText blanks the chunks from index from up to to, as for tokens that print as nothing.
func withoutText(chunks []sentChunk, from, to int) []sentChunk {
	for i := from; i < to; i++ {
		chunks[i].text = ""
	}
	return chunks
}

// receiveTimed receives a reply from a server that makes a token every tokenTime.
func receiveTimed(tokens int, chunks []sentChunk) Result {
	var r response
	r.reset(time.Time{}, func() {})
	r.feed([]byte(chunkedHead), 0) // the HTTP headers; feed takes bytes and their time of arrival
	madeAt := func(token int) time.Duration { return prefillTime + time.Duration(token-1)*tokenTime }
	for _, c := range chunks {
		r.feed([]byte(event(fmt.Sprintf(`{"choices":[{"text":%q}]}`, c.text))), madeAt(c.lastToken))
	}
	usage := fmt.Sprintf(`{"usage":{"completion_tokens":%d}}`, tokens)
	r.feed([]byte(event(finishEvent)+event(usage)+event(doneEvent)+endOfChunks), madeAt(tokens))
	return r.result(nil)
}

// Timing.Early counts the tokens already made at the first output. With those left out, TPOT must equal tokenTime however the reply is chunked.
func TestTPOTDividesTimeAmongTheTokensThatArrivedInIt(t *testing.T) {
	for name, c := range map[string]struct {
		tokens int
		chunks []sentChunk
		hidden bool // the server counts first tokens that it never streams, so Timing.EarlyIfHidden applies in place of Early
	}{
		"a chunk for each token":           {100, chunked(100, 1, " the"), false},
		"20 tokens in a chunk":             {64, chunked(64, 20, " the"), false},
		"20 tokens without spaces":         {64, chunked(64, 20, "字"), false},
		"one token, then three at a time":  {100, append(chunked(1, 1, " the"), shifted(chunked(99, 3, " the"), 1)...), false},
		"a gateway's bursts":               {100, buffered(chunked(100, 1, " the"), 80), false},
		"bursts of chunks of 4":            {400, buffered(chunked(400, 4, " the"), 40), false},
		"first tokens without text":        {100, withoutText(chunked(100, 1, " the"), 0, 90), false},
		"last tokens without text":         {100, withoutText(chunked(100, 1, " the"), 1, 100), false},
		"last tokens not sent":             {100, chunked(10, 1, " the"), false},
		"first tokens hidden":              {100, chunked(100, 1, " the")[90:], true},
		"a third hidden, before long text": {99, chunked(99, 1, " elephant")[33:], true},
	} {
		got := receiveTimed(c.tokens, c.chunks)
		early := got.Timing.Early
		if c.hidden {
			early = got.Timing.EarlyIfHidden
		}
		tpot := float64(got.End-got.First) / float64(c.tokens-early)
		if got.Err != nil || math.Abs(tpot/float64(tokenTime)-1) > 0.01 || (got.Timing.EarlyIfHidden > 0) != c.hidden {
			t.Errorf("%s: TPOT is %v, with %+v and error %v", name, time.Duration(tpot), got.Timing, got.Err)
		}
	}
}

// shifted delays the chunks, in place, by the time of so many tokens.
func shifted(chunks []sentChunk, tokens int) []sentChunk {
	for i := range chunks {
		chunks[i].lastToken += tokens
	}
	return chunks
}

func TestAReplyThatComesAtOnceHasNoTPOT(t *testing.T) {
	for _, chunks := range [][]sentChunk{chunked(50, 50, " the"), buffered(chunked(50, 1, " the"), 50), chunked(50, 1, " the")[49:]} {
		if got := receiveTimed(50, chunks); got.Timing.Early != 50 {
			t.Errorf("%d chunks: %+v", len(chunks), got.Timing)
		}
	}
}

// Gaps below Timing.LeastITLBucket do not count as ITL. That must leave only the three gaps between the four bursts.
func TestGapsWithinAGatewaysBurstsAreNotITL(t *testing.T) {
	got := receiveTimed(100, buffered(chunked(100, 1, " the"), 25))
	counted := 0
	for _, gap := range got.Gaps {
		if gap >= got.Timing.LeastITLBucket {
			counted++
		}
	}
	if counted != 3 {
		t.Errorf("%d gaps count, of four bursts", counted)
	}
}

func TestAStallIsNotTakenForTheEndOfABurst(t *testing.T) {
	chunks := chunked(100, 1, " the")
	shifted(chunks[90:], 2000) // a stall of 22 s before the last ten tokens
	var e eventParser
	for _, c := range chunks {
		e.feed([]byte("data: "+wordEvent+"\n\n"), time.Duration(c.lastToken)*tokenTime)
	}
	e.usage = usage{output: 100, known: true}
	if got := e.timing(); got != (Timing{Early: 1}) { // as for any reply with a chunk for each token
		t.Errorf("got %+v", got)
	}
}

func TestAnOpeningSpaceThatIsNoTokenDoesNotSetTTFT(t *testing.T) {
	padding := sentChunk{" ", -3} // arrives before the first token is made
	if got := receiveTimed(10, append([]sentChunk{padding}, chunked(10, 1, " the")...)); got.First != prefillTime {
		t.Errorf("after padding, TTFT is %v", got.First)
	}
	if got := receiveTimed(10, chunked(10, 1, " ")); got.First != prefillTime || len(got.Gaps) != 9 {
		t.Errorf("with tokens that are spaces: %+v", got)
	}
}

// The first chunk says that 7 tokens have been made, although its text is one letter.
func TestAChunksOwnUsageIsBelieved(t *testing.T) {
	counted := func(tokens int) string {
		return fmt.Sprintf(`{"choices":[{"text":"a"}],"usage":{"completion_tokens":%d}}`, tokens)
	}
	if got := receive(streamOf(counted(7), counted(8), counted(9), doneEvent)...); got.Timing.Early != 7 {
		t.Errorf("got %+v", got.Timing)
	}
}

func TestAFastEngineIsToldFromAGatewayThatEmptiesItsBuffer(t *testing.T) {
	const tokens = 40
	for name, c := range map[string]struct {
		after  func(token time.Duration) time.Duration // when a token arrives, counted from the first
		atOnce bool                                    // the reply must count as having come all at once
	}{
		"a token every 0.4 ms":      {func(i time.Duration) time.Duration { return i * 400 * time.Microsecond }, false},
		"the same, read in pairs":   {func(i time.Duration) time.Duration { return i / 2 * 800 * time.Microsecond }, false},
		"2 ms each, read by eights": {func(i time.Duration) time.Duration { return i / 8 * 16 * time.Millisecond }, false},
		"a flush":                   {func(i time.Duration) time.Duration { return i * 50 * time.Microsecond }, true},
		"a flush with one pause":    {func(i time.Duration) time.Duration { return i / 20 * 3 * time.Millisecond }, true},
	} {
		var e eventParser
		for i := range time.Duration(tokens) {
			e.feed([]byte("data: "+wordEvent+"\n\n"), 2*time.Second+c.after(i))
		}
		e.usage = usage{output: tokens, known: true}
		if got := e.timing(); (got.Early == tokens) != c.atOnce {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
