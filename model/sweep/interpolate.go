package sweep

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/redact"
	"sweeptui/model/yamltree"
)

// This file fills in the ${{ }} expressions of a sweep file. An expression that reads only matrix values is evaluated while the
// plan is made. Any other stays in the plan, as part of a model.Template, until the job runs.
// The expander, x, holds the file while it is turned into a plan. x.fail and x.check record its first error, and carry on.

// Names whose values are known only when an attempt or a trial runs.
var (
	attemptNames = []string{"port", "url", "devices", "job", "hosts", "addresses", "head", "sweeptui"}
	trialNames   = []string{"trial", "out"}
)

func (x *expander) refuseReserved(key *yaml.Node) {
	if slices.Contains(attemptNames, key.Value) || slices.Contains(trialNames, key.Value) {
		x.fail(key, "%q cannot be a key here, because sweeptui sets ${{ %[1]s }} itself; rename it", key.Value)
	}
}

// An interpolation is a YAML scalar, split into its expressions and the literal pieces around them.
type interpolation struct {
	pieces   []model.Template // one more than there are expressions
	exprs    []*model.Expression
	quotings []model.Quoting // how to escape each expression's value for the shell
}

// loneExpression returns the expression if the scalar is one expression and nothing else, or nil. Such a scalar takes the type
// of the expression's value, and is not turned into text.
func (in *interpolation) loneExpression() *model.Expression {
	if len(in.exprs) == 1 && strings.TrimSpace(in.pieces[0].String()+in.pieces[1].String()) == "" {
		return in.exprs[0]
	}
	return nil
}

// A scope is a place in the sweep file, with the rules for expressions there.
type scope struct {
	name       string   // such as "server.command"
	names      []string // what expressions may read besides the matrix keys
	shell      bool     // the text is a bash command, so values must be escaped
	block      int      // which entry of the file's load, if that is a list
	outsideJob bool     // a matrix value that is read here affects only the job's loads, limits or eval
}

// A scopedNode is the key under which compile caches a scalar.
type scopedNode struct {
	node  *yaml.Node
	scope string
	block int
}

// compile splits a scalar at its expressions and parses them. The result is cached, since every job needs it.
func (x *expander) compile(n *yaml.Node, in scope) *interpolation {
	key := scopedNode{n, in.name, in.block}
	if x.compiled[key] != nil {
		return x.compiled[key]
	}
	if n.Kind != yaml.ScalarNode {
		x.fail(n, "%s must be text, not %s", in.name, describe(n))
	}
	pieces, sources := x.splitAtExpressions(n)
	quoting := make([]model.Quoting, len(sources))
	if in.shell {
		found, err := quotings(pieces)
		x.check(n, in.name, err)
		copy(quoting, found)
	}
	// hideSecrets replaces each secret in literal text by a reference to its name.
	compiled := &interpolation{pieces: []model.Template{x.hideSecrets(pieces[0])}}
	for i, source := range sources {
		if in.shell && quoting[i] == "" { // the expression is in a bash comment, so it stays text
			last := &compiled.pieces[len(compiled.pieces)-1]
			*last = append(*last, x.hideSecrets("${{"+display.Printable(source)+"}}"+pieces[i+1])...)
		} else if e := x.expression(n, source, in); e != nil {
			compiled.exprs = append(compiled.exprs, e)
			compiled.quotings = append(compiled.quotings, quoting[i])
			compiled.pieces = append(compiled.pieces, x.hideSecrets(pieces[i+1]))
		}
	}
	x.compiled[key] = compiled
	return compiled
}

// expression parses one expression, and records which names it reads, so that unused matrix keys can be reported.
func (x *expander) expression(n *yaml.Node, source string, in scope) *model.Expression {
	e, err := model.Compile(source, slices.Concat(x.matrixKeys, in.names))
	if err != nil {
		x.fail(x.placeOf(n, "${{"+source), "%s: %s", in.name, err)
		return nil
	}
	// Each pair is a name.field that e reads. x.fields has the fields of each matrix key's values.
	for _, pair := range e.Fields {
		if fields := x.fields[pair[0]]; slices.Contains(x.matrixKeys, pair[0]) && !slices.Contains(fields, pair[1]) {
			x.fail(x.placeOf(n, "${{"+source), "no value of %s has the key %q%s", pair[0], pair[1], display.Suggest(pair[1], fields))
		}
	}
	for _, name := range e.Names {
		x.used[name] = true
		x.usedIn[name] = append(x.usedIn[name], in.name)
		x.usedByJob[name] = x.usedByJob[name] || !in.outsideJob
	}
	return e
}

