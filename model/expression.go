package model

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/model/safeexpr"
)

// An Expression is the compiled text between ${{ and }} in a sweep file.
type Expression struct {
	Source string
	Names  []string    // the variables that it reads
	Fields [][2]string // each name.field that it reads

	path    []string // set if the expression is just name or name.field; the value is then not evaluated, so 1.10 stays 1.10
	program *vm.Program
}

var (
	pathForm = lazy.Regexp(`^[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*$`)
	// wordForm matches a name with its fields. It also matches string literals, so that names inside them are not rewritten.
	wordForm = lazy.Regexp(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.?[A-Za-z_][\w-]*(?:\.[A-Za-z_][\w-]*)*`)
)

// hyphenStandIn is a Unicode letter that replaces "-" inside names, which the expression language would read as a minus.
const hyphenStandIn = "ᐨ"

// maxExpression bounds the length of an expression, and with it the parser's depth.
const maxExpression = 4096

// Compile parses an expression that may read the variables in names. As in GitHub Actions, a name may hold hyphens, and may
// be written as matrix.NAME.
func Compile(source string, names []string) (*Expression, error) {
	source = strings.TrimSpace(source)
	if len(source) > maxExpression {
		return nil, fmt.Errorf("an expression may be at most %d bytes long", maxExpression)
	}
	e := &Expression{Source: source}
	split := func(word string) []string {
		path := strings.Split(word, ".")
		if len(path) > 1 && path[0] == "matrix" && !slices.Contains(names, "matrix") {
			return path[1:]
		}
		return path
	}
	if path := split(source); pathForm().MatchString(source) && slices.Contains(names, path[0]) {
		e.path = path
		e.Names = path[:1]
		if len(path) > 1 {
			e.Fields = [][2]string{{path[0], path[1]}}
		}
		return e, nil
	}
	code := wordForm().ReplaceAllStringFunc(source, func(word string) string {
		path := split(word)
		if slices.Contains(names, path[0]) {
			path[0] = strings.ReplaceAll(path[0], "-", hyphenStandIn)
		}
		return strings.Join(path, ".")
	})
	tree, err := parser.Parse(code)
	if err == nil {
		ast.Walk(&tree.Node, (*nameFinder)(e))
		// The clock would make one sweep give different plans.
		e.program, err = safeexpr.Compile(code, expr.DisableBuiltin("now"), expr.Patch(nullIsFalse{}))
	}
	if err != nil {
		return nil, e.wrapError(err)
	}
	for _, name := range e.Names {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("unknown name %q in ${{ %s }}%s", name, source, display.Suggest(name, names))
		}
	}
	return e, nil
}

// nullIsFalse rewrites conditions to treat null as false, so that they can test a matrix key that only some rows have.
type nullIsFalse struct{}

func (nullIsFalse) Visit(node *ast.Node) {
	orFalse := func(n ast.Node) ast.Node {
		return &ast.BinaryNode{Operator: "??", Left: n, Right: &ast.BoolNode{}}
	}
	switch n := (*node).(type) {
	case *ast.ConditionalNode:
		n.Cond = orFalse(n.Cond)
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			n.Node = orFalse(n.Node)
		}
	case *ast.BinaryNode:
		if slices.Contains([]string{"&&", "||", "and", "or"}, n.Operator) {
			n.Left, n.Right = orFalse(n.Left), orFalse(n.Right)
		}
	}
}

// A nameFinder walks a syntax tree and fills in the expression's Names and Fields.
type nameFinder Expression

func (f *nameFinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if name := strings.ReplaceAll(n.Value, hyphenStandIn, "-"); name != "null" && !slices.Contains(f.Names, name) {
			f.Names = append(f.Names, name)
		}
	// A name that the expression declares with let is not a variable that it reads.
	case *ast.VariableDeclaratorNode:
		f.Names = slices.DeleteFunc(f.Names, func(name string) bool { return name == n.Name })
	case *ast.MemberNode:
		name, isName := n.Node.(*ast.IdentifierNode)
		if field, isField := n.Property.(*ast.StringNode); isName && isField {
			f.Fields = append(f.Fields, [2]string{strings.ReplaceAll(name.Value, hyphenStandIn, "-"), field.Value})
		}
	}
}

// Eval computes the expression. A name that values lacks is null.
func (e *Expression) Eval(values Params) (Value, error) {
	if e.path != nil {
		v := values.Get(e.path[0])
		for _, field := range e.path[1:] {
			v = v.Fields().Get(field)
		}
		return v, nil
	}
	env := map[string]any{"null": nil}
	for _, name := range e.Names {
		env[strings.ReplaceAll(name, "-", hyphenStandIn)] = values.Get(name).Native()
	}
	result, err := safeexpr.Run(e.program, env)
	if err != nil {
		return "", e.wrapError(err)
	}
	if n, ok := result.(float64); ok {
		if math.IsNaN(n) || math.IsInf(n, 0) {
			return "", e.wrapError(errors.New("the result is not a finite number"))
		}
		result = roundComputed(n)
	}
	return ValueOf(result), nil
}

// roundComputed rounds to 14 significant digits to remove floating-point error: 0.1 * 3 is meant to be 0.3.
func roundComputed(n float64) float64 {
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 14, 64), 64) // FormatFloat's output always parses
	return n
}

func (e *Expression) wrapError(err error) error {
	cause, _, _ := strings.Cut(strings.ReplaceAll(err.Error(), hyphenStandIn, "-"), "\n")
	return fmt.Errorf("in ${{ %s }}: %s", e.Source, cause)
}
