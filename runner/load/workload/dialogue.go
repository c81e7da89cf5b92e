package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

// A dialogue is the conversation in one record of a prompts file: its system message and the user's turns.
type dialogue struct {
	system string
	turns  []Turn // a turn's Output, its reply's length in tokens, is 0 if the record gives none

	timestamps map[int]float64 // by turn, for those that have one
}

var (
	outputLengthNames = strings.Fields("output_length output_len output_tokens completion_tokens max_tokens max_completion_tokens max_new_tokens osl")
	answerNames       = strings.Fields("answer response output completion solution")
	mediaNames        = strings.Fields("image images audio audios video videos")
)

// statedOutput returns the tokens that a record or a turn asks for, or those of its recorded answer, or 0.
// A lookup returns the first of the named JSON fields that the record or turn has.
func statedOutput(lookup lookup) int {
	if n, ok := number(lookup(outputLengthNames...)); ok && n >= 1 {
		return int(min(math.Round(n), model.MaxTokens))
	}
	return min(estimatedTokens(lookup(answerNames...).Str), model.MaxTokens)
}

// readDialogue reads a list of messages. Each user message becomes a turn, and the assistant's reply gives that turn's output length.
func (f *PromptFile) readDialogue(messages []gjson.Result) dialogue {
	var d dialogue
	var system []string
	for _, message := range messages {
		text := f.turnText(message)
		switch strings.ToLower(field(message, "from", "role").Str) {
		case "system", "developer":
			if len(d.turns) == 0 {
				system = append(system, text)
			}
		case "human", "user", "", "tool", "function", "observation":
			lookup := lookupIn(message)
			if hasContent(lookup(mediaNames...)) {
				f.omittedParts = appendDistinct(f.omittedParts, media)
			}
			if strings.TrimSpace(text) == "" {
				f.omittedParts = appendDistinct(f.omittedParts, "turns without text")
				continue
			}
			d.addTurn(text, lookup)
		default: // the assistant's reply
			if last := len(d.turns) - 1; last >= 0 && d.turns[last].Output == 0 {
				d.turns[last].Output = min(estimatedTokens(text), model.MaxTokens)
			}
		}
	}
	d.system = strings.Clone(joinParts(system))
	if len(d.turns) > model.MaxTurns {
		f.omittedParts = appendDistinct(f.omittedParts, fmt.Sprintf("turns after the first %d", model.MaxTurns))
		d.turns = d.turns[:model.MaxTurns]
	}
	return d
}

// hasContent is false for a missing value, null, and an empty text or list.
func hasContent(value gjson.Result) bool {
	return value.Str != "" || value.Get("0").Exists() || value.IsObject()
}

// addTurn adds a user message. Its "delay" is in milliseconds, as in the files of NVIDIA's AIPerf.
func (d *dialogue) addTurn(text string, lookup lookup) {
	if at := lookup("timestamp"); at.Type == gjson.Number {
		if d.timestamps == nil {
			d.timestamps = map[int]float64{}
		}
		d.timestamps[len(d.turns)] = at.Num
	}
	delay, _ := number(lookup("delay"))
	d.turns = append(d.turns, Turn{
		Text:   strings.Clone(text),
		Output: cmp.Or(statedOutput(lookup), estimatedTokens(lookup("assistant", "gpt").Str)),
		Pause:  min(seconds(max(delay, 0)/1000), model.MaxThink),
	})
}

// addDialogue stores a record's system message, later turns and output lengths, if it has any.
// They are kept under the record's first prompt, which the caller has just added to f.Prompts.
func (f *PromptFile) addDialogue(fields []recordField) {
	var d dialogue
	for _, field := range fields {
		if isMessages(field.value, partOf(field.name)) && len(d.turns) == 0 { // the first field that is a list of messages
			d = f.readDialogue(field.value.Array())
		}
	}
	if len(d.turns) == 0 {
		d.turns = []Turn{{}}
	}
	if len(d.timestamps) > 0 {
		f.omittedParts = appendDistinct(f.omittedParts, "the times of turns, which only a trace keeps")
		d.timestamps = nil
	}
	lookup := lookupAmong(fields)
	d.system = cmp.Or(d.system, strings.Clone(lookup("system", "system_prompt", "system_message").Str))
	d.turns[0].Text = "" // f.Prompts already holds it
	if len(d.turns) == 1 {
		d.turns[0].Output = cmp.Or(statedOutput(lookup), d.turns[0].Output)
	}
	if len(d.turns) == 1 && d.system == "" && d.turns[0].Output == 0 {
		return
	}
	for _, turn := range d.turns {
		f.outputs.add(turn.Output)
	}
	f.mostTurns = max(f.mostTurns, len(d.turns))
	f.dialogues[f.Prompts[len(f.Prompts)-1]] = d
}

// A meanOutput is the mean of the output lengths that a file states. It is used for turns without one, as last turns often are.
type meanOutput struct{ sum, count int }

func (m *meanOutput) add(tokens int) {
	if tokens > 0 {
		m.sum += tokens
		m.count++
	}
}

func (m meanOutput) tokens() int { return m.sum / max(m.count, 1) }

// TypicalOutput is the mean of the file's own output lengths, or 0 if it has none.
func (f *PromptFile) TypicalOutput() int { return f.outputs.tokens() }

func (f *PromptFile) outputOf(prompt string) int {
	if d, ok := f.dialogues[prompt]; ok && d.turns[0].Output > 0 {
		return d.turns[0].Output
	}
	return f.outputs.tokens()
}

// CheckLoad returns an error if the file cannot be sent as the load asks.
func (f *PromptFile) CheckLoad(l model.Load) error {
	switch {
	case l.OSL == 0 && f.outputs.count == 0:
		return errors.New(`has neither answers nor an "output_length" to take lengths from; set osl`)
	case l.HasTurns() && !l.AllTurns && f.mostTurns < 2:
		return errors.New(`has no conversation of several turns under "conversations", "messages" or "turns"; remove turns`)
	}
	return nil
}

// conversation returns the conversation that opens with one of the file's prompts.
func (f *PromptFile) conversation(prompt string, l model.Load, random *rand.Rand) *Conversation {
	d, ok := f.dialogues[prompt]
	if !ok {
		d.turns = []Turn{{}}
	}
	turns := len(d.turns)
	if !l.AllTurns {
		turns = min(turns, drawCount(l.Turns, model.MaxTurns, random))
	}
	// Without turns, the prompt is sent whole. With them, the system message that it begins with is split off.
	c := &Conversation{WholePrompts: !l.HasTurns(), Turns: slices.Clone(d.turns[:turns])}
	c.Turns[0].Text = prompt
	if question, found := strings.CutPrefix(prompt, d.system+"\n\n"); found && !c.WholePrompts {
		c.System = d.system
		c.Turns[0].Text = question
	}
	for i := range c.Turns {
		turn := &c.Turns[i]
		turn.Output = cmp.Or(drawOutput(l, random), turn.Output, f.outputs.tokens())
		turn.Pause = pauseFor(turn.Pause, l, random)
	}
	return c
}

// pauseFor returns the pause before a turn: the load's think time if it has one, or else the recorded pause divided by the replay speed.
func pauseFor(recorded time.Duration, l model.Load, random *rand.Rand) time.Duration {
	if l.Think.Known {
		return seconds(drawThink(l, random))
	}
	return seconds(recorded.Seconds() / l.Speed)
}
