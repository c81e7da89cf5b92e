package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"sweeptui/model/jsonobject"
)

// A Value is the value of a setting, such as a matrix or load key, as compact JSON text, so equal values compare equal.
// The zero value is null.
type Value string

// ValueOf encodes a number, string, boolean, or a list or map of them. NaN and infinities become null.
func ValueOf[T any](v T) Value {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(v) != nil || text.String() == "null\n" {
		return ""
	}
	return Value(strings.TrimSuffix(text.String(), "\n"))
}

// Number returns v if it is a number.
func (v Value) Number() (float64, bool) {
	f, err := strconv.ParseFloat(string(v), 64)
	return f, err == nil
}

// IsString reports whether v is a string.
func (v Value) IsString() bool { return strings.HasPrefix(string(v), `"`) }

// IsList reports whether v is a list.
func (v Value) IsList() bool { return strings.HasPrefix(string(v), "[") }

// IsMapping reports whether v is a mapping.
func (v Value) IsMapping() bool { return strings.HasPrefix(string(v), "{") }

// String returns a string's own text, nothing for null, and JSON for the rest.
func (v Value) String() string {
	if !v.IsString() {
		return string(v)
	}
	if !strings.Contains(string(v), `\`) {
		return string(v[1 : len(v)-1])
	}
	var text string
	_ = json.Unmarshal([]byte(v), &text) // a Value is valid JSON
	return text
}

// Items returns the elements of a list.
func (v Value) Items() (items []Value) {
	_ = json.Unmarshal([]byte(v), &items) // a value that is not a list gives nil
	return items
}

// Fields returns the entries of a mapping.
func (v Value) Fields() (fields Params) {
	_ = json.Unmarshal([]byte(v), &fields) // a value that is not a mapping gives nil
	return fields
}

// Native converts v to plain Go values, for evaluating a sweep file's ${{ }} expression. Whole numbers become ints.
func (v Value) Native() any {
	if n, ok := v.Number(); ok {
		if n == math.Trunc(n) && math.Abs(n) < 1<<53 { // beyond this, a float64 cannot hold every integer
			return int(n)
		}
		return n
	}
	switch {
	case v == "":
		return nil
	case v.IsString():
		return v.String()
	case v.IsMapping():
		return v.Fields().Native()
	case v.IsList():
		items := []any{}
		for _, item := range v.Items() {
			items = append(items, item.Native())
		}
		return items
	}
	return v == "true"
}

func (v Value) MarshalJSON() ([]byte, error) {
	if v == "" {
		return []byte("null"), nil
	}
	return []byte(v), nil
}

func (v *Value) UnmarshalJSON(data []byte) error {
	var compact bytes.Buffer
	err := json.Compact(&compact, data)
	*v = Value(compact.String())
	if *v == "null" {
		*v = ""
	}
	return err
}

// A Param is a named setting.
type Param struct {
	Name  string
	Value Value
}

// Params are settings in the order that their author gave. In JSON they are an object.
type Params []Param

// Lookup returns the named setting, and whether it is listed at all.
func (ps Params) Lookup(name string) (Value, bool) {
	for _, p := range ps {
		if p.Name == name {
			return p.Value, true
		}
	}
	return "", false
}

// Get returns the named setting, or null.
func (ps Params) Get(name string) Value {
	v, _ := ps.Lookup(name)
	return v
}

// With returns a copy of ps in which name is set to v.
func (ps Params) With(name string, v Value) Params {
	out := append(make(Params, 0, len(ps)+1), ps...)
	for i := range out {
		if out[i].Name == name {
			out[i].Value = v
			return out
		}
	}
	return append(out, Param{name, v})
}

// Native converts the settings to plain Go values, as [Value.Native] does.
func (ps Params) Native() map[string]any {
	values := make(map[string]any, len(ps))
	for _, p := range ps {
		values[p.Name] = p.Value.Native()
	}
	return values
}

func (ps Params) MarshalJSON() ([]byte, error) {
	out := append(make([]byte, 0, 32*len(ps)+2), '{')
	for i, p := range ps {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, p.Name) // it replaces invalid UTF-8
		out = append(out, ':')
		out = append(out, cmp.Or(p.Value, "null")...)
	}
	return append(out, '}'), nil
}

func (ps *Params) UnmarshalJSON(data []byte) error {
	return ps.UnmarshalJSONFrom(jsonobject.NewDecoder(data))
}

// UnmarshalJSONFrom is UnmarshalJSON for a streaming decoder, which then need not parse the text twice.
func (ps *Params) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*ps = nil
	err := jsonobject.EachField(decoder, func(name []byte) error {
		p := Param{Name: strings.ToValidUTF8(string(name), "\ufffd")}
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		err = p.Value.UnmarshalJSON(value)
		*ps = append(*ps, p)
		return err
	})
	if errors.Is(err, jsonobject.ErrNotObject) {
		return fmt.Errorf("settings %w", err)
	}
	return err
}

// Names lists the settings' names.
func (ps Params) Names() []string {
	names := make([]string, len(ps))
	for i, p := range ps {
		names[i] = p.Name
	}
	return names
}
