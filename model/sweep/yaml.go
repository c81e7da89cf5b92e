package sweep

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/model/yamltree"
)

// An expander holds a sweep file while it is turned into a plan. Its fail method keeps the first error and returns, so the
// code here carries on after an error.

// readYAML returns the file's one document, with aliases and merges resolved.
func (x *expander) readYAML() *yaml.Node {
	tree, err := yamltree.Parse(x.source, yamltree.Options{MaxValues: maxValues, MaxKeys: maxKeys})
	var fault *yamltree.Error
	if errors.As(err, &fault) {
		x.fail(&yaml.Node{Line: fault.Line, Column: fault.Column}, "%s%s", fault.Cause, x.syntaxHint(fault))
	} else if err != nil {
		x.fail(nil, "%s; `sweeptui init vllm` writes one to start from", err)
	}
	return tree.Root
}

// syntaxHint names the usual mistake behind a syntax error, if the lines show one.
func (x *expander) syntaxHint(fault *yamltree.Error) string {
	// The YAML library reports the line where the construct began, so the mistake may be on the next line.
	nearby := x.line(fault.Line) + x.line(fault.Line+1)
	switch {
	case !fault.Syntax:
		return ""
	case strings.Contains("\n"+nearby, "\n\t"):
		return "; indent with spaces, not tabs"
	case strings.Contains(nearby, "```"):
		return "; remove the ``` lines, which belong to markdown"
	case strings.Contains(nearby, "${{"):
		return "; put an expression in quotes inside [ ] or { }, and one with ': ' in a block (>-)"
	}
	return ""
}

// mapping returns n if it is a mapping, and otherwise an empty mapping. Anything but a mapping or null is also an error.
func (x *expander) mapping(n *yaml.Node, name string) *yaml.Node {
	if !yamltree.IsNull(n) && n.Kind == yaml.MappingNode {
		return n
	}
	if !yamltree.IsNull(n) {
		x.fail(n, "%s must be a mapping of keys to values, not %s", name, describe(n))
	}
	return &yaml.Node{Kind: yaml.MappingNode}
}

// describe names a node's value for an error message.
func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	// Long text is left out rather than truncated, since the masker would not recognize half a secret.
	const longestQuoted = 40
	if len(n.Value) > longestQuoted || strconv.Quote(n.Value) != `"`+n.Value+`"` {
		return "text"
	}
	return strconv.Quote(n.Value)
}

// decode fills a struct from a YAML mapping, matching keys to the fields' json tags.
func decode[T any](x *expander, n *yaml.Node, name string) (into T) {
	x.decodeInto(n, name, reflect.ValueOf(&into).Elem())
	return into
}

// decodeInto recurses into each field that is a section: a struct for a nested mapping, which also keeps its node for error
// messages. Any other field is a rawValue, which only keeps its node, to be parsed later.
func (x *expander) decodeInto(n *yaml.Node, name string, into reflect.Value) {
	if s, ok := into.Addr().Interface().(interface{ setSection(*yaml.Node) }); ok {
		s.setSection(n)
	}
	var keys []string
	fields := map[string]reflect.Value{}
	for field, value := range into.Fields() {
		if key := field.Tag.Get("json"); key != "" {
			keys = append(keys, key)
			fields[key] = value
		}
	}
	for key, value := range yamltree.Entries(x.mapping(n, name)) {
		lower := strings.ToLower(key.Value)
		field, known := fields[lower]
		delete(fields, lower)
		switch {
		case strings.HasPrefix(lower, anchorPrefix): // "x-" keys are ignored, to give users a place for YAML anchors
		case !known && slices.Contains(keys, lower):
			x.fail(key, "%q is given twice", lower)
		case !known:
			x.fail(key, "unknown key %q in %s%s", key.Value, name, display.Suggest(key.Value, keys))
		default:
			if raw, ok := field.Addr().Interface().(interface{ setRawValue(*yaml.Node) }); ok {
				raw.setRawValue(value)
			} else {
				x.decodeInto(value, lower, field)
			}
		}
	}
}

var (
	jsonNumber  = lazy.Regexp(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	leadingZero = lazy.Regexp(`^[-+]?0[\dxob]`)
)

// literal converts a scalar to a Value, which is JSON text, or "" for null.
// Numbers keep their spelling, so version 1.10 and device 01 reach a command unchanged.
func literal(n *yaml.Node) model.Value {
	var number float64
	switch isNumber := n.Tag == "!!int" || n.Tag == "!!float"; {
	case yamltree.IsNull(n):
		return ""
	case n.Tag == "!!bool":
		return model.ValueOf(strings.EqualFold(n.Value, "true"))
	case isNumber && jsonNumber().MatchString(n.Value):
		return model.Value(n.Value)
	case isNumber && !leadingZero().MatchString(n.Value) && n.Decode(&number) == nil && model.ValueOf(number) != "":
		return model.ValueOf(number)
	}
	return model.ValueOf(n.Value)
}

// ParseValue reads one setting as a sweep file would have it, such as {mean: 500, sd: 300}.
func ParseValue(text string) (model.Value, error) {
	tree, err := yamltree.Parse([]byte(text), yamltree.Options{MaxValues: maxValues, MaxKeys: maxKeys})
	if err != nil {
		return "", err
	}
	return convert(tree.Root, literal), nil
}

// convert turns a YAML node into a Value. The function scalar converts each scalar in it.
func convert(n *yaml.Node, scalar func(*yaml.Node) model.Value) model.Value {
	switch {
	case yamltree.IsNull(n):
		return ""
	case n.Kind == yaml.SequenceNode:
		list := make([]model.Value, len(n.Content))
		for i, item := range n.Content {
			list[i] = convert(item, scalar)
		}
		return model.ValueOf(list)
	case n.Kind == yaml.MappingNode:
		fields := model.Params{}
		for key, value := range yamltree.Entries(n) {
			fields = append(fields, model.Param{Name: key.Value, Value: convert(value, scalar)})
		}
		return model.ValueOf(fields)
	}
	return scalar(n)
}

// walk visits every scalar under n, except the keys of mappings.
func walk(n *yaml.Node, visit func(*yaml.Node)) {
	switch {
	case yamltree.IsNull(n):
	case n.Kind == yaml.MappingNode:
		for _, value := range yamltree.Entries(n) {
			walk(value, visit)
		}
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			walk(item, visit)
		}
	default:
		visit(n)
	}
}
