package inferencex

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/model/yamltree"
)

// Size limits on one YAML file. InferenceX's largest has 0.3 MB and 30,000 values.
const (
	MaxFileSize = 16 << 20
	maxValues   = 3_000_000 // with aliases expanded
)

// A Place is a position for an error message: a line of a file, or an entry of a JSON list, since JSON is often all on one line.
type Place struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Entry int    `json:"entry,omitempty"` // from 1
}

func (p Place) errorf(format string, args ...any) error {
	if p.Entry > 0 {
		return fmt.Errorf("%s: entry %d: %s", p.File, p.Entry, fmt.Sprintf(format, args...))
	}
	return fmt.Errorf("%s:%d: %s", p.File, p.Line, fmt.Sprintf(format, args...))
}

// A document reads typed values out of a YAML file. It keeps the first error and gives zero
// values from then on, so that callers need not check each read.
type document struct {
	file     string
	root     value
	err      error
	warnings []string
}

// A value is a YAML node with its key, for error messages. An absent value has no node.
type value struct {
	doc  *document
	node *yaml.Node
	name string
	line int // of its key, or of the node if it has no key
}

func parseDocument(file string, data []byte) *document {
	doc := &document{file: file}
	doc.root = value{doc: doc, name: "the top level", line: 1}
	if len(data) > MaxFileSize {
		doc.err = fmt.Errorf("%s: is larger than %d MB", file, MaxFileSize>>20)
		return doc
	}
	text, err := display.Decode(data)
	if err != nil {
		doc.root.fail("%s", err)
		return doc
	}
	tree, err := yamltree.Parse(text, yamltree.Options{MaxValues: maxValues, LikePyYAML: true})
	var fault *yamltree.Error
	switch {
	case errors.As(err, &fault):
		doc.err = Place{File: file, Line: fault.Line}.errorf("%s", fault.Cause)
	case err != nil:
		doc.root.fail("%s", err)
	default:
		doc.root.node = tree.Root
		doc.root.line = tree.Root.Line
	}
	for _, warning := range tree.Warnings {
		doc.warnings = append(doc.warnings, Place{File: file, Line: warning.Line}.errorf("%s", warning.Cause).Error())
	}
	return doc
}

func (v value) given() bool  { return v.node != nil }
func (v value) place() Place { return Place{File: v.doc.file, Line: v.line} }

func (v value) fail(format string, args ...any) {
	if v.doc.err == nil {
		v.doc.err = v.place().errorf(format, args...)
	}
}

// failUnless records an error unless ok.
func (v value) failUnless(ok bool, format string, args ...any) {
	if !ok {
		v.fail(format, args...)
	}
}

// expect reports whether v is present and of one of the kinds. It records an error if v is of another kind.
func (v value) expect(kinds ...kind) bool {
	if !v.given() || v.doc.err != nil {
		return false
	}
	switch got := kindOf(v.node); {
	case slices.Contains(kinds, got):
		return true
	case got == aNull:
		v.fail("%s has no value; it must be %s", v.name, kinds[0])
	case v.node.Kind != yaml.ScalarNode:
		v.fail("%s must be %s, not %s", v.name, kinds[0], got)
	case kinds[0] == aString:
		v.fail("%s must be a string, but YAML reads %.40s as %s; put it in quotes", v.name, v.node.Value, got)
	default:
		v.fail("%s must be %s, not %s (%.40q)", v.name, kinds[0], got, v.node.Value)
	}
	return false
}

type kind string

const (
	aMapping  kind = "a mapping"
	aList     kind = "a list"
	aString   kind = "a string"
	aBoolean  kind = "true or false"
	anInteger kind = "an integer"
	aNumber   kind = "a number"
	aDate     kind = "a date"
	aNull     kind = "null"
	aTagged   kind = "a tagged value"
)

