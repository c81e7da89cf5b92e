// Package jsonobject reads a JSON object field by field, which is several times faster than reading it into a map.
package jsonobject

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// ErrNotObject is the error of [EachField] for any other kind of value.
var ErrNotObject = errors.New("must be a JSON object")

// NewDecoder returns a decoder of data that accepts what encoding/json does.
func NewDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// EachField reads the decoder's next value, an object or null. It calls readValue with each field's name, and that must read
// the field's value from the decoder. The name is valid only until then.
func EachField(decoder *jsontext.Decoder, readValue func(name []byte) error) error {
	open, err := decoder.ReadToken()
	if err != nil || open.Kind() == 'n' {
		return err
	}
	if open.Kind() != '{' {
		return ErrNotObject
	}
	for decoder.PeekKind() != '}' {
		quoted, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		name := quoted[1 : len(quoted)-1]
		if bytes.IndexByte(name, '\\') >= 0 {
			name, _ = jsontext.AppendUnquote(nil, quoted) // the decoder has checked it
		}
		if err := readValue(name); err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}
