// Package safeexpr runs a user's expression within a budget.
//
// The expr library limits what it allocates, which is not enough. A list that holds another list twice allocates almost nothing,
// yet doubles in size, and sixty such steps would fill any memory once the result is written or compared. The library does not
// limit loops either.
package safeexpr

import (
	"errors"
	"reflect"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"
)

// budget is how many values and bytes of text one run may build or visit.
const budget = 1_000_000

var errTooLarge = errors.New("the expression builds or visits more than a million values")

// These names contain a space, so a user's expression cannot refer to them.
const (
	spendFunction = "sweeptui spend" // the function that charges a value to the budget
	leftVariable  = "sweeptui left"  // the variable that holds the remaining budget
)

// Compile is expr.Compile for a program that Run will run.
func Compile(code string, options ...expr.Option) (*vm.Program, error) {
	// Compile the code without the budget's calls first, so that errors refer to what the user wrote.
	if _, err := expr.Compile(code, options...); err != nil {
		return nil, err
	}
	return expr.Compile(code, append(options, expr.Function(spendFunction, spend), expr.Patch(meter{}))...)
}

// Run is expr.Run within the budget.
func Run(program *vm.Program, env map[string]any) (any, error) {
	env[leftVariable] = new(budget)
	defer delete(env, leftVariable)
	return expr.Run(program, env)
}

// A meter rewrites a syntax tree so that each list, mapping, function result and loop step passes through spend.
type meter struct{}

func (meter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.ArrayNode, *ast.MapNode, *ast.BuiltinNode:
		ast.Patch(node, metered(n))
	case *ast.PredicateNode:
		ast.Patch(&n.Node, metered(n.Node))
	}
}

func metered(n ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: spendFunction}, Arguments: []ast.Node{&ast.IdentifierNode{Value: "$env"}, n}}
}

// spend takes the environment and a value, and returns the value if the budget covers it.
func spend(args ...any) (any, error) {
	left := args[0].(map[string]any)[leftVariable].(*int)
	if !charge(reflect.ValueOf(args[1]), left) {
		return nil, errTooLarge
	}
	return args[1], nil
}

// charge subtracts a value's size from left, counting shared parts each time they occur. It returns false as soon as left is
// negative.
func charge(v reflect.Value, left *int) bool {
	*left--
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.String:
		*left -= v.Len()
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, item := range v.Seq2() {
			if !charge(item, left) {
				return false
			}
		}
	}
	return *left >= 0
}
