package inferencex

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// This file evaluates the expressions of GitHub Actions, as far as a workflow's env needs them.
// A model.Value is JSON text, in which "" stands for null.

var (
	placeholder     = lazy.Regexp(`(?s)\$\{\{((?:'[^']*'|[^'])*?)\}\}`)
	expressionToken = lazy.Regexp(`'(?:[^']|'')*'|-?\d+(?:\.\d+)?|[A-Za-z_][\w-]*|&&|\|\||[=!<>]=|\S`)
	formatField     = lazy.Regexp(`\{\{|\}\}|\{\d+\}`)
)

const (
	maxExpressionTokens = 2000
	maxExpressionValue  = 1 << 20 // bytes
)

// A contextLookup returns the value of a name such as inputs.config, where "inputs" is the context.
type contextLookup func(context, name string) (model.Value, error)

// An evaluator caches what it has parsed: every job evaluates the same expressions, and most of them call fromJSON on the same text.
type evaluator struct {
	templates map[string][]segment
	decoded   map[model.Value]model.Value  // the results of fromJSON
	objects   map[model.Value]model.Params // the members of each object whose property was read
}

// A segment is plain text, and the tokens of the ${{ }} that follows it, if any does.
type segment struct {
	text   string
	tokens []string
}

func newEvaluator() *evaluator {
	return &evaluator{templates: map[string][]segment{}, decoded: map[model.Value]model.Value{}, objects: map[model.Value]model.Params{}}
}

func segmentsOf(text string) (segments []segment) {
	end := 0
	for _, match := range placeholder().FindAllStringSubmatchIndex(text, -1) {
		tokens := expressionToken().FindAllString(text[match[2]:match[3]], -1)
		segments = append(segments, segment{text[end:match[0]], tokens})
		end = match[1]
	}
	return append(segments, segment{text: text[end:]})
}

// interpolate replaces each ${{ }} of a text with its value.
func (e *evaluator) interpolate(text string, lookUp contextLookup) (string, error) {
	if e.templates[text] == nil {
		e.templates[text] = segmentsOf(text)
	}
	var result strings.Builder
	for _, s := range e.templates[text] {
		result.WriteString(s.text)
		if len(s.tokens) == 0 {
			continue
		}
		if len(s.tokens) > maxExpressionTokens {
			return "", errors.New("the expression is too long")
		}
		x := &expression{evaluator: e, tokens: s.tokens, lookUp: lookUp}
		result.WriteString(x.or().String())
		x.expect("")
		if x.err != nil {
			return "", x.err
		}
	}
	return result.String(), nil
}

func (e *evaluator) fromJSON(text model.Value) (model.Value, error) {
	v, known := e.decoded[text]
	if known {
		return v, nil
	}
	if err := json.Unmarshal([]byte(text.String()), &v); err != nil {
		return "", err
	}
	e.decoded[text] = v
	return v, nil
}

// An expression is evaluated as it is parsed, one method for each level of precedence. It keeps its first error.
type expression struct {
	*evaluator
	tokens []string
	lookUp contextLookup
	err    error
}

func (x *expression) fail(format string, args ...any) {
	x.err = cmp.Or(x.err, fmt.Errorf(format, args...))
	x.tokens = nil
}

// next consumes and returns a token, or "" at the end.
func (x *expression) next() string {
	if len(x.tokens) == 0 {
		return ""
	}
	token := x.tokens[0]
	x.tokens = x.tokens[1:]
	return token
}

func (x *expression) nextIs(tokens ...string) bool {
	return len(x.tokens) > 0 && slices.Contains(tokens, x.tokens[0])
}

func (x *expression) expect(token string) {
	if got := x.next(); got != token {
		x.fail("unexpected %.40q", cmp.Or(got, "}}"))
	}
}

func (x *expression) or() model.Value {
	v := x.and()
	for x.nextIs("||") {
		x.next()
		right := x.and()
		if !truthy(v) {
			v = right
		}
	}
	return v
}

func (x *expression) and() model.Value {
	v := x.comparison()
	for x.nextIs("&&") {
		x.next()
		right := x.comparison()
		if truthy(v) {
			v = right
		}
	}
	return v
}

func (x *expression) comparison() model.Value {
	v := x.operand()
	for x.nextIs("==", "!=", "<", "<=", ">", ">=") {
		operator := x.next()
		v = model.ValueOf(evalComparison(v, operator, x.operand()))
	}
	return v
}

func (x *expression) operand() model.Value {
	if x.nextIs("!") {
		x.next()
		return model.ValueOf(!truthy(x.operand()))
	}
	v := x.primary()
	for x.nextIs(".", "[") {
		v = x.property(v, x.key())
	}
	return v
}

