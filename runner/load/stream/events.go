package stream

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sweeptui/model"
)

// ErrNoUsage means that a stream did not say how many tokens it held. Counting chunks is no substitute, since a chunk may hold several tokens.
var ErrNoUsage = errors.New("the server sent no usage, so tokens cannot be counted; it must honour stream_options.include_usage")

// An eventParser reads the server-sent events of one streamed completion, and keeps its times and counts. A chunk is one event's JSON.
type eventParser struct {
	lines        lineJoiner
	pending      []byte // data lines that are not yet a whole JSON value
	inErrorEvent bool
	// Most chunks differ from the one before only in their text. These are the bytes around it.
	textPrefix, textSuffix []byte

	keepText  bool   // the reply is needed, for a conversation's next prompt
	replyText []byte // the text of all chunks so far, still escaped

	dataLines                  int
	outputChunks               int           // chunks with output
	leadingBlanks, laterBlanks int           // chunks whose token prints as nothing, before and after the first output
	sizes                      textSizes     // for estimating how many tokens each chunk holds
	firstAt, secondAt, lastAt  time.Duration // when the first, second and last chunk with output arrived
	endAt                      time.Duration // when the output ended
	gaps                       []uint16      // the histogram bucket of each time between chunks with output
	usage                      usage
	finished, done             bool // a finish_reason has come; [DONE] has come
	doneAt                     time.Duration
	nonEventText               []byte // the start of the body, for the error if it is no event stream
	err                        error
}

func (e *eventParser) reset() {
	*e = eventParser{
		lines: e.lines[:0], pending: e.pending[:0], gaps: e.gaps[:0], replyText: e.replyText[:0],
		textPrefix: e.textPrefix[:0], textSuffix: e.textSuffix[:0],
	}
}

func (e *eventParser) feed(data []byte, now time.Duration) {
	for len(data) > 0 && e.err == nil && !e.done {
		line, rest, whole := e.lines.next(data)
		data = rest
		if whole {
			e.readLine(line, now)
		}
		if len(e.lines)+len(e.pending) > maxEvent {
			e.err = errors.New("an event is over 16 MB")
		}
	}
}

