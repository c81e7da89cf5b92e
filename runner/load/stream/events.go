package stream

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sweeptui/model"
)

// ErrNoUsage means that a stream did not say how many tokens it held. Counting chunks is no substitute, since a chunk may hold several tokens.
var ErrNoUsage = errors.New("the server sent no usage, so tokens cannot be counted; it must honour stream_options.include_usage")

// events reads server-sent events and keeps the times and counts of one completion. A stream here is that streamed response.
type events struct {
	lines   lineJoiner
	pending []byte // data lines that are not yet a whole JSON value
	isError bool   // the event is named "error"
	// Most chunks differ from the one before only in their text. These are the bytes around it.
	before, after []byte

	keepText  bool   // the reply is needed, for a conversation's next prompt
	replyText []byte // the text of all chunks so far, still escaped

	seen                int           // data lines
	outputChunks        int           // chunks with output
	blanks, lateBlanks  int           // chunks of tokens that print as nothing, before and after the first output
	text                textSizes     // for estimating how many tokens each chunk holds
	first, second, last time.Duration // when those chunks with output arrived
	end                 time.Duration // when the output ended
	gaps                []uint16      // the histogram bucket of each time between chunks with output
	usage               usage
	finished, done      bool // a finish_reason has come; [DONE] has come
	doneAt              time.Duration
	other               []byte // the start of whatever came instead of events
	err                 error
}

func (e *events) reset() {
	*e = events{lines: e.lines[:0], pending: e.pending[:0], before: e.before[:0], after: e.after[:0], gaps: e.gaps[:0], replyText: e.replyText[:0]}
}

func (e *events) feed(data []byte, now time.Duration) {
	for len(data) > 0 && e.err == nil && !e.done {
		line, rest, whole := e.lines.next(data)
		data = rest
		if whole {
			e.line(line, now)
		}
		if len(e.lines)+len(e.pending) > maxEvent {
			e.err = errors.New("an event is over 16 MB")
		}
	}
}

func (e *events) line(line []byte, now time.Duration) {
	if len(line) == 0 {
		e.isError = false
		if len(e.pending) > 0 {
			e.err = fmt.Errorf("an event is not JSON: %s", e.pending)
		}
		return
	}
	// Nearly every line is data, so it is looked for first.
	if value, ok := bytes.CutPrefix(line, []byte("data:")); ok && !e.isError {
		e.data(bytes.TrimSpace(value), now)
		return
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	name := string(bytes.TrimPrefix(field, []byte("\ufeff")))
	switch {
	case name == "error" || name == "data" && e.isError:
		e.fail(value)
	case name == "data":
		e.data(value, now)
	case name == "event":
		e.isError = string(value) == "error"
	case name != "" && e.seen == 0 && len(e.other) < maxMessage:
		e.other = append(e.other, line...)
	}
}

func (e *events) fail(body []byte) {
	e.err = fmt.Errorf("error in the stream: %s", Message(body))
}

func (e *events) data(data []byte, now time.Duration) {
	e.seen++
	switch {
	case len(e.pending) > 0:
		e.pending = append(append(e.pending, '\n'), data...)
		// Parsing a large event again after each of its lines would take quadratic time, so wait for a line that could end it.
		if len(e.pending) > maxMessage && !bytes.HasSuffix(data, []byte("}")) {
			return
		}
		data = e.pending
	case e.differsOnlyInText(data):
		text := data[len(e.before) : len(data)-len(e.after)]
		e.text.add(text, len(text))
		e.addToReply(text)
		e.output(now)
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
	e.chunk(c, data, now)
	e.pending = e.pending[:0]
}

// differsOnlyInText reports whether data equals the last parsed chunk but for its text, which must not be empty.
// Such a chunk needs no parsing.
func (e *events) differsOnlyInText(data []byte) bool {
	from := len(e.before)
	to := len(data) - len(e.after)
	if from == 0 || from >= to || !bytes.HasPrefix(data, e.before) || !bytes.HasSuffix(data, e.after) {
		return false
	}
	for ; from < to && data[from] != '"'; from++ { // an unescaped quote would mean that more than the text differs
		if data[from] == '\\' {
			from++
		}
	}
	return from == to
}

func (e *events) chunk(c chunk, data []byte, now time.Duration) {
	if c.failed {
		e.fail(data)
		return
	}
	if c.usage.known {
		e.usage = c.usage
	}
	switch {
	case c.hasOutput:
		text := data[c.textFrom:c.textTo]
		e.text.add(text, c.size)
		e.addToReply(text)
		if e.outputChunks == 0 {
			e.text.noteFirst(text, c)
		}
		e.output(now)
	case c.hasChoice && !c.hasRole && e.outputChunks == 0:
		e.blanks++
		if e.blanks == 1 {
			e.first = now
		}
	case c.hasChoice && !c.hasRole && !c.finished && !e.finished:
		e.lateBlanks++
	}
	if c.hasChoice && !e.finished {
		e.end = now
	}
	e.finished = e.finished || c.finished
	e.before = e.before[:0]
	if c.textTo > 0 {
		e.before = append(e.before, data[:c.textFrom]...)
		e.after = append(e.after[:0], data[c.textTo:]...)
	}
}

func (e *events) addToReply(text []byte) {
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
func (e *events) reply() []byte {
	quoted := slices.Concat([]byte(`"`), e.replyText, []byte(`"`))
	text, _ := jsontext.AppendUnquote(nil, quoted) // both calls replace what is not UTF-8
	quoted, _ = jsontext.AppendQuote(quoted[:0], text)
	return quoted
}

// output records the arrival of a chunk with output.
func (e *events) output(now time.Duration) {
	e.outputChunks++
	if e.outputChunks == 1 {
		e.first = now
	} else if e.outputChunks <= model.MaxTokens {
		e.gaps = append(e.gaps, uint16(model.Bucket(float64(now-e.last)/1e6)))
	} else {
		e.err = errors.New("the stream has over 10 million chunks")
	}
	if e.outputChunks == 2 {
		e.second = now
	}
	e.last = now
	e.end = now
}

func (e *events) result() Result {
	e.dropPadding() // ignores a first chunk of white space that only kept the connection open
	r := Result{First: e.first, End: e.end, Input: e.usage.input, Output: e.usage.output, Cached: e.usage.cached, Gaps: e.gaps, Err: e.err}
	if e.outputChunks > 0 {
		r.GapSum = e.last - e.first
	}
	switch {
	case e.err != nil:
	case e.seen == 0 && len(e.other) > 0:
		r.Err = fmt.Errorf("%w: %s", ErrNotStream, Message(e.other))
	case !e.done && !e.finished:
		r.Err = errors.New("the stream ended early, with no finish reason")
	case e.outputChunks > 0 && !e.usage.known:
		r.Err = ErrNoUsage
	// A reply may be all blank tokens, but a lone blank chunk is believed only if usage counts a single token.
	case r.Output == 0 || e.outputChunks == 0 && e.blanks < min(r.Output, 2):
		r.Err = ErrNoTokens
	default:
		r.Timing = e.timing()
	}
	return r
}

// ErrNoTokens means that the answer was well formed but empty.
var ErrNoTokens = errors.New("the answer has no tokens")
