package stream

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"sweeptui/model"
)

// A chunk holds the fields that we need from one streamed event of a completion or a chat completion.
type chunk struct {
	hasChoice         bool
	hasRole           bool
	hasOutput         bool // text, reasoning or a tool call
	finished          bool
	failed            bool
	reasoning, answer span
	otherBytes        int // the size of output that is no text, such as a tool call
	usage             usage
}

// size is that of the output, in bytes.
func (c chunk) size() int { return c.reasoning.size() + c.answer.size() + c.otherBytes }

// A span is where a text lies in an event, without its quotes. It is zero if there is none.
type span struct{ from, to int }

func (s span) size() int { return s.to - s.from }

func (s span) of(event []byte) []byte { return event[s.from:s.to] }

type usage struct {
	input, output int
	known         bool
	cached        model.Optional[int]
}

// A parser reads chunks without allocating.
type parser struct {
	source  bytes.Buffer
	decoder jsontext.Decoder
	chunk   chunk
	err     error
}

// lenient accepts invalid UTF-8, since a server may split a character between chunks.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// A parser is held only while it reads a chunk, so a few serve all streams.
var parsers = sync.Pool{New: func() any { return new(parser) }}

func parseChunk(data []byte) (c chunk, ok bool) {
	p := parsers.Get().(*parser)
	defer parsers.Put(p)
	return p.parse(data)
}

func (p *parser) parse(data []byte) (chunk, bool) {
	p.source = *bytes.NewBuffer(data)
	p.chunk = chunk{}
	p.err = nil
	p.decoder.Reset(&p.source, lenient...)
	for name := range p.members {
		switch string(name) {
		case `"choices"`:
			p.choices()
		case `"usage"`:
			p.usage()
		case `"error"`:
			value := p.value()
			p.chunk.failed = p.chunk.failed || nonEmpty(value)
		case `"object"`:
			value := p.value()
			p.chunk.failed = p.chunk.failed || string(value) == `"error"`
		default:
			p.value()
		}
	}
	return p.chunk, p.err == nil
}

func (p *parser) choices() {
	if !p.enter('[') {
		return
	}
	for p.more(']') {
		p.chunk.hasChoice = true
		p.choice()
	}
}

// choice reads a choice, or the delta inside one.
func (p *parser) choice() {
	c := &p.chunk
	for name := range p.members {
		switch string(name) {
		case `"delta"`:
			p.choice()
		case `"text"`, `"content"`, `"tool_calls"`:
			p.output(&c.answer)
		case `"reasoning_content"`, `"reasoning"`: // two names for the same text
			p.output(&c.reasoning)
		case `"role"`:
			c.hasRole = nonEmpty(p.value())
		case `"finish_reason"`:
			reason := p.value()
			c.finished = c.finished || nonEmpty(reason)
			c.failed = c.failed || string(reason) == `"error"` || string(reason) == `"abort"`
		default:
			p.value()
		}
	}
}

// output reads a value that may hold output. If that is text, it notes where the text lies.
func (p *parser) output(text *span) {
	value := p.value()
	if !nonEmpty(value) {
		return
	}
	p.chunk.hasOutput = true
	if value.Kind() != '"' {
		p.chunk.otherBytes = len(value) - 2 // without its brackets
		return
	}
	end := int(p.decoder.InputOffset())
	*text = span{from: end - len(value) + 1, to: end - 1}
}

func (p *parser) usage() {
	u := &p.chunk.usage
	for name := range p.members {
		switch string(name) {
		case `"prompt_tokens"`:
			u.input, _ = p.count()
		case `"completion_tokens"`:
			u.output, u.known = p.count()
		case `"prompt_tokens_details"`:
			p.promptDetails()
		default:
			p.value()
		}
	}
}

func (p *parser) promptDetails() {
	for name := range p.members {
		if string(name) != `"cached_tokens"` {
			p.value()
		} else if n, ok := p.count(); ok {
			p.chunk.usage.cached = model.Known(n)
		}
	}
}

func (p *parser) count() (int, bool) {
	value := p.value()
	if value.Kind() != '0' { // jsontext's kind for any number
		return 0, false
	}
	n, err := strconv.ParseFloat(string(value), 64)
	if err != nil || n < 0 || n > 1<<31 {
		return 0, false
	}
	return int(n), true
}

// members yields the quoted names of an object; the caller reads each value.
func (p *parser) members(yield func([]byte) bool) {
	if !p.enter('{') {
		return
	}
	for p.more('}') {
		if !yield(p.value()) {
			return
		}
	}
}

// enter steps into an object or an array, or over any other value.
func (p *parser) enter(open jsontext.Kind) bool {
	if p.err != nil || p.decoder.PeekKind() != open {
		p.value()
		return false
	}
	_, p.err = p.decoder.ReadToken()
	return true
}

// more reports whether the object or array goes on, and steps out of it if not.
func (p *parser) more(closing jsontext.Kind) bool {
	if p.err == nil && p.decoder.PeekKind() == closing {
		_, p.err = p.decoder.ReadToken()
		return false
	}
	return p.err == nil
}

// value reads the next value, which is also how callers skip one.
func (p *parser) value() (value jsontext.Value) {
	if p.err == nil {
		value, p.err = p.decoder.ReadValue()
	}
	return value
}

// nonEmpty reports whether a value is more than null, false or an empty string, list or object.
func nonEmpty(value []byte) bool {
	return len(value) > 2 && string(value) != "null" && string(value) != "false"
}