func (e *eventParser) readLine(line []byte, now time.Duration) {
	if len(line) == 0 {
		e.inErrorEvent = false
		if len(e.pending) > 0 {
			e.err = fmt.Errorf("an event is not JSON: %s", e.pending)
		}
		return
	}
	// Nearly every line is data, so it is looked for first.
	if value, ok := bytes.CutPrefix(line, []byte("data:")); ok && !e.inErrorEvent {
		e.readData(bytes.TrimSpace(value), now)
		return
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	name := string(bytes.TrimPrefix(field, []byte("\ufeff")))
	switch {
	case name == "error" || name == "data" && e.inErrorEvent:
		e.fail(value)
	case name == "data":
		e.readData(value, now)
	case name == "event":
		e.inErrorEvent = string(value) == "error"
	case name != "" && e.dataLines == 0 && len(e.nonEventText) < maxMessage:
		e.nonEventText = append(e.nonEventText, line...)
	}
}

func (e *eventParser) fail(body []byte) {
	e.err = fmt.Errorf("error in the stream: %s", Message(body))
}

func (e *eventParser) readData(data []byte, now time.Duration) {
	e.dataLines++
	switch {
	case len(e.pending) > 0:
		e.pending = append(append(e.pending, '\n'), data...)
		// Parsing a large event again after each of its lines would take quadratic time, so wait for a line that could end it.
		if len(e.pending) > maxMessage && !bytes.HasSuffix(data, []byte("}")) {
			return
		}
		data = e.pending
	case e.differsOnlyInText(data):
		text := data[len(e.textPrefix) : len(data)-len(e.textSuffix)]
		e.sizes.add(text, len(text))
		e.addToReply(text)
		e.recordOutput(now)
		return
	case string(data) == "[DONE]":
		e.done = true
		e.doneAt = now
		return
	case len(data) == 0:
		return
	}
	c, ok := parseChunk(data)
	if !ok {
		e.pending = append(e.pending[:0], data...)
		return
	}
	e.recordChunk(c, data, now)
	e.pending = e.pending[:0]
}

// differsOnlyInText reports whether data equals the last parsed chunk but for its text, which must not be empty.
// Such a chunk needs no parsing.
func (e *eventParser) differsOnlyInText(data []byte) bool {
	from := len(e.textPrefix)
	to := len(data) - len(e.textSuffix)
	if from == 0 || from >= to || !bytes.HasPrefix(data, e.textPrefix) || !bytes.HasSuffix(data, e.textSuffix) {
		return false
	}
	for ; from < to && data[from] != '"'; from++ { // an unescaped quote would mean that more than the text differs
		if data[from] == '\\' {
			from++
		}
	}
	return from == to
}

func (e *eventParser) recordChunk(c chunk, data []byte, now time.Duration) {
	if c.failed {
		e.fail(data)
		return
	}
	if c.usage.known {
		e.usage = c.usage
	}
	isBlank := c.hasChoice && !c.hasRole && !c.hasOutput
	text := cmp.Or(c.answer, c.reasoning)
	switch {
	case c.hasOutput:
		e.sizes.add(text.of(data), c.size())
		e.addToReply(c.reasoning.of(data))
		e.addToReply(c.answer.of(data))
		if e.outputChunks == 0 {
			e.sizes.noteFirst(text.of(data), c)
		}
		e.recordOutput(now)
	case isBlank && e.outputChunks == 0:
		e.leadingBlanks++
		if e.leadingBlanks == 1 {
			e.firstAt = now
		}
	case isBlank && !c.finished && !e.finished:
		e.laterBlanks++
	}
	if c.hasChoice && !e.finished {
		e.endAt = now
	}
	e.finished = e.finished || c.finished
	e.textPrefix = e.textPrefix[:0]
	if c.hasOutput && text.size() == c.size() { // this text is all of its output
		e.textPrefix = append(e.textPrefix, data[:text.from]...)
		e.textSuffix = append(e.textSuffix[:0], data[text.to:]...)
	}
}

func (e *eventParser) addToReply(text []byte) {
	if !e.keepText {
		return
	}
	e.replyText = append(e.replyText, text...)
	if len(e.replyText) > maxReply {
		e.err = errors.New("the reply is over 64 MB")
	}
}

// reply returns replyText as one JSON string. It unquotes and quotes the text again,
// since a server may split a character between chunks, or stop in the middle of one.
func (e *eventParser) reply() []byte {
	quoted := slices.Concat([]byte(`"`), e.replyText, []byte(`"`))
	text, _ := jsontext.AppendUnquote(nil, quoted) // both calls replace what is not UTF-8
	quoted, _ = jsontext.AppendQuote(quoted[:0], text)
	return quoted
}

func (e *eventParser) recordOutput(now time.Duration) {
	e.outputChunks++
	if e.outputChunks == 1 {
		e.firstAt = now
	} else if e.outputChunks <= model.MaxTokens {
		e.gaps = append(e.gaps, uint16(model.Bucket(float64(now-e.lastAt)/1e6)))
	} else {
		e.err = errors.New("the stream has over 10 million chunks")
	}
	if e.outputChunks == 2 {
		e.secondAt = now
	}
	e.lastAt = now
	e.endAt = now
}

func (e *eventParser) result() Result {
	e.dropPadding() // ignores a first chunk of white space that only kept the connection open
	r := Result{First: e.firstAt, End: e.endAt, Input: e.usage.input, Output: e.usage.output, Cached: e.usage.cached, Gaps: e.gaps, Err: e.err}
	if e.outputChunks > 0 {
		r.GapSum = e.lastAt - e.firstAt
	}
	switch {
	case e.err != nil:
	case e.dataLines == 0 && len(e.nonEventText) > 0:
		r.Err = fmt.Errorf("%w: %s", ErrNotStream, Message(e.nonEventText))
	case !e.done && !e.finished:
		r.Err = errors.New("the stream ended early, with no finish reason")
	case e.outputChunks > 0 && !e.usage.known:
		r.Err = ErrNoUsage
	// A reply may be all blank tokens. That takes at least two blank chunks, or one if usage counts a single token.
	case r.Output == 0 || e.outputChunks == 0 && e.leadingBlanks < min(r.Output, 2):
		r.Err = ErrNoTokens
	default:
		r.Timing = e.timing()
	}
	return r
}

// ErrNoTokens means that the answer was well formed but empty.
var ErrNoTokens = errors.New("the answer has no tokens")
