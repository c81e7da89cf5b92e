package workload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"sweeptui/model"
)

// readText returns a file's text. If the file has more bytes than the limit, it returns the whole lines within it, and cut.
func readText(path string, limit int64) (text []byte, cut bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, false, errors.Unwrap(err) // the caller names the file
	}
	if !info.Mode().IsRegular() {
		return nil, false, errors.New("is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false, errors.Unwrap(err)
	}
	defer file.Close()
	data := make([]byte, min(info.Size(), limit))
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, false, err
	}
	text, err = model.Decode(data)
	cut = info.Size() > limit
	if cut {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	return text, cut, err
}

func startsLikeJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	return bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("["))
}

// eachRecord visits the values of a JSONL file, or the elements of a JSON list. An error gains its line.
func eachRecord(text []byte, visit func(gjson.Result) error) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	atLine := func(offset int64, err error) error {
		before := text[:min(offset, int64(len(text)))]
		return fmt.Errorf("line %d: %w", 1+bytes.Count(before, []byte("\n")), err)
	}
	for {
		kind := decoder.PeekKind()
		depth := decoder.StackDepth()
		if kind == '[' && depth == 0 || kind == ']' && depth == 1 { // step into the outer list, or out of it
			if _, err := decoder.ReadToken(); err == nil {
				continue
			}
		}
		value, err := decoder.ReadValue()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return atLine(syntax.ByteOffset, fmt.Errorf("not valid JSON: %w", syntax.Err))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(gjson.ParseBytes(value)); err != nil {
			return atLine(decoder.InputOffset()-int64(len(value)), err)
		}
	}
}

// field returns the first of the named fields that a record has, in any letter case. A null is no value.
func field(record gjson.Result, names ...string) gjson.Result {
	for _, name := range names {
		var found gjson.Result
		record.ForEach(func(key, value gjson.Result) bool {
			if value.Type != gjson.Null && strings.EqualFold(strings.TrimSpace(key.Str), name) {
				found = value
			}
			return !found.Exists()
		})
		if found.Exists() {
			return found
		}
	}
	return gjson.Result{}
}