// InferenceX reads YAML 1.1, whose plain scalars differ from those of the parser's YAML 1.2.
var (
	integerForm = lazy.Regexp(`^[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	numberForm  = lazy.Regexp(`^(([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	dateForm    = lazy.Regexp(`^\d{4}-(\d\d-\d\d$|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?$)`)
	booleans    = map[string]bool{
		"true": true, "True": true, "TRUE": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
		"false": false, "False": false, "FALSE": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
	}
)

func kindOf(node *yaml.Node) kind {
	text := node.Value
	_, isBoolean := booleans[text]
	switch {
	case node.Kind == yaml.MappingNode:
		return aMapping
	case node.Kind == yaml.SequenceNode:
		return aList
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
		return aTagged
	case node.Style != 0: // quoted, a block of text, or tagged !!str
		return aString
	case isBoolean:
		return aBoolean
	case text == "" || text == "~" || text == "null" || text == "Null" || text == "NULL":
		return aNull
	case text[0] > '9': // no number or date starts like this, so the slow patterns are skipped
		return aString
	case integerForm().MatchString(text):
		return anInteger
	case numberForm().MatchString(text):
		return aNumber
	case dateForm().MatchString(text):
		return aDate
	}
	return aString
}

func (v value) text() string {
	if !v.expect(aString) {
		return ""
	}
	return v.node.Value
}

func (v value) nonEmpty() string {
	text := v.text()
	v.failUnless(text != "" || !v.given(), "%s must not be empty", v.name)
	return text
}

// oneOf returns v, which must be one of choices. An absent v gives the first choice.
func (v value) oneOf(choices ...string) string {
	if !v.expect(aString) {
		return choices[0]
	}
	if !slices.Contains(choices, v.node.Value) {
		v.fail("%s cannot be %.40q%s", v.name, v.node.Value, display.Suggest(v.node.Value, choices))
	}
	return v.node.Value
}

func (v value) boolean() bool { return v.expect(aBoolean) && booleans[v.node.Value] }

// integerOr returns v, or fallback if it is absent.
func (v value) integerOr(fallback int) int {
	if !v.expect(anInteger) {
		return fallback
	}
	digits, negative := strings.CutPrefix(strings.ReplaceAll(v.node.Value, "_", ""), "-")
	base := 0 // the first part may be binary, octal or hexadecimal
	var n int64
	for part := range strings.SplitSeq(digits, ":") { // YAML 1.1 has base 60: 1:30 is 90
		digit, err := strconv.ParseInt(part, base, 32)
		n = n*60 + digit
		base = 10
		if err != nil || n > math.MaxInt32 {
			v.fail("%s is out of range: %.40s", v.name, v.node.Value)
			return fallback
		}
	}
	if negative {
		n = -n
	}
	return int(n)
}

// positiveOrOne returns v, or 1 if it is absent.
func (v value) positiveOrOne() int {
	n := v.integerOr(1)
	if n <= 0 {
		v.fail("%s must be above 0, not %d", v.name, n)
		return 1
	}
	return n
}

func (v value) number() float64 {
	if !v.expect(aNumber, anInteger) {
		return 0
	}
	if kindOf(v.node) == anInteger {
		return float64(v.integerOr(0))
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(v.node.Value, "_", ""), 64)
	v.failUnless(err == nil, "%s must be a finite decimal number, not %.40s", v.name, v.node.Value)
	return n
}

// listOf reads each item of a list. Only an absent list gives nil.
func listOf[T any](v value, read func(value) T) []T {
	if !v.expect(aList) {
		return nil
	}
	items := make([]T, len(v.node.Content))
	name := "an item of " + v.name
	for i, item := range v.node.Content {
		items[i] = read(value{v.doc, item, name, item.Line})
	}
	return items
}

// entries returns a mapping's values in order.
func (v value) entries() []value {
	if !v.expect(aMapping) {
		return nil
	}
	entries := make([]value, 0, len(v.node.Content)/2)
	for key, node := range yamltree.Entries(v.node) {
		name := value{v.doc, key, "a key", key.Line}.text()
		entries = append(entries, value{v.doc, node, name, key.Line})
	}
	return entries
}

// lookUp follows keys into nested mappings, whatever their other keys are. Unlike entries, it accepts a key that is not a
// string, such as a GitHub workflow's "on", which YAML 1.1 reads as a boolean.
func (v value) lookUp(keys ...string) value {
	for _, name := range keys {
		found := value{doc: v.doc, name: name, line: v.line}
		if v.expect(aMapping) {
			for key, node := range yamltree.Entries(v.node) {
				if key.Value == name {
					found = value{v.doc, node, name, key.Line}
				}
			}
		}
		v = found
	}
	return v
}

// A record is a mapping with known keys.
type record struct {
	value
	fields []value
}

func (v value) record() record { return record{v, v.entries()} }

const newerKeyAdvice = "sweeptui's generator follows upstream's of April and August 2026. If the checkout's own generator takes this key, " +
	"save the matrix that it prints, and run that with `sweeptui inferencex run --matrix FILE`"

// allowOnly records an error if the record has a key that is in none of the lists.
func (r record) allowOnly(keys ...[]string) record {
	for _, field := range r.fields {
		if r.doc.err == nil && !slices.ContainsFunc(keys, func(list []string) bool { return slices.Contains(list, field.name) }) {
			field.fail("unknown key %.60q%s\n%s", field.name, display.Suggest(field.name, slices.Concat(keys...)), newerKeyAdvice)
		}
	}
	return r
}

func (r record) optional(key string) value {
	for _, field := range r.fields {
		if field.name == key {
			return field
		}
	}
	return value{doc: r.doc, name: key, line: r.line}
}

func (r record) required(key string) value {
	field := r.optional(key)
	if !field.given() {
		r.fail("%s needs the key %s", r.name, key)
	}
	return field
}
