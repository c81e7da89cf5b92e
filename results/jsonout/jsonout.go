// Package jsonout writes the JSON that commands and exports give to other programs.
package jsonout

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"sweeptui/model/display"
	"sweeptui/results/parallel"
)

var options = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false))

// Write writes v on one line. It reads struct tags as encoding/json does, but streams.
func Write[T any](w io.Writer, v T) error { return write(w, &v, jsontext.Multiline(false)) }

// WriteIndented is [Write] with a line for each value.
func WriteIndented[T any](w io.Writer, v T) error { return write(w, &v, jsontext.WithIndent("  ")) }

func write[T any](w io.Writer, v *T, layout json.Options) error {
	out := bufio.NewWriterSize(w, 64<<10)
	err := json.MarshalWrite(controlEscaper{out}, v, options, layout)
	if err != nil {
		return err
	}
	_ = out.WriteByte('\n') // Flush reports the error
	return out.Flush()
}

// A controlEscaper escapes the characters that JSON allows in a string but a terminal would treat as control codes.
// The encoder hands it whole tokens, so no character is cut in two.
type controlEscaper struct{ out *bufio.Writer }

func (e controlEscaper) Write(text []byte) (int, error) {
	const del = 0x7f
	written := 0
	for at, b := range text {
		if b < del || !utf8.RuneStart(b) {
			continue
		}
		if r, size := utf8.DecodeRune(text[at:]); display.IsControl(r) {
			fmt.Fprintf(e.out, `%s\u%04x`, text[written:at], r)
			written = at + size
		}
	}
	_, err := e.out.Write(text[written:])
	return len(text), err
}

// A List is an array whose elements are made as they are written, so that a large one is never whole in memory.
type List[T any] iter.Seq[T]

// MarshalJSONTo writes the array.
func (l List[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	var element T // declared outside the loop, because it escapes to the heap
	for element = range l {
		if err := json.MarshalEncode(encoder, &element); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}

// A LongList is like a [List], but its elements are made and encoded on several cores.
type LongList[T any] struct {
	Len     int
	Element func(i int) T
}

// MarshalJSONTo writes the array.
func (l LongList[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	const elementsAtOnce = 128 // bounds the encoded text in memory
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	texts := make([]bytes.Buffer, elementsAtOnce)
	errs := make([]error, elementsAtOnce)
	for first := 0; first < l.Len; first += elementsAtOnce {
		count := min(elementsAtOnce, l.Len-first)
		parallel.ForEach(count, func(i int) {
			texts[i].Reset()
			errs[i] = json.MarshalWrite(&texts[i], new(l.Element(first+i)), options)
		})
		for i := range count {
			if err := cmp.Or(errs[i], encoder.WriteValue(texts[i].Bytes())); err != nil {
				return err
			}
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}

// An Object is like a [List], with a name for each element.
type Object[T any] iter.Seq2[string, T]

// MarshalJSONTo writes the object.
func (o Object[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	var name string
	var element T
	for name, element = range o {
		if err := encoder.WriteToken(jsontext.String(name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(encoder, &element); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndObject)
}
