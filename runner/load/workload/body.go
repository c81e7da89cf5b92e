package workload

import (
	"cmp"
	"fmt"
	"strconv"

	"sweeptui/model"
)

// Bodies writes the JSON bodies of one trial's requests.
// "Extra" below is the load's map of additional body fields, which may replace or remove ours.
type Bodies struct {
	SessionHeader string // the name of the HTTP header that carries SessionID, if any

	alphabet       Alphabet // the token ids or words that random prompts are drawn from
	seed           Seed
	salt           string // put before real text, so that it misses the server's cache
	fields         []byte // the JSON fields that all requests share
	beforePrompt   string // JSON; empty if extra replaces the prompt
	afterPrompt    string // JSON
	maxTokensKey   string // the JSON key `"max_tokens":`; empty if extra replaces it
	extraMaxTokens int    // the max_tokens that extra sets in place of ours
	choices        int    // replies to each request, which extra may raise with n
}

// NewBodies prepares the bodies for a load. A salt is put before each real prompt.
func NewBodies(l model.Load, modelName string, alphabet Alphabet, seed Seed, salt string) Bodies {
	b := Bodies{alphabet: alphabet, seed: seed, salt: salt}
	fields := model.Params{
		{Name: "stream", Value: "true"},
		{Name: "stream_options", Value: `{"include_usage":true}`},
		{Name: "ignore_eos", Value: "true"},
	}
	if modelName != "" {
		fields = append(model.Params{{Name: "model", Value: model.ValueOf(modelName)}}, fields...)
	}
	for _, extra := range l.Extra {
		fields = fields.With(extra.Name, extra.Value)
	}
	for _, field := range fields {
		if field.Value != "" { // a null in extra removes the field
			b.fields = append(b.fields, model.ValueOf(field.Name)+":"+field.Value+","...)
		}
	}
	inExtra := func(name string) bool {
		_, listed := l.Extra.Lookup(name)
		return listed
	}
	// Some servers refuse a body that has both max_tokens and max_completion_tokens.
	if !inExtra("max_tokens") && l.Extra.Get("max_completion_tokens") == "" {
		b.maxTokensKey = `"max_tokens":`
	}
	asked, _ := cmp.Or(l.Extra.Get("max_completion_tokens"), l.Extra.Get("max_tokens")).Number()
	b.extraMaxTokens = int(asked)
	choices, _ := l.Extra.Get("n").Number()
	b.choices = max(int(choices), 1)
	if l.API == model.Chat && !inExtra("messages") {
		b.beforePrompt = `"messages":[{"role":"user","content":`
		b.afterPrompt = `}],`
	} else if l.API != model.Chat && !inExtra("prompt") {
		b.beforePrompt, b.afterPrompt = `"prompt":`, `,`
	}
	return b
}

// SessionID names a request's conversation for a router. It is new in each trial.
func (b Bodies) SessionID(r Request) string {
	id := NewSeed("%x session id %d %d", b.seed, r.ConversationID, r.Index)
	return fmt.Sprintf("%016x%016x", id[0], id[1])
}

// MaxOutputTokens returns how many output tokens a request's body asks for, or 0 if it does not say.
func (b Bodies) MaxOutputTokens(r Request) int {
	if b.maxTokensKey == "" || b.extraMaxTokens > 0 {
		return b.choices * b.extraMaxTokens
	}
	return b.choices * r.Output
}

// SentIfMiscounted checks the server's count of a prompt's tokens. It returns 0 if the count is plausible, and otherwise
// the tokens that were sent. That number is exact for token ids, close for random words, and a lower bound for real text.
func (b Bodies) SentIfMiscounted(r Request, counted int) int {
	if b.beforePrompt == "" || counted == 0 {
		return 0
	}
	if r.Text != "" {
		return truncatedText(r.Text, counted)
	}
	sent := float64(r.Input)
	least, most := 0.98*sent-1, 1.02*sent+8 // a server may add a few special tokens
	if b.alphabet.text {
		// The prompt is random words, whose tokens are only estimated, so the bounds are wider. It has at least the chat
		// template's tokens and one word's.
		sent = max(sent, b.alphabet.Template+b.alphabet.PerWord)
		least, most = 0.9*sent-16, 1.25*sent+16
	}
	if float64(counted) < least || float64(counted) > most {
		return int(sent)
	}
	return 0
}

// truncatedText returns the fewest tokens that a text can have if the server counted clearly fewer, and otherwise 0.
func truncatedText(text string, counted int) int {
	const usualBytesPerToken = 5
	if counted*usualBytesPerToken >= len(text) {
		return 0
	}
	if least := leastTokens(text); float64(counted) < 0.95*float64(least) {
		return least
	}
	return 0
}

// Append writes the body of one request.
func (b Bodies) Append(out []byte, r Request) []byte {
	out = b.appendFields(out, r)
	if b.beforePrompt != "" {
		out = append(out, b.beforePrompt...)
		if r.Text != "" {
			out = append(out, model.ValueOf(b.salt+r.Text)...)
		} else {
			out = b.alphabet.appendPrompt(out, r, b.seed)
		}
		out = append(out, b.afterPrompt...)
	}
	return closeBody(out)
}

// appendFields opens a body and writes all but its prompt, with a comma after each field.
func (b Bodies) appendFields(out []byte, r Request) []byte {
	out = append(out, '{')
	out = append(out, b.fields...)
	if b.maxTokensKey != "" {
		out = append(out, b.maxTokensKey...)
		out = strconv.AppendInt(out, int64(r.Output), 10)
		out = append(out, ',')
	}
	return out
}

func closeBody(out []byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, '}')
}
