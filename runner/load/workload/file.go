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

	"sweeptui/model/display"
)

// readText returns a file's text as UTF-8. If the file has more bytes than the limit, it returns the whole lines within the limit, and cut is true.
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
	text, err = display.Decode(data)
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

// eachRecord visits the values of a JSONL file, or the elements of a JSON list. It prefixes an error with its line number.
func eachRecord(text []byte, visit func(gjson.Result) error) error {
	return eachRecordIn(bytes.NewReader(text), visit)
}

// eachRecordIn is eachRecord for a reader. It holds only one record in memory at a time.
func eachRecordIn(text io.Reader, visit func(gjson.Result) error) error {
	counter := &lineCounter{Reader: text}
	decoder := jsontext.NewDecoder(counter)
	// atLine prefixes an error with its line number. since holds the bytes that were read past the place of the error.
	atLine := func(err error, since ...[]byte) error {
		return fmt.Errorf("line %d: %w", 1+counter.lines-bytes.Count(bytes.Join(since, nil), []byte("\n")), err)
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
			unread := decoder.UnreadBuffer()
			at := min(max(syntax.ByteOffset-decoder.InputOffset(), 0), int64(len(unread)))
			return atLine(fmt.Errorf("not valid JSON: %w", syntax.Err), unread[at:])
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(gjson.ParseBytes(value)); err != nil {
			return atLine(err, value, decoder.UnreadBuffer())
		}
	}
}

// A lineCounter counts the line ends that are read through it.
type lineCounter struct {
	io.Reader
	lines int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.lines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// A lookup returns the first of the named fields that a record has, in any letter case. A null counts as absent.
type lookup func(names ...string) gjson.Result

func lookupIn(record gjson.Result) lookup { return lookupAmong(fieldsOf(record)) }

func lookupAmong(fields []recordField) lookup {
	return func(names ...string) gjson.Result {
		for _, name := range names {
			for _, f := range fields {
				if f.value.Type != gjson.Null && strings.EqualFold(strings.TrimSpace(f.name), name) {
					return f.value
				}
			}
		}
		return gjson.Result{}
	}
}

// fieldsOf returns the fields of a JSON object, up to maxKeys of them.
func fieldsOf(record gjson.Result) (fields []recordField) {
	record.ForEach(func(name, value gjson.Result) bool {
		fields = append(fields, recordField{name.Str, value})
		return len(fields) < maxKeys
	})
	return fields
}

// field returns the first of the named fields that a record has, as a [lookup] does.
func field(record gjson.Result, names ...string) gjson.Result { return lookupIn(record)(names...) }