// key reads .name or [expression].
func (x *expression) key() model.Value {
	if x.next() == "." {
		if x.nextIs("*") {
			x.fail("the filter .* is not supported")
		}
		return model.ValueOf(x.next())
	}
	key := x.or()
	x.expect("]")
	return key
}

func (x *expression) primary() model.Value {
	token := x.next()
	switch {
	case token == "(":
		v := x.or()
		x.expect(")")
		return v
	case len(token) > 1 && token[0] == '\'':
		return model.ValueOf(strings.ReplaceAll(token[1:len(token)-1], "''", "'"))
	case token == "null":
		return ""
	case x.nextIs("("):
		return x.call(token)
	case x.nextIs(".", "["):
		v, err := x.lookUp(token, x.key().String())
		if err != nil {
			x.fail("%w", err)
		}
		return v
	case json.Valid([]byte(token)): // a number, true or false
		return model.Value(token)
	}
	x.fail("unexpected %.40q", cmp.Or(token, "}}"))
	return ""
}

func (x *expression) call(name string) model.Value {
	x.expect("(")
	args := []model.Value{x.or()}
	for x.nextIs(",") {
		x.next()
		args = append(args, x.or())
	}
	x.expect(")")
	v, err := x.apply(strings.ToLower(name), args)
	if err == nil && len(v) > maxExpressionValue {
		err = errors.New("its value is too long")
	}
	if err != nil {
		x.fail("%s(): %w", name, err)
		return ""
	}
	return v
}

func (e *evaluator) apply(function string, args []model.Value) (model.Value, error) {
	first := args[0]
	last := args[len(args)-1]
	switch function {
	case "fromjson":
		return e.fromJSON(first)
	case "tojson":
		return model.ValueOf(cmp.Or(string(first), "null")), nil
	case "format":
		return model.ValueOf(fillFields(first.String(), args[1:])), nil
	case "join":
		return model.ValueOf(joinItems(args)), nil
	case "startswith":
		return model.ValueOf(strings.HasPrefix(lowercase(first), lowercase(last))), nil
	case "endswith":
		return model.ValueOf(strings.HasSuffix(lowercase(first), lowercase(last))), nil
	case "contains":
		if first.IsList() {
			return model.ValueOf(slices.ContainsFunc(first.Items(), func(item model.Value) bool { return evalComparison(item, "==", last) })), nil
		}
		return model.ValueOf(strings.Contains(lowercase(first), lowercase(last))), nil
	}
	return "", errors.New("this function is not supported")
}

// fillFields is the function format(): it replaces {0}, {1} and so on with values.
func fillFields(format string, values []model.Value) string {
	return formatField().ReplaceAllStringFunc(format, func(field string) string {
		i, err := strconv.Atoi(strings.Trim(field, "{}"))
		switch {
		case err != nil: // a doubled brace
			return field[:1]
		case i < len(values):
			return values[i].String()
		}
		return field
	})
}

func joinItems(args []model.Value) string {
	if !args[0].IsList() {
		return args[0].String()
	}
	separator := ","
	if len(args) > 1 {
		separator = args[1].String()
	}
	var texts []string
	for _, item := range args[0].Items() {
		texts = append(texts, item.String())
	}
	return strings.Join(texts, separator)
}

// property returns v[key] of an object or a list, or null if there is no such member.
func (e *evaluator) property(v, key model.Value) model.Value {
	if v.IsMapping() {
		if e.objects[v] == nil {
			e.objects[v] = v.Fields()
		}
		return e.objects[v].Get(key.String())
	}
	items := v.Items()
	if i := parseIntOr(key, -1); 0 <= i && i < len(items) {
		return items[i]
	}
	return ""
}

func truthy(v model.Value) bool {
	if n, isNumber := v.Number(); isNumber {
		return n != 0
	}
	return v != "" && v != "false" && v != `""`
}

func lowercase(v model.Value) string { return strings.ToLower(v.String()) }

// evalComparison evaluates a comparison. As in GitHub Actions, two strings compare without regard to case, and anything else as numbers.
func evalComparison(left model.Value, operator string, right model.Value) bool {
	a := numeric(left)
	b := numeric(right)
	if left.IsString() && right.IsString() {
		a = float64(strings.Compare(lowercase(left), lowercase(right)))
		b = 0
	}
	switch operator {
	case "==":
		return a == b
	case "!=":
		return a != b
	case "<":
		return a < b
	case "<=":
		return a <= b
	case ">":
		return a > b
	}
	return a >= b
}

// numeric converts a value to a number as GitHub Actions does.
func numeric(v model.Value) float64 {
	if !truthy(v) {
		return 0
	}
	if v == "true" {
		return 1
	}
	if n, isNumber := model.Value(v.String()).Number(); isNumber {
		return n
	}
	return math.NaN()
}
