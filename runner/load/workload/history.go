package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A History builds the request bodies of a conversation, or of one of its sub-agents, turn by turn.
// It keeps only the server's replies, and regenerates the random text from the seed for each request, to save memory.
// If the conversation has WholePrompts, each turn describes its entire prompt, and the replies are not used.
// A block is a run of prompt tokens that a trace names by an id. Within one BlockScope, equal ids get equal text.
type History struct {
	bodies       Bodies // writes the JSON of a single request
	conversation *Conversation
	turns        []Turn
	id           int64 // unique within the trial; it seeds the random text

	replies [][]byte // as JSON strings; nil for a turn that is never sent, as the history begins after it
	blocks  []int64  // a trace's ids for the leading blocks of the present turn's prompt

	promptTokens   int // tokens in the last prompt that was sent, as the server counted them
	replyTokens    int // and in its reply
	leastNewTokens int // the fewest tokens that the messages since then can have
	newTokens      int // an estimate of the tokens in those messages
}

// idsPerConversation is how many History ids are reserved for a conversation and its sub-agents.
const idsPerConversation = 1 << 20

// turnBits is how many low bits of a turn's id hold its number, below the id of its history. They can hold model.MaxTurns.
const turnBits = 14

// NewHistory returns a history that begins at turns[first]. Earlier turns get synthetic replies.
// The agent is 0 for the conversation itself, and from 1 for its sub-agents.
func NewHistory(bodies Bodies, c *Conversation, turns []Turn, agent, first int) *History {
	h := &History{bodies: bodies, conversation: c, turns: turns, id: int64(c.Number)*idsPerConversation + int64(agent)}
	h.countNewMessage(c.Prefix, c.System) // the system message: Prefix random tokens, or the text System
	h.enterTurn()
	for i := range first {
		h.countNewMessage(turns[i].Output, "")
		h.replies = append(h.replies, nil)
		h.enterTurn()
	}
	return h
}

// countNewMessage adds a message, of random tokens or of text, to the estimate of the tokens since the last reply.
func (h *History) countNewMessage(tokens int, text string) {
	// Random words match their intended length in tokens only on average, so allow for a shortfall.
	const leastShare = 0.75
	h.newTokens += tokens + estimatedTokens(text)
	h.leastNewTokens += int(leastShare*float64(tokens)) + leastTokens(text)
}

// enterTurn counts the present turn's message. Its prompt has the first SharedBlocks blocks of the previous turn's, and then its own.
func (h *History) enterTurn() {
	if h.Over() {
		return
	}
	turn := h.Turn()
	h.countNewMessage(turn.Input, turn.Text)
	h.blocks = append(h.blocks[:turn.SharedBlocks], turn.Blocks...)
}

// Over reports whether every turn has had its reply.
func (h *History) Over() bool { return len(h.replies) == len(h.turns) }

// TurnNumber returns the number of the present turn, from 1.
func (h *History) TurnNumber() int { return len(h.replies) + 1 }

// Turn returns the present turn.
func (h *History) Turn() *Turn { return &h.turns[len(h.replies)] }

// KeepsReplies reports whether [History.Advance] needs the text of each reply.
func (h *History) KeepsReplies() bool {
	return !h.conversation.WholePrompts && h.TurnNumber() < len(h.turns)
}

// Advance moves on to the next turn, given the reply as a JSON string, and the tokens of prompt and reply.
func (h *History) Advance(reply []byte, input, output int) {
	h.promptTokens = input
	h.replyTokens = output
	h.leastNewTokens = 0
	h.newTokens = 0
	h.replies = append(h.replies, reply)
	h.enterTurn()
}

// Request describes the present turn. Its Input, the prompt's length in tokens, is an estimate, unless the conversation has WholePrompts.
func (h *History) Request() Request {
	c := h.conversation
	turn := h.Turn()
	r := Request{Class: c.Class, ConversationID: h.id + 1, Input: turn.Input, Output: turn.Output, Text: turn.Text}
	if !c.WholePrompts {
		r.Input = h.promptTokens + h.replyTokens + h.newTokens
		r.Text = ""
		return r
	}
	r.Prefix = c.Prefix
	r.Blocks = h.blocks
	r.BlockTokens = c.BlockTokens
	r.BlockScope = c.BlockScope
	return r
}

