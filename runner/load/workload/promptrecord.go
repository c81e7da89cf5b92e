package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A record of a prompts file, such as a JSON line or a CSV row, may have several fields that together make its prompt.
// A part is the role of one such field. The parts are sent in this order.
type part uint8

const (
	noPart part = iota
	systemPart
	documentPart
	textPart // a document if the record has a question, and otherwise the whole prompt
	instructionPart
	conversationPart
	questionPart
	questionListPart // each of these makes a prompt of its own
	choicesPart
)

var partsByName = func() map[string]part {
	parts := map[string]part{}
	for p, names := range map[part]string{
		systemPart:       "system system_prompt system_message",
		documentPart:     "document documents doc context contexts passage passages paragraph paragraphs article story",
		textPart:         "text",
		instructionPart:  "instruction",
		conversationPart: "conversations conversation messages turns",
		questionPart:     "prompt question query problem problem_statement input inputs text_input user user_prompt",
		questionListPart: "questions queries prompts",
		choicesPart:      "choices options choice_a choice_b choice_c choice_d",
	} {
		for name := range strings.FieldsSeq(names) {
			parts[name] = p
		}
	}
	return parts
}()

func partOf(name string) part {
	return partsByName[strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "_")]
}

// standsAlone reports whether a part makes a prompt without any other.
func (p part) standsAlone() bool { return p != noPart && p != systemPart && p != choicesPart }

type recordField struct {
	name  string
	value gjson.Result
}

func (f recordField) label() string { return fmt.Sprintf("%.30q", f.name) }

var errNoPrompt = errors.New(`no prompt here; expected text under "prompt" or "question", or a conversation under "conversations" or "messages"`)

func (f *PromptFile) addRecord(record gjson.Result) error {
	if record.Type == gjson.String {
		return f.add(record.Str)
	}
	if body := field(record, "body"); body.IsObject() { // a request in an OpenAI batch
		record = body
	}
	return f.addFields(fieldsOf(record))
}

// addFields makes one prompt of all the parts that a record has, or one for each question of a list.
// It notes, for the user, the names of the fields that it used and of those that it left out.
func (f *PromptFile) addFields(fields []recordField) error {
	slices.SortStableFunc(fields, func(a, b recordField) int { return cmp.Compare(partOf(a.name), partOf(b.name)) })
	var pieces []piece
	var questions []gjson.Result
	standsAlone := false
	for _, field := range fields {
		part := partOf(field.name)
		if field.value.Type != gjson.String && field.value.Type != gjson.JSON {
			continue // a number, a boolean or null
		}
		if part == noPart || isTokenIDs(field.value) || isUserID(field, fields) {
			f.omittedParts = appendDistinct(f.omittedParts, field.label())
			continue
		}
		standsAlone = standsAlone || part.standsAlone()
		if part == questionListPart {
			questions = append(questions, field.value.Array()...)
			f.sentFields = appendDistinct(f.sentFields, field.label())
		} else {
			pieces = append(pieces, piece{field, part, f.textOf(field.value, part)})
		}
	}
	if !standsAlone {
		return errNoPrompt
	}
	texts := f.textsToSend(pieces)
	if len(questions) == 0 {
		return f.addWithDialogue(joinParts(texts), fields)
	}
	for _, question := range questions {
		if question.IsObject() {
			question = field(question, "question", "query", "prompt", "text")
		}
		if question.Type != gjson.String {
			return errNoPrompt
		}
		if err := f.add(joinParts(append(texts, question.Str))); err != nil {
			return err
		}
	}
	return nil
}

// addWithDialogue adds a prompt and, if the prompt is new, the record's later turns and output lengths.
func (f *PromptFile) addWithDialogue(prompt string, fields []recordField) error {
	before := len(f.Prompts)
	err := f.add(prompt)
	if len(f.Prompts) > before {
		f.addDialogue(fields)
	}
	return err
}

func isTokenIDs(v gjson.Result) bool { return v.IsArray() && v.Get("0").Type == gjson.Number }

