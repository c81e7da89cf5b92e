package model

import (
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Optional is a value that may be unknown, as when a result file leaves it out. An unknown value is null in JSON.
type Optional[T comparable] struct {
	Value T
	Known bool
}

// Known returns an Optional that holds v.
func Known[T comparable](v T) Optional[T] { return Optional[T]{v, true} }

// Or returns the value, or fallback if there is none.
func (o Optional[T]) Or(fallback T) T {
	if o.Known {
		return o.Value
	}
	return fallback
}

func (o Optional[T]) MarshalJSON() ([]byte, error) {
	if !o.Known {
		return []byte("null"), nil
	}
	return json.Marshal(o.Value)
}

func (o *Optional[T]) UnmarshalJSON(data []byte) error {
	*o = Optional[T]{Known: string(data) != "null"}
	return json.Unmarshal(data, &o.Value)
}

// MarshalJSONTo is MarshalJSON for a streaming encoder, which then need not parse the text again.
func (o *Optional[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if !o.Known {
		return encoder.WriteToken(jsontext.Null)
	}
	return jsonv2.MarshalEncode(encoder, &o.Value)
}

// UnmarshalJSONFrom is UnmarshalJSON for a streaming decoder, which then need not parse the text twice.
func (o *Optional[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*o = Optional[T]{Known: decoder.PeekKind() != 'n'}
	return jsonv2.UnmarshalDecode(decoder, &o.Value)
}