// SentIfMiscounted returns 0 if the server's count of the present prompt's tokens is plausible, and otherwise about how many were sent.
// We cannot know how a server tokenizes its own replies, so we check only that the prompt grew by at least the new messages.
func (h *History) SentIfMiscounted(counted int) int {
	const slack = 16 // tokens
	if h.conversation.WholePrompts {
		return h.bodies.SentIfMiscounted(h.Request(), counted)
	}
	if counted == 0 || counted >= h.promptTokens+h.leastNewTokens-slack {
		return 0
	}
	return max(h.Request().Input, counted)
}

// Append writes the body of the present turn.
func (h *History) Append(out []byte) []byte {
	r := h.Request()
	if h.conversation.WholePrompts {
		return h.bodies.Append(out, r)
	}
	const bytesPerToken, otherBytes = 6, 1024
	out = slices.Grow(out, bytesPerToken*r.Input+otherBytes) // spares a long history from being copied as it grows
	out = h.bodies.appendFields(out, r)
	if h.bodies.beforePrompt != "" { // empty if the load's extra fields replace the prompt
		out = append(out, `"messages":[`...)
		out = h.appendMessages(out)
		out = append(out[:len(out)-1], "],"...)
	}
	return closeBody(out)
}

// appendMessages writes each message with a comma after it.
func (h *History) appendMessages(out []byte) []byte {
	c := h.conversation
	// A line of digits (the salt) before the first real text makes it miss the cache of a server that may have seen that text.
	leadingLine := h.bodies.salt
	if c.System != "" {
		leadingLine = "" // the system message has it
	}
	if c.MayRepeat { // the same conversation may be sent again, so each sending gets its own line
		random := h.bodies.seed.source("marker", h.id) // the name only sets these numbers apart from others of the same seed
		leadingLine = fmt.Sprintf("%06d\n", random.Uint64()%1e6)
	}
	message := func(role string, content func()) {
		out = append(out, `{"role":"`...)
		out = append(out, role...)
		out = append(out, `","content":`...)
		content()
		out = append(out, "},"...)
	}
	if c.System != "" {
		message("system", func() { out = appendText(out, h.bodies.salt+c.System) })
	} else if c.Prefix > 0 {
		message("system", func() { out = h.appendWords(out, c.Prefix, "prefix", 0) })
	}
	for i := range h.TurnNumber() {
		turn := &h.turns[i]
		message("user", func() { out = h.appendUserMessage(out, i, leadingLine) })
		leadingLine = ""
		switch {
		case i == len(h.replies): // the present turn has no reply yet
		case h.replies[i] == nil:
			message("assistant", func() { out = h.appendWords(out, turn.Output, "reply", h.id<<turnBits+int64(i)) })
		default:
			message("assistant", func() { out = append(out, h.replies[i]...) })
		}
	}
	return out
}

// appendUserMessage writes what the user says in a turn, as a JSON string: real text after leadingLine, or else random words.
func (h *History) appendUserMessage(out []byte, number int, leadingLine string) []byte {
	c := h.conversation
	turn := &h.turns[number]
	if turn.Text != "" {
		return appendText(out, leadingLine+turn.Text)
	}
	alphabet := h.bodies.alphabet // the words to draw from
	if number > 0 {
		alphabet.Template = 0 // the tokens that the chat template adds; the first turn's length already allows for them
	}
	r := Request{ConversationID: h.id<<turnBits + int64(number) + 1, Input: turn.Input, Blocks: turn.Blocks, BlockTokens: c.BlockTokens, BlockScope: c.BlockScope}
	return alphabet.appendPrompt(out, r, h.bodies.seed)
}

// appendWords writes random words as a JSON string. use and id seed them, so the same pair always gives the same words.
func (h *History) appendWords(out []byte, tokens int, use string, id int64) []byte {
	alphabet := h.bodies.alphabet
	out = append(out, '"')
	out = alphabet.draw(out, max(alphabet.count(float64(tokens)), 1), h.bodies.seed.source(use, id))
	out[len(out)-1] = '"' // in place of the space after the last word
	return out
}

func appendText(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // it replaces invalid UTF-8
	return out
}

// leastTokens is the fewest tokens that a text can have.
func leastTokens(text string) int {
	const mostBytesPerToken = 10
	words := 0
	for range strings.FieldsSeq(text) {
		words++
	}
	return max(words, len(text)/mostBytesPerToken)
}