// splitAtExpressions splits text at each ${{ ... }}, minding the braces and strings inside it.
func (x *expander) splitAtExpressions(n *yaml.Node) (pieces, sources []string) {
	for rest := n.Value; ; {
		before, after, found := strings.Cut(rest, "${{")
		pieces = append(pieces, before)
		if !found {
			return pieces, sources
		}
		end := expressionEnd(after)
		if end < 0 {
			x.fail(x.placeOf(n, "${{"+strings.SplitN(after, "\n", 2)[0]), "${{ has no }} to close it")
			return pieces, sources
		}
		sources = append(sources, after[:end])
		rest = after[end+2:]
	}
}

// expressionEnd returns the index of the }} that closes an expression, or -1.
func expressionEnd(text string) int {
	var quote byte
	for i, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			depth++
		case depth == 0 && strings.HasPrefix(text[i:], "}}"):
			return i
		case c == '}':
			depth--
		}
	}
	return -1
}

// matrixValuesOf returns the values that e reads from the matrix, and whether it reads nothing else.
func (x *expander) matrixValuesOf(e *model.Expression, row model.Params) (with model.Params, all bool) {
	for _, name := range e.Names {
		if slices.Contains(x.matrixKeys, name) {
			with = append(with, model.Param{Name: name, Value: row.Get(name)})
		}
	}
	return with, len(with) == len(e.Names)
}

func (x *expander) eval(n *yaml.Node, e *model.Expression, values model.Params) model.Value {
	v, err := e.Eval(values)
	if err != nil {
		x.fail(x.placeOf(n, e.Source), "%s, with %s", err, string(model.ValueOf(values)))
	}
	return v
}

// template fills the matrix values into a scalar. Expressions that read other names are kept, to be evaluated when the job
// runs.
func (x *expander) template(n *yaml.Node, in scope, row model.Params) (t model.Template) {
	if yamltree.IsNull(n) {
		return nil
	}
	// add appends parts to t. It joins neighbouring texts, and drops empty parts.
	add := func(parts ...model.Part) {
		for _, p := range parts {
			if last := len(t) - 1; last >= 0 && t[last].Text != "" && p.Text != "" {
				t[last].Text += p.Text
			} else if p.Text+p.Expr+p.Secret != "" {
				t = append(t, p)
			}
		}
	}
	compiled := x.compile(n, in)
	add(compiled.pieces[0]...)
	for i, e := range compiled.exprs {
		if with, all := x.matrixValuesOf(e, row); all {
			v := x.eval(n, e, row)
			text, err := compiled.quotings[i].Quote(v)
			if q := compiled.quotings[i]; (q == model.Heredoc || q == model.RawHeredoc) && endsHeredoc(text, n.Value) {
				err = model.NotText(v)
			}
			x.check(n, in.name+":", err)
			add(model.Part{Text: text})
		} else {
			add(model.Part{Expr: e.Source, With: with, Quoting: compiled.quotings[i]})
		}
		add(compiled.pieces[i+1]...)
	}
	for _, p := range t {
		x.textBytes += len(p.Text)
	}
	if len(compiled.exprs) > 0 {
		x.refuseSecrets(n, redact.SecretsIn(t.String())...) // a secret that comes from a matrix value cannot be masked
	}
	return t
}

// value converts a node to a Value, and evaluates all its expressions now, with the given values.
func (x *expander) value(n *yaml.Node, in scope, values model.Params) model.Value {
	return convert(n, func(n *yaml.Node) model.Value {
		if !strings.Contains(n.Value, "${{") {
			return literal(n)
		}
		compiled := x.compile(n, in)
		if e := compiled.loneExpression(); e != nil {
			return x.eval(n, e, values)
		}
		piece := func(i int) string {
			text, _ := compiled.pieces[i].Render(nil, x.secrets) // a piece has no expressions, so this cannot fail
			return text
		}
		text := piece(0)
		for i, e := range compiled.exprs {
			word, _ := model.Quoting("").Quote(x.eval(n, e, values)) // unquoted text accepts any value
			text += word + piece(i+1)
		}
		return model.ValueOf(text)
	})
}

// namesRead lists the names that the expressions under n read.
func (x *expander) namesRead(n *yaml.Node, in scope) (names []string) {
	walk(n, func(n *yaml.Node) {
		if strings.Contains(n.Value, "${{") {
			for _, e := range x.compile(n, in).exprs {
				names = append(names, e.Names...)
			}
		}
	})
	return names
}
