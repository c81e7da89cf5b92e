// Package jsonout writes the JSON that commands and exports give to other programs.
package jsonout

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"golang.org/x/sync/errgroup"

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
	const batchSize = 64 // bounds the encoded text in memory
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	// One batch is written while the next is encoded.
	var writing errgroup.Group
	buffers := make([]bytes.Buffer, batchSize)
	spare := make([]bytes.Buffer, batchSize)
	for first := 0; first < l.Len; first += batchSize {
		batch := buffers[:min(batchSize, l.Len-first)]
		encodeErr := l.encode(first, batch)
		if err := errors.Join(encodeErr, writing.Wait()); err != nil {
			return err
		}
		writing.Go(func() error { return writeValues(encoder, batch) })
		buffers, spare = spare, buffers
	}
	if err := writing.Wait(); err != nil {
		return err
	}
	return encoder.WriteToken(jsontext.EndArray)
}

// encode fills each buffer with an element, beginning with the element at first.
func (l LongList[T]) encode(first int, buffers []bytes.Buffer) error {
	errs := make([]error, len(buffers))
	parallel.ForEach(len(buffers), func(i int) {
		buffers[i].Reset()
		errs[i] = json.MarshalWrite(&buffers[i], new(l.Element(first+i)), options)
	})
	return errors.Join(errs...)
}

func writeValues(encoder *jsontext.Encoder, values []bytes.Buffer) error {
	for i := range values {
		if err := encoder.WriteValue(values[i].Bytes()); err != nil {
			return err
		}
	}
	return nil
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