// isUserID reports whether a field named "user" holds an end user's id, as in an OpenAI request, and not the question.
func isUserID(f recordField, all []recordField) bool {
	return strings.EqualFold(f.name, "user") && slices.ContainsFunc(all, func(other recordField) bool {
		part := partOf(other.name)
		return other.name != f.name && (part == questionPart || part == conversationPart)
	})
}

// A piece is the text of one field.
type piece struct {
	recordField
	part part
	text string
}

// textsToSend returns the texts to send, without duplicates. Data sets often hold a prompt twice: in parts, and filled into a template.
func (f *PromptFile) textsToSend(pieces []piece) (texts []string) {
	pieces = slices.DeleteFunc(pieces, func(p piece) bool { return strings.TrimSpace(p.text) == "" })
	// A "text" that quotes the instruction or the question is a training example, with the answer in it.
	if i := slices.IndexFunc(pieces, func(p piece) bool { return p.part == textPart }); i >= 0 {
		quoted := func(p piece) bool {
			return p.part > textPart && p.part != choicesPart && strings.Contains(pieces[i].text, p.text)
		}
		if slices.ContainsFunc(pieces, quoted) {
			f.omittedParts = appendDistinct(f.omittedParts, pieces[i].label())
			pieces = slices.Delete(pieces, i, i+1)
		}
	}
	for _, p := range pieces {
		inTemplate := slices.ContainsFunc(pieces, func(other piece) bool {
			isWhole := other.part == conversationPart || strings.EqualFold(other.name, "prompt")
			return isWhole && len(other.text) > len(p.text) && strings.Contains(other.text, p.text)
		})
		if !inTemplate && !slices.Contains(texts, p.text) {
			texts = append(texts, p.text)
			f.sentFields = appendDistinct(f.sentFields, p.label())
		}
	}
	return texts
}

func joinParts(texts []string) string { return strings.Join(texts, "\n\n") }

func (f *PromptFile) textOf(value gjson.Result, p part) string {
	if isMessages(value, p) {
		return f.firstPrompt(value.Array())
	}
	return strings.Join(appendStrings(nil, value, maxDocumentDepth), "\n")
}

func isMessages(value gjson.Result, p part) bool {
	return p != noPart && value.IsArray() && (p == conversationPart || field(value.Get("0"), "from", "role").Exists())
}

// maxDocumentDepth is enough for a list of documents, each with a title and a list of sentences.
const maxDocumentDepth = 6

// appendStrings appends all the text in a value.
func appendStrings(texts []string, value gjson.Result, depth int) []string {
	if value.Type == gjson.String {
		return append(texts, value.Str)
	}
	if value.Type == gjson.JSON && depth == 0 {
		return append(texts, value.Raw)
	}
	if value.Type == gjson.JSON {
		value.ForEach(func(_, inner gjson.Result) bool {
			texts = appendStrings(texts, inner, depth-1)
			return true
		})
	}
	return texts
}

// firstPrompt returns a conversation's system text and the user's first turn, or nothing if the user never speaks.
func (f *PromptFile) firstPrompt(turns []gjson.Result) string {
	var texts []string
	for i, turn := range turns {
		switch strings.ToLower(field(turn, "from", "role").Str) {
		case "system", "developer":
			texts = append(texts, f.turnText(turn))
		case "human", "user", "":
			if i < len(turns)-1 {
				f.omittedParts = appendDistinct(f.omittedParts, laterTurns)
			}
			return joinParts(append(texts, f.turnText(turn)))
		}
	}
	f.omittedParts = appendDistinct(f.omittedParts, "conversations without a user")
	return ""
}

const media = "images and other media"

func (f *PromptFile) turnText(turn gjson.Result) string {
	if turn.Type == gjson.String {
		return turn.Str
	}
	var texts []string
	for _, content := range field(turn, "value", "content", "text", "texts", "human", "user").Array() {
		if parts := field(content, "contents"); content.IsObject() && parts.IsArray() { // the load generator AIPerf keeps a batch of texts there
			texts = appendStrings(texts, parts, 1)
			continue
		}
		if content.IsObject() {
			content = field(content, "text")
		}
		if content.Type == gjson.String {
			texts = append(texts, content.Str)
		} else {
			f.omittedParts = appendDistinct(f.omittedParts, media)
		}
	}
	return strings.Join(texts, "\n")
}
