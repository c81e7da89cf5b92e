package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/redact"
)

var errCutShort = errors.New("the file is cut short")

// asText views bytes as a string without copying them, so they must not change afterwards. Clone any substring that is kept
// after the file has been read, or it holds the whole file in memory.
func asText(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

var (
	decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}
	lenient  = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// jsonValues yields the top-level JSON values of a file, each validated and with its offset as Index. It overwrites NaN and
// Infinity in data.
func jsonValues(data []byte) iter.Seq2[gjson.Result, error] {
	return func(yield func(gjson.Result, error) bool) {
		blankNonFinite(data)
		decoder := decoders.Get().(*jsontext.Decoder)
		defer decoders.Put(decoder)
		decoder.Reset(bytes.NewBuffer(data), lenient...)
		for {
			raw, err := decoder.ReadValue()
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a real error
				return
			}
			if err != nil {
				yield(gjson.Result{}, syntaxError(data, err))
				return
			}
			end := int(decoder.InputOffset())
			start := end - len(raw)
			value := gjson.Parse(asText(data[start:end]))
			value.Index = start
			if !yield(value, nil) {
				return
			}
		}
	}
}

// firstValue returns the first JSON value of a file. It may change data.
func firstValue(data []byte) (gjson.Result, error) {
	for value, err := range jsonValues(data) {
		return value, err
	}
	return gjson.Result{}, errEmpty
}

// ReadObject returns the fields of a file's first JSON object. Python's NaN and Infinity become empty strings.
func ReadObject(data []byte) (model.Params, error) {
	value, err := firstValue(data)
	if err != nil {
		return nil, err
	}
	var fields model.Params
	err = fields.UnmarshalJSON([]byte(value.Raw))
	return fields, err
}

func syntaxError(data []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: %w (truncated JSON)", lineAt(data, len(bytes.TrimSpace(data))), errCutShort)
	}
	return fmt.Errorf("line %d: invalid JSON: %w", lineAt(data, int(syntax.ByteOffset)), syntax.Err)
}

func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n"))
}

// blankNonFinite overwrites Python's bare NaN and Infinity, outside strings, with an empty string padded to the same length.
func blankNonFinite(data []byte) {
	text := asText(data)
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return
	}
	inString := false
	for i := 0; i < len(data); i++ {
		c := data[i]
		switch {
		case inString && c == '\\':
			i++ // skip the escaped character
		case c == '"':
			inString = !inString
		case !inString && (c == 'N' || c == 'I' || c == '-'):
			for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
				if strings.HasPrefix(text[i:], word) {
					copy(data[i:i+len(word)], `""       `)
					i += len(word) - 1
					break
				}
			}
		}
	}
}

// An object is a JSON object, or a row of a table, split into its fields.
type object struct {
	gjson.Result
	fields []field
}

type field struct {
	name  string
	value gjson.Result
}

// maxFields is how many fields of an object are looked at. The widest result has a few hundred.
const maxFields = 10_000

// splitFields fills o from a value, reusing its memory.
func (o *object) splitFields(value gjson.Result) {
	o.Result = value
	o.fields = o.fields[:0]
	if value.IsObject() {
		value.ForEach(func(name, value gjson.Result) bool {
			o.fields = append(o.fields, field{name.Str, value})
			return len(o.fields) < maxFields
		})
	}
}

// get returns the first of the named fields that is there.
func (o object) get(names ...string) gjson.Result {
	for _, name := range names {
		for i := range o.fields {
			if o.fields[i].name == name {
				return o.fields[i].value
			}
		}
	}
	return gjson.Result{}
}

// has reports whether any of the named fields is there.
func (o object) has(names ...string) bool { return o.get(names...).Exists() }

// firstPresent returns the value of the first gjson path in v that is not missing, null or an empty string.
func firstPresent(v gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := v.Get(path); !isBlank(found) {
			return found
		}
	}
	return gjson.Result{}
}

func isBlank(v gjson.Result) bool {
	return v.Type == gjson.Null || v.Type == gjson.String && v.Str == ""
}

// jsonString and jsonNumber wrap what was read from a path or a table, so that it can be handled like a JSON value.
func jsonString(s string) gjson.Result { return gjson.Result{Type: gjson.String, Str: s} }

func jsonNumber(n float64) gjson.Result {
	return gjson.Result{Type: gjson.Number, Num: n, Raw: strconv.FormatFloat(n, 'f', -1, 64)}
}

var jsonNull = gjson.Parse("null")

// number reads a JSON number, also one that a script has put in quotes. It returns NaN for anything else.
func number(v gjson.Result) float64 {
	n := v.Num
	if v.Type != gjson.Number {
		quoted := strings.TrimSpace(v.Str)
		if quoted == "" || quoted[0] > '9' { // above '9' are the letters: a word, which ParseFloat would be slow to refuse
			return math.NaN()
		}
		var err error
		n, err = strconv.ParseFloat(quoted, 64)
		if err != nil {
			return math.NaN()
		}
	}
	if math.IsInf(n, 0) {
		return math.NaN()
	}
	return n
}

// maxCount keeps sums of counts far from overflow.
const maxCount = 1e13

func count(v gjson.Result) model.Optional[int] { return toCount(number(v)) }

// toCount rounds n. The count is unknown if n is missing, negative or absurd.
func toCount(n float64) model.Optional[int] {
	if n >= 0 && n <= maxCount {
		return model.Known(int(math.Round(n)))
	}
	return model.Optional[int]{}
}

// positiveOrZero returns n, or 0 if it is missing or negative.
func positiveOrZero(n float64) float64 {
	if n > 0 && n <= math.MaxFloat64 {
		return n
	}
	return 0
}

// eachNumber visits the numbers of a flat JSON array, which can hold millions, at twice gjson's pace.
func eachNumber(array gjson.Result, visit func(float64)) {
	for item := range strings.SplitSeq(strings.Trim(array.Raw, "[]"), ",") {
		if n, err := strconv.ParseFloat(strings.Trim(item, " \t\r\n\""), 64); err == nil {
			visit(n)
		}
	}
}

// safeText makes text from a file safe to keep and to show: a printable copy, with secrets masked.
func safeText(s string) string {
	s = strings.ToValidUTF8(strings.TrimSpace(s), "\ufffd")
	s = display.Printable(norm.NFC.String(s))
	for _, secret := range redact.SecretsIn(s) {
		s = strings.ReplaceAll(s, secret.Value, model.Masked)
	}
	return strings.Clone(s)
}
