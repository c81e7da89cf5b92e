package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/testenv"
)

// readPromptsFrom writes text to a file with the given name, whose extension may decide the format, and reads its prompts.
func readPromptsFrom(t *testing.T, name, text string) (*PromptFile, error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return ReadPrompts(path)
}

// Every file must give the same two prompts. The fields of one record are joined by a blank line.
func TestPromptFiles(t *testing.T) {
	for name, text := range map[string]string{
		"JSONL, with a repeat": `{"prompt":"é one"}` + "\r\n\r\n" + `{"Prompt":"two\n\nmore"}` + "\n" + `{"prompt":"é one"}`,
		"UTF-16":               utf16(`{"text":"é one"}{"text":" "}{"instruction":"two","input":"more"}`),
		"ShareGPT": `[{"conversations":[{"from":"gpt","value":"x"},{"from":"human","value":"é one"},{"from":"human","value":"y"}]},
			{"conversations":[]}, {"conversations":[{"from":"system","value":"two"},{"from":"human","value":"more"}]}]`,
		"OpenAI batch":              `{"body":{"user":"u1","messages":[{"role":"user","content":[{"type":"text","text":"é one"}]}]}}{"turns":["two\n\nmore","x"]}`,
		"strings":                   `["é one", "two\n\nmore"]`,
		"strings on lines":          `"é one"` + "\n" + `"two\n\nmore"`,
		"a list under a key":        `{"prompts": ["é one", "two\n\nmore"]}`,
		"a question and a document": `{"question":"é one"}{"question":"more","document":"two","answer":"x"}`,
		"a question and a text":     `{"query":"é one"}{"question":"more","text":"two"}`,
		"a list of documents":       `{"input":"é one"}{"input":"more","contexts":[{"text":"two","score":1}]}`,
		"a system prompt":           `{"user":"é one"}{"system":"two","prompt":"more"}`,
		"choices":                   `{"problem":"é one"}{"choices":["more"],"question":"two"}`,
		"a filled template":         `{"prompt":"é one","question":"one"}{"prompt":"two\n\nmore","context":"two"}`,
		"a training example":        `{"instruction":"é one","text":"### é one ### answer"}{"instruction":"two","input":"more"}`,
		"spreadsheet.csv":           "\ufeffMy prompts\r\nid;Context;Question\r\n1;;é one\r\n2;\"two\";more\r\n",
	} {
		if got, err := readPromptsFrom(t, name, text); err != nil || !slices.Equal(got.Prompts, Prompts{"é one", "two\n\nmore"}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestPlainTextHasAPromptOnEachLine(t *testing.T) {
	for _, first := range []string{"Name a river.", "[INST] Name a river.", "[1] Name a river.", `"Thames" is what?`} {
		got, err := readPromptsFrom(t, "prompts.txt", "\ufeff"+first+"\r\n\r\n  Why, then?\r\n")
		if err != nil || !slices.Equal(got.Prompts, Prompts{first, "Why, then?"}) {
			t.Errorf("%s: got %+v, %v", first, got, err)
		}
	}
}

func TestBadPromptFiles(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"empty", "", "has no prompts"},
		{"a.jsonl", "Tell me a story", "line 1: not valid JSON"},
		{"a.txt", `{"prompt":"a"}` + "\n" + `{"prompt":`, "line 2: not valid JSON"},
		{"a", "{\"prompt\":\"caf\xe9\"}", "UTF-8"},
		{"a.parquet", "PAR1\n\x15\x00", "line 2 is not UTF-8 text"},
		{"a", `{"prompt":"a"}` + "\n" + `{"title":"b"}`, "line 2: no prompt here"},
		{"a", `{"prompt":[1,2]}`, "no prompt here"},
		{"a.csv", "Name a river\nWhy, then?\n", "has no header"},
	} {
		if _, err := readPromptsFrom(t, c.name, c.text); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestWhatIsNotSentIsNamed(t *testing.T) {
	const record = `{"id": 1, "background": "b", "messages": [{"role": "user", "content": [{"text": "one two"}, {"image_url": {}}]}, {"role": "assistant"}]}`
	file, err := readPromptsFrom(t, "a.jsonl", record+record)
	if err != nil {
		t.Fatal(err)
	}
	const want = `1 prompt of about 2 words, from "messages"; not sent: "background", later turns, images and other media, 1 repeat`
	if got := file.Describe(model.Load{OSL: 1}); got != want {
		t.Errorf("got %s", got)
	}
}

// Each file must give this many prompts, with at least this many words in each. A shorter one has lost part of its record.
func TestPromptFilesThatWereOnceMisread(t *testing.T) {
	dir := testenv.Shared(t, "data", "faults")
	for name, want := range map[string]struct{ prompts, words int }{
		"prompts-plain-text/prompts.txt":        {3, 3},
		"prompts-question-list/qa.jsonl":        {4, 53},
		"prompts-with-documents/context.jsonl":  {3, 304},
		"prompts-with-documents/document.jsonl": {3, 304},
	} {
		file, err := ReadPrompts(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		short := slices.ContainsFunc(file.Prompts, func(prompt string) bool { return len(strings.Fields(prompt)) < want.words })
		if len(file.Prompts) != want.prompts || short {
			t.Errorf("%s: got %s", name, file.Describe(model.Load{OSL: 1}))
		}
	}
}

// FuzzPrompts checks that whatever is accepted gives distinct prompts that a request can hold.
func FuzzPrompts(f *testing.F) {
	f.Add(`[{"conversations":[{"from":"system","value":"two"},{"from":"human","value":[{"text":"a"}]}]}, "b"]`, ".json")
	f.Add(`{"document": {"title": ["a"]}, "questions": ["b", {"question": "c"}], "text": "d", "choices": ["e"]}`, "")
	f.Add("[INST] one\r\ntwo\n", ".txt")
	f.Add("id;prompt\n1;\"a\nb\"\n", ".csv")
	f.Fuzz(func(t *testing.T, text, extension string) {
		file, err := parsePrompts([]byte(text), extension)
		if err != nil {
			return
		}
		if said := file.Describe(model.Load{OSL: 1}); said != display.Printable(said) {
			t.Fatalf("described as %q", said)
		}
		seen := map[string]bool{}
		for _, prompt := range file.Prompts {
			if seen[prompt] || strings.TrimSpace(prompt) == "" || !utf8.ValidString(prompt) {
				t.Fatalf("the prompt %q is a repeat, empty or no text", prompt)
			}
			seen[prompt] = true
		}
	})
}
