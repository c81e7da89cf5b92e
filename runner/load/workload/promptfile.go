package workload

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/table"
)

// maxPromptBytes limits the size of a prompts file. It is three times the size of ShareGPT.
const maxPromptBytes = 2 << 30

var errTooManyPrompts = fmt.Errorf("has over %d GB of prompts; keep a part of it", maxPromptBytes>>30)

// A PromptFile holds the prompts of a user's data set, and notes which fields of its records went into them.
type PromptFile struct {
	Prompts Prompts

	dialogues map[string]dialogue // a record's system message, later turns and output lengths, by its first prompt
	outputs   meanOutput          // the mean of the output lengths that the file states
	mostTurns int

	sentFields, omittedParts []string // names, for Describe
	repeats                  int      // prompts that were dropped as duplicates
	bytes                    int
	seen                     map[string]bool
}

// ReadPrompts reads JSON lines, a JSON list, CSV with a header, or text with a prompt on each line.
func ReadPrompts(path string) (*PromptFile, error) {
	text, cut, err := readText(path, maxPromptBytes)
	if err != nil {
		return nil, err
	}
	if cut {
		return nil, errTooManyPrompts
	}
	return parsePrompts(text, strings.ToLower(filepath.Ext(path)))
}

func parsePrompts(text []byte, extension string) (*PromptFile, error) {
	f := &PromptFile{seen: map[string]bool{}, dialogues: map[string]dialogue{}}
	var err error
	switch {
	case extension == ".csv" || extension == ".tsv":
		err = f.readCSV(text)
	case holdsJSON(text, extension):
		err = eachRecord(text, f.addRecord)
	default:
		err = f.readLines(text)
	}
	if err != nil {
		return nil, err
	}
	if len(f.Prompts) == 0 {
		return nil, errors.New("has no prompts")
	}
	f.seen = nil
	return f, nil
}

// holdsJSON reports whether to parse the file as JSON, and so to report its syntax errors.
// Plain text may only start like JSON: "[INST] Name a river".
func holdsJSON(text []byte, extension string) bool {
	if slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension) {
		return true
	}
	text = bytes.TrimSpace(text)
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	if bytes.HasPrefix(text, []byte(`"`)) {
		return jsontext.Value(firstLine).IsValid()
	}
	return startsLikeJSON(text) && (extension != ".txt" || jsontext.Value(firstLine).IsValid() || jsontext.Value(text).IsValid())
}

// checkText keeps a Parquet file, an archive or another encoding from being sent as prompts.
func checkText(text []byte) error {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return fmt.Errorf("line %d is not UTF-8 text; save the prompts as UTF-8 text, CSV or JSON lines", number)
		}
	}
	return nil
}

func (f *PromptFile) readLines(text []byte) error {
	if err := checkText(text); err != nil {
		return err
	}
	f.sentFields = []string{"each line"}
	for line := range bytes.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if err := f.add(string(bytes.TrimSpace(line))); err != nil {
			return err
		}
	}
	return nil
}

func (f *PromptFile) readCSV(text []byte) error {
	if err := checkText(text); err != nil {
		return err
	}
	// The header is the first row that names a column which can be a whole prompt, such as "question" but not "system".
	sheet, err := table.Read(text, func(cells []string) bool {
		return slices.ContainsFunc(cells, func(cell string) bool { return partOf(cell).standsAlone() })
	})
	if errors.Is(err, table.ErrNoHeader) {
		return errors.New(`has no header with a column "prompt", "question" or "text"; add one, or name the file .txt to send each line`)
	}
	if err != nil {
		return err
	}
	for _, row := range sheet.Rows {
		fields := make([]recordField, len(sheet.Header))
		for i, name := range sheet.Header {
			fields[i] = recordField{name, gjson.Result{Type: gjson.String, Str: row.Text(i)}}
		}
		if err := f.addFields(fields); err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
	return nil
}

// add keeps a prompt, unless it is empty or a repeat, which would hit the server's cache.
func (f *PromptFile) add(prompt string) error {
	f.bytes += len(prompt) // can exceed the file's size, as when several prompts repeat one document
	switch {
	case f.bytes > maxPromptBytes:
		return errTooManyPrompts
	case strings.TrimSpace(prompt) == "":
	case f.seen[prompt]:
		f.repeats++
	default:
		prompt = strings.Clone(prompt) // so that the rest of the record can be garbage collected
		f.seen[prompt] = true
		f.Prompts = append(f.Prompts, prompt)
	}
	return nil
}

// laterTurns is the entry of PromptFile.omittedParts for the turns after a conversation's first.
const laterTurns = "later turns"

// maxNames keeps the description to a line or two.
const maxNames = 8

// appendDistinct adds a name to a list, unless the list has it or is full.
func appendDistinct(names []string, name string) []string {
	if len(names) > maxNames || slices.Contains(names, name) {
		return names
	}
	if len(names) == maxNames {
		return append(names, "and more")
	}
	return append(names, name)
}

// Describe says what the prompts were made of and what was left out, so that no part is dropped unseen.
func (f *PromptFile) Describe(l model.Load) string {
	words := len(strings.Fields(f.Prompts.median()))
	text := fmt.Sprintf("%s of about %s", display.Plural(len(f.Prompts), "prompt"), display.Plural(words, "word"))
	if len(f.sentFields) > 0 {
		text += ", from " + strings.Join(f.sentFields, ", ")
	}
	if l.HasTurns() {
		text += ", in conversations of up to " + display.Plural(max(f.mostTurns, 1), "turn")
	}
	if l.OSL == 0 && f.outputs.count > 0 {
		text += fmt.Sprintf("; its own output lengths average %d tokens", f.outputs.tokens())
	}
	unsent := slices.DeleteFunc(slices.Clone(f.omittedParts), func(name string) bool {
		return slices.Contains(f.sentFields, name) || name == laterTurns && l.HasTurns()
	})
	if f.repeats > 0 {
		unsent = append(unsent, display.Plural(f.repeats, "repeat"))
	}
	if len(unsent) > 0 {
		text += "; not sent: " + strings.Join(unsent, ", ")
	}
	return text
}
